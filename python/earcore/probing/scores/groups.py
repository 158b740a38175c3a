"""Groups of facts by a kept column, for breakdowns of the scores."""

import polars as pl

MOST_VALUES = 10
QUANTILES = 4


def groups_of(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The groups' labels in order, and each row's position among them.

    A column with many different numbers is cut into quartiles.
    """
    if not column.dtype.is_numeric() or column.n_unique() <= MOST_VALUES:
        keys, labels = column, column.unique().sort(nulls_last=True)
    else:
        keys = (column.rank("min").cast(pl.Int64) - 1) * QUANTILES // column.count()
        ends = pl.DataFrame({"key": keys, "value": column}).group_by("key").agg(
            low=pl.col("value").min(), high=pl.col("value").max()
        )  # fmt: skip
        spans = ends.sort("key", nulls_last=True)["low", "high"].rows()
        texts = [None if low is None else f"{low:,.12g} to {high:,.12g}" for low, high in spans]
        labels = pl.Series(texts, dtype=pl.Enum(filter(None, texts)))
    positions = keys.rank("dense").cast(pl.UInt32) - 1
    return labels, positions.fill_null(len(labels) - 1)

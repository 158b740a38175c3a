"""Names as people type them."""

import polars as pl

from earcore.tables.cells import tidy_text
from earcore.tables.table import Table

LONGEST_NAME = 500


def read_names(table: Table, column: str) -> pl.Series:
    names = tidy_text(table, column)
    table.refuse_first(names == "", lambda _: f"the {column} is blank")
    table.refuse_first(
        names.str.len_chars() > LONGEST_NAME,
        lambda _: f"the {column} is longer than {LONGEST_NAME} characters",
    )
    return names


def plainly(names: pl.Series) -> pl.Series:
    """Equal for names that differ only in letter case, width, a final stop or a footnote mark."""
    # Normalising is the slowest step, and does nothing to ASCII.
    if names.str.len_bytes().sum() > names.str.len_chars().sum():
        names = names.str.normalize("NFKC")
    return names.str.to_lowercase().str.replace(r"(\.|[*†‡]+| ?\[\w{1,3}\])$", "")


def one_spelling(names: pl.Series) -> pl.Series:
    """Replace each name by the commonest spelling among those that `plainly` makes equal."""
    if plainly(names).hash().n_unique() == names.hash().n_unique():
        return names
    name = pl.col("name")
    spellings = names.rename("name").value_counts()
    spellings = spellings.sort("count", name.str.len_bytes(), name, descending=[True, False, True])
    usual = name.first().over(pl.lit(plainly(spellings["name"])))
    others = spellings.with_columns(usual=usual).filter(pl.col("name") != pl.col("usual"))
    return names.replace(others["name"], others["usual"])

"""Judging a model's answer to each fact."""

import polars as pl

from earcore.core.errors import InputError
from earcore.core.schema import is_right, value_column
from earcore.probing.options import TOLERANCE
from earcore.tables.cells import as_text
from earcore.tables.table import Table


def judged(table: Table, tolerance: float | None) -> list[pl.Series]:
    """Each fact's value, its answer, and the `marks` that rust/python/score.rs describes."""
    columns, name = table.frame.columns, value_column(table.frame.columns)
    if name not in columns:
        raise InputError(f"{table.source} lacks the column 'count' or 'value'")
    values, answers = (_numbers(table, own, is_whole=name == "count") for own in (name, "answer"))
    if values.has_nulls():
        table.refuse_first(values.is_null(), lambda _: f"the {name} is missing")
    if name == "count" and "offers_same" not in columns:
        marks = answers.eq_missing(values).cast(pl.UInt8) + 6
        return [values, answers, marks]
    facts = table.frame.with_columns(values, answers)
    kind = pl.lit("count" if name == "count" else "measure")
    kind = pl.col("quantity").cast(pl.String) if "quantity" in columns else kind
    if tolerance is not None or "tolerance" not in columns:
        own = TOLERANCE if tolerance is None else tolerance
        facts = facts.with_columns(tolerance=pl.when(kind == "measure").then(own).otherwise(0))
    facts = facts.cast({"tolerance": pl.Float64})
    offers_same = pl.lit(True)
    if "offers_same" in columns:
        offers_same = pl.col("offers_same").cast(pl.String).str.to_lowercase().ne_missing("false")
    bits = (is_right(facts.columns), offers_same, kind == "count", kind == "year")
    summed = pl.sum_horizontal(bit.cast(pl.UInt8) * 2**i for i, bit in enumerate(bits))
    return [values, answers, facts.select(summed.cast(pl.UInt8)).to_series()]


def _numbers(table: Table, column: str, *, is_whole: bool) -> pl.Series:
    cells = table.frame[column]
    if cells.dtype.is_integer():
        return cells.cast(pl.Float64)
    if not cells.dtype.is_float():
        cells = as_text(table, column).replace("", None)
    numbers = cells.cast(pl.Float64, strict=False)
    is_fine = numbers.is_nan() | (
        numbers.is_finite() & ((numbers == numbers.floor()) | (not is_whole))
    )
    table.refuse_first(
        cells.is_not_null() & ~is_fine.fill_null(False),
        lambda row: (
            f"the {column} {str(cells[row])!r} is not a {'whole ' * is_whole}number; "
            "see canonicalise"
        ),
    )
    return numbers.fill_nan(None)

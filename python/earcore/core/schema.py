"""The names of columns and values that every stage shares."""

from typing import cast

import polars as pl

# The Rust core uses these Enums' codes, so their order is fixed.
RELATIONS = ("less", "same", "more")
RELATION = pl.Enum(RELATIONS)
YES_NO = pl.Enum(["no", "yes"])
STATUSES = ("ok", "conflict", "unparsed", "refused", "truncated", "error")
STATUS = pl.Enum(STATUSES)

FACT_NAMES = ("subject", "element")
QUAD_NAMES = ("subject_a", "element_a", "subject_b", "element_b")
QUAD_COLUMNS = (
    "subject_a",
    "element_a",
    "count_a",
    "subject_b",
    "element_b",
    "count_b",
    "relation",
)
DESIGN_OPTIONS = ("include_double_null", "include_zero_ties", "both_orders")
IS_COUNT_RIGHT = pl.col("answer").eq_missing(pl.col("count"))


def relation_between(first: pl.Expr, second: pl.Expr) -> pl.Expr:
    less, same, more = (pl.lit(relation, RELATION) for relation in RELATIONS)
    return pl.when(first < second).then(less).when(first > second).then(more).otherwise(same)


def categories(column: pl.Series) -> pl.Series:
    """All the names that an Enum column can hold."""
    return cast(pl.Enum, column.dtype).categories.rename(column.name)

"""The names of columns and values that every stage shares."""

from collections.abc import Collection
from itertools import permutations
from typing import Literal, cast

import polars as pl

# The Rust core uses these Enums' codes, so their order is fixed.
RELATIONS = ("less", "same", "more")
RELATION = pl.Enum(RELATIONS)
# Of three facts, from the smallest value to the largest.
ORDER = pl.Enum(["<".join(order) for order in permutations("abc")])
YES_NO = pl.Enum(["no", "yes"])
STATUSES = ("ok", "conflict", "unparsed", "refused", "truncated", "error")
STATUS = pl.Enum(STATUSES)
# The model chose to give no single value. Any other reply without one is unread: earcore's failure.
DECLINED = ("conflict", "refused")
Unread = Literal["omit", "wrong"]
READ_BY = pl.Enum(["options", "rule", "follow-up"])

FACT_NAMES = ("subject", "element")
QUAD_NAMES = ("subject_a", "element_a", "subject_b", "element_b")
MIRRORED = dict(zip(QUAD_NAMES, QUAD_NAMES[2:] + QUAD_NAMES[:2], strict=True))
IS_FIRST_ORDER = pl.col("subject_a") < pl.col("subject_b")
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
# The bands of rust/gap.rs: how far apart a quad's two values are.
GAP = pl.Enum(
    [
        *("equal", "up to 1.1x", "1.1x to 1.5x", "1.5x to 3x", "3x to 10x", "over 10x"),
        *("up to 3 years", "4 to 10 years", "11 to 30 years", "31 to 100 years", "over 100 years"),
    ]
)


def value_column(columns: Collection[str]) -> str:
    """What a frame of facts or quads calls its values: `count` if they all are counts."""
    return "count" if "count" in columns or "count_a" in columns else "value"


def is_right(columns: Collection[str]) -> pl.Expr:
    """Whether a fact's `answer` is its value, within its `tolerance` if it has one."""
    value = pl.col(value_column(columns))
    if "tolerance" not in columns:
        return pl.col("answer").eq_missing(value)
    reach = allowed_error(value, pl.col("tolerance"))
    return ((pl.col("answer") - value).abs() <= reach).fill_null(False)


def is_declined(columns: Collection[str]) -> pl.Expr:
    """Whether the model chose to give no answer. Without a `status` that is not known."""
    if "status" not in columns:
        return pl.lit(False)
    says_so = pl.col("status").cast(pl.String).is_in(DECLINED).fill_null(False)
    return says_so & pl.col("answer").is_null()


def allowed_error(value: pl.Expr, tolerance: pl.Expr | float) -> pl.Expr:
    # The small margin keeps rounding from deciding an answer that lies on the limit.
    return value.abs() * tolerance * (1 + 1e-9)


def relation_between(first: pl.Expr, second: pl.Expr) -> pl.Expr:
    less, same, more = (pl.lit(relation, RELATION) for relation in RELATIONS)
    return pl.when(first < second).then(less).when(first > second).then(more).otherwise(same)


def sign_of(relation: str) -> pl.Expr:
    """A column of relations as -1, 0 and 1."""
    return pl.col(relation).to_physical().cast(pl.Int8) - 1


def weighted_mean(figure: pl.Expr) -> pl.Expr:
    """By the column `weight`. Null if no row has a figure."""
    weight = pl.col("weight")
    return ((figure * weight).sum() / weight.filter(figure.is_not_null()).sum()).fill_nan(None)


def categories(column: pl.Series) -> pl.Series:
    """All the names that an Enum column can hold."""
    return cast(pl.Enum, column.dtype).categories.rename(column.name)

"""Names and counts as people type them."""

from typing import TypeVar

import polars as pl

from earcore import _core
from earcore.core.numerals import SMALL, TENS
from earcore.tables.cells import tidy_text
from earcore.tables.table import Table

LARGEST_COUNT = 10**15
LONGEST_NAME = 500
UNKNOWN_MARKS = ["?", "na", "n/a", "#n/a", "unknown"]

_NUMBER_WORD = "|".join([*SMALL, *TENS, "dozen", "hundred", "thousand", "million", "billion"])

Names = TypeVar("Names", pl.Series, pl.Expr)


def read_names(table: Table, column: str) -> pl.Series:
    names = tidy_text(table, column)
    table.refuse_first(names == "", lambda _: f"the {column} is blank")
    table.refuse_first(
        names.str.len_chars() > LONGEST_NAME,
        lambda _: f"the {column} is longer than {LONGEST_NAME} characters",
    )
    return names


def plainly(names: Names) -> Names:
    """Equal for names that differ only in letter case, width or a final stop."""
    return names.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")


def one_spelling(names: pl.Series) -> pl.Series:
    """Give names that are plainly the same their usual spelling."""
    name = pl.col("name")
    spellings = names.rename("name").value_counts()
    spellings = spellings.sort("count", name.str.len_bytes(), name, descending=[True, False, True])
    usual = name.first().over(plainly(name))
    others = spellings.with_columns(usual=usual).filter(pl.col("name") != pl.col("usual"))
    return names.replace(others["name"], others["usual"])


def read_counts(table: Table, column: str, blank: str | None) -> pl.Series:
    """The column as Int64, null where a count is unknown."""
    text = tidy_text(table, column)
    distinct = text.unique()
    counts, is_unknown, is_blank = _meanings(distinct)
    is_fine = counts.is_not_null() | is_unknown | (is_blank & (blank is not None))
    table.refuse_first(
        text.is_in(distinct.filter(~is_fine).implode()), lambda row: _problem(text[row])
    )
    if blank == "zero":
        counts = counts.set(is_blank, 0)
    # The cast is for an empty column, which Polars leaves as it is.
    return text.replace_strict(distinct, counts).cast(pl.Int64)


def are_no_counts(text: pl.Series) -> pl.Series:
    """For tidy cells: whether each is anything but a count or unknown. Null where it is blank."""
    counts, is_unknown, is_blank = _meanings(text)
    return (counts.is_null() & ~is_unknown).set(is_blank, None)


def _meanings(text: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
    """Each cell's count, whether it is marked unknown, and whether it is blank."""
    lower = text.str.to_lowercase()
    return _parse(lower), lower.is_in(UNKNOWN_MARKS), lower.is_in(["", "nan"])


def _parse(text: pl.Series) -> pl.Series:
    cell = pl.col("cell")
    in_words = pl.Series(_core.canonicalise("count", text, None)[0])
    number = (
        pl.when(cell.str.contains(r"^[1-9]\d{0,2}([,' \u2019]\d{3})+(\.0+)?$"))
        .then(cell.str.replace_all(r"[,' \u2019]", "").cast(pl.Float64, strict=False))
        .when(cell.str.contains(f"^(a )?(({_NUMBER_WORD})([ -]| and |$))+$"))
        .then(in_words)
        # 1.000 is a thousand in much of the world.
        .when(~cell.str.contains(r"^[1-9]\d{0,2}\.000$"))
        .then(cell.str.replace(r",0{1,2}$", "").cast(pl.Float64, strict=False))
    )
    is_count = number.is_between(0, LARGEST_COUNT) & (number == number.floor())
    return text.to_frame("cell").select(pl.when(is_count).then(number).cast(pl.Int64)).to_series()


def _problem(cell: str) -> str:
    if cell.lower() in ("", "nan"):
        return 'the count is blank; fill it in, or pass blank="zero" or blank="unknown"'
    if cell.endswith(".000"):
        return f"the count {cell!r} is ambiguous; write it without the point"
    return (
        f"the count {cell!r} is not a whole number from 0 to {LARGEST_COUNT:.0e}; "
        "write ? where it is unknown"
    )

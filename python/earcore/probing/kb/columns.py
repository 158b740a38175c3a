"""Which column of a wide table names the subjects, and which hold values.

Each column is judged by its header and its first cells. What is left out is noted.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import polars as pl

from earcore.core.errors import InputError
from earcore.probing.quantities.count import are_no_counts
from earcore.probing.quantities.header import Header
from earcore.probing.quantities.notation import LABEL
from earcore.probing.quantities.nouns import MEASURE_NOUNS, head_noun, is_plural
from earcore.probing.quantities.year import parse_years
from earcore.tables.cells import stacked, tidy
from earcore.tables.table import Table, column_name

SAMPLED_ROWS = 200
_LABEL = r"|#|(\w+_)?(id|index|code)|(s[rl]?\.?_?)?n[or]\.?|row|rank|unnamed:?_\d+"
_SUMMARY = r"(grand_)?total|sum|average|mean"
_MAY_BE_TOTAL = r"all|overall|(.+_)?total(_.+)?"
# Beside a column of text, such a header shows a long table whose columns have other names.
_ANY_VALUE = r"n|num|number|amount|quantity|qty|values?|counts?|how_many"
_LINK = r"^(https?://\S+|Q\d+|[0-9a-f-]{32,36})$"
_CODE = r"^([A-Z]{2,3}|[A-Za-z]{0,4}[-_]?\d+)$"


class Column(NamedTuple):
    position: int
    header: str
    is_empty: bool
    is_text: bool
    is_link: bool
    is_code: bool
    is_distinct: bool
    counts_rows: bool

    def is_called(self, pattern: str) -> bool:
        return bool(re.fullmatch(pattern, column_name(self.header)))


def are_no_values(text: pl.Series) -> pl.Series:
    """For tidy cells: whether each is neither a number nor a date. Null where it is blank."""
    # A unit or a scale word may follow the number, but no capitalised word as in `1 Queen Street`.
    figure = r"^([~≈+\u2212-]|ca?\.)? ?\.?\d[\d.,' ]*(([eE]| ?[x\u00d7] ?10\^?)[+-]?\d+)?"
    distinct = text.unique()
    bare = distinct.str.replace_all(rf"({LABEL}) ?| \(\d.*\)$", "")
    number = bare.str.contains(figure + r"[^\dA-Z]{0,16}([A-Z]{1,3}[a-z]?)?\d?(\[\w+\])?$")
    is_mark = distinct.is_in(["-", "\u2013", "\u2014"])
    found = (are_no_counts(distinct) & ~number & parse_years(distinct).is_null()).set(is_mark, None)
    return text.replace_strict(distinct, found, return_dtype=pl.Boolean).cast(pl.Boolean)


class Columns:
    def __init__(self, table: Table) -> None:
        self._source, self._head = table.source, table.frame.head(SAMPLED_ROWS)
        cells, rows = tidy(stacked(self._head.get_columns())), max(1, len(self._head))
        cell, number = pl.col("cell").filter(pl.col("cell") != ""), pl.col("number")
        self._cells = pl.DataFrame({"cell": cells, "is_text": are_no_values(cells)}).with_columns(
            position=pl.int_range(pl.len()) // rows,
            row=pl.int_range(pl.len()) % rows,
            number=pl.col("cell").str.replace_all(r",|\.$", "").cast(pl.Float64, strict=False),
        )
        whole_rows = self._cells.group_by("row").agg(pl.col("cell").str.join("\0"))["cell"]
        traits = self._cells.group_by("position").agg(
            is_empty=cell.len() == 0,
            is_text=pl.col("is_text").mean() > 0.5,
            is_link=cell.str.contains(_LINK).mean() > 0.5,
            is_code=cell.str.contains(_CODE).mean() == 1,
            is_distinct=cell.n_unique() > 0.8 * whole_rows.n_unique(),
            counts_rows=(number.count() > 1)
            & number.drop_nulls().first().is_in([0.0, 1.0])
            & (number.drop_nulls().diff() == 1).all(),
        )
        found = {position: own for position, *own in traits.fill_null(False).rows()}
        # Without rows, any column may name the subjects.
        unknown = [False, True, False, False, True, False]
        self.each = [
            Column(at, header.strip(), *found.get(at, unknown))
            for at, header in enumerate(table.frame.columns)
        ]

    def of_names(self, taken: Collection[int], *, may_guess: bool) -> int:
        """A column of text with a different name in each row. With `may_guess`, the first such."""
        free = [own for own in self.each if own.position not in taken]
        for own in (own for own in free if own.is_called("subject")):
            return own.position
        texts = [
            own
            for own in free
            if own.is_text and not own.is_link and not (own.header and own.is_called(_LABEL))
        ]
        texts = [own for own in texts if not own.is_code] or texts
        texts = [own for own in texts if own.is_called("name|title|label")] or texts
        distinct = [own for own in texts if own.is_distinct]
        if not texts:
            raise InputError(f"{self._source}: no column holds names; choose one with subject=")
        if distinct[1:] and not may_guess:
            first, second, *_ = (own.header for own in distinct)
            raise InputError(
                f"{self._source}: the subjects may be under {first!r} or under {second!r}. Choose "
                "with subject=, or head a long table's columns subject, element and value"
            )
        return (distinct or texts)[0].position

    def of_units(self) -> int | None:
        for own in (own for own in self.each if own.is_called("units?")):
            cells = set(self._cells.filter(position=own.position)["cell"]) - {""}
            if any(Header.noted("size", cell) for cell in cells if not cell.isdecimal()):
                return own.position
        return None

    def of_values(
        self, names: int, taken: Collection[int], *, is_declared: bool
    ) -> tuple[list[int], list[str]]:
        """The columns to ask about, and notes on the others. `names` is the subjects' column."""
        free = [c for c in self.each if c.position not in taken and (c.header or not c.is_empty)]
        reasons = {own: _why_left_out(own, names) for own in free}
        values = [own for own in free if not reasons[own]]
        for own in [own for own in values if self._is_total(own, values)]:
            reasons[own] = "totals"
        values = [own for own in free if not reasons[own]]
        has_text = "text" in reasons.values()
        for own in values:
            # Beside other values, a column of years may say when they were taken.
            if own.is_called(r"(\w+_)?year") and values[1:] and not is_declared:
                raise self._unsure(f"{own.header!r} may be a fact, or say when the others held")
            if has_text and own.is_called(_ANY_VALUE):
                raise self._unsure(f"{own.header!r} does not say what it counts")
        if free and not values:
            raise self._unsure(
                f"the columns {[c.header for c in free[:20]]} do not look like values"
            )
        left_out = defaultdict(list)
        for own in (own for own in free if reasons[own]):
            left_out[reasons[own]].append(own.header)
        notes = [f"Left out {listed_as('column', own)}, as {why}." for why, own in left_out.items()]
        return [own.position for own in values], notes

    def _is_total(self, column: Column, values: list[Column]) -> bool:
        if not column.is_called(_MAY_BE_TOTAL) or len(values) < 3:
            return False
        position, number = pl.col("position"), pl.col("number")
        rows = self._cells.filter(position.is_in([own.position for own in values])).group_by("row")
        twice = 2 * number.filter(position == column.position).sum()
        return bool(rows.agg(adds_up=twice.is_close(number.sum()))["adds_up"].all())

    def _unsure(self, doubt: str) -> InputError:
        return InputError(
            f"{self._source}: {doubt}. Choose the columns to ask about with columns=, or head a "
            "long table's columns subject, element and value"
        )


def _why_left_out(column: Column, names: int) -> str | None:
    noun = head_noun(column.header.replace("_", " "))
    says_what = is_plural(noun) or noun in MEASURE_NOUNS or " of " in column.header
    if (
        column.is_link
        or column.is_called(_LABEL)
        or (column.counts_rows and column.position < names and not says_what)
    ):
        return "identifiers or row numbers"
    if column.is_text:
        return "text"
    return "totals" if column.is_called(_SUMMARY) else None


def listed_as(noun: str, names: list[str], most: int = 8) -> str:
    """As in `the columns 'id', 'url'`."""
    more = f" and {len(names) - most:,} more" * (len(names) > most)
    return f"the {noun}{'s' * bool(names[1:])} {', '.join(map(repr, names[:most]))}{more}"

"""Which column of a wide table names the subjects, and which hold values.

Each column is judged by its header and its first cells. What is left out is noted.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from earcore.core.errors import InputError
from earcore.probing.quantities.count import are_no_counts
from earcore.probing.quantities.header import Header
from earcore.probing.quantities.notation import LABEL, as_one_number
from earcore.probing.quantities.nouns import MEASURE_NOUNS, head_noun, is_plural
from earcore.probing.quantities.year import LIKE_YEARS, parse_years
from earcore.tables.cells import narrowed, stacked, tidy
from earcore.tables.table import Table, column_name

SAMPLED_ROWS = 200
SAMPLED_NAMES = 30
_LABEL = r"|#|(\w+_)?(id|index|code)|(s[rl]?\.?_?)?n[or]\.?|row|rank|pos\.?|unnamed:?_\d+|zip"
_TOTAL = r"(grand_)?total|sum"
_MAY_BE_TOTAL, _MAY_BE_MEAN = r"all|overall|(.+_)?total(_.+)?", r"average|mean"
_MAY_BE_DATE = r"((census|survey|data|report|fiscal|ref|reference)_)?year|time_period"
# Beside a column of text, such a header shows a long table whose columns have other names.
_ANY_VALUE = r"n|num|number|amount|quantity|qty|(obs_)?values?|counts?|how_many"
_NAME = r"name|title|label"
_SECOND_NAME = r"symbol|formula|ticker|abbr\w*\.?|(scientific|latin)_name"
_LINK = r"^(https?://\S+|Q\d+|[0-9a-f-]{32,36})$"
_CODE = r"^([A-Z]{2,3}|[A-Za-z]{0,4}[-_]?\d+|\d+(:\d\d)+)$"


class Column(NamedTuple):
    position: int
    header: str
    is_empty: bool
    is_text: bool
    is_link: bool
    is_code: bool
    variety: float
    """Its number of different cells, as a share of the table's different rows."""
    counts_rows: bool
    is_dated: bool
    """Whether its header may be a year, which its cells are not."""

    def is_called(self, pattern: str) -> bool:
        return bool(re.fullmatch(pattern, column_name(self.header)))


def are_no_values(text: pl.Series) -> pl.Series:
    """For tidy cells: whether each is neither a number nor a date. Null where it is blank."""
    # A unit or a scale word may follow the number, but no capitalised word as in `1 Queen Street`.
    figure = r"^([~≈+\u2212-]|ca?\.)? ?\.?\d[\d.,' ]*(([eE]| ?[x\u00d7] ?10\^?)[+-]?\d+)?"
    distinct = text.unique()
    bare = as_one_number(distinct).str.replace_all(rf"({LABEL}) ?| \(\d.*\)$", "")
    number = bare.str.contains(figure + r"[^\dA-Z]{0,16}([A-Z]{1,3}[a-z]?)?\d?(\[\w+\])?$")
    is_mark = distinct.is_in(["-", "\u2013", "\u2014"])
    found = (are_no_counts(distinct) & ~number & parse_years(distinct).is_null()).set(is_mark, None)
    return text.replace_strict(distinct, found, return_dtype=pl.Boolean).cast(pl.Boolean)


class Columns:
    def __init__(self, table: Table) -> None:
        self._source, head = table.source, table.frame.head(SAMPLED_ROWS)
        cells, rows = narrowed(tidy(stacked(head.get_columns()))), max(1, len(head))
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
            variety=cell.n_unique() / max(1, whole_rows.n_unique()),
            counts_rows=(number.count() > 1)
            & number.drop_nulls().first().is_in([0.0, 1.0])
            & (number.drop_nulls().diff() == 1).all(),
            has_years=number.is_between(*LIKE_YEARS).mean() > 0.5,
        )
        found = {position: own for position, *own in traits.fill_null(False).rows()}
        self.each: list[Column] = []
        for at, header in enumerate(name.strip() for name in table.frame.columns):
            # Without rows, any column may name the subjects.
            *own, has_years = found.get(at, [False, True, False, False, 1.0, False, False])
            is_dated = bool(re.fullmatch(r"(19|20)\d\d", header)) and not has_years
            self.each.append(Column._make([at, header, *own, is_dated]))

    def of_names(self, taken: Collection[int], *, may_guess: bool) -> int:
        """A column of text with a different name in each row. With `may_guess`, the first such."""
        free = [own for own in self.each if own.position not in taken]
        for own in (own for own in free if own.is_called("subject")):
            return own.position
        texts = [
            own
            for own in free
            if (own.is_text or own.is_called(_NAME))
            and not (own.is_link or (own.header and own.is_called(_LABEL)))
        ]
        texts = [own for own in texts if not (own.is_code or own.is_called(_SECOND_NAME))] or texts
        texts = [own for own in texts if own.is_called(_NAME)] or texts
        # A namesake or a gap in the first column must not hand its place to the next.
        distinct = [own for own in texts if own.variety > (0.5 if own is texts[0] else 0.8)]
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
        beside = self._start_of_another_table(names)
        reasons = {
            own: _why_left_out(own, names) if own.position < beside else "another table"
            for own in free
        }
        values = [own for own in free if not reasons[own]]
        for own in [own for own in values if self._is_total(own, values)]:
            reasons[own] = "totals"
        values = [own for own in free if not reasons[own]]
        has_text = "text" in reasons.values()
        for own in values:
            # Beside other values, a column of years may say when they were taken.
            if own.is_called(_MAY_BE_DATE) and values[1:] and not is_declared:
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

    def _start_of_another_table(self, names: int) -> int:
        """An empty column parts it from the first, and it has names of its own."""
        for gap, own in pairwise(self.each[names:]):
            if gap.is_empty and not gap.header and own.is_text and own.variety > 0.8:
                return own.position
        return len(self.each)

    def are_in_rows(self, names: int) -> bool:
        """Whether the elements seem to stand where the subjects should, and the other way round."""
        cells = self._cells.filter(position=names)["cell"].head(SAMPLED_NAMES)
        headers = [own.header for own in self.each[names + 1 : names + SAMPLED_NAMES]]
        # The Lakers and the Alps are plurals too, but have a capital.
        elements = [c for c in cells if _says_what(c) and (c[0].islower() or Header.of(c).note)]
        is_header_of_names = len(headers) > 1 and not any(map(_says_what, headers))
        return is_header_of_names and 2 * len(elements) > len(cells)

    def _is_total(self, column: Column, values: list[Column]) -> bool:
        """Whether it is the sum of the others, or their mean."""
        is_mean = column.is_called(_MAY_BE_MEAN)
        if not (is_mean or column.is_called(_MAY_BE_TOTAL)) or len(values) < 3:
            return False
        position, number = pl.col("position"), pl.col("number")
        rows = self._cells.filter(position.is_in([own.position for own in values])).group_by("row")
        own, others = (
            number.filter(position == column.position),
            number.filter(position != column.position),
        )
        expected, rounding = (others.mean(), 0.5) if is_mean else (others.sum(), 0.0)
        return bool(rows.agg(fits=own.sum().is_close(expected, abs_tol=rounding))["fits"].all())

    def _unsure(self, doubt: str) -> InputError:
        return InputError(
            f"{self._source}: {doubt}. Choose the columns to ask about with columns=, or head a "
            "long table's columns subject, element and value"
        )


def _says_what(name: str) -> bool:
    """Whether it names something that is counted or measured."""
    noun = head_noun(name.replace("_", " "))
    return is_plural(noun) or noun in MEASURE_NOUNS or bool(Header.of(name).note)


def _why_left_out(column: Column, names: int) -> str | None:
    numbers_rows = (
        column.counts_rows
        and column.position < names
        and not (_says_what(column.header) or column.is_called(r".+_of_.+|atomic_number"))
    )
    if column.is_link or column.is_called(_LABEL) or numbers_rows:
        return "identifiers or row numbers"
    if column.is_text:
        return "text"
    return "totals" if column.is_called(_TOTAL) else None


def listed_as(noun: str, names: list[str], most: int = 8) -> str:
    """As in `the columns 'id', 'url'`."""
    more = f" and {len(names) - most:,} more" * (len(names) > most)
    return f"the {noun}{'s' * bool(names[1:])} {', '.join(map(repr, names[:most]))}{more}"

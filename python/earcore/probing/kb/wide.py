"""Wide tables, with a row for each subject, as long ones."""

import re
import string
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import polars as pl

from earcore.core.errors import InputError, TooLargeError, explaining
from earcore.probing.kb.columns import Columns as Judged
from earcore.probing.kb.columns import are_no_values, listed_as
from earcore.probing.kb.kept import KEPT
from earcore.probing.kb.layouts import (
    turned,
    with_header_as_row,
    with_unit_of_title,
    with_units_in_header,
)
from earcore.probing.kb.names import as_words, read_names
from earcore.probing.kb.values import Declared
from earcore.probing.quantities.header import Header
from earcore.tables.cells import narrowed, stacked
from earcore.tables.reading import require_columns, with_columns
from earcore.tables.table import Hints, Table, column_name

Column = str | int
Columns = Column | Sequence[Column] | Mapping[Any, str | None]
SubjectsIn = Literal["rows", "columns"] | None

LONG_COLUMNS = ("subject", "element", "value")
MOST_FACTS = 10**8


@dataclass(frozen=True)
class _Unpivoted(Table):
    wide: Table = field(kw_only=True)

    @property
    def is_hand_written(self) -> bool:
        return self.wide.is_hand_written

    def _place(self, row: int) -> str:
        return f"{self.wide.place(row % len(self.wide.frame))}, under {self.frame['element'][row]}"


def hints_for(subject: Column | None, columns: Columns | None, sheet: str | None) -> Hints:
    named = [c for c in [*_subject_columns(subject), *_renames(columns)] if isinstance(c, str)]
    long = (*LONG_COLUMNS, "count") if columns is None else ()
    return Hints([*map(column_name, named), *long], sheet)


def by_element(given: Mapping[str, str] | None, columns: Columns | None) -> dict[str, str]:
    """`kinds` or `units`, with a column that was renamed under its new name."""
    if not isinstance(given or {}, Mapping):
        raise InputError('kinds and units must be dicts, such as {"height": "m"}')
    renames = {column_name(str(old)): new for old, new in _renames(columns).items() if new}
    return {renames.get(column_name(str(k)), str(k)): v for k, v in (given or {}).items()}


def as_long(
    table: Table,
    subject: Column | None,
    columns: Columns | None,
    keep: Sequence[str],
    subjects_in: SubjectsIn = None,
    *,
    declared: Declared,
) -> Table:
    """The table as subject, element and value, and the columns to `keep`, marked with KEPT."""
    if not table.frame.width:
        raise InputError(f"{table.source} is empty")
    table = turned(table) if subjects_in == "columns" else table
    kept = {_position(table, column): KEPT + column for column in keep}
    names = [column_name(name) for name in table.frame.columns]
    long_names = {"value" if name == "count" else name for name in names} & set(LONG_COLUMNS)
    if columns is not None or _is_pattern(subject) or len(long_names) < 2:
        may_be_turned = subjects_in is None and subject is None and columns is None
        return _unpivoted(table, subject, columns, kept, declared, may_be_turned)
    aliases = {} if subject is None else {names[_position(table, subject)]: "subject"}
    value = "count" if "count" in names or "value" not in names else "value"
    table = with_columns(table, ["subject", "element", value], aliases)
    _require_fit(table, len(table.frame))
    carried = {name: pl.nth(at) for at, name in kept.items()}
    return replace(table, frame=table.frame.with_columns(value=value, **carried))


def _unpivoted(
    table: Table,
    subject: Column | None,
    columns: Columns | None,
    kept: dict[int, str],
    declared: Declared,
    may_be_turned: bool,
) -> Table:
    elements = {_position(table, own): name for own, name in _renames(columns).items()}
    naming = [_position(table, column) for column in _subject_columns(subject)]
    table = with_units_in_header(table)
    judged, notes = Judged(table), list[str]()
    units = judged.of_units()
    taken = [*kept, *([] if units is None else [units])]
    naming = naming or [judged.of_names([*taken, *elements], may_guess=columns is not None)]
    headers = [own.header for own in judged.each]
    if may_be_turned:
        _require_upright(table, judged, naming[0])
    if columns is None:
        _require_no_years(table, judged, set(range(naming[0] + 1, len(headers))) - set(taken))
        if not isinstance(subject, str):
            _require_header(table, headers[naming[0] + 1 :])
        is_declared = bool(declared.kinds or declared.units)
        found, notes = judged.of_values(naming[0], [*taken, *naming], is_declared=is_declared)
        elements = dict.fromkeys(found)
    if not elements or elements.keys() & set(naming):
        raise InputError(f"{table.source} needs a column of subjects, and others of values")
    asked = [headers[at] for at in elements]
    lacks_header = _is_data(asked)
    for name, times in Counter(headers[at] for at in elements if not elements[at]).items():
        if times > 1 and not lacks_header:
            raise InputError(f"{table.source} has {times} columns called {name!r}; rename them")
    if table.lines is not None and lacks_header and not _names_a_column(subject, columns):
        _require_no_years(table, judged, elements)
        _require_header(table, asked if None in elements.values() else [])
        table = with_header_as_row(table, table.lines)
    else:
        used = listed_as("column", [headers[at] for at in naming]), listed_as("column", asked)
        notes.insert(0, "Took the subjects from {}, and the values from {}.".format(*used))
    if units is not None and len(elements) > 1:
        raise InputError(
            f"{table.source} has a column of units and several of values. Choose one with "
            "columns=, or move each unit into its header, as in height (m)"
        )
    worded = as_words(narrowed(pl.Series(asked, dtype=pl.String)))
    named = dict(zip(elements, map(_element_name, worded, elements.values()), strict=True))
    if units is None and not declared.units:
        named = with_unit_of_title(table, named, has_kinds=bool(declared.kinds))
    carried = kept | ({} if units is None else {units: "unit"})
    return _unpivot(table.noting(*notes), _subjects(table, subject, naming), named, carried)


def _is_data(headers: list[str]) -> bool:
    return bool(headers) and not are_no_values(pl.Series(headers)).any()


def _names_a_column(subject: Column | None, columns: Columns | None) -> bool:
    return any(isinstance(column, str) for column in [subject, *_renames(columns)])


def _require_header(table: Table, headers: list[str]) -> None:
    if table.is_hand_written and _is_data(headers):
        raise InputError(
            f"{table.source} has no header that says what its figures are, so name its columns by "
            'position from 0, as in subject=0, columns={3: "legs"}'
        )


def _require_upright(table: Table, judged: Judged, names: int) -> None:
    if judged.are_in_rows(names):
        raise InputError(
            f"{table.source} may have a row for each subject, or a column. Say which, with "
            'subjects_in="rows" or subjects_in="columns"'
        )


def _require_no_years(table: Table, judged: Judged, values: Iterable[int]) -> None:
    for own in (judged.each[at] for at in values if judged.each[at].is_dated):
        raise InputError(
            f"{table.source}: {own.header} may head its column, or be a value. If it is a header, "
            f'say what stands below it, as in columns={{"{own.header}": "population"}}. '
            "If not, add a header"
        )


def _is_pattern(subject: Column | None) -> bool:
    return isinstance(subject, str) and bool(re.search(r"\{.+\}", subject))


def _pattern_parts(pattern: Column | None) -> list[tuple[str, str | None]]:
    """Each piece of text, and the column that follows it."""
    with explaining(f"the subject {pattern!r} is no pattern", ValueError):
        return [(text, name) for text, name, _, _ in string.Formatter().parse(str(pattern))]


def _subject_columns(subject: Column | None) -> list[Column]:
    if not _is_pattern(subject):
        return [] if subject is None else [subject]
    names = (name for _, name in _pattern_parts(subject) if name is not None)
    return [int(name) if name.isdecimal() else name for name in names]


def _subjects(table: Table, subject: Column | None, positions: list[int]) -> pl.Series:
    """Each row's subject. Every column that it is made of must be filled in."""
    parts = (
        read_names(replace(table, frame=table.frame.to_series(at).to_frame("subject")), "subject")
        for at in positions
    )
    if not _is_pattern(subject):
        return next(parts)
    pieces = []
    for text, name in _pattern_parts(subject):
        pieces += [pl.lit(text)] if name is None else [pl.lit(text), pl.lit(next(parts))]
    return pl.select(subject=pl.concat_str(pieces)).to_series()


def _renames(columns: Columns | None) -> dict[Column, str | None]:
    """Each column's element, or None for one that takes its header's name."""
    if columns is None:
        return {}
    if not isinstance(columns, Mapping):
        columns = dict.fromkeys(columns if isinstance(columns, list | tuple | range) else [columns])
    names = {column: column if name is None else str(name) for column, name in columns.items()}
    return {column: name if isinstance(name, str) else None for column, name in names.items()}


def _position(table: Table, column: Column) -> int:
    width = table.frame.width
    if isinstance(column, str):
        names = [column_name(name) for name in table.frame.columns]
        require_columns(table, names, [column_name(column)])
        return names.index(column_name(column))
    if not isinstance(column, int) or not -width <= column < width:
        raise InputError(f"{table.source} has the columns 0 to {width - 1}, and no {column!r}")
    return column % width


def _element_name(header: str, renamed: str | None) -> str:
    """`Legs` and `LEGS` go into a sentence as `legs`, and `USB ports` as it is."""
    own = Header.of(header)
    if renamed:
        # The new name says what is measured, and the header still says in what.
        return f"{renamed} ({own.note})" if own.note and not Header.of(renamed).note else renamed
    name, bracket, note = header.strip().partition("(")
    # As in frontLegs.
    if re.fullmatch(r"[a-z]{3,}([A-Z][a-z]{2,})+", name):
        name = re.sub("(?=[A-Z])", " ", name).lower()
    is_plain = name in (name.upper(), name.title(), name.capitalize()) and name.strip() != "GDP"
    note = note.lower() if note.istitle() and len(note) > 2 and not own.note else note
    return (name.lower() if is_plain else name) + bracket + note


def _unpivot(
    table: Table, subjects: pl.Series, elements: dict[int, str], carried: dict[int, str]
) -> _Unpivoted:
    rows, columns = len(table.frame), table.frame.get_columns()
    _require_fit(table, rows * len(elements))
    places = pl.int_range(rows * len(elements), eager=True)
    each = pl.DataFrame([subjects, *(columns[at].alias(name) for at, name in carried.items())])
    long = (each[places % rows] if len(elements) > 1 and rows else each).with_columns(
        element=pl.Series(list(elements.values())).gather(places // max(1, rows)),
        value=stacked(columns[at] for at in elements),
    )
    return _Unpivoted(long, table.source, notes=table.notes, wide=table)


def _require_fit(table: Table, facts: int) -> None:
    if facts > MOST_FACTS:
        raise TooLargeError(f"{table.source} lists {facts:,} facts; the limit is {MOST_FACTS:,}")

"""Wide tables, with a row for each subject, as long ones."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from earcore.core.errors import InputError, TooLargeError
from earcore.probing.kb import cells
from earcore.tables.cells import tidy_text
from earcore.tables.reading import require_columns, with_columns
from earcore.tables.table import Hints, Table, column_name

Column = str | int
Columns = Column | Sequence[Column] | Mapping[Any, str | None]

LONG_COLUMNS = ("subject", "element", "count")
MOST_FACTS = 10**8
SAMPLED_ROWS = 200
# ExactScores numbers under such a header count nothing.
_LABELS = r"|#|(\w+_)?(id|index|code|year)|no\.?|nr\.?|row|rank|unnamed:?_\d+"


@dataclass(frozen=True)
class _Unpivoted(Table):
    wide: Table = field(kw_only=True)

    def place(self, row: int) -> str:
        return f"{self.wide.place(row % len(self.wide.frame))}, under {self.frame['element'][row]}"


def hints_for(subject: Column | None, columns: Columns | None, sheet: str | None) -> Hints:
    named = [column for column in [subject, *_renames(columns)] if isinstance(column, str)]
    return Hints([*map(column_name, named), *(LONG_COLUMNS if columns is None else ())], sheet)


def as_long(table: Table, subject: Column | None, columns: Columns | None) -> Table:
    """The table with the columns subject, element and count."""
    names = [column_name(name) for name in table.frame.columns]
    if columns is None and len(set(names) & set(LONG_COLUMNS)) > 1:
        aliases = {} if subject is None else {names[_position(table, subject)]: "subject"}
        table = with_columns(table, LONG_COLUMNS, aliases)
        _require_fit(table, len(table.frame))
        return table
    if not names:
        raise InputError(f"{table.source} is empty")
    at = _subjects_position(table) if subject is None else _position(table, subject)
    if columns is None:
        elements = _all_elements(table, at)
    else:
        elements = {_position(table, c): name for c, name in _renames(columns).items()}
    if not elements or at in elements:
        raise InputError(f"{table.source} needs a column of subjects, and others of counts")
    headers = pl.Series([table.frame.columns[i].strip() for i in elements])
    is_named = any(isinstance(column, str) for column in [subject, *_renames(columns)])
    if table.lines is not None and not is_named and not cells.are_no_counts(headers).any():
        if None in elements.values():
            raise InputError(
                f"{table.source} has no header, so name its columns by position from 0, as in "
                'subject=0, columns={3: "legs"}'
            )
        table = _with_header_as_row(table, table.lines)
    named = {i: name or _element_name(table.frame.columns[i]) for i, name in elements.items()}
    long = _unpivot(table, at, named)
    if columns is None:
        _require_counts(long, list(named.values()))
    return long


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


def _is_empty(table: Table, position: int) -> bool:
    name = table.frame.columns[position]
    return not name.strip() and (tidy_text(table, name) == "").all()


def _subjects_position(table: Table) -> int:
    names = [column_name(name) for name in table.frame.columns]
    if "subject" in names:
        return names.index("subject")
    head = Table(table.frame.head(SAMPLED_ROWS), table.source)
    for at, name in enumerate(names):
        is_label = name and re.fullmatch(_LABELS, name)
        texts = cells.are_no_counts(tidy_text(head, head.frame.columns[at])).drop_nulls()
        if not is_label and (texts.sum() > len(texts) / 2 or head.frame.is_empty()):
            return at
    raise InputError(f"{table.source}: no column holds names; choose the subjects' with subject=")


def _all_elements(table: Table, subjects: int) -> dict[int, str | None]:
    others = (i for i in range(table.frame.width) if i != subjects)
    return dict.fromkeys(i for i in others if not _is_empty(table, i))


def _element_name(header: str) -> str:
    """`Legs` and `LEGS` go into a sentence as `legs`, and `USB ports` as it is."""
    name = header.strip()
    return name.lower() if name in (name.upper(), name.title(), name.capitalize()) else name


def _with_header_as_row(table: Table, lines: pl.Series) -> Table:
    first = pl.DataFrame({name: [name.strip()] for name in table.frame.columns})
    lines = pl.concat([lines.head(1), lines])
    return replace(table, frame=pl.concat([first, table.frame]), lines=lines)


def _unpivot(table: Table, at: int, elements: dict[int, str]) -> _Unpivoted:
    _require_fit(table, len(table.frame) * len(elements))
    names = Table(table.frame.select(subject=pl.nth(at)), table.source, table.lines)
    subjects = cells.read_names(names, "subject")
    if len(subjects) and re.fullmatch(r"(?i)(grand )?totals?:?|sum", subjects[-1]):
        table.refuse(len(subjects) - 1, "this row of totals is no subject; remove it")
    parts = []
    for i, element in elements.items():
        counts = table.frame.to_series(i)
        counts = pl.lit("[...]") if counts.dtype.is_nested() else counts.cast(pl.String)  # type: ignore[assignment]
        parts.append(subjects.to_frame().with_columns(element=pl.lit(element), count=counts))
    return _Unpivoted(pl.concat(parts), table.source, wide=table)


def _require_counts(long: _Unpivoted, elements: list[str]) -> None:
    is_sampled = pl.int_range(pl.len()) % max(1, len(long.wide.frame)) < SAMPLED_ROWS
    sample = Table(long.frame.filter(is_sampled), long.source)
    faults = sample.frame.with_columns(is_other=cells.are_no_counts(tidy_text(sample, "count")))
    mostly = faults.group_by("element").agg(pl.col("is_other").mean() > 0.5).filter("is_other")
    suspects = set(mostly["element"])
    others = [e for e in elements if e in suspects or re.fullmatch(_LABELS, column_name(e))]
    if others:
        raise InputError(
            f"{long.source}: the columns {others[:20]} hold no counts. Choose those that do with "
            "columns=, or head a long table's columns subject, element and count"
        )


def _require_fit(table: Table, facts: int) -> None:
    if facts > MOST_FACTS:
        raise TooLargeError(f"{table.source} lists {facts:,} facts; the limit is {MOST_FACTS:,}")

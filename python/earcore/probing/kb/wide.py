"""Wide tables, with a row for each subject, as long ones."""

import re
import string
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from earcore.core.errors import InputError, TooLargeError, explaining
from earcore.probing.kb.names import read_names
from earcore.probing.quantities.count import are_no_counts
from earcore.probing.quantities.header import Header
from earcore.probing.quantities.notation import LABEL
from earcore.probing.quantities.year import parse_years
from earcore.tables.cells import as_text, tidy_text
from earcore.tables.reading import require_columns, with_columns
from earcore.tables.table import Hints, Table, column_name

Column = str | int
Columns = Column | Sequence[Column] | Mapping[Any, str | None]

LONG_COLUMNS = ("subject", "element", "value")
MOST_FACTS = 10**8
SAMPLED_ROWS = 200
# Numbers under such a header say nothing about their subject, unless the user picks the column.
_LABELS = (
    r"|#|(\w+_)?(id|index|code|year)|(s[rl]?\.?_?)?n[or]\.?|row|rank|"
    r"(grand_)?total|sum|unnamed:?_\d+"
)
_SUMMARY = r"(?i)^((.+ )?(sub-?)?totals?|sum|average|mean|median):?$|^(sources?|notes?):"
MOST_SUMMED_ROWS = 10_000
_IDENTIFIER = r"^(https?://\S+|Q\d+)$"


@dataclass(frozen=True)
class _Unpivoted(Table):
    wide: Table = field(kw_only=True)

    @property
    def is_typed(self) -> bool:
        return self.wide.is_typed

    def place(self, row: int) -> str:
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
    *,
    is_declared: bool,
) -> tuple[Table, Table | None]:
    """The table as subject, element and value; and the kept columns of its first rows."""
    kept = {_position(table, column): column for column in keep}
    chosen = table.frame.select(pl.nth(at).alias(name) for at, name in kept.items())
    kept_table = Table(chosen, table.source, table.lines) if keep else None
    if _is_pattern(subject):
        return _unpivoted(table, subject, columns, kept, is_declared), kept_table
    names = [column_name(name) for name in table.frame.columns]
    if (
        columns is None
        and len({"value" if n == "count" else n for n in names} & set(LONG_COLUMNS)) > 1
    ):
        aliases = {} if subject is None else {names[_position(table, subject)]: "subject"}
        value = "count" if "count" in names or "value" not in names else "value"
        table = with_columns(table, ["subject", "element", value], aliases)
        _require_fit(table, len(table.frame))
        return replace(table, frame=table.frame.with_columns(value=value)), kept_table
    return _unpivoted(table, subject, columns, kept, is_declared), kept_table


def _unpivoted(
    table: Table,
    subject: Column | None,
    columns: Columns | None,
    kept: Collection[int],
    is_declared: bool,
) -> Table:
    if not table.frame.width:
        raise InputError(f"{table.source} is empty")
    naming = [_position(table, column) for column in _subject_columns(subject)]
    naming = naming or [_subjects_position(table)]
    units = _units_position(table)
    if columns is None:
        others = (i for i in range(table.frame.width) if i not in (*naming, *kept, units))
        elements: dict[int, str | None] = dict.fromkeys(
            i for i in others if not _is_empty(table, i)
        )
    else:
        elements = {_position(table, c): name for c, name in _renames(columns).items()}
    if not elements or elements.keys() & set(naming):
        raise InputError(f"{table.source} needs a column of subjects, and others of values")
    headers = pl.Series([table.frame.columns[i].strip() for i in elements])
    is_named = any(isinstance(column, str) for column in [subject, *_renames(columns)])
    if table.lines is not None and not is_named and not _are_no_values(headers).any():
        if None in elements.values():
            raise InputError(
                f"{table.source} has no header, so name its columns by position from 0, as in "
                'subject=0, columns={3: "legs"}'
            )
        table = _with_header_as_row(table, table.lines)
    named = {i: _element_name(table.frame.columns[i], name) for i, name in elements.items()}
    long = _unpivot(table, _subjects(table, subject, naming), named)
    if units is not None:
        if len(named) > 1:
            raise InputError(
                f"{table.source} has a column of units and several of values. Choose one with "
                "columns=, or move each unit into its header, as in height (m)"
            )
        long = replace(long, frame=long.frame.with_columns(unit=table.frame.to_series(units)))
    if columns is None:
        _require_values(long, list(named.values()), may_have_labels=is_declared or len(named) == 1)
    return long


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
        read_names(
            Table(table.frame.select(subject=pl.nth(at)), table.source, table.lines), "subject"
        )
        for at in positions
    )
    if not _is_pattern(subject):
        return next(parts)
    pieces = []
    for text, name in _pattern_parts(subject):
        pieces += [pl.lit(text)] if name is None else [pl.lit(text), pl.lit(next(parts))]
    return pl.select(subject=pl.concat_str(pieces)).to_series()


def _are_no_values(text: pl.Series) -> pl.Series:
    """For tidy cells: whether each is neither a number nor a date. Null where it is blank."""
    # A unit or a scale word may follow the number, but no capitalised word as in `1 Queen Street`.
    figure = r"^[~≈+\u2212-]? ?\.?\d[\d.,' ]*(([eE]| ?[x\u00d7] ?10\^?)[+-]?\d+)?"
    bare = text.str.replace_all(rf"({LABEL}) ?| \(\d.*\)$", "")
    number = bare.str.contains(figure + r"[^\dA-Z]{0,16}([A-Z]{1,3}[a-z]?)?\d?(\[\w+\])?$")
    return are_no_counts(text) & ~number & parse_years(text).is_null()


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


def _units_position(table: Table) -> int | None:
    for at, name in enumerate(table.frame.columns):
        if column_name(name) in ("unit", "units"):
            cells = set(tidy_text(table, name).head(SAMPLED_ROWS)) - {""}
            if any(Header.noted("size", cell) for cell in cells if not cell.isdecimal()):
                return at
    return None


def _subjects_position(table: Table) -> int:
    names = [column_name(name) for name in table.frame.columns]
    if "subject" in names:
        return names.index("subject")
    head = Table(table.frame.head(SAMPLED_ROWS), table.source)
    for at, name in enumerate(names):
        is_label = name and re.fullmatch(_LABELS, name)
        cells = tidy_text(head, head.frame.columns[at])
        texts = (_are_no_values(cells) & ~cells.str.contains(_IDENTIFIER)).drop_nulls()
        if not is_label and (texts.sum() > len(texts) / 2 or head.frame.is_empty()):
            return at
    raise InputError(f"{table.source}: no column holds names; choose the subjects' with subject=")


def _element_name(header: str, renamed: str | None) -> str:
    """`Legs` and `LEGS` go into a sentence as `legs`, and `USB ports` as it is."""
    own = Header.of(header)
    if renamed:
        # The new name says what is measured, and the header still says in what.
        return f"{renamed} ({own.note})" if own.note and not Header.of(renamed).note else renamed
    name, bracket, note = header.strip().partition("(")
    is_plain = name in (name.upper(), name.title(), name.capitalize()) and name.strip() != "GDP"
    note = note.lower() if note.istitle() and len(note) > 2 and not own.note else note
    return (name.lower() if is_plain else name) + bracket + note


def _with_header_as_row(table: Table, lines: pl.Series) -> Table:
    first = pl.DataFrame({name: [name.strip()] for name in table.frame.columns})
    lines = pl.concat([lines.head(1), lines])
    return replace(table, frame=pl.concat([first, table.frame]), lines=lines)


def _unpivot(table: Table, subjects: pl.Series, elements: dict[int, str]) -> _Unpivoted:
    _require_fit(table, len(table.frame) * len(elements))
    _refuse_summary_rows(table, subjects, next(iter(elements)))
    parts = []
    for i, element in elements.items():
        counts = table.frame.to_series(i)
        value = pl.lit("[...]" if counts.dtype.is_nested() else as_text(table, counts.name))
        parts.append(subjects.to_frame().with_columns(element=pl.lit(element), value=value))
    return _Unpivoted(pl.concat(parts), table.source, wide=table)


def _refuse_summary_rows(table: Table, subjects: pl.Series, column: int) -> None:
    """A row named like a total is one if it ends the table, or adds up the rows just above it."""
    rows = subjects.str.contains(_SUMMARY).arg_true()
    if rows.is_empty():
        return
    text = tidy_text(table, table.frame.columns[column]).str.replace_all("[, ]", "")
    values = text.cast(pl.Float64, strict=False).fill_null(0)
    for row in rows:
        sums = values[max(0, row - MOST_SUMMED_ROWS) : row].reverse().cum_sum()
        is_sum = values[row] and sums.slice(1).is_close(values[row]).any()
        if is_sum or len(subjects) - row == (rows >= row).sum():
            table.refuse(row, "this row of totals or notes is no subject; remove it")


def _require_values(long: _Unpivoted, elements: list[str], *, may_have_labels: bool) -> None:
    is_sampled = pl.int_range(pl.len()) % max(1, len(long.wide.frame)) < SAMPLED_ROWS
    sample = Table(long.frame.filter(is_sampled), long.source)
    faults = sample.frame.with_columns(is_other=_are_no_values(tidy_text(sample, "value")))
    mostly = faults.group_by("element").agg(pl.col("is_other").mean() > 0.5).filter("is_other")
    suspects = set(mostly["element"])
    labels = {e for e in elements if re.fullmatch(_LABELS, column_name(e))}
    # A lone column of years is the value itself. Beside others, it may say when they were taken.
    labels -= {e for e in labels if may_have_labels and column_name(e).endswith("year")}
    others = [e for e in elements if e in suspects | labels]
    if others:
        raise InputError(
            f"{long.source}: the columns {others[:20]} do not look like values. Choose the "
            "columns to ask about with columns=, or head a long table's columns subject, "
            "element and value"
        )


def _require_fit(table: Table, facts: int) -> None:
    if facts > MOST_FACTS:
        raise TooLargeError(f"{table.source} lists {facts:,} facts; the limit is {MOST_FACTS:,}")

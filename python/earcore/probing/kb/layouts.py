"""Wide tables whose header is not simply their first row."""

from dataclasses import replace

import polars as pl

from earcore.core.errors import InputError
from earcore.probing.quantities.header import Header, note_in_title
from earcore.probing.quantities.nouns import MEASURE_NOUNS, head_noun
from earcore.tables.cells import as_text
from earcore.tables.grids import distinct_names, is_figure
from earcore.tables.table import Table, column_name


class _Turned(Table):
    def _place(self, row: int) -> str:
        return f"column {row + 2}"


def _header_row(table: Table) -> pl.DataFrame:
    return pl.DataFrame({name: [name.strip()] for name in table.frame.columns})


def turned(table: Table) -> Table:
    """With its first column as the header."""
    cells = pl.DataFrame([as_text(table, name) for name in table.frame.columns])
    frame = pl.concat([_header_row(table), cells]).transpose()
    frame.columns = distinct_names([(name or "").strip() for name in frame.row(0)])
    lines = pl.int_range(len(frame), eager=True) if table.is_hand_written else None
    return _Turned(frame[1:], table.source, lines, notes=table.notes, title=table.title)


def with_header_as_row(table: Table, lines: pl.Series) -> Table:
    lines = pl.concat([lines.head(1), lines])
    return replace(table, frame=pl.concat([_header_row(table), table.frame]), lines=lines)


def with_units_in_header(table: Table) -> Table:
    """A row below the header that holds nothing but units, as in `,(m),(kg)`, joins it."""
    if not table.is_hand_written or table.frame.is_empty():
        return table
    first, *cells = ((cell or "").strip(" ()[]") for cell in table.frame.row(0))
    has_figures = any(is_figure(cell) for cell in cells if "^" not in cell)
    if column_name(first) not in ("", "unit", "units") or has_figures:
        return table
    names, above = table.frame.columns[:1], ""
    for name, cell in zip(table.frame.columns[1:], cells, strict=True):
        # One header may stand over several units.
        above = name.strip() or above
        is_new = cell.strip("-\u2013\u2014") and cell != Header.of(above).note
        if is_new and not Header.noted(above, cell):
            return table
        names.append(f"{above} ({cell})" if is_new else name.strip())
    frame = table.frame.rename(dict(zip(table.frame.columns, distinct_names(names), strict=True)))
    return replace(table, frame=frame).filter(pl.int_range(len(frame), eager=True) > 0)


def with_unit_of_title(
    table: Table, elements: dict[int, str], *, has_kinds: bool
) -> dict[int, str]:
    """Under `Population (thousands)`, a header that has no unit of its own takes the title's."""
    note = note_in_title(table.title)
    if note is None or any(Header.of(name).note for name in elements.values()):
        return elements
    (at, name), *others = elements.items()
    noted = Header.noted(name, note)
    if others or not noted or (noted.notation.unit and head_noun(name) not in MEASURE_NOUNS):
        if has_kinds and noted and noted.notation.factor == 1:
            return elements
        raise InputError(
            f"{table.source}: the text above the header says {note!r}. Add that to each header "
            f"that it holds for, as in {name} ({note}), or give their units with units="
        )
    return {at: f"{name} ({note})"}

"""Excel and OpenDocument workbooks."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from earcore import _core
from earcore.core.errors import InputError, explaining, require_choice
from earcore.tables.grids import HEAD_ROWS, is_figure, table_in
from earcore.tables.table import Hints, Table


def read_workbook(path: Path, hints: Hints) -> Table:
    with explaining(f"cannot read {path}", ValueError):
        sheets = {name: (first, rows) for name, first, rows in _core.sheets(str(path), hints.sheet)}
    if not sheets:
        raise InputError(f"{path} has no visible sheet; name one with sheet=")
    require_choice(f"the sheet of {path}", hints.sheet, [None, *sheets])

    def is_table(name: str) -> bool:
        """Unlike a page of notes, it has the expected columns or some figures beside names."""
        head = sheets[name][1][:HEAD_ROWS]
        has_figures = any(is_figure(cell) for cells in head[1:] for cell in cells)
        return max(map(hints.matches, head), default=0) > 1 or (has_figures and len(head[0]) > 1)

    names = list(sheets) if hints.sheet is None else [hints.sheet]
    filled = [name for name in names if sheets[name][1]]
    name, *others = list(filter(is_table, names)) or filled or names[:1]
    if others:
        raise InputError(f"{path} has tables in the sheets {[name, *others]}; choose with sheet=")
    first, rows = sheets[name]
    lines = pl.int_range(1, len(rows) + 1, eager=True) + first
    table = table_in(pl.Series(rows, dtype=pl.List(pl.String)), lines, f"{path} ({name})", hints)
    passed_over = ", ".join(repr(other) for other in sheets if other != name)
    chosen = f"Read the sheet {name!r}{f', and not {passed_over}' * bool(passed_over)}."
    return replace(table, notes=(chosen, *table.notes))

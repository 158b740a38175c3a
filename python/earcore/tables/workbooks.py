"""Excel and OpenDocument workbooks."""

from pathlib import Path

import polars as pl

from earcore import _core
from earcore.core.errors import InputError, explaining, require_choice
from earcore.tables.grids import HEAD_ROWS, table_in
from earcore.tables.table import Hints, Table


def read_workbook(path: Path, hints: Hints) -> Table:
    with explaining(f"cannot read {path}", ValueError):
        sheets = {name: (first, rows) for name, first, rows in _core.sheets(str(path), hints.sheet)}
    if not sheets:
        raise InputError(f"{path} has no visible sheet; name one with sheet=")
    require_choice(f"the sheet of {path}", hints.sheet, [None, *sheets])

    def fitness(name: str) -> tuple[int, bool]:
        head = sheets[name][1][:HEAD_ROWS]
        return max(map(hints.matches, head), default=0), len(head) > 1 and len(head[0]) > 1

    names = list(sheets) if hints.sheet is None else [hints.sheet]
    best = max(map(fitness, names))
    name, *others = [name for name in names if fitness(name) == best]
    if others and best[1]:
        raise InputError(f"{path} has tables in the sheets {[name, *others]}; choose with sheet=")
    first, rows = sheets[name]
    lines = pl.int_range(1, len(rows) + 1, eager=True) + first
    return table_in(pl.Series(rows, dtype=pl.List(pl.String)), lines, f"{path} ({name})", hints)

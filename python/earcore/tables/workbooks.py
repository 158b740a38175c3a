"""Excel and OpenDocument workbooks."""

from collections import defaultdict
from pathlib import Path

import fastexcel
import polars as pl

from earcore.errors import InputError, explaining
from earcore.tables.grids import HEAD_ROWS, table_in
from earcore.tables.table import Hints, Table


def read_workbook(path: Path, hints: Hints) -> Table:
    with explaining(f"cannot read {path}", fastexcel.FastExcelError):
        book = fastexcel.read_excel(path)
        names = book.sheet_names if hints.sheet is None else [hints.sheet]
        options = {"header_row": None, "skip_rows": 0}
        loaded = (book.load_sheet(name, dtypes="string", **options) for name in names)  # type: ignore[call-overload]
        sheets = {sheet.name: _cells(sheet) for sheet in loaded}

    def fitness(name: str) -> tuple[int, bool]:
        head = sheets[name].head(HEAD_ROWS)
        return max(map(hints.matches, head.rows()), default=0), min(head.shape) > 1

    best = max(map(fitness, sheets))
    name, *others = [name for name in sheets if fitness(name) == best]
    if others and best[1]:
        raise InputError(f"{path} has tables in the sheets {[name, *others]}; choose with sheet=")
    if sheets[name].is_empty():
        raise InputError(f"{path} is empty")
    rows = sheets[name].select(pl.concat_list(pl.all())).to_series()
    return table_in(rows, pl.int_range(1, len(rows) + 1, eager=True), f"{path} ({name})", hints)


def _cells(sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    """As text. A formula's error must not pass for a blank cell, which may count as 0."""
    batch, faults = sheet.to_arrow_with_errors()
    columns = pl.DataFrame(batch).fill_null("").get_columns()
    marks: dict[int, dict[int, str]] = defaultdict(dict)
    for fault in faults.errors if faults else ():
        row, column = fault.offset_position
        marks[column][row] = "#N/A" if "Error(NA)" in fault.detail else "#ERROR!"
    for column, own in marks.items():
        columns[column].scatter(list(own), list(own.values()))
    return pl.DataFrame(columns)

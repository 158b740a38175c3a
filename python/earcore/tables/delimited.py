"""CSV, TSV and their kin."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl

from earcore.errors import InputError, explaining
from earcore.files import read_text
from earcore.tables.grids import HEAD_ROWS, table_in
from earcore.tables.table import Hints, Table
from earcore.tables.writing import FORMULA_START

DELIMITERS = ",;\t|"
# A text file holds no NUL.
_CELL_END, _RECORD_END, _LINE_END = "\0,", "\0.", r"\r\n?|\n"
_WELL_QUOTED = r'^ *"([^"]|"")*"$'


def read_delimited(path: Path, hints: Hints) -> Table:
    text = read_text(path)
    if "\0" in text:
        raise InputError(f"{path} is not a text file")
    csv.field_size_limit(2**31 - 1)
    delimiter = _delimiter(list(islice(io.StringIO(text[: 2**22], None), HEAD_ROWS)), hints)
    rows, lines = _rows(path, text, delimiter)
    table = table_in(rows, lines, str(path), hints)
    cells = pl.all().str.strip_chars_start(" ").str.replace(f"^'({FORMULA_START})", "$1")
    return replace(table, frame=table.frame.select(cells))


def _delimiter(head: list[str], hints: Hints) -> str:
    """The one that shows the expected header, or else cuts most lines into as many cells."""

    def fitness(delimiter: str) -> tuple[int, int, int]:
        rows = [
            next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in head
        ]
        matches = [hints.matches(cells) for cells in rows] or [0]
        if hints.matches(head[:1]):
            # The header is one name, so only a CSV's own quoting can apply.
            return 0, 0, 0
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        return max(matches), *max(((n, width) for width, n in widths.items()), default=(0, 0))

    return max(DELIMITERS, key=fitness)


def _rows(path: Path, text: str, delimiter: str) -> tuple[pl.Series, pl.Series]:
    """Each record's cells, and its first line."""
    if delimiter == "\t" and '"' in text:
        lines = _pieces(re.sub(r"\r\n?", "\n", text), "\n").str.split(delimiter)
        if _quotes_are_text(lines):
            return lines, pl.int_range(1, len(lines) + 1, eager=True)
    records = _well_quoted_records(text, delimiter)
    if records is None:
        starts, joined = zip(*_records(path, text, delimiter), strict=True)
        return pl.Series(joined).str.split(_CELL_END), pl.Series(starts)
    heights = records.str.count_matches(_LINE_END).cast(pl.Int64) + 1
    return records.str.split(_CELL_END), heights.cum_sum() - heights + 1


def _pieces(text: str, separator: str) -> pl.Series:
    return pl.Series([text]).str.split(separator).explode(empty_as_null=False)


def _well_quoted_records(text: str, delimiter: str) -> pl.Series | None:
    """As `_records`, but several times faster. None if some quote does not enclose a cell."""
    parts = _pieces(text, '"').to_frame("part").with_row_index()
    part, index, edge = pl.col("part"), pl.col("index"), f"[{delimiter}\\r\\n]"
    is_inside, is_first, is_last = index % 2 == 1, index == 0, index == len(parts) - 1
    closes, opens = (
        is_first | part.str.contains(f"^{edge}"),
        is_last | part.str.contains(f"{edge} *$"),
    )
    if (
        len(parts) % 2 == 0
        or not parts.select((is_inside | (part == "") | closes & opens).all()).item()
    ):
        return None
    outside = part.str.replace_all(_LINE_END, _RECORD_END).str.replace_all(
        delimiter, _CELL_END, literal=True
    )
    is_doubled = (part == "") & ~is_first & ~is_last
    marked = pl.when(is_inside).then(part).when(is_doubled).then(pl.lit('"')).otherwise(outside)
    return parts.select(
        marked.str.join("").str.split(_RECORD_END).explode(empty_as_null=False)
    ).to_series()


def _quotes_are_text(rows: pl.Series) -> bool:
    """As in MNLI's files: every line is a whole row, and some quote encloses no cell."""
    widths = rows.list.len().filter(rows.list.join("") != "")
    cells = rows.explode(empty_as_null=False)
    is_stray = cells.str.contains('"', literal=True) & ~cells.str.contains(_WELL_QUOTED)
    # A title may stand above the table.
    return widths.filter(widths.cum_max() > 1).n_unique() == 1 and is_stray.any()


def _records(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, str]]:
    """Each record's first line, and its joined cells."""
    lines = io.StringIO(text, newline="").readlines()
    read = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    reader, start = read(lines), 0
    for cells in reader:
        if reader.line_num > start + 1:
            # A stray quote would otherwise swallow the rows below it.
            with explaining(f"{path}, line {start + 1}: a quote is not closed", csv.Error):
                next(read(lines[start : reader.line_num], strict=True))
        yield start + 1, _CELL_END.join(cells)
        start = reader.line_num

"""Tables from and to frames and files. A new file format goes into READERS or WRITERS."""

import csv
import io
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NoReturn

import polars as pl
import polars.selectors as cs
from polars.exceptions import PolarsError

from earcore.errors import InputError, explaining
from earcore.files import FilePath, read_text, replacing

TableSource = FilePath | pl.DataFrame | pl.LazyFrame

DELIMITERS = ",;\t|"
MOST_TITLE_LINES = 50
# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
FORMULA_START = r"[=+\-@\t\r]"


@dataclass(frozen=True)
class Table:
    """A frame that knows where its rows came from, for messages."""

    frame: pl.DataFrame
    source: str
    lines: Sequence[int] | None = None

    def place(self, row: int) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"

    def refuse(self, row: int, problem: str) -> NoReturn:
        raise InputError(f"{self.source}, {self.place(row)}: {problem}")

    def refuse_first(self, faulty: pl.Series, problem: Callable[[int], str]) -> None:
        if faulty.any():
            row = faulty.arg_true()[0]
            self.refuse(row, problem(row))


def read_table(source: TableSource, needed: Sequence[str], what: str) -> Table:
    """Read a file or a frame that has the `needed` columns, in any letter case."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if not path.exists():
            raise InputError(f"cannot read {path}: no such file")
        with explaining(f"cannot read {path}", OSError, PolarsError, csv.Error):
            table = READERS.get(path.suffix.lower(), _read_delimited)(path, needed)
    else:
        table = Table(_as_frame(source, what), what)
    names = [_column_name(name) for name in table.frame.columns]
    for name in needed:
        if names.count(name) != 1:
            problem = "has two columns" if name in names else "lacks the column"
            raise InputError(f"{table.source} {problem} {name!r}; it has {table.frame.columns}")
    if names == table.frame.columns:
        return table
    renamed = {new: table.frame[:, i] for i, new in reversed(list(enumerate(names)))}
    return Table(pl.DataFrame(dict(reversed(renamed.items()))), table.source, table.lines)


def _as_frame(source: object, what: str) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame):
        return source
    if isinstance(source, pl.LazyFrame):
        return source.collect()
    if not hasattr(source, "__arrow_c_stream__"):
        raise InputError(f"{what} must be a path or a frame, not {type(source).__name__}")
    with explaining(f"cannot read {what}", PolarsError, ValueError, TypeError, ImportError):
        return pl.DataFrame(source)


def _column_name(header: str) -> str:
    return re.sub(r"[\s-]+", "_", header.strip().casefold())


def _read_delimited(path: Path, needed: Sequence[str]) -> Table:
    text = io.StringIO(read_text(path), newline="").readlines()
    title_lines, delimiter = _find_header(path, text, needed)
    records = _records(path, text, title_lines, delimiter)
    _, header = next(records)
    rows, lines = [], []
    for line, cells in records:
        if cells == header or not "".join(cells).strip():
            continue
        if "".join(cells[len(header) :]).strip():
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under {len(header)} headers; "
                f"put quotes round a cell that holds {delimiter!r}"
            )
        rows.append(cells)
        lines.append(line)
    columns = itertools.chain(itertools.zip_longest(*rows), itertools.repeat([None] * len(rows)))
    series = (
        # Padding keeps repeated and empty headers apart, and is stripped later.
        pl.Series(name + " " * header[:i].count(name), cells, pl.String)
        for i, (name, cells) in enumerate(zip(header, columns, strict=False))
    )
    frame = pl.DataFrame(series).select(pl.all().str.replace(f"^'({FORMULA_START})", "$1"))
    return Table(frame, str(path), lines)


def _records(
    path: Path, text: list[str], skip: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line and its cells."""
    csv.field_size_limit(2**31 - 1)
    read = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    reader, start = read(text[skip:]), skip
    for cells in reader:
        end = skip + reader.line_num
        if end > start + 1:
            # A stray quote would otherwise swallow the rows below it.
            with explaining(f"{path}, line {start + 1}: a quote is not closed", csv.Error):
                next(read(text[start:end], strict=True))
        yield start + 1, cells
        start = end


def _find_header(path: Path, text: list[str], needed: Sequence[str]) -> tuple[int, str]:
    """The number of lines above the header, and the delimiter that it uses."""
    best, found = (0, ","), set[str]()
    for number, line in enumerate(text[:MOST_TITLE_LINES]):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            present = {_column_name(cell) for cell in cells} & set(needed)
            if len(present) > len(found):
                best, found = (number, delimiter), present
    if not found:
        raise InputError(f"{path} has no header line with the columns {', '.join(needed)}")
    return best


def _read_parquet(path: Path, _: Sequence[str]) -> Table:
    return Table(pl.read_parquet(path, glob=False), str(path))


def _read_jsonl(path: Path, _: Sequence[str]) -> Table:
    return Table(pl.read_ndjson(read_text(path).encode(), infer_schema_length=None), str(path))


READERS = {".parquet": _read_parquet, ".jsonl": _read_jsonl, ".ndjson": _read_jsonl}


def _write_csv(frame: pl.LazyFrame, path: Path) -> None:
    def as_text(column: pl.Expr) -> pl.Expr:
        return column.cast(pl.String).str.replace(f"^({FORMULA_START})", "'$1")

    risky = [
        name
        for name, dtype in frame.collect_schema().items()
        if isinstance(dtype, pl.Enum) and dtype.categories.str.contains(f"^{FORMULA_START}").any()
    ]
    frame.with_columns(as_text(cs.string() | cs.by_name(risky))).sink_csv(path)


WRITERS: dict[str, Callable[[pl.LazyFrame, Path], object]] = {
    ".parquet": lambda frame, path: frame.sink_parquet(path),
    ".csv": _write_csv,
    ".jsonl": lambda frame, path: frame.sink_ndjson(path),
}


def output_format(path: Path) -> str:
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"cannot write {path}: its name must end in {', '.join(WRITERS)}")
    return path.suffix.lower()


def write_table(frame: pl.LazyFrame, path: Path) -> None:
    write = WRITERS[output_format(path)]
    with replacing(path) as draft:
        write(frame, draft)

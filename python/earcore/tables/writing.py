"""Writing tables. A new format goes into WRITERS."""

from collections.abc import Callable
from pathlib import Path

import polars as pl
import polars.selectors as cs

from earcore.errors import InputError
from earcore.files import replacing

# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
FORMULA_START = r"[=+\-@\t\r]"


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


def require_new(path: Path | None, overwrite: bool) -> None:
    if path and path.exists() and not overwrite:
        raise InputError(f"{path} exists; name another file, or pass --overwrite")

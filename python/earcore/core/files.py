"""Reading text, and writing files whole or not at all."""

import json
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from polars.exceptions import PolarsError

from earcore.core.errors import InputError, explaining

FilePath = str | os.PathLike[str]


def read_text(path: Path) -> str:
    with explaining(f"cannot read {path}", OSError):
        data = path.read_bytes()
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` once it is fully written."""
    draft = path.parent / f".{uuid.uuid4().hex}.part"
    with explaining(f"cannot write {path}", OSError, PolarsError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def require_writable(folder: Path) -> None:
    with explaining(f"cannot write {folder}", OSError):
        tempfile.TemporaryFile(dir=nearest_folder(folder)).close()


def nearest_folder(path: Path) -> Path:
    """The folder itself, or its nearest parent that exists."""
    return next(folder for folder in (path, *path.absolute().parents) if folder.exists())

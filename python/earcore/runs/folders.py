"""Folders of results: a manifest and Parquet files. docs/runs.md gives the format."""

import hashlib
import json
import math
import os
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl
from polars.exceptions import PolarsError

from earcore.errors import InputError, explaining
from earcore.files import FilePath, read_text, replacing, require_writable
from earcore.tables.writing import write_table

FORMAT = 1
MANIFEST = "manifest.json"
# For each kind of folder: what it is called, and the keys in which the same work agrees.
KINDS = {
    "run": ("a run", ("knowledge_base", "design", "prompt", "model", "repeats")),
    "nli": ("NLI results", ("model", "data", "recipe")),
    "numersense": ("NumerSense results", ("model", "data")),
    "model": ("a fine-tuned model", ("model", "data", "recipe")),
}

Manifest = dict[str, Any]


def new_manifest(**parts: object) -> Manifest:
    created = datetime.now(UTC).isoformat(timespec="seconds")
    return {"format": FORMAT, "earcore": version("earcore"), "created": created, **parts}


def kind_of(manifest: Manifest) -> str:
    return str(manifest.get("kind", "run"))


def frame_digest(frame: pl.DataFrame) -> str:
    return hashlib.sha256(frame.write_csv().encode()).hexdigest()


def unique_name(manifest: Manifest, model: str, detail: str) -> str:
    """A folder's name that only the same work shares."""
    identity = [manifest.get(key) for key in KINDS[kind_of(manifest)][1]]
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
    last_part = re.split(r"[/\\]", model.rstrip("/"))[-1]
    words = re.sub(r"[^\w.]+", "-", f"{last_part} {detail}")
    return f"{words.strip('.-')[:60]}-{digest[:8]}"


def require_free(folder: Path, manifest: Manifest) -> None:
    """Refuse a folder in which saving would fail, or would replace anything but the same work."""
    if (folder / MANIFEST).exists():
        stored = read_manifest(folder)
        what, identity = KINDS[kind_of(stored)]
        keys = identity if kind_of(stored) == kind_of(manifest) else ["kind"]
        if differs := [k.replace("_", " ") for k in keys if stored.get(k) != manifest.get(k)]:
            raise InputError(
                f"{folder} holds {what} that differs in its {' and '.join(differs)}; "
                "choose another folder"
            )
    elif folder.is_dir():
        for path in folder.glob("[!.]*"):
            raise InputError(f"{folder} holds {path.name} and is no run; choose another folder")
    require_writable(folder)


def finished(folder: Path, manifest: Manifest) -> Manifest | None:
    """The folder's manifest, if it holds this work, and all of it."""
    require_free(folder, manifest)
    stored = read_manifest(folder) if (folder / MANIFEST).exists() else {}
    return stored if stored.get("complete") else None


def claim(folder: Path, manifest: Manifest) -> None:
    """The manifest comes first, so that a crash leaves nothing of unknown origin."""
    require_free(folder, manifest)
    if not (folder / MANIFEST).exists():
        finish(folder, manifest, complete=False)


def finish(folder: Path, manifest: Manifest, *, complete: bool = True) -> None:
    text = json.dumps(manifest | {"complete": complete}, indent=2, ensure_ascii=False)
    with replacing(folder / MANIFEST) as draft:
        draft.write_text(text + "\n", "utf-8")


def save_folder(
    folder: FilePath,
    manifest: Manifest,
    frames: Mapping[str, pl.LazyFrame],
    *,
    complete: bool = True,
) -> None:
    folder = Path(folder).expanduser()
    claim(folder, manifest)
    for name, frame in frames.items():
        write_table(frame, folder / f"{name}.parquet")
    finish(folder, manifest, complete=complete)


def open_folder(
    folder: FilePath, kind: str, names: Sequence[str], most_held: float = math.inf
) -> tuple[Manifest, list[pl.LazyFrame]]:
    """The manifest and the named frames. One of over `most_held` rows stays on the disk."""
    if not isinstance(folder, str | os.PathLike):
        raise InputError(f"expected {KINDS[kind][0]} or its folder, not {type(folder).__name__}")
    folder = Path(folder).expanduser().absolute()
    manifest = read_manifest(folder)
    if kind_of(manifest) != kind:
        raise InputError(f"{folder} holds {KINDS[kind_of(manifest)][0]}, not {KINDS[kind][0]}")
    with explaining(f"the run in {folder} is damaged", OSError, PolarsError):
        scans = (pl.scan_parquet(folder / f"{name}.parquet", glob=False) for name in names)
        return manifest, [
            scan if scan.select(pl.len()).collect().item() > most_held else scan.collect().lazy()
            for scan in scans
        ]


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} is not a run folder: it has no {MANIFEST}")
    with explaining(f"{path} is not a run's manifest", ValueError, KeyError, TypeError):
        manifest: Manifest = json.loads(read_text(path))
        if manifest["format"] > FORMAT:
            raise InputError(f"{folder} was written by a newer earcore; upgrade to open it")
        for key in KINDS[kind_of(manifest)][1]:
            if kind_of(manifest) == "run" and key not in manifest:
                raise KeyError(key)
    return manifest


def result_folders(given: Sequence[FilePath]) -> list[Path]:
    """A folder that is none itself stands for those in it."""
    folders: list[Path] = []
    for folder in (Path(path).expanduser() for path in given):
        inner = sorted(path.parent for path in folder.glob(f"*/{MANIFEST}"))
        folders += [folder] if (folder / MANIFEST).exists() or not inner else inner
    return folders

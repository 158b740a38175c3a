"""A run, and the folder that holds it. docs/runs.md describes the format."""

import hashlib
import json
import re
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl
from polars.exceptions import PolarsError

from earcore.answers import read_answers
from earcore.errors import InputError, explaining
from earcore.files import FilePath, nearest_folder, read_text, replacing
from earcore.schema import FACT_NAMES, METRICS, STATUS
from earcore.scores import baselines
from earcore.scores.scoring import score
from earcore.tables import write_table

FORMAT = 1
MANIFEST = "manifest.json"
# Two runs are the same run if their manifests agree in these.
IDENTITY = ("knowledge_base", "design", "prompt", "model", "repeats")

Manifest = dict[str, Any]
Probes = tuple[pl.DataFrame, pl.DataFrame]


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """One model's replies to one prompt over one base."""

    manifest: Manifest
    facts: pl.DataFrame
    """subject, element, count, repeat, sentence, reply, answer and status."""
    quads: pl.DataFrame
    """`expand`'s columns, and those that `facts` adds."""

    @cached_property
    def missing(self) -> int:
        """How many replies never arrived. Running the same probe again asks for just those."""
        return sum(int((frame["status"] == "error").sum()) for frame in (self.facts, self.quads))

    @cached_property
    def answered(self) -> list[Probes]:
        """For each repeat, the facts and quads that count: those with all their replies."""
        repeats = range(self.manifest["repeats"])
        if len(repeats) == 1:
            return [_without_errors(self.facts, self.quads)]
        return [
            _without_errors(self.facts.filter(repeat=i), self.quads.filter(repeat=i))
            for i in repeats
        ]

    @cached_property
    def scores(self) -> pl.DataFrame:
        """metric, value and n. With repeats, `value` is their mean and `spread` is added."""
        each = [score(*probes) for probes in self.answered]
        if len(each) == 1:
            return each[0]
        by_metric = pl.concat(each).group_by("metric", maintain_order=True)
        value = pl.col("value")
        return by_metric.agg(value.mean(), pl.col("n").min(), spread=value.std())

    def baseline(self, name: str) -> "Run":
        """What `presence`, `random` or `majority` answers to this run's facts and quads."""
        facts, quads = (frame.filter(repeat=0) for frame in (self.facts, self.quads))
        return baseline_run(name, self.manifest, facts, quads)

    def reread(self) -> "Run":
        """This run with its raw replies read by this version of `canonicalise`."""
        facts, quads = read_answers(self.facts, "count"), read_answers(self.quads, "relation")
        return Run(self.manifest, facts, quads)

    def save(self, folder: FilePath) -> None:
        """Write the run into a folder that is new, empty or holds this same run."""
        folder = Path(folder).expanduser()
        require_free(folder, self.manifest)
        # The first manifest claims the folder, so that a crash leaves nothing of unknown origin.
        if not (folder / MANIFEST).exists():
            _write_manifest(folder, self.manifest | {"complete": False})
        for name in ("facts", "quads", "scores"):
            write_table(getattr(self, name).lazy(), folder / f"{name}.parquet")
        _write_manifest(folder, self.manifest | {"complete": not self.missing})

    def __repr__(self) -> str:
        values = dict(self.scores.select("metric", "value").rows())
        scores = ", ".join(f"{m}={values[m]:.3f}" for m in METRICS if values[m] is not None)
        return (
            f"<Run {self.manifest['model']['name']}, {self.manifest['prompt']['name']}: {scores}>"
        )


def baseline_run(name: str, manifest: Manifest, facts: pl.DataFrame, quads: pl.DataFrame) -> Run:
    facts, quads = (
        frame.drop("logprobs", "coverage", strict=False).with_columns(
            reply=pl.col("answer").cast(pl.String), status=pl.lit("ok", STATUS)
        )
        for frame in baselines.answer(name, facts, quads)
    )
    model = {"name": f"baseline:{name}", "method": "baseline"}
    return Run(manifest | {"model": model, "repeats": 1, "usage": None}, facts, quads)


def _without_errors(facts: pl.DataFrame, quads: pl.DataFrame) -> Probes:
    failed = facts.filter(status="error").select(FACT_NAMES)
    if (quads["status"] == "error").any():
        quads = quads.filter(pl.col("status") != "error")
    for suffix in ("_a", "_b") if len(failed) else ():
        names = failed.select(pl.all().name.suffix(suffix))
        quads = quads.join(names, on=names.columns, how="anti", maintain_order="left")
    return facts.filter(pl.col("status") != "error"), quads


def new_manifest(**parts: object) -> Manifest:
    created = datetime.now(UTC).isoformat(timespec="seconds")
    return {"format": FORMAT, "earcore": version("earcore"), "created": created, **parts}


def finished_run(folder: Path, manifest: Manifest) -> Run | None:
    """The folder's run, if it is this one and complete."""
    require_free(folder, manifest)
    if (folder / MANIFEST).exists() and _read_manifest(folder).get("complete"):
        return open_run(folder)
    return None


def folder_name(manifest: Manifest) -> str:
    """A name that only the same run shares."""
    digest = hashlib.sha256(json.dumps([manifest[key] for key in IDENTITY]).encode())
    model = re.split(r"[/\\]", manifest["model"]["name"].rstrip("/"))[-1]
    words = re.sub(r"[^\w.]+", "-", f"{model} {manifest['prompt']['name']}")
    return f"{words.strip('.-')[:60]}-{digest.hexdigest()[:8]}"


def require_free(folder: Path, manifest: Manifest) -> None:
    """Refuse a folder in which saving would fail, or would replace anything but the same run."""
    if (folder / MANIFEST).exists():
        stored = _read_manifest(folder)
        differs = [key.replace("_", " ") for key in IDENTITY if stored[key] != manifest[key]]
        if differs:
            raise InputError(
                f"{folder} holds a run that differs in its {' and '.join(differs)}; "
                "choose another folder"
            )
    with explaining(f"cannot write {folder}", OSError):
        if folder.exists() and not (folder / MANIFEST).exists():
            for path in folder.glob("[!.]*"):
                raise InputError(f"{folder} holds {path.name} and is no run; choose another folder")
        tempfile.TemporaryFile(dir=nearest_folder(folder)).close()


def open_run(folder: FilePath) -> Run:
    """Open a run folder."""
    folder = Path(folder).expanduser()
    manifest = _read_manifest(folder)
    with explaining(f"the run in {folder} is damaged", OSError, PolarsError):
        facts, quads = (
            pl.read_parquet(folder / f"{name}.parquet", glob=False) for name in ("facts", "quads")
        )
    return Run(manifest, facts, quads)


def _read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} is not a run folder: it has no {MANIFEST}")
    with explaining(f"{path} is not a run's manifest", ValueError, KeyError, TypeError):
        manifest: Manifest = json.loads(read_text(path))
        if manifest["format"] > FORMAT:
            raise InputError(f"{folder} was written by a newer earcore; upgrade to open it")
        if missing := [key for key in IDENTITY if key not in manifest]:
            raise KeyError(missing[0])
    return manifest


def _write_manifest(folder: Path, manifest: Manifest) -> None:
    with replacing(folder / MANIFEST) as draft:
        draft.write_text(json.dumps(manifest, indent=2, ensure_ascii=False) + "\n", "utf-8")

"""One model's replies to one prompt over one base."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from earcore.answers import read_answers
from earcore.files import FilePath
from earcore.runs.folders import Manifest, open_folder, save_folder, unique_name
from earcore.schema import FACT_NAMES, METRICS, STATUS
from earcore.scores import baselines
from earcore.scores.scoring import score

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
        frames = {"facts": self.facts, "quads": self.quads, "scores": self.scores}
        save_folder(folder, self.manifest, frames, complete=not self.missing)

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


def folder_name(manifest: Manifest) -> str:
    return unique_name(manifest, manifest["model"]["name"], manifest["prompt"]["name"])


def open_run(folder: FilePath) -> Run:
    """Open a run folder."""
    manifest, frames = open_folder(folder, "run", ["facts", "quads"])
    return Run(manifest, *frames)

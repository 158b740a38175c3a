"""Runs that are checked and laid out, but not yet asked."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import polars as pl

from earcore.answers import Kind, read_answers
from earcore.asking.estimates import usage
from earcore.asking.questions import Job
from earcore.errors import InputError, require_choice, require_whole
from earcore.files import FilePath
from earcore.kb.loading import BaseSource
from earcore.limits import require_memory
from earcore.models import open_model
from earcore.models.protocol import Model, Options
from earcore.prompts import Template, add_sentences, load_template
from earcore.runs.folders import Manifest, new_manifest
from earcore.runs.run import Run, baseline_run
from earcore.scores.baselines import BASELINES
from earcore.settings import Settings
from earcore.space.quads import Space

DESIGN_OPTIONS = ("include_double_null", "include_zero_ties", "both_orders")
PROBE_BYTES = 1000  # a probe's sentence, reply and bookkeeping


@dataclass(frozen=True, eq=False)
class Plan:
    space: Space
    template: Template
    model: Model | str
    """A string names a baseline."""
    manifest: Manifest

    @cached_property
    def jobs(self) -> tuple[Job, Job]:
        """The facts and the quads."""
        kb = self.space.kb
        facts, quads = map(self._probes, (kb.facts(), self.space.slice(0, self.space.size)))
        # One round range for all facts, so that the options give no count away.
        counts = Options("count", 10 * max(1, math.ceil(kb.largest_count / 10)))
        return (
            Job(self.template.opening("fact"), facts, counts),
            Job(self.template.opening("quad"), quads, Options("relation")),
        )

    def _probes(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = add_sentences(rows, self.template)
        repeats = (pl.lit(i, pl.UInt32) for i in range(self.manifest["repeats"]))
        return pl.concat(
            rows.select(pl.exclude("sentence"), repeat=i, sentence="sentence") for i in repeats
        )

    def baseline_run(self, name: str) -> Run:
        return baseline_run(name, self.manifest, *(job.probes for job in self.jobs))

    def run(self, *replies: pl.DataFrame) -> Run:
        """The run that these replies to the jobs make."""
        assert isinstance(self.model, Model)
        frames = []
        kinds: tuple[Kind, Kind] = ("count", "relation")
        for job, own, kind in zip(self.jobs, replies, kinds, strict=True):
            frame = read_answers(job.probes.hstack(own["reply", "status"]), kind)
            if self.model.method == "options scored":
                coverage = pl.col("logprobs").list.eval(pl.element().exp()).list.sum()
                frame = frame.hstack(own.select("logprobs", coverage=coverage))
            frames.append(frame)
        return Run(self.manifest | {"usage": usage(self.model, replies)}, *frames)


def make_plans(
    kb: BaseSource, models: Sequence[str], prompts: Sequence[FilePath], options: dict[str, Any]
) -> tuple[list[Plan], Settings]:
    for name, given in (("models", models), ("prompts", prompts)):
        if isinstance(given, str) or not given:
            raise InputError(f"{name} must be a list of at least one, not {given!r}")
    design = {key: options.pop(key) for key in DESIGN_OPTIONS if key in options}
    repeats = options.pop("repeats", 1)
    require_whole("repeats", repeats, 1)
    settings, space = Settings.of(options), Space(kb, **design)
    if space.size == 0:
        raise InputError(f"{space.kb.name} gives no quads: it needs two subjects and a count")
    require_memory(space.size * len(models) * len(prompts) * repeats, "quads", PROBE_BYTES)
    templates = [load_template(prompt, space.kb) for prompt in dict.fromkeys(prompts)]
    shared = {"knowledge_base": space.kb.describe(), "design": space.design}
    plans = []
    for model, description in _open_all(models, settings):
        for template in templates:
            manifest = new_manifest(
                **shared,
                prompt=asdict(template),
                model=description,
                repeats=1 if isinstance(model, str) else int(repeats),
            )
            plans.append(Plan(space, template, model, manifest))
    return plans, settings


def _open_all(specs: Sequence[str], settings: Settings) -> list[tuple[Model | str, Manifest]]:
    for spec in specs:
        if not isinstance(spec, str):
            raise InputError(f"a model is named by a string, not {spec!r}; probe_all takes several")
    return [_open(spec, settings) for spec in dict.fromkeys(specs)]


def _open(spec: str, settings: Settings) -> tuple[Model | str, Manifest]:
    if spec.startswith("baseline:"):
        name = spec.removeprefix("baseline:")
        require_choice("the baseline", name, BASELINES)
        return name, {"name": spec, "method": "baseline"}
    model = open_model(spec, settings)
    return model, {"name": spec, "method": model.method, **model.description}

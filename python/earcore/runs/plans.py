"""Runs that are checked and laid out, but not yet asked."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any

import polars as pl

from earcore.answers import Kind, read_answers
from earcore.asking.estimates import usage
from earcore.asking.questions import Job
from earcore.errors import InputError, TooLargeError, require_choice, require_whole
from earcore.files import FilePath
from earcore.kb.loading import BaseSource
from earcore.limits import require_memory
from earcore.models import methods, open_model
from earcore.models.protocol import Model, Options
from earcore.prompts import Template, add_sentences, for_filling, load_template
from earcore.runs.estimating import largest_sample
from earcore.runs.folders import Manifest, new_manifest
from earcore.runs.run import PROBE_BYTES, Run, baseline_run
from earcore.schema import DESIGN_OPTIONS
from earcore.scores.baselines import BASELINES
from earcore.settings import Scope, Settings, require_amount
from earcore.space.quads import Space
from earcore.space.selection import Selection

MOST_UNCONFIRMED_QUADS = 1_000_000


@dataclass(frozen=True, eq=False)
class Plan:
    selection: Selection
    template: Template
    model: Model | str
    """A string names a baseline."""
    manifest: Manifest

    @cached_property
    def jobs(self) -> tuple[Job, Job]:
        """The facts and the quads."""
        kb = self.selection.space.kb
        facts, quads = map(self._probes, (self.selection.facts, self.selection.quads))
        # One round range for all facts, so that the options give no count away.
        counts = Options("count", 10 * max(1, math.ceil(kb.largest_count / 10)))
        bare = isinstance(self.model, Model) and self.model.fills_sentences
        return (
            Job(self.template.opening("fact", bare=bare), facts, counts),
            Job(self.template.opening("quad", bare=bare), quads, Options("relation")),
        )

    def _probes(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = add_sentences(rows, self.template)
        repeats = (pl.lit(i, pl.UInt32) for i in range(self.manifest["repeats"]))
        return pl.concat(
            rows.select(pl.exclude("sentence"), repeat=i, sentence="sentence") for i in repeats
        )

    def baseline_run(self, name: str) -> Run:
        facts, quads = self.jobs
        return baseline_run(name, self.manifest, facts.probes, quads.probes.lazy())

    def run(self, *replies: pl.DataFrame) -> Run:
        """The run that these replies to the jobs make."""
        assert isinstance(self.model, Model)
        frames = []
        kinds: tuple[Kind, Kind] = ("count", "relation")
        for job, own, kind in zip(self.jobs, replies, kinds, strict=True):
            frame = read_answers(job.probes.hstack(own["reply", "status"]), kind)
            if self.model.method in methods.RANKING:
                frame = frame.hstack(own.select("logprobs"))
            if self.model.method in methods.COVERING:
                coverage = pl.col("logprobs").list.eval(pl.element().exp()).list.sum()
                frame = frame.with_columns(coverage=coverage)
            frames.append(frame)
        return Run(self.manifest | {"usage": usage(self.model, replies)}, *frames)


def make_plans(
    kb: BaseSource, models: Sequence[str], prompts: Sequence[FilePath], options: dict[str, Any]
) -> tuple[list[Plan], Settings]:
    """Under `precision`, the plans are for the largest sample that it can take."""
    for name, given in (("models", models), ("prompts", prompts)):
        if isinstance(given, str) or not given:
            raise InputError(f"{name} must be a list of at least one, not {given!r}")
    design = {key: options.pop(key) for key in DESIGN_OPTIONS if key in options}
    scope = Scope(**{f.name: options.pop(f.name) for f in fields(Scope) if f.name in options})
    repeats, precision = options.pop("repeats", 1), options.pop("precision", None)
    require_whole("repeats", repeats, 1)
    settings, space = Settings.of(options), Space(kb, **design)
    if space.size == 0:
        raise InputError(f"{space.kb.name} gives no quads: it needs two subjects and a count")
    selection, described = _select(space, scope, precision)
    _require_meant(selection, repeats, len(models) * len(prompts), settings)
    templates = [load_template(prompt, space.kb) for prompt in dict.fromkeys(prompts)]
    shared = {"knowledge_base": space.kb.describe(), "design": described, "space": space.size}
    plans = []
    for model, description in _open_all(models, settings):
        fills = isinstance(model, Model) and model.fills_sentences
        for template in map(for_filling, templates) if fills else templates:
            manifest = new_manifest(
                **shared,
                prompt=asdict(template),
                model=description,
                repeats=1 if isinstance(model, str) else int(repeats),
            )
            plans.append(Plan(selection, template, model, manifest))
    return plans, settings


def _select(space: Space, scope: Scope, precision: float | None) -> tuple[Selection, Manifest]:
    """The quads to ask, and the design for the manifest."""
    if precision is None:
        selection = Selection(space, scope)
        return selection, selection.design
    require_amount("precision", precision)
    if precision >= 1 or scope.sample or scope.shard:
        raise InputError(
            "precision is a share such as 0.01, and goes with neither sample nor shard"
        )
    sample = largest_sample(precision, space) if space.size > 1 else 1
    design = {"precision": precision, "seed": scope.seed, "all_facts": scope.all_facts}
    return Selection(space, replace(scope, sample=sample)), space.design | design


def _require_meant(selection: Selection, repeats: int, runs: int, settings: Settings) -> None:
    if not selection.size:
        raise InputError("this shard is empty; use fewer shards")
    is_meant = selection.is_sample or selection.scope.shard or settings.yes
    if selection.size > MOST_UNCONFIRMED_QUADS and not is_meant:
        raise TooLargeError(
            f"{selection.space.kb.name} gives {selection.size:,} quads. Ask a part of them with "
            "--sample 10000 or --precision 0.01, or all of them with --yes"
        )
    require_memory(selection.size * runs * repeats, "quads", PROBE_BYTES)


def _open_all(specs: Sequence[str], settings: Settings) -> list[tuple[Model | str, Manifest]]:
    for spec in specs:
        if not isinstance(spec, str):
            raise InputError(f"a model is named by a string, not {spec!r}; probe_all takes several")
    return [_open(spec, settings) for spec in dict.fromkeys(specs)]


def _open(spec: str, settings: Settings) -> tuple[Model | str, Manifest]:
    if spec.startswith("baseline:"):
        name = spec.removeprefix("baseline:")
        require_choice("the baseline", name, BASELINES)
        return name, {"name": spec, "method": methods.BASELINE}
    model = open_model(spec, settings)
    return model, model.describe()

"""Runs that are checked and laid out, but not yet asked."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path

import polars as pl

from earcore.answers import read_answers
from earcore.core.errors import InputError, TooLargeError
from earcore.core.limits import require_memory
from earcore.core.manifests import DesignRecord, RunManifest, stamp
from earcore.core.options import changed, with_defaults
from earcore.models import methods
from earcore.models.cost_estimate import usage
from earcore.models.loading import ModelSource, load_models
from earcore.models.protocol import Model, Options
from earcore.models.requests import USAGE_COLUMNS, Job
from earcore.models.runner import SavedTask
from earcore.probing.kb.loading import BaseSource
from earcore.probing.options import Design, ProbeOptions, Scope
from earcore.probing.prompts import Prompt, Template, add_sentences, for_filling, load_template
from earcore.probing.runs.run import PROBE_BYTES, Run, open_run
from earcore.probing.runs.sample_size import largest_sample
from earcore.probing.space.quads import Space
from earcore.probing.space.selection import Selection

MOST_UNCONFIRMED_QUADS = 1_000_000


@dataclass(eq=False)
class Plan(SavedTask[Run]):
    selection: Selection
    template: Template
    model: Model
    manifest: RunManifest

    def __post_init__(self) -> None:
        self.label = self.model.name, self.template.name

    @cached_property
    def jobs(self) -> tuple[Job, Job]:
        """The facts and the quads."""
        facts, quads = map(self._probes, (self.selection.facts, self.selection.quads))
        # All facts share one round range of options, so that it gives no count away.
        counts = Options(
            "count", 10 * max(1, math.ceil(self.selection.space.kb.largest_count / 10))
        )
        opening = partial(self.template.opening, bare=self.model.fills_sentences)
        read_count, read_relation = (partial(read_answers, kind=k) for k in ("count", "relation"))
        return (
            Job(self.model, opening("fact"), facts, counts, read_count),
            Job(self.model, opening("quad"), quads, Options("relation"), read_relation),
        )

    def _probes(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = add_sentences(rows, self.template)
        repeats = (pl.lit(i, pl.UInt32) for i in range(self.manifest["repeats"]))
        return pl.concat(
            rows.select(pl.exclude("sentence"), repeat=i, sentence="sentence") for i in repeats
        )

    def result(self, *answered: pl.DataFrame) -> Run:
        scores = [pl.col("logprobs")] if self.model.method in methods.RANKING else []
        if self.model.method in methods.COVERING:
            scores.append(scores[0].list.eval(pl.element().exp()).list.sum().alias("coverage"))
        facts, quads = (
            own.select(pl.exclude("logprobs", *USAGE_COLUMNS), *scores) for own in answered
        )
        # A hosted model may have them for some of the quads.
        if answered[1]["logprobs"].is_not_null().any():
            quads = quads.with_columns(answered[1]["logprobs"])
        return Run({**self.manifest, "usage": usage(self.model, answered)}, facts, quads)

    def reopen(self, folder: Path) -> Run | None:
        run = open_run(folder)
        return None if self.model.may_fail_silently and run.has_blanks else run.reread()


def make_plans(
    kb: BaseSource, models: Sequence[ModelSource], prompts: Sequence[Prompt], given: ProbeOptions
) -> list[Plan]:
    """Under `precision`, the plans are for the largest sample that it can need."""
    for name, items in (("models", models), ("prompts", prompts)):
        if not isinstance(items, list | tuple) or not items:
            raise InputError(f"{name} must be a list of at least one, not {items!r}")
    options, space = with_defaults(ProbeOptions, given), Space(kb, **changed(Design, given))
    if space.size == 0:
        raise InputError(f"{space.kb.name} gives no quads: it needs two subjects and a count")
    selection, design = _select(space, with_defaults(Scope, options), options["precision"])
    _require_intended(selection, options["repeats"] * len(models) * len(prompts), options["yes"])
    templates = dict.fromkeys(load_template(prompt, space.kb) for prompt in prompts)
    base, plans = space.kb.describe(), []
    for model in load_models(models, options):
        for template in map(for_filling, templates) if model.fills_sentences else templates:
            manifest: RunManifest = {
                **stamp(),
                "knowledge_base": base,
                "design": design,
                "space": space.size,
                "prompt": asdict(template),
                "model": model.describe(),
                "repeats": options["repeats"],
                "usage": None,
            }
            plans.append(Plan(selection, template, model, manifest))
    return plans


def _select(space: Space, scope: Scope, precision: float | None) -> tuple[Selection, DesignRecord]:
    """The quads to ask, and the design for the manifest."""
    if precision is None:
        selection = Selection(space, scope)
        return selection, selection.design
    if scope["sample"] or scope["shard"] or scope["stratify"]:
        raise InputError("precision draws its own sample; leave out sample, stratify and shard")
    sample = largest_sample(precision, space) if space.size > 1 else 1
    design: DesignRecord = {
        **space.design,
        "precision": precision,
        "seed": scope["seed"],
        "all_facts": scope["all_facts"],
    }
    return Selection(space, scope | {"sample": sample}), design


def _require_intended(selection: Selection, times_asked: int, is_confirmed: bool) -> None:
    if not selection.size:
        raise InputError("this shard is empty; use fewer shards")
    if selection.size > MOST_UNCONFIRMED_QUADS and not (selection.is_part or is_confirmed):
        raise TooLargeError(
            f"{selection.space.kb.name} gives {selection.size:,} quads. Ask a part of them with "
            "--sample 10000 or --precision 0.01, or all of them with --yes"
        )
    require_memory(selection.size * times_asked, "quads", PROBE_BYTES)

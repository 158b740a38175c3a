"""A study's runs: one for each wording, one that tells the values, and one that has them stated."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import polars as pl

from earcore.core.errors import InputError
from earcore.core.folders import frame_digest
from earcore.core.limits import require_memory
from earcore.core.options import with_defaults
from earcore.core.schema import FACT_NAMES
from earcore.models import methods
from earcore.models.loading import ModelSource
from earcore.models.protocol import Model
from earcore.models.requests import Job
from earcore.probing.kb.base import KnowledgeBase
from earcore.probing.kb.opinions import parts_of
from earcore.probing.options import ProbeOptions, Scope, StudyOptions
from earcore.probing.plans import Plan, Planner
from earcore.probing.prompts import Form, Forms, Prompt, load_forms
from earcore.probing.quantities.opinion import Opinion
from earcore.probing.runs.run import PROBE_BYTES
from earcore.probing.space.quads import Space
from earcore.probing.space.selection import Selection
from earcore.probing.studies.pairs import Pairs, draw_pairs, facts_of
from earcore.probing.studies.wordings import FACT_WORDINGS, SENTENCE, STATED, TOLD, study_forms


class _Chosen(Selection):
    """Facts and quads that were not drawn from the space itself."""

    def __init__(self, space: Space, facts: pl.DataFrame, quads: pl.DataFrame) -> None:
        super().__init__(space, with_defaults(Scope, {}))
        vars(self).update(facts=facts, quads=quads)


def study_plans(
    kb: KnowledgeBase,
    models: Sequence[ModelSource],
    wordings: Sequence[Prompt],
    given: StudyOptions,
) -> list[Plan]:
    options = with_defaults(ProbeOptions, given)
    sample = options["sample"] or 0
    require_memory(3 * min(sample, len(kb.listed) ** 2) * len(models), "quads", PROBE_BYTES)
    shares = _shares(kb, sample)
    for part in (own for own, _ in shares if not own.opinions):
        names = [study_forms(own, 0, part, methods.TEXT_GENERATED).name for own in wordings]
        if len({*names, TOLD, STATED}) < len(names) + 2:
            raise InputError(
                f"each wording needs a name of its own, other than {TOLD} and {STATED}"
            )
    parts = {part: draw_pairs(part, shared, options["seed"]) for part, shared in shares}
    planner = Planner(kb, models, options, working=[False, True])
    studies = [_Planning(part, pairs, planner.on(part)) for part, pairs in parts.items()]
    plans = (
        plan for own in planner.models for study in studies for plan in study.plans(own, wordings)
    )
    return [plan for plan in plans if len(plan.selection.quads)]


def _shares(kb: KnowledgeBase, sample: int) -> list[tuple[KnowledgeBase, int]]:
    """Each opinion is studied as a base of its own, and gets one element's share of the sample."""
    parts = list(parts_of(kb))
    sizes = [len(own.measured) + bool(len(own.counted_elements)) for own in parts]
    return [(own, sample * size // sum(sizes)) for own, size in zip(parts, sizes, strict=True)]


class _Planning:
    def __init__(self, kb: KnowledgeBase, pairs: list[Pairs], planner: Planner) -> None:
        self._kb, self._pairs, self._facts = kb, pairs, facts_of(kb, pairs)
        self._space = Space(kb, both_orders=True)
        self._planner = planner

    def plans(self, model: Model, wordings: Sequence[Prompt]) -> Iterator[Plan]:
        if model.method in (methods.BASELINE, methods.CLASSIFIED):
            raise InputError(f"{model.name} reads no question, and so cannot be studied")
        return self._of_opinion(model) if self._kb.opinions else self._of_facts(model, wordings)

    def _of_opinion(self, model: Model) -> Iterator[Plan]:
        """Every pair is asked in each of the user's sentences."""
        (pairs,), (opinion,) = self._pairs, self._kb.quantities
        quads = self._kb.without_stand_ins(pairs.quads(pairs.places))
        for prompt in cast(Opinion, opinion).polarities:
            yield self._plan("compares", load_forms(prompt, self._kb), model, self._facts, quads)

    def _of_facts(self, model: Model, wordings: Sequence[Prompt]) -> Iterator[Plan]:
        askers = list(_askers(model, wordings))
        for place, (wording, asker) in enumerate(askers):
            quads = pl.concat(own.quads(own.share(place, len(askers))) for own in self._pairs)
            forms = study_forms(wording, place, self._kb, asker.method)
            yield self._plan("compares", forms, asker, self._facts, quads)
        some = pl.concat(own.quads(own.some) for own in self._pairs)
        # A model that only fills in a sentence cannot be told to state anything.
        further = {"told": TOLD} | ({} if model.fills_sentences else {"stated": STATED})
        for step, wording in further.items():
            forms = study_forms(wording, 0, self._kb, model.method)
            yield self._plan(step, forms, model, _used(self._facts, some), some)

    def _plan(
        self, step: str, forms: Forms, model: Model, facts: pl.DataFrame, quads: pl.DataFrame
    ) -> Plan:
        is_led = step == "stated" and model.method == methods.OPTIONS_SCORED
        is_led &= all(form.quantity.format().has_options for form in forms.every)
        plan = self._planner.plan(
            _Chosen(self._space, facts, quads),
            {"quads_sha256": frame_digest(quads)},
            forms,
            model.writing() if forms.need_writing and not is_led else model,
            _LedPlan if is_led else Plan,
        )
        plan.manifest["study"] = {"model": model.name, "step": step}
        return plan


def _askers(model: Model, wordings: Sequence[Prompt]) -> Iterator[tuple[Prompt, Model]]:
    """A base model may ship a chat template, so `sentence` is asked without it."""
    asked = 0
    for wording in wordings:
        if own := (model if wording != SENTENCE or model.fills_sentences else model.without_chat()):
            asked += 1
            yield wording, own
    if asked < FACT_WORDINGS:
        raise InputError(f"a study needs {FACT_WORDINGS} wordings or more that suit {model.name}")


def _used(facts: pl.DataFrame, quads: pl.DataFrame) -> pl.DataFrame:
    names = quads.select(**{name: f"{name}_a" for name in FACT_NAMES})
    return facts.join(names, on=FACT_NAMES, how="semi", maintain_order="left")


@dataclass(eq=False)
class _LedPlan(Plan):
    """A model whose options are scored is led through its reply: a value, the other, an answer."""

    def job(self, form: Form, probes: pl.DataFrame) -> Job:
        job = super().job(form, probes)
        if "subject_a" not in probes.columns:
            return replace(job, options=replace(job.options, working=False))
        largest = self.selection.space.kb.largest_count
        of_value = replace(form.quantity.format(largest).options, is_begun=True)
        of_answer = replace(job.options, is_begun=True)
        step = partial(Job, job.model, job.opening)

        def after(so_far: pl.DataFrame, label: pl.Expr) -> pl.DataFrame:
            begun = so_far.select(begun=pl.format("{}\n{}:", "reply", label))
            return job.probes.hstack(begun)

        def second(so_far: pl.DataFrame) -> Job:
            return step(after(so_far, pl.col("subject_b")), of_value, _whole, last)

        def last(so_far: pl.DataFrame) -> Job:
            probes = after(so_far, pl.lit("Final answer"))
            return step(probes, of_answer, lambda replies: job.read(_whole(replies)))

        first = job.probes.with_columns(begun=pl.format("{}:", "subject_a"))
        return step(first, of_value, _whole, second)


def _whole(replies: pl.DataFrame) -> pl.DataFrame:
    return replies.with_columns(reply=pl.format("{} {}", "begun", "reply")).drop("begun")

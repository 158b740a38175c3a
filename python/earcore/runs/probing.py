"""The main job: from a knowledge base and models to runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import polars as pl

from earcore.asking.ask import Work, ask, estimate_work
from earcore.files import FilePath
from earcore.kb.loading import BaseSource
from earcore.models.protocol import Model
from earcore.runs.estimating import first_sample, next_sample
from earcore.runs.folders import finished
from earcore.runs.plans import Plan, make_plans
from earcore.runs.run import Run, folder_name, open_run
from earcore.runs.summary import render
from earcore.settings import Settings
from earcore.space.selection import Selection


def probe(
    kb: BaseSource,
    model: str,
    *,
    prompt: FilePath = "question",
    out: FilePath | None = None,
    quiet: bool = False,
    **options: Any,
) -> Run:
    """Ask a model every fact and quad of a base, score its answers and print Table 1.

    Every reply is stored as it arrives, so repeating a call asks only what is still missing.

    Args:
        kb: Anything that `load_kb` takes.
        model: `hf:NAME` for a model on the Hugging Face hub or in a folder, `openai:NAME` for one
            at OpenAI or at `base_url`, or `baseline:NAME`.
        prompt: `question`, `0shot-a`, `0shot-b`, `1shot-b`, `control` or the path of a template.
        out: A folder to save the run in. One that holds a different run is refused.
        quiet: Show neither progress nor the table.
        **options: `expand`'s three, the fields of `Scope` and `Settings`, and these.
            precision: Sample until each score is within this of the whole space's.
            repeats: Ask each prompt so many times, and give the scores' mean and spread.
    """
    return _run_all(*make_plans(kb, [model], [prompt], options), out, quiet, nested=False)[0]


def probe_all(
    kb: BaseSource,
    models: Sequence[str],
    prompts: Sequence[FilePath] = ("question",),
    *,
    out: FilePath | None = None,
    quiet: bool = False,
    **options: Any,
) -> list[Run]:
    """`probe` each model with each prompt, and print one table. Runs go into folders in `out`."""
    return _run_all(*make_plans(kb, models, prompts, options), out, quiet, nested=True)


def estimate(
    kb: BaseSource,
    models: Sequence[str],
    prompts: Sequence[FilePath] = ("question",),
    **options: Any,
) -> pl.DataFrame:
    """What `probe_all` would still have to ask and pay, for each model. Nothing is sent.

    Returns:
        model, stored, calls, input_tokens, output_tokens; cost and most_cost in dollars, null
        where the price is unknown; and whose `price` that is.
    """
    plans, _ = make_plans(kb, models, prompts, options)
    return estimate_work(_work(_by_model(plans)))


def _by_model(plans: Sequence[Plan]) -> dict[Model, list[Plan]]:
    groups = groupby(plans, lambda plan: plan.model)
    return {model: list(own) for model, own in groups if isinstance(model, Model)}


def _work(groups: dict[Model, list[Plan]]) -> Work:
    return [(model, [job for plan in own for job in plan.jobs]) for model, own in groups.items()]


def _run_all(
    plans: list[Plan], settings: Settings, out: FilePath | None, quiet: bool, *, nested: bool
) -> list[Run]:
    folders: dict[Plan, Path] = {}
    if out is not None:
        root = Path(out).expanduser()
        folders = {plan: root / folder_name(plan.manifest) if nested else root for plan in plans}
    # Every folder is checked before anything is asked.
    saved = {plan for plan, folder in folders.items() if finished(folder, plan.manifest)}
    runs = {plan: open_run(folders[plan]).reread() for plan in saved}
    unasked = [plan for plan in plans if plan not in saved]
    precision = plans[0].manifest["design"].get("precision")
    made = (
        _to_precision(unasked, precision, settings, quiet)
        if precision
        else _runs(unasked, settings, quiet)
    )
    for plan, run in chain(list(runs.items()), made):
        runs[plan] = run
        if folders:
            run.save(folders[plan])
    if not quiet:
        print(render([runs[plan] for plan in plans]))
        for folder in folders.values():
            print(f"Saved in {folder}")
    return [runs[plan] for plan in plans]


def _runs(plans: list[Plan], settings: Settings, quiet: bool) -> Iterator[tuple[Plan, Run]]:
    """Each run as soon as its model is done."""
    for plan in plans:
        if isinstance(plan.model, str):
            yield plan, plan.baseline_run(plan.model)
    groups = _by_model(plans)
    for own, replies in zip(groups.values(), ask(_work(groups), settings, quiet), strict=True):
        for plan, facts, quads in zip(own, replies[::2], replies[1::2], strict=True):
            yield plan, plan.run(facts, quads)


def _to_precision(
    plans: list[Plan], precision: float, settings: Settings, quiet: bool
) -> Iterator[tuple[Plan, Run]]:
    """Grow one sample for all plans. It extends the last, whose replies are in the store."""
    n = first_sample(precision)
    while plans:
        space, scope = plans[0].selection.space, plans[0].selection.scope
        selection = Selection(space, replace(scope, sample=n))
        sampled = {replace(plan, selection=selection): plan for plan in plans}
        runs = dict(_runs(list(sampled), settings, quiet))
        error = max(max(run.scores["sampling_error"].fill_null(0)) for run in runs.values())
        if error <= precision or any(run.missing for run in runs.values()):
            yield from ((sampled[plan], run) for plan, run in runs.items())
            return
        n = next_sample(n, error, precision, space.size)

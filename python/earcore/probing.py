"""The main job: from a knowledge base and models to runs."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import polars as pl

from earcore.answers import read_answers
from earcore.asking import ask
from earcore.baselines import BASELINES
from earcore.errors import InputError, require_choice
from earcore.files import FilePath
from earcore.kb import BaseSource
from earcore.limits import require_memory
from earcore.models import open_model
from earcore.models.protocol import Model, Options, Settings
from earcore.prompts import Template, add_prompts, load_template
from earcore.runs import Manifest, Run, baseline_run, finished_run, folder_name, new_manifest
from earcore.space import Space
from earcore.summary import render

DESIGN_OPTIONS = ("include_double_null", "include_zero_ties", "both_orders")
PROBE_BYTES = 1000  # a probe's sentence, reply and bookkeeping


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

    Args:
        kb: Anything that `load_kb` takes.
        model: `hf:NAME` for a causal model on the Hugging Face hub or in a folder, or
            `baseline:NAME`.
        prompt: `question`, `0shot-a`, `0shot-b`, `1shot-b` or the path of a template.
        out: A folder to save the run in. One that holds a different run is refused.
        quiet: Show neither progress nor the table.
        **options: `expand`'s three, and these.
            dtype: Of a local model. By default float32 on a CPU, and as saved elsewhere.
            device: Of a local model. By default the GPU if there is one.
    """
    return _run_all(_plan(kb, [model], [prompt], options), out, quiet, nested=False)[0]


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
    return _run_all(_plan(kb, models, prompts, options), out, quiet, nested=True)


@dataclass(frozen=True)
class _Plan:
    """A run that is checked, but not yet asked."""

    space: Space
    template: Template
    model: Model | str
    """A string names a baseline."""
    manifest: Manifest


def _plan(
    kb: BaseSource, models: Sequence[str], prompts: Sequence[FilePath], options: dict[str, Any]
) -> list[_Plan]:
    for option in options:
        require_choice("an option", option, [*DESIGN_OPTIONS, *(f.name for f in fields(Settings))])
    for name, given in (("models", models), ("prompts", prompts)):
        if isinstance(given, str) or not given:
            raise InputError(f"{name} must be a list of at least one, not {given!r}")
    space = Space(kb, **{key: options.pop(key) for key in DESIGN_OPTIONS if key in options})
    settings = Settings(**options)
    if space.size == 0:
        raise InputError(f"{space.kb.name} gives no quads: it needs two subjects and a count")
    require_memory(space.size * len(models) * len(prompts), "quads", PROBE_BYTES)
    templates = [load_template(prompt, space.kb) for prompt in dict.fromkeys(prompts)]
    shared = {"knowledge_base": space.kb.describe(), "design": space.design, "repeats": 1}
    plans = []
    for spec in dict.fromkeys(models):
        model, description = _open(spec, settings)
        for template in templates:
            manifest = new_manifest(**shared, prompt=asdict(template), model=description)
            plans.append(_Plan(space, template, model, manifest))
    return plans


def _open(spec: str, settings: Settings) -> tuple[Model | str, dict[str, object]]:
    if not isinstance(spec, str):
        raise InputError(f"a model is named by a string, not {spec!r}; probe_all takes several")
    if spec.startswith("baseline:"):
        name = spec.removeprefix("baseline:")
        require_choice("the baseline", name, BASELINES)
        return name, {"name": spec, "method": "baseline"}
    model = open_model(spec, settings)
    return model, {"name": spec, "method": model.method, **model.description}


def _run_all(plans: list[_Plan], out: FilePath | None, quiet: bool, *, nested: bool) -> list[Run]:
    folders: list[Path | None] = [None] * len(plans)
    if out is not None:
        root = Path(out).expanduser()
        folders = [root / folder_name(plan.manifest) if nested else root for plan in plans]
    # Every folder is checked before anything is asked.
    finished = [f and finished_run(f, p.manifest) for p, f in zip(plans, folders, strict=True)]
    runs = []
    for plan, folder, run in zip(plans, folders, finished, strict=True):
        runs.append(run.reread() if run else _run(plan, quiet))
        if folder:
            runs[-1].save(folder)
    if not quiet:
        print(render(runs))
        for folder in filter(None, folders):
            print(f"Saved in {folder}")
    return runs


def _run(plan: _Plan, quiet: bool) -> Run:
    kb = plan.space.kb
    facts, quads = (
        add_prompts(probes.with_columns(repeat=pl.lit(0, pl.UInt32)), plan.template)
        for probes in (kb.facts(), plan.space.slice(0, plan.space.size))
    )
    if isinstance(plan.model, str):
        return baseline_run(plan.model, plan.manifest, facts.drop("prompt"), quads.drop("prompt"))
    # One round range for all facts, so that the options give no count away.
    counts = Options("count", 10 * max(1, math.ceil(kb.largest_count / 10)))
    jobs = [(facts["prompt"], counts), (quads["prompt"], Options("relation"))]
    fact_replies, quad_replies = ask(plan.model, jobs, quiet)
    coverage = pl.col("logprobs").list.eval(pl.element().exp()).list.sum()
    return Run(
        plan.manifest,
        read_answers(facts.drop("prompt").hstack(fact_replies), "count").with_columns(
            coverage=coverage
        ),
        read_answers(quads.drop("prompt").hstack(quad_replies), "relation").with_columns(
            coverage=coverage
        ),
    )

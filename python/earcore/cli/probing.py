"""The commands for probing with a knowledge base."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import earcore
from earcore.cli.options import Design, Group, Overwrite, Reading, load, new_app, with_options
from earcore.errors import InputError, ModelError
from earcore.settings import Scope, Settings

DEFAULT_MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPTS = "question, 0shot-a, 0shot-b, 1shot-b, control or a template file"

Base = Annotated[str, Argument(metavar="KB", help="A table of counts, or a built-in base.")]

app = new_app()


@app.command()
@with_options(reading=Reading, design=Design, scope=Scope, settings=Settings)
def run(
    kb: Base = "starter",
    *,
    model: Annotated[
        list[str] | None,
        Option(
            "--model",
            "-m",
            help=f"hf:NAME, openai:NAME or baseline:NAME. Repeatable. [default: {DEFAULT_MODEL}]",
        ),
    ] = None,
    prompt: Annotated[
        list[str] | None, Option("--prompt", "-p", help=f"{PROMPTS}. Repeatable.")
    ] = None,
    out: Annotated[
        Path | None,
        Option("--out", "-o", help="The run's folder, or the runs' parent. [default: under runs/]"),
    ] = None,
    repeats: Annotated[int, Option(help="Ask each prompt so many times.")] = 1,
    precision: Annotated[
        float | None, Option(help="Sample until each score is within this of the whole space's.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show the calls and price.")] = False,
    reading: Group,
    design: Group,
    scope: Group,
    settings: Group,
) -> None:
    """Probe models with a knowledge base and print Table 1, or with a NumerSense file."""
    from earcore.asking.estimates import render_estimates
    from earcore.runs.masked_sentences import holds_masked_sentences

    models, prompts = model or [DEFAULT_MODEL], prompt or ["question"]
    if holds_masked_sentences(kb):
        _run_numersense(kb, models, out, dry_run, settings)
        return
    base = load(kb, reading)
    options: Group = {"repeats": repeats, "precision": precision, **design, **scope, **settings}
    if dry_run:
        print(render_estimates(earcore.estimate(base, models, prompts, **options)))
        return
    if out and len(models) == len(prompts) == 1:
        runs = [earcore.probe(base, models[0], prompt=prompts[0], out=out, **options)]
    else:
        runs = earcore.probe_all(base, models, prompts, out=out or "runs", **options)
    if missing := sum(run.missing for run in runs):
        raise ModelError(f"{missing:,} replies did not arrive; repeat the command to ask for them")


def _run_numersense(
    file: str, models: list[str], out: Path | None, dry_run: bool, settings: Group
) -> None:
    from earcore.asking.estimates import render_estimates
    from earcore.runs.folders import unique_name
    from earcore.runs.numersense import Benchmark

    benchmark = Benchmark(file, models, Settings(**settings))
    if dry_run:
        print(render_estimates(benchmark.estimate()))
        return
    folders = [
        out
        if out and len(models) == 1
        else (out or Path("runs")) / unique_name(own, own["model"]["name"], "numersense")
        for own in benchmark.manifests
    ]
    for ranked, folder in zip(benchmark.run(folders, quiet=False), folders, strict=True):
        print(f"{ranked}\nSaved in {folder}, with predictions.jsonl")


@app.command()
@with_options(reading=Reading, design=Design, scope=Scope)
def expand(
    kb: Base,
    *,
    out: Annotated[Path, Option("--out", "-o", help="A .parquet, .csv or .jsonl for the quads.")],
    facts: Annotated[Path | None, Option(help="A file for the facts too.")] = None,
    prompt: Annotated[str | None, Option("--prompt", "-p", help=f"Add {PROMPTS}.")] = None,
    overwrite: Overwrite = False,
    reading: Group,
    design: Group,
    scope: Group,
) -> None:
    """Write the quads of a knowledge base to a file."""
    from earcore.space.export import export
    from earcore.space.selection import Selection
    from earcore.tables.writing import require_new

    for path in (out, facts):
        require_new(path, overwrite)
    selection = Selection(earcore.Space(load(kb, reading), **design), Scope(**scope))
    export(selection, out, facts, prompt)
    print(f"Wrote {selection.size:,} quads to {out}")


@app.command("kb")
@with_options(reading=Reading)
def show_kb(
    kb: Base,
    *,
    prompt: Annotated[str, Option("--prompt", "-p", help=f"{PROMPTS}.")] = "question",
    reading: Group,
) -> None:
    """Show how a knowledge base was understood, and the size of each design."""
    from earcore.cli.overview import overview

    print(overview(load(kb, reading), prompt))


@app.command()
def merge(
    shards: Annotated[list[Path], Argument(metavar="RUN...", help="All the shards of one run.")],
    out: Annotated[Path, Option("--out", "-o", help="The folder for the whole run.")],
) -> None:
    """Put together the runs that --shard made."""
    from earcore.runs.summary import render

    print(render([earcore.merge(shards, out)]))
    print(f"Saved in {out}")


@app.command()
@with_options(reading=Reading)
def score(
    folders: Annotated[
        list[Path] | None, Argument(metavar="[RUN]...", help="Run folders to read again.")
    ] = None,
    *,
    facts: Annotated[Path | None, Option(help="A file of facts with a reply column.")] = None,
    quads: Annotated[Path | None, Option(help="A file of quads with a reply column.")] = None,
    kb: Annotated[str | None, Option(help="The true counts, if the facts lack them.")] = None,
    prompt: Annotated[str | None, Option("--prompt", "-p", help=f"Asked: {PROMPTS}.")] = None,
    out: Annotated[
        Path | None, Option("--out", "-o", help="The run's folder, or the runs' parent.")
    ] = None,
    reading: Group,
) -> None:
    """Score replies that were made elsewhere, or the raw replies of saved runs."""
    from earcore.runs.run import folder_name
    from earcore.runs.summary import render

    if (facts is None) != (quads is None) or not (folders or facts):
        raise InputError("give run folders, or both --facts and --quads")
    runs = [earcore.open_run(folder).reread() for folder in folders or []]
    if facts and quads:
        base = None if kb is None else load(kb, reading)
        runs += earcore.score_replies(facts, quads, base, prompt=prompt)
    print(render(runs))
    if out is None:
        return
    for run in runs:
        folder = out if len(runs) == 1 else out / folder_name(run.manifest)
        run.save(folder)
        print(f"Saved in {folder}")

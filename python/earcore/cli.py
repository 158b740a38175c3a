"""The `earcore` command. Each command imports what it needs, so that --help is quick."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import earcore
from earcore.errors import EarcoreError, InputError

DEFAULT_MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"

app = typer.Typer(
    help="Does a language model reason with what it knows?",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Base = Annotated[str, Argument(metavar="KB", help="A subject,element,count file, or a built-in.")]
Blank = Annotated[Literal["zero", "unknown"] | None, Option(help="What a blank count means.")]
Unlisted = Annotated[Literal["zero", "unknown"], Option(help="What an unlisted pair means.")]
DoubleNull = Annotated[bool, Option(help="Also ask about elements that both subjects lack.")]
ZeroTies = Annotated[bool, Option(help="Keep quads whose two counts are both zero.")]
BothOrders = Annotated[bool, Option(help="Also give each pair of subjects mirrored.")]
PROMPTS = "question, 0shot-a, 0shot-b, 1shot-b or a template file"


@app.callback(invoke_without_command=True)
def top(
    context: typer.Context,
    version: Annotated[bool, Option("--version", help="Show the version.")] = False,
) -> None:
    if context.invoked_subcommand is None:
        print(f"earcore {earcore.__version__}" if version else context.get_help())


@app.command()
def run(
    context: typer.Context,
    kb: Base = "starter",
    model: Annotated[
        list[str], Option("--model", "-m", help="hf:NAME or baseline:NAME. Repeatable.")
    ] = [DEFAULT_MODEL],  # noqa: B006
    prompt: Annotated[list[str], Option("--prompt", "-p", help=f"{PROMPTS}. Repeatable.")] = [
        "question"
    ],
    out: Annotated[
        Path | None,
        Option("--out", "-o", help="The run's folder, or the runs' parent. [default: under runs/]"),
    ] = None,
    blank: Blank = None,
    unlisted: Unlisted = "zero",
    include_double_null: DoubleNull = False,
    include_zero_ties: ZeroTies = True,
    both_orders: BothOrders = False,
    dtype: Annotated[str | None, Option(help="Local: float32, bfloat16 or float16.")] = None,
    device: Annotated[str | None, Option(help="Local: cpu, cuda, cuda:1, mps.")] = None,
) -> None:
    """Probe models with a knowledge base and print Table 1."""
    own = {"kb", "model", "prompt", "out", "blank", "unlisted"}
    options: dict[str, Any] = {k: v for k, v in context.params.items() if k not in own}
    base = earcore.load_kb(kb, blank=blank, unlisted=unlisted)
    if out and len(model) == len(prompt) == 1:
        earcore.probe(base, model[0], prompt=prompt[0], out=out, **options)
    else:
        earcore.probe_all(base, model, prompt, out=out or "runs", **options)


@app.command()
def expand(
    kb: Base,
    out: Annotated[Path, Option("--out", "-o", help="A .parquet, .csv or .jsonl for the quads.")],
    facts: Annotated[Path | None, Option(help="A file for the facts too.")] = None,
    prompt: Annotated[str | None, Option("--prompt", "-p", help=f"Add {PROMPTS}.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace existing files.")] = False,
    blank: Blank = None,
    unlisted: Unlisted = "zero",
    include_double_null: DoubleNull = False,
    include_zero_ties: ZeroTies = True,
    both_orders: BothOrders = False,
) -> None:
    """Write every quad of a knowledge base to a file."""
    from earcore.export import export

    for path in (out, facts):
        if path and path.exists() and not overwrite:
            raise InputError(f"{path} exists; name another file, or pass --overwrite")
    space = earcore.Space(
        earcore.load_kb(kb, blank=blank, unlisted=unlisted),
        include_double_null=include_double_null,
        include_zero_ties=include_zero_ties,
        both_orders=both_orders,
    )
    export(space, out, facts, prompt)
    print(f"Wrote {space.size:,} quads to {out}")


@app.command()
def score(
    folders: Annotated[
        list[Path] | None, Argument(metavar="[RUN]...", help="Run folders to read again.")
    ] = None,
    facts: Annotated[Path | None, Option(help="A file of facts with a reply column.")] = None,
    quads: Annotated[Path | None, Option(help="A file of quads with a reply column.")] = None,
    kb: Annotated[str | None, Option(help="The true counts, if the facts lack them.")] = None,
    prompt: Annotated[str | None, Option("--prompt", "-p", help=f"Asked: {PROMPTS}.")] = None,
    out: Annotated[
        Path | None, Option("--out", "-o", help="The run's folder, or the runs' parent.")
    ] = None,
    blank: Blank = None,
    unlisted: Unlisted = "zero",
) -> None:
    """Score replies that were made elsewhere, or the raw replies of saved runs."""
    from earcore.runs import folder_name
    from earcore.summary import render

    if (facts is None) != (quads is None) or not (folders or facts):
        raise InputError("give run folders, or both --facts and --quads")
    runs = [earcore.open_run(folder).reread() for folder in folders or []]
    if facts and quads:
        base = None if kb is None else earcore.load_kb(kb, blank=blank, unlisted=unlisted)
        runs += earcore.score_replies(facts, quads, base, prompt=prompt)
    print(render(runs))
    if out is None:
        return
    for run in runs:
        folder = out if len(runs) == 1 else out / folder_name(run.manifest)
        run.save(folder)
        print(f"Saved in {folder}")


def main() -> None:
    try:
        sys.exit(app(standalone_mode=False, prog_name="earcore"))
    except typer.TyperException as error:
        _fail(error.format_message(), 2)
    except (EarcoreError, OSError) as error:
        _fail(str(error), 1)
    except (typer.Abort, KeyboardInterrupt):
        _fail("interrupted", 130)


def _fail(cause: str, status: int) -> None:
    print("earcore:", " ".join(cause.split()), file=sys.stderr)
    sys.exit(status)

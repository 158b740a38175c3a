"""The commands for NLI."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from earcore import nli
from earcore.cli.options import App, Group, Overwrite, with_options
from earcore.core.errors import InputError
from earcore.models.settings import AskOptions
from earcore.nli.training.options import Recipe, Sizes

DEFAULT_MODEL = "hf:cross-encoder/nli-MiniLM2-L6-H768"

Files = Annotated[list[Path], Argument(metavar="FILE...", help="NLI pairs.")]
Models = Annotated[
    list[str] | None,
    Option("--model", "-m", help=f"hf:NAME or openai:NAME. Repeatable. [default: {DEFAULT_MODEL}]"),
]
OneModel = Annotated[str, Option("--model", "-m", help="hf:NAME, or to predict also openai:NAME.")]
OutFile = Annotated[Path | None, Option("--out", "-o", help="A .csv, .jsonl or .parquet to write.")]
OutFolder = Annotated[Path, Option("--out", "-o", help="The folder to write.")]
Ordinary = Annotated[Path, Argument(help="An ordinary evaluation set, such as MNLI-M.")]
NonAssertive = Annotated[
    Path | None, Option(help="An all-neutral set, such as GKR-n. [default: detected in ORDINARY]")
]
Labels = Annotated[str | None, Option(help="What a file's 0, 1 and 2 mean, as in e,n,c.")]
ModelLabels = Annotated[str | None, Option(help="What a checkpoint's 0, 1 and 2 mean.")]
Weights = Annotated[Path | None, Option(help="Detector weights, in place of the shipped ones.")]
Device = Annotated[str | None, Option(help="cpu, cuda or mps. [default: a GPU if any]")]
Seed = Annotated[int, Option(help="For all that is drawn at random.")]


app = App("Natural language inference that knows nothing follows from a question.")


@app.command()
def detect(
    inputs: Annotated[
        list[str], Argument(metavar="INPUT...", help="Sentences, or a file: a table, or .txt.")
    ],
    out: OutFile = None,
    score: Annotated[bool, Option("--score", help="Score against a category column.")] = False,
    split: Annotated[str | None, Option(help="With --score, the split to use.")] = None,
    baseline: Annotated[bool, Option("--baseline", help="Go by a final ? or ! alone.")] = False,
    weights: Weights = None,
    device: Device = None,
    overwrite: Overwrite = False,
) -> None:
    """Classify sentences as assertion, question, command or fragment."""
    from earcore.cli.output import Output
    from earcore.nli.detector.data import read_sentences
    from earcore.tables.table import beside

    output = Output(out, overwrite)
    if score:
        output.show(nli.score_detector(inputs, split=split, weights=weights, device=device))
        return
    rows = read_sentences(inputs)
    found = nli.detect(rows["sentence"], weights=weights, device=device, baseline=baseline)
    output.show(beside(rows, found), [*found.columns, "sentence"])


@app.command()
def train_detector(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="sentence and category.")],
    out: Annotated[Path, Option("--out", "-o", help="The .safetensors file to write.")],
    epochs: Annotated[int, Option(help="Passes over the sentences.")] = 3,
    seed: Seed = 0,
    device: Device = None,
    overwrite: Overwrite = False,
) -> None:
    """Train detector weights on labelled sentences."""
    from earcore.tables.writing import require_new

    require_new(out, overwrite)
    nli.train_detector(files, out, epochs=epochs, seed=seed, device=device)
    print(f"Saved in {out}")


@app.command()
def audit(
    files: Files,
    out: Annotated[Path | None, Option("--out", "-o", help="A file for a corrected copy.")] = None,
    labels: Labels = None,
    weights: Weights = None,
    device: Device = None,
    overwrite: Overwrite = False,
) -> None:
    """Count the premises that assert nothing, and the pairs that are thereby mislabelled."""
    from earcore.cli.output import Output

    output = Output(out, overwrite)
    found = nli.audit(files, labels=labels, weights=weights, device=device)
    print(found)
    if out:
        output.show(found.corrected)


@app.command()
@with_options(sizes=Sizes)
def mix(
    files: Files,
    *,
    out: OutFolder,
    name: Annotated[
        list[str] | None, Option("--mix", help="Such as ec1_n3. Repeatable. [default: all eight]")
    ] = None,
    assertive: Annotated[
        float | None, Option(help="Your own mix: the filtered share of non-neutral pairs.")
    ] = None,
    non_assertive: Annotated[
        float | None, Option(help="Your own mix: the non-assertive share of neutral pairs.")
    ] = None,
    evaluation: Annotated[
        int | None, Option(help="Rows of the GKR-n style set. [default: half of --validation]")
    ] = None,
    exclude: Annotated[
        list[Path] | None, Option(help="An evaluation set, whose premises stay out. Repeatable.")
    ] = None,
    seed: Seed = 0,
    labels: Labels = None,
    weights: Weights = None,
    device: Device = None,
    overwrite: Overwrite = False,
    sizes: Group,
) -> None:
    """Draw the paper's fine-tuning sets, and a GKR-n style evaluation set."""
    from earcore.nli.training.mixing import MIXES
    from earcore.tables.writing import require_new

    options: Group = {"evaluation": evaluation, "exclude": exclude or None, "seed": seed, **sizes}
    options |= {"labels": labels, "weights": weights, "device": device}
    if assertive is None and non_assertive is None:
        mixes = nli.mix_all(files, name or list(MIXES), **options)
    elif name:
        raise InputError("give --mix, or --assertive and --non-assertive, but not both")
    else:
        mixes = [nli.mix(files, assertive=assertive, non_assertive=non_assertive, **options)]
    for path in (path for drawn in mixes for path in drawn.files(out)):
        require_new(path, overwrite)
    for drawn in mixes:
        drawn.save(out)
    print(f"Saved {', '.join(drawn.name for drawn in mixes)} in {out}")


@app.command()
@with_options(learning=Recipe)
def finetune(
    files: Files,
    *,
    out: OutFolder,
    model: OneModel = DEFAULT_MODEL,
    validation: Annotated[Path | None, Option(help="Pairs to score after each epoch.")] = None,
    evaluation: Annotated[
        list[Path] | None, Option(help="An evaluation set, whose premises stay out. Repeatable.")
    ] = None,
    labels: Labels = None,
    model_labels: ModelLabels = None,
    device: Device = None,
    learning: Group,
) -> None:
    """Fine-tune a sequence classifier. The same command resumes it."""
    options: Group = {"labels": labels, "model_labels": model_labels, "device": device, **learning}
    manifest = nli.finetune(
        model,
        files,
        out,
        validation=validation,
        evaluation=evaluation or None,
        **options,
    )
    for epoch, accuracy in enumerate(manifest["validation_accuracy"], 1):
        print(f"Validation accuracy after epoch {epoch}: {accuracy:.3f}")
    print(f"Saved in {out}")


@app.command()
@with_options(settings=AskOptions)
def predict(
    file: Annotated[Path, Argument(help="Pairs: premise and hypothesis.")],
    *,
    model: OneModel = DEFAULT_MODEL,
    out: OutFile = None,
    gate: Annotated[bool, Option(help="Answer neutral where the premise is no assertion.")] = True,
    model_labels: ModelLabels = None,
    weights: Weights = None,
    overwrite: Overwrite = False,
    settings: Group,
) -> None:
    """Label pairs, answering neutral wherever the premise is no assertion."""
    from earcore.cli.output import Output

    output = Output(out, overwrite)
    found = nli.predict(
        file, model, gate=gate, model_labels=model_labels, weights=weights, **settings
    )
    name = "label" if "model_label" in found.columns else "answer"
    output.show(found, [name, f"model_{name}", "reason", "premise", "hypothesis"])


@app.command("eval")
@with_options(settings=AskOptions)
def evaluate(
    ordinary: Ordinary,
    *,
    non_assertive: NonAssertive = None,
    model: Models = None,
    out: Annotated[Path | None, Option("--out", "-o", help="A folder for the results.")] = None,
    labels: Labels = None,
    model_labels: ModelLabels = None,
    weights: Weights = None,
    settings: Group,
) -> None:
    """Score models on non-assertive and ordinary pairs, without the gate and with it."""
    options: Group = {
        "labels": labels,
        "model_labels": model_labels,
        "weights": weights,
        **settings,
    }
    print(nli.evaluate(model or DEFAULT_MODEL, ordinary, non_assertive, out=out, **options))


@app.command()
@with_options(sizes=Sizes, learning=Recipe)
def experiment(
    ordinary: Ordinary,
    *,
    out: OutFolder,
    non_assertive: NonAssertive = None,
    model: Models = None,
    mixes: Annotated[
        list[str] | None,
        Option("--mix", help="A training file or a mix's name. Repeatable. [default: all eight]"),
    ] = None,
    data: Annotated[list[Path] | None, Option(help="Pairs to draw named mixes from.")] = None,
    seeds: Annotated[int, Option(help="Runs of each model on each mix.")] = 3,
    keep_models: Annotated[bool, Option("--keep-models", help="Keep the weights.")] = False,
    labels: Labels = None,
    weights: Weights = None,
    device: Device = None,
    sizes: Group,
    learning: Group,
) -> None:
    """Fine-tune and score models by mixes by seeds, and draw Figure 1. Resumable."""
    from earcore.nli.training.mixing import MIXES

    options: Group = {"out": out, "data": data or None, "seeds": seeds, "keep_models": keep_models}
    options |= {"labels": labels, "weights": weights, "device": device, **sizes, **learning}
    print(
        nli.experiment(
            model or DEFAULT_MODEL, mixes or list(MIXES), ordinary, non_assertive, **options
        )
    )
    print(f"Saved in {out}, with figure-1.svg")

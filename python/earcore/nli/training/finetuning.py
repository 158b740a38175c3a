"""Fine-tuning any sequence classifier on NLI pairs."""

from pathlib import Path
from typing import Unpack

import polars as pl

from earcore.core.errors import InputError, ModelError, explaining, needing_extra
from earcore.core.files import FilePath
from earcore.core.folders import claim, finish, finished, frame_digest
from earcore.core.manifests import TunedManifest, stamp
from earcore.core.options import checks_keywords, with_defaults
from earcore.core.progress import progress, tell
from earcore.nli.labels import LABELS, Order, given_order, model_order
from earcore.nli.pairs import TEXTS, Pairs, premise_key, premise_keys, read_pairs
from earcore.nli.training.options import Recipe

with needing_extra("local", "fine-tuning"):
    import torch
    from safetensors import SafetensorError
    from transformers import AutoModelForSequenceClassification

    from earcore.models.local.checkpoints import Checkpoint
    from earcore.models.local.classifier import PairClassifier
    from earcore.nli.training.loop import Examples, Training, processes_on


@checks_keywords
def finetune(
    model: str,
    train: Pairs,
    out: FilePath,
    *,
    validation: Pairs | None = None,
    evaluation: Pairs | None = None,
    device: str | None = None,
    labels: Order | None = None,
    model_labels: Order | None = None,
    quiet: bool = False,
    **options: Unpack[Recipe],
) -> TunedManifest:
    """Fine-tune with the paper's settings, and save a Transformers folder with named labels.

    The same call resumes an interrupted one, and returns at once after a finished one.

    Args:
        model: `hf:NAME`. One that is no NLI model yet gets a new head.
        train: Anything that `read_pairs` takes.
        out: The folder. One that holds anything else is refused.
        validation: Scored after each epoch, without the gate.
        evaluation: Sets that the model will be judged on. Training pairs whose premise stands in
            them, or in `validation`, are left out.
        device: By default a GPU if there is one, with mixed precision.
        labels: As for `read_pairs`.
        model_labels: As for `predict`.
        quiet: Show no progress.

    Returns:
        The folder's manifest, with `left_out` and each epoch's `validation_accuracy`.
    """
    recipe = with_defaults(Recipe, options)
    valid = None if validation is None else read_pairs(validation, labels)
    pairs = read_pairs(train, labels)
    kept = _without_leaks(pairs, [valid, evaluation])
    checkpoint = open_checkpoint(model, device)
    sets = [kept] if valid is None else [kept, valid]
    order_given = model_labels and given_order(model_labels, "model_labels")
    manifest: TunedManifest = {
        **stamp(),
        "kind": "model",
        "model": {"name": model, "revision": checkpoint.revision, "labels": order_given},
        "data": [frame_digest(rows.select(*TEXTS, "label")) for rows in sets],
        "recipe": dict(recipe),
        "pairs": len(kept),
        "left_out": len(pairs) - len(kept),
    }
    folder = Path(out).expanduser()
    if done := finished(folder, manifest):
        return done
    processes = processes_on(checkpoint.device)
    if processes.num_processes > 1:
        checkpoint.device = processes.device
    torch.manual_seed(recipe["seed"])
    classifier, order = _load(checkpoint, model_labels)
    examples = [_examples(classifier, rows, order) for rows in sets]
    if processes.is_main_process:
        claim(folder, manifest)
    saved = folder / "checkpoint.safetensors.state"
    with explaining(
        f"cannot train {model}", RuntimeError, OSError, SafetensorError, raising=ModelError
    ):
        training = Training(classifier, recipe, saved)
        is_quiet = quiet or not processes.is_main_process
        with progress(f"Training {model}", training.steps(len(kept)), is_quiet) as advance:
            training.run(examples[0], None if valid is None else examples[1], advance)
        manifest["validation_accuracy"] = training.accuracies
        if processes.is_main_process:
            classifier.model.save_pretrained(folder)
            classifier.tokenizer.save_pretrained(folder)
            finish(folder, manifest)
            saved.unlink(missing_ok=True)
    processes.wait_for_everyone()
    return {**manifest, "complete": True}


def open_checkpoint(model: str, device: str | None) -> Checkpoint:
    if not (isinstance(model, str) and model.startswith("hf:")):
        raise InputError(f"only a model named as hf:NAME can be fine-tuned, not {model!r}")
    return Checkpoint(model.removeprefix("hf:"), device, "float32")


def _without_leaks(pairs: pl.DataFrame, held_out: list[Pairs | None]) -> pl.DataFrame:
    keys = [premise_keys(data) for data in held_out if data is not None]
    is_leak = premise_key().is_in(pl.concat([pl.Series(dtype=pl.String), *keys]).implode())
    leaks = pairs.filter(is_leak).select(premise_key()).to_series()
    if len(leaks) == len(pairs):
        raise InputError("every training premise also stands in a validation or evaluation set")
    if len(leaks):
        tell(
            f"Left out {len(leaks):,} training pairs, whose {leaks.n_unique():,} premises also "
            "stand in a validation or evaluation set."
        )
    return pairs.filter(~is_leak)


def _load(checkpoint: Checkpoint, given: Order | None) -> tuple[PairClassifier, list[str]]:
    """The model with three named labels, in the order that it knows, if it knows one."""
    names = {"id2label": dict(enumerate(LABELS)), "problem_type": None}
    model = checkpoint.load(
        AutoModelForSequenceClassification, is_whole=False, ignore_mismatched_sizes=True, **names
    )
    classifier, order = PairClassifier(model, checkpoint.tokenizer), list(LABELS)
    own = checkpoint.labels if checkpoint.kind == "classifier" else []
    try:
        order = model_order(
            f"hf:{checkpoint.name}",
            own,
            given,
            lambda pairs: classifier.labels(classifier.encode(pairs)),
        )
    except ModelError:
        tell(f"hf:{checkpoint.name} is no NLI model yet, and learns the three labels afresh.")
    model.config.id2label = dict(enumerate(order))
    model.config.label2id = {label: i for i, label in enumerate(order)}
    return classifier, order


def _examples(classifier: PairClassifier, pairs: pl.DataFrame, order: list[str]) -> Examples:
    labels = [order.index(label) for label in pairs["label"]]
    return Examples(classifier.encode(pairs.select(TEXTS).rows()), labels)

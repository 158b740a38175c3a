"""The paper's main experiment: models by mixes by seeds."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

import polars as pl

from earcore.errors import InputError
from earcore.files import FilePath
from earcore.models import open_model
from earcore.nli.evaluating import UNVERIFIED, Sets, as_list, score_model
from earcore.nli.finetuning import finetune, open_checkpoint
from earcore.nli.labels import Order
from earcore.nli.mixing import MIXES, mix_all
from earcore.nli.pairs import TEXTS, Pairs, read_pairs
from earcore.nli.results import KIND, Results, open_results
from earcore.progress import tell
from earcore.reporting.figures import save_figure
from earcore.reporting.nli_figures import accuracy_by_mix
from earcore.runs.folders import claim, finished, frame_digest, new_manifest, unique_name
from earcore.settings import Recipe, Settings, Sizes

TrainingSets = dict[str, tuple[pl.DataFrame, pl.DataFrame | None]]


def experiment(
    models: str | Sequence[str],
    mixes: FilePath | Sequence[FilePath],
    ordinary: Pairs,
    non_assertive: Pairs | None = None,
    *,
    out: FilePath,
    data: Pairs | None = None,
    seeds: int | Sequence[int] = 3,
    train: int = Sizes.train,
    validation: int = Sizes.validation,
    epochs: int = Recipe.epochs,
    batch_size: int = Recipe.batch_size,
    learning_rate: float = Recipe.learning_rate,
    seed: int = 0,
    keep_models: bool = False,
    device: str | None = None,
    labels: Order | None = None,
    weights: FilePath | None = None,
) -> Results:
    """Fine-tune each model on each mix with each seed, score it ungated, and draw Figure 1.

    The same call resumes an interrupted one, and one with more models, mixes or seeds extends it.

    Args:
        models: Each as `hf:NAME`.
        mixes: Training files, or the names of mixes to draw from `data`.
        ordinary: As for `evaluate`. Its premises are left out of training.
        non_assertive: Likewise.
        out: The folder for the results, `figure-1.svg`, and each run's own scores.
        data: The pairs to draw named mixes from.
        seeds: How many runs of each, or their seeds.
        train: As for `mix`.
        validation: As for `mix`.
        epochs: As for `finetune`.
        batch_size: As for `finetune`.
        learning_rate: As for `finetune`.
        seed: The first run's, and the one that mixes are drawn with.
        keep_models: Keep each fine-tuned model, which is otherwise deleted once it is scored.
        device: As for `finetune`.
        labels: As for `read_pairs`.
        weights: As for `detect`.
    """
    numbers = as_list(range(seed, seed + seeds) if isinstance(seeds, int) else seeds, "seeds")
    recipes = [Recipe(epochs, batch_size, learning_rate, number) for number in numbers]
    revisions = {name: open_checkpoint(name, device).revision for name in as_list(models, "models")}
    sets = Sets.read(ordinary, non_assertive, labels, weights, device)
    folder, notes = Path(out).expanduser(), [] if sets.is_verified else [UNVERIFIED]
    manifest = new_manifest(kind=KIND, data=sets.describe(), notes=notes)
    training = _files([m for m in as_list(mixes, "mixes") if m not in MIXES], labels)
    if named := [name for name in as_list(mixes, "mixes") if name in MIXES]:
        if data is None:
            raise InputError(f"the mix {named[0]} needs data to be drawn from")
        drawn = mix_all(
            data,
            named,
            train=train,
            validation=validation,
            evaluation=0,
            seed=seed,
            exclude=sets.pairs,
            labels=labels,
            weights=weights,
            device=device,
        )
        training |= {m.name: (m.train, m.validation if validation else None) for m in drawn}
    claim(folder, manifest)
    runs = []
    for model, (name, (pairs, valid)), recipe in product(revisions, training.items(), recipes):
        own = manifest | {
            "model": {"name": model, "revision": revisions[model]},
            "recipe": asdict(recipe) | {"mix": frame_digest(pairs.select(*TEXTS, "label"))},
        }
        place = folder / "runs" / unique_name(own, model, f"{name} seed {recipe.seed}")
        if not finished(place, own):
            tell(f"{model} on {name}, seed {recipe.seed}")
            claim(place, own)
            finetune(
                model,
                pairs,
                place / "model",
                validation=valid,
                evaluation=sets.pairs,
                device=device,
                **asdict(recipe),
            )
            settings = Settings(device=device)
            tuned = open_model(f"hf:{place / 'model'}", settings)
            scores, answers = score_model(tuned, sets, settings, None, quiet=False)
            ungated = answers.drop("reason", "label")
            Results(own, scores.filter(gated=False), ungated).save(place)
            if not keep_models:
                shutil.rmtree(place / "model")
        runs.append(_labelled(open_results(place), model, name, recipe.seed))
    results = Results(manifest, pl.concat(r.scores for r in runs), pl.concat(r.pairs for r in runs))
    results.save(folder)
    save_figure(accuracy_by_mix(results.scores), folder / "figure-1.svg")
    return results


def _files(paths: list[FilePath], labels: Order | None) -> TrainingSets:
    """Each training file, and the one named like it with `_valid`, if there is one."""
    training: TrainingSets = {}
    for given in paths:
        if not isinstance(given, str | os.PathLike) or not Path(given).expanduser().is_file():
            raise InputError(f"{given} is neither a file nor one of {', '.join(MIXES)}")
        path = Path(given).expanduser()
        valid = path.with_stem(f"{path.stem}_valid")
        name = str(path) if path.stem in training else path.stem
        training[name] = (
            read_pairs(path, labels),
            read_pairs(valid, labels) if valid.exists() else None,
        )
    return training


def _labelled(run: Results, model: str, mix: str, seed: int) -> Results:
    head = {"model": pl.lit(model), "mix": pl.lit(mix), "seed": pl.lit(seed)}
    scores, pairs = (
        f.select(**head).join(f.drop("model"), how="cross", maintain_order="right")
        for f in (run.scores, run.pairs)
    )
    return replace(run, scores=scores, pairs=pairs)

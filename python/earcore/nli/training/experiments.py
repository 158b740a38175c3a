"""The paper's main experiment: models by mixes by seeds."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Unpack

import polars as pl

from earcore.core.errors import InputError
from earcore.core.files import FilePath
from earcore.core.folders import claim, finished, frame_digest, unique_name
from earcore.core.manifests import NliManifest
from earcore.core.options import checks_keywords, with_defaults
from earcore.core.progress import tell
from earcore.models.loading import load_model
from earcore.models.runner import Runner
from earcore.nli.evaluating import Evaluation, Sets, as_list
from earcore.nli.figures import accuracy_by_mix
from earcore.nli.labels import Order
from earcore.nli.pairs import TEXTS, Pairs, read_pairs
from earcore.nli.results import Results, open_results
from earcore.nli.training.finetuning import finetune, open_checkpoint
from earcore.nli.training.mixing import MIXES, mix_all
from earcore.nli.training.options import TRAIN_ROWS, VALIDATION_ROWS, Recipe
from earcore.reporting.charts import save_figure

TrainingSets = dict[str, tuple[pl.DataFrame, pl.DataFrame | None]]


@checks_keywords
def experiment(
    models: str | Sequence[str],
    mixes: FilePath | Sequence[FilePath],
    ordinary: Pairs,
    non_assertive: Pairs | None = None,
    *,
    out: FilePath,
    data: Pairs | None = None,
    seeds: int | Sequence[int] = 3,
    train: int = TRAIN_ROWS,
    validation: int = VALIDATION_ROWS,
    keep_models: bool = False,
    device: str | None = None,
    labels: Order | None = None,
    weights: FilePath | None = None,
    **options: Unpack[Recipe],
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
        seeds: How many runs of each, counted up from `seed`, or a list of seeds.
        train: As for `mix`.
        validation: As for `mix`.
        keep_models: Keep each fine-tuned model, which is otherwise deleted once it is scored.
        device: As for `finetune`.
        labels: As for `read_pairs`.
        weights: As for `detect`.
    """
    first = with_defaults(Recipe, options)
    seed = first["seed"]
    numbers = as_list(range(seed, seed + seeds) if isinstance(seeds, int) else seeds, "seeds")
    recipes: list[Recipe] = [{**first, "seed": number} for number in numbers]
    revisions = {name: open_checkpoint(name, device).revision for name in as_list(models, "models")}
    sets = Sets.read(ordinary, non_assertive, labels, weights, device)
    folder, manifest = Path(out).expanduser(), sets.manifest()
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
        own: NliManifest = {
            **manifest,
            "model": {"name": model, "revision": revisions[model]},
            "recipe": {**recipe, "mix": frame_digest(pairs.select(*TEXTS, "label"))},
        }
        place = folder / "runs" / unique_name(own, model, f"{name} seed {recipe['seed']}")
        if not finished(place, own):
            tell(f"{model} on {name}, seed {recipe['seed']}")
            claim(place, own)
            finetune(
                model,
                pairs,
                place / "model",
                validation=valid,
                evaluation=sets.pairs,
                device=device,
                **recipe,
            )
            tuned = load_model(f"hf:{place / 'model'}", device=device)
            with Runner({}, quiet=False) as runner:
                found = runner.result(Evaluation(runner, [tuned], sets, None))
            ungated = found.scores.filter(gated=False), found.pairs.drop("reason", "label")
            Results(own, *ungated).save(place)
            if not keep_models:
                shutil.rmtree(place / "model")
        runs.append(_labelled(open_results(place), model, name, recipe["seed"]))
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

"""The second paper's results: the gate, the choice of a recipe, its model, and the paper's mixes.

Every part resumes.
"""

import argparse
from functools import cache
from pathlib import Path

from harness import SHARED, finish, require

from earcore import nli

PUBLISHED = SHARED / "nli/published"
GKR_N, MNLI_M = PUBLISHED / "mnli_goldstandardpairs.csv", SHARED / "nli/mnli_validation_matched.csv"
MODEL = "hf:cross-encoder/nli-MiniLM2-L6-H768"
COMMON = {"epochs": 1, "batch_size": 32, "warmup": 30, "bfloat16": True}
# Each is a mix and its options.
RECIPES = {
    "paper-mix": ("ec1_n3", {"learning_rate": 8e-5}),
    "labels": ("full", {"learning_rate": 8e-5}),
    "distilled-slowly": ("full", {"learning_rate": 3e-5, "distil": True}),
    "distilled": ("full", {"learning_rate": 8e-5, "distil": True}),
}
CHOSEN, TRIAL_ROWS = "distilled", 4500


def require_accuracy(model, is_gated, on_gkr_n, on_mnli_m):
    print(results := nli.evaluate(model, MNLI_M, GKR_N))
    for name, least in {"non-assertive": on_gkr_n, "ordinary": on_mnli_m}.items():
        value = results.scores.filter(set=name, gated=is_gated)["value"].item()
        require(f"{value:.3f} on the {name} set, target {least}", value >= least)


@cache
def drawn(name):
    """From the pairs of the released training files."""
    sizes = {"train": 18_000 if name == "full" else TRIAL_ROWS, "validation": 900, "evaluation": 0}
    return nli.mix(sorted(PUBLISHED.glob("[0-7]*.csv")), name, exclude=[GKR_N, MNLI_M], **sizes)


def fine_tune(recipe, rows, out):
    """Its accuracy on the validation split, which holds ordinary and non-assertive pairs."""
    name, options = RECIPES[recipe]
    train, validation = drawn(name).train[:rows], drawn("full").validation
    manifest = nli.finetune(MODEL, train, out, validation=validation, **COMMON, **options)
    print(f"{recipe}: {manifest['validation_accuracy'][-1]:.3f} on the validation split")
    return manifest["validation_accuracy"][-1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["gate", "recipes", "finetune", "paper"])
    parser.add_argument("--out", type=Path, default=Path("runs/nli"))
    given = parser.parse_args()
    if given.part == "gate":
        require_accuracy(MODEL, True, 0.93, 0.80)
    elif given.part == "recipes":
        best = max(RECIPES, key=lambda own: fine_tune(own, TRIAL_ROWS, given.out / own))
        require(f"the best recipe is {best}, and {CHOSEN} is recommended", best == CHOSEN)
    elif given.part == "finetune":
        fine_tune(CHOSEN, None, given.out / "tuned")
        require_accuracy(f"hf:{given.out / 'tuned'}", False, 0.90, 0.78)
    else:
        mixes = [PUBLISHED / "0_mnli_u.csv", PUBLISHED / "3_ec1_n3.csv"]
        print(nli.experiment(MODEL, mixes, MNLI_M, GKR_N, seeds=1, out=given.out / "paper"))
    finish()

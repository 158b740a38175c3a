"""The second paper's results: the gate, the recommended fine-tuning, and the paper's own mixes.

Every part resumes.
"""

import argparse
from pathlib import Path

from harness import SHARED, finish, require

from earcore import nli

PUBLISHED = SHARED / "nli/published"
GKR_N, MNLI_M = PUBLISHED / "mnli_goldstandardpairs.csv", SHARED / "nli/mnli_validation_matched.csv"
MODEL = "hf:cross-encoder/nli-MiniLM2-L6-H768"
RECIPE = {"distil": True, "epochs": 1, "batch_size": 32, "learning_rate": 8e-5, "warmup": 30}


def require_accuracy(model, is_gated, on_gkr_n, on_mnli_m):
    print(results := nli.evaluate(model, MNLI_M, GKR_N))
    for name, least in {"non-assertive": on_gkr_n, "ordinary": on_mnli_m}.items():
        value = results.scores.filter(set=name, gated=is_gated)["value"].item()
        require(f"{value:.3f} on the {name} set, target {least}", value >= least)


def fine_tune(out):
    """On the pairs of the released training files."""
    sizes = {"train": 18_000, "validation": 900, "evaluation": 0}
    mix = nli.mix(sorted(PUBLISHED.glob("[0-7]*.csv")), "full", exclude=[GKR_N, MNLI_M], **sizes)
    nli.finetune(MODEL, mix.train, out, validation=mix.validation, bfloat16=True, **RECIPE)
    return f"hf:{out}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["gate", "finetune", "paper"])
    parser.add_argument("--out", type=Path, default=Path("runs/nli"))
    given = parser.parse_args()
    if given.part == "gate":
        require_accuracy(MODEL, True, 0.93, 0.80)
    elif given.part == "finetune":
        require_accuracy(fine_tune(given.out / "tuned"), False, 0.90, 0.78)
    else:
        mixes = [PUBLISHED / "0_mnli_u.csv", PUBLISHED / "3_ec1_n3.csv"]
        print(nli.experiment(MODEL, mixes, MNLI_M, GKR_N, seeds=1, out=given.out / "paper"))
    finish()

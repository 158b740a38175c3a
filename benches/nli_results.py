"""The second paper's results: two models with and without the gate, and fine-tuning on three mixes.

Both parts resume. At full size they take some hours on two cores.
"""

import argparse
from pathlib import Path

from harness import SHARED

from earcore import nli

PUBLISHED = SHARED / "nli/published"
GKR_N, MNLI_M = PUBLISHED / "mnli_goldstandardpairs.csv", SHARED / "nli/mnli_validation_matched.csv"
SMALL, LARGE = "hf:cross-encoder/nli-MiniLM2-L6-H768", "hf:FacebookAI/roberta-large-mnli"


def drawn(file, rows):
    return nli.read_pairs(file).sample(fraction=1, shuffle=True, seed=0).head(rows)


def own_mix(rows):
    """From the released pairs under the labels that they were written for."""
    pool = nli.read_pairs(sorted(PUBLISHED.glob("[0-7]*.csv"))).with_columns(label="written_as")
    sizes = {"train": rows, "validation": 0, "exclude": [GKR_N, MNLI_M]}
    return nli.mix(pool, assertive=1, non_assertive=1, **sizes).train


def fine_tune(rows, ordinary, out):
    mixes = {
        "mnli_u": drawn(PUBLISHED / "0_mnli_u.csv", rows),
        "ec1_n3": drawn(PUBLISHED / "3_ec1_n3.csv", rows),
        "own_n3": own_mix(rows),
    }
    out.mkdir(parents=True, exist_ok=True)
    for name, pairs in mixes.items():
        pairs.write_parquet(out / f"{name}.parquet")
    files = [out / f"{name}.parquet" for name in mixes]
    return nli.experiment(SMALL, files, ordinary, GKR_N, seeds=1, out=out / "experiment")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["gate", "finetune"])
    parser.add_argument("--train", type=int, default=6000, help="rows of each mix")
    parser.add_argument("--ordinary", type=int, default=9815, help="random pairs of MNLI-M")
    parser.add_argument("--out", type=Path, default=Path("runs/nli"))
    given = parser.parse_args()
    ordinary = drawn(MNLI_M, given.ordinary)
    if given.part == "gate":
        print(nli.evaluate([SMALL, LARGE], ordinary, GKR_N))
    else:
        print(fine_tune(given.train, ordinary, given.out))

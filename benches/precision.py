"""What bfloat16 saves on a CPU, and how many answers it changes."""

import os
import tempfile

from harness import seconds

import earcore

MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"


def compare(kb):
    runs = []

    def probe(dtype):
        runs.append(earcore.probe(kb, MODEL, sample=1000, dtype=dtype, quiet=True))

    speed = seconds(lambda: probe("float32")) / seconds(lambda: probe("bfloat16"))
    full, half = runs
    quads = full.quads["answer"].ne_missing(half.quads["answer"]).mean()
    facts = full.facts["answer"].ne_missing(half.facts["answer"]).mean()
    print(f"{kb}: {speed:.1f}x, and {quads:.1%} of the quads and {facts:.1%} of the facts change")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["EARCORE_CACHE"]:
        compare("countries")
        compare("starter")

"""Whole runs on a GPU: prompts a second, and the share of the time that the GPU is busy.

The models have the shapes of Llama 3.2 1B and Llama 3.1 8B, with random weights in bfloat16. A
random model is the slow case: no spelling is too unlikely to follow, and no reply ends early.
It needs `pip install nvidia-ml-py`.
"""

import statistics
import sys
import threading

import torch
import transformers
from harness import seconds

import earcore

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
LLAMA = {"vocab_size": 128_256, "num_attention_heads": 32, "num_key_value_heads": 8}
SHAPES = {
    "1B": {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 16},
    "8B": {"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32},
}
WORK = {
    "options, counts": ("everyday", {}),
    "options, countries": ("countries", {"sample": 10_000}),
    "48 tokens written": ("everyday", {"sample": 2000, "generate": True}),
}


def random_model(size):
    config = transformers.LlamaConfig(**LLAMA, **SHAPES[size], tie_word_embeddings=size == "1B")
    with torch.device("cuda"):
        return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)


def timed(work):
    """Its seconds, and the share of them in which the driver saw a kernel running."""
    shares, done = [], threading.Event()

    def watch():
        while not done.wait(0.1):
            shares.append(torch.cuda.utilization() / 100)

    threading.Thread(target=watch).start()
    took = seconds(work)
    done.set()
    return took, statistics.mean(shares)


def show(title, model, kb, options):
    runs = []
    took, busy = timed(lambda: runs.append(earcore.probe(kb, model, quiet=True, **options)))
    prompts = len(runs[0].facts) + len(runs[0].quads)
    print(f"  {title:20}{prompts:8,} prompts {prompts / took:8,.0f}/s, GPU busy {busy:.0%}")


if __name__ == "__main__":
    print(torch.cuda.get_device_name(), "torch", torch.__version__)
    tokenizer = transformers.AutoTokenizer.from_pretrained(TOKENIZER)
    for size in sys.argv[1:] or SHAPES:
        print(size)
        model = earcore.load_model(random_model(size), tokenizer=tokenizer)
        earcore.probe("starter", model, sample=200, quiet=True)
        for title, (kb, options) in WORK.items():
            show(title, model, kb, options)

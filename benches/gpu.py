"""Whole runs on a GPU: prompts a second, how busy it is, and how much of its peak the tokens use.

The models have the shapes of Llama 3.2 1B and Llama 3.1 8B, with random weights in bfloat16. A
random model is the slow case: no spelling is too unlikely to follow, and no reply ends early.
It needs `pip install nvidia-ml-py`.
"""

import statistics
import sys
import threading

import torch
import transformers
from harness import finish, require, seconds

import earcore

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
PEAK = 989e12  # an H100's operations a second in bfloat16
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


def show(title, model, kb, options, tokens, parameters):
    runs = []
    tokens.clear()
    took, busy = timed(lambda: runs.append(earcore.probe(kb, model, quiet=True, **options)))
    prompts = len(runs[0].facts) + len(runs[0].quads)
    used = 2 * parameters * sum(tokens) / took / PEAK
    print(f"  {title:20}{prompts:8,} prompts {prompts / took:8,.0f}/s, {used:.0%} of the peak")
    require(f"the GPU is {busy:.0%} busy, target 80%", busy >= 0.8)
    return prompts / took


def measure(size, tokenizer):
    weights, tokens = random_model(size), []
    weights.get_input_embeddings().register_forward_pre_hook(
        lambda _, ids: tokens.append(ids[0].numel())
    )
    parameters = sum(own.numel() for own in weights.model.layers.parameters())
    model = earcore.load_model(weights, tokenizer=tokenizer)
    earcore.probe("starter", model, sample=200, quiet=True)
    options, *_ = [show(title, model, *own, tokens, parameters) for title, own in WORK.items()]
    if size == "1B":
        require(f"{options:,.0f} prompts/s of options, target 8,000", options >= 8000)


if __name__ == "__main__":
    print(torch.cuda.get_device_name(), "torch", torch.__version__)
    tokenizer = transformers.AutoTokenizer.from_pretrained(TOKENIZER)
    for size in sys.argv[1:] or SHAPES:
        print(size)
        measure(size, tokenizer)
    finish()

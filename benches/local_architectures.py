"""Whole runs of random models: two hybrids beside lm-eval, and one that costs almost nothing.

The last shows how fast the host can feed a GPU. Give `free` or a hybrid's name to run only that.
"""

import logging
import os
import sys
import tempfile

import polars as pl
import torch
import transformers
from devices import DEVICE, sized
from harness import finish, require, seconds

import earcore

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
ATTENTION = {"num_attention_heads": 8, "num_key_value_heads": 2, "tie_word_embeddings": True}
# Each has about 100M parameters, and the proportions of its family's smallest release.
HYBRIDS = {
    "qwen3_5_text": ATTENTION
    | {
        "hidden_size": 512,
        "intermediate_size": 1792,
        "num_hidden_layers": 16,
        "head_dim": 128,
        "linear_num_key_heads": 8,
        "linear_num_value_heads": 8,
    },
    "lfm2": ATTENTION
    | {
        "hidden_size": 512,
        "intermediate_size": 3328,
        "num_hidden_layers": 16,
        "layer_types": ["conv", "conv", "full_attention", "conv"] * 4,
    },
}
FREE = ATTENTION | {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}
FREE |= {"num_attention_heads": 2}


def random_model(folder, kind, settings):
    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(TOKENIZER)
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(tokenizer), **settings)
    model = transformers.AutoModelForCausalLM.from_config(config)
    model.save_pretrained(path := f"{folder}/{kind}")
    tokenizer.save_pretrained(path)
    print(f"\n{kind}, {model.num_parameters() / 1e6:.0f}M parameters")
    return path


def run_rate(path, kb, **options):
    """Prompts a second, facts and quads together."""
    runs = []
    took = seconds(lambda: runs.append(earcore.probe(kb, f"hf:{path}", quiet=True, **options)))
    return (len(runs[0].facts) + len(runs[0].quads)) / took


def hybrid(path):
    from lm_eval.models.huggingface import HFLM
    from local_scoring import consecutive, lm_eval

    counts = earcore.load_kb("starter").facts().filter(pl.col("count") > 0)
    subjects = counts["subject"].unique(maintain_order=True)[: sized(4, 9)]
    ours = run_rate(
        path, counts.filter(pl.col("subject").is_in(subjects.implode())), prompt="0shot-a"
    )
    texts = earcore.load_model(f"hf:{path}").asker.render(consecutive("0shot-a", sized(16, 1024)))
    peer = HFLM(path, dtype="float32", device=DEVICE)
    theirs = len(texts) / min(
        seconds(lambda n=n: lm_eval(peer, texts, n)) for n in sized((4, 16), (64, 256))
    )
    require(f"{ours:.1f} prompts/s, {ours / theirs:.1f}x lm-eval, target 5x", ours >= 5 * theirs)


def free(path):
    run_rate(path, "polygons", sample=1)
    print(f"  {run_rate(path, 'starter'):,.0f} prompts/s on starter")
    print(f"  {run_rate(path, 'everyday', sample=20_000):,.0f} prompts/s on everyday")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EARCORE_CACHE"] = folder
        for kind in sys.argv[1:] or [*HYBRIDS, "free"]:
            if kind == "free":
                free(random_model(folder, "llama", FREE))
            else:
                hybrid(random_model(folder, kind, HYBRIDS[kind]))
    finish()

"""Tiny models with random weights."""

from functools import cache

import torch
import transformers

SIZES = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "initializer_range": 0.2,
}


@cache
def tokenizer_of(name):
    return transformers.AutoTokenizer.from_pretrained(name)


def tiny(kind, tokenizer, task="CausalLM", **settings):
    torch.manual_seed(0)
    tokens = {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("pad", "eos")}
    options = SIZES | tokens | {"vocab_size": len(tokenizer)} | settings
    config = transformers.AutoConfig.for_model(kind, **options)
    return getattr(transformers, f"AutoModelFor{task}").from_config(config).eval()


def saved(model, tokenizer, folder="model"):
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return f"hf:{folder}"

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


TWO_KINDS = {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"]}
SHARED_CACHE = {
    "num_hidden_layers": 4,
    "num_kv_shared_layers": 2,
    "sliding_window": 8,
    "layer_types": ["sliding_attention", "full_attention"] * 2,
    "hidden_size_per_layer_input": 4,
}
# The settings that give each causal architecture its traits at this size.
CAUSAL = {
    "llama": {},
    "qwen3": {},
    "gpt2": {},
    "mistral": {"sliding_window": 8},
    "gemma2": TWO_KINDS,
    "gemma3n_text": SHARED_CACHE | {"laurel_rank": 4, "activation_sparsity_pattern": [0.0] * 4},
    "gemma4_text": SHARED_CACHE | {"global_head_dim": 16},
    "gpt_oss": TWO_KINDS | {"num_local_experts": 4, "num_experts_per_tok": 2},
    "qwen3_5_text": {
        "layer_types": ["linear_attention", "full_attention"],
        "linear_num_key_heads": 2,
        "linear_num_value_heads": 4,
        "linear_key_head_dim": 8,
        "linear_value_head_dim": 8,
    },
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "bamba": {
        "attn_layer_indices": [1],
        "mamba_n_heads": 4,
        "mamba_d_head": 16,
        "mamba_d_state": 8,
        "mamba_chunk_size": 8,
    },
    "bloom": {},
    "mamba": {},
}
T5 = {"d_ff": 32, "num_decoder_layers": 2, "decoder_start_token_id": 0}


@cache
def tokenizer_of(name):
    return transformers.AutoTokenizer.from_pretrained(name)


def tiny(kind, tokenizer, task="CausalLM", **settings):
    torch.manual_seed(0)
    tokens = {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("pad", "eos")}
    options = SIZES | tokens | {"vocab_size": len(tokenizer)} | CAUSAL.get(kind, {})
    options |= settings
    config = transformers.AutoConfig.for_model(kind, **options)
    return getattr(transformers, f"AutoModelFor{task}").from_config(config).eval()


def saved(model, tokenizer, folder="model"):
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return f"hf:{folder}"

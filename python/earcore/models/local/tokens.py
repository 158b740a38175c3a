"""Text as the tokens that a model can read."""

from collections.abc import Sequence
from typing import Any

from transformers import PreTrainedModel

from earcore.core.errors import ModelError

Tokens = tuple[int, ...]


def encode_bare(tokenizer: Any, texts: Sequence[str]) -> list[Tokens]:
    encoded = tokenizer(list(texts), add_special_tokens=False, verbose=False)["input_ids"]
    return list(map(tuple, encoded))


def opening_tokens(tokenizer: Any) -> Tokens:
    """What the tokenizer puts before a text. What it puts after would end a prompt."""
    whole, ((first, *_),) = tokenizer.encode("a"), encode_bare(tokenizer, ["a"])
    return tuple(whole[: whole.index(first)])


def require_window(
    model: PreTrainedModel, tokens: int, what: str = "a prompt", tokenizer: Any = None
) -> None:
    """An encoder's tokenizer knows best, since some positions are reserved or unlimited."""
    positions = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    limits = (positions, getattr(tokenizer, "model_max_length", None))
    window = min((limit for limit in limits if limit and limit > 0), default=tokens)
    if tokens > window:
        raise ModelError(f"{what} takes {tokens:,} tokens, and the model reads only {window:,}")


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((i for i, (a, b) in pairs if a != b), min(len(first), len(second)))

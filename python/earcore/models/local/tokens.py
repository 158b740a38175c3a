"""Text as the tokens that a model can read."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import compress, count
from operator import ne
from typing import Any

import torch
from transformers import PreTrainedModel

from earcore.core.errors import ModelError

Tokens = tuple[int, ...]


class Vocabulary:
    def __init__(self, model: PreTrainedModel, tokenizer: Any) -> None:
        self._tokenizer, self._device = tokenizer, model.device
        self._size = model.config.get_text_config(decoder=True).vocab_size

    def matching(self, pattern: str) -> torch.Tensor:
        """A flag for each token: whether its text begins so."""
        matches, found = re.compile(pattern).match, torch.zeros(self._size, dtype=torch.bool)
        found[[i for i, text in self.texts.items() if matches(text)]] = True
        return found.to(self._device)

    @cached_property
    def texts(self) -> dict[int, str]:
        """Each token as the tokenizer writes it, but with a plain space for its mark of one."""
        pieces = self._tokenizer.get_vocab().items()
        return {i: p.replace("Ġ", " ").replace("▁", " ") for p, i in pieces if i < self._size}


def encode_bare(tokenizer: Any, texts: Sequence[str]) -> list[Tokens]:
    if not texts:
        return []
    encoded = tokenizer(list(texts), add_special_tokens=False, verbose=False)["input_ids"]
    return list(map(tuple, encoded))


def encode_similar(tokenizer: Any, texts: Sequence[str]) -> list[Tokens]:
    """As `encode_bare`, but the beginning that all texts share is tokenised only once."""
    # The cut lies some words before the texts part, where nothing that differs can move a token.
    shared = texts[0][: shared_length(min(texts), max(texts))]
    cut = found.end() if (found := re.match(r".*\w(?= \w+ \w)", shared, re.DOTALL)) else 0
    whole, tail = encode_bare(tokenizer, [texts[0], texts[0][cut:]])
    head = whole[: len(whole) - len(tail)]
    if head + tail != whole or not tokenizer.is_fast:
        return encode_bare(tokenizer, texts)
    # This skips the offsets and dictionaries that Transformers would make for each text.
    encode = tokenizer.backend_tokenizer.encode_batch_fast
    return [(*head, *own.ids) for own in encode([t[cut:] for t in texts], add_special_tokens=False)]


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


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    differences = compress(count(), map(ne, first, second))
    return next(differences, min(len(first), len(second)))

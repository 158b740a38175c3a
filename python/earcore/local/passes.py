"""Forward passes that give the next token's logits after each of many token sequences."""

import sys
from collections.abc import Iterator, Sequence
from inspect import signature
from itertools import groupby
from typing import Any, Protocol

import torch
from transformers import DynamicCache, PreTrainedModel
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

Tokens = tuple[int, ...]

# A mask costs the square of a pass's tokens, so a pass is only as large as keeps the device busy.
CPU_TOKENS = 320
GPU_TOKENS = 2048


class Passes(Protocol):
    def logits(self, sequences: Sequence[Tokens]) -> Iterator[tuple[Sequence[int], torch.Tensor]]:
        """For sorted, distinct sequences, yield some of their positions and a row for each."""


def choose_passes(model: PreTrainedModel, longest: int) -> Passes:
    tokens = CPU_TOKENS if model.device.type == "cpu" else GPU_TOKENS
    if can_share_prefixes(model, longest):
        return TreePasses(model, tokens)
    return PlainPasses(model, 4 * tokens)


def can_share_prefixes(model: PreTrainedModel, longest: int) -> bool:
    """Whether every layer is attention that takes its mask and its positions from the caller."""
    parameters = set(signature(model.forward).parameters)
    if not model.is_backend_compatible() or {"cache", "position_ids"} - parameters:
        return False
    return "logits_to_keep" in parameters and all(
        type(layer) in (DynamicLayer, DynamicSlidingWindowLayer)
        and getattr(layer, "sliding_window", longest) >= longest
        for layer in DynamicCache(config=model.config).layers
    )


class PlainPasses:
    """Runs sequences of one length together, which needs neither padding nor a mask."""

    def __init__(self, model: PreTrainedModel, tokens: int) -> None:
        self._model, self._tokens = model, tokens

    def logits(self, sequences: Sequence[Tokens]) -> Iterator[tuple[Sequence[int], torch.Tensor]]:
        def length(i: int) -> int:
            return len(sequences[i])

        for size, group in groupby(sorted(range(len(sequences)), key=length), length):
            rows, step = list(group), max(1, self._tokens // size)
            for start in range(0, len(rows), step):
                batch = rows[start : start + step]
                ids = torch.tensor([sequences[i] for i in batch], device=self._model.device)
                output = self._model(ids, attention_mask=torch.ones_like(ids), use_cache=False)
                yield batch, output.logits[:, -1]


class TreePasses:
    """Computes each node of the sequences' prefix tree once.

    Sorted sequences walk the tree depth first. A pass lays their new tokens end to end, under a
    mask that shows each token only its ancestors. Between passes the cache keeps just the last
    sequence, since no later one can share more with an earlier one than it does with that.
    """

    def __init__(self, model: PreTrainedModel, tokens: int) -> None:
        self._model, self._tokens = model, tokens
        self._cache: Any = DynamicCache()
        self._cached: Tokens = ()

    def logits(self, sequences: Sequence[Tokens]) -> Iterator[tuple[Sequence[int], torch.Tensor]]:
        start = 0
        while start < len(sequences):
            logits = self._run(sequences, start)
            yield range(start, start + len(logits)), logits
            start += len(logits)

    def _run(self, sequences: Sequence[Tokens], start: int) -> torch.Tensor:
        # Slots number the cached tokens and then the new ones; `path` holds a sequence's slots.
        cached = len(self._cached)
        path, previous = list(range(cached)), self._cached
        ids: list[int] = []
        positions: list[int] = []
        wanted: list[int] = []
        # Depth first, a token's descendants are the slots from its own up to its `reach`.
        reach = [sys.maxsize] * cached
        for sequence in sequences[start:]:
            shared = min(shared_length(previous, sequence), len(sequence) - 1)
            if ids and len(ids) + len(sequence) - shared > self._tokens:
                break
            first = cached + len(ids)
            for slot in path[shared:]:
                reach[slot] = first
            path[shared:] = range(first, first + len(sequence) - shared)
            reach += [sys.maxsize] * (len(sequence) - shared)
            ids += sequence[shared:]
            positions += range(shared, len(sequence))
            wanted.append(len(ids) - 1)
            previous = sequence

        device = self._model.device
        slots = torch.arange(len(reach), device=device)
        queries = slots[cached:, None]
        hidden = (slots > queries) | (torch.tensor(reach, device=device) <= queries)
        mask = torch.zeros(hidden.shape, dtype=self._model.dtype, device=device)
        output = self._model(
            torch.tensor([ids], device=device),
            attention_mask=mask.masked_fill_(hidden, torch.finfo(mask.dtype).min)[None, None],
            position_ids=torch.tensor([positions], device=device),
            cache=self._cache,
            use_cache=True,
            logits_to_keep=torch.tensor(wanted, device=device),
        )
        for layer in self._cache.layers:
            layer.keys, layer.values = layer.keys[:, :, path], layer.values[:, :, path]
        self._cached = previous
        logits: torch.Tensor = output.logits[0]
        return logits


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((i for i, (a, b) in pairs if a != b), min(len(first), len(second)))

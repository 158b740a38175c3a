"""Forward passes of a causal model over many token sequences that share their beginnings."""

import sys
from collections.abc import Collection, Iterator, Sequence
from inspect import signature
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache, PreTrainedModel
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from earcore.models.local.tokens import Tokens, require_window, shared_length


class Passes:
    """Through the prefix tree where the architecture allows it, and otherwise plainly."""

    def __init__(self, model: PreTrainedModel, batch_tokens: int) -> None:
        self._model, self._tokens = model, batch_tokens
        self._tree = PrefixTree(model)

    def logprobs(self, sequences: Collection[Tokens]) -> Iterator[tuple[list[Tokens], Tensor]]:
        """Distinct sequences in batches, with the log-probabilities of the token after each."""
        ordered, longest = sorted(sequences), max(map(len, sequences))
        require_window(self._model, longest)
        is_shared = can_share_prefixes(self._model, longest)
        for own, logits in (self._shared if is_shared else self._plain)(ordered):
            yield own, logits.float().log_softmax(-1)

    def _shared(self, ordered: list[Tokens]) -> Iterator[tuple[list[Tokens], Tensor]]:
        start = 0
        while start < len(ordered):
            # A mask costs the square of a pass's tokens, so these passes are kept small.
            logits, _ = self._tree.grow(ordered, start, self._tokens // 3)
            yield ordered[start : start + len(logits)], logits
            start += len(logits)

    def _plain(self, ordered: list[Tokens]) -> Iterator[tuple[list[Tokens], Tensor]]:
        """A sequence that begins another is read off that one's pass."""
        beginnings: dict[Tokens, list[Tokens]] = {}
        longer: Tokens = ()
        for sequence in reversed(ordered):
            longer = longer if longer[: len(sequence)] == sequence else sequence
            beginnings.setdefault(longer, []).append(sequence)
        for batch in of_one_length(list(beginnings), self._tokens):
            ids = torch.tensor(batch, device=self._model.device)
            logits = self._model(ids, attention_mask=torch.ones_like(ids), use_cache=False).logits
            for own, row in zip(map(beginnings.__getitem__, batch), logits, strict=True):
                yield own, row[[len(sequence) - 1 for sequence in own]]


def of_one_length(sequences: Sequence[Tokens], tokens: int) -> Iterator[list[Tokens]]:
    """Batches that need neither padding nor a mask, which not every architecture heeds."""
    for length, group in groupby(sorted(sequences, key=len), len):
        rows, step = list(group), max(1, tokens // length)
        yield from (rows[start : start + step] for start in range(0, len(rows), step))


def can_share_prefixes(model: PreTrainedModel, longest: int) -> bool:
    """Whether every layer is attention that takes its mask and its positions from the caller."""
    needed = {"cache", "position_ids", "logits_to_keep"}
    config = model.config.get_text_config()
    # These rotary embeddings change with the longest sequence in a pass.
    rope = getattr(config, "rope_parameters", None) or {}
    rescales = (
        rope.get("rope_type") == "longrope" and longest > rope["original_max_position_embeddings"]
    )
    return (
        model.is_backend_compatible()
        and needed <= set(signature(model.forward).parameters)
        and not (rescales or getattr(config, "alibi", False))
        and all(
            type(layer) in (DynamicLayer, DynamicSlidingWindowLayer)
            and getattr(layer, "sliding_window", longest) >= longest
            for layer in DynamicCache(config=model.config).layers
        )
    )


class PrefixTree:
    """Computes each node of the sequences' prefix tree once.

    Sorted sequences walk the tree depth first. A pass lays their new tokens end to end, under a
    mask that shows each token only its ancestors. The next pass keeps just the last sequence of
    the cache, since no later one can share more with an earlier one than it does with that.
    """

    def __init__(self, model: PreTrainedModel) -> None:
        self._model = model
        self._cache: Any = DynamicCache()
        self._last: Tokens = ()
        self._last_slots: list[int] = []

    def grow(
        self, sequences: Sequence[Tokens], start: int, tokens: int, rows: int = sys.maxsize
    ) -> tuple[Tensor, Tensor]:
        """For as many sequences from `start` on as fit: the logits, and the slots each can see."""
        for layer in self._cache.layers:
            layer.keys, layer.values = (
                t[:, :, self._last_slots] for t in (layer.keys, layer.values)
            )
        # Slots number the cached tokens and then the new ones; `path` holds a sequence's slots.
        cached = len(self._last)
        path, previous = list(range(cached)), self._last
        ids: list[int] = []
        positions: list[int] = []
        wanted: list[int] = []
        # Depth first, a token's descendants are the slots from its own up to its `reach`.
        reach = [sys.maxsize] * cached
        for sequence in sequences[start : start + min(rows, tokens + 1)]:
            shared = min(shared_length(previous, sequence), len(sequence) - 1)
            if ids and len(ids) + len(sequence) - shared > tokens:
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
        self._last, self._last_slots = previous, path

        slots = torch.arange(len(reach), device=self._model.device)
        queries = slots[cached:, None]
        seen = (slots <= queries) & (queries < torch.tensor(reach, device=slots.device))
        return self.run(ids, positions, seen, wanted), seen[wanted]

    def run(self, ids: list[int], positions: list[int], seen: Tensor, wanted: list[int]) -> Tensor:
        """Add tokens to the cache. `seen` has a row for each, over the old slots and the new."""
        device = self._model.device
        mask = torch.zeros(seen.shape, dtype=self._model.dtype, device=device)
        output = self._model(
            torch.tensor([ids], device=device),
            attention_mask=mask.masked_fill_(~seen, torch.finfo(mask.dtype).min)[None, None],
            position_ids=torch.tensor([positions], device=device),
            cache=self._cache,
            use_cache=True,
            logits_to_keep=torch.tensor(wanted, device=device),
        )
        logits: Tensor = output.logits[0]
        return logits

"""A walk for models whose layers are attention. Each shared prefix is computed and stored once.

Sorted sequences visit their prefix tree depth first. A pass lays their new tokens end to end, under
a mask that shows each token only its ancestors. Tokens that the caller follows join the next pass,
so that passes stay full. A slot is one token's place in the cache.
"""

from collections.abc import Iterator
from inspect import signature
from itertools import chain, pairwise
from typing import Any, Generic

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import DynamicCache, PreTrainedModel

from earcore.models.local.delta_rule import DeltaLayers, delta_layers
from earcore.models.local.tokens import shared_length
from earcore.models.local.walking import Item, Starts, Step, cache_keyword

Flags = NDArray[np.bool_]
Numbers = NDArray[np.int64]
_ATTENTION = {"full_attention", "sliding_attention", "linear_attention"}


def suits_prefix_tree(model: PreTrainedModel) -> bool:
    """Whether every layer takes its mask and its positions from the caller."""
    config = model.config.get_text_config()
    recurrent = sum(hasattr(own, "conv_states") for own in DynamicCache(config=model.config).layers)
    return bool(
        (model.is_backend_compatible() or recurrent)
        and cache_keyword(model)
        and {"position_ids", "logits_to_keep"} <= set(signature(model.forward).parameters)
        and not getattr(config, "alibi", False)
        and not getattr(config, "attention_chunk_size", None)
        and _layer_types(config) <= _ATTENTION
        and recurrent == len(delta_layers(model))
    )


def _layer_types(config: Any) -> set[str]:
    usual = "sliding_attention" if getattr(config, "sliding_window", None) else "full_attention"
    return set(getattr(config, "layer_types", None) or [usual])


def walk_prefix_tree(
    model: PreTrainedModel, starts: Starts[Item], tokens: int
) -> Iterator[Step[Item]]:
    return _PrefixTree(model, starts, tokens).steps()


class _PrefixTree(Generic[Item]):
    def __init__(self, model: PreTrainedModel, starts: Starts[Item], tokens: int) -> None:
        self._model, self._starts = model, starts
        self._cache, self._cache_keyword = DynamicCache(), str(cache_keyword(model))
        self._config = model.config.get_text_config()
        self._layer_types = _layer_types(self._config)
        self._recurrent = DeltaLayers(model)
        # Attention costs a pass's tokens times its slots, so both are kept small.
        self._most_tokens, self._most_slots = max(1, tokens // 4), 2 * tokens
        # Each followed token needs logits over the whole vocabulary.
        self._most_followed = max(1, tokens // 8)
        sequences = [ids for ids, _ in starts]
        # A sequence adds at least its last token, since its logits are read there.
        shared = (min(shared_length(a, b), len(b) - 1) for a, b in pairwise(sequences))
        self._shared = np.array([0, *shared])
        self._added = np.array([len(ids) for ids in sequences]) - self._shared
        self._total_added = np.concatenate([[0], self._added.cumsum()])
        self._next_start = 0
        self._positions: Numbers = np.zeros(0, np.int64)
        """Of each slot."""
        self._last_start: Flags = np.zeros(0, bool)
        """The slots of the last start. A later one shares no more with any other."""
        self._waiting: list[tuple[int, Item]] = []
        self._waiting_sees: Flags = np.zeros((0, 0), bool)
        """For each followed token that is not yet computed, the slots of its ancestors."""

    def steps(self) -> Iterator[Step[Item]]:
        while self._waiting or self._next_start < len(self._starts):
            self._drop_unneeded_slots()
            step, sees = self._run_pass()
            yield step
            self._waiting += [(token, item) for _, token, item in step.followed]
            parents = sees[[row for row, _, _ in step.followed]]
            self._waiting_sees = np.concatenate([self._widened(self._waiting_sees), parents])

    def _drop_unneeded_slots(self) -> None:
        kept = np.flatnonzero(self._last_start | self._waiting_sees.any(0))
        if len(kept) == len(self._positions):
            return
        self._positions, self._last_start = self._positions[kept], self._last_start[kept]
        self._waiting_sees = self._waiting_sees[:, kept]
        slots = torch.from_numpy(kept).to(self._model.device)
        self._recurrent.keep(slots)
        layers: list[Any] = self._cache.layers
        for layer in (layer for layer in layers if layer.keys is not None):
            layer.keys, layer.values = (
                states.index_select(-2, slots.to(states.device))
                for states in (layer.keys, layer.values)
            )

    def _run_pass(self) -> tuple[Step[Item], Flags]:
        """Followed tokens come first, then new starts. Also gives the slots that each row sees."""
        cached, count = len(self._positions), min(len(self._waiting), self._most_followed)
        followed, self._waiting = self._waiting[:count], self._waiting[count:]
        ancestors, self._waiting_sees = np.split(self._waiting_sees, [count])
        chosen = self._choose_starts(count)
        starts, shared, added = self._starts[chosen], self._shared[chosen], self._added[chosen]
        ends = added.cumsum()
        # For each of the starts' new tokens: which start adds it, and at which position.
        owners = np.repeat(np.arange(len(starts)), added)
        positions = np.arange(len(owners)) + (shared + added - ends)[owners]

        size = count + len(owners)
        sees = np.zeros((size, cached + size), bool)
        sees[:count, :cached] = ancestors
        sees[range(count), range(cached, cached + count)] = True
        # Sorted sequences share the least that any two neighbours between them do.
        within_last = self._positions < np.minimum.accumulate(shared)[:, None]
        sees[count:, :cached] = (within_last & self._last_start)[owners]
        is_later = np.arange(len(starts))[:, None] > owners
        in_common = np.minimum.accumulate(np.where(is_later, shared[:, None], 2**62))
        sees[count:, cached + count :] = np.tril((positions < in_common)[owners])

        self._positions = np.concatenate([self._positions, ancestors.sum(1), positions])
        self._last_start = sees[-1] if starts else self._widened(self._last_start)
        tails = (ids[at:] for (ids, _), at in zip(starts, shared.tolist(), strict=True))
        ids = [*(token for token, _ in followed), *chain.from_iterable(tails)]
        read = np.concatenate([np.arange(count), count + ends - 1])
        items = [item for _, item in followed] + [item for _, item in starts]
        return Step(items, self._logits(ids, sees, read)), sees[read]

    def _choose_starts(self, followed: int) -> slice:
        """As many as fit beside the followed tokens, and at least one if there are none."""
        first, room = self._next_start, self._most_tokens - followed
        if followed:
            # New starts would only lengthen the queue, and the cache with it.
            room = 0 if self._waiting else min(room, self._most_slots - len(self._positions))
        fitting = np.searchsorted(self._total_added, self._total_added[first] + room, "right") - 1
        self._next_start = max(int(fitting), first + (not followed))
        return slice(first, self._next_start)

    def _widened(self, flags: Flags) -> Flags:
        """With a column for each of the slots that were added since."""
        wide = np.zeros((*flags.shape[:-1], len(self._positions)), bool)
        wide[..., : flags.shape[-1]] = flags
        return wide

    def _logits(self, ids: list[int], sees: Flags, read: Numbers) -> Tensor:
        device = self._model.device
        positions = torch.from_numpy(self._positions).to(device)
        visible = torch.from_numpy(sees).to(device)
        with self._recurrent.on_tree(visible, positions):
            output = self._model(
                torch.tensor([ids], device=device),
                attention_mask=self._masks(visible, positions),
                position_ids=positions[None, -len(ids) :],
                use_cache=True,
                logits_to_keep=torch.from_numpy(read),
                **{self._cache_keyword: self._cache},
            )
        logits: Tensor = output.logits[0]
        return logits

    def _masks(self, sees: Tensor, positions: Tensor) -> Tensor | dict[str, Tensor | None] | None:
        """One mask, or one for each type of layer."""
        masks: dict[str, Tensor | None] = dict.fromkeys(self._layer_types)
        if "full_attention" in masks:
            masks["full_attention"] = self._additive(sees)
        if "sliding_attention" in masks:
            is_near = positions > positions[-len(sees) :, None] - self._config.sliding_window
            masks["sliding_attention"] = self._additive(sees & is_near)
        return masks if len(masks) > 1 else masks.popitem()[1]

    def _additive(self, sees: Tensor) -> Tensor:
        """Eager attention would silently misread a mask of booleans."""
        dtype = self._model.dtype
        return (~sees).to(dtype).mul_(torch.finfo(dtype).min)[None, None]

"""A walk for models whose layers are attention. Each shared prefix is computed and stored once.

Sorted sequences visit their prefix tree depth first. A pass lays their new tokens end to end, under
a mask that shows each token only its ancestors. Tokens that the caller follows join the next pass,
so that passes stay full.

A slot is one token's place in the cache. A path lists a sequence's slots by position, and repeats
the last one to fill its row. Masks are made from paths on the model's device, since a GPU would
wait for masks made by the host.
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
from earcore.models.local.skipping import last_dense_block, only_at
from earcore.models.local.tokens import shared_length
from earcore.models.local.walking import Item, Starts, Step, cache_keyword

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
        self._recurrent, self._last_block = DeltaLayers(model), last_dense_block(model)
        # The last layer of such a model is on another device than its input.
        self._is_spread = len(set(getattr(model, "hf_device_map", {}).values())) > 1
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
        self._last_start: Numbers = np.zeros((0, max(map(len, sequences))), np.int64)
        """The last start's path, if there was one. A later start shares no more with any other."""
        self._waiting: list[tuple[int, Item]] = []
        self._waiting_paths: Numbers = self._last_start
        """For each followed token that is not yet computed, the path of its parent."""

    def steps(self) -> Iterator[Step[Item]]:
        while self._waiting or self._next_start < len(self._starts):
            self._drop_unneeded_slots()
            step, paths = self._run_pass()
            yield step
            self._waiting += [(token, item) for _, token, item in step.followed]
            parents = paths[[row for row, _, _ in step.followed]]
            self._waiting_paths = _stacked(self._waiting_paths, parents)

    def _drop_unneeded_slots(self) -> None:
        is_kept = np.zeros(len(self._positions), bool)
        is_kept[self._last_start] = is_kept[self._waiting_paths] = True
        if is_kept.all():
            return
        renumbered, self._positions = is_kept.cumsum() - 1, self._positions[is_kept]
        self._last_start = renumbered[self._last_start]
        self._waiting_paths = renumbered[self._waiting_paths]
        slots = self._on_device(np.flatnonzero(is_kept))
        self._recurrent.keep(slots)
        layers: list[Any] = self._cache.layers
        for layer in (layer for layer in layers if layer.keys is not None):
            layer.keys, layer.values = (
                states.index_select(-2, slots.to(states.device))
                for states in (layer.keys, layer.values)
            )

    def _run_pass(self) -> tuple[Step[Item], Numbers]:
        """Followed tokens come first, then new starts. Also gives the path of each row."""
        count = min(len(self._waiting), self._most_followed)
        followed, self._waiting = self._waiting[:count], self._waiting[count:]
        parents, self._waiting_paths = np.split(self._waiting_paths, [count])
        chosen = self._choose_starts(count)
        starts, shared = self._starts[chosen], self._shared[chosen].tolist()
        paths = _stacked(self._add_followed(parents), self._add_starts(chosen))
        tails = (ids[at:] for (ids, _), at in zip(starts, shared, strict=True))
        ids = [*(token for token, _ in followed), *chain.from_iterable(tails)]
        added = np.concatenate([np.ones(count, np.int64), self._added[chosen]])
        items = [item for _, item in followed] + [item for _, item in starts]
        return Step(items, self._logits(ids, paths, added)), paths

    def _add_followed(self, parents: Numbers) -> Numbers:
        """Give a slot to one more token after each of these paths, and return their paths."""
        positions = self._positions[parents[:, -1]] + 1
        slots = len(self._positions) + np.arange(len(parents))
        self._positions = np.concatenate([self._positions, positions])
        parents = _widened(parents, positions.max(initial=0) + 1)
        return np.where(np.arange(parents.shape[1]) < positions[:, None], parents, slots[:, None])

    def _add_starts(self, chosen: slice) -> Numbers:
        """Give slots to the starts' new tokens, and return their paths."""
        shared, added = self._shared[chosen, None], self._added[chosen, None]
        # Each start's first new slot, counted from the first of all.
        offsets = added.cumsum(0) - added
        places = np.arange(self._last_start.shape[1])
        own = len(self._positions) + offsets + np.minimum(places - shared, added - 1)
        # Slots only grow, so the running maximum hands on what a start shares with the one before.
        new = np.concatenate([self._last_start, np.where(places < shared, 0, own)])
        paths = np.maximum.accumulate(new)
        positions = np.arange(added.sum()) + np.repeat(shared - offsets, added[:, 0])
        self._positions = np.concatenate([self._positions, positions])
        first, self._last_start = len(self._last_start), paths[-1:]
        return paths[first:]

    def _choose_starts(self, followed: int) -> slice:
        """As many as fit beside the followed tokens, and at least one if there are none."""
        first, room = self._next_start, self._most_tokens - followed
        if followed:
            # New starts would only lengthen the queue, and the cache with it.
            room = 0 if self._waiting else min(room, self._most_slots - len(self._positions))
        fitting = np.searchsorted(self._total_added, self._total_added[first] + room, "right") - 1
        self._next_start = max(int(fitting), first + (not followed))
        return slice(first, self._next_start)

    def _logits(self, ids: list[int], paths: Numbers, added: Numbers) -> Tensor:
        """After the last token of each path, which has `added` new tokens."""
        positions = self._on_device(self._positions[-len(ids) :])
        owners = self._on_device(np.repeat(np.arange(len(paths)), added))
        places = torch.arange(paths.shape[1], device=positions.device).minimum(positions[:, None])
        ancestors = self._on_device(paths)[owners[:, None], places]
        read = self._on_device(added.cumsum() - 1)
        with (
            self._recurrent.on_tree(ancestors, positions, len(self._positions)),
            only_at(read, len(ids), self._last_block),
        ):
            output = self._model(
                self._on_device(np.array([ids])),
                attention_mask=self._masks(ancestors, positions),
                position_ids=positions[None],
                use_cache=True,
                logits_to_keep=read.tolist() if self._is_spread else read,
                **{self._cache_keyword: self._cache},
            )
        logits: Tensor = output.logits[0]
        return logits

    def _masks(
        self, ancestors: Tensor, positions: Tensor
    ) -> Tensor | dict[str, Tensor | None] | None:
        """One mask, or one for each type of layer. `ancestors` has each new token's path."""
        masks: dict[str, Tensor | None] = dict.fromkeys(self._layer_types)
        if "full_attention" in masks:
            masks["full_attention"] = self._mask_showing(ancestors)
        if "sliding_attention" in masks:
            places = torch.arange(ancestors.shape[1], device=positions.device)
            is_near = places > positions[:, None] - self._config.sliding_window
            near = ancestors.where(is_near, ancestors[:, -1:])
            masks["sliding_attention"] = self._mask_showing(near)
        return masks if len(masks) > 1 else masks.popitem()[1]

    def _mask_showing(self, slots: Tensor) -> Tensor:
        """Additive, since eager attention would silently misread a mask of booleans."""
        dtype, width = self._model.dtype, len(self._positions)
        # A GPU's attention would copy a mask in every layer, unless its rows are so aligned.
        shape = len(slots), -(-width // 16) * 16
        hidden = slots.new_full(shape, torch.finfo(dtype).min, dtype=dtype)
        return hidden.scatter_(1, slots, 0)[None, None, :, :width]

    def _on_device(self, numbers: Numbers) -> Tensor:
        return torch.from_numpy(numbers).to(self._model.device)


def _widened(paths: Numbers, width: int) -> Numbers:
    return paths[:, np.arange(max(width, paths.shape[1])).clip(max=paths.shape[1] - 1)]


def _stacked(first: Numbers, second: Numbers) -> Numbers:
    return np.concatenate([_widened(first, second.shape[1]), _widened(second, first.shape[1])])

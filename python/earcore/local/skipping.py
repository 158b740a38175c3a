"""Sparing a padded batch's linear layers the tokens that cannot reach the output.

Those are the padding and, in the last layer of most classifiers, all tokens but the first. One
backward pass shows which they are for each layer, so no architecture needs code of its own.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn


def skip_idle_tokens(model: nn.Module, sample: Mapping[str, Tensor]) -> None:
    """`sample` is a batch of a few rows, unlike their length in number, and one of them padded."""
    reach = _reach(model, sample)
    batch = _Batch()
    model.register_forward_pre_hook(batch.begin, with_kwargs=True)
    for layer, reaches in reach.items():
        if reaches[:, 0].any() and not reaches[sample["attention_mask"] == 0].any():
            skip = _Skip(batch, only_first=not reaches[:, 1:].any())
            layer.register_forward_pre_hook(skip.gather)
            layer.register_forward_hook(skip.scatter)


def _reach(model: nn.Module, sample: Mapping[str, Tensor]) -> dict[nn.Module, Tensor]:
    """For each linear layer that runs on every token, the tokens at which its output matters."""
    calls: list[tuple[nn.Module, Tensor]] = []

    def record(layer: nn.Module, _: object, output: Tensor) -> Tensor:
        if output.shape[:-1] == sample["attention_mask"].shape:
            calls.append((layer, output.requires_grad_()))
        # A model may change the output in place.
        return output.clone()

    hooks = [m.register_forward_hook(record) for m in model.modules() if type(m) is nn.Linear]
    with torch.enable_grad():
        logits = model(**sample).logits
        for hook in hooks:
            hook.remove()
        if not calls:
            return {}
        outputs = [output for _, output in calls]
        slopes = torch.autograd.grad(logits.square().sum(), outputs, materialize_grads=True)
    reach: dict[nn.Module, Any] = defaultdict(bool)
    for (layer, _), slope in zip(calls, slopes, strict=True):
        reach[layer] |= (slope != 0).any(-1)
    return reach


class _Batch:
    """The places of the current batch's real tokens and of its first tokens, row after row."""

    def begin(self, _: nn.Module, __: object, inputs: Mapping[str, Tensor]) -> None:
        mask = inputs["attention_mask"]
        self.shape = mask.shape
        self.firsts = torch.arange(0, mask.numel(), mask.shape[1], device=mask.device)
        real = mask.flatten().nonzero()[:, 0]
        # Copying costs more than a little padding does.
        self.real = real if len(real) < 0.95 * mask.numel() else None


class _Skip:
    def __init__(self, batch: _Batch, *, only_first: bool) -> None:
        self._batch, self._only_first = batch, only_first
        self._places: Tensor | None = None

    def gather(self, _: nn.Module, inputs: tuple[Tensor]) -> Tensor | None:
        places = self._batch.firsts if self._only_first else self._batch.real
        self._places = places if inputs[0].shape[:-1] == self._batch.shape else None
        return (
            None if self._places is None else inputs[0].flatten(0, 1).index_select(0, self._places)
        )

    def scatter(self, _: nn.Module, __: object, output: Tensor) -> Tensor | None:
        if self._places is None:
            return None
        whole = output.new_zeros(self._batch.shape.numel(), output.shape[-1])
        return whole.index_copy_(0, self._places, output).unflatten(0, self._batch.shape)

"""From next-token probabilities to options' scores, where an option is the sum of its spellings."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import torch
from torch import Tensor
from transformers import PreTrainedModel

from earcore.models.local.tokens import Tokens

# Stands for "any token that ends the answer" among a node's next tokens.
END = -1

Node = TypeVar("Node", bound=Hashable)


class SpellingTree(Generic[Node]):
    """A node is a place at which the model predicts, and a spelling some steps from nodes."""

    def __init__(self, options: Sequence[Sequence[Sequence[tuple[Node, int]]]]) -> None:
        spellings = [steps for option in options for steps in option]
        order: list[Any] = sorted({step for steps in spellings for step in steps})
        self.nodes: dict[Node, list[int]] = defaultdict(list)
        """In order, each with the tokens whose probabilities are needed there."""
        for node, token in order:
            self.nodes[node].append(token)
        place, width = {step: i for i, step in enumerate(order)}, max(map(len, spellings))
        padding = [len(order)] * width
        self._places = torch.tensor(
            [[*map(place.get, steps), *padding][:width] for steps in spellings]
        )
        self._sizes = [len(option) for option in options]

    @classmethod
    def left_to_right(cls, options: Sequence[set[Tokens]], with_end: bool) -> Self:
        """A node is the tokens so far. `with_end` keeps `1` from a share of `10`."""

        def steps(ids: Tokens) -> list[Any]:
            return [(ids[:i], token) for i, token in enumerate((*ids, END) if with_end else ids)]

        return cls([[steps(ids) for ids in sorted(option)] for option in options])

    def scores(self, picked: Mapping[Node, Tensor]) -> Tensor:
        """Each option's log-probability, from those of each node's tokens in the last dimension."""
        steps = torch.cat([picked[node] for node in self.nodes], -1).cpu().double()
        spellings = torch.nn.functional.pad(steps, (0, 1))[..., self._places].sum(-1)
        return torch.stack(
            [option.logsumexp(-1) for option in spellings.split(self._sizes, -1)], -1
        )


class Picker:
    """Takes a node's tokens, END among them, out of log-probabilities over the vocabulary."""

    def __init__(self, model: PreTrainedModel, tokenizer: Any) -> None:
        self._model, self._tokenizer = model, tokenizer

    def __call__(self, logprobs: Tensor, tokens: list[int]) -> Tensor:
        picked = logprobs[..., tokens]
        if tokens[0] == END:
            goes_on = self._continues.clone()
            # `1` does not end at the comma of `1,000`, if that is an option too.
            goes_on[tokens[1:]] = True
            picked[..., 0] = logprobs.masked_fill(goes_on, -torch.inf).logsumexp(-1)
        return picked

    @cached_property
    def _continues(self) -> Tensor:
        """Which tokens carry on a word or a number."""
        size = self._model.config.get_text_config(decoder=True).vocab_size
        vocabulary = self._tokenizer.get_vocab().items()
        inner = [i for piece, i in vocabulary if i < size and re.match("[A-Za-z0-9-]", piece)]
        continues = torch.zeros(size, dtype=torch.bool, device=self._model.device)
        continues[inner] = True
        return continues

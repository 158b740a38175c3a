"""The log-probability that a causal model gives to each option as a prompt's continuation."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from transformers import PreTrainedModel

from earcore.local.passes import Passes
from earcore.local.spelling_tree import Picker, SpellingTree
from earcore.local.tokens import Tokens, encode_bare, shared_length

# How many next-token distributions are planned, and their prompts then reported, at a time.
_WINDOW = 512
# Prompts that agree in this many final tokens are taken to tokenise an option alike.
_TAIL = 4


class OptionScorer:
    """A spelling is appended to the prompt as it stands, so it brings its own leading space."""

    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: Any,
        spellings: Sequence[Sequence[str]],
        *,
        with_end: bool,
        opening: Tokens,
        batch_tokens: int,
    ) -> None:
        self._tokenizer, self._opening = tokenizer, opening
        self._spellings, self._with_end = spellings, with_end
        self._passes, self._pick = Passes(model, batch_tokens), Picker(model, tokenizer)
        self._plans: dict[tuple[Tokens, str], tuple[int, SpellingTree[Tokens]]] = {}

    def run(self, prompts: Sequence[str]) -> Iterator[tuple[int, list[float]]]:
        """Yield each prompt's position and its options' log-probabilities, as they are ready."""
        order = sorted(range(len(prompts)), key=prompts.__getitem__)
        start = 0
        while start < len(order):
            nodes = len(self._plan(prompts[order[start]])[1].nodes)
            window = order[start : start + max(1, _WINDOW // nodes)]
            yield from zip(window, self._score([prompts[i] for i in window]), strict=True)
            start += len(window)

    def _encode(self, texts: Sequence[str]) -> list[Tokens]:
        return [self._opening + ids for ids in encode_bare(self._tokenizer, texts)]

    def _plan(self, prompt: str) -> tuple[Tokens, SpellingTree[Tokens]]:
        """The prompt's tokens up to where the options begin, and how to go on from there."""
        stem = prompt.rstrip(" ")
        (tokens,) = self._encode([stem])
        key = tokens[-_TAIL:], prompt[len(stem) :]
        if key not in self._plans:
            joined = [self._encode([prompt + text for text in texts]) for texts in self._spellings]
            # A token of the prompt that merges with some option belongs to the options.
            kept = min(
                min(shared_length(tokens, ids), len(ids) - 1) for own in joined for ids in own
            )
            options = [{ids[kept:] for ids in own} for own in joined]
            self._plans[key] = (
                len(tokens) - kept,
                SpellingTree.left_to_right(options, self._with_end),
            )
        dropped, tree = self._plans[key]
        return tokens[: len(tokens) - dropped], tree

    @torch.inference_mode()
    def _score(self, prompts: list[str]) -> list[list[float]]:
        planned = [self._plan(prompt) for prompt in prompts]
        needs = defaultdict(list)
        for row, (context, tree) in enumerate(planned):
            for node in tree.nodes:
                needs[context + node].append((row, node))
        picked: list[dict[Tokens, torch.Tensor]] = [{} for _ in prompts]
        for sequence, logprobs in self._passes.logprobs(needs):
            for row, node in needs[sequence]:
                picked[row][node] = self._pick(logprobs, planned[row][1].nodes[node])
        return [tree.scores(own).tolist() for (_, tree), own in zip(planned, picked, strict=True)]

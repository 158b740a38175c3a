"""The log-probability that a causal model gives to each option as a prompt's continuation."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import torch
from transformers import PreTrainedModel

from earcore.models.local.batching import Batches
from earcore.models.local.passes import Passes
from earcore.models.local.spelling_tree import Picker, SpellingTree
from earcore.models.local.tokens import Tokens, encode_bare, shared_length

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
        # How many next-token distributions are planned, and their prompts then reported, at a time.
        self._window = batch_tokens
        self._plans: dict[tuple[Tokens, str], tuple[int, SpellingTree[Tokens]]] = {}

    def run(self, prompts: Sequence[str]) -> Batches[list[float]]:
        """Yield each prompt's position and its options' log-probabilities, as they are ready."""
        order = sorted(range(len(prompts)), key=prompts.__getitem__)
        for start in range(0, len(order), self._window):
            window = order[start : start + self._window]
            stems = self._encode([prompts[i].rstrip(" ") for i in window])
            planned = [
                (i, *self._plan(prompts[i], ids)) for i, ids in zip(window, stems, strict=True)
            ]
            for tree, group in groupby(planned, itemgetter(2)):
                positions, contexts, _ = zip(*group, strict=True)
                step = max(1, self._window // len(tree.nodes))
                for at in range(0, len(contexts), step):
                    scores = self._score(contexts[at : at + step], tree)
                    yield list(zip(positions[at : at + step], scores, strict=True))

    def _encode(self, texts: Sequence[str]) -> list[Tokens]:
        return [self._opening + ids for ids in encode_bare(self._tokenizer, texts)]

    def _plan(self, prompt: str, tokens: Tokens) -> tuple[Tokens, SpellingTree[Tokens]]:
        """The prompt's tokens up to where the options begin, and how to go on from there."""
        key = tokens[-_TAIL:], prompt[len(prompt.rstrip(" ")) :]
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
    def _score(self, contexts: Sequence[Tokens], tree: SpellingTree[Tokens]) -> list[list[float]]:
        needs = defaultdict(list)
        for row, context in enumerate(contexts):
            for node in tree.nodes:
                needs[context + node].append((row, node))
        picked = {node: torch.empty(len(contexts), len(own)) for node, own in tree.nodes.items()}
        for sequences, logprobs in self._passes.logprobs(needs):
            # A node's rows are picked together, since a GPU is waited for each time.
            places = defaultdict(list)
            for at, sequence in enumerate(sequences):
                for row, node in needs[sequence]:
                    places[node].append((at, row))
            for node, own in places.items():
                sources, rows = torch.tensor(own).unbind(1)
                picked[node][rows] = self._pick(logprobs[sources], tree.nodes[node]).cpu()
        return tree.scores(picked).tolist()

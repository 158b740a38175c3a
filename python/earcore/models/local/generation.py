"""Greedy generation."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from earcore.models.local.batching import Batches
from earcore.models.local.encoder_decoder import encoded_batches
from earcore.models.local.passes import PrefixTree, can_share_prefixes, of_one_length
from earcore.models.local.tokens import Tokens, encode_bare, require_window

# A checkpoint's own settings may ask for anything.
_GREEDY = {"do_sample": False, "num_beams": 1, "repetition_penalty": 1.0, "no_repeat_ngram_size": 0}


class Generator:
    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: Any,
        *,
        max_tokens: int,
        opening: Tokens,
        batch_tokens: int,
    ) -> None:
        self._model, self._tokenizer, self._opening = model, tokenizer, opening
        self._most, self._tokens = max_tokens, batch_tokens
        ends = model.generation_config.eos_token_id
        self._ends = {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {
            None
        }

    def run(self, prompts: Sequence[str]) -> Batches[list[int]]:
        """Yield each prompt's position and its new tokens, without the one that ends them."""
        if self._model.config.is_encoder_decoder:
            for batch, ids, real in encoded_batches(
                self._model, self._tokenizer, prompts, self._tokens
            ):
                yield list(zip(batch, self._generate(ids, real, 1), strict=True))
            return
        positions = defaultdict(list)
        for i, bare in enumerate(encode_bare(self._tokenizer, prompts)):
            positions[self._opening + bare].append(i)
        longest = max(map(len, positions)) + self._most
        require_window(self._model, longest, f"a prompt with {self._most:,} tokens of reply")
        is_shared = can_share_prefixes(self._model, longest)
        for replies in (self._shared if is_shared else self._plain)(sorted(positions)):
            yield [(i, reply) for prompt, reply in replies for i in positions[prompt]]

    def _shared(self, prompts: list[Tokens]) -> Iterator[list[tuple[Tokens, list[int]]]]:
        tree, start = PrefixTree(self._model), 0
        while start < len(prompts):
            replies = self._in_tree(tree, prompts, start)
            yield list(zip(prompts[start : start + len(replies)], replies, strict=True))
            start += len(replies)

    @torch.inference_mode()
    def _in_tree(self, tree: PrefixTree, prompts: list[Tokens], start: int) -> list[list[int]]:
        """Replies grow as branches of the prefix tree, so a prefix is also stored only once."""
        # Each token attends over the slots of all replies, so long replies go in smaller batches.
        rows = max(1, min(self._tokens // 16, 4 * self._tokens // self._most))
        logits, seen = tree.grow(prompts, start, self._tokens, rows)
        replies: list[list[int]] = [[] for _ in logits]
        growing = list(range(len(replies)))
        for step in range(self._most):
            chosen = logits.argmax(-1).tolist()
            kept = [i for i, token in enumerate(chosen) if token not in self._ends]
            growing, ids = [growing[i] for i in kept], [chosen[i] for i in kept]
            for row, token in zip(growing, ids, strict=True):
                replies[row].append(token)
            if not growing or step == self._most - 1:
                break
            itself = torch.eye(len(kept), dtype=torch.bool, device=seen.device)
            seen = torch.cat([seen[kept], itself], 1)
            positions = [len(prompts[start + row]) + step for row in growing]
            logits = tree.run(ids, positions, seen, list(range(len(ids))))
        return replies

    def _plain(self, prompts: list[Tokens]) -> Iterator[list[tuple[Tokens, list[int]]]]:
        for batch in of_one_length(prompts, 4 * self._tokens):
            ids = torch.tensor(batch, device=self._model.device)
            yield list(
                zip(batch, self._generate(ids, torch.ones_like(ids), ids.shape[1]), strict=True)
            )

    def _generate(self, ids: Tensor, real: Tensor, given: int) -> list[list[int]]:
        ends = sorted(self._ends)
        output = self._model.generate(  # type: ignore[operator]
            ids,
            attention_mask=real,
            max_new_tokens=self._most,
            eos_token_id=ends or None,
            pad_token_id=min(ends, default=0),
            **_GREEDY,
        )
        return [
            list(takewhile(lambda token: token not in ends, row))
            for row in output[:, given:].tolist()
        ]

"""Choosing among options by how likely a causal model finds each whole filled sentence."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import torch
from transformers import PreTrainedModel

from earcore.models.local.batching import Batches
from earcore.models.local.passes import Passes
from earcore.models.local.tokens import Tokens, encode_bare, opening_tokens

_WINDOW = 2048  # filled sentences


class SentenceScorer:
    """`fill` puts a spelling into a sentence."""

    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: Any,
        spellings: Sequence[Sequence[str]],
        fill: Callable[[str, str], str],
        batch_tokens: int,
    ) -> None:
        self._tokenizer, self._spellings, self._fill = tokenizer, spellings, fill
        self._passes = Passes(model, batch_tokens)
        # The first word needs something to be predicted from.
        start = next(
            (i for i in (tokenizer.bos_token_id, tokenizer.eos_token_id) if i is not None), 0
        )
        self._opening = opening_tokens(tokenizer) or (start,)

    def run(self, sentences: Sequence[str]) -> Batches[list[float]]:
        """Yield each position and the options' log-probabilities, given that it is one of them."""
        order = sorted(range(len(sentences)), key=sentences.__getitem__)
        step = max(1, _WINDOW // sum(map(len, self._spellings)))
        for start in range(0, len(order), step):
            window = order[start : start + step]
            yield list(zip(window, self._score([sentences[i] for i in window]), strict=True))

    @torch.inference_mode()
    def _score(self, sentences: list[str]) -> list[list[float]]:
        texts = [self._fill(s, text) for s in sentences for text in chain(*self._spellings)]
        filled = [self._opening + ids for ids in encode_bare(self._tokenizer, texts)]
        follows: dict[Tokens, set[int]] = defaultdict(set)
        for ids in filled:
            for end in reversed(range(len(self._opening), len(ids))):
                is_known = ids[:end] in follows
                follows[ids[:end]].add(ids[end])
                if is_known:
                    break
        picked: dict[Tokens, float] = {}
        for prefixes, logprobs in self._passes.logprobs(follows):
            steps = [(i, token) for i, prefix in enumerate(prefixes) for token in follows[prefix]]
            found = logprobs[torch.tensor(steps).unbind(1)].tolist()
            picked.update(zip(((*prefixes[i], token) for i, token in steps), found, strict=True))
        totals = {self._opening: 0.0}
        for ids in sorted(picked, key=len):
            totals[ids] = totals[ids[:-1]] + picked[ids]
        scores = torch.tensor([totals[ids] for ids in filled], dtype=torch.float64).view(
            len(sentences), -1
        )
        options = scores.split([len(option) for option in self._spellings], -1)
        return (
            torch.stack([option.logsumexp(-1) for option in options], -1).log_softmax(-1).tolist()
        )

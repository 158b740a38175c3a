"""The log-probability that an encoder-decoder model gives to each option as its reply."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from earcore.models.local.batching import Batches, by_length, padded
from earcore.models.local.spelling_tree import Picker, SpellingTree
from earcore.models.local.tokens import Tokens, encode_bare, require_window

_WINDOW = 4096


def encoded_batches(
    model: PreTrainedModel, tokenizer: Any, prompts: Sequence[str], batch_tokens: int
) -> Iterator[tuple[list[int], Tensor, Tensor]]:
    """Positions of prompts, their tokens, and which of those are real."""
    for start in range(0, len(prompts), _WINDOW):
        encoded = tokenizer(list(prompts[start : start + _WINDOW]), verbose=False)["input_ids"]
        require_window(model, max(map(len, encoded)), tokenizer=tokenizer)
        # The decoder takes one token a prompt, and needs many prompts to keep busy.
        for batch in by_length([len(ids) for ids in encoded], 4 * batch_tokens):
            ids, real = padded([encoded[i] for i in batch], tokenizer.pad_token_id, model.device)
            yield [start + i for i in batch], ids, real.long()


class ReplyScorer:
    """Encodes each prompt once, and walks the tree of spellings with one cache."""

    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: Any,
        spellings: Sequence[Sequence[str]],
        *,
        with_end: bool,
        batch_tokens: int,
    ) -> None:
        self._model, self._tokenizer, self._tokens = model, tokenizer, batch_tokens
        options = [set(encode_bare(tokenizer, texts)) for texts in spellings]
        self._tree: SpellingTree[Tokens] = SpellingTree.left_to_right(options, with_end)
        self._pick, settings = Picker(model, tokenizer), model.generation_config
        first = settings.decoder_start_token_id, settings.forced_bos_token_id
        self._opening = [token for token in first if token is not None]

    def run(self, prompts: Sequence[str]) -> Batches[list[float]]:
        """Yield each prompt's position and its options' log-probabilities."""
        for batch, ids, real in encoded_batches(
            self._model, self._tokenizer, prompts, self._tokens
        ):
            yield list(zip(batch, self._score(ids, real).tolist(), strict=True))

    @torch.inference_mode()
    def _score(self, ids: Tensor, real: Tensor) -> Tensor:
        encoded = self._model.get_encoder()(input_ids=ids, attention_mask=real)
        cache, depth, picked = None, 0, {}
        # In order, each node is one token on from the last node or from one of its ancestors.
        for node, tokens in self._tree.nodes.items():
            if cache is not None and depth >= len(node):
                cache.self_attention_cache.crop(len(node) - 1 - depth)
            fed = torch.tensor([node[-1:] or self._opening], device=ids.device).expand(len(ids), -1)
            output = self._model(
                encoder_outputs=encoded,
                attention_mask=real,
                decoder_input_ids=fed,
                cache=cache,
                use_cache=True,
            )
            cache, depth = output.cache, len(node)
            picked[node] = self._pick(output.logits[:, -1].float().log_softmax(-1), tokens)
        return self._tree.scores(picked)

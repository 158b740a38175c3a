"""The log-probability that a masked model gives to each option in the mask's place."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from earcore.models.local.batching import Batches, by_length, padded
from earcore.models.local.skipping import skip_idle_tokens
from earcore.models.local.spelling_tree import SpellingTree
from earcore.models.local.tokens import Tokens, encode_bare, require_window

MASK = "<mask>"
_WINDOW = 2048  # sentences, each as often as it is run


class MaskFiller:
    """A masked model that computes its vocabulary's logits at one place in each row."""

    def __init__(self, model: PreTrainedModel, tokenizer: Any) -> None:
        self.model, self.tokenizer = model, tokenizer
        self._places = torch.tensor([2, 1], device=model.device)
        if head := model.get_output_embeddings():
            head.register_forward_pre_hook(lambda _, inputs: self._at_places(inputs[0]))
        if model.device.type == "cpu":
            sample = self._inputs(tokenizer(["It is a dry day.", "Go."])["input_ids"])
            skip_idle_tokens(model, sample, lambda: self._places, self._at_places)

    def logprobs(self, rows: Sequence[Sequence[int]], places: Sequence[int]) -> Tensor:
        self._places = torch.tensor(places, device=self.model.device)
        logits = self._at_places(self.model(**self._inputs(rows)).logits)
        return logits[:, 0].float().log_softmax(-1)

    def _inputs(self, rows: Sequence[Sequence[int]]) -> dict[str, Tensor]:
        ids, real = padded(rows, self.tokenizer.pad_token_id, self.model.device)
        return {"input_ids": ids, "attention_mask": real.long()}

    def _at_places(self, states: Tensor) -> Tensor:
        if states.shape[1] == 1:
            return states
        return states[torch.arange(len(states), device=states.device), self._places][:, None]


class MaskScorer:
    """A spelling of several tokens gets as many masks, which are filled from left to right."""

    def __init__(
        self, filler: MaskFiller, spellings: Sequence[Sequence[str]], batch_tokens: int
    ) -> None:
        self._filler, self._spellings, self._tokens = filler, spellings, batch_tokens

    def run(self, sentences: Sequence[str]) -> Batches[list[float]]:
        """Yield each sentence's position and its options' log-probabilities."""
        for gap in (" ", ""):
            own = [i for i, text in enumerate(sentences) if (f" {MASK}" in text) == bool(gap)]
            tree = self._tree(gap)
            step = max(1, _WINDOW // len(tree.nodes))
            for start in range(0, len(own), step):
                window = own[start : start + step]
                scores = self._score([sentences[i].replace(gap + MASK, MASK) for i in window], tree)
                yield list(zip(window, scores.tolist(), strict=True))

    def _tree(self, gap: str) -> SpellingTree[tuple[int, Tokens]]:
        """A node is a number of masks, and the tokens that fill the first of them."""
        tokenizer, options = self._filler.tokenizer, []
        for texts in self._spellings:
            spelled = sorted(set(encode_bare(tokenizer, [gap + text for text in texts])))
            known = [ids for ids in spelled if tokenizer.unk_token_id not in ids] or spelled
            options.append(
                [[((len(ids), ids[:i]), ids[i]) for i in range(len(ids))] for ids in known]
            )
        return SpellingTree(options)

    @torch.inference_mode()
    def _score(self, sentences: list[str], tree: SpellingTree[tuple[int, Tokens]]) -> Tensor:
        tokenizer, picked = self._filler.tokenizer, {}
        texts = [text.replace(MASK, tokenizer.mask_token) for text in sentences]
        encoded, mask = tokenizer(texts, verbose=False)["input_ids"], tokenizer.mask_token_id
        places = [ids.index(mask) for ids in encoded]
        for (masks, filled), tokens in tree.nodes.items():
            middle = [*filled, *[mask] * (masks - len(filled))]
            rows = [
                ids[:at] + middle + ids[at + 1 :] for ids, at in zip(encoded, places, strict=True)
            ]
            require_window(self._filler.model, max(map(len, rows)), tokenizer=tokenizer)
            picked[masks, filled] = found = torch.empty(len(rows), len(tokens))
            for batch in by_length([len(row) for row in rows], self._tokens):
                wanted = [places[i] + len(filled) for i in batch]
                found[batch] = self._filler.logprobs([rows[i] for i in batch], wanted)[
                    :, tokens
                ].cpu()
        return tree.scores(picked)

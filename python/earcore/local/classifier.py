"""A sequence classifier over pairs of sentences."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from earcore.errors import ModelError
from earcore.local.batching import by_length
from earcore.local.skipping import skip_idle_tokens

Pair = tuple[str, str]
Encoded = dict[str, list[int]]

CPU_TOKENS, GPU_TOKENS = 1024, 32_768
_SAMPLE = [("It rains.", "It is wet all over town."), ("Go.", "No.")]


class PairClassifier:
    def __init__(self, model: PreTrainedModel, tokenizer: Any) -> None:
        self.model, self.tokenizer = model, tokenizer
        if tokenizer.pad_token is None:
            tokenizer.pad_token = tokenizer.eos_token
            model.config.pad_token_id = tokenizer.pad_token_id
        # A GPU waits for its kernels to be launched, and skipping would launch more.
        if model.device.type == "cpu":
            skip_idle_tokens(model, self.collate(self.encode(_SAMPLE)))

    def encode(self, pairs: Sequence[Pair]) -> list[Encoded]:
        premises, hypotheses = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        columns = self.tokenizer(premises, hypotheses, split_special_tokens=True, verbose=False)
        positions = getattr(self.model.config, "max_position_embeddings", -1)
        window = min(n for n in (positions, self.tokenizer.model_max_length) if n > 0)
        for premise, ids in zip(premises, columns["input_ids"], strict=True):
            if len(ids) > window:
                raise ModelError(
                    f"the pair that begins {premise[:60]!r} takes {len(ids):,} tokens, and the "
                    f"model reads only {window}; shorten it or leave it out"
                )
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def collate(self, rows: Sequence[Encoded]) -> dict[str, Tensor]:
        batch = self.tokenizer.pad(list(rows), return_attention_mask=True, verbose=False)
        return {name: torch.tensor(ids, device=self.model.device) for name, ids in batch.items()}

    @torch.no_grad()
    def logprobs(self, rows: Sequence[Encoded]) -> Iterator[tuple[list[int], Tensor]]:
        """Yield some of the rows' positions and their labels' log-probabilities."""
        tokens = CPU_TOKENS if self.model.device.type == "cpu" else GPU_TOKENS
        for batch in by_length([len(row["input_ids"]) for row in rows], tokens):
            logits = self.model(**self.collate([rows[i] for i in batch])).logits
            yield batch, logits.float().log_softmax(-1).cpu()

    def labels(self, rows: Sequence[Encoded]) -> list[int]:
        found = torch.empty(len(rows), dtype=torch.long)
        for batch, logprobs in self.logprobs(rows):
            found[batch] = logprobs.argmax(-1)
        return found.tolist()

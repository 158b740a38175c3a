"""A sequence classifier over pairs of sentences."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel

from earcore.models.local.batching import Batches, by_length, within_memory
from earcore.models.local.skipping import skip_idle_tokens
from earcore.models.local.tokens import require_window

Pair = tuple[str, str]
Encoded = dict[str, list[int]]

_SAMPLE = [("It rains.", "It is wet all over town."), ("Go.", "No.")]


class PairClassifier:
    def __init__(self, model: PreTrainedModel, tokenizer: Any) -> None:
        self.model, self.tokenizer, self._longest = model, tokenizer, 0
        if tokenizer.pad_token is None:
            tokenizer.pad_token = tokenizer.eos_token
            model.config.pad_token_id = tokenizer.pad_token_id
        # A GPU waits for its kernels to be launched, and skipping would launch more.
        if model.device.type == "cpu":
            skip_idle_tokens(model, self.collate(self.encode(_SAMPLE)))

    def encode(self, pairs: Sequence[Pair]) -> list[Encoded]:
        premises, hypotheses = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        columns = self.tokenizer(premises, hypotheses, split_special_tokens=True, verbose=False)
        for premise, ids in zip(premises, columns["input_ids"], strict=True):
            if len(ids) > self._longest:
                what = f"the pair that begins {premise[:60]!r}"
                require_window(self.model, len(ids), what, self.tokenizer)
                self._longest = len(ids)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def collate(self, rows: Sequence[Encoded]) -> dict[str, Tensor]:
        batch = self.tokenizer.pad(list(rows), return_attention_mask=True, verbose=False)
        # NumPy reads nested lists several times as fast as torch does.
        return {k: torch.from_numpy(np.array(v)).to(self.model.device) for k, v in batch.items()}

    @torch.no_grad()
    def run(self, rows: Sequence[Encoded], tokens: int) -> Batches[list[float]]:
        """Yield each row's position and its labels' log-probabilities."""
        for batch in by_length([len(row["input_ids"]) for row in rows], tokens):
            logits = self.model(**self.collate([rows[i] for i in batch])).logits
            yield list(zip(batch, logits.float().log_softmax(-1).tolist(), strict=True))

    def labels(self, rows: Sequence[Encoded]) -> list[int]:
        found = sorted(chain(*within_memory(self.run, rows, self.model.device)))
        return [logprobs.index(max(logprobs)) for _, logprobs in found]

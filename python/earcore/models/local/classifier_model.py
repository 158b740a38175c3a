"""`hf:NAME` for a sequence classifier, which takes NLI pairs and nothing else."""

import json
from collections.abc import Iterable
from itertools import islice

import torch
from transformers import AutoModelForSequenceClassification

from earcore.core.errors import ModelError, explaining
from earcore.models import methods
from earcore.models.budget import Budget
from earcore.models.local.batching import within_memory
from earcore.models.local.checkpoints import Checkpoint
from earcore.models.local.classifier import PairClassifier
from earcore.models.local.packing import pack_linear_layers
from earcore.models.protocol import Deliver, Model, Options, Reply, Request

WINDOW = 20_000  # pairs that are sorted by length together
# The last classifier stays loaded, since programs call `predict` again and again.
_loaded: dict[object, PairClassifier] = {}


class ClassifierModel(Model):
    method = methods.CLASSIFIED

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self.labels = checkpoint.labels
        self.description = {"revision": checkpoint.revision, "dtype": checkpoint.dtype}

    def identity(self, options: Options) -> object:
        if options.kind != "label":
            raise ModelError(f"{self.name} is a classifier, and answers no prompts")
        return ["hf", self._checkpoint.name, self.description, "label", 2]

    def ask(self, requests: Iterable[Request], deliver: Deliver, budget: Budget) -> None:
        classifier, remaining = self._classifier(), iter(requests)
        while window := list(islice(remaining, WINDOW)):
            rows = classifier.encode([tuple(json.loads(q.prompt).values()) for q in window])
            results = within_memory(classifier.run, rows, self._checkpoint.device)
            with explaining(
                f"cannot run {self.name}", RuntimeError, IndexError, raising=ModelError
            ):
                for batch in results:
                    deliver([(window[i].key, self._reply(logprobs)) for i, logprobs in batch])

    def _reply(self, logprobs: list[float]) -> Reply:
        return Reply(self.labels[logprobs.index(max(logprobs))], logprobs=logprobs)

    # Finding the idle tokens takes a backward pass, whatever mode the caller is in.
    @torch.inference_mode(False)
    def _classifier(self) -> PairClassifier:
        checkpoint = self._checkpoint
        key = checkpoint.name, checkpoint.revision, checkpoint.dtype, checkpoint.device
        if key not in _loaded:
            _loaded.clear()
            model = checkpoint.load(AutoModelForSequenceClassification)
            _loaded[key] = PairClassifier(model, checkpoint.tokenizer)
            pack_linear_layers(model)
        return _loaded[key]

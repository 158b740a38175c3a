"""A Transformers model that the user's program has loaded, and may be training."""

import hashlib
import uuid
from copy import deepcopy
from functools import cached_property
from itertools import chain
from typing import Any

import torch
from transformers import PreTrainedModel

from earcore.core.errors import InputError
from earcore.models.local.checkpoints import Checkpoint, Traits
from earcore.models.local.language_model import open_checkpoint
from earcore.models.protocol import Model, Origin
from earcore.models.settings import Settings


def open_in_memory(origin: Origin, settings: Settings) -> Model:
    # PEFT, torch.compile and DistributedDataParallel each wrap the model itself.
    inner = next((m for m in origin.source.modules() if isinstance(m, PreTrainedModel)), None)
    if inner is None or origin.tokenizer is None:
        raise InputError("give a Transformers model as earcore.load_model(model, tokenizer=...)")
    if inner.base_model is inner and inner.get_output_embeddings() is None:
        raise InputError(f"{type(inner).__name__} has no head to answer with; give the whole model")
    model = open_checkpoint(InMemory(inner, origin.tokenizer, origin.name), settings)
    model.name, model.is_stored = inner.name_or_path or type(inner).__name__, bool(origin.name)
    return model


class InMemory(Checkpoint):
    def __init__(self, model: PreTrainedModel, tokenizer: Any, name: str | None) -> None:
        self._model, self._is_named, self.name = model, bool(name), name or type(model).__name__
        self.config, self.device = model.config, model.device
        self.dtype = str(model.dtype).removeprefix("torch.")
        # Calling a tokenizer resets its padding and truncation, so the user's is left alone.
        self.tokenizer = deepcopy(tokenizer)

    @property
    def architecture(self) -> str:
        return type(self._model).__name__

    @cached_property
    def traits(self) -> Traits:
        return self._read_traits()

    def _processor_template(self) -> str:
        return ""

    @cached_property
    def revision(self) -> str:
        """A digest of the weights and all else that affects replies, for those that are stored."""
        if not self._is_named:
            return f"unnamed {uuid.uuid4().hex[:12]}"
        model, tokenizer = self._model, self.tokenizer
        parts = [
            model.config.to_json_string(),
            getattr(model, "generation_config", None),
            str(model),
        ]
        parts += [tokenizer.chat_template, sorted(tokenizer.get_vocab().items())]
        adapters = ("active_adapters", "disable_adapters", "scaling")
        parts += [
            [getattr(m, n, None) for n in adapters] for m in model.modules() if _is_adapter(m)
        ]
        digest = hashlib.sha256(repr(parts).encode())
        for tensor in filter(torch.is_tensor, model.state_dict().values()):
            digest.update(
                tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data
            )
        return digest.hexdigest()[:40]

    def load(self, auto_class: Any, *, is_whole: bool = True, **changes: object) -> PreTrainedModel:
        """A copy that shares the weights, so that its mode, hooks and layers can be changed."""
        tensors = chain(self._model.parameters(), self._model.buffers())
        copy = deepcopy(self._model, {id(tensor): tensor for tensor in tensors})
        # A trainer wraps `forward` in mixed precision, which would change the replies.
        if "_hf_hook" not in vars(copy):
            vars(copy).pop("forward", None)
        elif "_original_forward" in vars(copy):
            vars(copy)["forward"] = copy._original_forward
        copy.eval()
        return copy


def _is_adapter(layer: torch.nn.Module) -> bool:
    """PEFT switches its adapters without changing any weight."""
    return hasattr(layer, "base_layer")

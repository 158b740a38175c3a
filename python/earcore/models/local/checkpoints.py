"""A model on the Hugging Face hub or in a folder, before its weights are loaded.

Importing torch takes seconds, and a rerun that finds every reply stored has no use for it. So this
module imports it only where it is needed, and keeps what it learns about a checkpoint.
"""

from __future__ import annotations

import json
import os
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib.metadata import version
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from earcore.core.errors import ModelError, explaining
from earcore.models.local import memo
from earcore.models.local.repositories import Repository
from earcore.models.local.turns import turn

if TYPE_CHECKING:
    import torch
    from transformers import PreTrainedModel

for _needed in ("torch", "transformers"):
    if find_spec(_needed) is None:
        raise ModuleNotFoundError(f"No module named {_needed!r}", name=_needed)

Kind = Literal["causal", "masked", "encoder-decoder", "classifier"]


class Traits(NamedTuple):
    """What must be known about a checkpoint to look up its stored replies."""

    kind: Kind | None
    saved_dtype: str
    """`auto` if only the weights themselves say."""
    labels: list[str]
    window: int | None
    chat_template: str


class Checkpoint:
    def __init__(
        self,
        name: str,
        device: str | None = None,
        dtype: str | None = None,
        trust_remote_code: bool = False,
    ) -> None:
        self.name, self._device, self._trusts_code = name, device, trust_remote_code
        with self.loading():
            self._files = self._base = Repository.named(name)
            self.name = self._files.name
            if adapted := self._files.adapted_model():
                self._base = Repository.named(adapted)
        is_on_cpu = (_accelerator() if device in (None, "auto") else device).startswith("cpu")
        saved_dtype = self.traits.saved_dtype
        self.dtype = dtype or ("float32" if is_on_cpu else saved_dtype)

    @cached_property
    def revision(self) -> str:
        """An adapter's includes that of the model which it adapts."""
        return "+".join(own.revision for own in dict.fromkeys((self._files, self._base)))

    @property
    def pinned_name(self) -> str:
        """A name that gives the same weights on another machine."""
        return f"{self.name}@{self._files.commit}" if self._files.commit else self.name

    @property
    def kind(self) -> Kind | None:
        return self.traits.kind

    @property
    def labels(self) -> list[str]:
        return self.traits.labels

    @cached_property
    def traits(self) -> Traits:
        key = [self.name, self.revision, self._trusts_code, version("transformers"), Traits._fields]
        if known := memo.recall(key):
            return Traits(*known)
        memo.keep(key, traits := self._read_traits())
        return traits

    def _read_traits(self) -> Traits:
        text_config, kind = self.config.get_text_config(), _kind(self.config, self.architecture)
        return Traits(
            kind,
            str(self.config.dtype or text_config.dtype or "auto").removeprefix("torch."),
            [str(name) for _, name in sorted(self.config.id2label.items())],
            getattr(text_config, "max_position_embeddings", None),
            self._chat_template() if kind == "causal" else "",
        )

    def _chat_template(self) -> str:
        template = self.tokenizer.chat_template or self._processor_template()
        return str(template.get("default", "") if isinstance(template, dict) else template)

    def _processor_template(self) -> str:
        """A multimodal model may keep its template beside its processor, and not its tokenizer."""
        if self.config.get_text_config() is self.config:
            return ""
        with self.loading():
            path = self._base.file("chat_template.json")
            return str(json.loads(path.read_bytes())["chat_template"]) if path else ""

    @property
    def architecture(self) -> str:
        return str((self.config.architectures or [""])[0])

    @cached_property
    def device(self) -> torch.device:
        import torch

        with self.loading():
            return torch.device(_accelerator() if self._device in (None, "auto") else self._device)

    @cached_property
    def config(self) -> Any:
        from transformers import AutoConfig

        with self.loading():
            return AutoConfig.from_pretrained(self._base.name, **self._options(self._base))

    @cached_property
    def tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        with self.loading():
            is_own = self._files is self._base or self._files.file("tokenizer_config.json")
            files = self._files if is_own else self._base
            # Beside mistral-common, Mistral's own tokenizer would load, which has no chat template.
            return AutoTokenizer.from_pretrained(
                files.name, mistral_format=False, **self._options(files)
            )

    def load(self, auto_class: Any, *, is_whole: bool = True, **changes: object) -> PreTrainedModel:
        """The model on its device. `changes` override its configuration.

        With `is_whole`, it is an error if the checkpoint lacks any weights.
        """
        from earcore.models.local.weights import add_adapter, load_weights

        options = self._options(self._base) | {"dtype": self.dtype} | changes
        with self.loading():
            model, lacking = load_weights(
                auto_class, self._base, self.device, self._device, options
            )
            if self._files is not self._base:
                lacking += add_adapter(model, self._files)
        if is_whole and lacking:
            raise ModelError(
                f"hf:{self.name} lacks weights such as {min(lacking)}, and would answer at random"
            )
        return model

    @contextmanager
    def loading(self) -> Iterator[None]:
        # The hub, safetensors and torch each raise their own kinds.
        with turn, explaining(f"cannot load hf:{self.name}", Exception, raising=ModelError):
            yield

    def _options(self, files: Repository) -> dict[str, Any]:
        return {"revision": files.commit, "trust_remote_code": self._trusts_code}


def _kind(config: Any, saved_as: str) -> Kind | None:
    """Judged by its saved class, since Transformers would also load BERT as a decoder."""
    from transformers.models.auto import modeling_auto as auto

    if saved_as.endswith("ForSequenceClassification"):
        return "classifier"
    if re.search("For(TokenClassification|QuestionAnswering|MultipleChoice)$", saved_as):
        return None
    if config.is_encoder_decoder:
        return "encoder-decoder"
    is_decoder = getattr(config, "is_decoder", False) or saved_as.endswith("ForCausalLM")
    if config.model_type in auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES and not is_decoder:
        return "masked"
    is_causal = (
        "AutoModelForCausalLM" in getattr(config, "auto_map", ())
        or config.model_type in auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
        or config.model_type in auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
    )
    return "causal" if is_causal else None


def _accelerator() -> str:
    """The type of this machine's default device. Until torch is imported, the last one found."""
    visible = {name: value for name, value in os.environ.items() if "VISIBLE_DEVICES" in name}
    key = [platform.node(), version("torch"), visible]
    known = memo.recall(key)
    if known and "torch" not in sys.modules:
        return str(known)
    import torch

    found = str(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    if found != known:
        memo.keep(key, found)
    return found

"""A model on the Hugging Face hub or in a folder, before its weights are loaded."""

import hashlib
import re
from contextlib import AbstractContextManager
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, cast

import torch
from huggingface_hub import hf_hub_download
from transformers import AutoConfig, AutoTokenizer, PreTrainedModel
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
)
from transformers.utils import logging

from earcore.core.errors import ModelError, explaining

Kind = Literal["causal", "masked", "encoder-decoder", "classifier"]


class Checkpoint:
    def __init__(
        self,
        name: str,
        device: str | None = None,
        dtype: str | None = None,
        trust_remote_code: bool = False,
    ) -> None:
        self._trusts_code = trust_remote_code
        self.name, self._revision = _split_revision(name)
        with self.loading():
            accelerator = torch.accelerator.current_accelerator(check_available=True)
            self.device = torch.device(device or accelerator or "cpu")
            if not Path(self.name).is_dir():
                self._revision = _commit(self.name, self._revision)
            self.config = AutoConfig.from_pretrained(self.name, **self._source())
        saved = str(self.config.dtype or torch.float32).removeprefix("torch.")
        self.dtype = dtype or ("float32" if self.device.type == "cpu" else saved)
        self.architecture = (self.config.architectures or [""])[0]

    @cached_property
    def revision(self) -> str | None:
        return _folder_digest(self.name) or self._revision

    @property
    def pinned_name(self) -> str:
        """A name that gives the same weights on another machine."""
        return f"{self.name}@{self._revision}" if self._revision else self.name

    @property
    def kind(self) -> Kind | None:
        """Judged by its saved class, since Transformers would also load BERT as a decoder."""
        saved_as, family = self.architecture, self.config.model_type
        if saved_as.endswith("ForSequenceClassification"):
            return "classifier"
        if re.search("For(TokenClassification|QuestionAnswering|MultipleChoice)$", saved_as):
            return None
        if self.config.is_encoder_decoder:
            return "encoder-decoder"
        is_decoder = getattr(self.config, "is_decoder", False) or saved_as.endswith("ForCausalLM")
        if family in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not is_decoder:
            return "masked"
        is_remote = "AutoModelForCausalLM" in getattr(self.config, "auto_map", ())
        return "causal" if is_remote or family in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES else None

    @property
    def labels(self) -> list[str]:
        return [str(name) for _, name in sorted(self.config.id2label.items())]

    @cached_property
    def tokenizer(self) -> Any:
        with self.loading():
            return AutoTokenizer.from_pretrained(self.name, **self._source())

    def load(self, auto_class: Any, *, is_whole: bool = True, **changes: object) -> PreTrainedModel:
        """The model on its device. `changes` override its configuration.

        With `is_whole`, it is an error if the checkpoint lacks any weights.
        """
        logging.disable_progress_bar()
        verbosity = logging.get_verbosity()
        # Unused weights, such as another task's head, need no warning.
        logging.set_verbosity_error()
        try:
            with self.loading():
                model, report = auto_class.from_pretrained(
                    self.name,
                    dtype=self.dtype,
                    output_loading_info=True,
                    use_safetensors=True,
                    **self._source(),
                    **changes,
                )
                torch.nn.Module.to(model, self.device)
        finally:
            logging.set_verbosity(verbosity)
        if is_whole and report["missing_keys"]:
            lacking = min(report["missing_keys"])
            raise ModelError(
                f"hf:{self.name} lacks weights such as {lacking}, and would answer at random"
            )
        return cast(PreTrainedModel, model)

    def loading(self) -> AbstractContextManager[None]:
        # The hub, safetensors and torch each raise their own kinds.
        return explaining(f"cannot load hf:{self.name}", Exception, raising=ModelError)

    def _source(self) -> dict[str, Any]:
        return {"revision": self._revision, "trust_remote_code": self._trusts_code}


def _split_revision(name: str) -> tuple[str, str | None]:
    folder = Path(name).expanduser()
    if folder.is_dir():
        return str(folder.resolve()), None
    name, _, revision = name.partition("@")
    return name, revision or None


@cache
def _commit(name: str, revision: str | None) -> str:
    """The hub is asked once in a program. Its cache names a snapshot's folder after its commit."""
    return Path(hf_hub_download(name, "config.json", revision=revision)).parent.name


def _folder_digest(name: str) -> str | None:
    """Stands in for a revision. It changes whenever a file is saved again."""
    if not Path(name).is_dir():
        return None
    files = sorted((path.name, path.stat()) for path in Path(name).iterdir() if path.is_file())
    stamps = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in files]
    return hashlib.sha256(repr(stamps).encode()).hexdigest()[:40]

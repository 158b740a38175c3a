"""A model on the Hugging Face hub or in a folder, before its weights are loaded."""

import hashlib
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from transformers import AutoConfig, AutoTokenizer, PreTrainedModel
from transformers.utils import logging

from earcore.errors import ModelError, explaining


class Checkpoint:
    def __init__(self, name: str, device: str | None = None, dtype: str | None = None) -> None:
        self.name, self._revision = _split_revision(name)
        with self.loading():
            accelerator = torch.accelerator.current_accelerator(check_available=True)
            self.device = torch.device(device or accelerator or "cpu")
            if not Path(self.name).is_dir():
                # The hub's cache names a snapshot's folder after its commit.
                config = hf_hub_download(self.name, "config.json", revision=self._revision)
                self._revision = Path(config).parent.name
            self.config = AutoConfig.from_pretrained(self.name, **self._source())
        saved = str(self.config.dtype or torch.float32).removeprefix("torch.")
        self.dtype = dtype or ("float32" if self.device.type == "cpu" else saved)
        self.revision = _folder_digest(self.name) or self._revision

    @property
    def is_classifier(self) -> bool:
        saved_as = self.config.architectures or []
        return any(name.endswith("ForSequenceClassification") for name in saved_as)

    @property
    def labels(self) -> list[str]:
        return [str(name) for _, name in sorted(self.config.id2label.items())]

    @cached_property
    def tokenizer(self) -> Any:
        with self.loading():
            return AutoTokenizer.from_pretrained(self.name, **self._source())

    def load(self, auto_class: Any, **changes: object) -> PreTrainedModel:
        """The model on its device. `changes` override its configuration."""
        logging.disable_progress_bar()
        verbosity = logging.get_verbosity()
        # Unused weights, such as another task's head, are no news to a user.
        logging.set_verbosity_error()
        try:
            with self.loading():
                model: PreTrainedModel = auto_class.from_pretrained(
                    self.name, dtype=self.dtype, use_safetensors=True, **self._source(), **changes
                )
                torch.nn.Module.to(model, self.device)
        finally:
            logging.set_verbosity(verbosity)
        return model

    def loading(self) -> AbstractContextManager[None]:
        # The hub, safetensors and torch each raise their own kinds.
        return explaining(f"cannot load hf:{self.name}", Exception, raising=ModelError)

    def _source(self) -> dict[str, Any]:
        return {"revision": self._revision, "trust_remote_code": False}


def _split_revision(name: str) -> tuple[str, str | None]:
    folder = Path(name).expanduser()
    if folder.is_dir():
        return str(folder.resolve()), None
    name, _, revision = name.partition("@")
    return name, revision or None


def _folder_digest(name: str) -> str | None:
    """Stands in for a revision. It changes whenever a file is saved again."""
    if not Path(name).is_dir():
        return None
    files = sorted((path.name, path.stat()) for path in Path(name).iterdir() if path.is_file())
    stamps = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in files]
    return hashlib.sha256(repr(stamps).encode()).hexdigest()[:40]

"""`hf:NAME`: a causal model from the Hugging Face hub or a folder, run on this machine."""

import hashlib
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cached_property
from itertools import groupby
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, PreTrainedModel
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
from transformers.utils.logging import disable_progress_bar

from earcore.asking.costs import Budget
from earcore.errors import InputError, ModelError, explaining
from earcore.local.options import OptionScorer
from earcore.local.packing import pack_linear_layers
from earcore.models.protocol import Deliver, Model, Options, Question, Reply
from earcore.models.spellings import spell
from earcore.settings import Settings

# The reply is begun for the model. Without this, small models put 2% of their probability on the
# options and the rest on restating the sentence.
CUE = "Answer:"


class LocalModel(Model):
    method = "options scored"

    def __init__(self, name: str, settings: Settings) -> None:
        self._name, self._revision = _split_revision(name)
        with self._loading():
            accelerator = torch.accelerator.current_accelerator(check_available=True)
            self._device = torch.device(settings.device or accelerator or "cpu")
            if not Path(self._name).is_dir():
                # The hub's cache names a snapshot's folder after its commit.
                config = hf_hub_download(self._name, "config.json", revision=self._revision)
                self._revision = Path(config).parent.name
            self._config = AutoConfig.from_pretrained(self._name, **self._source())
            self._require_causal()
            self._tokenizer = AutoTokenizer.from_pretrained(self._name, **self._source())
        saved = str(self._config.dtype or torch.float32).removeprefix("torch.")
        self._dtype = settings.dtype or ("float32" if self._device.type == "cpu" else saved)
        self.description = {
            "revision": _folder_digest(self._name) or self._revision,
            "dtype": self._dtype,
            "chat_template": bool(self._tokenizer.chat_template),
            "cue": CUE,
        }

    def identity(self, options: Options) -> object:
        return ["hf", self._name, self.description, spell(options)]

    def ask(self, questions: Iterable[Question], deliver: Deliver, budget: Budget) -> None:
        groups = groupby(questions, lambda question: question.options)
        # Every prompt is checked before the first is scored.
        jobs = [(o, [(q.key, self.render(q.prompt)) for q in group]) for o, group in groups]
        for options, keyed in jobs:
            labels = [spellings[0] for spellings in spell(options)]
            with explaining(f"cannot run {self._name}", RuntimeError, raising=ModelError):
                for i, logprobs in self.scorer(options).score([text for _, text in keyed]):
                    best = max(range(len(labels)), key=logprobs.__getitem__)
                    deliver(keyed[i][0], Reply(labels[best], logprobs=logprobs))
        # The next model needs the memory.
        vars(self).pop("weights", None)

    def scorer(self, options: Options) -> OptionScorer:
        return OptionScorer(
            self.weights,
            self._tokenizer,
            [[f" {text}" for text in spellings] for spellings in spell(options)],
            # No relation's spelling begins another's, and an end costs a token a spelling.
            with_end=options.kind == "count",
            add_special_tokens=not self._tokenizer.chat_template,
        )

    def render(self, prompt: str) -> str:
        """The text that the options follow."""
        for token in self._control_tokens:
            if token in prompt:
                line = next(line for line in prompt.splitlines() if token in line)
                raise InputError(f"{token} is a special token of {self._name}, in {line!r}")
        if not self._tokenizer.chat_template:
            return f"{prompt}\n{CUE}"
        turns = [{"role": "user", "content": prompt}, {"role": "assistant", "content": CUE}]
        return str(
            self._tokenizer.apply_chat_template(turns, tokenize=False, continue_final_message=True)
        )

    @cached_property
    def _control_tokens(self) -> list[str]:
        template = str(self._tokenizer.chat_template or "")
        return [
            token.content
            for token in self._tokenizer.added_tokens_decoder.values()
            if token.content.strip() not in ("", "<mask>")
            and (token.special or token.content in template)
        ]

    @cached_property
    def weights(self) -> PreTrainedModel:
        """Loaded on first use, since a rerun may find every reply stored."""
        disable_progress_bar()
        with self._loading():
            model: PreTrainedModel = AutoModelForCausalLM.from_pretrained(
                self._name, dtype=self._dtype, use_safetensors=True, **self._source()
            )
            torch.nn.Module.to(model, self._device)
        pack_linear_layers(model)
        return model

    def _source(self) -> dict[str, object]:
        return {"revision": self._revision, "trust_remote_code": False}

    def _loading(self) -> AbstractContextManager[None]:
        # The hub, safetensors and torch each raise their own kinds.
        return explaining(f"cannot load hf:{self._name}", Exception, raising=ModelError)

    def _require_causal(self) -> None:
        # Transformers would load BERT as a decoder too, and its scores would mean nothing.
        causal = MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(self._config.model_type)
        saved_as = self._config.architectures or [causal]
        is_causal = causal in saved_as or saved_as[0].endswith("ForConditionalGeneration")
        if not causal or not is_causal or self._config.is_encoder_decoder:
            raise ModelError(f"hf:{self._name} is not a causal language model")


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

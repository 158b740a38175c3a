"""`hf:NAME`: a model from the Hugging Face hub or a folder, run on this machine."""

import math
from abc import abstractmethod
from collections.abc import Collection, Iterable
from functools import cached_property, partial
from itertools import groupby
from typing import Any

import torch
from transformers import (
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    AutoModelForSeq2SeqLM,
    PreTrainedModel,
)

from earcore.core.errors import InputError, ModelError, explaining
from earcore.models import methods
from earcore.models.budget import Budget
from earcore.models.local.batching import Batches, within_memory
from earcore.models.local.checkpoints import Checkpoint
from earcore.models.local.classifier_model import ClassifierModel
from earcore.models.local.encoder_decoder import ReplyScorer
from earcore.models.local.generation import Generator
from earcore.models.local.masks import MASK, MaskFiller, MaskScorer
from earcore.models.local.options import OptionScorer
from earcore.models.local.packing import pack_linear_layers
from earcore.models.local.sentences import SentenceScorer
from earcore.models.local.tokens import Tokens, opening_tokens
from earcore.models.protocol import Deliver, Model, Options, Reply, Request
from earcore.models.settings import Settings
from earcore.models.spellings import fill, spell

# The reply is begun for the model. Without this, small models put 2% of their probability on the
# options and the rest on restating the sentence.
CUE = "Answer:"
DEFAULT_MAX_TOKENS = 48  # enough to restate a quad's sentence
WORKING_MAX_TOKENS = 1024
_LOADERS = {"causal": AutoModelForCausalLM, "encoder-decoder": AutoModelForSeq2SeqLM}


def open_named(name: str, settings: Settings) -> Model:
    checkpoint = Checkpoint(
        name, settings["device"], settings["dtype"], settings["trust_remote_code"]
    )
    model = open_checkpoint(checkpoint, settings)
    model.pinned_name = f"hf:{checkpoint.pinned_name}"
    model.takes = (*model.takes, "device", "dtype", "trust_remote_code", "ray")
    return model


def open_checkpoint(checkpoint: Checkpoint, settings: Settings) -> Model:
    """The method follows from the model's own configuration."""
    name = checkpoint.name
    match checkpoint.kind:
        case None:
            raise ModelError(f"{name} is neither a language model nor a sequence classifier")
        case "classifier":
            return ClassifierModel(checkpoint)
        case "masked" if settings["generate"]:
            raise ModelError(f"{name} is a masked model, and cannot generate")
        case "masked":
            return MaskedModel(checkpoint, settings)
        case _ if settings["generate"]:
            return WritingModel(checkpoint, settings, DEFAULT_MAX_TOKENS)
        case "encoder-decoder":
            return EncoderDecoderModel(checkpoint, settings)
    return (ChatModel if checkpoint.tokenizer.chat_template else SentenceModel)(
        checkpoint, settings
    )


class LanguageModel(Model):
    """Each method says how a prompt is put to the model, and how a batch of them is run."""

    takes_when_writing: Collection[str] = ("max_tokens",)

    def __init__(self, checkpoint: Checkpoint, settings: Settings, **details: object) -> None:
        self._settings = settings
        self._checkpoint, self._tokenizer = checkpoint, checkpoint.tokenizer
        self.description = {"revision": checkpoint.revision, "dtype": checkpoint.dtype, **details}

    def identity(self, options: Options) -> object:
        return ["hf", self._checkpoint.name, self.description, self.spellings(options)]

    def writing(self) -> Model:
        writer = self._writer
        writer.name, writer.origin, writer.is_stored = self.name, self.origin, self.is_stored
        writer.pinned_name, writer.takes = self.pinned_name, {*self.takes, *self.takes_when_writing}
        return writer

    @cached_property
    def _writer(self) -> "WritingModel":
        writer = WritingModel(self._checkpoint, self._settings, WORKING_MAX_TOKENS)
        writer._writer = writer
        return writer

    def spellings(self, options: Options) -> list[list[str]]:
        return spell(options, in_sentence=self.fills_sentences)

    def render(self, prompt: str) -> str:
        if not self.fills_sentences:
            return prompt
        if prompt.count(MASK) > 1:
            raise InputError(f"{self.name} fills in one mask, and there are more in {prompt!r}")
        return prompt if MASK in prompt else f"{prompt} {CUE} {MASK}."

    @abstractmethod
    def run(self, options: Options, texts: list[str], tokens: int) -> Batches[Any]:
        """Yield each text's position and what `reply` takes, in batches of so many tokens."""

    def reply(self, labels: list[str], logprobs: Any) -> Reply:
        if any(map(math.isnan, logprobs)):
            raise ModelError(
                f"{self.name} gives NaN in {self._checkpoint.dtype}; try --dtype float32"
            )
        return Reply(labels[logprobs.index(max(logprobs))], logprobs=logprobs)

    def ask(self, requests: Iterable[Request], deliver: Deliver, budget: Budget) -> None:
        jobs = [(o, list(group)) for o, group in groupby(requests, lambda q: q.options)]
        # Every prompt is checked before the first is run.
        for _, own in jobs:
            for request in own:
                self._refuse_control_tokens(request.prompt)
        for options, own in jobs:
            labels = [texts[0] for texts in self.spellings(options)]
            texts = [self.render(request.prompt) for request in own]
            results = within_memory(partial(self.run, options), texts, self._checkpoint.device)
            with explaining(
                f"cannot run {self.name}", RuntimeError, MemoryError, raising=ModelError
            ):
                for batch in results:
                    deliver([(own[i].key, self.reply(labels, result)) for i, result in batch])

    def unload(self) -> None:
        for name in ("weights", "filler"):
            vars(self).pop(name, None)

    @cached_property
    def weights(self) -> PreTrainedModel:
        """Loaded on first use, since a rerun may find every reply stored."""
        return pack_linear_layers(self._checkpoint.load(_LOADERS[str(self._checkpoint.kind)]))

    def _refuse_control_tokens(self, prompt: str) -> None:
        for token in self._control_tokens:
            if token in prompt:
                line = next(line for line in prompt.splitlines() if token in line)
                raise InputError(f"{token} is a special token of {self.name}, in {line!r}")

    @cached_property
    def _control_tokens(self) -> list[str]:
        template = str(self._tokenizer.chat_template or "")
        return [
            token.content
            for token in self._tokenizer.added_tokens_decoder.values()
            if token.content.strip() not in ("", MASK)
            and (token.special or token.content in template)
        ]

    def _spellable(self, prompt: str) -> str:
        """T5 has no token for `<`."""
        return prompt if self._can_spell_mask else prompt.replace(MASK, "___")

    @cached_property
    def _can_spell_mask(self) -> bool:
        ids = self._tokenizer.encode(MASK, add_special_tokens=False)
        return self._tokenizer.unk_token_id not in ids


def _needs_end(options: Options) -> bool:
    """Scoring the end keeps `1` apart from `10`. No relation's spelling needs that."""
    return options.kind != "relation"


class ChatModel(LanguageModel):
    method = methods.OPTIONS_SCORED

    def __init__(self, checkpoint: Checkpoint, settings: Settings) -> None:
        super().__init__(checkpoint, settings, chat_template=True, cue=CUE)

    def render(self, prompt: str) -> str:
        turns = [{"role": "user", "content": prompt}, {"role": "assistant", "content": CUE}]
        return str(
            self._tokenizer.apply_chat_template(turns, tokenize=False, continue_final_message=True)
        )

    def run(self, options: Options, texts: list[str], tokens: int) -> Batches[Any]:
        spellings = [[f" {text}" for text in own] for own in self.spellings(options)]
        # The template holds whatever the tokenizer would put first.
        return OptionScorer(
            self.weights,
            self._tokenizer,
            spellings,
            with_end=_needs_end(options),
            opening=(),
            batch_tokens=tokens,
        ).run(texts)


class SentenceModel(LanguageModel):
    method = methods.SENTENCES_SCORED

    def run(self, options: Options, texts: list[str], tokens: int) -> Batches[Any]:
        return SentenceScorer(
            self.weights, self._tokenizer, self.spellings(options), fill, tokens
        ).run(texts)


class MaskedModel(LanguageModel):
    method = methods.MASK_FILLED
    takes_when_writing = ()

    def writing(self) -> Model:
        raise ModelError(
            f"{self.name} is a masked model: it fills in a word, and cannot show its working. "
            "Give it another prompt"
        )

    @cached_property
    @torch.inference_mode(False)
    def filler(self) -> MaskFiller:
        filler = MaskFiller(self._checkpoint.load(AutoModelForMaskedLM), self._tokenizer)
        pack_linear_layers(filler.model)
        return filler

    def run(self, options: Options, texts: list[str], tokens: int) -> Batches[Any]:
        return MaskScorer(self.filler, self.spellings(options), tokens).run(texts)


class EncoderDecoderModel(LanguageModel):
    method = methods.OPTIONS_SCORED

    def render(self, prompt: str) -> str:
        return self._spellable(prompt)

    def run(self, options: Options, texts: list[str], tokens: int) -> Batches[Any]:
        return ReplyScorer(
            self.weights,
            self._tokenizer,
            self.spellings(options),
            with_end=_needs_end(options),
            batch_tokens=tokens,
        ).run(texts)


class WritingModel(LanguageModel):
    takes: Collection[str] = ("generate", "max_tokens")

    def __init__(self, checkpoint: Checkpoint, settings: Settings, default_limit: int) -> None:
        max_tokens = settings["max_tokens"] or default_limit
        self._most, self._is_chat = max_tokens, bool(checkpoint.tokenizer.chat_template)
        super().__init__(checkpoint, settings, chat_template=self._is_chat, max_tokens=max_tokens)

    def spellings(self, options: Options) -> list[list[str]]:
        return []

    def render(self, prompt: str) -> str:
        if self._checkpoint.kind == "encoder-decoder":
            return self._spellable(prompt)
        if not self._is_chat:
            return f"{prompt}\n{CUE}"
        turns = [{"role": "user", "content": prompt}]
        return str(
            self._tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
        )

    def run(self, options: Options, texts: list[str], tokens: int) -> Batches[Any]:
        opening: Tokens = () if self._is_chat else opening_tokens(self._tokenizer)
        return Generator(
            self.weights,
            self._tokenizer,
            max_tokens=self._most,
            opening=opening,
            batch_tokens=tokens,
        ).run(texts)

    def reply(self, labels: list[str], ids: Any) -> Reply:
        # The marks of a thinking block may be special tokens, and the canonicaliser needs them.
        text = self._tokenizer.decode(ids, skip_special_tokens=self._checkpoint.kind != "causal")
        return Reply(text, "truncated" if len(ids) == self._most else None)

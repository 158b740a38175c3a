"""`hf:NAME`: a model from the Hugging Face hub or a folder, run on this machine."""

import math
from abc import abstractmethod
from collections.abc import Iterable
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

from earcore.asking.costs import Budget
from earcore.errors import InputError, ModelError, explaining
from earcore.local.batching import Batches, within_memory
from earcore.local.checkpoints import Checkpoint
from earcore.local.encoder_decoder import ReplyScorer
from earcore.local.generation import Generator
from earcore.local.masks import MASK, MaskFiller, MaskScorer
from earcore.local.options import OptionScorer
from earcore.local.packing import pack_linear_layers
from earcore.local.sentences import SentenceScorer
from earcore.local.tokens import Tokens, opening_tokens
from earcore.models import methods
from earcore.models.classifier import ClassifierModel
from earcore.models.protocol import Deliver, Model, Options, Question, Reply
from earcore.models.spellings import spell
from earcore.prompts import fill
from earcore.settings import Settings

# The reply is begun for the model. Without this, small models put 2% of their probability on the
# options and the rest on restating the sentence.
CUE = "Answer:"
DEFAULT_MAX_TOKENS = 48  # enough to restate a quad's sentence
_LOADERS = {"causal": AutoModelForCausalLM, "encoder-decoder": AutoModelForSeq2SeqLM}


def open_local(name: str, settings: Settings) -> Model:
    """The method follows from the model's own configuration."""
    checkpoint = Checkpoint(name, settings.device, settings.dtype, settings.trust_remote_code)
    model: Model
    match checkpoint.kind:
        case None:
            raise ModelError(f"hf:{name} is neither a language model nor a sequence classifier")
        case "classifier":
            model = ClassifierModel(checkpoint)
        case "masked" if settings.generate:
            raise ModelError(f"hf:{name} is a masked model, and cannot generate")
        case "masked":
            model = MaskedModel(checkpoint)
        case _ if settings.generate:
            model = WritingModel(checkpoint, settings.max_tokens or DEFAULT_MAX_TOKENS)
        case "encoder-decoder":
            model = EncoderDecoderModel(checkpoint)
        case _:
            model = (ChatModel if checkpoint.tokenizer.chat_template else SentenceModel)(checkpoint)
    model.pinned_name = f"hf:{checkpoint.pinned_name}"
    return model


class LanguageModel(Model):
    """Each method says how a prompt is put to the model, and how a batch of them is run."""

    def __init__(self, checkpoint: Checkpoint, **details: object) -> None:
        self._checkpoint, self._tokenizer = checkpoint, checkpoint.tokenizer
        self.description = {"revision": checkpoint.revision, "dtype": checkpoint.dtype, **details}

    def identity(self, options: Options) -> object:
        return ["hf", self._checkpoint.name, self.description, self.spellings(options)]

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

    def ask(self, questions: Iterable[Question], deliver: Deliver, budget: Budget) -> None:
        jobs = [(o, list(group)) for o, group in groupby(questions, lambda q: q.options)]
        # Every prompt is checked before the first is run.
        for _, own in jobs:
            for question in own:
                self._refuse_control_tokens(question.prompt)
        for options, own in jobs:
            labels = [texts[0] for texts in self.spellings(options)]
            texts = [self.render(question.prompt) for question in own]
            results = within_memory(partial(self.run, options), texts, self._checkpoint.device)
            with explaining(
                f"cannot run {self.name}", RuntimeError, MemoryError, raising=ModelError
            ):
                for batch in results:
                    deliver([(own[i].key, self.reply(labels, result)) for i, result in batch])

    def rest(self) -> None:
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
    """No relation's spelling begins another's, and an end costs a token a spelling."""
    return options.kind != "relation"


class ChatModel(LanguageModel):
    method = methods.OPTIONS_SCORED

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint, chat_template=True, cue=CUE)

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
    method = methods.TEXT_GENERATED

    def __init__(self, checkpoint: Checkpoint, max_tokens: int) -> None:
        self._most, self._is_chat = max_tokens, bool(checkpoint.tokenizer.chat_template)
        super().__init__(checkpoint, chat_template=self._is_chat, max_tokens=max_tokens)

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

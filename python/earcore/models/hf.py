"""`hf:NAME`: a causal model from the Hugging Face hub or a folder, run on this machine."""

from collections.abc import Iterable
from functools import cached_property
from itertools import groupby

from transformers import AutoModelForCausalLM, PreTrainedModel
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from earcore.asking.costs import Budget
from earcore.errors import InputError, ModelError, explaining
from earcore.local.checkpoints import Checkpoint
from earcore.local.options import OptionScorer
from earcore.local.packing import pack_linear_layers
from earcore.models.classifier import ClassifierModel
from earcore.models.protocol import Deliver, Model, Options, Question, Reply
from earcore.models.spellings import spell
from earcore.settings import Settings

# The reply is begun for the model. Without this, small models put 2% of their probability on the
# options and the rest on restating the sentence.
CUE = "Answer:"


def open_local(name: str, settings: Settings) -> Model:
    checkpoint = Checkpoint(name, settings.device, settings.dtype)
    return ClassifierModel(checkpoint) if checkpoint.is_classifier else LocalModel(checkpoint)


class LocalModel(Model):
    method = "options scored"

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._name, self._config = checkpoint, checkpoint.name, checkpoint.config
        self._require_causal()
        self._tokenizer = checkpoint.tokenizer
        self.description = {
            "revision": checkpoint.revision,
            "dtype": checkpoint.dtype,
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
            with_end=options.kind != "relation",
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
        model = self._checkpoint.load(AutoModelForCausalLM)
        pack_linear_layers(model)
        return model

    def _require_causal(self) -> None:
        # Transformers would load BERT as a decoder too, and its scores would mean nothing.
        causal = MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(self._config.model_type)
        saved_as = self._config.architectures or [causal]
        is_causal = causal in saved_as or saved_as[0].endswith("ForConditionalGeneration")
        if not causal or not is_causal or self._config.is_encoder_decoder:
            raise ModelError(f"hf:{self._name} is not a causal language model")

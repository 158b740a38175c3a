"""What every back end takes and gives: prompts in, replies out."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from earcore.errors import require_choice


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to run a model. `probe` documents each; a back end reads those that concern it."""

    dtype: str | None = None
    device: str | None = None

    def __post_init__(self) -> None:
        require_choice("dtype", self.dtype, [None, "float32", "bfloat16", "float16"])


@dataclass(frozen=True)
class Options:
    """The answers that a model chooses among, where it scores them rather than writes."""

    kind: Literal["count", "relation"]
    largest_count: int = 0


class Question(NamedTuple):
    key: bytes
    prompt: str
    options: Options


class Reply(NamedTuple):
    text: str | None
    stop: Literal["refused", "truncated", "error"] | None = None
    logprobs: list[float] | None = None
    """Of each option: the counts from 0 up, or less, same and more."""


Deliver = Callable[[bytes, Reply], None]


class Model(Protocol):
    method: str
    """`options scored` or `text generated`."""
    description: dict[str, object]
    """The revision and all else that tells this model's runs from another's of its name."""

    def identity(self, options: Options) -> object:
        """All that determines a reply, apart from the prompt, as JSON data."""

    def ask(self, questions: Iterable[Question], deliver: Deliver) -> None:
        """Deliver a reply under each question's key, in any order, as soon as it is known."""

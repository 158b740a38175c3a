"""What every back end takes and gives: prompts in, replies out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from earcore.asking.costs import Budget, Tariff
from earcore.models import methods


@dataclass(frozen=True)
class Options:
    """The answers that a model chooses among, where it scores them rather than writes."""

    kind: Literal["count", "relation", "yes_no", "numeral", "label"]
    """`numeral` is for NumerSense. `label` is for a classifier, whose prompt is a pair in JSON."""
    largest_count: int = 0


class Question(NamedTuple):
    key: bytes
    prompt: str
    options: Options


class Reply(NamedTuple):
    text: str | None
    stop: Literal["refused", "truncated", "error"] | None = None
    logprobs: list[float] | None = None
    """Of each option: in the order of `spellings.spell`, or of a classifier's labels."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    served: str | None = None
    """The model that the service says it used."""
    note: str | None = None
    """How the request was adapted to the service, or why no reply arrived."""


Replies = Sequence[tuple[bytes, Reply]]
# Replies that come together are delivered together, since saving costs the same for one or many.
Deliver = Callable[[Replies], None]


class Model(ABC):
    """`questions` may be iterated again, and then holds only those that still lack a reply."""

    name: str
    """As the user gave it, with its prefix."""
    pinned_name: str | None = None
    """For a local model: the name that gives these very weights on another machine."""
    method: str
    """One of those in `methods`."""
    description: dict[str, object]
    """The revision and all else that tells this model's runs from another's of its name."""
    labels: Sequence[str] = ()
    """A classifier's names for its labels."""
    tariff: Tariff | None = None
    """None for a model that runs on this machine."""

    @property
    def fills_sentences(self) -> bool:
        return self.method in methods.FILLING

    def describe(self) -> dict[str, object]:
        """For a manifest."""
        return {"name": self.name, "method": self.method, **self.description}

    @abstractmethod
    def identity(self, options: Options) -> object:
        """All that determines a reply, apart from the prompt, as JSON data."""

    def rest(self) -> None:  # noqa: B027
        """Give up memory, which the next model needs."""

    def start(self, questions: Iterable[Question], budget: Budget) -> None:  # noqa: B027
        """Begin any work that can go on elsewhere while other models are asked."""

    @abstractmethod
    def ask(self, questions: Iterable[Question], deliver: Deliver, budget: Budget) -> None:
        """Deliver a reply under each question's key, in any order, as soon as it is known."""

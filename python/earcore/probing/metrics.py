"""The metrics. Each is the share of quads for which a rule holds. A new one goes into METRICS."""

from collections.abc import Callable
from typing import NamedTuple


class Outcome(NamedTuple):
    """What is known of one quad. Relations are `less`, `same` or `more`."""

    first_right: bool
    second_right: bool
    truth: str
    implied: str | None
    """The relation between the model's own two values, or None if one is unreadable."""
    said: str | None
    """The model's answer to the quad, or None if it is unreadable."""
    is_unsayable_tie: bool = False
    """The model's own values tie, but the question has no word for `same`."""

    @property
    def facts_right(self) -> bool:
        return self.first_right and self.second_right

    @property
    def is_true(self) -> bool:
        return self.said == self.truth

    @property
    def is_entailed(self) -> bool:
        return self.said is not None and self.said == self.implied


# None leaves the quad out of the metric.
Rule = Callable[[Outcome], bool | None]


def is_relation(part: str, relation: str) -> Rule:
    """The rule that a quad's `truth`, `implied` or `said` is this, among entailment's quads."""
    return lambda quad: None if quad.is_unsayable_tie else getattr(quad, part) == relation


METRICS: dict[str, Rule] = {
    "fact_1": lambda quad: quad.first_right,
    "fact_2": lambda quad: quad.second_right,
    "both_facts": lambda quad: quad.facts_right,
    "relation": lambda quad: quad.is_true,
    "all_facts": lambda quad: quad.facts_right and quad.is_true,
    "entailment": lambda quad: None if quad.is_unsayable_tie else quad.is_entailed,
    "solver": lambda quad: quad.implied == quad.truth,
}

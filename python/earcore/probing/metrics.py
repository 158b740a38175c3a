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

    @property
    def facts_right(self) -> bool:
        return self.first_right and self.second_right

    @property
    def is_true(self) -> bool:
        return self.said == self.truth

    @property
    def is_entailed(self) -> bool:
        return self.said is not None and self.said == self.implied


Rule = Callable[[Outcome], bool]


def is_relation(part: str, relation: str) -> Rule:
    """The rule that a quad's `truth`, `implied` or `said` is this relation."""
    return lambda quad: getattr(quad, part) == relation


METRICS: dict[str, Rule] = {
    "fact_1": lambda quad: quad.first_right,
    "fact_2": lambda quad: quad.second_right,
    "both_facts": lambda quad: quad.facts_right,
    "relation": lambda quad: quad.is_true,
    "all_facts": lambda quad: quad.facts_right and quad.is_true,
    "entailment": lambda quad: quad.is_entailed,
    "solver": lambda quad: quad.implied == quad.truth,
}

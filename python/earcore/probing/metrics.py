"""The metrics. Each is the share of quads for which a rule holds. A new one goes into METRICS."""

from collections.abc import Callable
from typing import NamedTuple, Self


class Outcome(NamedTuple):
    """What is known of one quad."""

    first_right: bool
    second_right: bool
    facts_right: bool
    is_true: bool
    is_entailed: bool
    """The model's answer is the one that follows from its own values."""
    is_solved: bool
    """The answer that follows from its own values is true."""
    is_answered: bool
    has_values: bool
    """Its replies about the facts are all readable."""
    is_unsayable_tie: bool
    """Its own values tie, but the question has no word for that."""
    # Only a comparison has these. Each is `less`, `same` or `more`, or None if it is unreadable.
    truth: str | None = None
    implied: str | None = None
    said: str | None = None

    @classmethod
    def of_comparison(
        cls,
        are_right: tuple[bool, bool],
        truth: str,
        implied: str | None,
        said: str | None,
        is_unsayable_tie: bool,
    ) -> Self:
        return cls(
            *are_right,
            facts_right=all(are_right),
            is_true=said == truth,
            is_entailed=said is not None and said == implied,
            is_solved=implied == truth,
            is_answered=said is not None,
            has_values=implied is not None,
            is_unsayable_tie=is_unsayable_tie,
            truth=truth,
            implied=implied,
            said=said,
        )


# None leaves the quad out of the metric.
Rule = Callable[[Outcome], bool | None]


def has_relation(part: str, relation: str) -> Rule:
    """The rule that a comparison's `truth`, `implied` or `said` is this."""
    return lambda quad: getattr(quad, part) == relation


def has_relation_unless_tied(part: str, relation: str) -> Rule:
    """Leaves out quads whose own values tie, if the prompt has no word for a tie."""
    return lambda quad: None if quad.is_unsayable_tie else getattr(quad, part) == relation


METRICS: dict[str, Rule] = {
    "fact_1": lambda quad: quad.first_right,
    "fact_2": lambda quad: quad.second_right,
    "both_facts": lambda quad: quad.facts_right,
    "relation": lambda quad: quad.is_true,
    "all_facts": lambda quad: quad.facts_right and quad.is_true,
    "entailment": lambda quad: None if quad.is_unsayable_tie else quad.is_entailed,
    "solver": lambda quad: quad.is_solved,
}

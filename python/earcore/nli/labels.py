"""The three labels, and which number stands for which. An order is never assumed."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import permutations

import polars as pl

from earcore.core.errors import InputError, ModelError
from earcore.core.progress import tell

LABELS = ("entailment", "neutral", "contradiction")
LABEL = pl.Enum(LABELS)
SPELLINGS = {
    **{label: label for label in LABELS},
    **{label[0]: label for label in LABELS},
    **dict.fromkeys(["entail", "entails", "entailed"], "entailment"),
    **dict.fromkeys(["contradict", "contradicts", "contradictory"], "contradiction"),
}

Order = str | Sequence[str]

# Premises, each with a hypothesis for each of LABELS, that any NLI model gets right.
_KNOWN = {
    "A woman is slicing a ripe tomato in the kitchen.": (
        "A woman is cutting a tomato.",
        "The woman is making a salad for her brother.",
        "Nobody is in the kitchen.",
    ),
    "The museum opened in 1990 and is still open today.": (
        "The museum is open.",
        "The museum has a famous collection of clocks.",
        "The museum never opened.",
    ),
    "Two dogs are running along the beach.": (
        "Some animals are outdoors.",
        "The dogs are chasing a red ball that their owner threw.",
        "The two dogs are asleep in a house.",
    ),
    "He paid for the tickets with cash.": (
        "He bought tickets.",
        "The tickets were a birthday present for his wife.",
        "He did not pay for the tickets.",
    ),
}


def named_order(names: Sequence[str]) -> list[str] | None:
    """The labels that these names spell, if they are the three."""
    order = [SPELLINGS.get(str(name).strip().lower(), "") for name in names]
    return order if sorted(order) == sorted(LABELS) else None


def given_order(order: Order, option: str) -> list[str]:
    found = named_order(order.split(",") if isinstance(order, str) else order)
    if found is None:
        raise InputError(f"{option} must name {', '.join(LABELS)} in the order of 0, 1 and 2")
    return found


def best_order(seen: Counter[tuple[int, str]]) -> list[str]:
    """The order that agrees most often with what was seen of each number and label."""
    return list(max(permutations(LABELS), key=lambda order: sum(seen[n] for n in enumerate(order))))


def describe(order: Sequence[str]) -> str:
    return ", ".join(f"{number} is {label}" for number, label in enumerate(order))


def model_order(
    model: str,
    names: Sequence[str],
    given: Order | None,
    classify: Callable[[list[tuple[str, str]]], Sequence[int]],
) -> list[str]:
    """A checkpoint's order: as given, as its configuration names it, or as it answers."""
    if len(names) != len(LABELS):
        raise ModelError(f"{model} has the labels {list(names)[:9]}, and NLI needs three")
    if given is not None:
        return given_order(given, "model_labels")
    if order := named_order(names):
        return order
    pairs = [(premise, text) for premise, texts in _KNOWN.items() for text in texts]
    seen = Counter(zip(classify(pairs), LABELS * len(_KNOWN), strict=True))
    order = best_order(seen)
    agreed = sum(seen[pair] for pair in enumerate(order))
    if agreed < len(pairs) - 2:
        raise ModelError(
            f"{model} calls its labels {list(names)}, and no order fits its answers to known "
            "pairs. If it is an NLI model, give the order with --model-labels"
        )
    tell(
        f"{model} does not name its labels. "
        f"On {agreed} of {len(pairs)} known pairs, {describe(order)}."
    )
    return order

"""Scores beside what chance would give, and the test of whether they beat it."""

from typing import Any, NamedTuple, Self

import polars as pl

from earcore.core.intervals import with_intervals
from earcore.core.schema import RELATIONS
from earcore.probing.metrics import Outcome, Rule, is_relation
from earcore.probing.scores.judge import Judge, as_wins


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    n: int
    chance: float | None = None

    @classmethod
    def of(cls, frame: pl.DataFrame, **chosen: Any) -> Self | None:
        """From the frame's row that has the chosen values. None if nothing was counted."""
        rows = (frame.filter(**chosen) if chosen else frame).drop_nulls("value").to_dicts()
        return cls(*(rows[0].get(name) for name in cls._fields)) if rows else None  # type: ignore[arg-type]

    @property
    def beats_chance(self) -> bool:
        return self.chance is not None and _clears(self.low - self.chance, self.value - self.low)

    @property
    def is_below_chance(self) -> bool:
        return self.chance is not None and _clears(self.chance - self.high, self.high - self.value)

    def opposite(self) -> "Estimate":
        chance = None if self.chance is None else 1 - self.chance
        return Estimate(1 - self.value, 1 - self.high, 1 - self.low, self.n, chance)

    @property
    def detail(self) -> str:
        chance = "" if self.chance is None else f", chance {self.chance:.0%}"
        return f"({self.low:.0%} to {self.high:.0%}{chance}, n = {self.n:,})"


def _clears(distance: float, reach: float) -> bool:
    """A run is tested in many ways, so chance must lie outside about the 99% interval."""
    return distance > min(0.3 * reach, 0.05) + 1e-9


def has_relation(part: str, relation: str) -> Rule:
    def rule(quad: Outcome) -> bool:
        return bool(getattr(quad, part) == relation)

    return rule


# Each of these metrics holds where two relations match. Entailment leaves some quads out.
_MATCHED = {
    "relation": ("said", "truth", has_relation),
    "entailment": ("said", "implied", is_relation),
    "solver": ("implied", "truth", has_relation),
}
_RULES = {
    f"{metric} {part} {relation}": rule(part, relation)
    for metric, (*parts, rule) in _MATCHED.items()
    for part in parts
    for relation in RELATIONS
}


_ORDERING: dict[str, Rule] = {
    "won": lambda quad: quad.implied == quad.truth,
    "lost": lambda quad: quad.implied != quad.truth and not quad.is_unsayable_tie,
    "either": lambda quad: quad.implied == quad.truth or not quad.is_unsayable_tie,
}


def chance_levels(judge: Judge, quads: pl.LazyFrame) -> pl.DataFrame:
    """The `value` that each metric would have if the answers were shuffled among the quads."""
    shares = judge.shares(quads, rules=_RULES | {"untied": _ORDERING["either"]})["value"]
    levels = {
        metric: None if shares[at] is None else shares[at : at + 3].dot(shares[at + 3 : at + 6])
        for metric, at in zip(_MATCHED, range(0, len(_RULES), 6), strict=True)
    }
    solver = levels["solver"]
    levels["ordering"] = None if solver is None else solver + (1 - shares[-1]) / 2
    return pl.DataFrame(list(levels.items()), {"metric": str, "value": float}, orient="row")


def ordering(judge: Judge, quads: pl.LazyFrame) -> pl.DataFrame:
    """`solver`, but a tie that the question has no word for counts half, as a guess would."""
    share = with_intervals(as_wins(judge.shares(quads, rules=_ORDERING)))
    return share.select(pl.lit("ordering").alias("metric"), pl.all())

"""Scores beside what chance would give, and the test of whether they beat it."""

from typing import Any, NamedTuple, Self

import polars as pl

from earcore.core.intervals import with_intervals
from earcore.probing.metrics import Rule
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


_ORDERING: dict[str, Rule] = {
    "won": lambda quad: quad.is_solved,
    "lost": lambda quad: not quad.is_solved and not quad.is_unsayable_tie,
    "either": lambda quad: quad.is_solved or not quad.is_unsayable_tie,
}


def ordering(judge: Judge, quads: pl.LazyFrame, solver_chance: float | None) -> pl.DataFrame:
    """`solver`, but a tie that the question has no word for counts half, as a guess would."""
    shares = judge.shares(quads, rules=_ORDERING)
    chance = None if solver_chance is None else solver_chance + (1 - shares["value"][-1]) / 2
    named = pl.lit("ordering").alias("metric")
    return with_intervals(as_wins(shares)).select(
        named, pl.all(), chance=pl.lit(chance, pl.Float64)
    )

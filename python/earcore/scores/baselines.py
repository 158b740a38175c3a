"""Answers that take no model."""

import random

import polars as pl

from earcore.errors import require_choice
from earcore.schema import RELATION, relation_between

BASELINES = ("presence", "random", "majority")
LARGEST_GUESS = 10


def answer(
    baseline: str, facts: pl.DataFrame, quads: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The facts and quads with the baseline's `answer`. Guesses are the same on every call."""
    require_choice("baseline", baseline, BASELINES)
    draws = random.Random(0)
    if baseline == "majority":
        count, relation = (pl.col(name).mode().sort().first() for name in ("count", "relation"))
    elif baseline == "random":
        count = _guess(draws, len(facts), LARGEST_GUESS + 1)
        relation = _guess(draws, len(quads), 3).cat.to(RELATION)
    else:
        count = (pl.col("count") > 0) * (_guess(draws, len(facts), LARGEST_GUESS) + 1)
        has_a, has_b = pl.col("count_a").sign(), pl.col("count_b").sign()
        relation = (
            pl.when(has_a * has_b == 0)
            .then(relation_between(has_a, has_b))
            .otherwise(_guess(draws, len(quads), 3).cat.to(RELATION))
        )
    return facts.with_columns(answer=count.cast(pl.Int64)), quads.with_columns(answer=relation)


def _guess(draws: random.Random, length: int, choices: int) -> pl.Expr:
    # Python's generator gives the same bytes in every version; Polars' does not promise to.
    noise = pl.lit(pl.Series([draws.randbytes(4 * length + 4)]))
    numbers = noise.bin.reinterpret(dtype=pl.Array(pl.UInt32, length + 1))
    return numbers.explode(empty_as_null=False).head(length) % choices

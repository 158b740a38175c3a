"""Answers that take no model."""

from collections.abc import Sequence

import polars as pl

from earcore.errors import require_choice
from earcore.schema import FACT_NAMES, QUAD_NAMES, RELATION, relation_between
from earcore.scores.scoring import Whole

BASELINES = ("presence", "random", "majority")
LARGEST_GUESS = 10
_MIXERS = (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9)


def answers(baseline: str, facts: pl.DataFrame, quads: pl.LazyFrame) -> tuple[pl.Expr, pl.Expr]:
    """The baseline's count and relation. A fact or quad gets the same guess in every run."""
    require_choice("baseline", baseline, BASELINES)
    guess = _guess(QUAD_NAMES, 3).cat.to(RELATION)
    if baseline == "majority":
        relation = shares_of_values(quads, "relation")["relation"].first()
        return pl.lit(facts["count"].mode().min(), pl.Int64), pl.lit(relation, RELATION)
    if baseline == "random":
        return _guess(FACT_NAMES, LARGEST_GUESS + 1).cast(pl.Int64), guess
    has_a, has_b = pl.col("count_a").sign(), pl.col("count_b").sign()
    return (
        pl.col("count").sign() * (_guess(FACT_NAMES, LARGEST_GUESS) + 1).cast(pl.Int64),
        pl.when(has_a * has_b == 0).then(relation_between(has_a, has_b)).otherwise(guess),
    )


def shares_of_values(probes: pl.LazyFrame, column: str) -> pl.DataFrame:
    """The column's values and their `share`, by weight if there is one, the commonest first."""
    weight = pl.col("weight").sum() if "weight" in probes.collect_schema() else pl.len()
    sums = probes.group_by(column).agg(share=weight).collect(engine="streaming")
    shares = sums.with_columns(pl.col("share") / pl.col("share").sum())
    return shares.sort("share", column, descending=[True, False])


def over_whole_space(baseline: str, whole: Whole, relations: Sequence[int]) -> dict[str, float]:
    """The metrics that need its relations, to be expected over its guesses of them."""
    size, both = whole.size, whole.count(first=1, second=1)
    if baseline == "majority":
        # Its two counts are equal, so that only `same` can follow or be true beside them.
        says_same = relations.index(max(relations)) == 1
        hits: list[float] = [max(relations), both * says_same, size * says_same]
    else:
        guessed = 0 if baseline == "presence" else None
        right = size - 2 / 3 * whole.count(guessed)
        hits = [right, both - 2 / 3 * whole.count(guessed, first=1, second=1), right]
    return {m: n / size for m, n in zip(["relation", "all_facts", "entailment"], hits, strict=True)}


def _guess(names: Sequence[str], choices: int) -> pl.Expr:
    # Polars' own hashes and random numbers may change from one version to the next.
    noise, first, second = (pl.lit(n, pl.UInt64) for n in (1, *_MIXERS))
    for name in names:
        noise = (noise + pl.col(name).to_physical().cast(pl.UInt64)) * first
        noise = (noise ^ noise // 2**29) * second
    return (noise // 2**32 % choices).cast(pl.UInt32)

"""`baseline:NAME`: guesses that show what a score is without any reasoning."""

from collections.abc import Iterable, Sequence

import polars as pl

from earcore.core.errors import InputError, require_choice
from earcore.core.schema import FACT_NAMES, QUAD_NAMES, RELATION, relation_between
from earcore.models import methods
from earcore.models.budget import Budget
from earcore.models.protocol import Deliver, Model, Request
from earcore.models.requests import REPLY_SCHEMA
from earcore.models.settings import Settings

BASELINES = ("presence", "random", "majority")
LARGEST_GUESS = 10
_MIXERS = (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9)


class Baseline(Model):
    """It reads no prompt, but the probes' true values. A probe gets the same guess in every run."""

    method = methods.BASELINE

    def __init__(self, name: str, _: Settings | None = None) -> None:
        require_choice("the baseline", name, BASELINES)
        self._rule, self.description = name, {}

    def answer(self, probes: pl.LazyFrame) -> pl.Expr:
        columns = probes.collect_schema()
        if "relation" not in columns and "count" not in columns:
            raise InputError(f"{self.name} answers only the facts and quads of a knowledge base")
        return self._relation(probes) if "relation" in columns else self._count(probes)

    def replies(self, probes: pl.DataFrame) -> pl.DataFrame:
        empty = pl.DataFrame(schema=REPLY_SCHEMA).clear(len(probes))
        texts = probes.with_columns(reply=self.answer(probes.lazy()).cast(pl.String))["reply"]
        return empty.with_columns(texts)

    def ask(self, requests: Iterable[Request], deliver: Deliver, budget: Budget) -> None:
        raise InputError(f"{self.name} reads no prompts")

    def _count(self, facts: pl.LazyFrame) -> pl.Expr:
        if self._rule == "majority":
            return pl.lit(shares_of_values(facts, "count")["count"].first(), pl.Int64)
        if self._rule == "random":
            return _guess(FACT_NAMES, LARGEST_GUESS + 1).cast(pl.Int64)
        return pl.col("count").sign() * (_guess(FACT_NAMES, LARGEST_GUESS) + 1).cast(pl.Int64)

    def _relation(self, quads: pl.LazyFrame) -> pl.Expr:
        if self._rule == "majority":
            return pl.lit(shares_of_values(quads, "relation")["relation"].first(), RELATION)
        guess = _guess(QUAD_NAMES, 3).cat.to(RELATION)
        if self._rule == "random":
            return guess
        has_a, has_b = pl.col("count_a").sign(), pl.col("count_b").sign()
        return pl.when(has_a * has_b == 0).then(relation_between(has_a, has_b)).otherwise(guess)


def shares_of_values(probes: pl.LazyFrame, column: str) -> pl.DataFrame:
    """The column's values and their `share`, by weight if there is one, the commonest first."""
    weight = pl.col("weight").sum() if "weight" in probes.collect_schema() else pl.len()
    sums = probes.group_by(column).agg(share=weight).collect(engine="streaming")
    shares = sums.with_columns(pl.col("share") / pl.col("share").sum())
    return shares.sort("share", column, descending=[True, False])


def _guess(names: Sequence[str], choices: int) -> pl.Expr:
    # Polars' own hashes and random numbers may change from one version to the next.
    noise, first, second = (pl.lit(n, pl.UInt64) for n in (1, *_MIXERS))
    for name in names:
        noise = (noise + pl.col(name).to_physical().cast(pl.UInt64)) * first
        noise = (noise ^ noise // 2**29) * second
    return (noise // 2**32 % choices).cast(pl.UInt32)

"""Which pairs to ask after a first round: most of those whose answers are least certain.

docs/scale.md describes the method. Pairs are banded by how far apart the model's own values are.
"""

from itertools import product
from math import inf

import polars as pl

from earcore.core.schema import FACT_NAMES, QUAD_NAMES, sign_of
from earcore.probing.kb.base import KnowledgeBase
from earcore.probing.quantities.kinds import group_of
from earcore.probing.space.pool import in_first_order

# With fewer pairs, one for each band would take most of the second round.
FEWEST_PAIRS = 40
# The closest 64th of the pairs, the next 64th, and then bands that double.
_EDGES = pl.Series([2.0**power for power in range(-6, 0)])
_TIED, _UNREAD = -1, -2


def first_round(candidates: int, wanted: int) -> int:
    """How many pairs are asked before any answer is known."""
    return -(-wanted // 3) if FEWEST_PAIRS <= wanted < candidates else min(wanted, candidates)


def topped_up(
    candidates: pl.DataFrame,
    wanted: int,
    kb: KnowledgeBase,
    answers: tuple[pl.DataFrame, pl.DataFrame],
    *,
    minds_truth: bool,
) -> pl.DataFrame:
    """The pairs of both rounds, each with its `weight`. The weights have a mean of 1.

    `answers` are the facts and the quads of the first round. An answer fails if it goes against the
    model's own values or, with `minds_truth`, against the true ones.
    """
    facts, asked = answers
    values = facts.group_by(FACT_NAMES).agg(own=pl.col("answer").cast(pl.Float64).median())
    pairs = _banded(_with_own(candidates, values), kb)
    bands = _error_rates(pairs, _failures(_with_own(asked, values), minds_truth))
    size, rate, rank = pl.col("size"), pl.col("rate"), pl.int_range(pl.len()).over("band")
    is_asked = pl.int_range(pl.len()) < first_round(len(candidates), wanted)
    # By how much a band's next pair lowers the variance. The best of these is Neyman's allocation.
    gain = pl.when(~is_asked).then(size**2 * rate * (1 - rate) / rank / (rank + 1))
    is_chosen = gain.fill_null(inf).rank("ordinal", descending=True) <= wanted
    chosen = pairs.join(bands, "band", maintain_order="left").filter(is_chosen)
    weight = size / pl.len().over("band") * wanted / len(candidates)
    return chosen.select(*candidates.columns, weight=weight)


def _with_own(quads: pl.DataFrame, values: pl.DataFrame) -> pl.DataFrame:
    for side in ("_a", "_b"):
        own = values.select(pl.all().name.suffix(side))
        quads = quads.join(own, own.columns[:2], "left", maintain_order="left")
    return quads


def _banded(pairs: pl.DataFrame, kb: KnowledgeBase) -> pl.DataFrame:
    """Each pair's `band`, and the `quantile` of its gap among those of its element."""
    first, second = pl.col("own_a"), pl.col("own_b")
    # Values of opposite signs, or beside a zero, are as far apart as any.
    ratio = (first / second).log().abs().fill_nan(inf)
    gap = pl.when(kb.is_year("_a")).then((first - second).abs()).otherwise(ratio)
    pairs = pairs.with_columns(gap=pl.when(first != second).then(gap))
    gap, group = pl.col("gap"), group_of(pl.col("element_a"), list(kb.measured))
    pairs = pairs.with_columns(quantile=((gap.rank() - 0.5) / gap.count()).over(group))
    band = pl.lit(_EDGES).search_sorted(pl.col("quantile")).cast(pl.Int8)
    others = pl.when(first == second).then(_TIED).otherwise(_UNREAD)
    return pairs.with_columns(band=pl.when(gap.is_not_null()).then(band).otherwise(others))


def _failures(asked: pl.DataFrame, minds_truth: bool) -> pl.DataFrame:
    said, truth = sign_of("answer"), sign_of("relation")
    expected = (pl.col("own_a") - pl.col("own_b")).sign().replace(0, None).fill_null(truth)
    failed = (said != expected) | ((said != truth) & minds_truth)
    return in_first_order(asked.select(*QUAD_NAMES, failed=failed)).drop_nulls("failed")


def _error_rates(pairs: pl.DataFrame, failures: pl.DataFrame) -> pl.DataFrame:
    """Each band's `size` and likely `rate` of failures. A few of those shape one smooth curve."""
    import numpy as np

    seen = failures.join(pairs, QUAD_NAMES).group_by("band").agg(pl.sum("failed"), asked=pl.len())
    bands = pairs.group_by("band").agg(pl.mean("quantile"), size=pl.len().cast(pl.Float64))
    bands = bands.join(seen, "band", "left").fill_null(0).sort("band")
    quantile, failed, asked = bands["quantile", "failed", "asked"].to_numpy().T
    has_gap = bands["band"].to_numpy() >= 0
    # The curves differ in how slowly errors fall with the gap, and in their share of plain guesses.
    grid = product(np.geomspace(0.002, 10, 20), np.geomspace(1e-9, 1, 20))
    scales, lapses = np.array(list(grid)).T[..., None]
    curves = lapses / 2 + (1 - lapses) / (1 + np.exp(quantile / scales))
    fits = (failed * np.log(curves) + (asked - failed) * np.log1p(-curves)) @ has_gap
    likelihoods = np.exp(fits - fits.max())
    rates = np.where(
        has_gap, likelihoods @ curves / likelihoods.sum(), (failed + 0.5) / (asked + 1)
    )
    # Rounded, so that every machine chooses the same pairs.
    return bands.select("band", "size", rate=pl.lit(pl.Series(rates)).round_sig_figs(6))

"""What a sampled run says about its whole space."""

import math

import polars as pl

from earcore.kb.loading import load_kb
from earcore.models import methods
from earcore.runs.folders import Manifest
from earcore.schema import DESIGN_OPTIONS, FACT_NAMES
from earcore.scores import baselines
from earcore.scores.intervals import Z, over_facts, sampling_error
from earcore.scores.judge import Judge
from earcore.scores.scoring import Whole
from earcore.space.quads import Space


def estimates(
    shares: pl.DataFrame, judge: Judge, facts: pl.DataFrame, manifest: Manifest
) -> pl.DataFrame:
    """The scores, exact where the facts allow it, and otherwise with their `sampling_error`."""
    exact, size = _exact(judge, facts, manifest), manifest["space"]
    # A quad and its mirror are one draw, and at worst they always agree.
    copies = 1 + manifest["design"]["both_orders"]
    values, errors = [], []
    for metric, value, n, variance in shares["metric", "value", "n", "sampling_variance"].rows():
        values.append(exact.get(metric, value))
        # Strata may be asked whole while others are hardly touched.
        unasked = 1 if manifest["design"].get("stratify") else 1 - n / size
        is_open = n and metric not in exact
        errors.append(
            sampling_error(value, variance * copies, n / copies, unasked) if is_open else None
        )
    return over_facts(shares.with_columns(value=pl.Series(values, dtype=pl.Float64))).with_columns(
        estimate=~pl.col("metric").is_in(list(exact)) & (pl.col("n") < size),
        sampling_error=pl.Series(errors, dtype=pl.Float64).set(
            shares["metric"].is_in(list(exact)), 0
        ),
    )


def _exact(judge: Judge, facts: pl.DataFrame, manifest: Manifest) -> dict[str, float | None]:
    design = {option: manifest["design"][option] for option in DESIGN_OPTIONS}
    if (
        len(facts) ** 2 < manifest["space"]
        or (whole := Whole(judge, design)).size != manifest["space"]
    ):
        return {}
    if manifest["model"]["method"] != methods.BASELINE:
        return whole.values()
    space = Space(load_kb(facts.select(*FACT_NAMES, "count"), unlisted="unknown"), **design)
    name = manifest["model"]["name"].removeprefix("baseline:")
    return whole.values() | baselines.over_whole_space(name, whole, space.sampler.relation_sizes())


def first_sample(precision: float) -> int:
    """Enough to show how many more are needed, and never too many for a score near 0 or 1."""
    return math.ceil(Z**2 / precision)


def largest_sample(precision: float, space: Space) -> int:
    """What a score of one half needs."""
    copies = 1 + space.design["both_orders"]
    return next_sample(1, Z / 2 * math.sqrt(copies), precision, space.size)


def next_sample(n: int, error: float, precision: float, size: int) -> int:
    """The square of the error goes with 1 / n - 1 / size. A little is added, to save a round."""
    needed = 1 / ((precision / error) ** 2 * (1 / n - 1 / size) + 1 / size)
    return min(size, max(n + 2, math.ceil(1.03 * needed)))

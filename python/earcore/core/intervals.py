"""95% intervals for shares whose rows are not independent."""

from math import sqrt
from statistics import NormalDist

import polars as pl

Z = NormalDist().inv_cdf(0.975)
_VARIANCE_COLUMNS = ("weight", "variance", "sampling_variance", "facts")


def quantile(clusters: float) -> float:
    """Student's t quantile, to first order, since the variance is itself an estimate."""
    return Z + (Z**3 + Z) / (4 * max(1, clusters - 1))


def bounds(value: float, variance: float, clusters: float) -> tuple[float, float]:
    """Wilson's interval, for as many independent rows as would give this variance."""
    spread = value * (1 - value)
    # Without a usable variance, each cluster counts as one observation.
    n = spread / variance if variance > 1e-18 and spread > 0 else clusters
    z = quantile(clusters)
    centre, scale = value + z**2 / (2 * n), 1 + z**2 / n
    reach = z * sqrt(max(0, spread) / n + z**2 / (4 * n**2))
    low, high = (centre - reach) / scale, (centre + reach) / scale
    return max(0, min(value, low)), min(1, max(value, high))


def variance_over_facts(variance: float, sampling_variance: float, facts: float) -> float:
    """Small-sample correction: the variance is estimated around the observed mean."""
    return max(variance, sampling_variance) * (1 + 4 / facts)


def over_facts(shares: pl.DataFrame) -> pl.DataFrame:
    """`Judge.shares` with `low` and `high` in place of its variances."""
    columns = (shares[name].to_list() for name in ("value", "n", *_VARIANCE_COLUMNS[1:]))
    found = [
        bounds(value, variance_over_facts(variance, sampling, facts), min(n, facts))
        if n
        else (None, None)
        for value, n, variance, sampling, facts in zip(*columns, strict=True)
    ]
    kept = [column for column in shares if column.name not in _VARIANCE_COLUMNS]
    ends = (
        pl.Series(end, [pair[i] for pair in found], pl.Float64)
        for i, end in enumerate(["low", "high"])
    )
    return pl.DataFrame([*kept, *ends])


def sampling_error(value: float, variance: float, draws: float, unasked: float) -> float:
    """The 95% margin of error of a sample that leaves this share of its space `unasked`."""
    if unasked <= 0:
        return 0
    low, high = bounds(value, variance * unasked, draws / unasked)
    return max(value - low, high - value)


def clustered_share(hits: pl.Series, clusters: pl.Series) -> pl.DataFrame:
    """One row of value, low, high and n, where rows of one cluster may be correlated."""
    row: tuple[float | None, ...] = (None, None, None, 0)
    if n := len(hits):
        value = int(hits.sum()) / n
        rows = pl.DataFrame({"off": hits.cast(pl.Float64) - value, "cluster": clusters})
        sums = rows.group_by("cluster", maintain_order=True).sum()["off"]
        variance = float((sums * sums).sum()) / n**2 * len(sums) / max(1, len(sums) - 1)
        row = (value, *bounds(value, variance, len(sums)), n)
    schema = pl.Schema({**dict.fromkeys(["value", "low", "high"], pl.Float64), "n": pl.Int64})
    return pl.DataFrame([row], schema, orient="row")

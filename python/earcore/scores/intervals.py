"""95% intervals for shares whose rows are not independent."""

from statistics import NormalDist

import polars as pl

Z = NormalDist().inv_cdf(0.975)


def bounds(value: pl.Expr, variance: pl.Expr, clusters: pl.Expr) -> list[pl.Expr]:
    """`low` and `high`: Wilson's, for as many independent rows as would give this variance."""
    # With no variance to go by, each cluster counts as one row.
    n = pl.when(variance > 1e-18).then(value * (1 - value) / variance).otherwise(clusters)
    # Student's quantile to first order, since the variance is itself an estimate.
    z = Z + (Z**3 + Z) / (4 * (clusters - 1).clip(1))
    centre, scale = value + z**2 / (2 * n), 1 + z**2 / n
    reach = z * (value * (1 - value) / n + z**2 / (4 * n**2)).sqrt()
    return [
        pl.min_horizontal((centre - reach) / scale, value).clip(0, 1).alias("low"),
        pl.max_horizontal((centre + reach) / scale, value).clip(0, 1).alias("high"),
    ]


def clustered_share(hits: pl.Series, clusters: pl.Series) -> pl.DataFrame:
    """One row of value, low, high and n, where rows of one cluster may go together."""
    rows = pl.DataFrame({"hit": hits, "cluster": clusters})
    sums = rows.group_by("cluster").agg(pl.col("hit").sum(), n=pl.len().cast(pl.Int64))
    hit, n, groups = pl.col("hit"), pl.col("n"), pl.len().cast(pl.Int64)
    value = pl.when(groups > 0).then(hit.sum() / n.sum())
    variance = ((hit - value * n) ** 2).sum() / n.sum() ** 2 * groups / (groups - 1).clip(1)
    return sums.select(value.alias("value"), *bounds(value, variance, groups), n.sum())

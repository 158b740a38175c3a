"""One regression of a model's answers on all the cues.

It is linear, since a logistic one has no finite fit for a model that always follows one cue.
"""

from typing import Any

import polars as pl

from earcore.core.intervals import ENDS, FEWEST_CLUSTERS
from earcore.probing.analyses.cues import Cues

_SCHEMA = pl.Schema([("cue", pl.String), ("effect", pl.Float64), *ENDS.items(), ("n", pl.Int64)])


def shortcuts(cues: Cues) -> pl.DataFrame:
    """Each cue's effect: 1 if the model always follows it, and 0 if it makes no difference."""
    # These take seconds to import.
    import numpy as np
    from scipy.stats import t

    names, n = cues.signs.columns, len(cues.quads)
    signs = cues.signs.to_numpy().astype(float)
    told_apart, spanning = _identified(signs) if n else ([], [])
    rows: dict[int, tuple[float | None, ...]] = {}
    if n > len(spanning) > 0:
        effects, variances, clusters = _fit(cues.quads, signs[:, spanning])
        # Bonferroni's rule: the intervals hold together 95% of the time.
        reaches = t.ppf(1 - 0.025 / len(names), max(1, clusters - 1)) * np.sqrt(variances)
        for at, effect, reach in zip(spanning, effects.round(12), reaches, strict=True):
            if at in told_apart:
                ends = (effect - reach, effect + reach) if clusters >= FEWEST_CLUSTERS else ()
                rows[at] = (effect + 0.0, *(ends or (None, None)))
    found = [(name, *rows.get(at, (None,) * 3), n) for at, name in enumerate(names)]
    return pl.DataFrame(found, _SCHEMA, orient="row")


def _identified(signs: Any) -> tuple[list[int], list[int]]:
    """The cues that the others cannot stand in for, and a set of cues that stands in for all."""
    from numpy.linalg import matrix_rank

    products, every = signs.T @ signs, list(range(signs.shape[1]))

    def rank(chosen: list[int]) -> int:
        return int(matrix_rank(products[chosen])) if chosen else 0

    told_apart = [at for at in every if rank(every[:at] + every[at + 1 :]) < rank(every)]
    return told_apart, [at for at in every if rank(every[: at + 1]) > rank(every[:at])]


def _fit(quads: pl.DataFrame, signs: Any) -> tuple[Any, Any, int]:
    """The effects, their variances, and the number of clusters that those rest on."""
    import numpy as np
    from statsmodels.regression.linear_model import WLS
    from statsmodels.stats.sandwich_covariance import cov_cluster

    said, weights = (quads[name].to_numpy().astype(float) for name in ("said", "weight"))
    # statsmodels puts a row in one cluster, and a quad belongs to two. So each is given twice.
    fit = WLS(np.tile(said, 2), np.tile(signs, (2, 1)), np.tile(weights, 2)).fit()

    def clustered(first: pl.Series, second: pl.Series) -> tuple[Any, int]:
        groups = pl.concat([first, second]).rank("dense").to_numpy().astype(int) - 1
        count = int(groups.max()) + 1
        return np.diag(cov_cluster(fit, groups, use_correction=False)), count

    codes = quads.select(pl.col("^(subject|element)_[ab]$").to_physical().cast(pl.Int64))
    ends = [pl.col(f"subject_{side}") * 2**31 + pl.col(f"element_{side}") for side in "ab"]
    pair = codes.select(pl.struct(low=pl.min_horizontal(ends), high=pl.max_horizontal(ends)))
    of_pairs, pairs = clustered(pair.to_series(), pair.to_series())
    by_subject, subjects = clustered(codes["subject_a"], codes["subject_b"])
    by_element, elements = clustered(codes["element_a"], codes["element_b"])
    # Each copy weighs half, and the subjects' sums count every pair twice.
    jackknife = subjects * (subjects - 1) / max(1, subjects - 2) ** 2
    variances = np.maximum(of_pairs, 4 * jackknife * by_subject - of_pairs)
    clusters = min(subjects, pairs + 1)
    if elements >= FEWEST_CLUSTERS:
        # Only a quad that spans two elements is halved.
        spanning = float((codes["element_a"] != codes["element_b"]).mean() or 0)  # type: ignore[arg-type]
        of_elements = by_element * elements / (elements - 1) * (1 + spanning) ** 2
        variances = np.maximum(variances, of_elements - spanning * of_pairs)
        clusters = min(clusters, max(5, elements))
    # A perfect fit has no residuals, although one more pair might have gone the other way.
    return fit.params, variances + (2 / pairs) ** 2, clusters

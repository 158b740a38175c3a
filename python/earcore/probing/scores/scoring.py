"""From answers to the metrics."""

import polars as pl

from earcore.core.errors import InputError
from earcore.core.intervals import with_intervals
from earcore.core.options import checks_keywords
from earcore.probing.scores.exact import ExactScores
from earcore.probing.scores.judge import Judge
from earcore.probing.space.quads import Space
from earcore.tables.reading import TableSource


@checks_keywords
def score(
    facts: TableSource, quads: TableSource, by: str | None = None, *, tolerance: float | None = None
) -> pl.DataFrame:
    """Score a model's answers. Each metric is a share of quads.

    Args:
        facts: Rows of `kb.facts()`, with the model's value as `answer`.
        quads: subject_a, element_a, subject_b, element_b, and the model's relation as `answer`.
            Any subset, in any order. In both frames a null answer is unreadable, and so wrong.
            A `weight` column, as a stratified sample has, is used. A Parquet file or a lazy
            frame is read a batch at a time, and may be larger than memory.
        by: Score each group apart: each `subject`, `element`, true `relation`, number of `zeros`,
            band of the `gap` between the two true values, or value of a kept column. Many numbers
            are cut into quartiles. A quad counts for the groups of both its facts.
        tolerance: The share by which a measure may be off. By default the run's, or else 0.1.

    Returns:
        metric, value and n, after the group's column if there is one; and `low` and `high`, the
        95% interval for where the value would lie on other subjects and elements of the same kind.
    """
    return with_intervals(Judge(facts, tolerance).shares(quads, by))


def score_space(space: Space, facts: TableSource) -> pl.DataFrame:
    """`fact_1`, `fact_2`, `both_facts` and `solver`, exactly, for a space too large to visit.

    Args:
        space: The quads to score over.
        facts: All of `space.kb.facts()`, with the model's count as `answer`.

    Returns:
        metric, value and n.
    """
    counts = ExactScores(Judge(facts), space.design)
    if counts.size != space.size:
        raise InputError(
            f"these facts make {counts.size:,} quads, and the space has {space.size:,}; "
            "every fact of the base needs a row, zeros included"
        )
    rows = [(metric, value, space.size) for metric, value in counts.values().items()]
    schema = pl.Schema({"metric": pl.String, "value": pl.Float64, "n": pl.Int64})
    return pl.DataFrame(rows, schema, orient="row")

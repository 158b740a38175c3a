"""From answers to the metrics."""

import polars as pl

from earcore.core.errors import InputError
from earcore.core.intervals import with_intervals
from earcore.core.options import checks_keywords
from earcore.core.schema import QUAD_NAMES
from earcore.probing.questions.question import Question, TupleQuestion
from earcore.probing.questions.registry import COMPARE, question_in
from earcore.probing.scores.exact import ExactScores
from earcore.probing.scores.judge import Judge
from earcore.probing.scores.of_comparisons import ComparisonJudge
from earcore.probing.scores.of_tuples import TupleJudge
from earcore.probing.space.quads import Space
from earcore.tables.reading import TableSource, peeked


@checks_keywords
def score(
    facts: TableSource,
    quads: TableSource,
    by: str | None = None,
    *,
    tolerance: float | None = None,
    question: str | None = None,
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
        question: What the quads ask. By default what their `question` column says, or `compare`.

    Returns:
        metric, value and n, after the group's column if there is one; and `low` and `high`, the
        95% interval for where the value would lie on other subjects and elements of the same kind.
    """
    quads, first = peeked(quads, [*QUAD_NAMES, "answer"], ["question", "subject_c"], "quads")
    return with_intervals(
        judge_of(facts, question_in(first, question), tolerance).shares(quads, by)
    )


def judge_of(facts: TableSource, question: Question, tolerance: float | None = None) -> Judge:
    kind = TupleJudge if isinstance(question, TupleQuestion) else ComparisonJudge
    return kind(facts, question, tolerance)


def score_space(space: Space, facts: TableSource) -> pl.DataFrame:
    """`fact_1`, `fact_2`, `both_facts` and `solver`, exactly, for a space too large to visit.

    Args:
        space: The quads to score over.
        facts: All of `space.kb.facts()`, with the model's count as `answer`.

    Returns:
        metric, value and n.
    """
    if space.question is not COMPARE:
        raise InputError("score_space is only for comparisons; score a sample instead")
    counts = ExactScores(ComparisonJudge(facts, COMPARE, None), space.design)
    if counts.size != space.size:
        raise InputError(
            f"these facts make {counts.size:,} quads, and the space has {space.size:,}; "
            "every fact of the base needs a row, zeros included"
        )
    rows = [(metric, value, space.size) for metric, value in counts.values().items()]
    schema = pl.Schema({"metric": pl.String, "value": pl.Float64, "n": pl.Int64})
    return pl.DataFrame(rows, schema, orient="row")

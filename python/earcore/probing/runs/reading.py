"""Reading the replies to facts and quads, each in the way that its form calls for."""

import polars as pl

from earcore.answers import read_answers
from earcore.core.schema import STATUS
from earcore.models import methods
from earcore.probing.prompts import Form


def read_replies(form: Form, probes: pl.DataFrame, method: str) -> pl.DataFrame:
    """Set `answer` and `status`. `method` is how the model made its replies."""
    if "subject_a" not in probes.columns:
        return read_answers(probes, form.quantity.kind, unit=form.quantity.unit)
    question = form.question
    read = question.read(probes, form.quantity, form.template)
    has_words = question.options(form.quantity, form.template, 0).words
    if method not in methods.RANKING or not has_words or question.choices is None:
        return read
    # The chosen option is known exactly, even where its text could be read in two ways.
    scores = pl.col("logprobs")
    is_named = isinstance(probes.schema["logprobs"], pl.Struct)
    listed = pl.concat_list(scores.struct.unnest()) if is_named else scores
    answer = listed.list.arg_max().cat.to(question.choices)
    status = pl.when(answer.is_not_null()).then(pl.lit("ok", STATUS)).otherwise("status")
    return read.with_columns(answer=answer, status=status)


def with_scoring_rules(form: Form, probes: pl.DataFrame, tolerance: float) -> pl.DataFrame:
    """Add the columns from which `score` knows how to judge these facts or quads."""
    if "value" in probes.columns:
        own = tolerance if form.quantity.kind == "measure" else 0
        probes = probes.with_columns(tolerance=pl.lit(own, pl.Float64))
    return probes if form.template.offers_same else probes.with_columns(offers_same=False)

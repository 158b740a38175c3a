"""Asking a model about pairs, and the gate."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Unpack

import polars as pl

from earcore.answers import read_answers
from earcore.core.files import FilePath
from earcore.core.options import checks_keywords
from earcore.core.schema import YES_NO
from earcore.models.loading import ModelSource, load_models
from earcore.models.protocol import Model, Options
from earcore.models.requests import Job
from earcore.models.runner import Runner, Task, require_all
from earcore.models.settings import AskOptions
from earcore.nli.detector.detecting import detect
from earcore.nli.labels import LABEL, LABELS, Order, model_order
from earcore.nli.pairs import TEXTS, read_texts
from earcore.tables.reading import TableSource
from earcore.tables.table import beside

QUESTION = 'Does "{}" entail "{}"?'


@checks_keywords
def predict(
    pairs: TableSource,
    model: ModelSource,
    *,
    gate: bool = True,
    model_labels: Order | None = None,
    weights: FilePath | None = None,
    quiet: bool = False,
    **options: Unpack[AskOptions],
) -> pl.DataFrame:
    """Label pairs, answering neutral wherever the premise is no assertion.

    Args:
        pairs: A frame or file with premise and hypothesis, or a list of such pairs.
        model: As for `probe`. One that is no classifier is asked the paper's yes/no question.
        gate: Overrule the model where the premise is a question, a command or a fragment.
        model_labels: The labels that a checkpoint's 0, 1 and 2 stand for, if it does not say.
        weights: As for `detect`.
        quiet: Show no progress.

    Returns:
        The pairs, whose own `label` becomes `gold_label`, with `label`; `model_label` and the
        model's `p_entailment`, `p_neutral` and `p_contradiction`; `reason`, the premise's category
        where the gate applied; and with the gate, `category` and `p_assertion`. A chat model has
        `answer`, `model_answer`, `reply` and `status` in place of the labels and their shares.
    """
    table, device = read_texts(pairs), options.get("device")
    for name in TEXTS:
        table.refuse_first(table.frame[name].is_null(), lambda _: "a sentence is missing")
    frame, (opened,) = table.frame, load_models([model], options, ["device"] if gate else [])
    with Runner(options, quiet) as runner:
        found = runner.result(prediction(runner, opened, frame, model_labels))
    if gate:
        premises = detect(frame["premise"], weights=weights, device=device, quiet=quiet)
        found = found.hstack(premises)
    found = gated(found) if gate else gated(found.with_columns(category=None)).drop("category")
    if "gold_label" not in frame.columns:
        frame = frame.rename({"label": "gold_label"}, strict=False)
    return beside(frame, found)


def gated(answers: pl.DataFrame) -> pl.DataFrame:
    """Add `label` or `answer`, and `reason`, to a model's own and the premise's `category`."""
    is_chat = "model_answer" in answers.columns
    name, overruling = (
        ("answer", pl.lit("no", YES_NO)) if is_chat else ("label", pl.lit("neutral", LABEL))
    )
    category = pl.col("category").cast(pl.String)
    is_gated = category != "assertion"
    final = pl.when(is_gated).then(overruling).otherwise(f"model_{name}").alias(name)
    reason = pl.when(is_gated).then(category).alias("reason")
    return answers.select(final, f"model_{name}", reason, pl.exclude(f"model_{name}"))


def prediction(
    runner: Runner, model: Model, pairs: pl.DataFrame, model_labels: Order | None
) -> Task[pl.DataFrame]:
    """The task of asking a model about pairs. A classifier's order of labels is found first."""
    if not model.labels:
        return _YesOrNo(model, pairs)

    def classify(known: list[tuple[str, str]]) -> list[int]:
        found = runner.result(_Labels(model, pl.DataFrame(known, TEXTS, orient="row"), LABELS))
        return found["model_label"].to_physical().to_list()

    return _Labels(model, pairs, model_order(model.name, model.labels, model_labels, classify))


@dataclass(eq=False)
class _YesOrNo(Task[pl.DataFrame]):
    model: Model
    pairs: pl.DataFrame

    @cached_property
    def jobs(self) -> list[Job]:
        probes = self.pairs.select(sentence=pl.format(QUESTION, *TEXTS), repeat=0)
        return [
            Job(self.model, "", probes, Options("yes_no"), partial(read_answers, kind="yes_no"))
        ]

    def result(self, *answered: pl.DataFrame) -> pl.DataFrame:
        said = require_all(*answered)
        return said.select(pl.col("answer").alias("model_answer"), "reply", "status")


@dataclass(eq=False)
class _Labels(Task[pl.DataFrame]):
    model: Model
    pairs: pl.DataFrame
    order: Sequence[str]

    @cached_property
    def jobs(self) -> list[Job]:
        probes = self.pairs.select(sentence=pl.struct(TEXTS).struct.json_encode(), repeat=0)
        return [Job(self.model, "", probes, Options("label"), require_all)]

    def result(self, *answered: pl.DataFrame) -> pl.DataFrame:
        scores, order = answered[0]["logprobs"].list, self.order
        labels = pl.Series("model_label", order, LABEL).gather(scores.arg_max())
        shares = (scores.get(order.index(label)).exp().rename(f"p_{label}") for label in LABELS)
        return pl.DataFrame([labels, *shares])

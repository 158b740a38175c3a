"""Asking a model about pairs, and the gate."""

from typing import Any

import polars as pl

from earcore.answers import read_answers
from earcore.asking.ask import ask, require_all
from earcore.asking.questions import Job
from earcore.files import FilePath
from earcore.models import open_model
from earcore.models.protocol import Model, Options
from earcore.nli.detecting import detect
from earcore.nli.labels import LABEL, LABELS, Order, model_order
from earcore.nli.pairs import TEXTS, read_texts
from earcore.schema import YES_NO
from earcore.settings import Settings
from earcore.tables.reading import TableSource
from earcore.tables.table import beside

QUESTION = 'Does "{}" entail "{}"?'


def predict(
    pairs: TableSource,
    model: str,
    *,
    gate: bool = True,
    model_labels: Order | None = None,
    weights: FilePath | None = None,
    quiet: bool = False,
    **options: Any,
) -> pl.DataFrame:
    """Label pairs, answering neutral wherever the premise is no assertion.

    Args:
        pairs: A frame or file with premise and hypothesis, or a list of such pairs.
        model: `hf:NAME` for a classifier. Any other model is asked the paper's yes/no question.
        gate: Overrule the model where the premise is a question, a command or a fragment.
        model_labels: The labels that a checkpoint's 0, 1 and 2 stand for, if it does not say.
        weights: As for `detect`.
        quiet: Show no progress.
        **options: The fields of `earcore.Settings`.

    Returns:
        The pairs, whose own `label` becomes `gold_label`, with `label`; `model_label` and the
        model's `p_entailment`, `p_neutral` and `p_contradiction`; `reason`, the premise's category
        where the gate applied; and with the gate, `category` and `p_assertion`. A chat model has
        `answer`, `model_answer`, `reply` and `status` in place of the labels and their shares.
    """
    settings, table = Settings.of(options), read_texts(pairs)
    for name in TEXTS:
        table.refuse_first(table.frame[name].is_null(), lambda _: "a sentence is missing")
    frame, opened = table.frame, open_model(model, settings)
    found = answer(opened, frame, settings, model_labels, quiet)
    if gate:
        premises = detect(frame["premise"], weights=weights, device=settings.device, quiet=quiet)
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


def answer(
    model: Model, pairs: pl.DataFrame, settings: Settings, model_labels: Order | None, quiet: bool
) -> pl.DataFrame:
    """A classifier's `model_label` and shares, or a chat model's `model_answer` and reply."""
    if not model.labels:
        sentences = pairs.select(sentence=pl.format(QUESTION, *TEXTS))
        replies = _replies(model, sentences, Options("yes_no"), settings, quiet)
        read = read_answers(sentences.hstack(replies["reply", "status"]), "yes_no")
        return read.select(pl.col("answer").alias("model_answer"), "reply", "status")

    def logprobs(rows: pl.DataFrame, quiet: bool) -> pl.Series:
        sentences = rows.select(sentence=pl.struct(TEXTS).struct.json_encode())
        return _replies(model, sentences, Options("label"), settings, quiet)["logprobs"]

    def classify(known: list[tuple[str, str]]) -> list[int]:
        return logprobs(pl.DataFrame(known, TEXTS, orient="row"), True).list.arg_max().to_list()

    order = model_order(model.name, model.labels, model_labels, classify)
    scores = logprobs(pairs, quiet).list
    labels = pl.Series("model_label", order, LABEL).gather(scores.arg_max())
    shares = (scores.get(order.index(label)).exp().rename(f"p_{label}") for label in LABELS)
    return pl.DataFrame([labels, *shares])


def _replies(
    model: Model, sentences: pl.DataFrame, options: Options, settings: Settings, quiet: bool
) -> pl.DataFrame:
    job = Job("", sentences.with_columns(repeat=0), options)
    ((replies,),) = ask([(model, [job])], settings, quiet)
    return require_all(replies)

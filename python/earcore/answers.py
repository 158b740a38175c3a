"""From raw replies to answers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, get_args

import polars as pl
from polars.exceptions import PolarsError

from earcore import _core
from earcore.core.errors import InputError, explaining, require_choice
from earcore.core.schema import FACT_NAMES, ORDER, QUAD_NAMES, RELATION, RELATIONS, STATUS, YES_NO
from earcore.units import conversion, parse_unit, require_unit

Kind = Literal["count", "measure", "year", "relation", "yes_no"]
Texts = pl.Series | Iterable[str | None]
Answers = Mapping[str, Sequence[str]]

SPAN_COLUMNS = ("span_start", "span_end")
READ_COLUMNS = ("answer", "status", *SPAN_COLUMNS)
_CHOICES = {"relation": RELATION, "order": ORDER, "yes_no": YES_NO}
_NAMES = ((*QUAD_NAMES, "subject_c"), QUAD_NAMES, FACT_NAMES)


def canonicalise(
    replies: Texts,
    kind: Kind = "relation",
    sentences: Texts | None = None,
    *,
    unit: str | None = None,
    answers: Answers | None = None,
    spans: bool = False,
) -> pl.DataFrame:
    """Read the value that each reply commits to.

    Args:
        replies: Raw text. A null is a reply that never arrived.
        kind: What was asked for. `yes_no` is the answer to an NLI pair.
        sentences: What was asked, one for each reply or one for all. They show which words are
            names, which fact comes first, and whether a reply is about something else.
        unit: The unit of a measure, such as `m` or `km^2`. None is a plain number.
        answers: The words that mean `less`, `same` and `more`, as in a template's `answers`.
        spans: Add `span_start` and `span_end`, the characters of the reply that gave the answer.

    Returns:
        `answer`, which is null unless `status` is `ok`, and `status`.
    """
    require_choice("kind", kind, get_args(Kind))
    probes = as_strings(replies, "replies").to_frame("reply")
    if sentences is not None:
        asked = as_strings(sentences, "sentences")
        if isinstance(sentences, str):
            asked = asked.new_from_index(0, len(probes))
        if len(asked) != len(probes):
            raise InputError(f"there are {len(probes):,} replies but {len(asked):,} sentences")
        probes = probes.hstack([asked.rename("sentence")])
    read = _read(probes, kind, unit, answers)
    return read if spans else read.drop(SPAN_COLUMNS)


def read_answers(
    probes: pl.DataFrame,
    kind: Kind | Literal["order"],
    *,
    unit: str | None = None,
    answers: Answers | None = None,
    is_difference: bool = False,
) -> pl.DataFrame:
    """Set the READ_COLUMNS from `reply`, `sentence` and the names of the facts.

    The true values are never looked at. A reply whose `status` is `truncated` counts only if it
    had committed to a value. That status and `refused` stay where there is no value.
    """
    if "status" not in probes.columns:
        return probes.with_columns(_read(probes, kind, unit, answers, is_difference))
    stop = probes["status"]
    stop = stop if stop.dtype == STATUS else stop.cast(pl.String).cast(STATUS, strict=False)
    read = _read(probes, kind, unit, answers, is_difference, stop.eq_missing("truncated"))
    stays = stop.is_in(["refused", "truncated"]).fill_null(False) & (read["status"] != "ok")
    return probes.with_columns(read.with_columns(stop.zip_with(stays, read["status"])))


def _read(
    probes: pl.DataFrame,
    kind: str,
    unit: str | None,
    answers: Answers | None,
    is_difference: bool = False,
    is_cut_off: pl.Series | None = None,
) -> pl.DataFrame:
    for name, option, own_kind in (("unit", unit, "measure"), ("answers", answers, "relation")):
        if option and kind != own_kind:
            raise InputError(f"{name} is only for the kind {own_kind!r}")
    replies = as_strings(probes["reply"], "replies")
    has_sentences = "sentence" in probes.columns
    names = next((own for own in _NAMES if set(own) <= set(probes.columns)), ())
    conversions = _conversions(replies, unit) if kind == "measure" else {}
    if is_difference:
        # A difference of 9 °F is one of 5 °C.
        conversions = {text: own and (own[0], 0.0) for text, own in conversions.items()}
    columns = _core.canonicalise(
        kind,
        replies,
        as_strings(probes["sentence"], "sentences") if has_sentences else None,
        names=[probes[name].cast(pl.String) for name in names],
        is_cut_off=is_cut_off,
        answers=_words_by_relation(answers) if answers else None,
        has_unit=bool(unit),
        conversions=conversions,
    )
    answer, status, start, end = (pl.lit(pl.Series(column)) for column in columns)
    if kind in ("count", "year"):
        answer = answer.cast(pl.Int64)
    elif kind != "measure":
        answer = answer.cast(pl.UInt8).cat.to(_CHOICES[kind])
    read = dict(zip(READ_COLUMNS, (answer, status.cat.to(STATUS), start, end), strict=True))
    return pl.LazyFrame().select(**read).collect(engine="in-memory")


def _words_by_relation(answers: Answers) -> list[list[str]]:
    if not isinstance(answers, Mapping):
        raise InputError("answers must map less, same and more to lists of words")
    for relation, words in answers.items():
        require_choice("each key of answers", relation, RELATIONS)
        if not isinstance(words, list | tuple) or not all(isinstance(w, str) for w in words):
            raise InputError(f"answers[{relation!r}] must be a list of words")
    return [list(answers.get(relation, ())) for relation in RELATIONS]


def _conversions(replies: pl.Series, unit: str | None) -> dict[str, tuple[float, float] | None]:
    """For each unit in the replies, how it converts to the one asked for, or None if it cannot."""
    target = require_unit(unit) if unit else None
    written = {text: parse_unit(text) for text in _core.possible_units(replies)}
    if target in ("degC", "degF"):
        written |= dict.fromkeys(["degree", "degrees"], target)
    return {
        text: conversion(own, target) if target else None for text, own in written.items() if own
    }


def as_strings(texts: Texts, what: str) -> pl.Series:
    with explaining(f"{what} must be text", PolarsError, TypeError, ValueError):
        if isinstance(texts, pl.Series):
            return texts.cast(pl.String)
        if isinstance(texts, pl.DataFrame):
            raise InputError(f"{what} must be one column, not a frame")
        return pl.Series([texts] if isinstance(texts, str) else list(texts), dtype=pl.String)

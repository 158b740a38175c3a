"""From raw replies to answers."""

from collections.abc import Iterable
from typing import Literal, get_args

import polars as pl
from polars.exceptions import PolarsError

from earcore import _core
from earcore.core.errors import InputError, explaining, require_choice
from earcore.core.schema import RELATION, STATUS, YES_NO

Kind = Literal["count", "relation", "yes_no"]
Texts = pl.Series | Iterable[str | None]


def canonicalise(
    replies: Texts, kind: Kind = "relation", sentences: Texts | None = None
) -> pl.DataFrame:
    """Read each reply's first answer to its sentence.

    Args:
        replies: Raw text. A null is a reply that never arrived.
        kind: Whether a count, a relation, or a yes or no to an NLI pair was asked for.
        sentences: What was asked, one for each reply or one for all. They show where the mask
            stood, which words are names, and whether a reply is about something else.

    Returns:
        `answer`, an Int64 or an Enum, null unless `status` is `ok`; and `status`.
    """
    require_choice("kind", kind, get_args(Kind))
    texts = as_strings(replies, "replies")
    asked = None if sentences is None else as_strings(sentences, "sentences")
    if asked is not None and isinstance(sentences, str):
        asked = asked.new_from_index(0, len(texts))
    if asked is not None and len(asked) != len(texts):
        raise InputError(f"there are {len(texts):,} replies but {len(asked):,} sentences")
    answer, status = (pl.lit(pl.Series(codes)) for codes in _core.canonicalise(kind, texts, asked))
    if kind != "count":
        answer = answer.cat.to(RELATION if kind == "relation" else YES_NO)
    frame = pl.LazyFrame().select(answer=answer, status=status.cat.to(STATUS))
    return frame.collect(engine="in-memory")


def read_answers(probes: pl.DataFrame, kind: Kind) -> pl.DataFrame:
    """Set `answer` and `status` from `reply` and `sentence`.

    A `refused` or `truncated` in `status` stays where the reply holds no value.
    """
    answer, status = canonicalise(
        probes["reply"], kind, probes.get_column("sentence", default=None)
    )
    if "status" in probes.columns:
        stop = probes["status"]
        stop = stop if stop.dtype == STATUS else stop.cast(pl.String).cast(STATUS, strict=False)
        stays = stop.is_in(["refused", "truncated"]).fill_null(False)
        status = stop.zip_with(stays & status.is_in(["unparsed", "error"]), status)
    return probes.with_columns(answer, status)


def as_strings(texts: Texts, what: str) -> pl.Series:
    with explaining(f"{what} must be text", PolarsError, TypeError, ValueError):
        if isinstance(texts, pl.Series):
            return texts.cast(pl.String)
        if isinstance(texts, pl.DataFrame):
            raise InputError(f"{what} must be one column, not a frame")
        return pl.Series([texts] if isinstance(texts, str) else list(texts), dtype=pl.String)

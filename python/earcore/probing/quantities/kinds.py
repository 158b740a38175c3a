"""Telling from a column's name and its cells which kind of number it holds."""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from earcore.core.errors import InputError
from earcore.probing.quantities.count import Count, parse_counts
from earcore.probing.quantities.header import Header
from earcore.probing.quantities.measure import Measure
from earcore.probing.quantities.nouns import (
    AMOUNTS,
    MEASURE_NOUNS,
    POPULATIONS,
    TEMPERATURES,
    head_noun,
    is_plural,
)
from earcore.probing.quantities.quantity import Quantity
from earcore.probing.quantities.year import EVENT_WORDS, LIKE_YEARS, YEAR_NOUNS, Year, parse_years

KINDS: dict[str, type[Quantity]] = {"count": Count, "measure": Measure, "year": Year}

# Whole numbers this large are seldom known exactly, so to score them as counts would mislead.
_TOO_LARGE_TO_KNOW = 10_000
_MOSTLY = 0.6
# Over numbers that look like years, these headers leave no doubt.
_EVENT = (
    r"(first|last) (\w+ed|flight|ascent|won|seen)|turned pro|introduced|retired|joined|inducted"
)


def surely_counts(elements: pl.Series, cells: pl.Series) -> pl.Series:
    """The elements that `infer` need not look at: a base may have a million of them."""
    words = "|".join([*MEASURE_NOUNS, *AMOUNTS, *TEMPERATURES, *EVENT_WORDS, "year", "date"])
    number = pl.col("cell").cast(pl.Int64, strict=False).drop_nulls()
    may_be_years = (number.n_unique() > 1) & (number.is_between(*LIKE_YEARS).mean() >= _MOSTLY)
    may_be_measure = (number.n_unique() >= 5) & (number >= _TOO_LARGE_TO_KNOW).any()
    is_plain = pl.col("cell").str.contains(r"^(\d{0,15}|\?)$").all()
    each = pl.DataFrame({"element": elements, "cell": cells}).group_by("element")
    sure = each.agg(is_sure=is_plain & ~may_be_years & ~may_be_measure).filter("is_sure")
    names = sure["element"]
    return names.filter(~names.str.contains(rf"(?i)[(\[]|\bb\.?c|({words})(?-i:[^a-z]|$)"))


def infer(header: Header, known: pl.Series, source: str) -> str:
    """The kind of a column, from its name and a sample of the cells that hold something."""
    head = head_noun(re.sub(r"([a-z])([A-Z])", r"\1 \2", header.name))
    counts = parse_counts(known.str.to_lowercase())
    whole, others = counts.drop_nulls(), known.filter(counts.is_null())
    typical = whole.filter(whole > 0).to_frame("n").select(pl.col("n").median()).item() or 0

    def most(flags: pl.Series) -> bool:
        return 2 * int(flags.sum()) > len(flags)

    if most(parse_years(known, dates_only=True).is_not_null()):
        return "year"
    if header.kind or head in MEASURE_NOUNS:
        return header.kind or "measure"
    if head in POPULATIONS and (typical >= 1000 or len(others)):
        return "measure"
    is_number_of = bool(re.match(r"(number|count|units|total|no\.?|#) ", header.name))
    is_counted = is_plural(head) or head in ("number", "count") or is_number_of
    # `episodes released` counts episodes.
    is_tally = is_number_of or (any(map(is_plural, header.name.split())) and typical < 1000)
    if head and YEAR_NOUNS.fullmatch(head) and not is_tally:
        return "year"
    numbers = others.filter(others.str.contains(r"^[^\p{L}]{0,3}\d"))
    # A few odd cells among counts are mistakes, which reading the counts will point out.
    if len(numbers) > (max(2, len(known) / 2) if is_counted else len(known) / 5):
        return "measure"
    is_varied = whole.n_unique() > max(1, len(whole) / 2)
    are_like_years = whole.is_between(*LIKE_YEARS).sum() >= _MOSTLY * len(whole)
    if is_varied and not is_counted and are_like_years:
        if re.fullmatch(_EVENT, header.name):
            return "year"
        raise _unclear(source, header.name, "years", "year")
    if is_varied and typical >= _TOO_LARGE_TO_KNOW and whole.n_unique() >= 5:
        raise _unclear(
            source, header.name, "a measure, which is right within a tolerance,", "measure"
        )
    return "count"


def _unclear(source: str, name: str, guess: str, kind: str) -> InputError:
    return InputError(
        f"{source}: {name} may hold {guess} or exact counts. Say which, with "
        f'kinds={{"{name}": "{kind}"}} or kinds={{"{name}": "count"}}'
    )


def from_record(record: Mapping[str, Any]) -> Quantity:
    """The quantity that a manifest describes."""
    return KINDS[record["kind"]](record["unit"])

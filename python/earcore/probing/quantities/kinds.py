"""Telling from a column's name and its cells which kind of number it holds."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from earcore.core.errors import InputError
from earcore.probing.quantities.count import Count, parse_counts
from earcore.probing.quantities.measure import (
    MEASURE_NOUNS,
    Measure,
    head_noun,
    is_plural,
    scaled_unit,
)
from earcore.probing.quantities.quantity import Quantity
from earcore.probing.quantities.year import EVENT_WORDS, YEAR_NOUNS, Year, parse_years

KINDS: dict[str, type[Quantity]] = {"count": Count, "measure": Measure, "year": Year}

# Whole numbers this large are seldom known exactly, so to score them as counts would mislead.
_TOO_LARGE_TO_KNOW = 10_000
_POPULATIONS = ("inhabitants", "residents", "people", "citizens", "pop")
# Without brackets, only these are taken for a unit: `height_m`, but not `legs_front`.
_BARE_UNIT = r"[mkc]?m[23²³]?|[mk]?g|ft|lbs?|mi|ha|kmh|mph|met(er|re)s|feet|millions?"


class Header(NamedTuple):
    """A column's name, taken apart: `area (1e3 km²)` is an area in thousands of km^2."""

    name: str
    factor: float = 1
    unit: str | None = None

    @classmethod
    def of(cls, text: str) -> "Header":
        spaced = " ".join(text.replace("_", " ").split())
        bracketed = re.fullmatch(r"(.+?) ?[(\[](?:in )?([^()\[\]]+)[)\]]", spaced)
        trailing = re.fullmatch(r"(.+?)(?:,? in|,) (.+)", spaced)
        bare = re.fullmatch(rf"(.+) ((?i:{_BARE_UNIT}))", spaced)
        for found in (bracketed, trailing, bare):
            # `hind feet` and `legs (front)` are counts, whatever else their last word may mean.
            is_measured = found and (head_noun(found[1]) in MEASURE_NOUNS or found is bracketed)
            meaning = scaled_unit(found[2]) if found and is_measured else None
            if found and meaning and meaning != (1, None) and found[2] not in ("s", "n"):
                return cls(_lowered(found[1]), *meaning)
        return cls(_lowered(spaced))


def _lowered(name: str) -> str:
    """`Mean Height` goes into a sentence as `mean height`, and `GDP` as it is."""
    return " ".join(w if w.isupper() and len(w) < 4 else w.lower() for w in name.split())


def surely_counts(elements: pl.Series, cells: pl.Series) -> pl.Series:
    """The elements that `infer` need not look at: a base may have a million of them."""
    words = "|".join([*MEASURE_NOUNS, *_POPULATIONS, *EVENT_WORDS, "year", "date"])
    is_small = pl.col("cell").str.contains(r"^(\d{0,3}|\?)$").all()
    small = pl.DataFrame({"element": elements, "cell": cells}).group_by("element").agg(is_small)
    names = small.filter("cell")["element"]
    return names.filter(~names.str.contains(rf"(?i)[(\[]|({words})(?-i:[^a-z]|$)"))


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
    if header.unit or header.factor != 1 or head in MEASURE_NOUNS:
        return "measure"
    if head in _POPULATIONS and (typical >= 1000 or len(others)):
        return "measure"
    if head and YEAR_NOUNS.fullmatch(head) and most(parse_years(known).is_not_null()):
        return "year"
    is_counted = is_plural(head) or head in ("number", "count")
    numbers = others.filter(others.str.contains(r"^[^\p{L}]{0,3}\d"))
    # A few odd cells among counts are mistakes, which reading the counts will point out.
    if len(numbers) > (max(2, len(known) / 2) if is_counted else len(known) / 4):
        return "measure"
    is_varied = len(whole) >= 5 and whole.n_unique() > len(whole) / 2
    if is_varied and not is_counted and whole.is_between(1000, 2100).all():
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

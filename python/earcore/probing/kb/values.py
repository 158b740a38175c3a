"""Reading a long table's values, each as the kind of number that its element holds."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from earcore._core import UNCOMPUTED
from earcore.core.errors import InputError, require_choice
from earcore.probing.kb.names import singulars
from earcore.probing.quantities.count import read_counts
from earcore.probing.quantities.header import Header
from earcore.probing.quantities.kinds import KINDS, infer, surely_counts
from earcore.probing.quantities.measure import read_measures
from earcore.probing.quantities.quantity import Cells, Quantity
from earcore.probing.quantities.year import Year, read_years
from earcore.tables.cells import narrowed, tidy_text
from earcore.tables.table import Table, column_name

SAMPLED_CELLS = 2000
_DECIMAL_COMMA = r"^\D{0,2}(0,\d+|\d+,(\d\d?|\d{4,}))([^\d,]|$)"


class Declared(NamedTuple):
    """What the user said of the elements. `kinds` and `units` go by element or by column."""

    kinds: Mapping[str, str] = {}
    units: Mapping[str, str] = {}
    blank: str | None = None


class Values(NamedTuple):
    elements: pl.Series
    """For each row its element. A unit is taken out of the name, and a currency stays in it."""
    values: pl.Series
    """Int64, or Float64 if any element is a measure. Null is unknown."""
    measured: dict[str, Quantity]
    """The elements that are not counts."""


def read_values(table: Table, elements: pl.Series, declared: Declared) -> Values:
    text = narrowed(tidy_text(table, "value"))
    table.refuse_first(
        text == UNCOMPUTED,
        lambda _: "no formula of this sheet gives a value. Open and save it, to compute them",
    )
    text, unit = _with_varied_units(table, elements, _without_noun(text, elements))
    rows = pl.DataFrame({"element": elements, "text": text}).with_row_index("row")
    kind = tidy_text(table, "quantity") if "quantity" in table.frame.columns else None
    kinds = _by_element(table, elements, kind, declared.kinds, "kinds")
    units = _by_element(table, elements, unit, declared.units, "units")
    for declared_kind in kinds.values():
        require_choice("a kind", declared_kind, KINDS)
    plain = surely_counts(elements, text)
    plain = plain.filter(~plain.is_in([*(e for e in kinds if kinds[e] != "count"), *units]))
    doubtful = rows.filter(~pl.col("element").is_in(plain.implode()))
    has_decimal_commas = doubtful["text"].str.contains(_DECIMAL_COMMA).any()
    parts, names, measured = [], {}, {}
    for (element,), own in doubtful.group_by("element", maintain_order=True):
        cells = Cells(own["text"], table, own["row"], has_decimal_commas)
        if found := _read_element(element, cells, kinds.get(element), units.get(element)):
            name, values, quantity = found
            if name in measured:
                raise InputError(f"{table.source} has two columns of {name}; keep one, or rename")
            names[element], measured[name] = name, quantity
            parts.append(own.select("row", value=values))
    counts = rows.filter(~pl.col("element").is_in(list(names)))
    read = read_counts(Cells(counts["text"], table, counts["row"]), declared.blank)
    joined = pl.concat([counts.select("row", value=read), *parts], how="vertical_relaxed")
    return Values(elements.replace(names), joined.sort("row")["value"], measured)


def _without_noun(text: pl.Series, elements: pl.Series) -> pl.Series:
    """`4 legs` under `legs` is 4, and `1 leg` is 1."""
    worded = text.str.contains(r"\w \p{L}{3}").arg_true()
    if worded.is_empty():
        return text
    number, noun = text[worded].str.extract_groups(r"^(.+?) (\p{L}[\p{L} ]+)$").struct.unnest()
    whole, noun = elements[worded].str.to_lowercase(), noun.str.to_lowercase()
    last_word = whole.str.replace(r"^.* ", "")
    spellings = [own for name in (whole, last_word) for own in (name, *singulars(name))]
    is_element = pl.select(pl.any_horizontal(noun.eq_missing(own) for own in spellings)).to_series()
    # Under `height in feet`, the word is a unit, which the measure reads by itself.
    is_element &= noun.is_not_null() & ~whole.str.contains(r" in |[(,]")
    return text.clone().scatter(worded.filter(is_element), number.filter(is_element))


def _with_varied_units(
    table: Table, elements: pl.Series, text: pl.Series
) -> tuple[pl.Series, pl.Series | None]:
    """The cells and the `unit` column. Where an element's units differ, each joins its cell."""
    if "unit" not in table.frame.columns:
        return text, None
    unit, value = pl.col("unit"), pl.col("value")
    rows = pl.DataFrame({"element": elements, "unit": tidy_text(table, "unit"), "value": text})
    varies = unit.n_unique().over("element") > 1
    is_moved = varies & value.str.contains(r"\d$") & (unit != "")
    moved = rows.select(
        unit=pl.when(varies).then(pl.lit("")).otherwise(unit),
        value=pl.when(is_moved).then(value + " " + unit).otherwise(value),
    )
    return moved["value"], moved["unit"]


def _read_element(
    element: str, cells: Cells, kind: str | None, unit: str | None
) -> tuple[str, pl.Series, Quantity] | None:
    """Its name in sentences, its values and its quantity. None if it is a count."""
    header, source = Header.of(element), cells.table.source
    if unit is not None:
        if (noted := Header.noted(header.name, unit)) is None:
            raise InputError(f"{unit!r} is not a unit; write it like m, km^2, degC or 1e24 kg")
        header = noted
    sample = cells._replace(text=cells.text.gather_every(len(cells.text) // SAMPLED_CELLS + 1))
    found = kind or (header.kind if unit else infer(header, sample.known.drop_nulls(), source))
    if unit and found != header.kind:
        raise InputError(f"only a measure has a unit, and {element} is declared as a {found}")
    if found == "count":
        return None
    if found == "year":
        are_bc = header.notation.factor < 0
        return header.name, read_years(cells, are_bc=are_bc, is_declared=bool(kind)), Year()
    return read_measures(cells, header.name, header.notation, is_declared=bool(kind))


def _by_element(
    table: Table,
    elements: pl.Series,
    cells: pl.Series | None,
    given: Mapping[str, str],
    option: str,
) -> dict[str, str]:
    """The kinds or the units that a long table's own `cells` give, overridden by the user's."""
    own = {}
    if cells is not None:
        pairs = pl.DataFrame([elements, cells]).filter(cells != "")
        own = dict(pairs.unique(maintain_order=True).rows())
        table.refuse_first(
            cells != elements.replace_strict(own, default=""),
            lambda row: f"{elements[row]} has another {cells.name} in a later row",
        )
    if not given:
        return own
    distinct = elements.unique(maintain_order=True).to_list()
    named = {column_name(element): element for element in reversed(distinct)}
    if any(column_name(key) not in named for key in given):
        named = {column_name(Header.of(e).name): e for e in reversed(distinct)} | named
    for key in (key for key in given if column_name(key) not in named):
        raise InputError(f"{option} names {key!r}, but {table.source} has {distinct[:20]}")
    return own | {named[column_name(key)]: value for key, value in given.items()}

"""Reading a long table's values, each as the kind of number that its element holds."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from earcore.core.errors import InputError, require_choice
from earcore.probing.quantities.count import read_counts
from earcore.probing.quantities.header import Header
from earcore.probing.quantities.kinds import KINDS, infer, surely_counts
from earcore.probing.quantities.measure import read_measures
from earcore.probing.quantities.quantity import Cells, Quantity
from earcore.probing.quantities.year import Year, read_years
from earcore.tables.cells import tidy_text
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
    table, text = _with_varied_units(table, elements, tidy_text(table, "value"))
    rows = pl.DataFrame({"element": elements, "text": text}).with_row_index("row")
    kinds, units = _by_element(table, elements, declared)
    plain = surely_counts(elements, text)
    plain = plain.filter(~plain.is_in([*kinds, *units]))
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


def _with_varied_units(
    table: Table, elements: pl.Series, text: pl.Series
) -> tuple[Table, pl.Series]:
    """Where an element's rows give different units, each moves into its value's cell."""
    if "unit" not in table.frame.columns:
        return table, text
    unit, value = pl.col("unit"), pl.col("value")
    rows = pl.DataFrame({"element": elements, "unit": tidy_text(table, "unit"), "value": text})
    varies = unit.n_unique().over("element") > 1
    is_moved = varies & value.str.contains(r"\d$") & (unit != "")
    moved = rows.select(
        unit=pl.when(~varies).then(unit),
        value=pl.when(is_moved).then(value + " " + unit).otherwise(value),
    )
    return replace(table, frame=table.frame.with_columns(moved["unit"])), moved["value"]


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
        return header.name, read_years(cells, are_bc=header.notation.factor < 0), Year()
    return read_measures(cells, header.name, header.notation, is_declared=bool(kind))


def _by_element(
    table: Table, elements: pl.Series, declared: Declared
) -> tuple[dict[str, str], dict[str, str]]:
    """The kinds and the units that the user or a long table's own columns give."""
    found: list[dict[str, str]] = []
    for option, given, column in (
        ("kinds", declared.kinds, "quantity"),
        ("units", declared.units, "unit"),
    ):
        own = {}
        if column in table.frame.columns:
            pairs = pl.DataFrame([elements, tidy_text(table, column)]).filter(pl.col(column) != "")
            own = dict(pairs.unique(maintain_order=True).rows())
            table.refuse_first(
                tidy_text(table, column) != elements.replace_strict(own, default=""),
                lambda row, column=column: f"{elements[row]} has another {column} in a later row",  # type: ignore[misc]
            )
        for key, value in given.items():
            own[_element_called(key, elements, option, table.source)] = value
        found.append(own)
    for kind in found[0].values():
        require_choice("a kind", kind, KINDS)
    return found[0], found[1]


def _element_called(key: str, elements: pl.Series, option: str, source: str) -> str:
    distinct = elements.unique(maintain_order=True)
    for element in distinct:
        if column_name(key) in (column_name(element), column_name(Header.of(element).name)):
            return str(element)
    raise InputError(f"{option} names {key!r}, but {source} has {distinct.head(20).to_list()}")

"""Loading a knowledge base from whatever the user has."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import polars as pl

from earcore.core.errors import InputError, TooLargeError, require_choice
from earcore.core.options import checks_keywords
from earcore.core.schema import FACT_NAMES
from earcore.probing.kb.base import Assumption, KnowledgeBase
from earcore.probing.kb.built_in import BUILT_IN, path_of
from earcore.probing.kb.columns import listed_as
from earcore.probing.kb.kept import read_kept
from earcore.probing.kb.names import Similar, one_spelling, read_names
from earcore.probing.kb.summaries import without_summaries
from earcore.probing.kb.values import Declared, read_values
from earcore.probing.kb.wide import Column, Columns, SubjectsIn, as_long, by_element, hints_for
from earcore.probing.quantities.count import Count
from earcore.tables.documents import NestedTable
from earcore.tables.reading import TableSource, open_table
from earcore.tables.table import Table

MOST_NAMES = {"subject": 10**7, "element": 10**6}
_CODES = pl.col(FACT_NAMES).to_physical()
# Whether a row of a sorted frame has the subject and the element of the row before it.
_REPEATS_PAIR = pl.all_horizontal(_CODES.eq_missing(_CODES.shift()))

BaseSource = KnowledgeBase | TableSource
Duplicates = Literal["error", "drop"]


@checks_keywords
def load_kb(
    source: BaseSource = "starter",
    *,
    subject: Column | None = None,
    columns: Columns | None = None,
    subjects_in: SubjectsIn = None,
    kinds: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    keep: str | Sequence[str] = (),
    duplicates: Duplicates = "error",
    similar: Similar = None,
    blank: Assumption | None = None,
    unlisted: Assumption = "zero",
    sheet: str | None = None,
) -> KnowledgeBase:
    """Load a knowledge base.

    Args:
        source: A built-in name, `{subject: {element: value}}`, or a frame or file. A long table
            has the columns subject, element, and count or value. A wide one has a row for each
            subject and a column for each element. A value of `?` or `NA` is unknown.
        subject: The column of the subjects, by name or by position from 0, or a pattern such as
            `"{name} by {creator}"`. By default the column that has a name for each row.
        columns: A wide table's columns of values, or a dict from them to the elements' names.
            By default all that hold figures, except identifiers and totals.
        subjects_in: `columns` for a wide table that has a column for each subject.
        kinds: `count`, `measure` or `year` for some columns, in place of what is inferred.
        units: The unit of some columns, such as `m` or `1e24 kg`, in place of what is inferred.
        keep: Columns that are carried along for breakdowns, and never asked.
        duplicates: `drop` leaves out any name that has two values. By default that is an error.
        similar: Names such as `leg` and `legs`, or `Cat` and `cat` in a file, are merged, and
            earcore asks if it is in doubt. `merge` never asks, and `keep` changes no name.
        blank: What a blank count means. By default it is an error.
        unlisted: What a count that is not listed means. Any other such value is unknown.
        sheet: The sheet of a workbook that has several tables.
    """
    require_choice("blank", blank, [None, "zero", "unknown"])
    require_choice("unlisted", unlisted, ["zero", "unknown"])
    require_choice("duplicates", duplicates, ["error", "drop"])
    require_choice("similar", similar, [None, "merge", "keep"])
    require_choice("subjects_in", subjects_in, [None, "rows", "columns"])
    keep = [keep] if isinstance(keep, str) else list(keep)
    if isinstance(source, KnowledgeBase):
        if subject is not None or columns is not None or subjects_in or kinds or units or keep:
            raise InputError("this base is already loaded; give those options with its table")
        return source if unlisted == "zero" else replace(source, unlisted=unlisted)
    name, count = "dict" if isinstance(source, dict) else "frame", Count()
    is_built_in = isinstance(source, str) and source in BUILT_IN
    if isinstance(source, str) and source in BUILT_IN:
        name, source, similar = source, path_of(source), "keep"
        count, keep = Count(article=BUILT_IN[name].article), keep or list(BUILT_IN[name].keep)
    elif isinstance(source, str | os.PathLike):
        name = Path(source).name
        if not Path(source).expanduser().exists():
            built_in = ", ".join(BUILT_IN)
            raise InputError(f"{source} is neither a file nor a built-in base ({built_in})")
    table = open_table(source, "the knowledge base", hints_for(subject, columns, sheet))
    declared = Declared(by_element(kinds, columns), by_element(units, columns), blank)
    long = as_long(table, subject, columns, keep, subjects_in, declared=declared)
    is_file = isinstance(source, str | os.PathLike)
    named = _named(long, similar, is_file=is_file, may_sum_up=not is_built_in)
    kb = _base(*named, name, declared, duplicates)
    return replace(kb, unlisted=unlisted, count=count, notes=() if is_built_in else kb.notes)


def kb_from_table(table: Table, name: str) -> KnowledgeBase:
    """A base of just the facts that a long table lists."""
    long = as_long(table, None, None, [], declared=Declared())
    similar: Similar = "merge" if table.is_hand_written else "keep"
    long, subjects, elements = _named(
        long, similar, is_file=table.is_hand_written, may_sum_up=False
    )
    kinds = dict.fromkeys(elements.unique() if "count" in table.frame.columns else [], "count")
    return _base(long, subjects, elements, name, Declared(kinds), "error")


def _named(
    table: Table, similar: Similar, *, is_file: bool, may_sum_up: bool
) -> tuple[Table, pl.Series, pl.Series]:
    """A long table with its subjects and elements. Subjects that have no facts come last."""
    subjects = read_names(table, "subject")
    if isinstance(table, NestedTable):
        every = Table(pl.Series("subject", table.subjects, pl.String).to_frame(), table.source)
        subjects = pl.concat([subjects, read_names(every, "subject")])
    elif may_sum_up:
        table, subjects = without_summaries(table, subjects)
    elements = read_names(table, "element")
    spelled = one_spelling(subjects, elements, table.source, similar, is_hand_written=is_file)
    return table.noting(*spelled.notes), spelled.subjects, spelled.elements


def _base(
    table: Table,
    subjects: pl.Series,
    elements: pl.Series,
    name: str,
    declared: Declared,
    duplicates: Duplicates,
) -> KnowledgeBase:
    elements, values, measured = read_values(table, elements, declared)
    measured = dict(sorted(measured.items()))
    facts = pl.DataFrame([subjects.head(len(values)), elements, values])
    counted = elements.filter(~elements.is_in(list(measured))).unique().sort()
    every_element = pl.concat([counted, pl.Series(list(measured), dtype=pl.String)])
    coded = _coded(facts, subjects, every_element, table.source)
    listed = _distinct(coded, len(counted))
    ambiguous = listed.filter(_REPEATS_PAIR)["subject"].cast(pl.String).unique()
    if len(ambiguous):
        if duplicates == "error":
            _refuse_two_values(table, facts, list(measured))
        others = subjects.filter(~subjects.is_in(ambiguous.implode()))
        coded = _coded(facts, others, every_element, table.source)
        listed = _distinct(coded.drop_nulls("subject"), len(counted))
        table = table.noting(
            f"Left out {listed_as('name', sorted(ambiguous))}, for having two values."
        )
    return KnowledgeBase(
        name,
        listed if measured else listed.rename({"value": "count"}),
        "unknown",
        measured,
        kept=read_kept(table, coded["subject"]),
        notes=table.notes,
    )


def _coded(
    facts: pl.DataFrame, subjects: pl.Series, elements: pl.Series, source: str
) -> pl.DataFrame:
    """With the names as Enums. A subject that is not among `subjects` becomes null."""
    names = {"subject": subjects.sort().unique(maintain_order=True), "element": elements}
    for column, distinct in names.items():
        if len(distinct) > MOST_NAMES[column]:
            raise TooLargeError(f"{source} has more than {MOST_NAMES[column]:,} {column}s")
    return facts.with_columns(facts[c].cast(pl.Enum(own), strict=False) for c, own in names.items())


def _distinct(coded: pl.DataFrame, counted: int) -> pl.DataFrame:
    """Sorted, with each fact once. An unknown measure or year gives way to a known one."""
    value, element = pl.col("value"), pl.col("element").to_physical().cast(pl.UInt32)
    adds_nothing = value.eq_missing(value.shift()) | (value.is_null() & (element >= counted))
    return coded.sort(*FACT_NAMES, "value", nulls_last=True).filter(~(_REPEATS_PAIR & adds_nothing))


def _refuse_two_values(table: Table, facts: pl.DataFrame, measured: list[str]) -> None:
    firsts = pl.col("row", "value").first().over(FACT_NAMES).name.prefix("first_")
    is_silent = pl.col("value").is_null() & pl.col("element").is_in(measured)
    rows = facts.with_row_index("row").filter(~is_silent).with_columns(firsts)
    row = rows.filter(pl.col("value").ne_missing(pl.col("first_value"))).row(0, named=True)
    here, there = ("?" if row[k] is None else f"{row[k]:.15g}" for k in ("value", "first_value"))
    has = (
        f"the {row['element']} {here}" if row["element"] in measured else f"{here} {row['element']}"
    )
    table.refuse(
        row["row"],
        f"{row['subject']} has {has}, but {there} at {table.place(row['first_row'])}. Keep one of "
        'the two, leave out all such names with duplicates="drop", or tell them apart with a '
        'pattern of columns, as in subject="{name} ({country})"',
    )

"""Loading a knowledge base from whatever the user has."""

import os
from dataclasses import replace
from pathlib import Path

import polars as pl

from earcore.core.errors import InputError, TooLargeError, require_choice
from earcore.core.options import checks_keywords
from earcore.core.schema import FACT_NAMES
from earcore.probing.kb import cells
from earcore.probing.kb.base import Assumption, KnowledgeBase
from earcore.probing.kb.wide import LONG_COLUMNS, Column, Columns, as_long, hints_for
from earcore.tables.documents import NestedTable
from earcore.tables.reading import TableSource, open_table
from earcore.tables.table import Table

BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "built_in").glob("*.csv"))}
MOST_NAMES = {"subject": 10**7, "element": 10**6}

BaseSource = KnowledgeBase | TableSource


@checks_keywords
def load_kb(
    source: BaseSource = "starter",
    *,
    subject: Column | None = None,
    columns: Columns | None = None,
    blank: Assumption | None = None,
    unlisted: Assumption = "zero",
    sheet: str | None = None,
) -> KnowledgeBase:
    """Load a knowledge base.

    Args:
        source: A built-in name, `{subject: {element: count}}`, or a frame or file. A long table
            has the columns subject, element and count. A wide one has a row for each subject and
            a column for each element. A count of `?` or `NA` is unknown, and is never probed.
        subject: The column of the subjects, by name or by position from 0. By default the first
            that holds text.
        columns: A wide table's columns of counts, or a dict from them to the elements' names.
            By default all but the subjects'.
        blank: What a blank count means. By default it is an error.
        unlisted: What a pair that is not listed means.
        sheet: The sheet of a workbook that has several tables.
    """
    require_choice("blank", blank, [None, "zero", "unknown"])
    require_choice("unlisted", unlisted, ["zero", "unknown"])
    if isinstance(source, KnowledgeBase):
        if subject is not None or columns is not None:
            raise InputError("subject= and columns= are for tables, and this base is loaded")
        return source if unlisted == "zero" else replace(source, unlisted=unlisted)
    name, forms = "dict" if isinstance(source, dict) else "frame", {}
    if isinstance(source, str) and source in BUILT_IN:
        name, source = source, BUILT_IN[source]
        forms = {path.stem.split(".")[1]: path for path in source.parent.glob(f"{name}.*.toml")}
    elif isinstance(source, str | os.PathLike):
        name = Path(source).name
        if not Path(source).expanduser().exists():
            built_in = ", ".join(BUILT_IN)
            raise InputError(f"{source} is neither a file nor a built-in base ({built_in})")
    table = open_table(source, "the knowledge base", hints_for(subject, columns, sheet))
    is_typed = isinstance(source, str | os.PathLike)
    listed = _listed(as_long(table, subject, columns), blank, merges_case=is_typed)
    return KnowledgeBase(name, listed, unlisted, forms)


def kb_from_table(table: Table, name: str) -> KnowledgeBase:
    """A base of just the facts that a long table lists."""
    return KnowledgeBase(name, _listed(table, None, merges_case=table.lines is not None), "unknown")


def _listed(table: Table, blank: str | None, *, merges_case: bool) -> pl.DataFrame:
    columns = []
    for column in FACT_NAMES:
        names = cells.read_names(table, column)
        if column == "subject" and isinstance(table, NestedTable):
            every = Table(pl.Series(column, table.subjects, pl.String).to_frame(), table.source)
            names = pl.concat([names, cells.read_names(every, column)])
        names = cells.one_spelling(names) if merges_case else names
        distinct = names.unique().sort()
        if len(distinct) > MOST_NAMES[column]:
            raise TooLargeError(f"{table.source} has more than {MOST_NAMES[column]:,} {column}s")
        columns.append(names.head(len(table.frame)).cast(pl.Enum(distinct)))
    facts = pl.DataFrame([*columns, cells.read_counts(table, LONG_COLUMNS[2], blank)])
    listed = facts.unique().sort(FACT_NAMES)
    if listed.n_unique(FACT_NAMES) < len(listed):
        _refuse_contradiction(table, facts)
    return listed


def _refuse_contradiction(table: Table, facts: pl.DataFrame) -> None:
    firsts = pl.col("row", "count").first().over(FACT_NAMES).name.prefix("first_")
    rows = facts.with_row_index("row").with_columns(firsts)
    row = rows.filter(pl.col("count").ne_missing(pl.col("first_count"))).row(0, named=True)
    here, there = ("?" if row[key] is None else row[key] for key in ("count", "first_count"))
    table.refuse(
        row["row"],
        f"{row['subject']} has {here} {row['element']}, but {there} at "
        f"{table.place(row['first_row'])}; keep one of the two",
    )

"""From answers to the seven metrics."""

from typing import Literal

import polars as pl

from earcore import _core
from earcore.errors import InputError, require_choice
from earcore.schema import FACT_NAMES, METRICS, QUAD_NAMES, RELATION, RELATIONS, categories
from earcore.tables.reading import TableSource, read_table
from earcore.tables.table import Table

Grouping = Literal["subject", "element", "relation", "zeros"]


def score(facts: TableSource, quads: TableSource, by: Grouping | None = None) -> pl.DataFrame:
    """Score a model's answers. Each metric is a share of quads.

    Args:
        facts: subject, element, count, and the model's count as `answer`.
        quads: subject_a, element_a, subject_b, element_b, and the model's relation as `answer`.
            Any subset, in any order. In both frames a null answer is unreadable, and so wrong.
        by: Score each `subject`, `element`, true `relation` or number of `zeros` among the two
            true counts apart. A quad counts for both of its subjects, and both of its elements.

    Returns:
        metric, value and n, after the group's column if there is one.
    """
    require_choice("by", by, [None, "subject", "element", "relation", "zeros"])
    groups = [] if by is None else ["group"]
    tallies = tally(facts, quads, by or "overall").with_row_index("order")
    if by is not None:
        tallies = tallies.filter(pl.col("n") > 0)
    hits = tallies.unpivot(METRICS, index=["order", *groups, "n"], variable_name="metric")
    value = pl.when(pl.col("n") > 0).then(pl.col("value") / pl.col("n"))
    scores = hits.sort("order", maintain_order=True).select(*groups, "metric", value, "n")
    return scores if by is None else scores.rename({"group": by})


def tally(facts: TableSource, quads: TableSource, grouping: str) -> pl.DataFrame:
    """For each `group`, `n` and how many quads count for each metric."""
    fact_table = read_table(facts, [*FACT_NAMES, "count", "answer"], "facts")
    quad_table = read_table(quads, [*QUAD_NAMES, "answer"], "quads")
    counts = _whole_numbers(fact_table, "count")
    fact_table.refuse_first(counts.is_null(), lambda _: "the count is missing")
    fact_names = [_names(fact_table, name) for name in FACT_NAMES]
    subjects, elements = (_distinct(fact_table, names) for names in fact_names)
    quad_names = [_names(quad_table, name) for name in QUAD_NAMES]
    try:
        columns = _core.score(
            [subjects, elements, RELATION.categories],
            [*fact_names, counts, _whole_numbers(fact_table, "answer")],
            [*quad_names, _relations(quad_table)],
            grouping,
        )
    except _core.ScoreFault as fault:
        raise _explain(fact_table, quad_table, *fault.args) from None
    labels = {
        "subject": subjects,
        "element": elements,
        "relation": pl.Series(RELATIONS, dtype=RELATION),
        "zeros": pl.Series([0, 1, 2]),
        "implied": pl.Series([*RELATIONS, None], dtype=RELATION),
    }
    tallies = pl.DataFrame({name: pl.Series(column) for name, column in columns})
    return tallies if grouping == "overall" else tallies.with_columns(group=labels[grouping])


def _names(table: Table, column: str) -> pl.Series:
    """The column as an Enum or as strings."""
    names = table.frame[column]
    dtype = names.dtype
    if dtype.is_nested() or isinstance(dtype, pl.Object | pl.Binary):
        raise InputError(f"{table.source}: {column} holds {dtype}, not names")
    return names if isinstance(dtype, pl.Enum | pl.String) else names.cast(pl.String)


def _distinct(facts: Table, names: pl.Series) -> pl.Series:
    if names.has_nulls():
        facts.refuse_first(names.is_null(), lambda _: f"the {names.name} is missing")
    return names.unique().sort() if names.dtype == pl.String else categories(names)


def _whole_numbers(table: Table, column: str) -> pl.Series:
    cells = table.frame[column]
    if cells.dtype.is_signed_integer() and cells.dtype != pl.Int128:
        return cells.cast(pl.Int64)
    text = _names(table, column).cast(pl.String).replace(["", "NaN"], None)
    numbers = text.str.replace(r"\.0+$", "").cast(pl.Int64, strict=False)
    table.refuse_first(
        numbers.is_null() & text.is_not_null(),
        lambda row: f"the {column} {text[row]!r} is not a whole number; see canonicalise",
    )
    return numbers


def _relations(quads: Table) -> pl.Series:
    said = _names(quads, "answer")
    if said.dtype == RELATION:
        return said
    text = said.cast(pl.String)
    relations = text.cast(RELATION, strict=False)
    if relations.null_count() > text.null_count():
        quads.refuse_first(
            relations.is_null() & (text != ""),
            lambda row: f"the answer {text[row]!r} is not less, same or more; see canonicalise",
        )
    return relations


def _explain(facts: Table, quads: Table, kind: str, row: int) -> InputError:
    table, columns, problem = {
        "duplicate fact": (facts, FACT_NAMES, "the fact {} is a duplicate"),
        "duplicate quad": (quads, QUAD_NAMES, "the quad {} is a duplicate"),
        "missing a": (quads, QUAD_NAMES[:2], "the fact {} is missing from the facts"),
        "missing b": (quads, QUAD_NAMES[2:], "the fact {} is missing from the facts"),
    }[kind]
    names = table.frame.select(columns).row(row)
    return InputError(f"{table.source}, {table.place(row)}: {problem.format(names)}")

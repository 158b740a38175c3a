"""Judging quads against the answered facts, in the core."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from earcore import _core
from earcore.errors import InputError
from earcore.schema import (
    DESIGN_OPTIONS,
    FACT_NAMES,
    METRICS,
    QUAD_NAMES,
    RELATION,
    RELATIONS,
    categories,
)
from earcore.tables.reading import TableSource, read_batches, read_table, scan_table
from earcore.tables.table import Table

_QUAD_COLUMNS = (*QUAD_NAMES, "answer")


class Judge:
    def __init__(self, facts: TableSource) -> None:
        table = read_table(facts, [*FACT_NAMES, "count", "answer"], "facts")
        counts = _whole_numbers(table, "count")
        if counts.has_nulls():
            table.refuse_first(counts.is_null(), lambda _: "the count is missing")
        names = [_names(table, name) for name in FACT_NAMES]
        self._names = {column.name: _distinct(table, column) for column in names}
        with _explaining(table):
            self._core = _core.Facts(
                [*self._names.values(), RELATION.categories],
                [*names, counts, _whole_numbers(table, "answer")],
            )

    def shares(self, quads: TableSource, by: str | None = None) -> pl.DataFrame:
        """For each group that has quads and each metric, the fields of the core's `Share`."""
        scorer, batches, ascends = None, 0, True
        for table in read_batches(quads, _QUAD_COLUMNS, ["weight"], "quads"):
            weights = _weights(table)
            scorer = scorer or _core.Scorer(self._core, by or "overall", weights is not None)
            with _explaining(table):
                ascends, batches = scorer.add(_quad_columns(table), weights, None), batches + 1
        if batches > 1 and not ascends:
            _refuse_duplicates(quads)
        assert scorer
        return self._frame(scorer, METRICS, by)

    def flags(self, quads: pl.DataFrame) -> pl.DataFrame:
        """For each quad, whether it counts for each metric."""
        table = Table(quads, "quads")
        with _explaining(table):
            bits = pl.Series(self._core.flags(_quad_columns(table)))
        return pl.DataFrame({name: (bits & 2**i) > 0 for i, name in enumerate(METRICS)})

    def shares_of(
        self, quads: pl.DataFrame, flags: pl.DataFrame, by: str | None = None
    ) -> pl.DataFrame:
        """`shares` with up to seven other Boolean columns in the place of the metrics."""
        table = Table(quads, "quads")
        weights = _weights(table)
        bits = pl.sum_horizontal(
            pl.col(name).cast(pl.UInt8) * 2**i for i, name in enumerate(flags.columns)
        )
        scorer = _core.Scorer(self._core, by or "overall", weights is not None)
        with _explaining(table):
            scorer.add(_quad_columns(table), weights, flags.select(bits.cast(pl.UInt8)).to_series())
        names = [*flags.columns, *[None] * (len(METRICS) - flags.width)]
        return self._frame(scorer, names, by).drop_nulls("metric")

    def whole(self, design: dict[str, bool]) -> tuple[list[list[list[int]]], int]:
        """All quads of the facts, by zeros and by which facts are right; and those solved."""
        return self._core.whole([design[option] for option in DESIGN_OPTIONS])

    def _frame(
        self, scorer: _core.Scorer, metrics: Sequence[str | None], by: str | None
    ) -> pl.DataFrame:
        columns = [pl.Series(column).alias(name) for name, column in scorer.finish()]
        if by is None:
            return pl.DataFrame([pl.Series("metric", metrics), *columns])
        groups = self._names | {
            "relation": pl.Series(RELATIONS, dtype=RELATION),
            "zeros": pl.Series([0, 1, 2]),
            "implied": pl.Series([*RELATIONS, None], dtype=RELATION),
        }
        keys = (
            groups[by]
            .to_frame(by)
            .join(pl.Series(metrics).to_frame("metric"), how="cross", maintain_order="left_right")
        )
        return keys.hstack(columns).filter(pl.col("n") > 0)


def _quad_columns(quads: Table) -> list[pl.Series]:
    return [*(_names(quads, name) for name in QUAD_NAMES), _relations(quads)]


def _weights(quads: Table) -> pl.Series | None:
    if "weight" not in quads.frame.columns:
        return None
    weights = quads.frame["weight"]
    if not weights.dtype.is_numeric():
        weights = _names(quads, "weight").cast(pl.String).str.strip_chars()
    weights = weights.cast(pl.Float64, strict=False)
    is_fine = weights.is_between(1e-100, 1e100).fill_null(False)
    quads.refuse_first(~is_fine, lambda _: "the weight must be a number above 0")
    return weights


def _refuse_duplicates(quads: TableSource) -> None:
    """The core has looked within each batch."""
    names = scan_table(quads, QUAD_NAMES)
    assert names is not None
    twice = names.group_by(pl.all()).len().filter(pl.col("len") > 1).drop("len").head(1)
    for quad in twice.collect(engine="streaming").rows():
        raise InputError(f"the quad {quad} is a duplicate")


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


@contextmanager
def _explaining(table: Table) -> Iterator[None]:
    try:
        yield
    except _core.ScoreFault as fault:
        kind, row = fault.args
        columns, problem = {
            "duplicate fact": (FACT_NAMES, "the fact {} is a duplicate"),
            "duplicate quad": (QUAD_NAMES, "the quad {} is a duplicate"),
            "missing a": (QUAD_NAMES[:2], "the fact {} is missing from the facts"),
            "missing b": (QUAD_NAMES[2:], "the fact {} is missing from the facts"),
        }[kind]
        table.refuse(row, problem.format(table.frame.select(columns).row(row)))

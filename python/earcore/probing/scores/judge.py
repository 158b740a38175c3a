"""Joining quads to the answered facts and counting the metrics, in the Rust core."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import product

import polars as pl

from earcore import _core
from earcore.core.errors import InputError
from earcore.core.manifests import DesignRecord
from earcore.core.schema import (
    DESIGN_OPTIONS,
    FACT_NAMES,
    QUAD_NAMES,
    RELATION,
    RELATIONS,
    categories,
)
from earcore.probing.metrics import METRICS, Outcome, Rule
from earcore.tables.reading import TableSource, read_batches, read_table, scan_table
from earcore.tables.table import Table

_QUAD_COLUMNS = (*QUAD_NAMES, "answer")
_RULES_A_PASS = 7
_SAID = (*RELATIONS, None)
# By the byte that stands for each in rust/score/verdicts.rs. The fourth truth never occurs.
_OUTCOMES = [
    Outcome(first, second, truth, implied, said)
    for said, implied, truth, second, first in product(
        _SAID, _SAID, (*RELATIONS, "same"), (False, True), (False, True)
    )
]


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

    def shares(
        self, quads: TableSource, by: str | None = None, rules: Mapping[str, Rule] = METRICS
    ) -> pl.DataFrame:
        """For each group that has quads and each rule, the fields of the core's `Share`."""
        names = list(rules)
        passes = [names[at : at + _RULES_A_PASS] for at in range(0, len(names), _RULES_A_PASS)]
        scorers: list[_core.Scorer] = []
        batches, ascends = 0, True
        for table in read_batches(quads, _QUAD_COLUMNS, ["weight"], "quads"):
            weights, columns, batches = _weights(table), _quad_columns(table), batches + 1
            scorers = scorers or [
                _core.Scorer(self._core, by, weights is not None, _bits(*map(rules.get, own)))
                for own in passes
            ]
            with _explaining(table):
                for scorer in scorers:
                    ascends = scorer.add(columns, weights, None)
        if batches > 1 and not ascends:
            _refuse_duplicates(quads)
        return pl.concat(self._frame(s, own, by) for s, own in zip(scorers, passes, strict=True))

    def flags(self, quads: pl.DataFrame, rules: Mapping[str, Rule] = METRICS) -> pl.DataFrame:
        """For each quad, whether each rule holds."""
        table = Table(quads, "quads")
        with _explaining(table):
            outcomes = pl.Series(self._core.outcomes(_quad_columns(table)))
        by_outcome = {name: [bool(rule(o)) for o in _OUTCOMES] for name, rule in rules.items()}
        return pl.DataFrame(by_outcome)[outcomes]

    def shares_of(self, quads: pl.DataFrame, flags: pl.DataFrame) -> pl.DataFrame:
        """`shares` of up to seven Boolean columns, for what no rule over outcomes can express."""
        table = Table(quads, "quads")
        weights = _weights(table)
        bits = pl.sum_horizontal(
            pl.col(name).cast(pl.UInt8) * 2**i for i, name in enumerate(flags.columns)
        )
        scorer = _core.Scorer(self._core, None, weights is not None, bytes(range(256)))
        with _explaining(table):
            scorer.add(_quad_columns(table), weights, flags.select(bits.cast(pl.UInt8)).to_series())
        return self._frame(scorer, flags.columns, None)

    def whole(self, design: DesignRecord) -> tuple[list[list[list[int]]], int]:
        """Counts of all quads, by zeros and by which facts are right; and the solver's count."""
        return self._core.whole([bool(design.get(option)) for option in DESIGN_OPTIONS])

    def _frame(self, scorer: _core.Scorer, names: Sequence[str], by: str | None) -> pl.DataFrame:
        columns = [pl.Series(column).alias(name) for name, column in scorer.finish()]
        metrics = [*names, *[None] * (_RULES_A_PASS - len(names))]
        if by is None:
            return pl.DataFrame([pl.Series("metric", metrics), *columns]).head(len(names))
        groups = self._names | {
            "relation": pl.Series(RELATIONS, dtype=RELATION),
            "zeros": pl.Series([0, 1, 2]),
        }
        keys = (
            groups[by]
            .to_frame(by)
            .join(pl.Series(metrics).to_frame("metric"), how="cross", maintain_order="left_right")
        )
        return keys.hstack(columns).filter(pl.col("n") > 0).drop_nulls("metric")


@cache
def _bits(*rules: Rule) -> bytes:
    """For each outcome, a bit for each rule that holds."""
    return bytes(sum(bool(rule(o)) << i for i, rule in enumerate(rules)) for o in _OUTCOMES)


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
    """Across batches. The core finds the duplicates within one."""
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

"""Joining quads to the answered facts and counting the metrics, in the Rust core."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import product

import polars as pl

from earcore import _core
from earcore.core.errors import InputError, require_choice
from earcore.core.intervals import VARIANCES
from earcore.core.manifests import DesignRecord
from earcore.core.schema import (
    DESIGN_OPTIONS,
    FACT_NAMES,
    GAP,
    QUAD_NAMES,
    RELATION,
    RELATIONS,
    categories,
)
from earcore.probing.kb.kept import RESERVED
from earcore.probing.metrics import METRICS, Outcome, Rule
from earcore.probing.scores.facts import judged
from earcore.probing.scores.groups import groups_of
from earcore.tables.reading import TableSource, read_batches, read_table, scan_table
from earcore.tables.table import Table, column_name

_QUAD_COLUMNS = (*QUAD_NAMES, "answer")
_RULES_A_PASS = 7
_SAID = (*RELATIONS, None)
_IMPLIED = [*((relation, False) for relation in _SAID), ("same", True)]
# In the order of the bytes that stand for them in rust/score/verdicts.rs.
_OUTCOMES = [
    Outcome(first, second, truth, implied, said, is_unsayable)
    for (implied, is_unsayable), truth, said, second, first in product(
        _IMPLIED, RELATIONS, _SAID, (False, True), (False, True)
    )
]
_COUNTED = 2**_RULES_A_PASS
_GROUPS = {
    "relation": pl.Series(RELATIONS, dtype=RELATION),
    "zeros": pl.Series([0, 1, 2]),
    "gap": GAP.categories.cast(GAP),
}


class Judge:
    def __init__(self, facts: TableSource, tolerance: float | None = None) -> None:
        self._table = table = read_table(facts, [*FACT_NAMES, "answer"], "facts")
        names = [_names(table, name) for name in FACT_NAMES]
        self._names = {column.name: _distinct(table, column) for column in names}
        self._has_unsayable_ties = "offers_same" in table.frame.columns
        with _explaining(table):
            self._core = _core.Facts(
                [*self._names.values(), RELATION.categories], [*names, *judged(table, tolerance)]
            )

    def shares(
        self, quads: TableSource, by: str | None = None, rules: Mapping[str, Rule] = METRICS
    ) -> pl.DataFrame:
        """For each group that has quads and each rule, the fields of the core's `Share`."""
        passes = _passes(tuple(rules.items()), self._has_unsayable_ties)
        labels, groups = self._groups(by)
        scorers: list[_core.Scorer] = []
        batches, ascends = 0, True
        for table in read_batches(quads, _QUAD_COLUMNS, ["weight"], "quads"):
            weights, columns, batches = _weights(table), _quad_columns(table), batches + 1
            scorers = scorers or [
                _core.Scorer(self._core, by, weights is not None, bits, groups)
                for _, bits in passes
            ]
            with _explaining(table):
                for scorer in scorers:
                    ascends = scorer.add(columns, weights, None)
        if batches > 1 and not ascends:
            _refuse_duplicates(quads)
        frames = [_frame(s, names, labels) for s, (names, _) in zip(scorers, passes, strict=True)]
        if by == "element":
            # Each group's element is given, so the variation among elements does not apply.
            frames = [frame.with_columns(elements=1.0) for frame in frames]
        if len(frames) == 1:
            return frames[0]
        place = pl.col("metric").cast(pl.Enum(list(rules)))
        return pl.concat(frames).sort([by, place] if by else place, nulls_last=True)

    def _groups(self, by: str | None) -> tuple[pl.Series | None, pl.Series | None]:
        """The groups' labels, and for a kept column each fact's group."""
        known = self._names | _GROUPS
        if by is None or by in known:
            return by and known[by].alias(by), None  # type: ignore[return-value]
        columns = self._table.frame.columns
        require_choice("by", column_name(by), [*known, *(c for c in columns if c not in RESERVED)])
        labels, groups = groups_of(self._table.frame[column_name(by)])
        return labels.alias(by), groups

    def flags(self, quads: pl.DataFrame, rules: Mapping[str, Rule] = METRICS) -> pl.DataFrame:
        """For each quad, whether each rule holds. Null where the rule leaves the quad out."""
        table = Table(quads, "quads")
        with _explaining(table):
            outcomes = pl.Series(self._core.outcomes(_quad_columns(table)))
        by_outcome = {name: [rule(o) for o in _OUTCOMES] for name, rule in rules.items()}
        return pl.DataFrame(by_outcome, dict.fromkeys(rules, pl.Boolean))[outcomes]

    def shares_of(self, quads: pl.DataFrame, flags: pl.DataFrame) -> pl.DataFrame:
        """`shares` of up to seven Boolean columns, for what no rule over outcomes can express."""
        table = Table(quads, "quads")
        weights = _weights(table)
        bits = pl.sum_horizontal(
            pl.col(name).cast(pl.UInt8) * 2**i for i, name in enumerate(flags.columns)
        )
        as_they_are = bytes(outcome | _COUNTED for outcome in range(256))
        scorer = _core.Scorer(self._core, None, weights is not None, as_they_are, None)
        with _explaining(table):
            scorer.add(_quad_columns(table), weights, flags.select(bits.cast(pl.UInt8)).to_series())
        return _frame(scorer, flags.columns, None)

    def share_of_wins(self, quads: pl.DataFrame, results: pl.Series) -> pl.DataFrame:
        """One row of `shares`, where each quad is a win (1), a loss (-1) or half of each (0)."""
        flags = pl.DataFrame({"won": results > 0, "lost": results < 0, "either": results != 0})
        return as_wins(self.shares_of(quads, flags))

    def whole(self, design: DesignRecord) -> tuple[list[list[list[int]]], int]:
        """Counts of all quads, by zeros and by which facts are right; and the solver's count."""
        return self._core.whole([bool(design.get(option)) for option in DESIGN_OPTIONS])


def as_wins(shares: pl.DataFrame) -> pl.DataFrame:
    """From the shares of wins, of losses and of either: that of wins, with draws as halves."""
    value, variance = pl.col("value"), pl.col(VARIANCES)
    # The variance of a difference follows from those of its two parts and of their sum.
    of_difference = (variance.get(0) + variance.get(1)) * 2 - variance.get(2)
    halved = (value.get(0) - value.get(1) + 1) / 2, (of_difference / 4).clip(0)
    return shares.with_columns(halved).drop("metric").head(1)


def _frame(scorer: _core.Scorer, names: Sequence[str], labels: pl.Series | None) -> pl.DataFrame:
    columns = [pl.Series(column).alias(name) for name, column in scorer.finish()]
    metrics = pl.Series("metric", [*names, *[None] * (_RULES_A_PASS - len(names))])
    if labels is None:
        return pl.DataFrame([metrics, *columns]).head(len(names))
    keys = labels.to_frame().join(metrics.to_frame(), how="cross", maintain_order="left_right")
    return keys.hstack(columns).filter(pl.col("n") > 0).drop_nulls("metric")


@cache
def _passes(
    rules: tuple[tuple[str, Rule], ...], has_unsayable_ties: bool
) -> list[tuple[list[str], bytes]]:
    """The rules in groups that one pass can count, each with the core's table of bits.

    The rules of one pass must leave out the same quads.
    """
    possible = [o for o in _OUTCOMES if has_unsayable_ties or not o.is_unsayable_tie]
    by_counted = defaultdict(list)
    for name, rule in rules:
        by_counted[tuple(rule(outcome) is not None for outcome in possible)].append((name, rule))
    passes = []
    for counted, alike in by_counted.items():
        for own in (alike[at : at + _RULES_A_PASS] for at in range(0, len(alike), _RULES_A_PASS)):
            bits = (
                _COUNTED * is_counted | sum(bool(rule(o)) << i for i, (_, rule) in enumerate(own))
                for o, is_counted in zip(possible, counted, strict=True)
            )
            passes.append(([name for name, _ in own], bytes(bits).ljust(256, b"\0")))
    return passes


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

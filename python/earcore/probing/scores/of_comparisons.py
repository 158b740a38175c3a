"""Judging comparisons: the Rust core joins them to the facts and counts the metrics."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from itertools import product

import polars as pl

from earcore import _core
from earcore.core.errors import InputError
from earcore.core.manifests import DesignRecord
from earcore.core.schema import (
    DESIGN_OPTIONS,
    GAP,
    QUAD_NAMES,
    RELATION,
    RELATIONS,
)
from earcore.probing.metrics import METRICS, Outcome, Rule, has_relation, has_relation_unless_tied
from earcore.probing.scores.judge import (
    COUNTED,
    RULES_PER_PASS,
    Judge,
    as_frame,
    chosen_in,
    explaining_faults,
    names_in,
    weights_in,
)
from earcore.tables.reading import TableSource, read_batches, scan_table
from earcore.tables.table import Table

_QUAD_COLUMNS = (*QUAD_NAMES, "answer")
_SAID = (*RELATIONS, None)
_IMPLIED = [*((relation, False) for relation in _SAID), ("same", True)]
# In the order of the bytes that stand for them in rust/score/verdicts.rs.
_OUTCOMES = [
    Outcome.of_comparison((first, second), truth, implied, said, is_unsayable)
    for (implied, is_unsayable), truth, said, second, first in product(
        _IMPLIED, RELATIONS, _SAID, (False, True), (False, True)
    )
]
_GROUPS = {
    "relation": pl.Series(RELATIONS, dtype=RELATION),
    "zeros": pl.Series([0, 1, 2]),
    "gap": GAP.categories.cast(GAP),
}


# Each of these metrics holds where two relations match. Entailment leaves some quads out.
_MATCHED = {
    "relation": ("said", "truth", has_relation),
    "entailment": ("said", "implied", has_relation_unless_tied),
    "solver": ("implied", "truth", has_relation),
}
_MARGINS = {
    f"{metric} {part} {relation}": rule(part, relation)
    for metric, (*parts, rule) in _MATCHED.items()
    for part in parts
    for relation in RELATIONS
}


class ComparisonJudge(Judge):
    def shares(
        self, quads: TableSource, by: str | None = None, rules: Mapping[str, Rule] = METRICS
    ) -> pl.DataFrame:
        passes = _passes(tuple(rules.items()), "offers_same" in self._table.frame.columns)
        labels, groups = self._groups(by)
        scorers: list[_core.Scorer] = []
        batches, ascends = 0, True
        for table in read_batches(quads, _QUAD_COLUMNS, ["weight"], "quads"):
            weights, columns, batches = weights_in(table), _quad_columns(table), batches + 1
            scorers = scorers or [
                _core.Scorer(self._core, by, weights is not None, bits, groups)
                for _, bits in passes
            ]
            with explaining_faults(table):
                for scorer in scorers:
                    ascends = scorer.add(columns, weights)
        if batches > 1 and not ascends:
            _refuse_duplicates(quads)
        each = [as_frame(s, names, labels) for s, (names, _) in zip(scorers, passes, strict=True)]
        return self._in_order(each, by, rules)

    def _groups(self, by: str | None) -> tuple[pl.Series | None, pl.Series | None]:
        """The groups' labels, and for a kept column each fact's group."""
        known = self._names | _GROUPS
        if by is None or by in known:
            return by and known[by].alias(by), None  # type: ignore[return-value]
        return self._groups_by_column(by, _GROUPS)

    def flags(self, quads: pl.DataFrame, rules: Mapping[str, Rule] = METRICS) -> pl.DataFrame:
        table = Table(quads, "quads")
        with explaining_faults(table):
            outcomes = pl.Series(self._core.outcomes(_quad_columns(table)))
        by_outcome = {name: [rule(o) for o in _OUTCOMES] for name, rule in rules.items()}
        return pl.DataFrame(by_outcome, dict.fromkeys(rules, pl.Boolean))[outcomes]

    def chance_levels(self, quads: pl.LazyFrame) -> dict[str, float | None]:
        shares = self.shares(quads, rules=_MARGINS)["value"]
        return {
            metric: None if shares[at] is None else shares[at : at + 3].dot(shares[at + 3 : at + 6])
            for metric, at in zip(_MATCHED, range(0, len(_MARGINS), 6), strict=True)
        }

    def exact_tally(self, design: DesignRecord) -> tuple[list[list[list[int]]], int]:
        """Counts of all quads, by zeros and by which facts are right; and the solver's count."""
        return self._core.exact_tally([bool(design.get(option)) for option in DESIGN_OPTIONS])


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
        for own in (alike[at : at + RULES_PER_PASS] for at in range(0, len(alike), RULES_PER_PASS)):
            bits = (
                COUNTED * is_counted | sum(bool(rule(o)) << i for i, (_, rule) in enumerate(own))
                for o, is_counted in zip(possible, counted, strict=True)
            )
            passes.append(([name for name, _ in own], bytes(bits).ljust(256, b"\0")))
    return passes


def _quad_columns(quads: Table) -> list[pl.Series]:
    return [*(names_in(quads, name) for name in QUAD_NAMES), chosen_in(quads, RELATION)]


def _refuse_duplicates(quads: TableSource) -> None:
    """Across batches. The core finds the duplicates within one."""
    names = scan_table(quads, QUAD_NAMES)
    assert names is not None
    twice = names.group_by(pl.all()).len().filter(pl.col("len") > 1).drop("len").head(1)
    for quad in twice.collect(engine="streaming").rows():
        raise InputError(f"the quad {quad} is a duplicate")

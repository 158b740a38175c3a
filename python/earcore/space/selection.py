"""The part of a space that is to be asked: all of it, a sample, or a shard of either."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from earcore.schema import FACT_NAMES
from earcore.settings import Scope
from earcore.space.quads import Space, shard_bounds


@dataclass(frozen=True, eq=False)
class Selection:
    space: Space
    scope: Scope

    @property
    def is_sample(self) -> bool:
        return self.scope.sample is not None and self.scope.sample < self.space.size

    @property
    def design(self) -> dict[str, Any]:
        """For a run's manifest."""
        scope = self.scope
        design: dict[str, Any] = dict(self.space.design)
        if self.is_sample:
            design |= {"sample": scope.sample, "seed": scope.seed, "stratify": scope.stratify}
        if scope.all_facts and (self.is_sample or scope.shard):
            design["all_facts"] = True
        if scope.shard:
            design["shard"] = list(scope.shard_numbers)
        return design

    @cached_property
    def _bounds(self) -> tuple[int, int]:
        size = min(self.scope.sample or self.space.size, self.space.size)
        return shard_bounds(size, *self.scope.shard_numbers)

    @property
    def size(self) -> int:
        return self._bounds[1] - self._bounds[0]

    @cached_property
    def quads(self) -> pl.DataFrame:
        """In the space's order, which keeps prompts that share a prefix in one shard."""
        if not self.is_sample:
            return self.space.slice(self._bounds[0], self.size)
        scope = self.scope
        drawn = self.space.sample(scope.sample or 0, scope.seed, scope.stratify)
        ordered = drawn.sort("subject_a", "subject_b", "element_a", "element_b")
        return ordered.slice(self._bounds[0], self.size)

    def batches(self, rows: int) -> Iterator[pl.DataFrame]:
        """At least one."""
        if self.is_sample or not self.size:
            return self.quads.iter_slices(rows) if self.size else iter([self.quads])
        return self.space.shard(*self.scope.shard_numbers).batches(rows)

    @cached_property
    def facts(self) -> pl.DataFrame:
        if self.scope.all_facts or not (self.is_sample or self.scope.shard):
            return self.space.kb.facts()
        columns = (*FACT_NAMES, "count")
        used = (
            quads.select(**{name: name + side for name in columns}).unique()
            for quads in self.batches(2**22)
            for side in ("_a", "_b")
        )
        return pl.concat(used).unique().sort(FACT_NAMES).cast({"count": pl.Int64})

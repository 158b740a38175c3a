"""The part of a space that is to be asked: all of it, a sample, or a shard of either."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from earcore.core.errors import InputError
from earcore.core.manifests import DesignRecord
from earcore.core.options import require_sample
from earcore.core.schema import FACT_NAMES
from earcore.probing.options import Scope
from earcore.probing.space.quads import Space, shard_bounds


@dataclass(frozen=True, eq=False)
class Selection:
    space: Space
    scope: Scope

    def __post_init__(self) -> None:
        require_sample(self.scope, ["seed", "stratify"])

    @cached_property
    def _shard(self) -> tuple[int, int]:
        text = self.scope["shard"]
        if not (found := re.fullmatch(r"(\d{1,18})/(\d{1,18})", "0/1" if text is None else text)):
            raise InputError(f"shard must be like '0/8', the first of eight, not {text!r}")
        return int(found[1]), int(found[2])

    @property
    def is_part(self) -> bool:
        return self.is_sample or bool(self.scope["shard"])

    @property
    def is_sample(self) -> bool:
        return self.scope["sample"] is not None and self.scope["sample"] < self.space.size

    @property
    def design(self) -> DesignRecord:
        """For a run's manifest."""
        scope = self.scope
        design: DesignRecord = {**self.space.design}
        if self.is_sample:
            design |= {
                "sample": scope["sample"],
                "seed": scope["seed"],
                "stratify": scope["stratify"],
            }
        if scope["all_facts"] and self.is_part:
            design["all_facts"] = True
        if scope["shard"]:
            design["shard"] = list(self._shard)
        return design

    @cached_property
    def _bounds(self) -> tuple[int, int]:
        size = min(self.scope["sample"] or self.space.size, self.space.size)
        return shard_bounds(size, *self._shard)

    @property
    def size(self) -> int:
        return self._bounds[1] - self._bounds[0]

    @cached_property
    def quads(self) -> pl.DataFrame:
        """In the space's order, which keeps prompts that share a prefix in one shard."""
        if not self.is_sample:
            return self.space.slice(self._bounds[0], self.size)
        scope = self.scope
        drawn = self.space.sample(scope["sample"] or 0, scope["seed"], scope["stratify"])
        ordered = drawn.sort("subject_a", "subject_b", "element_a", "element_b")
        return ordered.slice(self._bounds[0], self.size)

    def batches(self, rows: int) -> Iterator[pl.DataFrame]:
        """At least one batch, even if it is empty."""
        if self.is_sample or not self.size:
            return self.quads.iter_slices(rows) if self.size else iter([self.quads])
        return self.space.shard(*self._shard).batches(rows)

    @cached_property
    def facts(self) -> pl.DataFrame:
        if self.scope["all_facts"] or not self.is_part:
            return self.space.kb.facts()
        columns = (*FACT_NAMES, "count")
        used = (
            quads.select(**{name: name + side for name in columns}).unique()
            for quads in self.batches(2**22)
            for side in ("_a", "_b")
        )
        return pl.concat(used).unique().sort(FACT_NAMES).cast({"count": pl.Int64})

"""A knowledge base: counts of elements, by subject."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

import polars as pl

from earcore.core.limits import require_memory
from earcore.core.manifests import BaseRecord
from earcore.core.schema import FACT_NAMES, categories

Assumption = Literal["zero", "unknown"]


@dataclass(frozen=True, eq=False, repr=False)
class KnowledgeBase:
    """Made by `load_kb`."""

    name: str
    listed: pl.DataFrame
    """subject, element and count, sorted. The names are Enums, and a null count is unknown."""
    unlisted: Assumption
    templates: dict[str, Path] = field(default_factory=dict)
    """A built-in base's own, in the place of the built-in prompts of those names."""

    @cached_property
    def enums(self) -> pl.Schema:
        """Kept, since Polars copies all the names each time that it is asked for a dtype."""
        return self.listed.select(FACT_NAMES).schema

    @cached_property
    def subjects(self) -> pl.Series:
        return categories(self.listed["subject"])

    @cached_property
    def elements(self) -> pl.Series:
        return categories(self.listed["element"])

    @cached_property
    def largest_count(self) -> int:
        return self.listed.select(pl.col("count").max()).item() or 0

    @property
    def inferred_zeros(self) -> int:
        """How many pairs count as 0 only because they are not listed."""
        pairs = len(self.subjects) * len(self.elements)
        return pairs - len(self.listed) if self.unlisted == "zero" else 0

    def describe(self) -> BaseRecord:
        """For a run's manifest. The SHA-256 is of the content, in whatever file or order."""
        content = json.dumps([self.unlisted, self.subjects.to_list()]) + self.listed.write_csv()
        return {
            "name": self.name,
            "sha256": hashlib.sha256(content.encode()).hexdigest(),
            "subjects": len(self.subjects),
            "elements": len(self.elements),
            "listed_facts": len(self.listed),
            "inferred_zeros": self.inferred_zeros,
        }

    def facts(self) -> pl.DataFrame:
        """subject, element and count of every known pair, zeros included."""
        if self.unlisted == "unknown":
            return self.listed.drop_nulls()
        require_memory(len(self.subjects) * len(self.elements), "facts", row_bytes=40)
        subjects, elements = (
            names.cast(self.enums[names.name]).to_frame()
            for names in (self.subjects, self.elements)
        )
        pairs = subjects.join(elements, how="cross", maintain_order="left_right")
        return self.with_counts(pairs).drop_nulls()

    def with_counts(self, pairs: pl.DataFrame, suffix: str = "") -> pl.DataFrame:
        """Add `count` to a frame whose `subject` and `element` are this base's Enums."""
        names, count = [name + suffix for name in FACT_NAMES], "count" + suffix
        listed = self.listed.with_columns(pl.col("count").fill_null(-1))
        listed = listed.select(pl.all().name.suffix(suffix))
        joined = pairs.join(listed, on=names, how="left", maintain_order="left")
        known = pl.col(count).fill_null(0 if self.unlisted == "zero" else -1)
        return joined.with_columns(pl.when(known >= 0).then(known))

    def __repr__(self) -> str:
        sizes = f"{len(self.subjects):,} subjects, {len(self.elements):,} elements"
        return f"<KnowledgeBase {self.name}: {sizes}, {len(self.listed):,} listed facts>"

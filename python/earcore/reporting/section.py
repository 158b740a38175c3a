"""What a task tells the report."""

from dataclasses import dataclass, field

import polars as pl

from earcore.answers import SPAN_COLUMNS
from earcore.reporting.charts import Figure

LISTED = ("prompt", "reply", "answer", "truth", "verdict")


@dataclass(frozen=True)
class Section:
    title: str
    findings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    table: pl.DataFrame | None = None
    figures: dict[str, Figure] = field(default_factory=dict)
    probes: pl.DataFrame | None = None
    """The LISTED columns of some of the probes, and their SPAN_COLUMNS if they have them."""
    total: int = 0
    """How many probes there are in all."""
    legend: str = ""
    """Explains the verdicts in the list of probes."""
    openings: list[str] = field(default_factory=list)
    """The text that stands before the listed part of each prompt."""


def listed(probes: pl.DataFrame) -> pl.DataFrame:
    """The columns that a section lists. Older runs have no spans."""
    spans = {
        name: pl.col(name) if name in probes.columns else pl.lit(None, pl.UInt32)
        for name in SPAN_COLUMNS
    }
    return probes.select(pl.col(LISTED).cast(pl.String), **spans)


def at_most(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    return rows if len(rows) <= most else rows.sample(most, seed=0)

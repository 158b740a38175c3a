"""What a task tells the report."""

from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from earcore.answers import SPAN_COLUMNS
from earcore.reporting.charts import Figure

LISTED = ("prompt", "reply", "answer", "truth", "verdict")


class Summary(NamedTuple):
    title: str
    text: str
    evidence: list[str]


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
    warnings: list[str] = field(default_factory=list)
    """What a reader must know before anything else. These open the page."""
    summaries: list[Summary] = field(default_factory=list)
    is_folded: bool = False
    """Whether it is detail, which comes last and opens at a click."""


def listed(probes: pl.DataFrame) -> pl.DataFrame:
    """The columns that a section lists. The spans are null where the probes have none."""
    spans = {
        name: pl.col(name) if name in probes.columns else pl.lit(None, pl.UInt32)
        for name in SPAN_COLUMNS
    }
    return probes.select(pl.col(LISTED).cast(pl.String), **spans)


def at_most(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    return rows if len(rows) <= most else rows.sample(most, seed=0)

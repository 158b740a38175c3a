"""How much of an NLI data set rests on premises that assert nothing."""

from dataclasses import dataclass

import polars as pl

from earcore.core.files import FilePath
from earcore.core.options import checks_keywords
from earcore.nli.detector.detecting import IS_ASSERTIVE, detect
from earcore.nli.labels import LABEL, Order
from earcore.nli.pairs import Pairs, premise_key, read_texts, sources_in, usable_rows, with_labels
from earcore.tables.table import beside
from earcore.tables.text import grid


@dataclass(frozen=True, repr=False)
class Audit:
    summary: pl.DataFrame
    """`by` and `group`; premises and their non-assertive share; pairs, and those mislabelled."""
    corrected: pl.DataFrame
    """Every row, neutral where the premise asserts nothing, with `original_label` beside it."""

    def __repr__(self) -> str:
        return grid(self.summary)


@checks_keywords
def audit(
    data: Pairs,
    *,
    labels: Order | None = None,
    weights: FilePath | None = None,
    device: str | None = None,
) -> Audit:
    """Find the pairs labelled entailment or contradiction whose premise is no assertion.

    Args:
        data: Anything that `read_pairs` takes.
        labels: As for `read_pairs`.
        weights: As for `detect`.
        device: As for `detect`.
    """
    tables = [read_texts(source, ["label"]) for source in sources_in(data)]
    pairs = pl.concat([with_labels(table, labels) for table in tables], how="diagonal_relaxed")
    found = detect(pairs["premise"], weights=weights, device=device)
    label = pl.col("label")
    pairs = beside(pairs, found).with_columns(mislabelled=~IS_ASSERTIVE & (label != "neutral"))
    counted = usable_rows(pairs, ", ".join(table.source for table in tables))
    groups = ["category", "label", *(["genre"] if "genre" in pairs.columns else [])]
    summary = pl.concat(_tally(counted.with_columns(all=pl.lit("")), by) for by in ["all", *groups])
    corrected = pairs.with_columns(
        label=pl.when("mislabelled").then(pl.lit("neutral", LABEL)).otherwise(label),
        original_label=pl.col("original_label") if "original_label" in pairs.columns else label,
    )
    return Audit(
        summary,
        corrected.drop("written_as") if corrected["written_as"].is_null().all() else corrected,
    )


def _tally(pairs: pl.DataFrame, by: str) -> pl.DataFrame:
    premises = premise_key().n_unique()
    idle = premise_key().filter(~IS_ASSERTIVE).n_unique()
    tallies = pairs.group_by(group=by).agg(
        premises=premises,
        non_assertive=idle,
        non_assertive_share=idle / premises,
        pairs=pl.len(),
        mislabelled=pl.col("mislabelled").sum(),
        mislabelled_share=pl.col("mislabelled").mean(),
    )
    return tallies.sort("group").select(pl.lit(by).alias("by"), pl.all()).cast({"group": pl.String})

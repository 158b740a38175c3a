"""How much of an NLI data set rests on premises that assert nothing."""

from dataclasses import dataclass
from typing import Unpack

import polars as pl

from earcore.core.options import checks_keywords
from earcore.nli.detector.detecting import IS_ASSERTIVE, Gate
from earcore.nli.labels import LABEL, NOT_ENTAILMENT, neutral_in
from earcore.nli.options import AuditOptions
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
        pairs, changed = self.summary["pairs", "mislabelled"].row(0)
        return f"{grid(self.summary)}\nThe audit changes {changed:,} of {pairs:,} labels."


@checks_keywords
def audit(data: Pairs, **options: Unpack[AuditOptions]) -> Audit:
    """Find the pairs labelled entailment or contradiction whose premise asserts nothing.

    It follows the gate's rules. A premise that asserts something keeps its label, and `withheld`
    shows any part of it that does not.

    Args:
        data: Anything that `read_pairs` takes.
    """
    gate, labels = Gate(options), options.get("labels")
    tables = [read_texts(source, options, ["label"]) for source in sources_in(data)]
    files = [with_labels(table, labels) for table in tables]
    pairs = pl.concat(files, how="diagonal_relaxed")
    found = gate.judge(pairs["premise"]).drop("otherwise", "reason")
    label = pl.col("label")
    neutral = pl.concat(pl.repeat(neutral_in(own), len(own), eager=True) for own in files)
    asserts_nothing = ~IS_ASSERTIVE & pl.col("premise").is_not_null()
    pairs = beside(pairs, found).with_columns(
        mislabelled=asserts_nothing & ~label.is_in(["neutral", NOT_ENTAILMENT])
    )
    counted = usable_rows(pairs, ", ".join(table.source for table in tables)).with_columns(
        pl.col("category").cast(pl.String).fill_null("not judged")
    )
    groups = ["category", "label", *(["genre"] if "genre" in pairs.columns else [])]
    summary = pl.concat(_tally(counted.with_columns(all=pl.lit("")), by) for by in ["all", *groups])
    corrected = pairs.drop("asserted").with_columns(
        label=pl.when("mislabelled").then(neutral.cast(LABEL)).otherwise(label),
        original_label=pl.col("original_label") if "original_label" in pairs.columns else label,
    )
    return Audit(
        summary,
        corrected.drop("written_as") if corrected["written_as"].is_null().all() else corrected,
    )


def _tally(pairs: pl.DataFrame, by: str) -> pl.DataFrame:
    premises = premise_key().n_unique()
    non_assertive = premise_key().filter(~IS_ASSERTIVE).n_unique()
    tallies = pairs.group_by(group=by).agg(
        premises=premises,
        non_assertive=non_assertive,
        non_assertive_share=non_assertive / premises,
        pairs=pl.len(),
        mislabelled=pl.col("mislabelled").sum(),
        mislabelled_share=pl.col("mislabelled").mean(),
    )
    return tallies.sort("group").select(pl.lit(by).alias("by"), pl.all()).cast({"group": pl.String})

"""What a report says about NLI results."""

from collections.abc import Iterator

import polars as pl

from earcore.nli.figures import nli_figures
from earcore.nli.results import ASSERTIVE, NON_ASSERTIVE, ORDINARY, Results
from earcore.reporting.section import Section, at_most


def nli_section(results: Results, most_probes: int) -> Section:
    pairs = at_most(results.pairs, most_probes)

    def either(*names: str) -> pl.Expr:
        return pl.coalesce(pl.col(n).cast(pl.String) for n in names if n in pairs.columns)

    said = either("label", "answer", "model_label")
    is_right = said.replace({"yes": "entailment", "no": "neutral"}) == either("gold_label")
    source = pl.concat_str(pl.col("^(model|mix|seed)$"), separator=", ")
    listed = pairs.select(
        prompt=pl.format("{}\n→ {}", "premise", "hypothesis"),
        reply=pl.format("{} ({})", either("reply", "model_label"), source),
        answer=said,
        truth=pl.format("{} (the premise: {})", "gold_label", "category"),
        verdict=pl.col("set")
        + pl.when(is_right).then(pl.lit(": right")).otherwise(pl.lit(": wrong")),
    )
    scores = results.scores
    return Section(
        "NLI",
        list(_nli_findings(scores)),
        results.manifest["notes"],
        scores,
        nli_figures(scores),
        listed,
        len(results.pairs),
    )


def _nli_findings(scores: pl.DataFrame) -> Iterator[str]:
    who = [name for name in ("model", "mix") if name in scores.columns]
    means = (
        scores.drop_nulls("value")
        .group_by(*who, "gated", "set", maintain_order=True)
        .agg(pl.col("value").mean(), pl.col("metric").first())
    )
    for (*names, is_gated), own in means.group_by(*who, "gated", maintain_order=True):
        phrases = {
            NON_ASSERTIVE: "the non-assertive pairs",
            ORDINARY: "the ordinary ones",
            ASSERTIVE: "their assertive part",
            "true entailments": "true entailments",
        }
        parts = [
            f"{value:.0%} of {phrases[name]}"
            for name, value in own["set", "value"].rows()
            if name in phrases
        ]
        verb = "is right on" if own["metric"][0] == "accuracy" else "says yes to"
        gate = "With the gate, " if is_gated else ""
        yield f"{gate}{' tuned on '.join(map(str, names))} {verb} {', '.join(parts)}."

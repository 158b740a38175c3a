"""What a report says about one run, or about NLI results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from earcore.analyses.analysis import Analysis
from earcore.analyses.comparing import recall_or_comparison
from earcore.models import methods
from earcore.nli.results import ASSERTIVE, NON_ASSERTIVE, ORDINARY, Results
from earcore.prompts import Template
from earcore.reporting.figures import Figure, shares
from earcore.reporting.nli_figures import nli_figures
from earcore.reporting.probing_figures import run_figures
from earcore.runs.run import Run
from earcore.runs.summary import heading, notes
from earcore.schema import IS_COUNT_RIGHT, QUAD_NAMES

LISTED = ("prompt", "reply", "answer", "truth", "verdict")


@dataclass(frozen=True)
class Section:
    title: str
    findings: list[str]
    notes: list[str]
    figures: dict[str, Figure]
    probes: pl.DataFrame
    """The LISTED columns of some of the probes."""
    total: int
    table: pl.DataFrame | None = None
    openings: list[str] = field(default_factory=list)
    """What stands before the listed part of each prompt."""


def run_section(
    run: Run, control: Run | None, subjects: Sequence[str], most_probes: int
) -> Section:
    analysis = Analysis(run)
    figures, findings = run_figures(analysis, subjects), analysis.findings["sentence"].to_list()
    values = dict(run.scores["metric", "value"].rows())
    if values["relation"] is not None:
        lead = (
            "It gets {relation:.0%} of the relations right, and {entailment:.0%} follow from its "
            "own counts. Comparing those counts in code would get {solver:.0%} right."
        )
        findings = [lead.format(**values), *(findings or ["No fault stands out."])]
    if control:
        outcomes = recall_or_comparison(run, control)
        _, recall, comparison = outcomes["value"]
        findings.append(
            f"Told both counts, it mends its answer in {recall:.0%} of the quads, "
            f"and still errs in {comparison:.0%}."
        )
        if figure := shares(outcomes, "share of quads"):
            figures["Failing to recall, or to compare"] = figure
    openings = []
    if "quad" in run.manifest["prompt"]:
        template = Template(**run.manifest["prompt"])
        bare = run.manifest["model"]["method"] in methods.FILLING
        openings = [template.opening("fact", bare=bare), template.opening("quad", bare=bare)]
    return Section(
        run.label,
        findings,
        [*heading(run), *notes(run)],
        figures,
        _listed(analysis, most_probes),
        run.size + len(run.facts),
        openings=[text.strip() for text in openings if text],
    )


def _some(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    return rows if len(rows) <= most else rows.sample(most, seed=0)


def _listed(analysis: Analysis, most: int) -> pl.DataFrame:
    run = analysis.run
    is_read = pl.col("status") == "ok"
    verdict = pl.when(IS_COUNT_RIGHT).then(pl.lit("right")).when(is_read).then(pl.lit("wrong"))
    facts = _some(run.facts, max(most // 4, most - run.size)).with_columns(
        verdict="count: " + verdict.otherwise(pl.col("status").cast(pl.String)),
        truth="count",
        names=pl.concat_str("subject", "element", separator=", "),
    )
    keys = [*QUAD_NAMES, "repeat"]
    chosen = _some(analysis.verdicts, most - len(facts)).select(*keys, "verdict")
    quads = run.scan.join(chosen.lazy(), on=keys, maintain_order="left").collect().with_columns(
        verdict="relation: " + pl.col("verdict").cast(pl.String),
        truth=pl.format("{} ({} against {})", "relation", "count_a", "count_b"),
        names=pl.concat_str(QUAD_NAMES, separator=", "),
    )  # fmt: skip
    shown = {
        "prompt": pl.coalesce("sentence", "names"),
        "answer": pl.coalesce(pl.col("answer", "status").cast(pl.String)),
    }
    return pl.concat(
        own.with_columns(**shown).select(pl.col(LISTED).cast(pl.String)) for own in (facts, quads)
    )


def nli_section(results: Results, most_probes: int) -> Section:
    pairs = _some(results.pairs, most_probes)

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
        nli_figures(scores),
        listed,
        len(results.pairs),
        scores,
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

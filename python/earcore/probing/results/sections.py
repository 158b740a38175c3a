"""What a report says about runs."""

from collections.abc import Sequence
from operator import itemgetter

import polars as pl

from earcore.core.schema import QUAD_NAMES, is_right, value_column
from earcore.models import methods
from earcore.probing.analyses.analysis import Analysis
from earcore.probing.analyses.comparing import recall_or_comparison
from earcore.probing.prompts import Forms
from earcore.probing.results.figures import answers_by_run, run_figures
from earcore.probing.results.summary import brief, heading, notes
from earcore.probing.results.warnings import run_warnings
from earcore.probing.runs.run import Run
from earcore.reporting.charts import shares
from earcore.reporting.section import Section, at_most, listed

_LEGEND = (
    "A wrong relation is put down to knowledge if it follows from the model's own counts, and to "
    "reasoning if it does not. A right one that does not follow from them is luck."
)
_SCORES = (
    "Each score is a share of quads, with its 95% confidence interval over other facts of the same "
    "kind. entailment: the relation follows from the model's own two counts, true or not. solver: "
    "comparing those two counts in code gives the true relation."
)


def run_sections(runs: Sequence[Run], subjects: Sequence[str], most_probes: int) -> list[Section]:
    """One for the scores of all runs, and one for each run."""
    if not runs:
        return []
    figures = {"Relations said, by model and prompt": answers_by_run(runs)} if runs[1:] else {}
    overview = Section(
        "Table 1", run_warnings(runs), notes=[_SCORES], table=brief(runs), figures=figures
    )
    return [overview, *(_section(run, _control(run, runs), subjects, most_probes) for run in runs)]


def _control(run: Run, runs: Sequence[Run]) -> Run | None:
    """The same model's run of the same quads under the prompt that states both counts."""
    shared = itemgetter("model", "knowledge_base", "design")
    alike = (other for other in runs if shared(other.manifest) == shared(run.manifest))
    controls = (other for other in alike if other.prompt_name == "control" != run.prompt_name)
    return next(controls, None)


def _section(run: Run, control: Run | None, subjects: Sequence[str], most_probes: int) -> Section:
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
    bare = run.manifest["model"]["method"] in methods.FILLING
    templates = [form.template for form in Forms.of_run(run.manifest).every]
    openings = dict.fromkeys(
        t.opening(kind, bare=bare) for t in templates for kind in ("fact", "quad")
    )
    return Section(
        run.label,
        findings,
        [*heading(run), *notes(run)],
        figures=figures,
        probes=_listed(analysis, most_probes),
        total=run.size + len(run.facts),
        legend=_LEGEND,
        openings=[text.strip() for text in openings if text],
    )


def _listed(analysis: Analysis, most: int) -> pl.DataFrame:
    run = analysis.run
    value = value_column(run.facts.columns)
    is_read = pl.col("status") == "ok"
    verdict = (
        pl.when(is_right(run.facts.columns))
        .then(pl.lit("right"))
        .when(is_read)
        .then(pl.lit("wrong"))
    )
    facts = at_most(run.facts, max(most // 4, most - run.size)).with_columns(
        verdict=f"{value}: " + verdict.otherwise(pl.col("status").cast(pl.String)),
        truth=value,
        names=pl.concat_str("subject", "element", separator=", "),
    )
    keys = [*QUAD_NAMES, "repeat"]
    chosen = at_most(analysis.verdicts, most - len(facts)).select(*keys, "verdict")
    quads = run.scan.join(chosen.lazy(), on=keys, maintain_order="left").collect().with_columns(
        verdict="relation: " + pl.col("verdict").cast(pl.String),
        truth=pl.format("{} ({} against {})", "relation", f"{value}_a", f"{value}_b"),
        names=pl.concat_str(QUAD_NAMES, separator=", "),
    )  # fmt: skip
    shown = {
        "prompt": pl.coalesce("sentence", "names"),
        "answer": pl.coalesce(pl.col("answer", "status").cast(pl.String)),
    }
    return pl.concat(listed(own.with_columns(**shown)) for own in (facts, quads))

"""Two runs side by side, on the quads that both answered."""

from dataclasses import dataclass
from math import sqrt
from typing import Any

import polars as pl

from earcore.core.errors import InputError
from earcore.core.files import FilePath
from earcore.core.intervals import over_facts, quantile, variance_over_facts
from earcore.core.schema import QUAD_NAMES
from earcore.probing.analyses.analysis import Analysis
from earcore.probing.metrics import METRICS
from earcore.probing.runs.run import Run, as_run
from earcore.probing.scores.judge import Judge
from earcore.tables.text import grid


@dataclass(frozen=True, repr=False)
class Comparison:
    first: str
    second: str
    scores: pl.DataFrame
    """metric; each run's value; the second's less the first's, with its interval; and n."""
    differences: list[str]
    """All that differs between the two runs, any of which may be the cause."""

    def __repr__(self) -> str:
        differences = [f"  {text}" for text in self.differences or ["nothing that is on record"]]
        head = [f"First:  {self.first}", f"Second: {self.second}", "", grid(self.scores), ""]
        return "\n".join([*head, "The runs differ in:", *differences])


def compare(first: Run | FilePath, second: Run | FilePath) -> Comparison:
    """Paired differences on the common quads of each run's first repeat."""
    runs = as_run(first), as_run(second)
    judge, quads, ours, theirs = _common(*runs)
    rows = []
    for metric in METRICS:
        is_counted = ours[metric].is_not_null() & theirs[metric].is_not_null()
        first_hits, second_hits = (own[metric].filter(is_counted) for own in (ours, theirs))
        if first_hits.is_empty():
            continue
        gained, lost = second_hits & ~first_hits, first_hits & ~second_hits
        flags = {"first": first_hits, "second": second_hits}
        flags |= {"gained": gained, "lost": lost, "either": gained | lost}
        shares = judge.shares_of(quads.filter(is_counted), pl.DataFrame(flags))
        # The variance of gained less lost follows from theirs and their sum's.
        variance, sampling = [
            2 * v[2] + 2 * v[3] - v[4] for v in shares["variance", "sampling_variance"]
        ]
        facts, (before, after) = shares["facts"][0], shares["value"][:2]
        reach = quantile(facts) * sqrt(max(0, variance_over_facts(variance, sampling, facts)))
        change = after - before
        low, high = max(-1.0, change - reach), min(1.0, change + reach)
        rows.append((metric, before, after, change, low, high, len(first_hits)))
    columns = ["metric", "first", "second", "difference", "low", "high", "n"]
    return Comparison(
        runs[0].label, runs[1].label, pl.DataFrame(rows, columns, orient="row"), _differences(*runs)
    )


def recall_or_comparison(run: Run | FilePath, control: Run | FilePath) -> pl.DataFrame:
    """Split a run's quads by how the same model did under the `control` prompt.

    Returns:
        outcome, value, low, high and n. A wrong relation `fails to recall` if it is right once
        both counts are stated, and `fails to compare` if it is wrong even then.
    """
    judge, quads, plain, told = _common(as_run(run), as_run(control))
    is_right, is_right_if_told = plain["relation"], told["relation"]
    outcomes = {
        "right": is_right,
        "fails to recall": ~is_right & is_right_if_told,
        "fails to compare": ~is_right & ~is_right_if_told,
    }
    return over_facts(judge.shares_of(quads, pl.DataFrame(outcomes))).rename({"metric": "outcome"})


def _common(first: Run, second: Run) -> tuple[Judge, pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The first's judge and its common quads, and each run's flags for them."""
    (judge, ours), (other, theirs) = (Analysis(run).repeats[0] for run in (first, second))
    names = theirs.select(
        pl.col(n).cast(pl.String).cast(ours.schema[n], strict=False) for n in QUAD_NAMES
    )
    quads = ours.join(names.with_row_index("row"), on=QUAD_NAMES, maintain_order="left")
    if quads.is_empty():
        raise InputError(f"{first.label} and {second.label} have no answered quad in common")
    # Weights hold only for the very sample that they were made for.
    if first.manifest["design"] != second.manifest["design"]:
        quads = quads.drop("weight", strict=False)
    return judge, quads, judge.flags(quads), other.flags(theirs[quads["row"]])


def _differences(first: Run, second: Run) -> list[str]:
    def recorded(run: Run) -> dict[str, Any]:
        keys = ("model", "prompt", "knowledge_base", "design")
        parts: dict[str, Any] = {key: run.manifest.get(key) for key in keys}
        flat = {f"{part} {key}": value for part, own in parts.items() for key, value in own.items()}
        served = run.manifest["usage"] and run.manifest["usage"]["served_by"]
        return flat | {
            "repeats": run.manifest["repeats"],
            "earcore": run.manifest["earcore"],
            "served by": served,
            "missing replies": run.missing,
        }

    def shown(value: object) -> str:
        text = "none" if value is None else repr(value)
        return text if len(text) < 70 else f"{text[:66]}..."

    ours, theirs = recorded(first), recorded(second)
    return [
        f"{key.replace('_', ' ')}: {shown(ours.get(key))} against {shown(theirs.get(key))}"
        for key in ours | theirs
        if ours.get(key) != theirs.get(key) and key != "model replies_sha256"
    ]

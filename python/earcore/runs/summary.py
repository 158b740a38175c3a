"""Table 1, as a frame and as text."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

import polars as pl

from earcore.runs.run import Run
from earcore.schema import METRICS, STATUSES
from earcore.scores.baselines import BASELINES
from earcore.scores.scoring import tally

BY_ZEROS = ("no_zero", "one_zero", "two_zeros")
NEAR_CONSTANT = 0.9  # the share of readable answers that one value takes
LOW_COVERAGE = 0.1

Row = dict[str, Any]


def table(runs: Run | Iterable[Run], *, baselines: bool = True) -> pl.DataFrame:
    """Table 1, with a row for each run and each baseline. docs/metrics.md explains the columns."""
    runs = [runs] if isinstance(runs, Run) else list(runs)
    rows = [_row(run) for group in _by_space(runs) for run in _with_baselines(group, baselines)]
    return pl.DataFrame(rows, infer_schema_length=None)


def render(runs: Sequence[Run]) -> str:
    return "\n\n".join(_render_group(group) for group in _by_space(runs))


def _by_space(runs: Sequence[Run]) -> list[list[Run]]:
    """The runs that asked the same quads, and so share baselines."""
    groups: dict[str, list[Run]] = {}
    for run in runs:
        space = repr([run.manifest["knowledge_base"], run.manifest["design"]])
        groups.setdefault(space, []).append(run)
    return list(groups.values())


def _with_baselines(runs: list[Run], wanted: bool = True) -> list[Run]:
    present = {run.manifest["model"]["name"] for run in runs}
    names = [name for name in BASELINES if wanted and f"baseline:{name}" not in present]
    return runs + [runs[0].baseline(name) for name in names]


def _row(run: Run) -> Row:
    model = run.manifest["model"]
    row = {
        "base": run.manifest["knowledge_base"]["name"],
        "design": _design_name(run.manifest["design"]),
        "model": model["name"],
        "prompt": None if model["method"] == "baseline" else run.manifest["prompt"]["name"],
        "method": model["method"],
        "n": run.scores["n"][0],
        **dict(run.scores.select("metric", "value").rows()),
    }
    if "spread" in run.scores.columns:
        row |= dict(run.scores.select(pl.col("metric") + "_spread", "spread").rows())
    by_zeros = pl.concat(tally(*probes, "zeros") for probes in run.answered)
    for zeros, name in enumerate(BY_ZEROS):
        hits, n = by_zeros.filter(group=zeros).select("relation", "n").sum().row(0)
        row[f"relation_{name}"] = hits / n if n else None
    chances = [_chance_entailment(*probes) for probes in run.answered if len(probes[1])]
    row["chance_entailment"] = fmean(chances) if chances else None
    for name, frame in (("facts", run.facts), ("quads", run.quads)):
        statuses = dict(frame["status"].value_counts().rows())
        row |= {f"{name}_{status}": statuses.get(status, 0) for status in STATUSES}
        row[f"{name}_coverage"] = frame["coverage"].mean() if "coverage" in frame else None
        row[f"{name}_constant"] = _near_constant(frame["answer"])
    return row


def _design_name(design: dict[str, Any]) -> str:
    if "include_double_null" not in design:
        return "the quads given"
    return ", ".join(
        [
            "double nulls " + ("in" if design["include_double_null"] else "out"),
            "zero ties " + ("in" if design["include_zero_ties"] else "out"),
            "both orders" if design["both_orders"] else "one order",
        ]
    )


def _chance_entailment(facts: pl.DataFrame, quads: pl.DataFrame) -> float:
    """The entailment to expect if the relations said were shuffled among the quads."""
    implied = dict(tally(facts, quads, "implied").select("group", "n").rows())
    said = quads["answer"].drop_nulls().value_counts().rows()
    return float(sum(implied[relation] * n for relation, n in said) / len(quads) ** 2)


def _near_constant(answers: pl.Series) -> str | None:
    counts = answers.drop_nulls().value_counts(sort=True, normalize=True)
    if counts.is_empty() or counts.item(0, 1) < NEAR_CONSTANT:
        return None
    return str(counts.item(0, 0))


def _render_group(runs: list[Run]) -> str:
    rows = [_row(run) for run in _with_baselines(runs)]
    base, quads = runs[0].manifest["knowledge_base"], len(runs[0].quads.filter(repeat=0))
    head = [f"Base: {base['name']}", f"Design: {rows[0]['design']}; {quads:,} quads"]
    if "subjects" in base:
        head[0] += (
            f" ({base['subjects']:,} subjects, {base['elements']:,} elements, "
            f"{base['listed_facts']:,} listed facts, {base['inferred_zeros']:,} inferred zeros)"
        )
    details = [*(f"relation_{name}" for name in BY_ZEROS), "chance_entailment"]
    notes = ["\n".join(_notes(run, row)) for run, row in zip(runs, rows, strict=False)]
    return "\n\n".join(["\n".join(head), _grid(rows, METRICS), _grid(rows, details), *notes])


def _label(row: Row) -> str:
    return ", ".join(filter(None, [row["model"], row["prompt"]]))


def _grid(rows: list[Row], columns: Sequence[str]) -> str:
    def cell(row: Row, column: str) -> str:
        value, spread = row[column], row.get(f"{column}_spread")
        text = "-" if value is None else f"{value:.3f}"
        return text if spread is None else f"{text} ±{spread:.3f}"

    # Labels come last, so that a long model name cannot push the numbers off a narrow screen.
    lines = [[*columns, "model, prompt"]]
    lines += [[*(cell(row, column) for column in columns), _label(row)] for row in rows]
    widths = [max(len(line[i]) for line in lines) for i in range(len(columns))] + [0]
    return "\n".join("  ".join(map(str.rjust, line, widths)) for line in lines)


def _notes(run: Run, row: Row) -> Iterable[str]:
    repeats = run.manifest["repeats"]
    spread = f"; mean ± standard deviation of {repeats} repeats" if repeats > 1 else ""
    yield f"{_label(row)}: {row['method']}{spread}"
    for name in ("facts", "quads"):
        yield f"  {name}: " + ", ".join(f"{row[f'{name}_{s}']:,} {s}" for s in STATUSES)
        if (coverage := row[f"{name}_coverage"]) is not None:
            caution = ", too little to trust" if coverage < LOW_COVERAGE else ""
            yield f"    the options held {coverage:.0%} of the probability{caution}"
        if (constant := row[f"{name}_constant"]) is not None:
            yield f"    near-constant: at least {NEAR_CONSTANT:.0%} of the answers are {constant}"
    usage = run.manifest.get("usage") or {}
    if usage:
        yield f"  usage: {_usage(usage)}"
        for change in usage["adapted"]:
            yield f"    as the service required, requests were sent with {change}"
    if run.missing:
        yield (
            f"  INCOMPLETE: {run.missing:,} replies did not arrive, and only {row['n']:,} quads "
            "are scored. Repeat the command to ask for the rest."
        )
        if usage.get("failure"):
            yield f"    the last failure: {usage['failure']}"


def _usage(usage: Row) -> str:
    if usage["input_tokens"] is None:
        return "the service did not report it"
    cost = "price unknown" if usage["cost"] is None else "${cost:,.2f}"
    return f"{{input_tokens:,}} tokens in, {{output_tokens:,}} out, {cost}".format(**usage)

"""Table 1, as a frame and as text."""

from collections.abc import Iterable, Sequence
from itertools import starmap
from statistics import fmean
from typing import Any

import polars as pl

from earcore.runs.run import Run
from earcore.schema import METRICS, STATUSES
from earcore.scores.baselines import BASELINES, shares_of_values
from earcore.scores.judge import Judge

BY_ZEROS = ("no_zero", "one_zero", "two_zeros")
NEAR_CONSTANT = 0.9  # the share of readable answers that one value takes
LOW_COVERAGE = 0.1

Row = dict[str, Any]


def table(runs: Run | Iterable[Run], *, baselines: bool = True) -> pl.DataFrame:
    """Table 1, with a row for each run and each baseline. docs/metrics.md explains the columns."""
    runs = [runs] if isinstance(runs, Run) else list(runs)
    rows = [_row(run) for group in _by_space(runs) for run in _with_baselines(group, baselines)]
    return pl.DataFrame(rows, infer_schema_length=None)


def brief(runs: Sequence[Run]) -> pl.DataFrame:
    """Table 1 as text for a page: each score with its interval."""

    def cell(row: Row, metric: str) -> str:
        value, low, high = (row[metric + end] for end in ("", "_low", "_high"))
        return "-" if value is None else f"{value:.3f} [{low:.2f},{high:.2f}]"

    rows = table(runs).rows(named=True)
    spaces = ["base", "design"] if len(_by_space(runs)) > 1 else []
    return pl.DataFrame(
        {key: row[key] or "" for key in ("model", "prompt", "method", *spaces)}
        | {metric: cell(row, metric) for metric in METRICS}
        for row in rows
    )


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
        "design": design_name(run.manifest["design"]),
        "model": model["name"],
        "prompt": None if model["method"] == "baseline" else run.manifest["prompt"]["name"],
        "method": model["method"],
        "n": run.scores["n"][0],
        **dict(run.scores.select("metric", "value").rows()),
    }
    for column in ("low", "high", "spread", "sampling_error"):
        if column in run.scores.columns:
            row |= dict(run.scores.select(pl.col("metric") + f"_{column}", column).rows())
    by_zeros = pl.concat(judge.shares(quads, "zeros") for judge, quads in run.judges)
    for zeros, name in enumerate(BY_ZEROS):
        row[f"relation_{name}"] = by_zeros.filter(zeros=zeros, metric="relation")["value"].mean()
    row["chance_entailment"] = fmean(starmap(_chance_entailment, run.judges)) if row["n"] else None
    for name, probes in (("facts", run.facts.lazy()), ("quads", run.scan)):
        coverage = pl.col("coverage").mean() if "coverage" in probes.collect_schema() else None
        counts = {status: (pl.col("status") == status).sum() for status in STATUSES}
        found = probes.select(**counts, coverage=coverage).collect(engine="streaming")
        row |= {f"{name}_{key}": value for key, value in found.row(0, named=True).items()}
        row[f"{name}_constant"] = _near_constant(probes)
    return row


def design_name(design: dict[str, Any]) -> str:
    if "include_double_null" not in design:
        return "the quads given"
    parts = [
        "double nulls " + ("in" if design["include_double_null"] else "out"),
        "zero ties " + ("in" if design["include_zero_ties"] else "out"),
        "both orders" if design["both_orders"] else "one order",
    ]
    if "seed" in design:
        strata = f" by {design['stratify']}" if design.get("stratify") else ""
        parts.append(f"sampled{strata} with seed {design['seed']}")
    if "shard" in design:
        parts.append("shard {}/{} alone".format(*design["shard"]))
    return ", ".join(parts)


def _chance_entailment(judge: Judge, quads: pl.LazyFrame) -> float:
    """The entailment to expect if the relations said were shuffled among the quads."""
    implied = dict(judge.shares(quads, "implied")["implied", "weight"].rows())
    said = shares_of_values(quads, "answer").drop_nulls().rows()
    return float(
        sum(implied.get(answer, 0) * share for answer, share in said) / (sum(implied.values()) or 1)
    )


def _near_constant(probes: pl.LazyFrame) -> str | None:
    shares = shares_of_values(probes.drop_nulls("answer"), "answer")
    if shares.is_empty() or shares.item(0, 1) < NEAR_CONSTANT:
        return None
    return str(shares.item(0, 0))


def heading(run: Run) -> list[str]:
    """What was asked."""
    manifest = run.manifest
    base, quads = manifest["knowledge_base"], run.size // manifest["repeats"]
    whole = f" of {manifest['space']:,}" if manifest.get("space", quads) != quads else ""
    sizes = "{subjects:,} subjects, {elements:,} elements, {listed_facts:,} listed facts"
    return [
        f"Base: {base['name']} ({sizes.format(**base)}, {base['inferred_zeros']:,} inferred zeros)",
        f"Design: {design_name(manifest['design'])}; {quads:,}{whole} quads",
    ]


def notes(run: Run) -> list[str]:
    """The method, the count of each status, and any reason for caution."""
    return [line.strip() for line in _notes(run, _row(run))]


def _render_group(runs: list[Run]) -> str:
    rows = [_row(run) for run in _with_baselines(runs)]
    details = [*(f"relation_{name}" for name in BY_ZEROS), "chance_entailment"]
    each = ["\n".join(_notes(run, row)) for run, row in zip(runs, rows, strict=False)]
    scores = _grid(rows, METRICS) + "\nIn brackets: where each would lie on other such facts (95%)."
    return "\n\n".join(["\n".join(heading(runs[0])), scores, _grid(rows, details), *each])


def _label(row: Row) -> str:
    return ", ".join(filter(None, [row["model"], row["prompt"]]))


def _grid(rows: list[Row], columns: Sequence[str]) -> str:
    def cell(row: Row, column: str) -> str:
        value, spread = row[column], row.get(f"{column}_spread")
        text = "-" if value is None else f"{value:.3f}"
        return text if spread is None else f"{text} ±{spread:.3f}"

    def interval(row: Row, column: str) -> str:
        ends = (row.get(f"{column}_{end}") for end in ("low", "high"))
        texts = [
            f"{end:.2f}".removeprefix("0").removesuffix(".00") for end in ends if end is not None
        ]
        return f"[{'-'.join(text or '0' for text in texts)}]" if texts else ""

    # Labels come last, so that a long model name cannot push the numbers off a narrow screen.
    lines = [[*columns, "model, prompt"]]
    for row in rows:
        lines.append([*(cell(row, column) for column in columns), _label(row)])
        if row["method"] != "baseline" and f"{columns[0]}_low" in row:
            lines.append([*(interval(row, column) for column in columns), ""])
    widths = [max(len(line[i]) for line in lines) for i in range(len(columns))] + [0]
    return "\n".join("  ".join(map(str.rjust, line, widths)).rstrip() for line in lines)


def _notes(run: Run, row: Row) -> Iterable[str]:
    repeats = run.manifest["repeats"]
    spread = f"; mean ± standard deviation of {repeats} repeats" if repeats > 1 else ""
    yield f"{_label(row)}: {row['method']}{spread}"
    if "estimate" in run.scores.columns:
        estimated = run.scores.filter("estimate").drop_nulls("value")
        for metric, error in estimated["metric", "sampling_error"].rows():
            yield f"  {metric} is an estimate, with a sampling error of ±{error:.3f}"
        if exact := ", ".join(run.scores.filter(estimate=False)["metric"]):
            yield f"  exact for the whole space: {exact}"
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

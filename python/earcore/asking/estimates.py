"""What a run will cost before it starts, and what it did cost."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import polars as pl

from earcore.asking.costs import likely_tokens
from earcore.asking.questions import Questions
from earcore.models.protocol import Model

# Between the word that is asked for and a reasoning model's few hundred tokens.
LIKELY_REPLY = 50

_SCHEMA = pl.Schema(
    {
        "model": pl.String,
        **dict.fromkeys(["stored", "calls", "input_tokens", "output_tokens"], pl.Int64),
        **dict.fromkeys(["cost", "most_cost"], pl.Float64),
        "price": pl.String,
    }
)


def estimate_all(work: Sequence[Questions]) -> pl.DataFrame:
    return pl.DataFrame([_estimate(questions) for questions in work], _SCHEMA)


def _estimate(questions: Questions) -> dict[str, Any]:
    calls, tariff = questions.missing, questions.model.tariff
    row = {"model": questions.model.name, "stored": questions.total - calls, "calls": calls}
    if tariff is None:
        return row | {"cost": 0, "most_cost": 0, "price": "local"}
    tokens = sum(likely_tokens(question.prompt) for question in questions)
    output = calls * min(LIKELY_REPLY, tariff.max_tokens)
    return row | {
        "input_tokens": tokens,
        "output_tokens": output,
        "cost": tariff.cost(tokens, output) if calls else 0,
        "most_cost": tariff.cost(tokens, calls * tariff.max_tokens) if calls else 0,
        "price": tariff.source,
    }


def render_estimates(estimates: pl.DataFrame) -> str:
    lines = []
    for row in estimates.rows(named=True):
        lines.append("{model}: {calls:,} calls needed, {stored:,} replies stored".format(**row))
        if row["price"] == "local" or not row["calls"]:
            continue
        lines.append(
            "  about {input_tokens:,} input tokens and {output_tokens:,} output tokens".format(
                **row
            )
        )
        lines.append(
            "  the price is unknown; --price gives it"
            if row["cost"] is None
            else "  about ${cost:,.2f} at {price}, or ${most_cost:,.2f} if every reply reaches "
            "--max-tokens".format(**row)
        )
    if (estimates["cost"] > 0).sum() > 1:
        unknown = ", and more at unknown prices" if estimates["cost"].has_nulls() else ""
        lines.append(f"In all about ${estimates['cost'].sum():,.2f}{unknown}")
    return "\n".join(lines)


def usage(model: Model, replies: Sequence[pl.DataFrame]) -> dict[str, object] | None:
    """For the manifest: what the service reported for these replies, whenever they were asked."""
    if model.tariff is None:
        return None
    every, failed = pl.concat(replies, rechunk=False).lazy(), pl.col("status").eq_missing("error")
    amounts = pl.col("input_tokens", "output_tokens", "cost")
    texts = pl.col("served", "note").unique().drop_nulls().cast(pl.String).sort().implode()
    arrived = every.filter(~failed).select(
        pl.len(), pl.when(~amounts.has_nulls()).then(amounts.sum()), texts
    )
    found = arrived.collect(engine="streaming").row(0, named=True)
    return {
        "replies": found["len"],
        **{name: found[name] for name in ("input_tokens", "output_tokens", "cost")},
        "price": {k: v for k, v in asdict(model.tariff).items() if k in ("price", "source")},
        "served_by": found["served"],
        "adapted": found["note"],
        "failure": every.filter(failed).select(pl.col("note").first()).collect().item(),
    }

"""Pictures of NLI results."""

import altair as alt
import polars as pl

from earcore.reporting.charts import PERCENT, SHARE, Figure, chart, shares


def nli_figures(scores: pl.DataFrame) -> dict[str, Figure]:
    """By title."""
    if "mix" in scores.columns:
        return {"Accuracy by fine-tuning set": accuracy_by_mix(scores)}
    gate = pl.when("gated").then(pl.lit(", gated")).otherwise(pl.lit(""))
    figures = {
        str(model): shares(
            own.select(pl.col("set") + gate, "value", "low", "high"),
            " or ".join(own["metric"].unique().sort()),
        )
        for (model,), own in scores.group_by("model", maintain_order=True)
    }
    return {title: figure for title, figure in figures.items() if figure is not None}


def accuracy_by_mix(scores: pl.DataFrame) -> Figure:
    """The paper's Figure 1: a bar for the mean over seeds, and a dot for each."""
    base = chart(scores).encode(
        x=alt.X("mix:N", sort=None, title="fine-tuning set", axis=alt.Axis(labelAngle=-30)),
        xOffset=alt.XOffset("model:N", sort=None),
    )
    bars = base.mark_bar().encode(
        y=alt.Y("mean(value):Q", title="accuracy", scale=SHARE, axis=PERCENT),
        color=alt.Color("model:N", sort=None, legend=alt.Legend(orient="top", labelLimit=400)),
    )
    dots = base.mark_circle(color="black", size=12).encode(y="value:Q")
    panel = (bars + dots).properties(width=max(240, 70 * scores["mix"].n_unique()), height=150)
    return panel.facet(row=alt.Row("set:N", sort=None, title=None))

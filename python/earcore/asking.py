"""Putting prompts to a model."""

import polars as pl
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from earcore.models.protocol import Model, Options, Question, Reply


def ask(model: Model, jobs: list[tuple[pl.Series, Options]], quiet: bool) -> list[pl.DataFrame]:
    prompts = [(prompt, options) for texts, options in jobs for prompt in texts]
    questions = [Question(b"%d" % i, *prompt) for i, prompt in enumerate(prompts)]
    replies: dict[bytes, Reply] = {}
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), disable=quiet) as progress:
        task = progress.add_task("asking", total=len(questions))

        def deliver(key: bytes, reply: Reply) -> None:
            replies[key] = reply
            progress.advance(task)

        model.ask(questions, deliver)
    schema = {"reply": pl.String, "status": pl.String, "logprobs": pl.List(pl.Float64)}
    frame = pl.DataFrame([replies[q.key][:3] for q in questions], schema, orient="row")
    return [frame[: len(jobs[0][0])], frame[len(jobs[0][0]) :]]

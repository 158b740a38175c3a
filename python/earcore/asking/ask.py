"""Putting prompts to models, through the answer store and within the budget."""

from collections.abc import Iterator, Sequence
from contextlib import closing

import polars as pl

from earcore.asking.costs import Budget
from earcore.asking.estimates import estimate_all, render_estimates
from earcore.asking.questions import Job, Questions
from earcore.asking.store import Store, holding
from earcore.errors import BudgetError, InputError, ModelError
from earcore.models.protocol import Model, Replies
from earcore.progress import confirm, is_interactive, progress, tell
from earcore.settings import Settings

ASK_ABOVE_DOLLARS = 3

Work = Sequence[tuple[Model, Sequence[Job]]]


def estimate_work(work: Work) -> pl.DataFrame:
    with closing(Store()) as store:
        return estimate_all([Questions(model, jobs, store) for model, jobs in work])


def ask(work: Work, settings: Settings, quiet: bool) -> Iterator[list[pl.DataFrame]]:
    """For each model in turn, the replies to each of its jobs."""
    if not work:
        return
    with closing(Store()) as store:
        everything = [Questions(model, jobs, store) for model, jobs in work]
        unfinished = [questions for questions in everything if questions.missing]
        _approve([q for q in unfinished if q.model.tariff], settings, quiet)
        budget = Budget(settings.max_cost)
        budget.committed = sum(questions.stored_cost for questions in everything)
        for questions in unfinished:
            questions.model.start(questions, budget)
        for questions in everything:
            if questions.missing:
                _ask_one(questions, budget, quiet)
            replies = questions.replies()
            if questions.failure and all(r["reply"].is_null().all() for r in replies):
                raise ModelError(questions.failure)
            yield replies


def require_all(replies: pl.DataFrame) -> pl.DataFrame:
    """For work that is no use with a reply missing."""
    if len(failed := replies.filter(status="error")):
        raise ModelError(
            f"{len(failed):,} replies did not arrive ({failed['note'][0]}). The others are stored, "
            "so repeat the command to ask for just those"
        )
    return replies


def _approve(hosted: list[Questions], settings: Settings, quiet: bool) -> None:
    unpriced = [q.model for q in hosted if q.model.tariff and q.model.tariff.price is None]
    if unpriced and settings.max_cost is not None:
        raise InputError(
            f"the price of {unpriced[0].name} is unknown, so --max-cost cannot hold; "
            "give it with --price INPUT OUTPUT, in dollars for a million tokens"
        )
    may_ask = is_interactive() and not settings.yes and settings.max_cost is None
    if not hosted or (quiet and not may_ask):
        return
    estimates = estimate_all(hosted)
    may_be_dear = any(model.tariff and model.tariff.is_metered for model in unpriced)
    must_ask = may_ask and (may_be_dear or float(estimates["cost"].sum()) > ASK_ABOVE_DOLLARS)
    if must_ask or not quiet:
        tell(render_estimates(estimates))
    if must_ask and not confirm("Go on?"):
        raise BudgetError("nothing was sent")


def _ask_one(questions: Questions, budget: Budget, quiet: bool) -> None:
    model = questions.model
    # A second copy of the same command waits here, and then finds the replies stored.
    with holding(questions.name), progress(model.name, questions.missing, quiet) as advance:

        def deliver(replies: Replies) -> None:
            questions.receive(replies)
            advance(len(replies))

        try:
            model.ask(questions, deliver, budget)
        finally:
            model.rest()

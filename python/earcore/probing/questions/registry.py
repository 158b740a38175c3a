"""The questions, by name."""

import polars as pl

from earcore.core.errors import require_choice
from earcore.core.manifests import DesignRecord
from earcore.probing.questions.compare import Compare
from earcore.probing.questions.difference import Difference
from earcore.probing.questions.order import Order
from earcore.probing.questions.question import Question
from earcore.probing.questions.sum import Sum

COMPARE = Compare()
QUESTIONS: dict[str, Question] = {own.name: own for own in (COMPARE, Sum(), Difference(), Order())}


def question_named(name: str) -> Question:
    require_choice("question", name, QUESTIONS)
    return QUESTIONS[name]


def question_of(design: DesignRecord) -> Question:
    return question_named(design.get("question", COMPARE.name))


def question_in(quads: pl.DataFrame, name: str | None = None) -> Question:
    """The one named, or else the one in the frame's `question` column. Comparisons have none."""
    if name is not None:
        return question_named(name)
    first = quads["question"][0] if "question" in quads.columns and len(quads) else None
    return QUESTIONS.get(str(first), QUESTIONS["order"] if "subject_c" in quads else COMPARE)

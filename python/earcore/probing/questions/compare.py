"""The paper's question: is the first value less than the second, the same, or more?"""

import polars as pl

from earcore.answers import read_answers
from earcore.core.schema import RELATION, RELATIONS, relation_between
from earcore.models.protocol import Options
from earcore.probing.quantities.quantity import Quantity
from earcore.probing.questions.question import Question, Values
from earcore.probing.template import Template


class Compare(Question):
    name, verb, noun = "compare", "compare", "comparisons"
    needs = "two subjects to compare"
    truth, choices = "relation", RELATION

    def derive(self, values: Values, are_years: pl.Expr) -> pl.Expr:
        return relation_between(*values)

    def templates(self, quantity: Quantity, element: str) -> dict[str, Template]:
        return quantity.templates(element)

    def cloze(self, quantity: Quantity, element: str, prompt: str) -> Template | None:
        return quantity.cloze(element, prompt)

    def words(self, template: Template) -> tuple[tuple[str, ...], ...]:
        return template.words or tuple((relation,) for relation in RELATIONS)

    def options(self, quantity: Quantity, template: Template, largest_count: int) -> Options:
        return Options("relation", words=template.words, working=template.working)

    def read(self, quads: pl.DataFrame, quantity: Quantity, template: Template) -> pl.DataFrame:
        return read_answers(quads, "relation", answers=template.answers)

    def fault_in(self, template: Template) -> str | None:
        return None

    def with_truth(self, quads: pl.DataFrame, value: str, are_years: pl.Expr) -> pl.DataFrame:
        values = [pl.col(value + side) for side in self.sides]
        return quads.with_columns(relation=self.derive(values, are_years))

"""How far apart are two values? The question does not say which is the larger."""

from typing import ClassVar

import polars as pl

from earcore.answers import READ_COLUMNS, read_answers
from earcore.models.protocol import Options
from earcore.probing.quantities.count import Count
from earcore.probing.quantities.quantity import Phrases, Quantity
from earcore.probing.quantities.year import LAST_YEAR
from earcore.probing.questions.question import Arithmetic, Sentences, Values
from earcore.probing.template import Template


class Difference(Arithmetic):
    name, verb, noun = "difference", "subtract", "differences"
    needs = "two subjects with a value of the same element, other than 0"
    habits: ClassVar = {**Arithmetic.habits, "adds the two values": pl.sum_horizontal}

    def derive(self, values: Values, are_years: pl.Expr) -> pl.Expr:
        first, second = values
        # There was no year 0.
        skips_a_year = are_years & (first.sign() * second.sign() < 0)
        return (first - second).abs() - skips_a_year.cast(pl.Int8)

    def sentences(self, quantity: Quantity, phrases: Phrases) -> Sentences:
        gap = "difference between " + " and ".join(map(phrases.value, self.sides))
        return Sentences(f"What is the {gap}{phrases.in_unit}?", f"The {gap} is {phrases.mask}.")

    def answered_in(self, quantity: Quantity) -> Quantity:
        return Count() if quantity.kind == "year" else quantity

    def options(self, quantity: Quantity, template: Template, largest_count: int) -> Options:
        largest = LAST_YEAR if quantity.kind == "year" else largest_count
        return super().options(self.answered_in(quantity), template, largest)

    def read(self, quads: pl.DataFrame, quantity: Quantity, template: Template) -> pl.DataFrame:
        counted = {"element_a": pl.lit("years"), "element_b": pl.lit("years")}
        named = quads.with_columns(**counted) if quantity.kind == "year" else quads
        kind = self.answered_in(quantity).kind
        read = read_answers(named, kind, unit=quantity.unit, is_difference=True)
        return quads.with_columns(read[READ_COLUMNS]).with_columns(pl.col("answer").abs())

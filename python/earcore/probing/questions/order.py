"""Put three subjects in order, from the smallest value to the largest."""

import re
from typing import ClassVar

import polars as pl

from earcore.answers import read_answers
from earcore.core.schema import ORDER
from earcore.models.protocol import Options
from earcore.probing.quantities.quantity import Phrases, Quantity
from earcore.probing.questions.question import Sentences, TupleQuestion, Values
from earcore.probing.template import Template

_ORDERS: list[str] = ORDER.categories.to_list()
_DOWNWARDS = (
    r"(?i)descending|decreasing|(larg|bigg|great|high|tall|long|heavi|lat)est (to|first)|most to"
)


def _order_of(values: Values) -> pl.Expr:
    own = dict(zip("abc", values, strict=True))
    return pl.coalesce(
        pl.when(own[low] < own[middle], own[middle] < own[high]).then(pl.lit(order, ORDER))
        for order in _ORDERS
        for low, middle, high in [order.split("<")]
    )


class Order(TupleQuestion):
    name, verb, noun = "order", "order", "orders"
    needs = "three subjects with different values of the same element, other than 0"
    sides, choices = ("_a", "_b", "_c"), ORDER
    habits: ClassVar = {
        "keeps the names as they were given": lambda _: pl.lit("a<b<c", ORDER),
        "starts with the largest value": lambda values: _order_of([-own for own in values]),
    }

    def derive(self, values: Values, are_years: pl.Expr) -> pl.Expr:
        return _order_of(values)

    def sentences(self, quantity: Quantity, phrases: Phrases) -> Sentences:
        subjects = "{}, {} and {}".format(*map(phrases.subject, self.sides))
        low, high = ("earliest", "latest") if quantity.kind == "year" else ("smallest", "largest")
        how = f"order by {phrases.value_of_each}, from the {low} to the {high}"
        return Sentences(
            f"Put {subjects} in {how}.",
            f"In {how}, {subjects} are: <mask>.",
            "a list of the three names",
        )

    def words(self, template: Template) -> tuple[tuple[str, ...], ...]:
        return tuple(
            (", ".join(f"{{subject_{side}}}" for side in order.split("<")),) for order in _ORDERS
        )

    def options(self, quantity: Quantity, template: Template, largest_count: int) -> Options:
        return Options("order", words=self.words(template), working=template.working)

    def read(self, quads: pl.DataFrame, quantity: Quantity, template: Template) -> pl.DataFrame:
        return read_answers(quads, "order")

    def fault_in(self, template: Template) -> str | None:
        if re.search(
            _DOWNWARDS, f"{template.quad_instruction} {template.quad}".replace("the ", "")
        ):
            return "an order must be asked from the smallest value to the largest"
        return super().fault_in(template)

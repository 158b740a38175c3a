from typing import Protocol, final

from polars import Series

class ArrowArray(Protocol):
    def __arrow_c_array__(
        self, requested_schema: object | None = None
    ) -> tuple[object, object]: ...

@final
class Base:
    def __new__(
        cls, shape: tuple[int, int], unlisted_is_zero: bool, listed: list[Series]
    ) -> Base: ...

@final
class Space:
    def __new__(
        cls, base: Base, double_null: bool, zero_ties: bool, both_orders: bool
    ) -> Space: ...
    @property
    def size(self) -> int: ...
    def quads(
        self, stretches: list[tuple[int, int]]
    ) -> list[tuple[list[ArrowArray], list[tuple[ArrowArray, ArrowArray]]]]: ...

class ScoreFault(Exception): ...

def canonicalise(
    kind: str, replies: Series, sentences: Series | None
) -> tuple[ArrowArray, ArrowArray]: ...
def score(
    names: list[Series], facts: list[Series], quads: list[Series], grouping: str
) -> list[tuple[str, ArrowArray]]: ...

from typing import Protocol, TypeAlias, final

from polars import Series

class ArrowArray(Protocol):
    def __arrow_c_array__(
        self, requested_schema: object | None = None
    ) -> tuple[object, object]: ...

# The two columns of values and the relations, and the pool and the picks of each of the four names.
Quads: TypeAlias = tuple[list[ArrowArray], list[tuple[ArrowArray, ArrowArray]]]

@final
class Base:
    def __new__(
        cls,
        shape: tuple[int, int],
        unlisted_is_zero: bool,
        listed: list[Series],
        measured: list[Series] | None,
        is_year: list[bool],
    ) -> Base: ...

@final
class Space:
    def __new__(cls, base: Base, design: list[bool]) -> Space: ...
    @property
    def size(self) -> int: ...
    @property
    def size_of_counts(self) -> int: ...
    def quads(self, stretches: list[tuple[int, int]]) -> list[Quads]: ...
    def quads_of_pairs(self, offset: int, length: int) -> list[Quads]: ...
    def stratum_sizes(self, by: str | None) -> list[int]: ...
    def sample(
        self, by: str | None, wanted: list[int], seed: int, mirrored: bool
    ) -> list[list[ArrowArray]] | None: ...

@final
class Facts:
    def __new__(cls, names: list[Series], facts: list[Series]) -> Facts: ...
    def outcomes(self, quads: list[Series]) -> ArrowArray: ...
    def whole(self, design: list[bool]) -> tuple[list[list[list[int]]], int]: ...

@final
class Scorer:
    def __new__(
        cls,
        facts: Facts,
        grouping: str | None,
        is_weighted: bool,
        rules: bytes,
        groups: Series | None,
    ) -> Scorer: ...
    def add(self, quads: list[Series], weights: Series | None, outcomes: Series | None) -> bool: ...
    def finish(self) -> list[tuple[str, ArrowArray]]: ...

class ScoreFault(Exception): ...

def canonicalise(
    kind: str,
    replies: Series,
    sentences: Series | None = None,
    *,
    names: list[Series] = ...,
    is_cut_off: Series | None = None,
    answers: list[list[str]] | None = None,
    has_unit: bool = False,
    conversions: dict[str, tuple[float, float] | None] = ...,
) -> tuple[ArrowArray, ArrowArray, ArrowArray, ArrowArray]: ...
def possible_units(replies: Series) -> set[str]: ...
def triples(answers: list[Series], most: int) -> tuple[int, int, bool]: ...
def sheets(path: str, named: str | None) -> list[tuple[str, int, list[list[str]]]]: ...

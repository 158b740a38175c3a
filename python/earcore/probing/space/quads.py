"""The space of quads: every comparison that a knowledge base allows."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import Self

import polars as pl

from earcore import _core
from earcore.core.errors import InputError, require_whole
from earcore.core.limits import require_memory
from earcore.core.manifests import DesignRecord
from earcore.core.options import checks_keywords
from earcore.core.schema import FACT_NAMES, QUAD_COLUMNS, QUAD_NAMES, relation_between
from earcore.probing.kb.base import KnowledgeBase
from earcore.probing.kb.loading import BaseSource, load_kb
from earcore.probing.options import Strata
from earcore.probing.space import tiles
from earcore.probing.space.sampling import Sampler

# Limits the core's working memory, and how long Ctrl-C has to wait.
_ROWS_A_CALL = 2**24


class Space:
    """The quads that `expand` would give, in the same order, but built only on demand."""

    @checks_keywords
    def __init__(
        self,
        kb: BaseSource,
        *,
        include_double_null: bool = False,
        include_zero_ties: bool = True,
        both_orders: bool | None = None,
    ) -> None:
        self.kb = load_kb(kb)
        self.design: DesignRecord = {
            "include_double_null": bool(include_double_null),
            "include_zero_ties": bool(include_zero_ties),
            "both_orders": bool(self.kb.measured if both_orders is None else both_orders),
        }
        self._base = _core_base(self.kb)
        self._core = _core.Space(self._base, [*map(bool, self.design.values())])
        self._start, self._end = 0, self._core.size

    @property
    def size(self) -> int:
        """The exact number of quads."""
        return self._end - self._start

    def slice(self, offset: int, length: int) -> pl.DataFrame:
        """Up to `length` quads, from the one numbered `offset` on."""
        require_whole("offset", offset, 0)
        require_whole("length", length, 0)
        start = min(self._start + int(offset), self._end)
        end = min(start + int(length), self._end)
        require_memory(end - start, "quads", self._quad_bytes())
        subjects, block = len(self.kb.subjects), len(self.kb.elements) ** 2
        mirrored, counts = self.design["both_orders"], self._core.size_of_counts
        is_complete = end - start == counts == subjects * (subjects - 1) // (2 - mirrored) * block
        if is_complete and not self.kb.measured and counts > 2 * tiles.TILE_ROWS * subjects:
            return tiles.tiled(subjects, block, mirrored, self._build)
        parts = [self._build([stretch]) for stretch in _stretches(start, min(end, counts))]
        if self.kb.measured:
            stretches = _stretches(max(0, start - counts), end - counts)
            parts += [self._frame(self._core.quads_of_pairs(*stretch)) for stretch in stretches]
        return pl.concat(parts or [self._build([])], rechunk=False)

    def batches(self, rows: int = 2**22) -> Iterator[pl.DataFrame]:
        """All quads, `rows` at a time."""
        require_whole("rows", rows, 1)
        return (self.slice(offset, rows) for offset in range(0, self.size, rows))

    def shard(self, index: int, count: int) -> Self:
        """One of `count` consecutive, disjoint parts of equal size, numbered from 0."""
        part, (start, end) = copy(self), shard_bounds(self.size, index, count)
        part._start, part._end = self._start + start, self._start + end
        return part

    def sample(self, n: int, seed: int = 0, stratify: Strata | None = None) -> pl.DataFrame:
        """Draw `n` quads without replacement, or all if there are no more.

        A seed gives the same quads on any machine, and a larger uniform sample begins with a
        smaller one. Under `both_orders` each quad comes beside its mirror.

        Args:
            n: How many.
            seed: A whole number below 2**64.
            stratify: Draw equally from each `relation`, each number of `zeros`, each first
                `subject` or each band of the `gap` between the two values. That adds a `weight`
                column, by which `score` estimates the whole space.
        """
        if self.size < self._core.size:
            raise InputError("a shard cannot be sampled; sample the space, and slice the sample")
        return self.sampler.draw(n, seed, stratify)

    @cached_property
    def sampler(self) -> Sampler:
        *options, mirrored = map(bool, self.design.values())
        one_order = _core.Space(self._base, [*options, False]) if mirrored else self._core
        return Sampler(self.kb, one_order, mirrored)

    def __repr__(self) -> str:
        return f"<Space of {self.kb.name}: {self.size:,} quads>"

    @cached_property
    def _to_enum(self) -> dict[str, pl.Expr]:
        return {name: pl.element().cat.to(enum) for name, enum in self.kb.enums.items()}

    def _quad_bytes(self) -> int:
        names = (self.kb.subjects, self.kb.elements)
        codes = sum(1 if len(n) < 2**8 else 2 if len(n) < 2**16 else 4 for n in names)
        return (
            2 * (codes + (4 if self.kb.largest_count < 2**31 and not self.kb.measured else 8)) + 1
        )

    def _build(self, stretches: list[tuple[int, int]], wanted: Sequence[str] = ()) -> pl.DataFrame:
        """The quads of counts in each (offset, length)."""
        return self._frame(self._core.quads(stretches), wanted)

    def _frame(self, built: "list[_core.Quads]", wanted: Sequence[str] = ()) -> pl.DataFrame:
        parts, value = [], self.kb.value_column
        wanted = wanted or [name.replace("count", value) for name in QUAD_COLUMNS]
        for numbers, names in built:
            first, second, codes = map(pl.Series, numbers)
            if self.kb.measured:
                first, second = (own.cast(self.kb.listed[value].dtype) for own in (first, second))
            columns = {f"{value}_a": pl.lit(first), f"{value}_b": pl.lit(second)}
            # Comparing the codes with that of `same` is faster than turning them into an Enum.
            compared = (pl.lit(codes), pl.lit(1, pl.UInt8)) if len(codes) else columns.values()
            columns["relation"] = relation_between(*compared)
            # The core sends a pool of pieces and a list of picks; rust/space/pieces.rs says why.
            for name, (pool, picks) in zip(QUAD_NAMES, names, strict=True):
                pieces = pl.lit(pl.Series(pool)).list.eval(self._to_enum[name[:-2]])
                picked = pieces.gather(pl.Series(picks))
                columns[name] = picked.explode(empty_as_null=False, keep_nulls=False)
            # Measures and years are compared within one element, so one column serves for both.
            shared = {"element_b": pl.col("element_a")} if len(codes) else {}
            own = pl.LazyFrame().select(columns[n].alias(n) for n in wanted if n not in shared)
            parts.append(own.with_columns(**shared).select(wanted) if shared else own)
        return pl.concat(pl.collect_all(parts, engine="in-memory"), rechunk=False)


def _core_base(kb: KnowledgeBase) -> _core.Base:
    def columns(facts: pl.DataFrame) -> list[pl.Series]:
        return [*(facts[name].to_physical().cast(pl.UInt32) for name in FACT_NAMES), facts[:, 2]]

    counted = len(kb.counted_elements)
    return _core.Base(
        (len(kb.subjects) if counted else 0, counted),
        kb.unlisted == "zero",
        columns(kb.listed_counts),
        columns(kb.measured_facts.cast({"value": pl.Float64})) if kb.measured else None,
        [quantity.kind == "year" for quantity in kb.measured.values()],
    )


def _stretches(start: int, end: int) -> list[tuple[int, int]]:
    return [(at, min(_ROWS_A_CALL, end - at)) for at in range(start, end, _ROWS_A_CALL)]


def shard_bounds(size: int, index: int, count: int) -> tuple[int, int]:
    require_whole("the number of shards", count, 1)
    require_whole("the shard", index, 0)
    if index >= count:
        raise InputError(f"the shards are numbered 0 to {count - 1}, so there is no {index}")
    return size * index // count, size * (index + 1) // count


@checks_keywords
def expand(
    kb: BaseSource,
    *,
    include_double_null: bool = False,
    include_zero_ties: bool = True,
    both_orders: bool | None = None,
) -> pl.DataFrame:
    """Every comparison of two facts of different subjects. The defaults give the paper's set.

    Any two counts are compared, and measures or years only within one element.

    The first two options concern counts of zero, and are easily confused. Take a sparrow, a
    tricycle and a human:

    - *A sparrow's wheels against a tricycle's legs* is a **zero tie**: 0 against 0. It is in by
      default, because the tricycle has wheels and the sparrow has legs.
    - *A sparrow's wheels against a human's legs* asks about a **double null**: neither subject has
      wheels. It is out by default, although it is 0 against 2.

    Args:
        kb: Anything that `load_kb` takes.
        include_double_null: Also ask about elements that both subjects lack.
        include_zero_ties: Keep quads whose two counts are both zero.
        both_orders: Also give each quad with its facts swapped. By default, unless all are counts.

    Returns:
        subject_a, element_a, count_a, subject_b, element_b, count_b and relation, sorted by the
        subjects and then the elements. Names and relation are Enums. Counts are Int32, or Int64
        where the base needs it. Unless all are counts, the values are value_a and value_b, and
        the quads of each measure or year follow those of the counts.
    """
    space = Space(
        kb,
        include_double_null=include_double_null,
        include_zero_ties=include_zero_ties,
        both_orders=both_orders,
    )
    return space.slice(0, space.size)

"""The space of quads: every comparison that a knowledge base allows."""

from collections.abc import Iterator
from functools import cache
from itertools import accumulate, pairwise

import polars as pl

from earcore import _core
from earcore.errors import require_whole
from earcore.kb.loading import BaseSource, load_kb
from earcore.limits import require_memory
from earcore.schema import FACT_NAMES, QUAD_NAMES, relation_between

COLUMNS = ("subject_a", "element_a", "count_a", "subject_b", "element_b", "count_b", "relation")

# Bounds the core's scratch memory, and the wait for Ctrl-C.
_ROWS_A_CALL = 2**24
_TILE_ROWS = 2**16


class Space:
    """All quads under `expand`'s options, in `expand`'s order, with none built until asked for."""

    def __init__(
        self,
        kb: BaseSource,
        *,
        include_double_null: bool = False,
        include_zero_ties: bool = True,
        both_orders: bool = False,
    ) -> None:
        self.kb = load_kb(kb)
        self.design = {
            "include_double_null": bool(include_double_null),
            "include_zero_ties": bool(include_zero_ties),
            "both_orders": bool(both_orders),
        }
        listed = self.kb.listed
        codes = [listed[name].to_physical().cast(pl.UInt32) for name in FACT_NAMES]
        shape = len(self.kb.subjects), len(self.kb.elements)
        base = _core.Base(shape, self.kb.unlisted == "zero", [*codes, listed["count"]])
        self._core = _core.Space(base, *self.design.values())

    @property
    def size(self) -> int:
        """The exact number of quads."""
        return self._core.size

    def slice(self, offset: int, length: int) -> pl.DataFrame:
        """Up to `length` quads, from the one numbered `offset` on."""
        require_whole("offset", offset, 0)
        require_whole("length", length, 0)
        start, end = min(offset, self.size), min(offset + length, self.size)
        require_memory(end - start, "quads", self._quad_bytes())
        if end - start == self.size and self._repeats_itself():
            return self._tiled()
        starts = range(start, end, _ROWS_A_CALL) or [start]
        parts = [self._build([(at, min(_ROWS_A_CALL, end - at))]) for at in starts]
        return pl.concat(parts, rechunk=False)

    def batches(self, rows: int) -> Iterator[pl.DataFrame]:
        """The whole space, `rows` quads at a time."""
        require_whole("rows", rows, 1)
        return (self.slice(offset, rows) for offset in range(0, self.size, rows))

    def _quad_bytes(self) -> int:
        names = (self.kb.subjects, self.kb.elements)
        codes = sum(1 if len(n) < 2**8 else 2 if len(n) < 2**16 else 4 for n in names)
        return 2 * (codes + (4 if self.kb.largest_count < 2**31 else 8)) + 1

    def _build(self, stretches: list[tuple[int, int]]) -> pl.DataFrame:
        """The quads in each (offset, length)."""
        parts = []
        for (count_a, count_b), names in self._core.quads(stretches):
            columns = {"count_a": pl.lit(pl.Series(count_a)), "count_b": pl.lit(pl.Series(count_b))}
            columns["relation"] = relation_between(*columns.values())
            # The core sends a pool of pieces and a list of picks; rust/space/pieces.rs says why.
            for name, (pool, picks) in zip(QUAD_NAMES, names, strict=True):
                enum = self.kb.listed.schema[name[:-2]]
                pieces = pl.lit(pl.Series(pool)).list.eval(pl.element().cat.to(enum))
                picked = pieces.gather(pl.Series(picks))
                columns[name] = picked.explode(empty_as_null=False, keep_nulls=False)
            parts.append(pl.LazyFrame().select(columns[n].alias(n) for n in COLUMNS))
        return pl.concat(pl.collect_all(parts, engine="in-memory"), rechunk=False)

    def _repeats_itself(self) -> bool:
        """Whether the space is large, and all subjects meet on every pair of elements."""
        subjects, elements = len(self.kb.subjects), len(self.kb.elements)
        pairs = subjects * (subjects - 1) // (1 if self.design["both_orders"] else 2)
        return self.size == pairs * elements**2 and self.size > 2 * _TILE_ROWS * subjects

    def _tiled(self) -> pl.DataFrame:
        """Such a space as chunks that share their memory, since filling it is the whole cost.

        Subject b and its counts are the same for every subject a. The other columns are the same
        for every subject b.
        """
        subjects, block = len(self.kb.subjects), len(self.kb.elements) ** 2
        tile = max(1, _TILE_ROWS // block) * block
        mirrored = self.design["both_orders"]
        lengths = [(subjects - 1 - (0 if mirrored else a)) * block for a in range(subjects)]
        starts = [0, *accumulate(lengths)]
        heads = [(start, min(tile, n)) for start, n in zip(starts, lengths, strict=False)]
        a_sides = self._build(heads)["subject_a", "element_a", "count_a", "element_b"]
        # Each subject as b. The first is a b only in mirrored pairs, where it follows its own row.
        b_side = self._build([(starts[1] if mirrored else 0, block), (0, lengths[0])])
        b_side = b_side["subject_b", "count_b"].rechunk()
        a_chunks, b_chunks, taken = [], [], 0
        b_slice = cache(b_side.slice)
        for a, (_, length) in enumerate(heads):
            a_head, taken = cache(a_sides.slice(taken, length).rechunk().head), taken + length
            for first, last in [(0, a if mirrored else 0), (a + 1, subjects)]:
                # Cutting at whole tiles of the b side lets most slices be made only once.
                start, end = first * block, last * block
                cuts = [start, *range(start - start % tile + tile, end, tile), end]
                for at, to in pairwise(cuts if start < end else []):
                    a_chunks.append(a_head(to - at))
                    b_chunks.append(b_slice(at, to - at))
        sides = (pl.concat(chunks, rechunk=False) for chunks in (a_chunks, b_chunks))
        facts = pl.DataFrame([column for side in sides for column in side]).lazy()
        relation = relation_between(pl.col("count_a"), pl.col("count_b"))
        return facts.select(*COLUMNS[:-1], relation=relation).collect()


def expand(
    kb: BaseSource,
    *,
    include_double_null: bool = False,
    include_zero_ties: bool = True,
    both_orders: bool = False,
) -> pl.DataFrame:
    """Every comparison of two facts of different subjects. The defaults give the paper's set.

    The first two options are easily confused. Take a sparrow, a tricycle and a human:

    - *A sparrow's wheels against a tricycle's legs* is a **zero tie**: 0 against 0. It is in by
      default, because the tricycle has wheels and the sparrow has legs.
    - *A sparrow's wheels against a human's legs* asks about a **double null**: neither subject has
      wheels. It is out by default, although it is 0 against 2.

    Args:
        kb: Anything that `load_kb` takes.
        include_double_null: Also ask about elements that both subjects lack.
        include_zero_ties: Keep quads whose two counts are both zero.
        both_orders: Also give each pair of subjects mirrored.

    Returns:
        subject_a, element_a, count_a, subject_b, element_b, count_b and relation, sorted by the
        subjects and then the elements. Names and relation are Enums. Counts are Int32, or Int64
        where the base needs it.
    """
    space = Space(
        kb,
        include_double_null=include_double_null,
        include_zero_ties=include_zero_ties,
        both_orders=both_orders,
    )
    return space.slice(0, space.size)

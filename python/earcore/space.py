"""The space of quads: every comparison that a knowledge base allows."""

from collections.abc import Iterator

import polars as pl

from earcore import _core
from earcore.errors import require_whole
from earcore.kb import BaseSource, load_kb
from earcore.limits import require_memory
from earcore.schema import FACT_NAMES, RELATION

COLUMNS = ("subject_a", "element_a", "count_a", "subject_b", "element_b", "count_b", "relation")

# Bounds the core's scratch memory, and the wait for Ctrl-C.
_ROWS_A_CALL = 2**24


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
        starts = range(start, end, _ROWS_A_CALL) or [start]
        parts = [self._build(at, min(_ROWS_A_CALL, end - at)) for at in starts]
        return pl.concat(parts, rechunk=False)

    def batches(self, rows: int) -> Iterator[pl.DataFrame]:
        """The whole space, `rows` quads at a time."""
        require_whole("rows", rows, 1)
        return (self.slice(offset, rows) for offset in range(0, self.size, rows))

    def _quad_bytes(self) -> int:
        names = (self.kb.subjects, self.kb.elements)
        codes = sum(1 if len(n) < 2**8 else 2 if len(n) < 2**16 else 4 for n in names)
        return 2 * (codes + (4 if self.kb.largest_count < 2**31 else 8)) + 1

    def _build(self, offset: int, length: int) -> pl.DataFrame:
        (count_a, count_b), names = self._core.slice(offset, length)
        subject, element = (self.kb.listed.schema[name] for name in FACT_NAMES)
        enums = {
            "subject_a": subject,
            "element_a": element,
            "subject_b": subject,
            "element_b": element,
            "relation": RELATION,
        }
        columns = {"count_a": pl.lit(pl.Series(count_a)), "count_b": pl.lit(pl.Series(count_b))}
        # The core sends a pool of pieces and a list of picks; rust/space/pieces.rs says why.
        for (name, enum), (pool, picks) in zip(enums.items(), names, strict=True):
            pieces = pl.lit(pl.Series(pool)).list.eval(pl.element().cat.to(enum))
            picked = pieces.gather(pl.Series(picks))
            columns[name] = picked.explode(empty_as_null=False, keep_nulls=False)
        frame = pl.LazyFrame().select(columns[name].alias(name) for name in COLUMNS)
        return frame.collect(engine="in-memory")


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

"""Slices of a space that repeats itself, as chunks that share their memory.

Where every pair of subjects has the same pairs of elements, the columns repeat: subject b and its
counts are the same for every subject a, and the other columns are the same for every subject b.
The core builds one tile of each, and the frame refers to it many times. That halves the time of
`expand` with double nulls, most of which goes into filling memory.
"""

from bisect import bisect_right
from collections.abc import Callable
from functools import cache, cached_property
from itertools import accumulate, pairwise

import polars as pl

from earcore.core.schema import QUAD_COLUMNS, relation_between

TILE_ROWS = 2**15
MOST_KEPT_ROWS = 2**24
AHEAD = 32  # subjects that are prepared together, for the batches to come

Build = Callable[[list[tuple[int, int]], list[str]], pl.DataFrame]


class Tiles:
    def __init__(self, shape: tuple[int, int], mirrored: bool, size: int, build: Build) -> None:
        self._subjects, self._block = shape[0], shape[1] ** 2
        self._mirrored, self._size, self._build = mirrored, size, build
        self._a_sides: dict[int, pl.DataFrame] = {}

    def suit(self, rows: int) -> bool:
        """Whether the space repeats itself, and enough for a slice of so many rows to gain."""
        subjects, block = self._subjects, self._block
        pairs = subjects * (subjects - 1) // (1 if self._mirrored else 2)
        return (
            self._size == pairs * block
            and self._size > 2 * TILE_ROWS * subjects
            and rows > 2 * max(block, TILE_ROWS)
            and subjects * block <= max(rows, MOST_KEPT_ROWS)
        )

    @cached_property
    def _starts(self) -> list[int]:
        """Of each subject's quads as subject a."""
        partners = (
            self._subjects - 1 - (0 if self._mirrored else a) for a in range(self._subjects)
        )
        return [0, *accumulate(n * self._block for n in partners)]

    @cached_property
    def _b_side(self) -> pl.DataFrame:
        """Each subject as b. The first is one only in mirrored pairs, after its own quads."""
        first = self._starts[1] if self._mirrored else 0
        stretches = [(first, self._block), (0, self._starts[1])]
        return self._build(stretches, ["subject_b", "count_b"]).rechunk()

    def _load_a_sides(self, subjects: range, tile: int) -> None:
        """The first tile of each subject's quads."""
        spans = pairwise(self._starts[subjects.start : subjects.stop + 1])
        heads = [(start, min(tile, end - start)) for start, end in spans]
        sides = self._build(heads, ["subject_a", "element_a", "count_a", "element_b"])
        taken = accumulate((length for _, length in heads), initial=0)
        self._a_sides = {
            a: sides.slice(at, length).rechunk()
            for a, at, (_, length) in zip(subjects, taken, heads, strict=False)
        }

    def slice(self, start: int, end: int) -> pl.DataFrame:
        block, starts = self._block, self._starts
        tile = max(1, TILE_ROWS // block) * block
        subjects = range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1))
        if not self._a_sides.keys() >= set(subjects):
            self._load_a_sides(
                range(subjects.start, max(subjects.stop, subjects.start + AHEAD)), tile
            )
        a_chunks, b_chunks, b_slice = [], [], cache(self._b_side.slice)
        for a in subjects:
            a_slice = cache(self._a_sides[a].slice)
            index = starts[a]
            for first, last in [(0, a if self._mirrored else 0), (a + 1, self._subjects)]:
                # From here on, positions are the b side's.
                shift, index = first * block - index, index + (last - first) * block
                low, high = max(first * block, start + shift), min(last * block, end + shift)
                # Cutting at its whole tiles lets most slices be made only once.
                cuts = [low, *range(low - low % tile + tile, high, tile), high]
                for at, to in pairwise(cuts if low < high else []):
                    a_chunks.append(a_slice(at % block, to - at))
                    b_chunks.append(b_slice(at, to - at))
        sides = (pl.concat(chunks, rechunk=False) for chunks in (a_chunks, b_chunks))
        facts = pl.DataFrame([column for side in sides for column in side]).lazy()
        relation = relation_between(pl.col("count_a"), pl.col("count_b"))
        return facts.select(*QUAD_COLUMNS[:-1], relation=relation).collect()

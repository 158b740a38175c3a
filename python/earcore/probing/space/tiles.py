"""A whole space whose columns repeat, as chunks that share their memory.

Where every pair of subjects has the same pairs of elements, the columns repeat: subject b and its
counts are the same for every subject a, and the other columns are the same for every subject b.
The core builds one tile of each, and the frame refers to it many times. That halves the time of
`expand` with double nulls, most of which goes into filling memory.
"""

from collections.abc import Callable
from functools import cache
from itertools import accumulate, pairwise

import polars as pl

from earcore.core.schema import QUAD_COLUMNS, relation_between

TILE_ROWS = 2**15

Build = Callable[[list[tuple[int, int]], list[str]], pl.DataFrame]


def tiled(subjects: int, block: int, mirrored: bool, build: Build) -> pl.DataFrame:
    """`block` is the quads of one pair of subjects. `build` gives columns of (offset, length)s."""
    tile = max(1, TILE_ROWS // block) * block
    sizes = [(subjects - 1 - (0 if mirrored else a)) * block for a in range(subjects)]
    starts = [0, *accumulate(sizes)]
    # The first subject is a subject b only in mirrored pairs, which follow its own quads.
    first_as_b = (starts[1] if mirrored else 0, block)
    b_side = build([first_as_b, (0, sizes[0])], ["subject_b", "count_b"]).rechunk()
    heads = [(start, min(tile, size)) for start, size in zip(starts, sizes, strict=False)]
    a_sides = build(heads, ["subject_a", "element_a", "count_a", "element_b"])
    a_chunks, b_chunks, b_slice, taken = [], [], cache(b_side.slice), 0
    for a, (_, length) in enumerate(heads):
        a_slice, taken = cache(a_sides.slice(taken, length).rechunk().head), taken + length
        for low, high in [(0, a * block * mirrored), ((a + 1) * block, subjects * block)]:
            # Cutting at whole tiles lets most slices be made only once.
            cuts = [low, *range(low - low % tile + tile, high, tile), high]
            for at, end in pairwise(cuts if low < high else []):
                a_chunks.append(a_slice(end - at))
                b_chunks.append(b_slice(at, end - at))
    sides = (pl.concat(chunks, rechunk=False) for chunks in (a_chunks, b_chunks))
    facts = pl.DataFrame([column for side in sides for column in side]).lazy()
    relation = relation_between(pl.col("count_a"), pl.col("count_b"))
    return facts.select(*QUAD_COLUMNS[:-1], relation=relation).collect()

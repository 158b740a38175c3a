"""What `earcore kb` prints."""

from itertools import product

import polars as pl

from earcore.probing.kb.base import KnowledgeBase
from earcore.probing.kb.near_duplicates import near_duplicates
from earcore.probing.prompts import add_sentences, load_template
from earcore.probing.space.quads import Space
from earcore.tables.text import grid

SHOWN = 8


def overview(kb: KnowledgeBase, prompt: str) -> str:
    known = kb.listed.drop_nulls()
    lines = [
        f"{kb.name}: {len(known):,} listed facts, {len(kb.listed) - len(known):,} marked unknown, "
        f"{kb.inferred_zeros:,} inferred zeros; the largest count is {kb.largest_count:,}"
    ]
    for names in (kb.subjects, kb.elements):
        lines.append(f"{len(names):,} {names.name}s: {_some(names.head(SHOWN + 1).to_list())}")
        if alike := [" and ".join(group) for group in near_duplicates(names)]:
            lines.append(f"  NEARLY THE SAME, but counted apart: {_some(alike)}")
    spaces = [
        Space(kb, include_double_null=double_null, include_zero_ties=zero_ties)
        for double_null, zero_ties in product([False, True], [True, False])
    ]
    sizes = pl.DataFrame([space.design | {"quads": f"{space.size:,}"} for space in spaces])
    template = load_template(prompt, kb)
    examples = [known.sample(min(3, len(known)), seed=0), spaces[0].sample(3)]
    facts, quads = (add_sentences(probes, template) for probes in examples)
    sentences = [*facts["sentence", "count"].rows(), *quads["sentence", "relation"].rows()]
    return "\n\n".join(
        [
            "\n".join(lines),
            grid(sizes.drop("both_orders"))
            + "\nThe first is the default. both_orders doubles each.",
            "\n".join(f"{sentence}  [{truth}]" for sentence, truth in sentences),
        ]
    )


def _some(names: list[str]) -> str:
    return ", ".join(names[:SHOWN]) + (", ..." if len(names) > SHOWN else "")

"""What `earcore kb` prints."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import polars as pl

from earcore.core.schema import value_column
from earcore.probing.kb.base import KnowledgeBase
from earcore.probing.kb.built_in import BUILT_IN
from earcore.probing.kb.loading import load_kb
from earcore.probing.kb.near_duplicates import near_duplicates
from earcore.probing.prompts import Form, add_sentences, load_forms
from earcore.probing.space.quads import Space
from earcore.tables.text import grid

SHOWN = 8


def built_in_bases() -> str:
    rows = []
    for name, base in BUILT_IN.items():
        kb = load_kb(name)
        rows.append((name, len(kb.subjects), Space(kb).size, base.about))
    table = grid(pl.DataFrame(rows, ["base", "subjects", "quads", "about"], orient="row"))
    return (
        f"{table}\n\n`earcore kb NAME` shows one of these, and `earcore kb FILE` a table of yours."
    )


def overview(kb: KnowledgeBase, prompt: str) -> str:
    return "\n\n".join(["\n".join(_contents(kb)), _sizes(kb), "\n".join(_examples(kb, prompt))])


def _contents(kb: KnowledgeBase) -> Iterator[str]:
    unknown = kb.listed[kb.value_column].null_count()
    zeros = f", {kb.inferred_zeros:,} inferred zeros; the largest count is {kb.largest_count:,}"
    yield (
        f"{kb.name}: {len(kb.listed) - unknown:,} listed facts, {unknown:,} marked unknown"
        + (zeros if len(kb.counted_elements) else "")
    )
    if kb.dropped:
        yield f"{kb.dropped:,} names are left out, because each has two values."
    for names, noun in (
        (kb.subjects, "subjects"),
        (kb.counted_elements, "elements that are counts"),
    ):
        if len(names):
            yield f"{len(names):,} {noun}: {_some(names.head(SHOWN + 1).to_list())}"
        if alike := [" and ".join(group) for group in near_duplicates(names)]:
            yield f"  NEARLY THE SAME, but counted apart: {_some(alike)}"
    for element, quantity in kb.measured.items():
        values = kb.measured_facts.filter(element=element)["value"].sort()
        yield quantity.summary(element)
        if len(values):
            low, high = quantity.written(values[0]), quantity.written(values[-1])
            yield f"  {len(values):,} values, from {low} to {high}"
    if kb.kept_columns:
        yield f"kept for breakdowns: {', '.join(kb.kept_columns)}"


def _sizes(kb: KnowledgeBase) -> str:
    if kb.counted_elements.is_empty():
        return f"{Space(kb).size:,} quads: each pair of subjects, in both orders."
    spaces = [
        Space(kb, include_double_null=double_null, include_zero_ties=zero_ties)
        for double_null, zero_ties in product([False, True], [True, False])
    ]
    sizes = pl.DataFrame([{**space.design, "quads": space.size} for space in spaces])
    orders = "Each has both orders." if kb.measured else "both_orders doubles each."
    return f"{grid(sizes.drop('both_orders'))}\nThe first is the default. {orders}"


def _examples(kb: KnowledgeBase, prompt: str) -> Iterator[str]:
    forms = load_forms(prompt, kb)
    quads = Space(kb, both_orders=False).sample(100 * len(forms.every))
    for probes, truth in ((kb.listed.drop_nulls(), kb.value_column), (quads, "relation")):
        for form, own in forms.split(probes):
            askable = own.filter(
                form.template.offers_same or truth != "relation" or pl.col(truth) != "same"
            )
            shown = askable.sample(min(max(1, 3 // len(forms.every)), len(askable)), seed=0)
            for row in add_sentences(form, shown).rows(named=True):
                yield f"{row['sentence']}  [{_right_answer(form, row)}]"


def _right_answer(form: Form, probe: dict[str, Any]) -> str:
    if "relation" not in probe:
        return form.quantity.written(probe[value_column(probe)])
    relation = probe["relation"]
    return form.template.answers.get(relation, [relation])[0].format(**probe)


def _some(names: list[str]) -> str:
    return ", ".join(names[:SHOWN]) + (", ..." if len(names) > SHOWN else "")

"""Replies that were made elsewhere."""

from collections.abc import Mapping

import polars as pl
import polars.selectors as cs

from earcore.answers import READ_COLUMNS, Kind, read_answers
from earcore.core.errors import InputError
from earcore.core.folders import frame_digest
from earcore.core.manifests import RunManifest, stamp
from earcore.core.options import checks_keywords
from earcore.core.schema import FACT_NAMES, QUAD_COLUMNS, QUAD_NAMES, categories, relation_between
from earcore.models import methods
from earcore.probing.kb import cells
from earcore.probing.kb.base import KnowledgeBase
from earcore.probing.kb.loading import BaseSource, kb_from_table, load_kb
from earcore.probing.prompts import Prompt, add_sentences, load_template
from earcore.probing.runs.run import Run
from earcore.tables.reading import TableSource, read_table
from earcore.tables.table import Table


@checks_keywords
def score_replies(
    facts: TableSource,
    quads: TableSource,
    kb: BaseSource | None = None,
    *,
    prompt: Prompt | None = None,
) -> list[Run]:
    """Read and score replies that were made elsewhere, as one run for each model and prompt.

    Args:
        facts: A frame or file with subject, element and reply.
        quads: The same with subject_a, element_a, subject_b, element_b and reply. Both may also
            have `sentence`, `repeat`, `model` and `prompt`, and the quads a `weight`.
        kb: The true counts. Without it they come from a `count` column of the facts.
        prompt: The prompt that was used, for its name and, where they are not given, sentences.
    """
    fact_table = read_table(facts, [*FACT_NAMES, "reply"], "facts")
    if kb is None and "count" not in fact_table.frame.columns:
        raise InputError(f"{fact_table.source} lacks the column 'count'; give the base with --kb")
    quad_table = read_table(quads, [*QUAD_NAMES, "reply"], "quads")
    base = kb_from_table(fact_table, "the counts given") if kb is None else load_kb(kb)
    all_facts = _prepare(fact_table, base, [""], "count", prompt)
    all_quads = _prepare(quad_table, base, ["_a", "_b"], "relation", prompt)
    if all_quads.is_empty():
        raise InputError(f"{quad_table.source} holds no replies")
    relation = relation_between(pl.col("count_a"), pl.col("count_b"))
    runs = []
    for (model, name), own_quads in all_quads.group_by("model", "prompt", maintain_order=True):
        own_facts = all_facts.filter(model=model, prompt=name)
        if own_facts.is_empty():
            raise InputError(f"{fact_table.source} holds no replies of {model!r} to {name!r}")
        own_quads = own_quads.with_columns(relation=relation)
        runs.append(_run(base, model, name, own_facts, own_quads))
    return runs


def _prepare(
    table: Table, kb: KnowledgeBase, sides: list[str], kind: Kind, prompt: Prompt | None
) -> pl.DataFrame:
    """The table with the base's names and counts, the answers, and each row's run."""
    frame = table.frame
    for side in sides:
        frame = frame.with_columns(_known_names(table, kb, name, side) for name in FACT_NAMES)
        frame = kb.with_counts(frame.drop("count" + side, strict=False), side)
        table.refuse_first(frame["count" + side].is_null(), lambda _: "the count is unknown")
    name = prompt.get("name", "custom") if isinstance(prompt, Mapping) else prompt
    names = _run_names(table, "prompt", str(name or "prompt unnamed"))
    if prompt is not None and "sentence" not in frame.columns:
        frame = add_sentences(frame, load_template(prompt, kb))
    repeat = cells.read_counts(table, "repeat", None) if "repeat" in frame.columns else pl.lit(0)
    frame = frame.with_columns(
        pl.col("reply").cast(pl.String),
        sentence=pl.col("sentence") if "sentence" in frame.columns else pl.lit(None, pl.String),
        model=_run_names(table, "model", "model unnamed"),
        prompt=names,
        repeat=repeat,
    )
    numbered = (pl.col("repeat").rank("dense").over("model", "prompt") - 1).cast(pl.UInt32)
    return read_answers(frame.with_columns(numbered), kind)


def _known_names(table: Table, kb: KnowledgeBase, name: str, side: str) -> pl.Series:
    given = cells.read_names(table, name + side)
    enum = kb.enums[name]
    known = given.cast(enum, strict=False)
    if known.has_nulls():
        names = categories(kb.listed[name])
        names = names.filter(cells.plainly(names).is_unique())
        spelled = cells.plainly(given).replace(cells.plainly(names), names)
        known = known.fill_null(spelled.cast(enum, strict=False))
    table.refuse_first(known.is_null(), lambda row: f"no {name} {given[row]!r} is in {kb.name}")
    return known


def _run_names(table: Table, column: str, otherwise: str) -> pl.Expr:
    if column not in table.frame.columns:
        return pl.lit(otherwise)
    names = table.frame[column].cast(pl.String).fill_null(otherwise)
    # `earcore expand` writes each row's whole text under `prompt`, and that names no run.
    first_name = table.frame.select(cs.matches("^subject(_a)?$").cast(pl.String)).to_series()
    if column == "prompt" and names.str.contains(pl.lit(first_name), literal=True).all():
        return pl.lit(otherwise)
    return pl.lit(names)


def _run(
    kb: KnowledgeBase, model: str, prompt: str, facts: pl.DataFrame, quads: pl.DataFrame
) -> Run:
    added = ["repeat", "sentence", "reply", *READ_COLUMNS]
    weight = [pl.col("weight").cast(pl.Float64, strict=False)] if "weight" in quads.columns else []
    facts, quads = (
        facts.select(*FACT_NAMES, "count", *added),
        quads.select(*QUAD_COLUMNS, *weight, *added),
    )
    asked = quads.select(QUAD_NAMES).unique().sort(QUAD_NAMES)
    replies = pl.concat([facts["reply"], quads["reply"]]).to_frame()
    record = {"method": methods.TEXT_GENERATED, "replies_sha256": frame_digest(replies)}
    manifest: RunManifest = {
        **stamp(),
        "knowledge_base": kb.describe(),
        "design": {"quads_sha256": frame_digest(asked)},
        "prompt": {"name": prompt},
        "model": {"name": model, **record},
        "repeats": quads["repeat"].n_unique(),
        "usage": None,
    }
    return Run(manifest, facts, quads)

"""NLI files as they come."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import polars as pl

from earcore.core.errors import InputError
from earcore.core.progress import tell
from earcore.nli.labels import (
    LABEL,
    LABELS,
    SPELLINGS,
    Order,
    best_order,
    describe,
    given_order,
    named_order,
)
from earcore.tables.cells import as_text, tidy_text
from earcore.tables.reading import TableSource, read_table
from earcore.tables.table import Table

Pairs = TableSource | Sequence[TableSource]

TEXTS = ("premise", "hypothesis")
# Of two aliases for one name, the first that a file has is taken.
ALIASES = {
    **dict.fromkeys(["sentence1", "sentence_1", "sentence_a", "premises"], "premise"),
    **dict.fromkeys(["sentence2", "sentence_2", "sentence_b", "hypotheses"], "hypothesis"),
    **dict.fromkeys(["gold_label", "goldlabel", "gold", "labels"], "label"),
    **dict.fromkeys(["pairid", "pair_id", "idx"], "id"),
}
NO_LABEL = ["", "-", "-1", "nan", "hidden"]


def read_texts(source: TableSource, also: Sequence[str] = ()) -> Table:
    """A table with the strings `premise` and `hypothesis`, and the columns in `also`."""
    if isinstance(source, list) and all(isinstance(pair, tuple | list) for pair in source):
        if any(len(pair) != len(TEXTS) for pair in source):
            raise InputError("each pair must be a premise and a hypothesis")
        source = {name: [pair[i] for pair in source] for i, name in enumerate(TEXTS)}
    table = read_table(source, [*TEXTS, *also], "the pairs", ALIASES)
    texts = [as_text(table, name) for name in TEXTS]
    if table.lines is not None:
        texts = [text.str.strip_chars() for text in texts]
    return replace(table, frame=table.frame.with_columns(texts))


def read_pairs(data: Pairs, labels: Order | None = None) -> pl.DataFrame:
    """Labelled NLI pairs from a frame, a file or a list of them.

    Rows whose label is `-`, -1 or blank, or that lack a sentence, are left out and counted.

    Args:
        data: The paper's files, MNLI's JSONL and TSV, CSV, Parquet or frames.
        labels: The labels that 0, 1 and 2 stand for. Needed only if the file does not show it.

    Returns:
        premise, hypothesis and label; `written_as`, the label that a pair was written for, where
        its id tells; and the file's other columns.
    """
    frames = []
    for source in sources_in(data):
        table = read_texts(source, ["label"])
        frames.append(usable_rows(with_labels(table, labels), table.source))
    return pl.concat(frames, how="diagonal_relaxed")


def sources_in(data: Pairs) -> list[TableSource]:
    kinds = (str, os.PathLike, pl.DataFrame, pl.LazyFrame)
    if isinstance(data, list | tuple) and data and all(isinstance(item, kinds) for item in data):
        return list(data)
    return [data]  # type: ignore[list-item]


def with_labels(table: Table, labels: Order | None) -> pl.DataFrame:
    """The frame with `label` and `written_as` as Enums, null where they are not known."""
    cells = tidy_text(table, "label").str.to_lowercase().str.replace(r"\.0+$", "")
    written_as, names = written_labels(table), dict(SPELLINGS)
    is_number = cells.is_in(["0", "1", "2"])
    table.refuse_first(
        ~(is_number | cells.is_in([*names, *NO_LABEL])),
        lambda row: f"the label {cells[row]!r} is none of {', '.join(LABELS)}, 0, 1 and 2",
    )
    if is_number.any():
        numbers = cells.cast(pl.Int64, strict=False)
        order = given_order(labels, "labels") if labels else _find_order(table, numbers, written_as)
        names |= {str(number): label for number, label in enumerate(order)}
    label = cells.replace_strict(names, default=None).cast(LABEL)
    return table.frame.with_columns(label, written_as)


def usable_rows(pairs: pl.DataFrame, source: str) -> pl.DataFrame:
    usable = pairs.filter(
        pl.col("label").is_not_null(), pl.all_horizontal(pl.col(TEXTS).str.contains(r"\S"))
    )
    if usable.is_empty():
        raise InputError(f"{source} holds no labelled pairs")
    if left_out := len(pairs) - len(usable):
        tell(f"{source}: left out {left_out:,} rows that lack a label or a sentence.")
    return usable


def written_labels(table: Table) -> pl.Series:
    """MNLI's ids end in the first letter of the label that a pair was written for."""
    if "written_as" in table.frame.columns:
        letters = as_text(table, "written_as").str.head(1)
    elif "id" in table.frame.columns:
        letters = as_text(table, "id").str.extract(r"^\s*\d+([enc])\s*$")
    else:
        letters = pl.repeat(None, len(table.frame), dtype=pl.String, eager=True)
    return letters.replace_strict(SPELLINGS, default=None).cast(LABEL).rename("written_as")


def _find_order(table: Table, numbers: pl.Series, written_as: pl.Series) -> list[str]:
    order, evidence = _stored_order(table.source), "the file's metadata"
    if order is None:
        seen = Counter(pl.DataFrame([numbers, written_as]).drop_nulls().rows())
        order, evidence = best_order(seen), "the pairs' ids"
        # Relabelled pairs blur the neutral number, so the other two must be plain.
        for number, label in enumerate(order):
            rows = sum(seen[number, other] for other in LABELS)
            if label != "neutral" and seen[number, label] <= 0.75 * rows:
                raise InputError(
                    f"{table.source} has numbers for labels; say what 0, 1 and 2 mean with "
                    "--labels entailment,neutral,contradiction (Hugging Face's MNLI) or "
                    "--labels entailment,contradiction,neutral (the paper's files)"
                )
    tell(f"{table.source}: by {evidence}, {describe(order)}.")
    return order


def _stored_order(source: str) -> list[str] | None:
    """Hugging Face's Parquet files name their classes."""
    if source.lower().endswith(".parquet"):
        with suppress(KeyError, TypeError, ValueError):
            features = json.loads(pl.read_parquet_metadata(source)["huggingface"])["info"]
            return named_order(features["features"]["label"]["names"])
    return None


def premise_key() -> pl.Expr:
    """Equal for premises that differ only in case, spacing and punctuation."""
    bare = pl.col("premise").str.to_lowercase().str.replace_all(r"[\W_]+", "")
    return pl.when(bare == "").then("premise").otherwise(bare).alias("premise_key")


def premise_keys(data: Pairs) -> pl.Series:
    frames = (read_texts(source).frame.select(premise_key()) for source in sources_in(data))
    return pl.concat(frames).to_series()

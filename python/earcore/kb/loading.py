"""Knowledge bases: how many of each element each subject has."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import polars as pl

from earcore.errors import InputError, require_choice
from earcore.kb import cells
from earcore.limits import require_memory
from earcore.schema import FACT_NAMES, categories
from earcore.tables import Table, TableSource, read_table

BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "built_in").glob("*.csv"))}

Assumption = Literal["zero", "unknown"]


@dataclass(frozen=True, eq=False, repr=False)
class KnowledgeBase:
    """Made by `load_kb`."""

    name: str
    listed: pl.DataFrame
    """subject, element and count, sorted. The names are Enums, and a null count is unknown."""
    unlisted: Assumption

    @cached_property
    def subjects(self) -> pl.Series:
        return categories(self.listed["subject"])

    @cached_property
    def elements(self) -> pl.Series:
        return categories(self.listed["element"])

    @property
    def largest_count(self) -> int:
        return self.listed.select(pl.col("count").max()).item() or 0

    @property
    def inferred_zeros(self) -> int:
        """How many pairs count as 0 only because they are not listed."""
        pairs = len(self.subjects) * len(self.elements)
        return pairs - len(self.listed) if self.unlisted == "zero" else 0

    def describe(self) -> dict[str, object]:
        """For a run's manifest. The SHA-256 is of the content, in whatever file or order."""
        content = json.dumps([self.unlisted, self.subjects.to_list()]) + self.listed.write_csv()
        return {
            "name": self.name,
            "sha256": hashlib.sha256(content.encode()).hexdigest(),
            "subjects": len(self.subjects),
            "elements": len(self.elements),
            "listed_facts": len(self.listed),
            "inferred_zeros": self.inferred_zeros,
        }

    def facts(self) -> pl.DataFrame:
        """subject, element and count of every known pair, zeros included."""
        if self.unlisted == "unknown":
            return self.listed.drop_nulls()
        require_memory(len(self.subjects) * len(self.elements), "facts", row_bytes=40)
        subjects, elements = (
            names.cast(self.listed.schema[names.name]).to_frame()
            for names in (self.subjects, self.elements)
        )
        pairs = subjects.join(elements, how="cross", maintain_order="left_right")
        return self.with_counts(pairs).drop_nulls()

    def with_counts(self, pairs: pl.DataFrame, suffix: str = "") -> pl.DataFrame:
        """Add `count` to a frame whose `subject` and `element` are this base's Enums."""
        names, count = [name + suffix for name in FACT_NAMES], "count" + suffix
        listed = self.listed.with_columns(pl.col("count").fill_null(-1))
        listed = listed.select(pl.all().name.suffix(suffix))
        joined = pairs.join(listed, on=names, how="left", maintain_order="left")
        known = pl.col(count).fill_null(0 if self.unlisted == "zero" else -1)
        return joined.with_columns(pl.when(known >= 0).then(known))

    def __repr__(self) -> str:
        sizes = f"{len(self.subjects):,} subjects, {len(self.elements):,} elements"
        return f"<KnowledgeBase {self.name}: {sizes}, {len(self.listed):,} listed facts>"


BaseSource = KnowledgeBase | TableSource | Mapping[str, Mapping[str, object]]


def load_kb(
    source: BaseSource = "starter",
    *,
    blank: Assumption | None = None,
    unlisted: Assumption = "zero",
) -> KnowledgeBase:
    """Load a knowledge base.

    Args:
        source: A built-in name, `{subject: {element: count}}`, or a frame or file with the
            columns subject, element and count. A count of `?` or `NA` is unknown, and an
            unknown pair is never probed.
        blank: What a blank count means. By default it is an error.
        unlisted: What a pair that is not listed means.
    """
    require_choice("blank", blank, [None, "zero", "unknown"])
    require_choice("unlisted", unlisted, ["zero", "unknown"])
    if isinstance(source, KnowledgeBase):
        if unlisted == "zero":
            return source
        return KnowledgeBase(source.name, source.listed, unlisted)
    if isinstance(source, Mapping):
        table, subjects = _from_mapping(source)
        return KnowledgeBase("dict", _listed(table, blank, subjects), unlisted)
    if isinstance(source, str) and source in BUILT_IN:
        name, source = source, BUILT_IN[source]
    elif isinstance(source, str | os.PathLike):
        name = Path(source).name
        if not Path(source).expanduser().exists():
            built_in = ", ".join(BUILT_IN)
            raise InputError(f"{source} is neither a file nor a built-in base ({built_in})")
    else:
        name = "frame"
    table = read_table(source, [*FACT_NAMES, "count"], "the knowledge base")
    return KnowledgeBase(name, _listed(table, blank), unlisted)


def kb_from_table(table: Table, name: str) -> KnowledgeBase:
    """A base of just the facts that a table lists."""
    return KnowledgeBase(name, _listed(table, None), "unknown")


class _DictTable(Table):
    def place(self, row: int) -> str:
        return "entry " + "".join(f"[{key!r}]" for key in self.frame.row(row)[:2])


def _from_mapping(source: Mapping[str, Mapping[str, object]]) -> tuple[Table, pl.Series]:
    """The facts, and all subjects: one may have no facts."""
    rows = []
    for subject, counts in source.items():
        if not isinstance(counts, Mapping):
            raise InputError(f"{subject!r} must map elements to counts, not be {counts!r}")
        for element, count in counts.items():
            rows.append((str(subject), str(element), None if count is None else str(count)))
    schema = dict.fromkeys([*FACT_NAMES, "count"], pl.String)
    subjects = pl.Series("subject", [str(subject) for subject in source], pl.String).to_frame()
    return (
        _DictTable(pl.DataFrame(rows, schema, orient="row"), "the knowledge base"),
        cells.read_names(_DictTable(subjects, "the knowledge base"), "subject"),
    )


def _listed(table: Table, blank: str | None, subjects: pl.Series | None = None) -> pl.DataFrame:
    subject, element = (cells.read_names(table, column) for column in FACT_NAMES)
    if table.lines is not None:
        subject, element = cells.one_spelling(subject), cells.one_spelling(element)
    subjects = subject if subjects is None else subjects
    facts = pl.DataFrame(
        {
            "subject": subject.cast(pl.Enum(subjects.unique().sort())),
            "element": element.cast(pl.Enum(element.unique().sort())),
            "count": cells.read_counts(table, "count", blank),
        }
    )
    listed = facts.unique().sort(FACT_NAMES)
    if listed.n_unique(FACT_NAMES) < len(listed):
        _refuse_contradiction(table, facts)
    return listed


def _refuse_contradiction(table: Table, facts: pl.DataFrame) -> None:
    firsts = pl.col("row", "count").first().over(FACT_NAMES).name.prefix("first_")
    rows = facts.with_row_index("row").with_columns(firsts)
    row = rows.filter(pl.col("count").ne_missing(pl.col("first_count"))).row(0, named=True)
    here, there = ("?" if row[key] is None else row[key] for key in ("count", "first_count"))
    table.refuse(
        row["row"],
        f"{row['subject']} has {here} {row['element']}, but {there} at "
        f"{table.place(row['first_row'])}; keep one of the two",
    )

"""Telling assertions from questions, commands and fragments."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from earcore.answers import Texts, as_strings
from earcore.core.errors import InputError, explaining, needing_extra
from earcore.core.files import FilePath
from earcore.core.options import checks_keywords
from earcore.core.progress import progress
from earcore.tables.cells import tidy

if TYPE_CHECKING:
    from earcore.nli.detector.network import Detector

CATEGORIES = ("assertion", "question", "command", "fragment")
CATEGORY = pl.Enum(CATEGORIES)
IS_ASSERTIVE = pl.col("category") == "assertion"
SHIPPED_WEIGHTS = Path(__file__).with_name("weights.safetensors")
CHUNK = 4096
# At this, as many held-out MNLI premises are flagged as are non-assertive.
LEAST_FOR_ASSERTION = 0.9


@checks_keywords
def detect(
    sentences: Texts,
    *,
    weights: FilePath | None = None,
    device: str | None = None,
    baseline: bool = False,
    quiet: bool = False,
) -> pl.DataFrame:
    """Classify English sentences. The first call downloads roberta-base.

    Args:
        sentences: A blank one is a fragment, and a null stays null.
        weights: A file from `train_detector`, in place of the shipped weights.
        device: cpu, cuda or mps. By default a GPU if there is one.
        baseline: Use the paper's rule instead: a final `?` or `!` is no assertion.
        quiet: Show no progress.

    Returns:
        `category` (assertion, question, command or fragment) and the calibrated `p_assertion`.
        The category is assertion where that is at least 0.9, and otherwise the likeliest other.
    """
    texts = as_strings(sentences, "sentences")
    found = _by_punctuation(texts) if baseline else judge(texts, weights, device, quiet)
    return found.select("category", "p_assertion")


def judge(
    texts: pl.Series, weights: FilePath | None, device: str | None, quiet: bool
) -> pl.DataFrame:
    """`detect`'s columns, and as `otherwise` the likeliest category but assertion."""
    texts = tidy(texts).rename("text")
    distinct = texts.filter(texts.str.contains(r"\S")).unique(maintain_order=True)
    rows = [("", 0.0, "fragment")]
    with progress("Detecting", len(distinct), quiet or len(distinct) < 1000) as advance:
        for start in range(0, len(distinct), CHUNK):
            chunk = distinct.slice(start, CHUNK).to_list()
            shares = _detector(weights, device).probabilities(chunk)
            others = (CATEGORIES[1 + i] for i in shares[:, 1:].argmax(-1).tolist())
            rows += zip(chunk, shares[:, 0].tolist(), others, strict=True)
            advance(len(chunk))
    schema: dict[str, Any] = {"text": pl.String, "p_assertion": pl.Float64, "otherwise": CATEGORY}
    known = pl.DataFrame(rows, schema, orient="row")
    found = texts.to_frame().join(known, on="text", how="left", maintain_order="left")
    category = pl.when(pl.col("p_assertion") >= LEAST_FOR_ASSERTION).then(
        pl.lit("assertion", CATEGORY)
    )
    return found.select(category=category.otherwise("otherwise")).hstack(found.drop("text"))


def _by_punctuation(texts: pl.Series) -> pl.DataFrame:
    marks = texts.str.extract(r"""([?!]?)["'\u201d\u2019)\s]*$""")
    category = marks.replace_strict({"": "assertion", "?": "question", "!": "command"}).cast(
        CATEGORY
    )
    return pl.DataFrame({"category": category, "p_assertion": (marks == "").cast(pl.Float64)})


def _detector(weights: FilePath | None, device: str | None) -> "Detector":
    path = Path(weights or SHIPPED_WEIGHTS).expanduser().resolve()
    with explaining(f"cannot read {path}", OSError, raising=InputError):
        return _load(path, path.stat().st_mtime_ns, device)


@lru_cache(1)
def _load(path: Path, _changed: int, device: str | None) -> "Detector":
    with needing_extra("local", "the detector"):
        from earcore.nli.detector.network import Detector
    return Detector.load(path, device)

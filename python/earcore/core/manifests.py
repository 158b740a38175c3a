"""The manifest of a result folder: what was asked, and of whom. docs/runs.md gives the format."""

from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple, NotRequired

from typing_extensions import TypedDict

from earcore._version import __version__

FORMAT = 1
# `name`, `method`, and the settings that affect its replies, which differ by back end.
ModelRecord = dict[str, Any]


class Manifest(TypedDict):
    format: int
    earcore: str
    created: str
    kind: NotRequired[str]
    """One of KINDS. A run has none."""
    complete: NotRequired[bool]


class BaseRecord(TypedDict):
    name: str
    sha256: str
    subjects: int
    elements: int
    listed_facts: int
    inferred_zeros: int
    quantities: NotRequired[dict[str, dict[str, Any]]]
    """The `kind`, `unit` and any year `at` of each element that is compared only with itself."""
    kept: NotRequired[list[str]]
    description: NotRequired[dict[str, Any]]


class DesignRecord(TypedDict, total=False):
    question: str
    """Absent for comparisons."""
    include_double_null: bool
    include_zero_ties: bool
    both_orders: bool
    sample: int | None
    precision: float
    seed: int
    stratify: str | None
    all_facts: bool
    shard: list[int]
    tolerance: float
    quads_sha256: str
    """For replies made elsewhere, and a study's first round, in place of the options above."""


# The notes on a reply that goes against its thinking setting, by the key that counts them.
THINKING_NOTES = {"thought_anyway": "thought anyway", "did_not_think": "did not think"}


class Usage(TypedDict):
    replies: int
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    price: dict[str, Any]
    served_by: list[str]
    adapted: list[str]
    failure: str | None
    thought_anyway: NotRequired[int]
    did_not_think: NotRequired[int]


class ReadingRecord(TypedDict):
    follow_up: bool
    reader: ModelRecord | None
    """None if follow-ups go to the run's own model."""
    unread: Literal["omit", "wrong"]


class RunManifest(Manifest):
    knowledge_base: BaseRecord
    design: DesignRecord
    space: NotRequired[int]
    prompt: dict[str, Any]
    model: ModelRecord
    repeats: int
    usage: Usage | None
    reading: NotRequired[ReadingRecord]
    study: NotRequired[dict[str, str]]
    """The `model` that a study made it for, and its `step` there: compares, told or stated."""
    engine: NotRequired[str]
    """The library and version that computed a local model's replies."""


class StudyManifest(Manifest):
    knowledge_base: BaseRecord
    design: dict[str, Any]
    model: list[ModelRecord]
    runs: list[str]
    """Their folders, inside the study's."""
    sampling_error: NotRequired[float]
    """Under `precision`, the largest of any figure."""


class NumerSenseManifest(Manifest):
    model: ModelRecord
    data: str


class NliManifest(Manifest):
    model: NotRequired[ModelRecord | list[ModelRecord]]
    data: dict[str, Any]
    recipe: NotRequired[dict[str, Any]]
    notes: list[str]


class TunedManifest(Manifest):
    model: ModelRecord
    data: list[str]
    recipe: dict[str, Any]
    pairs: int
    left_out: int
    validation_accuracy: NotRequired[list[float]]


class Kind(NamedTuple):
    title: str
    schema: type[Manifest]
    identity: tuple[str, ...]
    """Two folders hold the same work if their manifests agree in these keys."""


KINDS = {
    "run": Kind("a run", RunManifest, ("knowledge_base", "design", "prompt", "model", "repeats")),
    "study": Kind("a study", StudyManifest, ("knowledge_base", "design", "model")),
    "nli": Kind("NLI results", NliManifest, ("model", "data", "recipe")),
    "numersense": Kind("NumerSense results", NumerSenseManifest, ("model", "data")),
    "model": Kind("a fine-tuned model", TunedManifest, ("model", "data", "recipe")),
}


def stamp() -> Manifest:
    """The fields that every new manifest starts with."""
    created = datetime.now(UTC).isoformat(timespec="seconds")
    return {"format": FORMAT, "earcore": __version__, "created": created}


def kind_of(manifest: Manifest) -> Kind:
    return KINDS[manifest.get("kind", "run")]


def differences(first: Manifest, second: Manifest) -> list[str]:
    """The parts in which the two describe different work."""
    keys = kind_of(first).identity if kind_of(first) == kind_of(second) else ["kind"]
    return [key.replace("_", " ") for key in keys if first.get(key) != second.get(key)]

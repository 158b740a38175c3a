"""The record of a submitted batch, which outlives the process that submitted it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from earcore.core.errors import StoreError, explaining
from earcore.core.files import read_text, replacing


@dataclass
class BatchJob:
    path: Path
    file_id: str
    submitted: float
    parameters: dict[str, Any]
    """Those that all its requests hold."""
    most_cost: float
    keys: list[str]
    """Its requests' `custom_id`s: their keys in the answer store."""
    batch_id: str | None = None
    """None until the service has confirmed the batch, which may exist all the same."""
    added: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By key, what some of them hold besides: the fields that ask for log-probabilities."""

    def save(self) -> None:
        record = {name: value for name, value in asdict(self).items() if name != "path"}
        with replacing(self.path) as draft:
            draft.write_text(json.dumps(record), "utf-8")

    def forget(self) -> None:
        self.path.unlink(missing_ok=True)

    @classmethod
    def all_in(cls, folder: Path) -> list[Self]:
        with explaining(
            f"a record in {folder} is damaged", ValueError, TypeError, raising=StoreError
        ):
            return [cls(p, **json.loads(read_text(p))) for p in sorted(folder.glob("*.json"))]

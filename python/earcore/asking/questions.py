"""One model's prompts, set against the answer store."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from earcore.asking.store import Store, digest, reply_key
from earcore.models.protocol import Model, Options, Question, Replies, Reply
from earcore.schema import STATUS

# Prompts become Python objects only this many at a time, which keeps memory flat.
CHUNK = 1000

REPLY_SCHEMA: dict[str, Any] = {
    "reply": pl.String,
    "status": STATUS,
    "logprobs": pl.List(pl.Float64),
    "input_tokens": pl.Int64,
    "output_tokens": pl.Int64,
    "cost": pl.Float64,
    "served": pl.Categorical,
    "note": pl.Categorical,
}


@dataclass(frozen=True)
class Job:
    """A prompt is the opening and then a row's `sentence`, asked once for the row's `repeat`."""

    opening: str
    probes: pl.DataFrame
    options: Options


class Questions:
    """Iterates over the distinct questions that the store cannot answer yet."""

    def __init__(self, model: Model, jobs: Sequence[Job], store: Store) -> None:
        self.model, self._jobs, self._store = model, jobs, store
        self._keys = [self._keys_of(job) for job in jobs]
        self._is_new = pl.concat(self._keys).is_first_distinct()
        self.total = int(self._is_new.sum())
        self.missing = self.total
        self.stored_cost = 0.0
        self.failure: str | None = None
        """Why the last prompt that failed got no reply."""
        name, uncounted = hashlib.sha256(), model.tariff.most("") if model.tariff else 0
        for _, rows in self._chunks():
            name.update(b"".join(rows["key"]))
            stored = store.get(rows["key"].to_list()).values()
            self.missing -= len(stored)
            self.stored_cost += sum(uncounted if r.cost is None else r.cost for r in stored)
        self.name = name.hexdigest()[:32]

    def _keys_of(self, job: Job) -> pl.Series:
        identity = digest(self.model.identity(job.options))
        chunks = (
            pl.Series([reply_key(identity, i, job.opening + text) for i, text in rows.rows()])
            for rows in job.probes["repeat", "sentence"].iter_slices(CHUNK)
        )
        return pl.concat([pl.Series(dtype=pl.Binary), *chunks])

    def _chunks(self) -> Iterator[tuple[Job, pl.DataFrame]]:
        start = 0
        for job, keys in zip(self._jobs, self._keys, strict=True):
            is_new, start = self._is_new.slice(start, len(keys)), start + len(keys)
            rows = job.probes.select("sentence", key=keys, is_new=is_new)
            for chunk in rows.iter_slices(CHUNK):
                yield job, chunk.filter("is_new")

    def __iter__(self) -> Iterator[Question]:
        for job, rows in self._chunks():
            keys = rows["key"].to_list()
            stored = self._store.get(keys)
            for key, sentence in zip(keys, rows["sentence"], strict=True):
                if key not in stored:
                    yield Question(key, job.opening + sentence, job.options)

    def receive(self, replies: Replies) -> None:
        for _, reply in replies:
            if reply.stop == "error":
                self.failure = reply.note
        self._store.put([(key, reply) for key, reply in replies if reply.stop != "error"])

    def replies(self) -> list[pl.DataFrame]:
        """For each job, a row of REPLY_SCHEMA for each of its probes."""
        absent = Reply(None, "error", note=self.failure)

        def read(keys: list[bytes]) -> pl.DataFrame:
            stored = self._store.get(keys)
            rows = [tuple(stored.get(key, absent)) for key in keys]
            return pl.DataFrame(rows, REPLY_SCHEMA, orient="row")

        return [
            pl.concat(
                read(keys[at : at + CHUNK].to_list()) for at in range(0, len(keys) or 1, CHUNK)
            )
            for keys in self._keys
        ]

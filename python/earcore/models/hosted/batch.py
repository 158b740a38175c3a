"""Asking through the Batch API, without ever submitting a prompt that a batch already holds."""

import json
import time
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from earcore.core.errors import ModelError
from earcore.core.files import read_text, replacing
from earcore.core.progress import tell
from earcore.models.budget import Budget
from earcore.models.hosted.chat import Chat, Failure
from earcore.models.hosted.form import Parameters
from earcore.models.hosted.jobs import BatchJob
from earcore.models.protocol import Deliver, Reply, Request
from earcore.models.requests import CHUNK
from earcore.models.settings import Settings
from earcore.models.store import cache_folder, digest, holding

if TYPE_CHECKING:
    from openai.types import Batch

    from earcore.models.hosted.service import BatchService

MOST_REQUESTS, MOST_BYTES = 50_000, 200_000_000
MOST_TRIES = 3
FIRST_POLL, LONGEST_POLL = 0.2, 60


@dataclass
class _File:
    keys: list[str] = field(default_factory=list)
    content: bytearray = field(default_factory=bytearray)
    most_cost: float = 0
    added: dict[str, Parameters] = field(default_factory=dict)


class Batches:
    def __init__(self, chat: Chat, settings: Settings) -> None:
        self._chat, self._settings = chat, settings
        self._name = digest(chat.identity).hex()
        self._folder = cache_folder() / "batches" / self._name
        self._lessons = self._folder / "learnt.txt"
        """A rejected batch may have taken a day, so what it taught outlives the command."""
        self._jobs: dict[str, BatchJob] = {}
        """Those that this run waits for, by file id."""
        self._failures: Counter[str] = Counter()
        # The service caps the tokens in its queue, and says so only by failing a batch.
        self._most_requests, self._is_queue_full = MOST_REQUESTS, False
        self._unaffordable: float | None = None

    @cached_property
    def _service(self) -> "BatchService":
        # The SDK takes a second to import, which a live run is spared.
        from earcore.models.hosted.service import BatchService

        return BatchService(self._chat, self._settings)

    def start(self, requests: Iterable[Request], budget: Budget) -> None:
        """Take up the jobs on record that hold some of the requests, and submit the others."""
        if not (self._settings["batch"] or any(self._folder.glob("*.json"))):
            return
        with holding(self._name):
            if self._lessons.exists():
                self._chat.form.learnt.update(read_text(self._lessons).splitlines())
            recorded = [job for job in BatchJob.all_in(self._folder) if self._service.exists(job)]
            holders = {key: job for job in recorded for key in job.keys}
            for request in requests:
                job = holders.get(request.key.hex())
                if job and job.file_id not in self._jobs:
                    self._jobs[job.file_id] = job
                    budget.committed += job.most_cost
            if self._settings["batch"]:
                self._submit((q for q in requests if q.key.hex() not in holders), budget)

    def finish(self, requests: Iterable[Request], deliver: Deliver, budget: Budget) -> None:
        """Collect the started jobs, and submit again what failed or had to wait."""
        if not self._jobs:
            self.start(requests, budget)
        while self._jobs:
            ids = ", ".join(str(job.batch_id) for job in self._jobs.values())
            tell(f"Waiting for {ids}. You may stop: the same command collects the replies later.")
            is_alone, pause = len(self._jobs) == 1, FIRST_POLL
            while self._collect_finished(deliver, budget, is_alone):
                time.sleep(pause)
                pause = min(LONGEST_POLL, 1.5 * pause)
            self.start(requests, budget)
        if self._unaffordable is not None:
            raise budget.exhausted(self._unaffordable)

    def _submit(self, requests: Iterable[Request], budget: Budget) -> None:
        wanted = (q for q in requests if self._failures[q.key.hex()] < MOST_TRIES)
        shared = self._chat.form.parameters()
        for file in self._files(wanted, budget):
            path = self._folder / f"{uuid.uuid4().hex}.json"
            file_id = self._service.upload(bytes(file.content))
            job = BatchJob(
                path, file_id, time.time(), shared, file.most_cost, file.keys, added=file.added
            )
            self._service.create(job)
            self._jobs[file_id] = job

    def _files(self, requests: Iterable[Request], budget: Budget) -> Iterator[_File]:
        """The files that the service's limits and the budget allow."""
        file, shared, self._unaffordable = _File(), self._chat.form.parameters(), None
        for request in requests:
            key, most = request.key.hex(), self._chat.pricing(True).most(request.prompt)
            sent = self._chat.form.parameters(request.options)
            head = {"custom_id": key, "method": "POST", "url": "/v1/chat/completions"}
            line = json.dumps(head | {"body": self._chat.body(request.prompt, sent)}) + "\n"
            is_full = len(file.keys) == self._most_requests
            if file.keys and (is_full or len(file.content) + len(line) > MOST_BYTES):
                yield file
                if self._is_queue_full:
                    return
                file = _File()
            if not budget.reserve(most):
                self._unaffordable = most
                break
            file.keys.append(key)
            file.content += line.encode()
            file.most_cost += most
            if sent != shared:
                file.added[key] = {name: sent[name] for name in sent.keys() - shared.keys()}
        if file.keys:
            yield file

    def _collect_finished(self, deliver: Deliver, budget: Budget, is_alone: bool) -> bool:
        """Returns whether some job is still running."""
        for job in list(self._jobs.values()):
            batch = self._service.retrieve(job)
            if batch.status not in ("completed", "failed", "expired", "cancelled"):
                continue
            error = self._collect(job, batch, deliver, budget)
            # Only now, with its replies in the store, may the job's prompts be submitted again.
            with holding(self._name):
                if learnt := self._chat.form.learnt:
                    with replacing(self._lessons) as draft:
                        draft.write_text("\n".join(sorted(learnt)), "utf-8")
                job.forget()
            del self._jobs[job.file_id]
            faults = (batch.errors.data or []) if batch.errors else []
            if any(fault.code == "token_limit_exceeded" for fault in faults) and len(job.keys) > 1:
                self._is_queue_full = True
                self._most_requests = len(job.keys) // (2 if is_alone else 1)
            elif error:
                raise error
            elif batch.status in ("failed", "cancelled"):
                cause = self._chat.explain(f": {faults[0].message}") if faults else ""
                raise ModelError(
                    f"the batch {batch.id} has the status {batch.status}{cause}; "
                    "repeating the command submits what is still missing"
                )
        return bool(self._jobs)

    def _collect(
        self, job: BatchJob, batch: "Batch", deliver: Deliver, budget: Budget
    ) -> ModelError | None:
        """Deliver every reply, even after a row that must stop the run, and return that error."""
        unanswered = dict.fromkeys(job.keys, f"the batch {batch.id} gave no reply")
        errors: list[ModelError] = []
        for file_id in filter(None, [batch.output_file_id, batch.error_file_id]):
            rows = self._service.rows(file_id, job)
            replies = self._replies(job, rows, unanswered, errors, budget)
            while some := list(islice(replies, CHUNK)):
                deliver(some)
        budget.committed -= job.most_cost
        for key, cause in unanswered.items() if batch.status != "failed" else ():
            self._failures[key] += 1
            if self._failures[key] >= MOST_TRIES:
                deliver([(bytes.fromhex(key), Reply(None, "error", note=cause))])
        if unanswered and not errors and batch.status == "completed":
            cause = next(iter(unanswered.values()))
            tell(f"{len(unanswered):,} requests of {batch.id} failed: {cause}")
        return errors[0] if errors else None

    def _replies(
        self,
        job: BatchJob,
        rows: Iterable[dict[str, Any]],
        unanswered: dict[str, str],
        errors: list[ModelError],
        budget: Budget,
    ) -> Iterator[tuple[bytes, Reply]]:
        """The rows' replies. Why the other rows have none goes into `unanswered` or `errors`."""
        pricing = self._chat.pricing(True)
        for row in rows:
            if (key := str(row.get("custom_id"))) not in unanswered:
                continue
            response: Any = row.get("response") or {"status_code": 500, "body": row}
            sent = job.parameters | job.added.get(key, {})
            try:
                outcome = self._chat.read(
                    response.get("status_code", 500), {}, response.get("body"), sent, pricing
                )
            except ModelError as error:
                errors[:] = [error]
                continue
            cost = outcome.cost
            budget.committed += job.most_cost / len(job.keys) if cost is None else cost
            if not isinstance(outcome, Failure):
                del unanswered[key]
                yield bytes.fromhex(key), outcome
            elif outcome.remedy == "adapted":
                del unanswered[key]
            else:
                unanswered[key] = outcome.cause
                self._failures[key] += MOST_TRIES * (outcome.remedy in ("shorten", "give up"))

"""The Batch API's calls, through the openai SDK."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx2
import openai
from openai.types import Batch

from earcore.core.errors import ModelError
from earcore.models.hosted.chat import Chat
from earcore.models.hosted.jobs import BatchJob
from earcore.models.settings import Settings

# How long after a request to create it a batch may still be missing from the service's list.
SETTLING_SECONDS = 15
MOST_CREATES = 3
# What any request needs. The SDK adds more from the environment, which is meant for OpenAI alone.
_PLAIN_HEADERS = ("host", "accept", "user-agent", "content-", "transfer-", "connection")


class BatchService:
    def __init__(self, chat: Chat, settings: Settings) -> None:
        self._chat = chat
        self._client = openai.OpenAI(
            api_key="unused",
            base_url=chat.endpoint.url,
            timeout=settings["timeout"],
            max_retries=settings["retries"],
            http_client=httpx2.Client(
                event_hooks={"request": [self._sign]},
                limits=httpx2.Limits(max_keepalive_connections=0),
            ),
        )

    def _sign(self, request: httpx2.Request) -> None:
        for name in [name for name in request.headers if not name.startswith(_PLAIN_HEADERS)]:
            del request.headers[name]
        request.headers.update(self._chat.endpoint.headers)

    def upload(self, content: bytes) -> str:
        with self._calling("upload a batch"):
            return self._client.files.create(file=("earcore.jsonl", content), purpose="batch").id

    def create(self, job: BatchJob) -> None:
        """The SDK must not retry this: a request whose answer was lost has started a paid job."""
        once = self._client.with_options(max_retries=0).batches
        with self._calling("create a batch"):
            for tries_left in reversed(range(MOST_CREATES)):
                job.submitted = time.time()
                job.save()
                try:
                    job.batch_id = once.create(
                        input_file_id=job.file_id,
                        endpoint="/v1/chat/completions",
                        completion_window="24h",
                    ).id
                except (openai.APIError, ValueError, AttributeError) as error:
                    status = getattr(error, "status_code", 500)
                    if 400 <= status < 500 and status not in (408, 409, 429):
                        job.forget()
                        raise
                    if self.exists(job):
                        return
                    if not tries_left:
                        raise
                else:
                    job.save()
                    return

    def exists(self, job: BatchJob) -> bool:
        """Settle whether the job's batch was created, and forget the job if it was not."""
        while job.batch_id is None:
            is_settled = abs(time.time() - job.submitted) > SETTLING_SECONDS
            with self._calling("list the batches"):
                for batch in self._client.batches.list(limit=100):
                    if batch.input_file_id == job.file_id:
                        job.batch_id = batch.id
                        job.save()
                        return True
            if is_settled:
                job.forget()
                return False
            time.sleep(SETTLING_SECONDS / 10)
        return True

    def retrieve(self, job: BatchJob) -> Batch:
        with self._calling(f"find {job.batch_id} (to give it up, delete {job.path})"):
            batch = self._client.batches.retrieve(str(job.batch_id))
            return Batch.model_validate(batch)

    def rows(self, batch: Batch, job: BatchJob) -> Iterator[dict[str, Any]]:
        """The lines of the output file and of the error file."""
        for file_id in filter(None, [batch.output_file_id, batch.error_file_id]):
            with self._calling(f"download {file_id} (to give it up, delete {job.path})"):
                lines = self._client.files.content(file_id).content.splitlines()
            for line in lines:
                # A damaged line leaves its prompt unanswered, and so to be asked again.
                with suppress(ValueError):
                    yield json.loads(line)

    @contextmanager
    def _calling(self, doing: str) -> Iterator[None]:
        try:
            yield
        # The SDK hands back a body that is no JSON as it is, without the expected fields.
        except (openai.OpenAIError, httpx2.HTTPError, ValueError, AttributeError) as error:
            cause = self._chat.explain(str(error))
            raise ModelError(f"cannot {doing} at {self._chat.endpoint.url}: {cause}") from None

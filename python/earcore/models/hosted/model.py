"""`openai:NAME`: a chat model at OpenAI, or on any server that speaks its API."""

from collections.abc import Iterable

from earcore.models.budget import Budget
from earcore.models.hosted import extra_fields
from earcore.models.hosted.batch import Batches
from earcore.models.hosted.chat import Chat
from earcore.models.hosted.endpoint import find_endpoint
from earcore.models.hosted.live import ask_live
from earcore.models.protocol import Deliver, Model, Options, Request
from earcore.models.requests import Requests
from earcore.models.settings import Settings


class HostedModel(Model):
    takes = (
        *("base_url", "api_key_env", "temperature", "max_tokens", "generate", "batch", "price"),
        *("concurrency", "requests_per_minute", "tokens_per_minute", "timeout", "retries"),
        *extra_fields.SETTINGS,
    )
    retries_blank_replies = True

    def __init__(self, name: str, settings: Settings) -> None:
        self._settings = settings
        self._chat = Chat(find_endpoint(settings), name, settings)
        self._batches = Batches(self._chat, settings)
        self.description = self._chat.description
        self.pricing = self._chat.pricing(settings["batch"])

    def identity(self, options: Options) -> object:
        return self._chat.identity

    def start(self, requests: Iterable[Request], budget: Budget) -> None:
        self._chat.endpoint.require_key()
        if self._takes_batches:
            self._batches.start(requests, budget)

    def ask(self, requests: Iterable[Request], deliver: Deliver, budget: Budget) -> None:
        if self._takes_batches:
            self._batches.finish(requests, deliver, budget)
        if not self._settings["batch"]:
            has_answered = isinstance(requests, Requests) and requests.missing < requests.total
            ask_live(
                self._chat, self._settings, requests, deliver, budget, has_answered=has_answered
            )

    @property
    def _takes_batches(self) -> bool:
        """A live run too collects paid batches that hold its prompts, if it can store them."""
        return self._settings["batch"] or self.is_stored

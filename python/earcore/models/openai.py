"""`openai:NAME`: a chat model at OpenAI, or on any server that speaks its API."""

from collections.abc import Iterable

from earcore.asking.costs import Budget
from earcore.hosted.batch import Batches
from earcore.hosted.chat import Chat
from earcore.hosted.endpoint import find_endpoint
from earcore.hosted.live import ask_live
from earcore.models import methods
from earcore.models.protocol import Deliver, Model, Options, Question
from earcore.settings import Settings


class HostedModel(Model):
    method = methods.TEXT_GENERATED

    def __init__(self, name: str, settings: Settings) -> None:
        self._settings = settings
        self._chat = Chat(find_endpoint(settings), name, settings)
        self._batches = Batches(self._chat, settings)
        self.description = self._chat.description
        self.tariff = self._chat.tariff(settings.batch)

    def identity(self, options: Options) -> object:
        return self._chat.identity

    def start(self, questions: Iterable[Question], budget: Budget) -> None:
        self._chat.endpoint.require_key()
        self._batches.start(questions, budget)

    def ask(self, questions: Iterable[Question], deliver: Deliver, budget: Budget) -> None:
        # A live run too collects the batches that hold its prompts, since they are paid for.
        self._batches.finish(questions, deliver, budget)
        if not self._settings.batch:
            ask_live(self._chat, self._settings, questions, deliver, budget)

"""Asking many prompts at once, with the one policy for retries and for giving up."""

import asyncio
import random
from collections import deque
from collections.abc import Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass

from earcore.core.errors import ModelError, first_line
from earcore.models.budget import Budget, likely_tokens
from earcore.models.hosted.chat import Chat, Failure
from earcore.models.hosted.connection import NETWORK_ERRORS, Connection, is_unsent
from earcore.models.hosted.pacing import Rate, Window
from earcore.models.protocol import Deliver, Reply, Request
from earcore.models.settings import Settings

FIRST_BACKOFF, LONGEST_BACKOFF = 0.25, 30
# The first request goes alone for this long, so that a wrong key or parameter fails only once.
PILOT_SECONDS = 1
# Requests in flight are paid for, so a run that stops gives them this long to land.
GRACE_SECONDS = 1
MOST_UNREACHED = 3
MOST_FAILED_IN_A_ROW = 20
MOST_EMPTY_AT_FIRST = 5


def ask_live(
    chat: Chat, settings: Settings, requests: Iterable[Request], deliver: Deliver, budget: Budget
) -> None:
    calls = _Calls(chat, settings, deliver, budget)
    # A thread of its own lets the caller's event loop, as in Jupyter, be running already.
    loop = asyncio.new_event_loop()
    runner = asyncio.Runner(loop_factory=lambda: loop)

    def run() -> None:
        with runner:
            runner.run(calls.run(requests))

    with ThreadPoolExecutor(1) as thread:
        finished = thread.submit(run)
        try:
            # Windows delivers Ctrl-C only between waits.
            while not wait([finished], timeout=0.2).done:
                pass
        except BaseException:
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(calls.stop)
            raise
        finished.result()


@dataclass(slots=True)
class _Call:
    request: Request
    most_cost: float
    failures: int = 0


class _Calls:
    def __init__(self, chat: Chat, settings: Settings, deliver: Deliver, budget: Budget) -> None:
        self._chat, self._settings, self._deliver, self._budget = chat, settings, deliver, budget
        self._pricing = chat.pricing(False)
        self._window = Window(settings["concurrency"])
        self._request_rate = Rate(settings["requests_per_minute"])
        self._token_rate = Rate(settings["tokens_per_minute"])
        self._due: deque[_Call] = deque()
        self._flying: set[asyncio.Task[None]] = set()
        self._arrived: list[tuple[bytes, Reply]] = []
        self._resting = 0
        self._changed = asyncio.Event()
        self._dispatcher: asyncio.Task[None] | None = None
        self._error: BaseException | None = None
        self._is_piloting, self._has_reached, self._has_text = True, False, False
        self._replies = self._output_tokens = self._failed_in_a_row = 0

    async def run(self, requests: Iterable[Request]) -> None:
        self._connection = Connection(self._chat.endpoint, self._settings["timeout"])
        self._dispatcher = asyncio.create_task(self._dispatch(requests))
        try:
            with suppress(asyncio.CancelledError):
                await self._dispatcher
        finally:
            if self._flying:
                await asyncio.wait(self._flying, timeout=GRACE_SECONDS)
            for task in self._flying:
                task.cancel()
            await asyncio.gather(*self._flying, return_exceptions=True)
            await self._connection.close()
        if self._error:
            raise self._error

    def stop(self) -> None:
        if self._dispatcher:
            self._dispatcher.cancel()

    async def _dispatch(self, requests: Iterable[Request]) -> None:
        asyncio.get_running_loop().call_later(PILOT_SECONDS, self._end_pilot)
        fresh = iter(requests)
        while True:
            room = (1 if self._is_piloting else int(self._window.size)) - len(self._flying)
            # A call that waits for its retry keeps its place, so that new ones wait too.
            if not self._due and room > self._resting and (request := next(fresh, None)):
                self._due.append(_Call(request, self._pricing.most(request.prompt)))
            if self._due and room > 0 and self._budget.reserve(self._due[0].most_cost):
                await self._launch(self._due.popleft())
            elif self._flying or self._resting:
                self._changed.clear()
                await self._changed.wait()
            elif self._due:
                raise self._budget.exhausted(self._due[0].most_cost)
            else:
                return

    def _end_pilot(self) -> None:
        self._is_piloting = False
        self._changed.set()

    async def _launch(self, call: _Call) -> None:
        tokens = likely_tokens(call.request.prompt) + self._output_tokens / (self._replies or 1)
        await self._request_rate.take(1)
        await self._token_rate.take(tokens)
        self._spawn(self._attempt(call, tokens))

    def _spawn(self, attempt: Coroutine[None, None, None]) -> None:
        def landed(task: asyncio.Task[None]) -> None:
            self._flying.discard(task)
            self._changed.set()
            if not task.cancelled() and (error := task.exception()):
                self._error = self._error or error
                self.stop()

        task = asyncio.create_task(attempt)
        self._flying.add(task)
        task.add_done_callback(landed)

    async def _attempt(self, call: _Call, booked_tokens: float) -> None:
        outcome = await self._send(call)
        if isinstance(outcome, Failure):
            self._budget.committed -= 0 if outcome.may_be_billed else call.most_cost
            self._fail(call, outcome)
            return
        await self._save(call.request.key, outcome)
        if outcome.cost is not None:
            self._budget.committed += outcome.cost - call.most_cost
        if outcome.input_tokens is not None and outcome.output_tokens is not None:
            self._token_rate.correct(outcome.input_tokens + outcome.output_tokens - booked_tokens)
            self._output_tokens += outcome.output_tokens
        self._window.widen()
        self._is_piloting, self._failed_in_a_row = False, 0
        self._replies += 1
        self._has_text |= bool(outcome.text) or outcome.stop != "truncated"
        if self._replies >= MOST_EMPTY_AT_FIRST and not self._has_text:
            raise ModelError(
                f"the first replies each used all {self._pricing.max_tokens:,} tokens before "
                "saying anything; raise the limit with --max-tokens"
            )

    async def _save(self, key: bytes, reply: Reply) -> None:
        """Save it together with others that arrive at once, before the next request is sent."""
        self._arrived.append((key, reply))
        try:
            await asyncio.sleep(0)
        finally:
            if arrived := self._arrived:
                self._arrived = []
                self._deliver(arrived)

    async def _send(self, call: _Call) -> Reply | Failure:
        chat, sent = self._chat, self._chat.parameters
        try:
            response = await self._connection.post(chat.body(call.request.prompt))
        except NETWORK_ERRORS as error:
            if isinstance(error, TimeoutError) and not is_unsent(error):
                cause = f"{chat.endpoint.url} did not answer within {self._settings['timeout']:g} s"
                return Failure(cause, "slow down", may_be_billed=True)
            cause = f"cannot reach {chat.endpoint.url}: {chat.clean(first_line(error))}"
            if not self._has_reached and call.failures >= MOST_UNREACHED and is_unsent(error):
                raise ModelError(cause) from None
            return Failure(cause, "retry", may_be_billed=not is_unsent(error))
        self._has_reached = True
        return chat.read(*response, sent, self._pricing)

    def _fail(self, call: _Call, failure: Failure) -> None:
        if failure.remedy == "adapted":
            self._due.append(call)
            return
        if failure.remedy == "slow down":
            self._window.narrow()
        if failure.remedy == "give up" or call.failures >= self._settings["retries"]:
            self._deliver([(call.request.key, Reply(None, "error", note=failure.cause))])
            self._failed_in_a_row += 1
            if self._failed_in_a_row >= MOST_FAILED_IN_A_ROW:
                self.stop()
            return
        backoff = min(LONGEST_BACKOFF, FIRST_BACKOFF * 2 ** min(call.failures, 10))
        seconds = (failure.wait or backoff) * random.uniform(1, 1.25)
        call.failures += 1
        self._resting += 1
        asyncio.get_running_loop().call_later(seconds, self._wake, call)

    def _wake(self, call: _Call) -> None:
        self._resting -= 1
        self._due.append(call)
        self._changed.set()

"""Chat requests, and what each response means. Live calls and batches share both."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, Literal

from earcore.core.errors import ModelError
from earcore.models.budget import Pricing
from earcore.models.hosted.endpoint import Endpoint
from earcore.models.hosted.prices import list_price
from earcore.models.protocol import Reply
from earcore.models.settings import Settings

# Room for a reasoning model to think, and still within a context of 4,096.
DEFAULT_MAX_TOKENS = 3072
LONGEST_WAIT = 300

_FILTERED = ("content_filter", "content_policy_violation", "invalid_prompt")
_STOPS: dict[str, Literal["truncated", "refused"]] = {
    "length": "truncated",
    "content_filter": "refused",
}

Parameters = dict[str, Any]


@dataclass(frozen=True)
class Failure:
    """A request without a reply. What no retry can mend for any prompt is raised instead."""

    cause: str
    remedy: Literal["retry", "slow down", "adapted", "give up"]
    wait: float | None = None
    may_be_billed: bool = False


class Chat:
    def __init__(self, endpoint: Endpoint, model: str, settings: Settings) -> None:
        self.endpoint, self._model, self._price = endpoint, model, settings["price"]
        self._wanted: Parameters = {
            "temperature": float(settings["temperature"]),
            "max_tokens": settings["max_tokens"] or DEFAULT_MAX_TOKENS,
        }
        self.parameters = self._wanted
        self.description: dict[str, object] = {"base_url": endpoint.url, **self._wanted}
        self.identity = ["openai", model, self.description]
        self.pricing = cache(self._pricing)

    def _pricing(self, batch: bool) -> Pricing:
        price, source = self._price, "the price given"
        if price is None:
            price, source = list_price(self.endpoint.url, self._model, batch)
        return Pricing(price, source, self._wanted["max_tokens"], bool(self.endpoint.key))

    def body(self, prompt: str) -> dict[str, Any]:
        messages = [{"role": "user", "content": prompt}]
        return {"model": self._model, "messages": messages, **self.parameters}

    def read(
        self, status: int, headers: Mapping[str, str], body: Any, sent: Parameters, pricing: Pricing
    ) -> Reply | Failure:
        """`body` is the response's JSON, or its text if it is none."""
        if status == 200:
            with suppress(LookupError, TypeError, AttributeError, ValueError):
                return self._reply(body, sent, pricing)
        error = body.get("error") or body if isinstance(body, dict) else body
        if not isinstance(error, dict):
            error = {"message": error}
        # Gateways report their upstream's failure inside a 200.
        if status == 200 and isinstance(error.get("code"), int):
            status = error["code"]
        return self._failure(status, headers, error, sent)

    def _reply(self, body: Any, sent: Parameters, pricing: Pricing) -> Reply:
        choice = body["choices"][0]
        message, finish = choice["message"], choice.get("finish_reason")
        if finish == "error":
            raise ValueError
        text, refusal = message.get("content") or "", message.get("refusal")
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        usage = body.get("usage") or {}
        tokens: Any = usage.get("prompt_tokens"), usage.get("completion_tokens")
        is_counted = all(isinstance(n, int) and 0 <= n < 2**31 for n in tokens)
        if is_counted:
            # Some services count reasoning in the total alone.
            tokens = tokens[0], max(tokens[1], (usage.get("total_tokens") or 0) - tokens[0])
        return Reply(
            self.clean(text or refusal or ""),
            "refused" if refusal else _STOPS.get(finish),
            input_tokens=tokens[0] if is_counted else None,
            output_tokens=tokens[1] if is_counted else None,
            cost=pricing.cost(*tokens) if is_counted else None,
            served=self.clean(body.get("model") or "") or None,
            note=self._changes(sent),
        )

    def _failure(
        self, status: int, headers: Mapping[str, str], error: dict[str, Any], sent: Parameters
    ) -> Reply | Failure:
        message = self.explain(str(error.get("message") or error.get("detail") or "no reply"))
        cause = f"{self.endpoint.url} answered {status}: {message}"
        codes = error.get("code"), error.get("type")
        if any(code in _FILTERED for code in codes):
            return Reply("", "refused", None, 0, 0, 0.0)
        if status in (400, 422) and self._adapt(f"{error.get('param')} {message}", sent):
            return Failure(cause, "adapted")
        is_passing = status in (200, 408, 409, 429) or status >= 500
        is_passing = {"true": True, "false": False}.get(
            headers.get("x-should-retry", ""), is_passing
        )
        is_about_us = status in (401, 402, 403, 404, 405, 407) or 300 <= status < 400
        if {"insufficient_quota", "model_not_found"} & set(map(str, codes)) or (
            is_about_us and not is_passing
        ):
            raise ModelError(cause + self._advice(status))
        wait = _told_to_wait(headers)
        if is_passing and wait and wait > LONGEST_WAIT:
            raise ModelError(f"{cause}; it asks to wait {wait:,.0f} s, so repeat the command then")
        if not is_passing:
            return Failure(cause, "give up")
        return Failure(cause, "slow down" if status in (429, 503) else "retry", wait, status == 200)

    def _adapt(self, complaint: str, sent: Parameters) -> bool:
        """Change the parameter that the service names. True if sending again may now succeed."""
        adapted = dict(self.parameters)
        if "temperature" in complaint:
            adapted.pop("temperature", None)
        if "max_tokens" in complaint and "max_tokens" in adapted:
            adapted["max_completion_tokens"] = adapted.pop("max_tokens")
        self.parameters = adapted
        return adapted != sent and ("temperature" in complaint or "max_tokens" in complaint)

    def _changes(self, sent: Parameters) -> str | None:
        changes = {"temperature": "no temperature", "max_tokens": "max_completion_tokens"}
        return " and ".join(text for name, text in changes.items() if name not in sent) or None

    def _advice(self, status: int) -> str:
        if status in (401, 403) and not self.endpoint.key:
            return "; no key was sent, so name the variable that holds one with --api-key-env"
        if status == 404 and not self.endpoint.url.endswith("/v1"):
            return "; most base URLs end in /v1"
        return ""

    def explain(self, message: str) -> str:
        """A service's error message, fit to show."""
        # OpenAI quotes both ends of a wrong key, with stars between them.
        return re.sub(r"\S*\*{4}\S*", "[key]", " ".join(self.clean(message).split())[:400])

    def clean(self, text: str) -> str:
        """Without the key, and without the half characters that JSON allows."""
        return self.endpoint.redact(text.encode(errors="replace").decode())


def _told_to_wait(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None

"""Where requests go, and which key may go with them."""

import os
import re
from dataclasses import dataclass, field

import httpx2

from earcore.core.errors import InputError
from earcore.models.settings import Settings

OPENAI = "https://api.openai.com/v1"
# Anything shorter is a placeholder such as `EMPTY`, and may well be a word of a reply.
SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Endpoint:
    url: str
    key: str = field(repr=False)
    account: dict[str, str] = field(repr=False)
    """The headers that say whom to bill."""

    @property
    def is_openai(self) -> bool:
        return _is_openai(self.url)

    @property
    def headers(self) -> dict[str, str]:
        return self.account | ({"Authorization": f"Bearer {self.key}"} if self.key else {})

    def require_key(self) -> None:
        if self.url == OPENAI and not self.key:
            raise InputError("set OPENAI_API_KEY, or name another server with --base-url")

    def redact(self, text: str) -> str:
        """Servers may echo the key, and so every text from one passes through here."""
        return text.replace(self.key, "[key]") if len(self.key) >= SHORTEST_SECRET else text


def find_endpoint(settings: Settings) -> Endpoint:
    own = os.environ.get("OPENAI_BASE_URL", "").strip()
    url = _tidy(settings["base_url"] or own or OPENAI)
    is_trusted = _is_openai(url) or (bool(own) and url == _tidy(own))
    variable = settings["api_key_env"] or ("OPENAI_API_KEY" if is_trusted else "")
    if variable == "OPENAI_API_KEY" and not is_trusted:
        raise InputError(f"OPENAI_API_KEY goes only to OpenAI or OPENAI_BASE_URL, not to {url}")
    key = os.environ.get(variable, "").strip()
    # Neither message repeats what was given, which may be the key itself.
    if settings["api_key_env"] and not key:
        raise InputError("--api-key-env must be the name of an environment variable that is set")
    if not re.fullmatch("[!-~]*", key):
        raise InputError(f"{variable} holds a space or another character that no key has")
    names = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
    account = {h: os.environ[name] for h, name in names.items() if is_trusted and os.getenv(name)}
    return Endpoint(url, key, account)


def _is_openai(url: str) -> bool:
    return re.match(r"https://(\w+\.)?api\.openai\.com(/|$)", url) is not None


def _tidy(base_url: str) -> str:
    problem = "the base URL must look like http://localhost:8000/v1"
    try:
        url = httpx2.URL(str(base_url).strip())
    except httpx2.InvalidURL:
        raise InputError(problem) from None
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError(problem)
    if url.userinfo or url.query or url.fragment:
        raise InputError(f"{problem}, with no password or query; give a key with --api-key-env")
    return str(url).rstrip("/").removesuffix("/chat/completions")

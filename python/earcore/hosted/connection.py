"""Sending one request."""

import asyncio
import json
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
from httpx_aiohttp.httpx2.transport import AiohttpTransport

from earcore.errors import ModelError, explaining
from earcore.hosted.endpoint import Endpoint

NETWORK_ERRORS = (httpx2.RequestError, aiohttp.ClientError, OSError)
CONNECT_SECONDS = 20


def is_unsent(error: BaseException) -> bool:
    """Whether the request failed before the server could have read it."""
    never_connected = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)
    return isinstance(error, httpx2.ProxyError) or isinstance(error.__cause__, never_connected)


class Connection:
    """httpx requests, handed straight to its aiohttp transport.

    httpx's own pool collapses under load, and its client spends an eighth of a call on cookies,
    redirects and authentication, of which we want none.
    """

    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._url, self._timeout = httpx2.URL(f"{endpoint.url}/chat/completions"), timeout
        headers = {"Content-Type": "application/json", "User-Agent": "earcore"}
        self._headers = httpx2.Headers(headers | endpoint.headers)
        doing = "cannot use the proxy or CA settings"
        with explaining(doing, OSError, ValueError, raising=ModelError):
            # Most servers close an idle connection after five seconds.
            limits = httpx2.Limits(max_connections=None, keepalive_expiry=4)
            self._transport = AiohttpTransport(limits=limits, proxy=_proxy_for(self._url))

    async def post(self, body: object) -> tuple[int, httpx2.Headers, Any]:
        """The status, the headers and the JSON, or the text if it is none."""
        content = json.dumps(body).encode()
        request = httpx2.Request("POST", self._url, headers=self._headers, content=content)
        request.extensions = {"timeout": {"connect": CONNECT_SECONDS}}
        async with asyncio.timeout(self._timeout):
            response = await self._transport.handle_async_request(request)
            await response.aread()
        try:
            return response.status_code, response.headers, json.loads(response.content)
        except (ValueError, RecursionError):
            return response.status_code, response.headers, response.text

    async def close(self) -> None:
        await self._transport.aclose()


def _proxy_for(url: httpx2.URL) -> httpx2.Proxy | None:
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode()):
        return None
    return httpx2.Proxy(proxy if "://" in proxy else f"http://{proxy}")

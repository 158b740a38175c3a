"""Sending one request."""

import asyncio
import json
import ssl
from contextlib import aclosing
from typing import Any, cast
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
            proxy = _proxy_for(self._url)
            # Loading the certificates takes as long as a hundred calls.
            is_plain = self._url.scheme == "http" and proxy is None
            verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if is_plain else True
            self._transport = AiohttpTransport(verify, limits=limits, proxy=proxy)

    async def post(self, body: object) -> tuple[int, httpx2.Headers, Any]:
        """The status, the headers and the JSON, or the text if it is none."""
        # Given a stream, httpx leaves the host and the length to aiohttp, and saves the time.
        stream = httpx2.ByteStream(json.dumps(body).encode())
        request = httpx2.Request("POST", self._url, headers=self._headers, stream=stream)
        request.read()
        request.extensions = {"timeout": {"connect": CONNECT_SECONDS}}
        async with asyncio.timeout(self._timeout):
            response = await self._transport.handle_async_request(request)
            content = await _content(response)
        try:
            return response.status_code, response.headers, json.loads(content)
        except (ValueError, RecursionError):
            return response.status_code, response.headers, content.decode(errors="replace")

    async def close(self) -> None:
        await self._transport.aclose()


async def _content(response: httpx2.Response) -> bytes:
    """httpx's decoders take a tenth of a call, even where there is nothing to decode."""
    if "content-encoding" in response.headers:
        return await response.aread()
    async with aclosing(cast(httpx2.AsyncByteStream, response.stream)) as chunks:
        return b"".join([chunk async for chunk in chunks])


def _proxy_for(url: httpx2.URL) -> httpx2.Proxy | None:
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode()):
        return None
    return httpx2.Proxy(proxy if "://" in proxy else f"http://{proxy}")

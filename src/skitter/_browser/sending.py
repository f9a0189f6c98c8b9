"""Sending one of a page's requests through the crawl, with its cookies and to the end of its redirects."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable
from typing import Protocol

from playwright.async_api import Request

from skitter._browser.answers import ALLOW_ORIGIN, Answer, answer_of
from skitter._browser.cookies import CookieMirror
from skitter._browser.imports import with_absolute_imports
from skitter._model import http
from skitter._model.http import HttpRequest, Response
from skitter._model.reasons import PageError, Reason
from skitter._model.urls import origin_of, resolve
from skitter._settings.settings import Settings

AT_ONCE = 4
# Headers that Skitter sets itself, whatever the browser sent.
_OURS = re.compile(
    r"host|cookie|user-agent|from|accept-encoding|content-length|connection|sec-ch-.*|proxy-.*"
)

OnLeave = Callable[[str | None], None]


class Network(Protocol):
    """Sends one page's requests under the rules of the crawl."""

    async def send(self, call: HttpRequest) -> Response: ...

    async def admit(self, call: HttpRequest) -> bool:
        """Check a request that the caller will make itself, fill in its addresses, and wait for its turn."""

    def clock(self) -> float:
        """Seconds that stand still while bodies wait for --max-bandwidth."""

    def longest_wait(self) -> float:
        """The seconds that the pace may hold one request back."""


class Sender:
    """For the page at `url`, which is `trusted` if it gets the user's headers."""

    def __init__(
        self, url: str, trusted: bool, network: Network, cookies: CookieMirror, settings: Settings
    ) -> None:
        # Of the document that is shown, which steps may have changed.
        self.address = url
        self.has_ended = False
        self._url = url
        self._trusted = trusted
        self._network = network
        self._cookies = cookies
        self._settings = settings
        self._slots = asyncio.Semaphore(AT_ONCE)

    async def fetch(self, request: Request, on_leave: OnLeave | None = None) -> Answer | None:
        """With `on_leave`, a redirect to another URL is not followed, but told to that."""
        url, response = await self.exchange(request, on_leave)
        if response.fault:
            return None
        first = resolve(self._url, request.url) or url
        answer = self._readable(request, response, origin_of(url) != origin_of(first))
        if answer and url != first and request.resource_type == "script":
            return answer._replace(body=with_absolute_imports(answer.body, url))
        return answer

    async def exchange(
        self, request: Request, on_leave: OnLeave | None = None, is_document: bool = False
    ) -> tuple[str, Response]:
        """Follows redirects to the last URL itself, since Chromium's next hop would not be intercepted."""
        url = first = resolve(self._url, request.url)
        method, body = request.method, request.post_data_buffer
        headers = {k: v for k, v in request.headers.items() if v.isprintable() and not _OURS.fullmatch(k)}
        for _ in range(self._settings.max_redirects + 1):
            if url is None:
                return request.url, Response(fault=Reason.BAD_REDIRECT if first else Reason.BAD_URL)
            call = HttpRequest(url, [], False, method, self._lines(url, headers), body)
            response = await self._send(call, is_document)
            if response.fault or response.status not in http.REDIRECTS:
                return url, response
            target = resolve(url, http.location(response.head))
            if on_leave and target != first:
                on_leave(target)
                break
            if method == "POST" and response.status < 307:
                method, body = "GET", None
                headers.pop("content-type", None)
            if target and origin_of(target) != origin_of(url):
                headers.pop("authorization", None)
                headers["origin"] = origin_of(self.address)
            url = target
        return request.url, Response(fault=Reason.TOO_MANY_REDIRECTS)

    def _lines(self, url: str, headers: dict[str, str]) -> tuple[str, ...]:
        """On the seed's origin, the user's own headers beat the browser's."""
        own = self._settings.header if self._trusted and origin_of(url) == origin_of(self._url) else ()
        taken = {line.partition(":")[0].lower() for line in own} - {"content-type"}
        return tuple(f"{name}: {value}" for name, value in headers.items() if name not in taken)

    async def _send(self, call: HttpRequest, is_document: bool) -> Response:
        async with self._slots:
            if self.has_ended:
                return Response(fault=Reason.RENDER)
            await self._cookies.to_jar()
            response = await self._network.send(call)
        if (is_document or http.header(response.head, "set-cookie")) and not self.has_ended:
            await self._cookies.to_tab(call.url, call.trusted)
        return response

    def _readable(self, request: Request, response: Response, crossed: bool) -> Answer | None:
        try:
            answer = answer_of(response.status, response.head, response.body, self._settings.max_size)
        except PageError:
            return None
        # Chromium did not see the redirect to another origin, and so cannot apply CORS to it.
        is_shared = answer.headers[ALLOW_ORIGIN] in ("*", origin_of(self.address))
        is_read = request.resource_type in ("xhr", "fetch", "document")
        return None if (crossed and is_read and not is_shared) or not 200 <= answer.status < 600 else answer

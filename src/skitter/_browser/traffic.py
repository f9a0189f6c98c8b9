"""All that one page asks of the network: answered from what is in hand, sent by the crawl, or refused."""

from __future__ import annotations

import asyncio
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import inf
from time import monotonic
from typing import Protocol

from playwright.async_api import Error, Page, Request, Route, WebSocketRoute

from skitter._browser.assets import Answer, Assets
from skitter._browser.captures import Captures
from skitter._browser.cookies import CookieMirror
from skitter._browser.imports import with_absolute_imports
from skitter._browser.sockets import Relay
from skitter._model import http
from skitter._model.codings import decode_body
from skitter._model.http import HttpRequest, Response
from skitter._model.reasons import PageError, Reason, told
from skitter._model.urls import origin_of, resolve
from skitter._net.client import Client
from skitter._policy.render_policy import takes_pictures

MOST_REQUESTS, MOST_SOCKETS, MOST_RELOADS = 500, 8, 2
# For each step.
_MOST_NAVIGATIONS = 20
_AT_ONCE = 4
# A request that is out for longer is a long poll, and one that is repeated more often is a short one.
_LONG_POLL, _REPEATS = 20.0, 3
# How long a new WebSocket's first message is waited for.
_GREETING = 2.0
_BUILDING = frozenset({"script", "xhr", "fetch"})
_NEEDED = _BUILDING | {"stylesheet"}
_PICTURED = _NEEDED | {"image", "font", "media", "document"}
_SHARED = frozenset({"script", "stylesheet", "image", "font"})
_OURS = re.compile(
    r"host|cookie|user-agent|from|accept-encoding|content-length|connection|sec-ch-.*|proxy-.*"
)
_WITHHELD = re.compile(
    r"content-(?:encoding|length|disposition)|transfer-encoding|connection|set-cookie|refresh|link|alt-svc"
    r"|location|clear-site-data|strict-transport-security|report-to|nel|cross-origin-opener-policy"
)
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CACHE_BUSTER = re.compile(r"\d{10,}")
_SHOWN = re.compile(r"(?i)\s*(?:$|text/(?:html|plain|xml)|application/(?:xhtml\+xml|xml|json))")
_ALLOW_ORIGIN = "access-control-allow-origin"


class Network(Protocol):
    """Sends one page's requests under the rules of the crawl."""

    async def send(self, call: HttpRequest) -> Response: ...

    async def admit(self, call: HttpRequest) -> bool:
        """Check a request that the caller will make itself, fill in its addresses, and wait for its turn."""

    def turn(self) -> float:
        """The seconds that the pace may hold one request back."""


def answer_of(status: int, head: bytes, body: bytes, limit: int) -> Answer:
    headers = {
        name: value
        for name, value in http.headers(head).items()
        if _TOKEN.fullmatch(name) and value.isprintable() and not _WITHHELD.fullmatch(name)
    }
    # Playwright would fill in a missing one, and so let any page read any origin.
    headers.setdefault(_ALLOW_ORIGIN, "https://nobody.invalid")
    return Answer(status, headers, decode_body(body, http.Head(head).coding, limit))


def _document_of(response: Response, limit: int) -> Answer:
    if response.fault or not 200 <= response.status < 300:
        raise PageError(response.fault or Reason.HTTP_STATUS, response.detail or "")
    answer = answer_of(response.status, response.head, response.body, limit)
    if not _SHOWN.match(media_type := answer.headers.get("content-type", "")):
        raise PageError(Reason.RENDER, f"it is {media_type[:100]}, not a page")
    return answer


class Traffic:
    _page: Page
    _cookies: CookieMirror

    def __init__(
        self,
        url: str,
        document: Answer,
        trusted: bool,
        network: Network,
        client: Client,
        assets: Assets,
        crawls_links: bool,
    ) -> None:
        """`crawls_links` says whether the crawl will follow this page's links."""
        self.url = url
        self.crawls_links = crawls_links
        self.captures = Captures(client.settings)
        # When the latest step began, and why the page that it led to cannot be shown.
        self.step_at: float | None = None
        self.dead_end: str | None = None
        # The documents that steps have led to.
        self.navigations = 0
        # Where the page tried to send the browser.
        self.onward: str | None = None
        # The first script or data that the page asked for and did not get.
        self.missed: str | None = None
        self.heard_at = -inf
        self._document = document
        self._trusted = trusted
        self._network = network
        self.client = client
        self._settings = client.settings
        self._assets = assets
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._asked: Counter[int] = Counter()
        self._awaited: dict[object, float] = {}
        self._relays: list[Relay] = []
        self._wanted = _PICTURED if takes_pictures(client.settings) else _NEEDED
        # Of the document that is shown, which steps may have changed.
        self._address = url
        self._follows_links = False
        self._navigating: set[object] = set()
        # The end of a step's redirects, until the browser asks for it.
        self._arrival: Answer | None = None
        self._loads = self._requests = self._step_navigations = 0
        self._deadline = inf
        self._ended = False

    def again(self) -> Traffic:
        return Traffic(
            self.url,
            self._document,
            self._trusted,
            self._network,
            self.client,
            self._assets,
            self.crawls_links,
        )

    async def begin(self, page: Page, cookies: CookieMirror) -> None:
        self._page, self._cookies = page, cookies
        self._deadline = monotonic() + self._settings.timeout
        await cookies.to_tab(self.url, self._trusted)

    def begin_step(self, follows_links: bool = True) -> None:
        """A step has a page's time and requests anew, and may take the tab to another document."""
        self.step_at, self._follows_links = monotonic(), follows_links
        self._deadline = self.step_at + self._settings.timeout
        self.onward = self.missed = None
        self._step_navigations = 0
        self._asked.clear()

    def extend(self, seconds: float) -> None:
        self._deadline += seconds

    def end(self) -> None:
        self._ended = True
        for relay in self._relays:
            relay.close()

    @property
    def is_waiting(self) -> bool:
        now = monotonic()
        return (
            self.is_navigating
            or self._arrival is not None
            or any(now < until for until in self._awaited.values())
            or any(now < relay.asked_at + _GREETING for relay in self._relays)
        )

    @property
    def is_navigating(self) -> bool:
        return bool(self._navigating)

    @property
    def is_unanswered(self) -> bool:
        return bool(self._awaited)

    @property
    def is_overdue(self) -> bool:
        return monotonic() > self._deadline and not self._navigating

    async def answer(self, route: Route) -> None:
        request = route.request
        if request.is_navigation_request() and not self._is_in_frame(request):
            answer = await self._navigate(request)
        else:
            answer = await self._load(request)
        if answer is None:
            # Any other error would put an error page in the place of ours.
            await route.abort("aborted")
        else:
            await route.fulfill(status=answer.status, headers=answer.headers, body=answer.body)

    async def connect(self, route: WebSocketRoute) -> None:
        url = resolve(self.url, "http" + route.url.removeprefix("ws"))
        if url is None or len(self._relays) >= MOST_SOCKETS:
            await route.close()
            return
        relay = Relay(route, self.client)
        self._relays.append(relay)
        call = HttpRequest(url, [], headers=(f"Origin: {origin_of(self._address)}",))
        with self._awaiting(True):
            await self._cookies.to_jar()
            if not (await self._network.admit(call) and await relay.open(call)):
                await route.close(code=1006)

    def _is_in_frame(self, request: Request) -> bool:
        with suppress(Error):
            return request.frame.page is self._page and request.frame.parent_frame is not None
        return False

    async def _navigate(self, request: Request) -> Answer | None:
        """Until a step, only the page itself is loaded. Any other is left to the frontier and its scope."""
        try:
            if request.frame is not self._page.main_frame:
                return None
        except Error:  # A pop-up has no frame yet.
            return None
        if self.step_at is not None and (self._follows_links or self._arrival or request.method == "POST"):
            return await self._follow(request)
        if request.method != "GET":
            return None
        target = resolve(self.url, request.url, True)
        if self._loads and target and target.partition("#")[0] != self.url.partition("#")[0]:
            self.onward = self.onward or target
            return None
        self._loads += 1
        if self._loads == 1:
            return self._document
        if self._loads > 1 + MOST_RELOADS:
            return None
        with self._awaiting(True):
            answer = await self._fetch(request, leaves=True)
        return answer if answer and answer.status == 200 else None

    async def _follow(self, request: Request) -> Answer | None:
        """A document that a step asked for."""
        if arrival := self._arrival:
            self._arrival, self.heard_at = None, monotonic()
            return arrival
        self._step_navigations += 1
        if self._step_navigations > _MOST_NAVIGATIONS:
            self.dead_end = f"it leads through more than {_MOST_NAVIGATIONS} pages"
            return None
        self._navigating.add(request)
        try:
            with self._awaiting(True):
                url, response = await self._exchange(request)
        finally:
            self._navigating.remove(request)
        if response.status in (204, 205):
            return None
        try:
            answer = _document_of(response, self._settings.max_size)
        except PageError as error:
            # The query may hold what was typed.
            self.dead_end = told(url.partition("?")[0], error.reason, response.status, error.detail)
            return None
        self.navigations, self._address = self.navigations + 1, url
        if url == resolve(self.url, request.url):
            return answer
        # Chromium must be at the address that the document came from, or it would give it the wrong origin.
        self._arrival = answer
        target = json.dumps(url).replace("<", "\\u003c")
        return Answer(
            200, {"content-type": "text/html"}, f"<script>location.replace({target})</script>".encode()
        )

    async def _load(self, request: Request) -> Answer | None:
        kind, method = request.resource_type, request.method
        # A worker's script, and what it imports, are "other".
        if kind not in self._wanted and not (kind == "other" and re.search(r"\.m?js(?:$|\?)", request.url)):
            return None
        if method not in ("GET", "HEAD", "POST") or self._asked.total() >= MOST_REQUESTS:
            return None
        likeness = hash((_CACHE_BUSTER.sub("", request.url), request.post_data_buffer))
        self._asked[likeness] += 1
        place = self._requests = self._requests + 1
        is_data = kind in ("xhr", "fetch")
        if is_data and self._asked[likeness] == 1:
            self.captures.expect(request.url)
        with self._awaiting(self._asked[likeness] <= _REPEATS):
            if kind in _SHARED and method == "GET":
                asker = request.headers.get("origin", "")
                answer = await self._assets.get(request.url, asker, lambda: self._fetch(request))
            else:
                answer = await self._fetch(request)
        if answer and is_data:
            self.captures.offer(place, request.url, answer, self.step_at is not None)
        if kind in _BUILDING and not self.missed and (answer is None or answer.status >= 400):
            fate = f"answers {answer.status}" if answer else "could not be loaded"
            # A query that a script wrote may hold a key.
            self.missed = f"{request.url.partition('?')[0][:200]} {fate}"
        return answer

    @contextmanager
    def _awaiting(self, matters: bool) -> Iterator[None]:
        """Time that goes on keeping the pace does not count against the page."""
        token, turn = object(), self._network.turn()
        if matters:
            self._awaited[token] = monotonic() + _LONG_POLL + turn * (len(self._awaited) + _AT_ONCE)
            self._deadline += turn
        try:
            yield
        finally:
            if self._awaited.pop(token, None):
                self.heard_at = monotonic()

    async def _fetch(self, request: Request, leaves: bool = False) -> Answer | None:
        url, response = await self._exchange(request, leaves)
        if response.fault:
            return None
        first = resolve(self.url, request.url) or url
        answer = self._readable(request, response, origin_of(url) != origin_of(first))
        if answer and url != first and request.resource_type == "script":
            return answer._replace(body=with_absolute_imports(answer.body, url))
        return answer

    async def _exchange(self, request: Request, leaves: bool = False) -> tuple[str, Response]:
        """Follows redirects to the last URL itself, since Chromium's next hop would not be intercepted."""
        url = first = resolve(self.url, request.url)
        method, body = request.method, request.post_data_buffer
        headers = {k: v for k, v in request.headers.items() if v.isprintable() and not _OURS.fullmatch(k)}
        for _ in range(self._settings.max_redirects + 1):
            if url is None:
                return request.url, Response(fault=Reason.BAD_REDIRECT if first else Reason.BAD_URL)
            call = HttpRequest(url, [], False, method, self._lines(url, headers), body)
            response = await self._send(call, request in self._navigating)
            if response.fault or response.status not in http.REDIRECTS:
                return url, response
            target = resolve(url, http.location(response.head))
            if leaves and target != first:
                self.onward = self.onward or target
                break
            if method == "POST" and response.status < 307:
                method, body = "GET", None
                headers.pop("content-type", None)
            if target and origin_of(target) != origin_of(url):
                headers.pop("authorization", None)
                headers["origin"] = origin_of(self._address)
            url = target
        return request.url, Response(fault=Reason.TOO_MANY_REDIRECTS)

    def _lines(self, url: str, headers: dict[str, str]) -> tuple[str, ...]:
        """On the seed's origin, the user's own headers beat the browser's."""
        own = self._settings.header if self._trusted and origin_of(url) == origin_of(self.url) else ()
        taken = {line.partition(":")[0].lower() for line in own} - {"content-type"}
        return tuple(f"{name}: {value}" for name, value in headers.items() if name not in taken)

    async def _send(self, call: HttpRequest, is_document: bool) -> Response:
        async with self._slots:
            if self._ended:
                return Response(fault=Reason.RENDER)
            await self._cookies.to_jar()
            response = await self._network.send(call)
        if (is_document or http.header(response.head, "set-cookie")) and not self._ended:
            await self._cookies.to_tab(call.url, call.trusted)
        return response

    def _readable(self, request: Request, response: Response, crossed: bool) -> Answer | None:
        try:
            answer = answer_of(response.status, response.head, response.body, self._settings.max_size)
        except PageError:
            return None
        # Chromium did not see the redirect to another origin, and so cannot apply CORS to it.
        is_shared = answer.headers[_ALLOW_ORIGIN] in ("*", origin_of(self._address))
        is_read = request.resource_type in ("xhr", "fetch", "document")
        return None if (crossed and is_read and not is_shared) or not 200 <= answer.status < 600 else answer

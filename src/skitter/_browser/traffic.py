"""All that one page asks of the network: answered from what is in hand, sent by the crawl, or refused."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import inf
from time import monotonic

from playwright.async_api import Error, Page, Request, Route, WebSocketRoute

from skitter._browser.answers import Answer, document_of
from skitter._browser.assets import Assets
from skitter._browser.captures import Captures
from skitter._browser.cookies import CookieMirror
from skitter._browser.sending import AT_ONCE, Network, Sender
from skitter._browser.sockets import Relay
from skitter._model.http import HttpRequest
from skitter._model.reasons import PageError, told
from skitter._model.urls import origin_of, resolve
from skitter._net.client import Client
from skitter._policy.render_policy import takes_pictures

MOST_REQUESTS, MOST_SOCKETS, MOST_RELOADS = 500, 8, 2
# For each step.
_MOST_NAVIGATIONS = 20
# A request that is out for longer is a long poll, and one that is repeated more often is a short one.
_LONG_POLL, _REPEATS = 20.0, 3
# How long a new WebSocket's first message is waited for.
_GREETING = 2.0
# Types of resource: what builds a page, what is loaded without and with pictures, and what pages share.
_BUILDING = frozenset({"script", "xhr", "fetch"})
_NEEDED = _BUILDING | {"stylesheet"}
_PICTURED = _NEEDED | {"image", "font", "media", "document"}
_SHARED = frozenset({"script", "stylesheet", "image", "font"})
_CACHE_BUSTER = re.compile(r"\d{10,}")


class Traffic:
    # Set by `begin`.
    _page: Page
    _sender: Sender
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
        self._asked: Counter[int] = Counter()
        # These times and the deadline are by the network's clock.
        self._awaited: dict[object, float] = {}
        self._relays: list[Relay] = []
        self._wanted = _PICTURED if takes_pictures(client.settings) else _NEEDED
        self._follows_links = False
        self._navigating: set[object] = set()
        # The end of a step's redirects, until the browser asks for it.
        self._arrival: Answer | None = None
        self._loads = self._requests = self._step_navigations = 0
        self._deadline = inf

    def again(self) -> Traffic:
        """A fresh one, for a second try in another tab."""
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
        self._sender = Sender(self.url, self._trusted, self._network, cookies, self._settings)
        self._deadline = self._network.clock() + self._settings.timeout
        await cookies.to_tab(self.url, self._trusted)

    def begin_step(self, follows_links: bool = True) -> None:
        """A step has a page's time and requests anew, and may take the tab to another document."""
        self.step_at, self._follows_links = monotonic(), follows_links
        self._deadline = self._network.clock() + self._settings.timeout
        self.onward = self.missed = None
        self._step_navigations = 0
        self._asked.clear()

    def extend(self, seconds: float) -> None:
        self._deadline += seconds

    def end(self) -> None:
        self._sender.has_ended = True
        for relay in self._relays:
            relay.close()

    @property
    def is_waiting(self) -> bool:
        now, on_network = monotonic(), self._network.clock()
        return (
            self.is_navigating
            or self._arrival is not None
            or any(on_network < until for until in self._awaited.values())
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
        return self._network.clock() > self._deadline and not self._navigating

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
        call = HttpRequest(url, [], headers=(f"Origin: {origin_of(self._sender.address)}",))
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
            self._note_onward(target)
            return None
        self._loads += 1
        if self._loads == 1:
            return self._document
        if self._loads > 1 + MOST_RELOADS:
            return None
        with self._awaiting(True):
            answer = await self._sender.fetch(request, self._note_onward)
        return answer if answer and answer.status == 200 else None

    def _note_onward(self, target: str | None) -> None:
        self.onward = self.onward or target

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
                url, response = await self._sender.exchange(request, is_document=True)
        finally:
            self._navigating.remove(request)
        if response.status in (204, 205):
            return None
        try:
            answer = document_of(response, self._settings.max_size)
        except PageError as error:
            # The query may hold what was typed.
            self.dead_end = told(url.partition("?")[0], error.reason, response.status, error.detail)
            return None
        self.navigations, self._sender.address = self.navigations + 1, url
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
                answer = await self._assets.get(request.url, asker, lambda: self._sender.fetch(request))
            else:
                answer = await self._sender.fetch(request)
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
        token, turn = object(), self._network.longest_wait()
        if matters:
            self._awaited[token] = self._network.clock() + _LONG_POLL + turn * (len(self._awaited) + AT_ONCE)
            self._deadline += turn
        try:
            yield
        finally:
            if self._awaited.pop(token, None):
                self.heard_at = monotonic()

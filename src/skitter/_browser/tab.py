"""One tab: load a page, wait until it is done, and read it."""

from __future__ import annotations

import asyncio
import logging
from contextlib import suppress
from time import monotonic
from typing import Any, NamedTuple

from playwright.async_api import Browser, Error, Page, Route, WebSocketRoute

from skitter._browser import scripts
from skitter._browser.cookies import CookieMirror
from skitter._browser.traffic import Traffic
from skitter._model.errors import UsageError
from skitter._model.reasons import PageError, Reason
from skitter._model.text import printable, redact, storable
from skitter._net.client import Client

log = logging.getLogger("skitter")

WIDTH, HEIGHT, TALLEST_PICTURE = 1280, 800, 16_000
MOST_SCROLLS = 100
# Seconds: without a change before a page is done; of endless change; for a selector or a stuck script.
QUIET, RESTLESS, PATIENCE = 0.3, 5.0, 30.0
# A page that leaves with less text than this was only a redirect.
_SIGNPOST = 200
_POLL = 0.075
_CLEARING = 3.0


class Rendered(NamedTuple):
    """With a `location`, the page did nothing but send the browser there.

    `lack` names a request that failed, if the page came out nearly empty.
    """

    html: bytes = b""
    picture: bytes | None = None
    location: str | None = None
    lack: str | None = None


class Tab:
    """Each has a browser context of its own, so that closing it ends all that its pages started."""

    def __init__(self, page: Page, client: Client) -> None:
        self.uses = 0
        self.client = client
        self._page = page
        self._settings = client.settings
        self._patience = min(PATIENCE, client.settings.timeout)
        self._cookies = CookieMirror(page.context, client)
        self._traffic: Traffic | None = None

    @classmethod
    async def open(cls, browser: Browser, client: Client) -> Tab:
        context = await browser.new_context(
            user_agent=client.agents[0],
            viewport={"width": WIDTH, "height": HEIGHT},
            service_workers="block",
            accept_downloads=False,
        )
        await context.add_init_script(scripts.PREPARE)
        tab = cls(await context.new_page(), client)
        await context.route("**/*", tab._route)
        await context.route_web_socket(lambda url: True, tab._route_socket)
        context.on("page", _close_popup)
        return tab

    async def render(self, traffic: Traffic) -> Rendered:
        self.uses += 1
        self._traffic = traffic
        try:
            await traffic.begin(self._page, self._cookies)
            return await self._read(traffic)
        except TimeoutError:
            raise PageError(
                Reason.RENDER, f"its scripts ran for {self._patience:g} s without a break"
            ) from None
        finally:
            self._traffic = None
            traffic.end()

    async def clear(self) -> bool:
        """Stop the page. False if the tab is of no more use."""
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(_CLEARING):
                await self._page.goto("about:blank")
                return True
        return False

    async def close(self) -> None:
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(_CLEARING):
                await self._page.context.close()

    async def _read(self, traffic: Traffic) -> Rendered:
        settings = self._settings
        try:
            await self._page.goto(traffic.url, wait_until="commit", timeout=PATIENCE * 1000)
        except Error as error:
            if "interrupted by another navigation" not in str(error):
                raise
        size = await self._settle(traffic, settings.wait_for)
        for _ in range(MOST_SCROLLS if settings.scroll else 0):
            await self._run(scripts.SCROLL, self._patience / 3)
            before, size = size, await self._settle(traffic, None, 2 * QUIET)
            if size == before or traffic.is_overdue:
                break
        onward = traffic.onward
        html, shown = await self._run(
            scripts.SERIALISE, [traffic.url, onward, settings.max_size], (object, int)
        )
        await self._cookies.to_jar()
        if onward and shown < _SIGNPOST:
            return Rendered(location=onward)
        if not isinstance(html, str):
            raise PageError(Reason.TOO_LARGE, f"more than {settings.max_size:,} bytes once rendered")
        picture = await self._picture() if settings.screenshots else None
        return Rendered(storable(html).encode(), picture, lack=traffic.missed if shown < _SIGNPOST else None)

    async def _settle(self, traffic: Traffic, selector: str | None, quiet: float = QUIET) -> str:
        """Wait until neither the network nor the page does anything more. Returns the page's size."""
        size, started = "", monotonic()
        changed_at = heard_at = started
        while True:
            latest, is_busy, matches = await self._run(scripts.PROBE, selector, (str, bool, object))
            if matches is None:
                raise UsageError(f"--wait-for: Chromium does not know the selector {selector!r}")
            now = monotonic()
            heard_at = now if traffic.is_waiting else max(heard_at, traffic.heard_at)
            if latest != size:
                size, changed_at = latest, now
            is_still = now - max(changed_at, heard_at) >= quiet and (traffic.onward or not is_busy)
            if (matches or traffic.onward) and (is_still or now - heard_at > RESTLESS):
                return size
            if traffic.is_overdue or (not matches and now - heard_at > self._patience):
                if not matches:
                    log.warning("%s: --wait-for never matched; kept as it is", printable(redact(traffic.url)))
                return size
            await asyncio.sleep(_POLL)

    async def _run(self, script: str, argument: Any = None, shape: tuple[type, ...] = ()) -> Any:
        """The page can tamper with what a script uses, so the answer must have the expected `shape`."""
        async with asyncio.timeout(self._patience):
            while True:
                try:
                    answer = await self._page.evaluate(script, argument)
                    break
                except Error as error:
                    # The page is reloading itself.
                    if "context was destroyed" not in str(error):
                        raise
        fits = isinstance(answer, list) and len(answer) == len(shape) and all(map(isinstance, answer, shape))
        if shape and not fits:
            raise PageError(Reason.RENDER, "its scripts keep the page from being read")
        return answer

    async def _picture(self) -> bytes:
        height = await self._run(scripts.HEIGHT)
        height = min(max(height, HEIGHT), TALLEST_PICTURE) if isinstance(height, int) else HEIGHT
        return await self._page.screenshot(
            full_page=True, clip={"x": 0, "y": 0, "width": WIDTH, "height": height}, timeout=PATIENCE * 1000
        )

    async def _route(self, route: Route) -> None:
        # The tab may close at any moment.
        with suppress(Error):
            await (self._traffic.answer(route) if self._traffic else route.abort("aborted"))

    async def _route_socket(self, route: WebSocketRoute) -> None:
        with suppress(Error):
            await (self._traffic.connect(route) if self._traffic else route.close())


async def _close_popup(page: Page) -> None:
    with suppress(Error):
        await page.close()

"""One tab, which loads one page after another."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from playwright.async_api import Browser, Error, Page, Route, WebSocketRoute

from skitter._browser import scripts
from skitter._browser.cookies import CookieMirror
from skitter._browser.live_page import PATIENCE, LivePage
from skitter._browser.reading import Rendered, read
from skitter._browser.traffic import Traffic
from skitter._model.reasons import PageError, Reason
from skitter._net.client import Client

DESKTOP, PHONE = (1280, 800), (390, 844)
_CLEARING = 3.0


class Tab:
    """Each has a browser context of its own, so that closing it ends all that its pages started."""

    def __init__(self, page: Page, client: Client) -> None:
        self.uses = 0
        self.client = client
        self._page = page
        self._cookies = CookieMirror(page.context, client)
        self._traffic: Traffic | None = None

    @classmethod
    async def open(cls, browser: Browser, client: Client) -> Tab:
        settings = client.settings
        asked = settings._screenshot.viewport if settings._screenshot else None
        width, height = asked or (PHONE if settings._mobile else DESKTOP)
        context = await browser.new_context(
            user_agent=client.agents[0],
            viewport={"width": width, "height": height},
            is_mobile=settings._mobile,
            has_touch=settings._mobile,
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
        live = LivePage(self._page, traffic)
        try:
            await traffic.begin(self._page, self._cookies)
            await self._load(traffic.url)
            rendered = await read(live)
            await self._cookies.to_jar()
            return rendered
        except TimeoutError:
            raise PageError(
                Reason.RENDER, f"its scripts ran for {live.patience:g} s without a break"
            ) from None
        finally:
            self._traffic = None
            traffic.end()

    async def clear(self) -> bool:
        """Stop the page. False if the tab is of no more use."""
        if self.client.settings.on_page:
            # It may have left handlers, routes or another viewport behind.
            return False
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(_CLEARING):
                await self._page.goto("about:blank")
                return True
        return False

    async def close(self) -> None:
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(_CLEARING):
                await self._page.context.close()

    async def _load(self, url: str) -> None:
        try:
            await self._page.goto(url, wait_until="commit", timeout=PATIENCE * 1000)
        except Error as error:
            if "interrupted by another navigation" not in str(error):
                raise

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

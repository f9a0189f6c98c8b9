"""The browser process and its bounded pool of tabs."""

from __future__ import annotations

import asyncio
import logging
import os
import signal
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from playwright.async_api import Browser, Error, Playwright, async_playwright

from skitter._browser.program import INSTALL, find_chromium
from skitter._browser.reading import Rendered
from skitter._browser.tab import Tab
from skitter._browser.traffic import Traffic
from skitter._model.errors import SkitterError
from skitter._model.reasons import PageError, Reason
from skitter._model.text import printable, redact
from skitter._net.client import Client
from skitter._settings.settings import Settings

log = logging.getLogger("skitter")

PAGES_PER_TAB = 50
_CLOSING = 1.0
# What escapes interception meets a proxy that does not exist, and no name or address resolves.
_NO_NETWORK = (
    "--proxy-server=http://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--no-pings",
)
_FEATURES_OFF = (
    # The address bar's pop-ups, which cost each tab a process even in a headless browser.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI",
    # This list replaces Playwright's, so it repeats what interception and quiet need from that.
    "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,AvoidCorsURLLoaderRestartOnRedirect,PaintHolding",
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,ThirdPartyStoragePartitioning",
    "AimEnabled,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch",
)


class Chromium:
    """It starts with the first page, and again after a crash. It ends when its pipe to us closes."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._starting: asyncio.Task[Playwright] | None = None
        self._launching: asyncio.Task[Browser] | None = None
        self._browser: Browser | None = None
        self._pid: int | None = None
        self._idle: list[Tab] = []
        self._chores: set[asyncio.Task[Any]] = set()
        self._tabs, self._second_try = asyncio.Semaphore(settings.tabs), asyncio.Lock()
        _ignore_stray_errors(asyncio.get_running_loop())

    async def render(self, traffic: Traffic) -> Rendered:
        """Raises PageError."""
        async with self._tabs:
            with suppress(Error):
                return await self._render(traffic)
            # Another page may have caused the crash. One at a time, the guilty page cannot fail the rest again.
            async with self._second_try:
                try:
                    return await self._render(traffic.again())
                except Error as error:
                    raise PageError(Reason.RENDER, _first_line(error)) from None

    def forget(self, client: Client) -> None:
        """Close the tabs of a crawl that has ended."""
        for tab in [tab for tab in self._idle if tab.client is client]:
            self._idle.remove(tab)
            self._in_background(tab.close())

    async def _render(self, traffic: Traffic) -> Rendered:
        browser = await self._running()
        tab = await self._tab_for(browser, traffic.client)
        try:
            rendered = await tab.render(traffic)
            is_reusable = tab.uses < PAGES_PER_TAB and await tab.clear() and browser is self._browser
        except (Error, PageError):
            await tab.close()
            raise
        except BaseException:
            self._in_background(tab.close())
            raise
        if is_reusable:
            self._idle.append(tab)
        if not is_reusable or len(self._idle) > self._settings.tabs:
            self._in_background((self._idle.pop(0) if is_reusable else tab).close())
        return rendered

    async def _tab_for(self, browser: Browser, client: Client) -> Tab:
        """A tab holds cookies and storage, so it serves one crawl only."""
        for tab in reversed(self._idle):
            if tab.client is client:
                self._idle.remove(tab)
                return tab
        opening = asyncio.create_task(Tab.open(browser, client))
        try:
            return await asyncio.shield(opening)
        except asyncio.CancelledError:
            self._in_background(_close_when_open(opening))
            raise

    def _in_background(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)

    async def _running(self) -> Browser:
        """The launch goes on if the crawl that began it is stopped."""
        is_up = self._browser is not None and self._browser.is_connected()
        if self._launching is None or (self._launching.done() and not is_up):
            self._launching = asyncio.create_task(self._start())
        return await asyncio.shield(self._launching)

    async def _start(self) -> Browser:
        self._idle.clear()
        self._browser = self._pid = None
        browser = await self._launch()
        session = await browser.new_browser_cdp_session()
        processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
        self._browser, self._pid = (
            browser,
            next(each["id"] for each in processes if each["type"] == "browser"),
        )
        return browser

    async def _launch(self) -> Browser:
        program, is_root = find_chromium(self._settings.browser), os.geteuid() == 0
        if self._starting is None:
            self._starting = asyncio.create_task(async_playwright().start())
            if is_root:
                log.warning("Chromium's sandbox is off, as it cannot run as root; crawl as another user")
        try:
            playwright = await asyncio.shield(self._starting)
            return await playwright.chromium.launch(
                executable_path=program,
                args=[*_NO_NETWORK, "--disable-features=" + ",".join(_FEATURES_OFF)],
                chromium_sandbox=not is_root,
                handle_sigint=False,
                timeout=60_000,
            )
        except Error as error:
            if not is_root and "sandboxing failed" in str(error).lower():
                hint = "install chromium-sandbox, or allow unprivileged user namespaces"
                raise SkitterError(f"{program} cannot start its sandbox", hint) from None
            raise SkitterError(f"cannot start {program}: {_first_line(error)}", INSTALL) from None

    async def close(self) -> None:
        if self._starting is None:
            return
        for task in filter(None, (self._launching, *self._chores)):
            task.cancel()
        if self._pid and self._browser and self._browser.is_connected():
            # There is nothing to save, and a polite end waits for pages that may never yield.
            with suppress(OSError):
                if (group := os.getpgid(self._pid)) != os.getpgrp():
                    os.killpg(group, signal.SIGKILL)
        with suppress(Error, TimeoutError, OSError):
            async with asyncio.timeout(2 * _CLOSING):
                await (await self._starting).stop()


async def _close_when_open(opening: asyncio.Task[Tab]) -> None:
    with suppress(Error):
        await (await opening).close()


def _first_line(error: Error) -> str:
    return printable(redact(str(error).partition("\n")[0])[:200])


def _ignore_stray_errors(loop: asyncio.AbstractEventLoop) -> None:
    """Calls to a closed tab leave errors that nobody awaits, and any stray error would end the crawl."""
    others = loop.get_exception_handler() or type(loop).default_exception_handler

    def handle(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        if not isinstance(context.get("exception"), Error):
            others(loop, context)

    loop.set_exception_handler(handle)

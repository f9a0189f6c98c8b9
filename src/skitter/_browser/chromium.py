"""The browser process and its bounded pool of tabs."""

from __future__ import annotations

import asyncio
import logging
import os
import signal
from contextlib import suppress
from typing import Any

from playwright.async_api import Browser, Error, Playwright, async_playwright

from skitter._browser.program import INSTALL, find_chromium
from skitter._browser.tab import Rendered, Tab
from skitter._browser.traffic import Traffic
from skitter._model.errors import SkitterError
from skitter._model.reasons import PageError, Reason
from skitter._model.text import printable, redact
from skitter._net.client import Client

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

    def __init__(self, client: Client) -> None:
        self._client = client
        self._starting: asyncio.Task[Playwright] | None = None
        self._browser: Browser | None = None
        self._pid: int | None = None
        self._idle: list[Tab] = []
        self._launching, self._second_try = asyncio.Lock(), asyncio.Lock()
        _ignore_stray_errors(asyncio.get_running_loop())

    async def render(self, traffic: Traffic) -> Rendered:
        """Raises PageError. The caller bounds how many run at once."""
        with suppress(Error):
            return await self._render(traffic)
        # Another page may have caused the crash. One at a time, the guilty page cannot fail the rest again.
        async with self._second_try:
            try:
                return await self._render(traffic.again())
            except Error as error:
                raise PageError(Reason.RENDER, _first_line(error)) from None

    async def _render(self, traffic: Traffic) -> Rendered:
        browser = await self._running()
        tab = self._idle.pop() if self._idle else await Tab.open(browser, self._client)
        try:
            rendered = await tab.render(traffic)
        except (Error, PageError):
            await tab.close()
            raise
        if tab.uses < PAGES_PER_TAB and await tab.clear() and browser is self._browser:
            self._idle.append(tab)
        else:
            await tab.close()
        return rendered

    async def _running(self) -> Browser:
        async with self._launching:
            if self._browser is None or not self._browser.is_connected():
                self._idle.clear()
                self._browser = self._pid = None
                self._browser = browser = await self._launch()
                session = await browser.new_browser_cdp_session()
                processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
                self._pid = next(each["id"] for each in processes if each["type"] == "browser")
            return self._browser

    async def _launch(self) -> Browser:
        program, is_root = find_chromium(self._client.settings.browser), os.geteuid() == 0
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
        if self._pid and self._browser and self._browser.is_connected():
            # There is nothing to save, and a polite end waits for pages that may never yield.
            with suppress(OSError):
                if (group := os.getpgid(self._pid)) != os.getpgrp():
                    os.killpg(group, signal.SIGKILL)
        with suppress(Error, TimeoutError, OSError):
            async with asyncio.timeout(2 * _CLOSING):
                await (await self._starting).stop()


def _first_line(error: Error) -> str:
    return printable(redact(str(error).partition("\n")[0])[:200])


def _ignore_stray_errors(loop: asyncio.AbstractEventLoop) -> None:
    """Calls to a closed tab leave errors that nobody awaits, and any stray error would end the crawl."""
    others = loop.get_exception_handler() or type(loop).default_exception_handler

    def handle(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        if not isinstance(context.get("exception"), Error):
            others(loop, context)

    loop.set_exception_handler(handle)

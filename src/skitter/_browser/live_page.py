"""The page that a tab shows: waiting until it is done, and reading it."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic
from typing import Any

from playwright.async_api import Error, Page

from skitter._browser import scripts
from skitter._browser.traffic import Traffic
from skitter._model.errors import UsageError
from skitter._model.reasons import PageError, Reason
from skitter._model.text import printable, redact, storable

log = logging.getLogger("skitter")

TALLEST_PICTURE, WIDEST_PICTURE = 16_000, 4096
MOST_SCROLLS = 100
# Seconds: without a change before a page is done; of endless change; for a selector or a stuck script.
QUIET, RESTLESS, PATIENCE = 0.3, 5.0, 30.0
# A timer that is due so many seconds after a step is waited for.
SOON = 2.5
POLL = 0.075


class LivePage:
    """A script that runs without a break makes any method raise TimeoutError."""

    def __init__(self, page: Page, traffic: Traffic) -> None:
        self.page = page
        self.traffic = traffic
        self.settings = traffic.client.settings
        self.patience = min(PATIENCE, self.settings.timeout)

    async def settle(self, selector: str | None = None, quiet: float = QUIET, soon: float = SOON) -> str:
        """Wait until neither the network nor the page does anything more. Returns the page's size."""
        traffic, size = self.traffic, ""
        changed_at = heard_at = monotonic()
        while True:
            since_step = None if traffic.step_at is None else monotonic() - traffic.step_at
            latest, is_busy, matches = await self.run(
                scripts.PROBE, [selector, since_step, soon], (str, bool, object)
            )
            if matches is None:
                raise UsageError(f"--wait-for: Chromium does not know the selector {selector!r}")
            now = monotonic()
            heard_at = now if traffic.is_waiting else max(heard_at, traffic.heard_at)
            if latest != size:
                size, changed_at = latest, now
            is_still = now - max(changed_at, heard_at) >= quiet and (traffic.onward or not is_busy)
            if (matches or traffic.onward) and (is_still or now - heard_at > RESTLESS):
                return size
            if traffic.is_overdue or (not matches and now - heard_at > self.patience):
                if not matches:
                    log.warning("%s: --wait-for never matched; kept as it is", printable(redact(traffic.url)))
                return size
            await asyncio.sleep(POLL)

    async def scroll_to_end(self, size: str) -> None:
        """Until the page, whose `size` is from `settle`, stops growing."""
        for _ in range(MOST_SCROLLS):
            await self.run(scripts.SCROLL, self.patience / 3)
            before, size = size, await self.settle(quiet=2 * QUIET)
            if size == before or self.traffic.is_overdue:
                break

    @asynccontextmanager
    async def patiently(self) -> AsyncIterator[None]:
        """Chromium runs no script while it waits for the next document, so that time does not count."""
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def extend() -> None:
            nonlocal timer
            if self.traffic.is_navigating and not timeout.expired():
                timeout.reschedule(loop.time() + self.patience)
            timer = loop.call_later(self.patience / 4, extend)

        async with asyncio.timeout(self.patience) as timeout:
            timer = loop.call_later(self.patience / 4, extend)
            try:
                yield
            finally:
                timer.cancel()

    async def run(
        self, script: str, argument: Any = None, shape: tuple[type, ...] = (), as_handle: bool = False
    ) -> Any:
        """The page can tamper with what a script uses, so the answer must have the expected `shape`."""
        evaluate = self.page.evaluate_handle if as_handle else self.page.evaluate
        async with self.patiently():
            while True:
                try:
                    answer = await evaluate(script, argument)
                    break
                except Error as error:
                    if not is_navigation(error):
                        raise
        fits = isinstance(answer, list) and len(answer) == len(shape) and all(map(isinstance, answer, shape))
        if shape and not fits:
            raise PageError(Reason.RENDER, "its scripts keep the page from being read")
        return answer

    async def html(self, onward: str | None = None) -> str:
        """With `onward`, the page gets a link to it."""
        limit = self.settings.max_size
        (html,) = await self.run(scripts.SERIALISE, [self.traffic.url, onward, limit], (object,))
        if not isinstance(html, str):
            raise PageError(Reason.TOO_LARGE, f"more than {limit:,} bytes once rendered")
        return storable(html)

    async def size(self) -> tuple[int, int]:
        """Its elements, and the characters that it shows."""
        elements, shown = await self.run(scripts.SIZE, None, (int, int))
        return elements, shown

    async def picture(self, full_page: bool = True, quality: int | None = None) -> bytes:
        """A PNG, or with a `quality` a JPEG."""
        options: dict[str, Any] = {"type": "jpeg", "quality": quality} if quality else {}
        if full_page:
            width, height = await self.run(scripts.EXTENT, None, (int, int))
            width, height = min(max(width, 1), WIDEST_PICTURE), min(max(height, 1), TALLEST_PICTURE)
            options["clip"] = {"x": 0, "y": 0, "width": width, "height": height}
        return await self.page.screenshot(full_page=full_page, timeout=PATIENCE * 1000, **options)


def is_navigation(error: Error) -> bool:
    """Whether a call failed only because another document took the page's place."""
    return "context was destroyed" in str(error) or "Cannot find context" in str(error)

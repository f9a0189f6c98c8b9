"""--click: pressing a button such as "Load more" until it has nothing more to give."""

from __future__ import annotations

import asyncio
from collections import Counter

from playwright.async_api import ElementHandle

from skitter._browser.elements import click, find
from skitter._browser.live_page import RESTLESS, LivePage
from skitter._browser.replaced_rows import Change, ReplacedRows
from skitter._browser.steps import StepRunner
from skitter._model.reasons import PageError, Reason

MOST_CLICKS = 100
# Seconds without a change before a button is taken to be gone, disabled or without effect for good.
_LAST_CHANCE = 1.0
# A clock or a counter changes the length of a page's text by less.
_FEW_CHARACTERS = 8


class Clicker:
    """For one page. With `leaves_links`, a click that leads to another URL gives the crawl a link instead."""

    def __init__(self, live: LivePage, runner: StepRunner, leaves_links: bool) -> None:
        self.losses: list[str] = []
        self.links: list[str] = []
        self.clicks: Counter[str] = Counter()
        self._live = live
        self._runner = runner
        self._leaves_links = leaves_links
        self._rows = ReplacedRows(live.settings.click, live.settings.each)
        # For each selector, how many of its first matches have had no effect.
        self._spent: Counter[str] = Counter()

    async def run(self) -> None:
        """Each click goes to the first selector that has a button, as one may bring another's."""
        may_come_back = False
        selectors = self._live.settings.click
        while selectors:
            for selector in selectors:
                async with self._runner.named(f"--click {selector}"):
                    if element := await self._next(selector):
                        may_come_back = await self._count_and_try(selector, element)
                        break
            else:
                if not may_come_back:
                    return
                may_come_back = False
                await self._linger()

    async def with_lost_rows(self, html: str) -> str:
        return await asyncio.to_thread(self._rows.restored, html) if self._rows.size else html

    async def _count_and_try(self, selector: str, element: ElementHandle) -> bool:
        self.clicks[selector] += 1
        has_effect = await self._try(selector, element)
        self._spent[selector] += not has_effect
        if self._rows.size > (limit := self._live.settings.max_size):
            raise PageError(Reason.TOO_LARGE, f"more than {limit:,} bytes of rows after --click")
        if not (has_effect and await self._next(selector)):
            self._tell_of_failure(selector)
        return has_effect

    async def _next(self, selector: str) -> ElementHandle | None:
        element = await find(self._live, selector, "enabled", self._spent[selector])
        if element and self.clicks[selector] >= MOST_CLICKS:
            self._warn(selector, f"stopped at the limit of {MOST_CLICKS} clicks, so more may be missing")
            return None
        return element

    async def _try(self, selector: str, element: ElementHandle) -> bool:
        """Click once. Returns whether another click is worth making."""
        live, traffic = self._live, self._live.traffic
        await self._look()
        before, captured = await live.size(), traffic.captures.count
        traffic.begin_step(follows_links=not self._leaves_links)
        if not await click(live, element):
            return True
        size = await live.settle()
        if live.settings.scroll:
            await live.scroll_to_end(size)
        for is_last_look in (False, True):
            if traffic.onward or traffic.dead_end:
                self.links += filter(None, [traffic.onward])
                traffic.onward = None
                return False
            change, after = await self._look(), await live.size()
            if change is Change.ROWS:
                # New rows bring new buttons.
                self._spent = Counter({selector: self._spent[selector]})
                return True
            if change is Change.TEXT:
                self._warn(selector, "replaces text that is not a list of rows; only its last state is kept")
            is_resized = after[0] != before[0] or abs(after[1] - before[1]) > _FEW_CHARACTERS
            if change is Change.BACK:
                return await self._reopen(selector) if after < before else False
            if is_resized or traffic.captures.count > captured:
                return True
            if not is_last_look:
                await self._linger()
        return False

    async def _reopen(self, selector: str) -> bool:
        """The element is a switch, and its second click has hidden what its first one showed."""
        if (element := await self._next(selector)) and await click(self._live, element):
            await self._live.settle()
        return False

    async def _look(self) -> Change:
        html = await self._live.html()
        return await asyncio.to_thread(self._rows.compare, html, self._live.page.url)

    async def _linger(self) -> None:
        await self._live.settle(quiet=_LAST_CHANCE, soon=RESTLESS)

    def _tell_of_failure(self, selector: str) -> None:
        traffic = self._live.traffic
        cause, traffic.dead_end = traffic.dead_end or traffic.missed, None
        if cause := cause or ("a request got no answer in time" if traffic.is_unanswered else None):
            self._warn(selector, f"may have stopped early: {cause}")

    def _warn(self, selector: str, words: str) -> None:
        if (line := f"--click {selector} {words}") not in self.losses:
            self.losses.append(line)

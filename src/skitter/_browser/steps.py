"""Carrying out steps on a page: the user's, and the service's actions."""

from __future__ import annotations

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, NamedTuple
from urllib.parse import unquote, unquote_plus

import msgspec
from playwright.async_api import ElementHandle, Error

from skitter._browser import scripts
from skitter._browser.elements import StepError, click, find
from skitter._browser.live_page import POLL, QUIET, LivePage, is_navigation
from skitter._model.reasons import PageError, Reason
from skitter._model.text import printable, redact, storable
from skitter._settings.steps import Step

# Seconds of silence after which a step gives up on the element that it is to act on.
_APPEARING = 5.0
_QUERY = re.compile(r"(https?://[^\s?#]*)[?#]\S*")
_PARAMETER = re.compile(r"""(?<=[?&;])([\w.%\[\]-]{1,100}+=)([^&"#\s<>]++)""")
_NEEDS_FUNCTION = re.compile("SyntaxError: (?:Illegal return statement|await is only valid)")


class File(NamedTuple):
    extension: str
    content: bytes


@dataclass
class Results:
    """What steps gave, in their order."""

    files: list[File] = field(default_factory=list)
    scrapes: list[dict[str, str]] = field(default_factory=list)
    returns: list[dict[str, Any]] = field(default_factory=list)


class StepRunner:
    """For one page. `may_wait` is the seconds that all its `wait` steps may take together."""

    def __init__(self, live: LivePage, may_wait: float) -> None:
        self.results = Results()
        self._live = live
        self._page = live.page
        self._may_wait = may_wait
        self._room = live.settings.max_size
        self._typed: list[str] = []
        self._passwords: set[str] = set()

    @asynccontextmanager
    async def named(self, name: object) -> AsyncIterator[None]:
        """What goes wrong meanwhile fails the page, under this name."""
        try:
            yield
        except (StepError, Error, TimeoutError) as error:
            if self._page.is_closed() or re.search("(?:Target|Page) crashed", str(error)):
                # Another page may be to blame, so this one gets its second try.
                raise Error("the tab crashed or was closed") from None
            cause = self._live.traffic.dead_end or str(error).partition("\n")[0]
            cause = cause or f"no answer from the page in {self._live.patience:g} s"
            for text in sorted(self._typed, key=len, reverse=True):
                cause = re.sub(rf"(?<![^\W_]){re.escape(text)}(?![^\W_])", "***", cause)
            cause = redact(_QUERY.sub(r"\1", cause))[:300]
            raise PageError(Reason.STEP, printable(f"{str(name)[:200]}: {cause}")) from None

    def masked(self, text: str) -> str:
        """A form that is sent by GET puts its password in the address, and so in links."""

        def mask(found: re.Match[str]) -> str:
            is_password = not self._passwords.isdisjoint((unquote(found[2]), unquote_plus(found[2])))
            return f"{found[1]}***" if is_password else found[0]

        return _PARAMETER.sub(mask, text) if self._passwords else text

    async def run(self, step: Step) -> None:
        live = self._live
        async with self.named(step):
            live.traffic.begin_step()
            if step.type == "screenshot":
                self.results.files.append(await self.screenshot(step))
            elif step.type == "pdf":
                await self._pdf(step)
            elif step.type == "scrape":
                html = self.masked(await live.html())
                self._take_room(len(html))
                self.results.scrapes.append({"url": self.masked(redact(self._page.url)), "html": html})
            else:
                await self._act(step)
                await live.settle(quiet=QUIET if step.type in ("wait", "write") else 2 * QUIET)
            if live.traffic.dead_end:
                raise StepError(live.traffic.dead_end)

    async def screenshot(self, step: Step) -> File:
        page, before = self._page, self._page.viewport_size
        is_resized = step.viewport and before and step.viewport != (before["width"], before["height"])
        if step.viewport and is_resized:
            await page.set_viewport_size({"width": step.viewport[0], "height": step.viewport[1]})
            await self._live.settle()
        picture = await self._live.picture(step.full_page, step.quality)
        if before and is_resized:
            await page.set_viewport_size(before)
        self._take_room(len(picture))
        return File("jpg" if step.quality else "png", picture)

    async def _act(self, step: Step) -> None:
        live = self._live
        if step.type == "wait":
            await self._wait(step)
        elif step.type == "click":
            while not await click(live, await self._element(step, "enabled", _APPEARING)):
                if live.traffic.is_overdue:
                    raise StepError("the element is replaced before it can be clicked")
        elif step.type == "write":
            await self._write(step.text)
        elif step.type == "press":
            async with live.patiently():
                await self._page.keyboard.press(step.key)
        elif step.type == "scroll":
            element = await self._element(step, "visible", _APPEARING) if step.selector else None
            await live.run(scripts.SCROLL_ONCE, [element, 1 if step.direction == "down" else -1])
        else:
            await self._execute(step.script)

    async def _wait(self, step: Step) -> None:
        if step.milliseconds is not None:
            await asyncio.sleep(step.milliseconds / 1000)
            self._live.traffic.extend(step.milliseconds / 1000)
            return
        started = monotonic()
        await self._element(step, "present", self._live.patience, started + self._may_wait)
        self._may_wait -= monotonic() - started

    async def _element(
        self, step: Step, state: str, silence: float, until: float = float("inf")
    ) -> ElementHandle:
        """Time in which the page waits for an answer is no `silence`."""
        live, heard_at = self._live, monotonic()
        assert step.selector is not None
        while not (element := await find(live, step.selector, state)):
            now = monotonic()
            heard_at = now if live.traffic.is_waiting else heard_at
            if now > min(heard_at + silence, until) or live.traffic.is_overdue:
                if await find(live, step.selector, "present"):
                    is_shown = await find(live, step.selector, "visible")
                    raise StepError(f"the element is {'disabled' if is_shown else 'hidden'}")
                raise StepError("no element matches")
            await asyncio.sleep(POLL)
        return element

    async def _write(self, text: str) -> None:
        self._typed += filter(None, [text.strip()])
        focused = await self._live.run(scripts.FOCUSED)
        if not focused:
            raise StepError("no field has the focus; click one first")
        if focused == "password":
            self._passwords.add(text.rstrip("\n"))
        for character in text:
            async with self._live.patiently():
                await self._page.keyboard.type(character)

    async def _execute(self, script: str) -> None:
        """An expression, statements, or the body of a function."""
        answer = None
        try:
            async with self._live.patiently():
                try:
                    handle = await self._page.evaluate_handle(script)
                except Error as error:
                    if not _NEEDS_FUNCTION.search(str(error)):
                        raise
                    handle = await self._page.evaluate_handle(f"async () => {{\n{script}\n}}")
                answer = await handle.evaluate(scripts.DESCRIBE, self._room)
        except Error as error:
            if not is_navigation(error):
                raise StepError(str(error).partition(": ")[2]) from None
        kind, encoded = answer if isinstance(answer, list) and len(answer) == 2 else ("undefined", None)
        value = None
        if isinstance(encoded, str):
            self._take_room(len(encoded))
            with suppress(msgspec.DecodeError, RecursionError):
                value = msgspec.json.decode(storable(encoded))
        self.results.returns.append({"type": storable(str(kind)[:20]), "value": value})

    async def _pdf(self, step: Step) -> None:
        async with self._live.patiently():
            pdf = await self._page.pdf(
                format=step.format, landscape=step.landscape, scale=step.scale, print_background=True
            )
        self._take_room(len(pdf))
        self.results.files.append(File("pdf", pdf))

    def _take_room(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise StepError(f"the page's results pass --max-size ({self._live.settings.max_size:,} bytes)")

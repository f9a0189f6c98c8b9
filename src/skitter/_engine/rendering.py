"""Deciding which pages go through the browser, and passing them on to the parsers.

A parser surveys each response first. What needs no browser is finished by that; the rest comes back
marked `script_built`, untouched by user code, and is parsed once more, rendered or as it was.
"""

from __future__ import annotations

import asyncio
import logging
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from skitter._browser.assets import Assets
from skitter._browser.chromium import Chromium
from skitter._browser.tab import Rendered
from skitter._browser.traffic import Traffic, answer_of
from skitter._engine.errands import Errands, PageErrands
from skitter._engine.gate import raise_in_loop
from skitter._engine.host import Host
from skitter._engine.sessions import Sessions
from skitter._engine.visits import Visits
from skitter._model.errors import OutputError
from skitter._model.packing import unpack
from skitter._model.reasons import PageError
from skitter._model.records import Content, Job, Parsed, Visit
from skitter._model.text import printable, redact
from skitter._net.client import Client
from skitter._policy.render_policy import SURVEY, RenderPolicy, gains

log = logging.getLogger("skitter")

_WAITING_PER_TAB = 16
_MOST_WARNINGS = 20
_MOST_BYTES = 48 * 1024 * 1024
_MOST_HOSTS = 4096
_ABOUT_THE_BYTES = re.compile(rb"(?i)\n(?:content-(?:type|encoding|length)|transfer-encoding)[ \t]*:[^\n]*")


class _Ticket(NamedTuple):
    """With `plain`, the survey's result, the page has been rendered."""

    host: Host
    visit: Visit
    job: Job
    plain: Parsed | None = None


class Rendering:
    def __init__(
        self, client: Client, visits: Visits, errands: Errands, sessions: Sessions, pump: Callable[[], None]
    ) -> None:
        self._client = client
        self._settings = client.settings
        self._visits = visits
        self._errands = errands
        self._sessions = sessions
        self._pump = pump
        self._chromium = Chromium(client)
        self._assets = Assets()
        self._tabs = asyncio.Semaphore(client.settings.tabs)
        self._tasks: set[asyncio.Task[None]] = set()
        self._bytes = 0
        self._payoffs: dict[str, RenderPolicy] = {}
        self._lacks: set[str] = set()

    @property
    def is_full(self) -> bool:
        return len(self._tasks) >= _WAITING_PER_TAB * self._settings.tabs or self._bytes > _MOST_BYTES

    def read(self, host: Host, visit: Visit, job: Job) -> None:
        self._visits.parsers.submit(replace(job, purpose=SURVEY), _Ticket(host, visit, job))

    def parsed(self, ticket: Any, parsed: Parsed) -> None:
        """Every result of the parsers passes here."""
        if not isinstance(ticket, _Ticket):
            self._visits.parsed(ticket, parsed)
        elif parsed.script_built:
            task = asyncio.create_task(self._consider(ticket, parsed))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
            task.add_done_callback(raise_in_loop)
        else:
            if ticket.plain and parsed.document:
                self._learn(ticket.host, ticket.plain, _is_richer(parsed, ticket.plain))
            self._visits.parsed(ticket[:2], parsed)

    def halt(self) -> None:
        self._errands.halted = True
        for task in self._tasks:
            task.cancel()

    async def close(self) -> None:
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._chromium.close()

    async def _consider(self, ticket: _Ticket, plain: Parsed) -> None:
        host, visit, job, _ = ticket
        self._bytes += len(job.body)
        try:
            # Decided only once a tab is free, by when the pages before have been learnt from.
            async with self._tabs:
                is_wanted = not plain.detail or "#" in job.url or self._payoff(host).wants(plain.detail)
                rendered = await self._chromium.render(self._traffic(ticket, plain)) if is_wanted else None
        except PageError as error:
            self._visits.parsed((host, visit), Parsed(reason=error.reason, detail=error.detail))
        else:
            if rendered is None:
                self._visits.parsers.submit(job, (host, visit))
            else:
                self._accept(ticket._replace(plain=plain), rendered)
        self._bytes -= len(job.body)
        self._pump()

    def _traffic(self, ticket: _Ticket, plain: Parsed) -> Traffic:
        host, job = ticket.host, ticket.job
        assert plain.document is not None
        document = answer_of(200, job.head, job.body, self._settings.max_size)
        document.headers["content-type"] = f"text/html; charset={plain.document.charset}"
        network = PageErrands(self._errands, host)
        return Traffic(job.url, document, host.door(job.url).trusted, network, self._client, self._assets)

    def _accept(self, ticket: _Ticket, rendered: Rendered) -> None:
        host, visit, job, plain = ticket
        assert plain is not None
        self._sessions.touch(host.state.domain)
        if host.state.postponed:
            # Its scripts may not have come. The URL is still queued in the store.
            host.held.discard(visit.task.id)
            self._visits.under_way -= 1
        elif rendered.location:
            self._learn(host, plain, True)
            self._visits.navigated(host, visit, rendered.location)
        else:
            if rendered.lack:
                self._warn(job.url, rendered.lack)
            if rendered.picture and self._settings.screenshots:
                _save_picture(self._settings.screenshots, job.url, rendered.picture)
            status, _, rest = _ABOUT_THE_BYTES.sub(b"", job.head).partition(b"\n")
            head = status + b"\nContent-Type: text/html; charset=utf-8\r\n" + rest
            visit.rendered = True
            self._visits.parsers.submit(replace(job, head=head, body=rendered.html, rendered=True), ticket)

    def _warn(self, url: str, lack: str) -> None:
        is_news = lack not in self._lacks and len(self._lacks) < _MOST_WARNINGS
        if is_news:
            self._lacks.add(lack)
        line = printable(redact(f"{url} is nearly empty once rendered, and {lack}"))
        log.log(logging.WARNING if is_news else logging.DEBUG, "%s", line)

    def _learn(self, host: Host, plain: Parsed, paid: bool) -> None:
        if plain.detail:
            self._payoff(host).learn(plain.detail, paid)

    def _payoff(self, host: Host) -> RenderPolicy:
        payoff = self._payoffs.pop(host.name, None) or RenderPolicy()
        self._payoffs[host.name] = payoff
        if len(self._payoffs) > _MOST_HOSTS:
            del self._payoffs[next(iter(self._payoffs))]
        return payoff


def _is_richer(rendered: Parsed, plain: Parsed) -> bool:
    # A parse function's items come after the selectors', and it did not see the plain page.
    if rendered.items[: len(plain.items)] != plain.items or rendered.matched != plain.matched:
        return True
    return gains(_markdown(plain), plain.follow, _markdown(rendered), rendered.follow)


def _markdown(parsed: Parsed) -> str:
    content = parsed.document and parsed.document.content
    return unpack(content, Content).markdown if content else ""


def _save_picture(folder: str, url: str, picture: bytes) -> None:
    words = re.sub(r"[^A-Za-z0-9]+", "-", redact(url).partition("://")[2])[:120].strip("-")
    path = os.path.join(os.path.expanduser(folder), f"{words}-{xxh3_64_hexdigest(url.encode())}.png")
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(picture)
    except OSError as error:
        hint = "make room, then run the same command; nothing is lost"
        raise OutputError(f"cannot write {printable(path)}: {error.strerror}", hint) from None

"""Deciding which pages go through the browser, and passing them on to the parsers.

A parser surveys each response first. What needs no browser is finished by that; the rest comes back
marked `script_built`, untouched by user code, and is parsed once more, rendered or as it was.
"""

from __future__ import annotations

import asyncio
import logging
import os
import re
from typing import NamedTuple

from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from skitter._browser.assets import Assets
from skitter._browser.chromium import Chromium
from skitter._browser.tab import Rendered
from skitter._browser.traffic import Traffic, answer_of
from skitter._engine.sessions import Sessions
from skitter._engine.shared_parsers import Pool
from skitter._engine.subrequests import PageNetwork, Subrequests
from skitter._engine.wakeup import Wakeup
from skitter._model.codings import decode_body
from skitter._model.errors import OutputError
from skitter._model.http import Head
from skitter._model.packing import served_frame, unpack
from skitter._model.reasons import PageError
from skitter._model.records import Content, Job, Parsed, Purpose, Visit
from skitter._model.text import printable, redact
from skitter._net.client import Client
from skitter._policy.active_hosts import ActiveHosts
from skitter._policy.host import Host
from skitter._policy.render_policy import SURVEY, RenderPolicy, gains

log = logging.getLogger("skitter")

_WAITING_PER_TAB = 16
_MOST_WARNINGS = 20
_MOST_BYTES = 48 * 1024 * 1024
_MOST_HOSTS = 4096
_ABOUT_THE_BYTES = re.compile(rb"(?i)\n(?:content-(?:type|encoding|length)|transfer-encoding)[ \t]*:[^\n]*")


class Ticket(NamedTuple):
    """A page among the parsers: with `job` for its survey, and with `plain`, the survey's result, once rendered."""

    visit: Visit
    job: Job | None = None
    plain: Parsed | None = None
    served: bytes = b""


class Renderer:
    """Stands in the pipeline in place of the parser pool."""

    def __init__(
        self,
        client: Client,
        pool: Pool[Ticket],
        chromium: Chromium,
        subrequests: Subrequests,
        hosts: ActiveHosts,
        sessions: Sessions,
        wakeup: Wakeup,
    ) -> None:
        self._client = client
        self._settings = client.settings
        self._pool = pool
        self._chromium = chromium
        self._subrequests = subrequests
        self._hosts = hosts
        self._sessions = sessions
        self._wakeup = wakeup
        self._assets = Assets()
        self._tabs = asyncio.Semaphore(client.settings.tabs)
        self._results: list[tuple[Visit, Parsed]] = []
        self._pages = self._bytes = 0
        self._policies: dict[str, RenderPolicy] = {}
        self._lacks: set[str] = set()

    @property
    def is_full(self) -> bool:
        return self._pool.is_full

    @property
    def limit(self) -> str | None:
        is_full = self._pages >= _WAITING_PER_TAB * self._settings.tabs or self._bytes > _MOST_BYTES
        return self._pool.limit or ("the browser" if is_full else None)

    @property
    def backlog(self) -> int:
        return self._pool.backlog

    def submit(self, jobs: list[tuple[Visit, Job]]) -> None:
        self._pool.submit(
            [
                (Ticket(visit, job), replace(job, purpose=SURVEY))
                if job.purpose == Purpose.PAGE
                else (Ticket(visit), job)
                for visit, job in jobs
            ]
        )

    def finished(self, has_room: bool) -> list[tuple[Visit, Parsed]]:
        for (visit, job, plain, served), parsed in self._pool.finished(has_room):
            host = self._hosts.by_id[visit.task.host_id]
            if job and parsed.script_built:
                self._pages, self._bytes = self._pages + 1, self._bytes + len(job.body)
                self._wakeup.after(self._consider(host, visit, job, parsed))
                continue
            if plain and parsed.document:
                self._learn(host, plain, _is_richer(parsed, plain))
                if parsed.document.body:
                    parsed.document.body += served
            parsed.rendered = plain is not None
            self._results.append((visit, parsed))
        results, self._results = self._results, []
        return results

    async def _consider(self, host: Host, visit: Visit, job: Job, plain: Parsed) -> None:
        try:
            # Decided only once a tab is free, by when the pages before have been learnt from.
            async with self._tabs:
                is_wanted = not plain.detail or "#" in job.url or self._policy(host).wants(plain.detail)
                rendered = await self._chromium.render(self._traffic(host, job, plain)) if is_wanted else None
        except PageError as error:
            self._results.append((visit, Parsed(reason=error.reason, detail=error.detail)))
        else:
            if rendered is None:
                self._pool.submit([(Ticket(visit), job)])
            else:
                self._accept(host, visit, job, plain, rendered)
        self._pages, self._bytes = self._pages - 1, self._bytes - len(job.body)

    def _traffic(self, host: Host, job: Job, plain: Parsed) -> Traffic:
        assert plain.document is not None
        document = answer_of(200, job.head, job.body, self._settings.max_size)
        document.headers["content-type"] = f"text/html; charset={plain.document.charset}"
        network = PageNetwork(self._subrequests, host)
        return Traffic(job.url, document, host.origin(job.url).trusted, network, self._client, self._assets)

    def _accept(self, host: Host, visit: Visit, job: Job, plain: Parsed, rendered: Rendered) -> None:
        self._sessions.touch(host.row.domain)
        if host.postponed:
            # The pipeline drops it, so user code need not see it.
            self._results.append((visit, Parsed(rendered=True)))
        elif rendered.location:
            self._learn(host, plain, True)
            self._results.append((visit, Parsed(rendered=True, location=rendered.location)))
        else:
            if rendered.lack:
                self._warn(job.url, rendered.lack)
            if rendered.picture and self._settings.screenshots:
                _save_picture(self._settings.screenshots, job.url, rendered.picture)
            status, _, rest = _ABOUT_THE_BYTES.sub(b"", job.head).partition(b"\n")
            head = status + b"\nContent-Type: text/html; charset=utf-8\r\n" + rest
            page = replace(job, head=head, body=rendered.html, rendered=True)
            sent = Head(job.head)
            served = served_frame(sent.stored, decode_body(job.body, sent.coding, self._settings.max_size))
            self._pool.submit([(Ticket(visit, None, plain, served), page)])

    def _warn(self, url: str, lack: str) -> None:
        is_news = lack not in self._lacks and len(self._lacks) < _MOST_WARNINGS
        if is_news:
            self._lacks.add(lack)
        line = printable(redact(f"{url} is nearly empty once rendered, and {lack}"))
        log.log(logging.WARNING if is_news else logging.DEBUG, "%s", line)

    def _learn(self, host: Host, plain: Parsed, paid: bool) -> None:
        if plain.detail:
            self._policy(host).learn(plain.detail, paid)

    def _policy(self, host: Host) -> RenderPolicy:
        policy = self._policies.pop(host.name, None) or RenderPolicy()
        self._policies[host.name] = policy
        if len(self._policies) > _MOST_HOSTS:
            del self._policies[next(iter(self._policies))]
        return policy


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

"""Deciding which pages go through the browser, and passing them on to the parsers.

A parser surveys each response first. What needs no browser is finished by that; the rest comes back
marked `script_built`, untouched by user code, and is parsed once more, rendered or as it was.
"""

from __future__ import annotations

import asyncio
import logging
import re
from typing import NamedTuple

from msgspec.structs import replace

from skitter._browser.answers import answer_of
from skitter._browser.assets import Assets
from skitter._browser.chromium import Chromium
from skitter._browser.reading import Rendered
from skitter._browser.saving import save_for_service, save_pictures, with_results
from skitter._browser.traffic import Traffic
from skitter._engine.sessions import Sessions
from skitter._engine.shared_parsers import Pool
from skitter._engine.subrequests import PageNetwork, Subrequests
from skitter._engine.unmatched import Unmatched
from skitter._engine.wakeup import Wakeup
from skitter._model.codings import decode_body
from skitter._model.http import Head
from skitter._model.packing import served_frame, unpack
from skitter._model.reasons import PageError, Reason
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
    uncaptured: str | None = None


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
        is_listed: bool,
    ) -> None:
        """`is_listed` says that the URLs are fetched by themselves, so that no link is followed."""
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
        self._warned: set[str] = set()
        self._follows = client.settings.follow and not is_listed
        self._unmatched = Unmatched(client.settings)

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
        for _, job in jobs:
            if self._settings._files:
                job.context = with_results(job.context, None)
            if job.purpose == Purpose.PAGE:
                self._unmatched.met_page(job.url)
        self._pool.submit(
            [
                (Ticket(visit, job), replace(job, purpose=SURVEY))
                if job.purpose == Purpose.PAGE
                else (Ticket(visit), job)
                for visit, job in jobs
            ]
        )

    def finished(self, has_room: bool) -> list[tuple[Visit, Parsed]]:
        for (visit, job, plain, served, uncaptured), parsed in self._pool.finished(has_room):
            host = self._hosts.by_id[visit.task.host_id]
            if job and parsed.script_built:
                self._pages, self._bytes = self._pages + 1, self._bytes + len(job.body)
                self._wakeup.after(self._consider(host, visit, job, parsed))
                continue
            if plain and parsed.document:
                self._learn(host, plain, _is_richer(parsed, plain))
                if parsed.document.body:
                    parsed.document.body += served
            if uncaptured and parsed.items and (self._settings.each or "").startswith(("json:", "jsonld:")):
                self._warn(visit.task.url, f": --each does not see the JSON from {uncaptured}; add --capture")
            parsed.rendered = plain is not None
            self._results.append((visit, parsed))
        results, self._results = self._results, []
        return results

    def warn_of_unmatched(self) -> None:
        """At the end of a run. A mistyped selector or pattern would otherwise pass for a site with no more to give."""
        for line in () if self._pages else self._unmatched.lines():
            log.warning("%s in this run", printable(line))

    async def _consider(self, host: Host, visit: Visit, job: Job, plain: Parsed) -> None:
        try:
            # Decided only once a tab is free, by when the pages before have been learnt from.
            async with self._tabs:
                is_wanted = not plain.signature or "#" in job.url or self._policy(host).wants(plain.signature)
                rendered = await self._chromium.render(self._traffic(host, job, plain)) if is_wanted else None
        except PageError as error:
            self._unmatched.lost_page()
            # A step may have failed only because its host was postponed. The pipeline then tries the page later.
            is_step = error.reason is Reason.STEP
            self._results.append((visit, Parsed(reason=error.reason, detail=error.detail, rendered=is_step)))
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
        trusted, deepest = host.origin(job.url).trusted, self._settings.depth
        follows = self._follows and (deepest is None or job.depth < deepest)
        return Traffic(job.url, document, trusted, network, self._client, self._assets, follows)

    def _accept(self, host: Host, visit: Visit, job: Job, plain: Parsed, rendered: Rendered) -> None:
        self._sessions.touch(host.row.domain)
        if host.postponed:
            # The pipeline drops it, so user code need not see it.
            self._results.append((visit, Parsed(rendered=True)))
        elif rendered.location:
            self._learn(host, plain, True)
            self._results.append((visit, Parsed(rendered=True, location=rendered.location)))
        else:
            for warning in rendered.warnings:
                self._warn(job.url, warning)
            for loss in rendered.losses:
                log.warning("%s: %s", printable(redact(job.url)), printable(redact(loss)))
            self._unmatched.rendered(rendered.clicked, rendered.captured)
            if rendered.clicked or rendered.captured:
                # Rendering was useful, whatever the text gained.
                self._learn(host, plain, True)
                plain.signature = None
            if self._settings._files:
                job.context = with_results(job.context, save_for_service(self._settings, rendered))
            elif self._settings.screenshots:
                save_pictures(self._settings.screenshots, job.url, rendered)
            status, _, rest = _ABOUT_THE_BYTES.sub(b"", job.head).partition(b"\n")
            head = status + b"\nContent-Type: text/html; charset=utf-8\r\n" + rest
            page = replace(job, head=head, body=rendered.html, rendered=True)
            sent = Head(job.head)
            served = served_frame(sent.stored, decode_body(job.body, sent.coding, self._settings.max_size))
            self._pool.submit([(Ticket(visit, None, plain, served, rendered.uncaptured), page)])

    def _warn(self, url: str, warning: str) -> None:
        is_news = warning not in self._warned and len(self._warned) < _MOST_WARNINGS
        if is_news:
            self._warned.add(warning)
        line = printable(redact(url) + redact(warning))
        log.log(logging.WARNING if is_news else logging.DEBUG, "%s", line)

    def _learn(self, host: Host, plain: Parsed, was_useful: bool) -> None:
        if plain.signature:
            self._policy(host).learn(plain.signature, was_useful)

    def _policy(self, host: Host) -> RenderPolicy:
        policy = self._policies.pop(host.name, None) or RenderPolicy()
        self._policies[host.name] = policy
        if len(self._policies) > _MOST_HOSTS:
            del self._policies[next(iter(self._policies))]
        return policy


def _is_richer(rendered: Parsed, plain: Parsed) -> bool:
    # A parse function's items come after the selectors', and it did not see the plain page.
    selected = rendered.items[: len(plain.items)]
    # An empty field is a tuple or a list, and those are never equal.
    if list(selected) != list(plain.items) or list(rendered.matched) != list(plain.matched):
        return True
    return gains(_markdown(plain), plain.follow, _markdown(rendered), rendered.follow)


def _markdown(parsed: Parsed) -> str:
    content = parsed.document and parsed.document.content
    return unpack(content, Content).markdown if content else ""

"""A URL's way through the engine: lease, admit, send, judge, parse, screen, commit.

`turn` is the whole of it. Each stage takes a list and returns a list, and none waits: what is slow runs
elsewhere, and its results are picked up in a later turn. Decisions are made in `_policy`.
"""

from __future__ import annotations

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from skitter._engine.background import Background
from skitter._engine.commits import BATCH_SECONDS, CommitBuffer
from skitter._engine.exchanges import Exchanges
from skitter._engine.laps import Judged, Lap, Laps
from skitter._engine.posts import Posts
from skitter._engine.probes import Probes
from skitter._engine.sessions import Sessions
from skitter._engine.sign_in import SignIn
from skitter._engine.stats import Stats
from skitter._engine.subrequests import Subrequests
from skitter._engine.turns import Turns
from skitter._extract.page_filter import media_families
from skitter._model.http import HttpRequest, Response
from skitter._model.reasons import Outcome, Reason, Refusal
from skitter._model.records import Job, Parsed, Purpose, Task, Visit
from skitter._net.fetcher import Fetcher
from skitter._policy import fates
from skitter._policy.active_hosts import ActiveHosts, Work
from skitter._policy.host import Host, Sendable, Subrequest
from skitter._policy.preflight import Preflight
from skitter._policy.scheduler import Scheduler
from skitter._policy.verdicts import ANSWERED, judge
from skitter._settings.settings import Settings

# How long a starving scheduler waits for the pages that are still on their way.
_SHORT_WAIT = 0.01
# Looking up a member of an enum is slow, and these are needed for every page.
_PAGE, _CHECK, _FETCHED, _QUEUED = Purpose.PAGE.value, Purpose.CHECK.value, Outcome.FETCHED, Outcome.QUEUED
_LOCKED = Refusal(Reason.USER_CODE, "it was sealed with another --key-file")


class Parsers(Protocol):
    """The parser pool, or the browser in front of it."""

    @property
    def is_full(self) -> bool:
        """Whether the parsers can take no more bytes."""

    @property
    def limit(self) -> str | None:
        """The part that has no room for more pages, if any, in the user's terms."""

    @property
    def backlog(self) -> int: ...

    def submit(self, jobs: list[tuple[Visit, Job]]) -> None: ...

    def finished(self, has_room: bool) -> list[tuple[Visit, Parsed]]:
        """Unless the next stage `has_room`, results are left with the parsers."""


@dataclass(repr=False, eq=False)
class Pipeline:
    settings: Settings
    clock: Callable[[], float]
    stats: Stats
    exchanges: Exchanges
    hosts: ActiveHosts
    preflight: Preflight
    background: Background
    scheduler: Scheduler
    sessions: Sessions
    fetcher: Fetcher[tuple[Host, Sendable]]
    posts: Posts
    laps: Laps
    subrequests: Subrequests
    parsers: Parsers
    probes: Probes
    sign_in: SignIn | None
    commits: CommitBuffer
    # Set if other crawls in this process ask the same hosts.
    turns: Turns | None
    # Whether the page that comes with an error status is parsed too.
    reads_errors: bool
    # URLs that were sent and have not reached the commit buffer.
    under_way: int = 0

    def turn(self, now: float, room: float) -> bool:
        """At most `room` URLs are sent. True if another turn should follow at once."""
        leased = self._lease(now)
        refused = self._admit(leased, now)
        self._send(self._start(now, room))
        responses = self.fetcher.finished(has_room=not self.parsers.is_full)
        judged = self._judge(responses)
        visits = self._screen(self._parse(judged))
        self._commit(refused + visits)
        return bool(leased or responses or visits)

    def _lease(self, now: float) -> list[Work]:
        """What the last exchange with the frontier brought, and what the browser asks for."""
        result = self.exchanges.finished(now)
        work = self.hosts.accept(result, now) if result else []
        return work + [self.preflight.work_for(subrequest) for subrequest in self.subrequests.take()]

    def _admit(self, work: list[Work], now: float) -> list[Visit]:
        """Hand to the scheduler what may be sent. Returns the URLs that may not."""
        work, visits = self._set_aside(work) if work else (work, [])
        self.preflight.slow_steps_done(self.background.finished(), now)
        for host, item, refusal in self.preflight.admit(work, now, self.exchanges.crawl_is_full):
            if isinstance(item, Task):
                visits.append(fates.after_refusal(item, refusal, time.time(), host.mirror_of))
            elif isinstance(item.ticket, Lap):
                self.laps.go_on(host, item.ticket, None)
            else:
                self.subrequests.answer(item, Response(fault=refusal.reason, detail=refusal.detail))
        self.background.start(self.preflight.take_slow_steps())
        return visits

    def _set_aside(self, work: list[Work]) -> tuple[list[Work], list[Visit]]:
        """Of user code's requests, those that would go out empty or for a second time."""
        refused = {}
        for task in (item for _, items in work for item in items if isinstance(item, Task) and item.extra):
            if task.extra and self.sessions.unseal(task.extra) is None:
                refused[id(task)] = fates.after_refusal(task, _LOCKED, time.time())
            elif task.is_post and task.attempts and not self.settings.resend_posts:
                refused[id(task)] = fates.after_refusal(task, Refusal(Reason.UNCONFIRMED_POST), time.time())
        if refused:
            work = [(host, [item for item in items if id(item) not in refused]) for host, items in work]
        return work, [*refused.values()]

    def _start(self, now: float, room: float) -> list[tuple[Host, Sendable]]:
        """The requests whose turn has come: in this crawl, and then among those that share the engine."""
        if not self.turns:
            return self.scheduler.ready(now, room)
        started = self.turns.exchange(self.scheduler.ready(now, room - self.turns.waiting))
        for host, _ in started:
            host.sent_late(now)
        return started

    def _send(self, started: list[tuple[Host, Sendable]]) -> None:
        requests: list[tuple[tuple[Host, Sendable], HttpRequest]] = [*self.posts.take_recorded()]
        for (host, _), _ in requests:
            host.sent_late(self.clock())
        for ticket in started:
            host, item = ticket
            origin = host.origin(item.url)
            request = self._request_for(item) if isinstance(item, Task) else item.request
            request.addresses, request.trusted = origin.addresses, origin.trusted
            if isinstance(item, Subrequest) and item.is_handshake:
                self._allow_handshake(host, item)
            elif request.method == "POST" and isinstance(item, Task):
                self.under_way += 1
                self.posts.waiting.append(((host, item), request))
            else:
                self.under_way += isinstance(item, Task)
                requests.append((ticket, request))
        self.fetcher.send(requests)

    def _allow_handshake(self, host: Host, subrequest: Subrequest) -> None:
        """The browser's relay opens a WebSocket itself, and needed only its turn."""
        host.finish_without_answer()
        if self.turns:
            self.turns.ended_without_answer(host)
        self.scheduler.release([host], self.clock())
        self.subrequests.answer(subrequest, Response())

    @cached_property
    def _wants_media(self) -> bool:
        return bool(media_families(self.settings))

    def _request_for(self, task: Task) -> HttpRequest:
        request = HttpRequest(task.url, [], False, "GET", task.validators, None, None, self._wants_media)
        request.is_page = task.purpose == _PAGE
        if task.purpose == _CHECK:
            request.wants_media = True
            if not _reads_style_sheet(task):
                request.method, request.enough = "GET" if task.head_refused else "HEAD", 0
        elif task.extra:
            headers, request.body = self.sessions.unseal(task.extra) or ((), None)
            request.method, request.headers = task.extra.method, request.headers + headers
        return request

    def _judge(self, responses: list[tuple[tuple[Host, Sendable], Response]]) -> list[Judged]:
        """Each host learns from its answers. A subrequest's answer goes to whoever asked."""
        judged, now, keep_routes = self.laps.take_given_up(), self.clock(), self.settings.render != "never"
        for host, _ in self.fetcher.take_late():
            host.sent_late(now)
        for (host, item), response in responses:
            verdict = judge(
                item.url,
                response,
                now,
                conditional=isinstance(item, Task) and bool(item.validators),
                keep_routes=keep_routes,
                scheme_in_doubt=not response.status and host.is_in_doubt(host.origin(item.url)),
            )
            must_repeat = verdict is not ANSWERED and host.must_repeat(item, response, verdict, now)
            host.finish(item, response, verdict, now, random.random())
            if self.turns:
                self.turns.ended(host, item, response, verdict)
            if host.must_be_saved:
                self.hosts.changed(host)
            self.stats.count(verdict.kind, response.elapsed)
            self.sessions.note_cookies(host.row.domain, response.head)
            if must_repeat:
                self.under_way -= isinstance(item, Task)
                self.hosts.admit_again(host, [item])
            elif isinstance(item, Task):
                if verdict.location and host.is_in_cookie_loop(item, verdict):
                    self.laps.go_on(host, Lap(Judged(item, response, verdict), 0), verdict.location)
                else:
                    judged.append(Judged(item, response, verdict))
            elif isinstance(item.ticket, Lap):
                self.under_way -= self.laps.go_on(host, item.ticket, verdict.location)
            elif item.is_for_robots:
                self.preflight.robots_answered(item, response, now)
            else:
                self.subrequests.answer(item, response)
        self.scheduler.release([host for (host, _), _ in responses], now)
        return judged

    def _parse(self, judged: list[Judged]) -> list[Visit]:
        """Pages go to the parsers. Returns the other answers, and the pages that the parsers have finished."""
        visits, jobs, settings, at, now = [], [], self.settings, time.time(), self.clock()
        for each in judged:
            task, response, verdict = each.task, each.response, each.verdict
            if verdict is not ANSWERED or (task.purpose == _CHECK and not _reads_style_sheet(task)):
                visit = fates.after_response(task, response, verdict, at, settings, now, random.random())
                if not (self.reads_errors and fates.is_error_page(visit)):
                    visits.append(visit)
                    continue
            visit = Visit(task, _FETCHED, at, response.status, response.elapsed)
            jobs.append((visit, _job_for(task, response, at)))
        self.parsers.submit(jobs)
        for visit, parsed in self.parsers.finished(has_room=not self.commits.is_full):
            if parsed.rendered and self.hosts.by_id[visit.task.host_id].postponed:
                # Its scripts may not have come.
                self.hosts.hand_back(visit.task)
                self.under_way -= 1
                continue
            for request in parsed.requests:
                self.sessions.seal(request.extra)
            visits.append(fates.after_parsing(visit, parsed, settings, now, random.random()))
        return visits

    def _screen(self, visits: list[Visit]) -> list[Visit]:
        """Sort out the answers that only stand in for a page. Some wait for a probe."""
        by_id = self.hosts.by_id
        for visit in visits:
            if visit.outcome is _FETCHED:
                by_id[visit.task.host_id].gave_page()
            elif visit.reason is Reason.CHALLENGE:
                by_id[visit.task.host_id].met_wall(visit.detail, self.clock())
                self.hosts.changed(by_id[visit.task.host_id])
        visits = self.probes.settle(visits)
        if self.sign_in:
            visits = self.sign_in.review(visits)
            self.sign_in.start_if_needed()
        self.under_way -= len(visits)
        review = self.settings._review
        return [review(visit) for visit in visits] if review else visits

    def _commit(self, visits: list[Visit]) -> None:
        """A retry is recorded too, but keeps its lease: from the store it would come after its host's whole queue."""
        hosts, scheduler, now = self.hosts, self.scheduler, self.clock()
        for visit in visits:
            if visit.outcome is _QUEUED:
                self.stats.retries += 1
                hosts.admit_again(hosts.by_id[visit.task.host_id], [visit.task])
        if visits:
            self.commits.add(visits, len(hosts.by_id))
            # A commit is hurried when only its links can give the scheduler more to do.
            is_starving = scheduler.queued < scheduler.concurrency and any(
                not scheduler.backlog(hosts.by_id[host_id])[0] for host_id in {v.task.host_id for v in visits}
            )
            self.commits.commit_by(
                now + ((_SHORT_WAIT if self.under_way else 0) if is_starving else BATCH_SECONDS)
            )
        self.exchanges.start_if_due(now)


def _reads_style_sheet(task: Task) -> bool:
    return task.is_style_sheet or task.url.partition("?")[0].lower().endswith(".css")


def _job_for(task: Task, response: Response, at: float) -> Job:
    is_revisit = task.page is not None or task.outcome != "queued"
    context = task.extra.context if task.extra else None
    return Job(
        task.url,
        response.status,
        response.head,
        response.body,
        task.depth,
        task.purpose,
        task.seed > 0,
        is_revisit,
        False,
        context,
        at,
        source=task.source,
    )

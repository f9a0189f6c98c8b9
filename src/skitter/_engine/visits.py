"""One URL's way from the scheduler, through the fetcher and a parser, to the tray."""

from __future__ import annotations

import random
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from skitter._engine.host import Host, Refusal
from skitter._engine.parser_pool import ParserPool
from skitter._engine.roster import Roster
from skitter._engine.sessions import Sessions
from skitter._engine.stats import Stats
from skitter._engine.tray import BATCH_SECONDS, Tray
from skitter._model import http
from skitter._model.http import HttpRequest, Response
from skitter._model.reasons import Outcome, Reason
from skitter._model.records import Job, Parsed, Purpose, Task, Visit
from skitter._model.text import storable
from skitter._model.urls import resolve
from skitter._policy.pacing import backoff
from skitter._policy.scheduler import Scheduler
from skitter._policy.verdicts import SKIP_REASONS, Verdict, judge, suggests_outage
from skitter._settings.settings import Settings

if TYPE_CHECKING:
    from skitter._engine.rendering import Rendering

# Different URLs in a row that time out or get a gateway error before the host counts as down.
OUTAGE = 8
# How long a starving scheduler waits for the pages that are still being parsed.
_SHORT_WAIT = 0.01
_CHECK = Purpose.CHECK.value


class Visits:
    parsers: ParserPool

    def __init__(
        self,
        settings: Settings,
        scheduler: Scheduler,
        roster: Roster,
        tray: Tray,
        sessions: Sessions,
        stats: Stats,
        clock: Callable[[], float],
    ) -> None:
        self.rendering: Rendering | None = None
        # Requests that may yet become pages, for keeping to --max-pages.
        self.under_way = 0
        self._settings = settings
        self._scheduler = scheduler
        self._roster = roster
        self._tray = tray
        self._sessions = sessions
        self._stats = stats
        self._clock = clock

    def sendable(self, host: Host, tasks: list[Task]) -> list[Task]:
        """Fail each request whose form was sealed with another key: it must not go out empty."""
        locked = {task.id: task for task in tasks if task.extra and self._sessions.unseal(task.extra) is None}
        for task in locked.values():
            self._tray.refuse(host, task, Refusal(Reason.USER_CODE, "it was sealed with another --key-file"))
        return [task for task in tasks if task.id not in locked] if locked else tasks

    def call_for(self, host: Host, task: Task) -> HttpRequest:
        if task.errand:
            call: HttpRequest = task.errand[0]
            return call
        self.under_way += 1
        door = host.door(task.url)
        call = HttpRequest(
            task.url, door.addresses, door.trusted, "GET", task.validators, None, None, self._settings.media
        )
        if task.purpose == _CHECK:
            call.method, call.enough, call.wants_media = "GET" if task.head_refused else "HEAD", 0, True
        elif task.extra:
            headers, call.body = self._sessions.unseal(task.extra) or ((), None)
            call.method, call.headers = task.extra.method, call.headers + headers
        return call

    def fetched(self, ticket: tuple[Host, Task], response: Response) -> None:
        host, task = ticket
        now = self._clock()
        verdict = judge(response, bool(task.validators))
        host.state.requests += 1
        host.sent_at = now - response.latency
        self._stats.count(verdict, response.elapsed)
        if b"ookie" in response.head or b"OOKIE" in response.head:
            self._sessions.touch(host.state.domain)
        if response.status:
            host.door(task.url).answered = True
        elif response.fault is Reason.CONNECT and host.lacks_door(task.url):
            verdict = Verdict.RETRY
        if verdict is Verdict.ANSWERED:
            host.pace.answered(response.latency)
        if task.errand:
            self._answer_errand(host, task, response, verdict, now)
        elif verdict is Verdict.ANSWERED and task.purpose != _CHECK:
            if host.faults or host.setbacks:
                self._roster.recover(host, now - response.elapsed)
            self._read(host, task, response)
        else:
            self.under_way -= 1
            self._settle(host, task, response, verdict, now)
        self._scheduler.release(host, now, host.sent_at)

    def _read(self, host: Host, task: Task, response: Response) -> None:
        at = time.time()
        job = Job(task.url, response.status, response.head, response.body, task.depth, task.purpose)
        job.seed, job.revisit, job.fetched_at = (
            task.seed > 0,
            task.page is not None or task.outcome != "queued",
            at,
        )
        if task.extra:
            job.context = task.extra.context
        visit = Visit(task, Outcome.FETCHED, at, response.status, response.elapsed)
        if self.rendering and task.purpose == Purpose.PAGE:
            self.rendering.read(host, visit, job)
        else:
            self.parsers.submit(job, (host, visit))

    def parsed(self, ticket: tuple[Host, Visit], parsed: Parsed) -> None:
        host, visit = ticket
        self.under_way -= 1
        visit.reason, visit.detail = parsed.reason, parsed.detail
        if parsed.reason is None or parsed.reason is Reason.NOINDEX:
            visit.parsed = parsed
            for request in parsed.requests:
                self._sessions.seal(request.extra)
            if parsed.script_built:
                visit.detail = "looks script-built"
        elif parsed.reason is Reason.TRUNCATED:
            self._retry(host, visit)
            return
        else:
            visit.outcome = Outcome.SKIPPED if parsed.reason in SKIP_REASONS else Outcome.FAILED
        self._record(host, visit)

    def navigated(self, host: Host, visit: Visit, location: str) -> None:
        """The page's script sent the browser elsewhere, which counts as a redirect."""
        self.under_way -= 1
        visit.task.attempts += 1
        if visit.task.hops >= self._settings.max_redirects:
            visit.outcome, visit.reason = Outcome.FAILED, Reason.TOO_MANY_REDIRECTS
        else:
            visit.outcome, visit.location = Outcome.REDIRECTED, location
        self._record(host, visit)

    def _record(self, host: Host, visit: Visit) -> None:
        """A commit is hurried when only its links can give the scheduler more to do."""
        within = BATCH_SECONDS
        if not host.queue and self._scheduler.queued < self._scheduler.concurrency:
            within = _SHORT_WAIT if self.under_way else 0
        self._tray.add(visit, within)

    def _settle(self, host: Host, task: Task, response: Response, verdict: Verdict, now: float) -> None:
        """A response that holds no page."""
        started = now - response.elapsed
        detail = response.detail and storable(response.detail)
        visit = Visit(
            task, Outcome.FAILED, time.time(), response.status or None, response.elapsed, None, detail
        )
        visit.reason = response.fault or Reason.HTTP_STATUS
        if verdict is Verdict.THROTTLED or verdict is Verdict.UNREACHABLE:
            self._pause(host, response, now)
            if verdict is Verdict.THROTTLED and task.purpose == Purpose.GUESS:
                self._record(host, visit)
                return
            # The URL keeps its tries, but not its place: it may be the only one that the host refuses.
            task.priority -= verdict is Verdict.THROTTLED
            self._requeue(host, visit, 0.0)
            return
        if not suggests_outage(response):
            self._roster.recover(host, started)
        elif not task.attempts and task.purpose != _CHECK and not host.lacks_door(task.url):
            host.faults += 1
            if host.faults >= OUTAGE:
                cause = Refusal(
                    response.fault or Reason.HTTP_STATUS, detail or f"it answers {response.status}"
                )
                self._roster.set_back(host, cause, started, now)
        if task.purpose == _CHECK and not task.head_refused and verdict in (Verdict.FAIL, Verdict.RETRY):
            # Many servers fail a HEAD and serve a GET.
            task.head_refused = True
            self._requeue(host, visit, 0.0)
        elif verdict is Verdict.RETRY:
            host.pace.erred()
            self._retry(host, visit)
        else:
            if verdict is Verdict.REDIRECTED:
                self._redirect(visit, response)
            elif verdict is Verdict.SKIP:
                visit.outcome = Outcome.SKIPPED
            elif verdict is not Verdict.FAIL:
                visit.outcome, visit.reason = Outcome.FETCHED, None
            self._record(host, visit)

    def _redirect(self, visit: Visit, response: Response) -> None:
        task, target = visit.task, http.location(response.head)
        task.attempts += 1
        visit.location = resolve(task.url, target, self.rendering is not None) if target else None
        visit.set_cookie = bool(http.header(response.head, "set-cookie"))
        if visit.location is None:
            visit.reason, visit.detail = Reason.BAD_REDIRECT, storable(target[:200]) or "no Location header"
        elif task.hops >= self._settings.max_redirects:
            visit.reason = Reason.TOO_MANY_REDIRECTS
        else:
            visit.outcome, visit.reason = Outcome.REDIRECTED, None

    def _retry(self, host: Host, visit: Visit) -> None:
        task = visit.task
        task.attempts += 1
        # A form that may have arrived is not sent twice, and a guess is not worth waiting for.
        once = (task.extra and task.extra.method == "POST") or task.purpose == Purpose.GUESS
        if once or task.attempts > self._settings.retries:
            visit.outcome = Outcome.FAILED
            self._record(host, visit)
        else:
            wait = backoff(task.attempts, self._settings.retry_delay, random.random())
            self._requeue(host, visit, self._clock() + wait)

    def _requeue(self, host: Host, visit: Visit, due: float) -> None:
        task = visit.task
        task.due, visit.outcome = due, Outcome.QUEUED
        self._stats.retries += 1
        self._tray.add(visit)
        if host.refusal:
            self._tray.refuse(host, task, host.refusal)
        elif host.leaving:
            host.held.discard(task.id)
        else:
            self._scheduler.add(host, task, self._clock(), due)

    def _pause(self, host: Host, response: Response, now: float) -> None:
        if response.fault:
            cause, asked = Refusal(response.fault, response.detail), None
        else:
            host.state.throttled += 1
            cause = Refusal(Reason.RATE_LIMITED, f"it answers {response.status}")
            asked = http.retry_after(response.head, now)
        self._roster.set_back(host, cause, now - response.elapsed, now, asked)

    def _answer_errand(
        self, host: Host, task: Task, response: Response, verdict: Verdict, now: float
    ) -> None:
        call, answer = task.errand
        # The gate deals with a robots.txt that is refused.
        if verdict is Verdict.THROTTLED and call.enough is None:
            self._pause(host, response, now)
        if not answer.done():
            answer.set_result(response)

"""Where results gather until the next commit, and the thread that makes it."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import Executor
from math import inf

from skitter._frontier.frontier import Frontier
from skitter._model.exchange import Batch, LeaseRequest, LeaseResult
from skitter._model.reasons import Outcome, Reason
from skitter._model.records import Purpose, Visit

log = logging.getLogger("skitter")

BATCH_PAGES = 400
BATCH_SECONDS = 0.1
# Past these, the fetcher waits for the store.
_MOST_PAGES = 4 * BATCH_PAGES
_MOST_BYTES = 32 * 1024 * 1024
# What a new link takes in memory on its way into the store.
_LINK_BYTES = 600


class CommitBuffer:
    def __init__(self) -> None:
        self.visits: list[Visit] = []
        self.due_at = -inf
        self._bytes = 0
        self._logs_each = log.isEnabledFor(logging.DEBUG)

    @property
    def is_full(self) -> bool:
        return len(self.visits) >= _MOST_PAGES or self._bytes > _MOST_BYTES

    def add(self, visits: list[Visit]) -> None:
        self.visits += visits
        for visit in visits:
            if parsed := visit.parsed:
                self._bytes += _LINK_BYTES * len(parsed.follow)
                if document := parsed.document:
                    self._bytes += len(document.body or b"") + len(document.content or b"")
            if self._logs_each or visit.reason is Reason.USER_CODE:
                _log(visit)
        if len(self.visits) >= BATCH_PAGES or self._bytes > _MOST_BYTES:
            self.due_at = -inf

    def commit_by(self, moment: float) -> None:
        self.due_at = min(self.due_at, moment)

    def take(self) -> list[Visit]:
        visits, self.visits = self.visits, []
        self._bytes, self.due_at = 0, inf
        return visits


class FrontierThread:
    """Runs one exchange with the frontier at a time, off the event loop."""

    def __init__(self, frontier: Frontier, thread: Executor, wake: Callable[..., None]) -> None:
        self._frontier = frontier
        self._thread = thread
        self._wake = wake
        self._running: asyncio.Future[LeaseResult] | None = None

    def start(self, batch: Batch, request: LeaseRequest, now: float) -> None:
        loop = asyncio.get_running_loop()
        self._running = loop.run_in_executor(self._thread, self._frontier.exchange, batch, request, now)
        self._running.add_done_callback(self._wake)

    def finished(self) -> LeaseResult | None:
        if not (self._running and self._running.done()):
            return None
        running, self._running = self._running, None
        return running.result()

    def close(self) -> None:
        if self._running and not self._running.cancel():
            # Taken, or asyncio would report an error that no longer matters.
            self._running.exception()


def _log(visit: Visit) -> None:
    outcome = "will retry" if visit.outcome is Outcome.QUEUED else visit.outcome.value
    reason = visit.reason is not Reason.HTTP_STATUS and visit.reason
    level = logging.WARNING if visit.reason is Reason.USER_CODE else logging.DEBUG
    if visit.task.purpose != Purpose.GUESS or visit.outcome is Outcome.FETCHED:
        note = ", ".join(str(note) for note in (visit.status, reason, visit.detail, visit.location) if note)
        extra = {"url": visit.task.url, "status": visit.status, "reason": visit.reason}
        log.log(level, "%s %s (%s)", outcome, visit.task.url, note, extra=extra)

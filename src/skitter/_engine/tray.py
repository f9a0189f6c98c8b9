"""Where results gather until the next commit, and when that commit is due."""

from __future__ import annotations

import asyncio
import logging
import time
from math import inf

from skitter._engine.host import Host, Refusal
from skitter._model.reasons import Outcome, Reason
from skitter._model.records import Batch, Purpose, Task, Visit
from skitter._policy.verdicts import SKIP_REASONS

log = logging.getLogger("skitter")

BATCH_PAGES = 400
BATCH_SECONDS = 0.1
# Past these, the fetcher waits for the store.
_MOST_PAGES = 4 * BATCH_PAGES
_MOST_WEIGHT = 32 * 1024 * 1024
# What a new link takes in memory on its way into the store.
_LINK_WEIGHT = 600


class Tray:
    def __init__(self) -> None:
        self.batch = Batch()
        self.due = asyncio.Event()
        self._weight = 0
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._patience = inf
        self._logs_each = log.isEnabledFor(logging.DEBUG)

    @property
    def is_full(self) -> bool:
        return len(self.batch.visits) >= _MOST_PAGES or self._weight > _MOST_WEIGHT

    def add(self, visit: Visit, within: float = BATCH_SECONDS) -> None:
        visits = self.batch.visits
        visits.append(visit)
        if parsed := visit.parsed:
            document = parsed.document
            self._weight += _LINK_WEIGHT * len(parsed.follow)
            if document:
                self._weight += len(document.body or b"") + len(document.content or b"")
        if len(visits) >= BATCH_PAGES or self._weight > _MOST_WEIGHT:
            self.due.set()
        elif within < self._patience:
            self.hurry(within)
        if self._logs_each or visit.outcome is Outcome.FAILED:
            _log(visit)

    def refuse(self, host: Host, task: Task, refusal: Refusal, location: str | None = None) -> None:
        """End a task without a request."""
        outcome = Outcome.SKIPPED if refusal.reason in SKIP_REASONS else Outcome.FAILED
        visit = Visit(task, outcome, time.time(), None, 0.0, refusal.reason, refusal.detail, location)
        self.add(visit, BATCH_SECONDS if host.queue else 0)

    def hurry(self, within: float = 0) -> None:
        """Have the commit start within this many seconds."""
        if within < self._patience:
            self._patience = within
            self.close()
            if within:
                self._timer = self._loop.call_later(within, self.due.set)
            else:
                self.due.set()

    def take(self) -> Batch:
        batch, self.batch = self.batch, Batch()
        self._weight, self._patience = 0, inf
        self.due.clear()
        self.close()
        return batch

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None


def _log(visit: Visit) -> None:
    outcome = "will retry" if visit.outcome is Outcome.QUEUED else visit.outcome.value
    notes = (
        visit.status,
        visit.reason is not Reason.HTTP_STATUS and visit.reason,
        visit.detail,
        visit.location,
    )
    level = logging.WARNING if visit.reason is Reason.USER_CODE else logging.DEBUG
    if visit.task.purpose != Purpose.GUESS or visit.outcome is Outcome.FETCHED:
        note = ", ".join(str(note) for note in notes if note)
        extra = {"url": visit.task.url, "status": visit.status, "reason": visit.reason}
        log.log(level, "%s %s (%s)", outcome, visit.task.url, note, extra=extra)

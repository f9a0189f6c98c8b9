"""Where results gather until the next commit, and the thread or process that makes it."""

from __future__ import annotations

import asyncio
import logging
from bisect import bisect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from math import inf

from skitter._engine.store_process import StoreProcess
from skitter._frontier.frontier import Frontier
from skitter._model.exchange import Batch, LeaseRequest, LeaseResult
from skitter._model.reasons import Outcome, Reason
from skitter._model.records import Purpose, Visit

log = logging.getLogger("skitter")

BATCH_PAGES = 400
# Each host in a batch costs about as much as a page, so a batch grows with the hosts, up to so many more pages.
_MOST_FOR_HOSTS = 800
BATCH_SECONDS = 0.1
# Past these, the fetcher waits for the store.
_MOST_PAGES = 2000
_MOST_BYTES = 32 * 1024 * 1024
# What a new link takes in memory on its way into the store, and how many times its size in MessagePack that is.
_LINK_BYTES = 600
_RAW_GROWTH = 10
# A body is copied on its way into the store.
_COPIES = 2
# A batch of this size, with this many URLs to come, shows that a process for the store will pay for its start.
_FAST_BATCH = 64
_WORTH_MOVING = 500
_LINKS_LIKE_A_PAGE = 20_000


class CommitBuffer:
    def __init__(self) -> None:
        self.visits: list[Visit] = []
        self.due_at = -inf
        # The bytes of the visits up to and including each.
        self._totals: list[int] = []
        self._logs_each = log.isEnabledFor(logging.DEBUG)

    @property
    def _bytes(self) -> int:
        return self._totals[-1] if self._totals else 0

    @property
    def is_full(self) -> bool:
        return len(self.visits) >= _MOST_PAGES or self._bytes > _MOST_BYTES

    def add(self, visits: list[Visit], hosts: int) -> None:
        self.visits += visits
        total = self._bytes
        for visit in visits:
            if parsed := visit.parsed:
                total += _LINK_BYTES * len(parsed.follow) + _RAW_GROWTH * len(parsed.raw_links or b"")
                if document := parsed.document:
                    total += _COPIES * (len(document.body or b"") + len(document.content or b""))
            self._totals.append(total)
            if self._logs_each or (visit.reason and visit.reason is Reason.USER_CODE):
                _log(visit)
        if len(self.visits) >= BATCH_PAGES + min(hosts, _MOST_FOR_HOSTS) or self._bytes > _MOST_BYTES:
            self.due_at = -inf

    def commit_by(self, moment: float) -> None:
        self.due_at = min(self.due_at, moment)

    def take(self) -> list[Visit]:
        """What lies beyond the limit in bytes is left for the next commit, which is then due at once."""
        count = bisect(self._totals, _MOST_BYTES) + 1
        visits, self.visits = self.visits[:count], self.visits[count:]
        taken = self._totals[len(visits) - 1] if visits else 0
        self._totals = [total - taken for total in self._totals[count:]]
        self.due_at = -inf if self.visits else inf
        return visits


class Store:
    """Runs one exchange with the frontier at a time, off the event loop.

    The frontier starts in a thread. In a fast crawl it moves to a process, if it `may_move`.
    """

    def __init__(self, frontier: Frontier, wake: Callable[..., None], may_move: bool) -> None:
        self._frontier = frontier
        self._wake = wake
        self._may_move = may_move
        self._thread = ThreadPoolExecutor(1, "skitter-store")
        self._running: asyncio.Future[LeaseResult] | None = None
        self._process: StoreProcess | None = None

    def start(self, batch: Batch, request: LeaseRequest, now: float) -> None:
        loop = asyncio.get_running_loop()
        self._running = loop.run_in_executor(self._thread, self._exchange, batch, request, now)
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
        # In the thread, since on Linux a child is killed when the thread that started it ends.
        self._thread.submit(self._end_process)
        self._thread.shutdown()

    def _exchange(self, batch: Batch, request: LeaseRequest, now: float) -> LeaseResult:
        process = self._process
        if process and not process.has_frontier and process.has_answered and not process.take_over():
            self._end_process()
        if process and process.has_frontier:
            return process.exchange(batch, request, now)
        result = self._frontier.exchange(batch, request, now)
        if self._may_move and _is_large(batch) and result.counts.get("pending", 0) >= _WORTH_MOVING:
            self._may_move = False
            with suppress(OSError):
                self._process = StoreProcess(self._frontier)
        return result

    def _end_process(self) -> None:
        if self._process:
            self._process.close()
            self._process = None


def _is_large(batch: Batch) -> bool:
    link_bytes = sum(len(visit.parsed.raw_links or b"") for visit in batch.visits if visit.parsed)
    return len(batch.visits) + link_bytes // _LINKS_LIKE_A_PAGE >= _FAST_BATCH


def _log(visit: Visit) -> None:
    outcome = "will retry" if visit.outcome is Outcome.QUEUED else visit.outcome.value
    reason = visit.reason is not Reason.HTTP_STATUS and visit.reason
    level = logging.WARNING if visit.reason is Reason.USER_CODE else logging.DEBUG
    if visit.task.purpose != Purpose.GUESS or visit.outcome is Outcome.FETCHED:
        note = ", ".join(str(note) for note in (visit.status, reason, visit.detail, visit.location) if note)
        extra = {"url": visit.task.url, "status": visit.status, "reason": visit.reason}
        log.log(level, "%s %s (%s)", outcome, visit.task.url, note, extra=extra)

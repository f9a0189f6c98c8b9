"""The thread, or the process, in which a stored frontier works."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from skitter._engine.store_process import StoreProcess
from skitter._frontier.frontier import Frontier
from skitter._model.exchange import Batch, LeaseRequest, LeaseResult

# With this many URLs to come, a batch of so many pages, or a lease of so many hosts, shows that a process for the
# store will pay for its start.
_FAST_BATCH = 64
_WORTH_MOVING = 500
_LINKS_LIKE_A_PAGE = 20_000


class StoreThread:
    """Runs one exchange with the frontier at a time, off the event loop.

    The frontier starts in a thread. In a fast crawl it moves to a process, if it `may_move`.
    """

    def __init__(self, frontier: Frontier, wake: Callable[..., None], may_move: bool) -> None:
        self.clock_offset = frontier.clock_offset
        self._frontier = frontier
        self._wake = wake
        self._may_move = may_move
        self._pending = 0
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
        # If it is plain already, the process starts on another core while this batch is stored.
        size = _size_in_pages(batch) if self._may_move else 0
        self._start_process_if_worth(size)
        result = self._frontier.exchange(batch, request, now)
        self._pending = result.counts.get("pending", 0)
        self._start_process_if_worth(max(size, len(result.hosts)))
        return result

    def _start_process_if_worth(self, size: int) -> None:
        if self._may_move and self._pending >= _WORTH_MOVING and size >= _FAST_BATCH:
            self._may_move = False
            with suppress(OSError):
                self._process = StoreProcess(self._frontier)

    def _end_process(self) -> None:
        if self._process:
            self._process.close()
            self._process = None


def _size_in_pages(batch: Batch) -> int:
    link_bytes = sum(len(visit.parsed.raw_links or b"") for visit in batch.visits if visit.parsed)
    return len(batch.visits) + link_bytes // _LINKS_LIKE_A_PAGE

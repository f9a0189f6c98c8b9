"""One pool of parser processes for several crawls, each with settings of its own. They take turns."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any, Generic, TypeAlias

from msgspec.structs import replace

from skitter._engine.parser_pool import ParserPool, Ticket, plan_for
from skitter._model.errors import SkitterError
from skitter._model.records import Job, Parsed
from skitter._settings.settings import Settings

# Few pages wait inside the pool, where a newcomer's cannot pass them.
_IN_EACH_PROCESS = 6
_PAGES_FOR_ONE = 128
_BYTES_FOR_ONE = 12 * 1024 * 1024
_BYTES_FOR_ALL = 128 * 1024 * 1024


class SharedParsers:
    def __init__(self, settings: Settings) -> None:
        """The limits on a parser's time and memory are those in `settings`."""
        self.bytes = 0
        self.shares: set[ParserShare[Any]] = set()
        self._settings = settings
        self._line: deque[ParserShare[Any]] = deque()
        self._pool = self._new_pool()

    @property
    def backlog(self) -> int:
        return sum(share.backlog for share in self.shares)

    def warm_up(self) -> None:
        self._pool.warm_up()

    def offer(self, share: ParserShare[Any]) -> None:
        if share not in self._line:
            self._line.append(share)
        self._serve()

    def close(self) -> None:
        self._pool.close()

    def _new_pool(self) -> ParserPool[tuple[ParserShare[Any], Any, int]]:
        return ParserPool(self._settings, plan_for(self._settings, ["markdown"], False), self._serve)

    def _serve(self) -> None:
        pool, line = self._pool, self._line
        try:
            for (share, ticket, size), parsed in pool.finished():
                share.take(ticket, size, parsed)
            jobs: list[tuple[tuple[ParserShare[Any], Any, int], Job]] = []
            while line and pool.backlog + len(jobs) < _IN_EACH_PROCESS * pool.most:
                if (share := line.popleft()).waiting:
                    ticket, job = share.waiting.popleft()
                    jobs.append(((share, ticket, len(job.body)), job))
                    line += [share] * bool(share.waiting)
            pool.submit(jobs)
        except SkitterError as error:
            for share in self.shares:
                share.fail(error)
            line.clear()
            pool.close()
            self._pool = self._new_pool()


class ParserShare(Generic[Ticket]):
    """Stands for the pool in one crawl."""

    def __init__(self, shared: SharedParsers, plan: bytes, wake: Callable[[], None]) -> None:
        self.backlog = 0
        self.waiting: deque[tuple[Ticket, Job]] = deque()
        self._shared = shared
        self._plan = plan
        self._wake = wake
        self._bytes = 0
        self._results: list[tuple[Ticket, int, Parsed]] = []
        self._error: SkitterError | None = None
        shared.shares.add(self)

    def warm_up(self) -> None:
        """The shared pool is running already."""

    @property
    def is_full(self) -> bool:
        is_large = self._bytes > _BYTES_FOR_ONE and self.backlog > 1
        return self.backlog >= _PAGES_FOR_ONE or is_large or self._shared.bytes > _BYTES_FOR_ALL

    @property
    def limit(self) -> str | None:
        return "the parsers" if self.is_full else None

    def submit(self, jobs: list[tuple[Ticket, Job]]) -> None:
        if jobs:
            self.waiting += [(ticket, replace(job, plan=self._plan)) for ticket, job in jobs]
            self._count(len(jobs), sum(len(job.body) for _, job in jobs))
            self._shared.offer(self)

    def finished(self, has_room: bool = True) -> list[tuple[Ticket, Parsed]]:
        if self._error:
            raise self._error
        if not (has_room and self._results):
            return []
        results, self._results = self._results, []
        self._count(-len(results), -sum(size for _, size, _ in results))
        return [(ticket, parsed) for ticket, _, parsed in results]

    def take(self, ticket: Ticket, size: int, parsed: Parsed) -> None:
        if self in self._shared.shares:
            self._results.append((ticket, size, parsed))
            self._wake()

    def fail(self, error: SkitterError) -> None:
        if self.backlog:
            self._error = error
            self._wake()

    def close(self) -> None:
        self._count(-self.backlog, -self._bytes)
        self._shared.shares.discard(self)
        self.waiting.clear()
        self._results.clear()

    def _count(self, pages: int, size: int) -> None:
        self.backlog += pages
        self._bytes += size
        self._shared.bytes += size


Pool: TypeAlias = ParserPool[Ticket] | ParserShare[Ticket]

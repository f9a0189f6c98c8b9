"""Reading pages with the scanner, in the engine's own process. What it cannot read goes to the parser pool."""

from __future__ import annotations

from collections.abc import Callable

from skitter._engine.parser_pool import ParserPool
from skitter._model.records import Job, Parsed, Visit


class Scanning:
    """Stands in the pipeline in place of the parser pool."""

    def __init__(self, scan: Callable[[Job], Parsed | None], pool: ParserPool[Visit]) -> None:
        self._scan = scan
        self._pool = pool
        self._results: list[tuple[Visit, Parsed]] = []
        self._is_held = False

    @property
    def is_full(self) -> bool:
        return self._is_held or self._pool.is_full

    @property
    def limit(self) -> str | None:
        return self._pool.limit

    @property
    def backlog(self) -> int:
        return self._pool.backlog

    def submit(self, jobs: list[tuple[Visit, Job]]) -> None:
        scan, results, others = self._scan, self._results, []
        for visit, job in jobs:
            if parsed := scan(job):
                results.append((visit, parsed))
            else:
                others.append((visit, job))
        if others:
            self._pool.submit(others)

    def finished(self, has_room: bool) -> list[tuple[Visit, Parsed]]:
        self._is_held = not has_room
        results, self._results = self._results, []
        return results + self._pool.finished(has_room)

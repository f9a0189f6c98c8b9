"""Reading pages with the scanner, in the engine's own process. What it cannot read goes to the parser pool."""

from __future__ import annotations

from collections.abc import Callable
from time import monotonic, thread_time

from skitter._engine.shared_parsers import Pool
from skitter._model.records import Job, Parsed, Visit

# A tiny compressed page can take a third of a second, or give megabytes of links. Past these the pool takes over:
# the time in one turn of the pipeline, and the links since the commit buffer last had room.
# A site's few largest pages take over 0.1 s if they come together, and a parser process takes longer to start.
_MOST_SECONDS = 0.25
_MOST_LINK_BYTES = 8 * 1024 * 1024
# The CPU clock does not run while a busy machine makes us wait, but costs a system call. Few turns last this long.
_UNTIMED = 0.05


class Scanning:
    """Stands in the pipeline in place of the parser pool."""

    def __init__(self, scan: Callable[[Job], Parsed | None], pool: Pool[Visit]) -> None:
        self._scan = scan
        self._pool = pool
        self._results: list[tuple[Visit, Parsed]] = []
        self._is_held = False
        self._link_bytes = 0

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
        untimed_until, cpu_until, is_late = monotonic() + _UNTIMED, 0.0, False
        for visit, job in jobs:
            if not is_late and monotonic() > untimed_until:
                used = thread_time()
                cpu_until = cpu_until or used + _MOST_SECONDS - _UNTIMED
                is_late = used > cpu_until
            if not is_late and self._link_bytes < _MOST_LINK_BYTES and (parsed := scan(job)):
                self._link_bytes += len(parsed.raw_links or b"")
                results.append((visit, parsed))
            else:
                others.append((visit, job))
        if others:
            self._pool.submit(others)

    def finished(self, has_room: bool) -> list[tuple[Visit, Parsed]]:
        self._is_held = not has_room
        if has_room:
            self._link_bytes = 0
        results, self._results = self._results, []
        return results + self._pool.finished(has_room)

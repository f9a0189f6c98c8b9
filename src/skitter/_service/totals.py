"""The stats of all jobs and scrapes together."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from skitter._engine.stats import Stats

_COUNTERS = ("retries", "received", "own_pages")
_GAUGES = (
    "pages",
    "items",
    "queued",
    "failed",
    "skipped",
    "scheduled",
    "in_flight",
    "hosts",
    "parser_backlog",
)


class Totals:
    def __init__(self) -> None:
        # The runs and scrapes that have ended.
        self.ends = 0
        self._ended = Stats()
        self._live: dict[int, Stats] = {}

    @contextmanager
    def including(self, stats: Stats) -> Iterator[Stats]:
        self._live[id(stats)] = stats
        try:
            yield stats
        finally:
            self.ends += 1
            _add(self._ended, self._live.pop(id(stats)), _COUNTERS)

    def now(self) -> Stats:
        """Counters cover the life of the process, and gauges what is running."""
        total = Stats()
        _add(total, self._ended, _COUNTERS)
        for stats in self._live.values():
            _add(total, stats, _COUNTERS + _GAUGES)
            total.exchanged_at = min(total.exchanged_at, stats.exchanged_at)
        return total


def _add(total: Stats, part: Stats, names: tuple[str, ...]) -> None:
    for name in names:
        setattr(total, name, getattr(total, name) + getattr(part, name))
    for kind, number in part.requests.items():
        total.requests[kind] += number
    for whole, histogram in ((total.latency, part.latency), (total.commits, part.commits)):
        whole.counts = [a + b for a, b in zip(whole.counts, histogram.counts, strict=True)]
        whole.total += histogram.total

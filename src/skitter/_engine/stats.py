"""What a running crawl counts about itself, for the progress display and for metrics."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass, field
from time import monotonic

from skitter._policy.verdicts import Kind

BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0)


class Histogram:
    """`counts[i]` holds what lies above `BUCKETS[i - 1]` and up to `BUCKETS[i]`; the last holds the rest."""

    def __init__(self) -> None:
        self.counts = [0] * (len(BUCKETS) + 1)
        self.total = 0.0

    def observe(self, seconds: float) -> None:
        self.counts[bisect_left(BUCKETS, seconds)] += 1
        self.total += seconds


@dataclass(repr=False, eq=False)
class Stats:
    """Written by the engine's thread; any other may read it."""

    requests: dict[Kind, int] = field(default_factory=lambda: dict.fromkeys(Kind, 0))
    latency: Histogram = field(default_factory=Histogram)
    commits: Histogram = field(default_factory=Histogram)
    retries: int = 0
    received: int = 0
    in_flight: int = 0
    scheduled: int = 0
    hosts: int = 0
    parser_backlog: int = 0
    # The whole crawl's counts, as of the last commit.
    pages: int = 0
    items: int = 0
    queued: int = 0
    failed: int = 0
    skipped: int = 0
    # The pages that this process committed in this run.
    own_pages: int = 0
    limit: str | None = None
    # When the engine last finished an exchange with the store, on the monotonic clock.
    exchanged_at: float = field(default_factory=monotonic)

    def count(self, kind: Kind, seconds: float) -> None:
        self.requests[kind] += 1
        self.latency.observe(seconds)

    def silence(self, now: float) -> float:
        """Seconds since the last exchange. An engine that only waits for its hosts still makes them."""
        return max(0.0, now - self.exchanged_at)

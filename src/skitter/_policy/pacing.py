"""How long to wait: between requests to a host, before a retry, and under a rate."""

from __future__ import annotations

from collections import deque
from math import ceil, inf
from typing import Protocol

LONGEST_ADAPTIVE_DELAY = 30.0
LONGEST_BACKOFF = 300.0
LONGEST_PAUSE = 24 * 3600.0
# A worker reserves between so many seconds' worth of a shared rate at a time. A start lapses after the first.
_HORIZON = 0.1
_LONGEST_HORIZON = 2.0


def backoff(attempt: int, first: float, chance: float) -> float:
    """Seconds before retry number `attempt`: doubling, and spread by `chance` (0 to 1) over ±25%."""
    return min(first * 2.0 ** min(attempt - 1, 30), LONGEST_BACKOFF) * (0.75 + chance / 2)


class Pace:
    """The delay for one host. It follows the host's latency, and errors only ever lengthen it."""

    __slots__ = ("_floor", "_penalty", "_share", "crawl_delay", "delay", "latency")

    def __init__(self, floor: float, concurrency: int, latency: float = 0.0) -> None:
        self._floor = floor
        # Aim to keep half of the allowed connections busy, and at least one.
        self._share = min(1.0, 2 / concurrency)
        self._penalty = 0.0
        self.crawl_delay = 0.0
        self.latency = latency
        self._settle()

    def obey(self, crawl_delay: float) -> None:
        self.crawl_delay = crawl_delay
        self._settle()

    def answered(self, latency: float) -> None:
        self.latency = (self.latency + latency) / 2 if self.latency else latency
        if self._floor:
            self._penalty /= 2
            self._settle()

    def erred(self) -> None:
        if self._floor:
            self._penalty = 2 * self.delay
            self._settle()

    def _settle(self) -> None:
        adaptive = max(self.latency * self._share, self._penalty) if self._floor else 0.0
        self.delay = max(self._floor, self.crawl_delay, min(adaptive, LONGEST_ADAPTIVE_DELAY))

    @property
    def cause(self) -> str:
        """What sets the delay, in the user's terms."""
        if self.delay == self.crawl_delay:
            return "Crawl-delay"
        if self.delay == self._floor:
            return "--delay"
        return "errors" if self._penalty > self.latency * self._share else "latency"


class Throttle(Protocol):
    def ready_at(self, now: float) -> float:
        """When the next unit may be spent."""

    def spend(self, now: float, amount: float = 1) -> None: ...


class TokenBucket:
    """At most `burst + rate * t` units in any `t` seconds. Overspending is paid back by waiting."""

    def __init__(self, rate: float, burst: float) -> None:
        self._rate = rate
        self._slack = (burst - 1) / rate
        self._paid_until = float("-inf")

    def ready_at(self, now: float) -> float:
        return self._paid_until - self._slack

    def spend(self, now: float, amount: float = 1) -> None:
        self._paid_until = max(self._paid_until, now) + amount / self._rate


class SharedRate:
    """One worker's part of a rate that several share: start times reserved in the state.

    It reserves enough to last while the next ones come, and fewer once some lapse, so that it wastes little.
    """

    def __init__(self, rate: float) -> None:
        # The seconds that a reservation takes.
        self.lead = 0.0
        self._rate = rate
        self._slots: deque[float] = deque()
        self._usable = inf

    @property
    def _block(self) -> int:
        seconds = min(max(_HORIZON, 3 * self.lead), _LONGEST_HORIZON)
        return ceil(min(self._rate * seconds, self._usable))

    def wanted(self) -> int:
        block = self._block
        return block if 3 * len(self._slots) <= 2 * block else 0

    def grant(self, first: float, amount: int, now: float, took: float) -> None:
        self.lead += (took - self.lead) / 4
        self._slots.extend(max(now, first + index / self._rate) for index in range(amount))

    def ready_at(self, now: float) -> float:
        while self._slots and self._slots[0] < now - _HORIZON:
            self._slots.popleft()
            self._usable = max(1, self._block - 1)
        return self._slots[0] if self._slots else inf

    def spend(self, now: float, amount: float = 1) -> None:
        self._slots.popleft()
        self._usable += 0.5

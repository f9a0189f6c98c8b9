"""One worker's part of a rate that several share."""

from __future__ import annotations

from collections import deque
from math import ceil, inf

# A worker reserves this many seconds' worth at a time, so that an idle one wastes little.
_HORIZON = 0.1


class SharedRate:
    """Start times that were reserved in the state. One that is not used promptly lapses."""

    def __init__(self, rate: float) -> None:
        self._gap = 1 / rate
        self._block = ceil(rate * _HORIZON)
        self._slots: deque[float] = deque()

    def wanted(self) -> int:
        return self._block if len(self._slots) <= self._block // 2 else 0

    def grant(self, first: float, amount: int, now: float) -> None:
        self._slots.extend(max(now, first + index * self._gap) for index in range(amount))

    def ready_at(self, now: float) -> float:
        while self._slots and self._slots[0] < now - _HORIZON:
            self._slots.popleft()
        return self._slots[0] if self._slots else inf

    def spend(self, now: float, amount: float = 1) -> None:
        self._slots.popleft()

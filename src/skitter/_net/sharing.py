"""One pool of connections, one budget of bytes and one bandwidth for the fetchers of several crawls."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import Any

from skitter._net.bandwidth import Bandwidth
from skitter._net.multi import Multi
from skitter._net.transfer import LargeBodies


class SharedTransfers:
    """Cookies and headers belong to a handle, and no handle is shared."""

    def __init__(self, pool: int, max_bandwidth: int | None) -> None:
        self.multi = Multi(pool, self.drive, multiplexes=not max_bandwidth)
        self.bodies = LargeBodies()
        self.bandwidth = Bandwidth(max_bandwidth, self.drive) if max_bandwidth else None
        self.owners: dict[Any, MultiShare] = {}

    def drive(self) -> None:
        for ending in self.multi.ended():
            self.owners[ending[0]].take(ending)

    def close(self) -> None:
        self.multi.close()


class MultiShare:
    """Stands for the `Multi` in one fetcher, and gives it the endings of its own handles."""

    sends_until = inf

    def __init__(self, shared: SharedTransfers, wake: Callable[[], None]) -> None:
        self.limit_connections = shared.multi.limit_connections
        self._shared = shared
        self._wake = wake
        self._ended: list[tuple[Any, int, str]] = []

    def add(self, handle: Any) -> None:
        self._shared.owners[handle] = self
        self._shared.multi.add(handle)

    def remove(self, handle: Any) -> None:
        self._shared.multi.remove(handle)
        del self._shared.owners[handle]

    def take(self, ending: tuple[Any, int, str]) -> None:
        self._ended.append(ending)
        self._wake()

    def ended(self) -> list[tuple[Any, int, str]]:
        self._shared.drive()
        ended, self._ended = self._ended, []
        return ended

    def close(self) -> None:
        self._ended.clear()

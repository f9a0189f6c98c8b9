"""Whose turn it is. Every request passes here, and no limit is ever exceeded."""

from __future__ import annotations

from bisect import insort
from collections import deque
from collections.abc import Callable, Iterable
from heapq import heapify, heappop, heappush
from itertools import count
from math import inf

from skitter._policy.host import Host, Sendable
from skitter._policy.pacing import Throttle
from skitter._settings.settings import Settings

# As the `room` for `Scheduler.ready`: not even a subrequest starts.
NO_ROOM = -inf


class Server:
    """An address, which several hosts may share."""

    __slots__ = ("active", "address", "hosts", "waiting")

    def __init__(self, address: str) -> None:
        self.address = address
        self.active = 0
        self.hosts = 0
        self.waiting: deque[HostQueue] = deque()


class HostQueue:
    """One host's requests. While `placed`, it waits in one place: the timers, the line, or its server's line."""

    __slots__ = ("host", "placed", "ready", "server", "sleeping", "turn")

    def __init__(self, host: Host, server: Server) -> None:
        self.host = host
        self.server = server
        # In order. Leases nearly always come so, which makes this cheaper than a heap.
        self.ready: deque[tuple[float, float, int, Sendable]] = deque()
        # Retries that are not due yet, by the number of their timer.
        self.sleeping: dict[int, Sendable] = {}
        self.placed = False
        self.turn = 0


class Scheduler:
    def __init__(
        self, settings: Settings, concurrency: int, chance: Callable[[], float], rate: Throttle | None = None
    ) -> None:
        self.concurrency = concurrency
        self.active = 0
        self.queued = 0
        self._per_server = max(settings.ip_concurrency, settings.host_concurrency)
        self._chance = chance
        self._rate = rate
        self._numbers = count()
        self._servers: dict[str, Server] = {}
        self._queues: dict[Host, HostQueue] = {}
        self._with_subrequests: dict[HostQueue, None] = {}
        self._line: list[tuple[float, int, HostQueue]] = []
        # A timer is cancelled by forgetting its number, and so costs nothing to remove.
        self._timers: list[tuple[float, int, HostQueue]] = []
        self._cancelled = 0

    def register(self, host: Host, address: str) -> None:
        """Say which server a host's requests go to, before it is given any."""
        if host not in self._queues:
            server = self._servers.get(address) or self._servers.setdefault(address, Server(address))
            server.hosts += 1
            self._queues[host] = HostQueue(host, server)

    def forget(self, host: Host) -> None:
        """The host has nothing queued or in flight."""
        if queue := self._queues.pop(host, None):
            self._cancel_timers(queue.placed)
            queue.server.hosts -= 1
            if not queue.server.hosts:
                del self._servers[queue.server.address]

    def backlog(self, host: Host) -> tuple[int, int]:
        """A host's requests that wait for their turn, and those that wait to be due."""
        queue = self._queues.get(host)
        return (len(queue.ready), len(queue.sleeping)) if queue else (0, 0)

    def add(self, host: Host, items: Iterable[Sendable], now: float) -> None:
        """While a request waits, it holds no connection and delays no other."""
        queue, numbers = self._queues[host], self._numbers
        ready, before = queue.ready, len(queue.ready)
        for item in items:
            number = next(numbers)
            if item.due > now:
                queue.sleeping[number] = item
                heappush(self._timers, (item.due, number, queue))
                continue
            entry = -item.priority, item.rank, number, item
            if ready and entry < ready[-1]:
                insort(ready, entry)
            else:
                ready.append(entry)
        self.queued += len(ready) - before
        if ready and ready[0][0] == -inf:
            self._with_subrequests[queue] = None
        if not queue.placed:
            self._place(queue, now)

    def clear(self, host: Host) -> list[Sendable]:
        """Take back every request that has not started."""
        queue = self._queues.get(host)
        if queue is None:
            return []
        items = [*(entry[3] for entry in queue.ready), *queue.sleeping.values()]
        self.queued -= len(queue.ready)
        sleeping = len(queue.sleeping)
        queue.ready.clear()
        queue.sleeping.clear()
        self._with_subrequests.pop(queue, None)
        self._cancel_timers(sleeping)
        return items

    def ready(self, now: float, room: float = inf) -> list[tuple[Host, Sendable]]:
        """The requests that start now. Each holds its slots until `release`.

        Beyond `room`, only subrequests start: the pages in hand may need them to finish. With `NO_ROOM`, none does.
        """
        self._ring(now)
        started: list[tuple[Host, Sendable]] = []
        line = self._line
        while line and len(started) < room and self._has_capacity(now):
            queue = heappop(line)[2]
            host, server = queue.host, queue.server
            if not queue.ready or host.ready_at > now or host.active >= host.limit:
                self._place(queue, now)
                self._call_next(server)
            elif server.active >= self._per_server:
                server.waiting.append(queue)
            else:
                queue.placed = False
                started.append((host, self._start(queue, now)))
        if len(started) >= room > NO_ROOM:
            for queue in list(self._with_subrequests):
                while queue in self._with_subrequests and self._may_start(queue, now):
                    started.append((queue.host, self._start(queue, now)))
        return started

    def release(self, hosts: Iterable[Host], now: float) -> None:
        """One request of each has ended, and the host knows it."""
        for host in hosts:
            queue = self._queues[host]
            self.active -= 1
            queue.server.active -= 1
            if queue.server.waiting:
                self._call_next(queue.server)
            if not queue.placed:
                self._place(queue, now)

    def wake_at(self, now: float) -> float:
        """When `ready` may next give something, if no request ends first."""
        timer = self._timers[0][0] if self._timers else inf
        if self._line and self.active < self.concurrency:
            return min(timer, self._rate.ready_at(now) if self._rate else now)
        return timer

    def bottleneck(self, now: float) -> str | None:
        """The limit on the whole crawl that holds ready hosts back, if one does."""
        if self.active >= self.concurrency:
            return "--concurrency"
        if self._line and self._rate and self._rate.ready_at(now) > now:
            return "--rate"
        crowded = next((server for server in self._servers.values() if server.waiting), None)
        return f"--ip-concurrency on {crowded.address}" if crowded else None

    def _has_capacity(self, now: float) -> bool:
        return self.active < self.concurrency and not (self._rate and self._rate.ready_at(now) > now)

    def _may_start(self, queue: HostQueue, now: float) -> bool:
        host = queue.host
        is_free = host.active < host.limit and queue.server.active < self._per_server
        return is_free and host.ready_at <= now and self._has_capacity(now)

    def _start(self, queue: HostQueue, now: float) -> Sendable:
        urgency, _, _, item = queue.ready.popleft()
        if urgency == -inf and not (queue.ready and queue.ready[0][0] == -inf):
            del self._with_subrequests[queue]
        self.queued -= 1
        self.active += 1
        queue.server.active += 1
        queue.host.start(now, self._chance())
        if self._rate:
            self._rate.spend(now)
        if not queue.placed:
            self._place(queue, now)
        return item

    def _ring(self, now: float) -> None:
        while self._timers and self._timers[0][0] <= now:
            _, number, queue = heappop(self._timers)
            if number == queue.turn:
                self._place(queue, now)
            elif item := queue.sleeping.pop(number, None):
                self.add(queue.host, (item,), now)

    def _cancel_timers(self, amount: int) -> None:
        self._cancelled += amount
        if 2 * self._cancelled > len(self._timers):
            self._timers = [
                (at, n, q)
                for at, n, q in self._timers
                if (n == q.turn and q.host in self._queues) or n in q.sleeping
            ]
            heapify(self._timers)
            self._cancelled = 0

    def _place(self, queue: HostQueue, now: float) -> None:
        host = queue.host
        queue.placed = bool(queue.ready) and host.active < host.limit
        if not queue.placed:
            return
        queue.turn = next(self._numbers)
        if host.ready_at > now:
            heappush(self._timers, (host.ready_at, queue.turn, queue))
        else:
            heappush(self._line, (queue.ready[0][0], queue.turn, queue))

    def _call_next(self, server: Server) -> None:
        """A waiting host keeps its old turn, so that it goes before the host that just left."""
        if server.waiting and server.active < self._per_server:
            queue = server.waiting.popleft()
            heappush(self._line, (queue.ready[0][0] if queue.ready else 0, queue.turn, queue))

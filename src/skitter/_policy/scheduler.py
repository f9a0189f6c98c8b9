"""Whose turn it is. Every request passes here, and no limit is ever exceeded."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from math import inf

from skitter._model.records import Task
from skitter._policy.pacing import Pace, Throttle
from skitter._settings.settings import Settings


class Server:
    """An address, which several hosts may share."""

    __slots__ = ("active", "address", "hosts", "waiting")

    def __init__(self, address: str) -> None:
        self.address = address
        self.active = 0
        self.hosts = 0
        self.waiting: deque[Lane] = deque()


class Lane:
    """One host's queue and pace. A lane with work stands in one place: the timers, the line or a server's."""

    __slots__ = (
        "active",
        "limit",
        "name",
        "pace",
        "placed",
        "queue",
        "ready_at",
        "server",
        "sleeping",
        "turn",
    )

    def __init__(self, name: str, pace: Pace, limit: int) -> None:
        self.name = name
        self.pace = pace
        self.limit = limit
        self.ready_at = -inf
        self.active = 0
        self.sleeping = 0
        self.queue: list[tuple[float, float, int, Task]] = []
        self.server: Server | None = None
        self.placed = False
        self.turn = 0


class Scheduler:
    def __init__(self, settings: Settings, chance: Callable[[], float], rate: Throttle | None = None) -> None:
        self.concurrency = settings.concurrency
        self.active = 0
        self.queued = 0
        self.errands: dict[Lane, None] = {}
        self._per_server = max(settings.ip_concurrency, settings.host_concurrency)
        self._jitter = settings.jitter
        self._chance = chance
        self._rate = rate
        self._tickets = count()
        self._servers: dict[str, Server] = {}
        self._line: list[tuple[float, int, Lane]] = []
        self._timers: list[tuple[float, int, Lane, Task | None]] = []

    def seat(self, lane: Lane, address: str) -> None:
        """Say which server a lane's requests go to, before it is given any."""
        if lane.server is None:
            lane.server = self._servers.get(address) or self._servers.setdefault(address, Server(address))
            lane.server.hosts += 1

    def unseat(self, lane: Lane) -> None:
        """Forget a lane that has nothing queued or in flight."""
        if server := lane.server:
            server.hosts -= 1
            if not server.hosts:
                del self._servers[server.address]

    def add(self, lane: Lane, task: Task, now: float, not_before: float = -inf) -> None:
        """Queue a task. While it waits, it holds no connection and delays no other."""
        if not_before > now:
            lane.sleeping += 1
            heappush(self._timers, (not_before, next(self._tickets), lane, task))
            return
        if task.errand:
            self.errands[lane] = None
        heappush(lane.queue, (-inf if task.errand else -task.priority, task.rank, next(self._tickets), task))
        self.queued += 1
        if not lane.placed:
            self._place(lane, now)

    def clear(self, lane: Lane) -> list[Task]:
        """Take back every task that has not started."""
        tasks = [entry[3] for entry in lane.queue]
        self.queued -= len(tasks)
        lane.queue.clear()
        self.errands.pop(lane, None)
        if lane.sleeping or lane.placed:
            own = [entry for entry in self._timers if entry[2] is lane]
            tasks += [entry[3] for entry in own if entry[3]]
            self._timers = sorted(entry for entry in self._timers if entry[2] is not lane)
            lane.sleeping = 0
            lane.placed &= all(entry[3] for entry in own)
        return tasks

    def take(self, now: float) -> tuple[Lane, Task] | None:
        """The next request that may start now. It holds its slots until `release`."""
        if self._timers and self._timers[0][0] <= now:
            self._ring(now)
        line = self._line
        while line and self.active < self.concurrency:
            if self._rate and self._rate.ready_at(now) > now:
                break
            lane = heappop(line)[2]
            server = lane.server
            assert server is not None
            if not lane.queue or lane.ready_at > now or lane.active >= lane.limit:
                self._place(lane, now)
                self._call_next(server)
            elif server.active >= self._per_server:
                server.waiting.append(lane)
            else:
                lane.placed = False
                return lane, self._start(lane, server, now)
        return None

    def take_errand(self, now: float) -> tuple[Lane, Task] | None:
        """As `take`, while the engine has no room for pages: what is in hand may need an errand to finish."""
        if self.active < self.concurrency and not (self._rate and self._rate.ready_at(now) > now):
            for lane in self.errands:
                server = lane.server
                assert server is not None
                if lane.ready_at <= now and lane.active < lane.limit and server.active < self._per_server:
                    return lane, self._start(lane, server, now)
        return None

    def _start(self, lane: Lane, server: Server, now: float) -> Task:
        task = heappop(lane.queue)[3]
        if task.errand and not (lane.queue and lane.queue[0][3].errand):
            del self.errands[lane]
        self.queued -= 1
        self.active += 1
        server.active += 1
        lane.active += 1
        if delay := lane.pace.delay:
            lane.ready_at = now + delay * (1 + self._jitter * self._chance())
        if self._rate:
            self._rate.spend(now)
        if not lane.placed:
            self._place(lane, now)
        return task

    def release(self, lane: Lane, now: float, sent_at: float = -inf) -> None:
        """End a request. The delay counts from `sent_at`, since connecting may have held it back."""
        server = lane.server
        assert server is not None
        self.active -= 1
        server.active -= 1
        lane.active -= 1
        if lane.pace.delay:
            lane.ready_at = max(lane.ready_at, sent_at + lane.pace.delay)
        if server.waiting:
            self._call_next(server)
        if not lane.placed:
            self._place(lane, now)

    def wake_at(self, now: float) -> float:
        """When `take` may next succeed if no request ends first."""
        timer = self._timers[0][0] if self._timers else inf
        if self._rate and self._line and self.active < self.concurrency:
            return min(timer, self._rate.ready_at(now))
        return timer

    def bottleneck(self, now: float) -> str | None:
        """The limit on the whole crawl that holds ready hosts back, if one does."""
        if self.active >= self.concurrency:
            return "--concurrency"
        if self._line and self._rate and self._rate.ready_at(now) > now:
            return "--rate"
        crowded = next((server for server in self._servers.values() if server.waiting), None)
        return f"--ip-concurrency on {crowded.address}" if crowded else None

    def _ring(self, now: float) -> None:
        while self._timers and self._timers[0][0] <= now:
            _, _, lane, task = heappop(self._timers)
            if task is None:
                self._place(lane, now)
            else:
                lane.sleeping -= 1
                self.add(lane, task, now)

    def _place(self, lane: Lane, now: float) -> None:
        lane.placed = placed = bool(lane.queue) and lane.active < lane.limit
        if not placed:
            return
        lane.turn = next(self._tickets)
        if lane.ready_at > now:
            heappush(self._timers, (lane.ready_at, lane.turn, lane, None))
        else:
            heappush(self._line, (lane.queue[0][0], lane.turn, lane))

    def _call_next(self, server: Server) -> None:
        """A waiting lane keeps its old turn, so that it goes before the lane that just left."""
        if server.waiting and server.active < self._per_server:
            lane = server.waiting.popleft()
            heappush(self._line, (lane.queue[0][0] if lane.queue else 0, lane.turn, lane))

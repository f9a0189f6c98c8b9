"""One pace for each host among several crawls: a request that its own crawl starts waits here for a second turn.

A crawl has at most --host-concurrency requests in a host's line, which is served in order. So crawls take turns.
"""

from __future__ import annotations

import asyncio
import random
from collections import Counter
from collections.abc import Callable
from math import inf
from time import monotonic

from skitter._model.http import HttpRequest, Response
from skitter._model.reasons import Reason
from skitter._model.urls import name_of
from skitter._policy.host import Host, Sendable, Subrequest
from skitter._policy.pacing import TokenBucket
from skitter._policy.scheduler import Scheduler
from skitter._policy.verdicts import Verdict
from skitter._settings.settings import Settings

# Seconds for which an idle host's pace is kept, and between looks for those to forget.
_KEPT, _SWEEP_EVERY = 60.0, 5.0


class SharedTurns:
    def __init__(self, settings: Settings, concurrency: int) -> None:
        rate = TokenBucket(settings.rate, settings.burst) if settings.rate else None
        self.scheduler = Scheduler(settings, concurrency, random.random, rate)
        self.hosts: dict[str, Host] = {}
        self._settings = settings
        self._used_at: dict[Host, float] = {}
        self._sent_at: dict[Host, float] = {}
        self._swept_at = monotonic()
        self._timer: asyncio.TimerHandle | None = None
        self._timer_at = inf

    def enqueue(self, crawl: Turns, own: Host, item: Sendable) -> Host:
        """`own` is the crawl's record of the host. Returns the shared one."""
        now, host = monotonic(), self.hosts.get(own.name)
        if host is None:
            self._sweep(now)
            host = self.hosts[own.name] = Host(own.name, self._settings)
            self.scheduler.register(host, min(own.origin(item.url).addresses, default=name_of(own.name)))
        if own.pace.crawl_delay > host.pace.crawl_delay or (own.robots_files and not crawl.is_private):
            host.obey(own.pace.crawl_delay)
        self._used_at[host] = now
        self.scheduler.add(host, [Subrequest(HttpRequest(item.url, []), own, (crawl, item))], now)
        return host

    def grant(self) -> None:
        now = monotonic()
        for host, waiter in self.scheduler.ready(now):
            assert isinstance(waiter, Subrequest)
            crawl, item = waiter.ticket
            crawl.take(host, waiter.near, item)
        if (at := self.scheduler.wake_at(now)) < self._timer_at:
            self.close()
            self._timer, self._timer_at = asyncio.get_running_loop().call_later(at - now, self._ring), at

    def send(self, name: str) -> float:
        """Seconds that a granted request must still wait. With none, it counts as sent.

        If the loop is held up, a second turn is granted before the first is used, and both would leave together.
        """
        now, host = monotonic(), self.hosts[name]
        if (wait := self._sent_at.get(host, -inf) + host.pace.delay - now) > 0:
            return wait
        self._sent_at[host] = now
        host.sent_late(now)
        return 0.0

    def pause_left(self, name: str) -> float:
        """Seconds until the end of a pause that the host has asked of any crawl."""
        host = self.hosts.get(name)
        if host and host.pause_cause and host.pause_cause.reason is Reason.RATE_LIMITED:
            return max(0.0, host.ready_at - monotonic())
        return 0.0

    def withdraw(self, crawl: Turns, host: Host) -> None:
        waiters = self.scheduler.clear(host)
        others = [each for each in waiters if isinstance(each, Subrequest) and each.ticket[0] is not crawl]
        self.scheduler.add(host, others, monotonic())

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _ring(self) -> None:
        self._timer_at = inf
        self.grant()

    def _sweep(self, now: float) -> None:
        if now < self._swept_at + _SWEEP_EVERY:
            return
        self._swept_at = now
        for host, used_at in list(self._used_at.items()):
            is_idle = not host.active and not any(self.scheduler.backlog(host))
            if is_idle and max(used_at + _KEPT, host.ready_at) < now:
                self.scheduler.forget(host)
                del self.hosts[host.name], self._used_at[host]
                self._sent_at.pop(host, None)


class Turns:
    """One crawl's requests in the shared lines."""

    def __init__(self, shared: SharedTurns, is_private: bool, wake: Callable[[], None]) -> None:
        """A crawl `is_private` if the hosts may tell it things that do not hold for others."""
        self.is_private = is_private
        self._shared = shared
        self._wake = wake
        self._granted: list[tuple[Host, Sendable]] = []
        # By the shared host.
        self._waiting: Counter[Host] = Counter()
        self._active: Counter[Host] = Counter()

    @property
    def waiting(self) -> int:
        return self._waiting.total() + len(self._granted)

    def exchange(self, started: list[tuple[Host, Sendable]]) -> list[tuple[Host, Sendable]]:
        """Takes the requests that the crawl would start. Returns those that are to be sent now."""
        for own, item in started:
            self._waiting[self._shared.enqueue(self, own, item)] += 1
        if started:
            self._shared.grant()
        granted, self._granted, sent, soonest = self._granted, [], [], inf
        for own, item in granted:
            if wait := self._shared.send(own.name):
                self._granted.append((own, item))
                soonest = min(soonest, wait)
            else:
                sent.append((own, item))
        if self._granted:
            asyncio.get_running_loop().call_later(soonest, self._wake)
        return sent

    def take(self, host: Host, own: Host, item: Sendable) -> None:
        _count_down(self._waiting, host)
        self._active[host] += 1
        self._granted.append((own, item))
        self._wake()

    def ended(self, own: Host, item: Sendable, response: Response, verdict: Verdict) -> None:
        host, now = self._shared.hosts[own.name], monotonic()
        if isinstance(item, Subrequest) and item.is_for_robots:
            # So that a pause that is asked for here holds for all.
            item = Subrequest(item.request, own, None)
        host.finish(item, response, verdict, now, random.random())
        self._give_back(host, now)

    def ended_without_answer(self, own: Host) -> None:
        host = self._shared.hosts[own.name]
        host.finish_without_answer()
        self._give_back(host, monotonic())

    def close(self) -> None:
        now = monotonic()
        for host in self._waiting:
            self._shared.withdraw(self, host)
        for host in self._active.elements():
            host.finish_without_answer()
            self._shared.scheduler.release([host], now)
        self._waiting.clear()
        self._active.clear()
        self._granted.clear()
        self._shared.grant()

    def _give_back(self, host: Host, now: float) -> None:
        _count_down(self._active, host)
        self._shared.scheduler.release([host], now)
        self._shared.grant()


def _count_down(counts: Counter[Host], host: Host) -> None:
    counts[host] -= 1
    if not counts[host]:
        del counts[host]

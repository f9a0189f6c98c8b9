"""The bounded set of hosts in the scheduler: who joins, who needs more URLs, who pauses and who leaves."""

from __future__ import annotations

import logging
import random
from collections import Counter
from collections.abc import Callable

from skitter._engine.host import Host, Refusal
from skitter._engine.tray import Tray
from skitter._frontier.leasing import HostDemand, LeasedHost
from skitter._model.http import Response
from skitter._model.packing import unpack
from skitter._model.reasons import Outcome, Reason
from skitter._model.records import Batch, Task
from skitter._policy.pacing import LONGEST_PAUSE, backoff
from skitter._policy.scheduler import Scheduler
from skitter._settings.settings import Settings

log = logging.getLogger("skitter")

FEWEST_PLACES = 2048
SMALLEST_WINDOW = 16
LARGEST_WINDOW = 2048
# While others wait for a place, a host gives up its own after this many URLs, or at once if it is this slow.
TURN = 64
SLOW = 10.0
POSTPONEMENT = 900.0
# A host that names its pauses is plainly alive, and so gets more of them than one that is silent.
MOST_ASKED_PAUSES = 10


class Roster:
    def __init__(self, settings: Settings, scheduler: Scheduler, tray: Tray, checks_links: bool) -> None:
        self.by_name: dict[str, Host] = {}
        self.by_id: dict[int, Host] = {}
        self.shards: Counter[int] = Counter()
        self.places = max(FEWEST_PLACES, 2 * scheduler.concurrency)
        self._settings = settings
        self._scheduler = scheduler
        self._tray = tray
        self._checks_links = checks_links
        # Hosts that may have nothing left to do.
        self._spent: set[Host] = set()
        # Depth-first and best-first depend on the newest links, so they lease little at a time.
        self._smallest = {"bfs": SMALLEST_WINDOW, "best": 4, "dfs": 1}[settings.order]
        self.first_window = min(self._smallest, 8)

    def host(self, name: str) -> Host:
        host = self.by_name.get(name)
        if host is None:
            host = self.by_name[name] = Host(name, self._settings)
            self._spent.add(host)
        return host

    def enrol(self, arrival: LeasedHost) -> Host:
        state = arrival.state
        host = self.by_id[state.id] = self.host(state.name)
        host.state, host.leaving, host.exhausted = state, False, False
        host.ready_at = max(host.ready_at, state.ready_at)
        if state.latency:
            host.pace.answered(state.latency)
        host.named |= arrival.domain_scope.names(state.name)
        trusted = arrival.domain_scope.trusted_origins(state.name)
        host.plain.trusted, host.secure.trusted = (
            f"{s}://{state.name}" in trusted for s in ("http", "https")
        )
        if arrival.robots:
            host.robots_files = unpack(arrival.robots, dict[str, tuple[float, str]]) | host.robots_files
        self.shards[state.shard] += 1
        return host

    def settle(self, batch: Batch, crowded: bool, now: float) -> list[HostDemand]:
        """Prepare a batch for its commit. Returns what its hosts want from the lease that follows."""
        finished: Counter[int] = Counter()
        for visit in batch.visits:
            task = visit.task
            if visit.outcome is not Outcome.QUEUED:
                self.by_id[task.host_id].held.discard(task.id)
            finished[task.host_id] += 1
        wants = []
        for host_id, amount in finished.items():
            host = self.by_id[host_id]
            host.served += amount
            batch.hosts[host_id] = host.saved()
            if crowded and host.pace.delay > SLOW:
                self.dismiss(host)
            host.leaving |= crowded and host.served >= TURN
            if host.leaving:
                self._spent.add(host)
            elif wanted := self._shortfall(host, amount):
                host.exhausted = False
                wants.append(HostDemand(host_id, wanted, list(host.held)))
        self._retire(batch, now)
        return wants

    def _shortfall(self, host: Host, finished: int) -> int:
        """A window holds enough to last until the commit after next."""
        if self._settings.order != "bfs":
            window = max(self._smallest, host.limit * min(self._smallest, 2))
            return max(0, window - len(host.held))
        # Where other hosts keep every connection busy, this one needs no reserve for its own.
        reserve = 2 * host.limit if self._scheduler.queued < 8 * self._scheduler.concurrency else 0
        window = min(LARGEST_WINDOW, max(self._smallest, reserve, 4 * finished))
        missing = window - len(host.queue) - len(host.waiting)
        if 2 * missing < window or host.sleeping > LARGEST_WINDOW:
            return 0
        return 1 << missing.bit_length() - 1

    def supplied(self, host: Host, tasks: list[Task]) -> None:
        host.held.update([task.id for task in tasks])
        host.exhausted = not tasks
        if host.exhausted:
            self._spent.add(host)

    @property
    def has_leavers(self) -> bool:
        return any(
            host.state.id and host.is_idle and (host.exhausted or host.leaving) for host in self._spent
        )

    def _retire(self, batch: Batch, now: float) -> None:
        for host in list(self._spent):
            state = host.state
            if state.id and not (host.exhausted or host.leaving):
                self._spent.remove(host)
            elif host.is_idle and (state.id or host.ready_at <= now):
                self._spent.remove(host)
                self._scheduler.unseat(host)
                del self.by_name[host.name]
                if state.id:
                    del self.by_id[state.id]
                    self.shards -= Counter((state.shard,))
                    batch.hosts[state.id] = host.saved()
                    batch.retired[state.id] = max(
                        host.ready_at, now + (POSTPONEMENT if state.postponed else 0)
                    )

    def dismiss(self, host: Host) -> list[Task]:
        """Hand back what a host has not started. It leaves once the rest is committed."""
        host.leaving = True
        self._spent.add(host)
        return self._withdraw(host)

    def _withdraw(self, host: Host) -> list[Task]:
        tasks, host.waiting = [*host.waiting, *self._scheduler.clear(host)], []
        for task in tasks:
            host.held.discard(task.id)
            if task.errand and not task.errand[1].done():
                task.errand[1].set_result(Response(fault=Reason.CONNECT, detail="the host is postponed"))
        return [task for task in tasks if not task.errand]

    def set_back(
        self, host: Host, cause: Refusal, started: float, now: float, asked: float | None = None
    ) -> None:
        """Pause a whole host, and then probe it with one request. In the end, give up on it for this run."""
        settings = self._settings
        # Requests that were already under way when the pause began are the same news.
        is_news = started >= host.paused_at
        host.setbacks += is_news
        wait = backoff(host.setbacks, settings.retry_delay, random.random())
        pause = min(asked, LONGEST_PAUSE) if asked else wait
        if is_news or asked:
            host.ready_at = max(host.ready_at, now + pause)
            host.paused_at, host.pause_cause, host.limit = now, cause, 1
            host.pace.erred()
        patience = MOST_ASKED_PAUSES if asked and not self._checks_links else 0
        if asked and asked > settings.max_wait:
            self._give_up(host, cause._replace(detail=f"{cause.detail}, Retry-After {asked:,.0f} s"))
        elif host.setbacks > max(settings.retries, patience):
            if not asked:
                host.ready_at = min(host.ready_at, now + host.pace.delay)
            self._give_up(host, cause)
        if host.state.id:
            # Stored at once, so that a crawl that is killed now still waits when it resumes.
            self._tray.batch.hosts[host.state.id] = host.saved()
        self._tray.hurry()

    def recover(self, host: Host, started: float) -> None:
        """Any answer that is no fault shows that the host is up."""
        if started >= host.paused_at:
            host.faults = host.setbacks = 0
            host.pause_cause, host.limit = None, self._settings.host_concurrency

    def _give_up(self, host: Host, cause: Refusal) -> None:
        if self._checks_links and host.state.id:
            # For a link check, that is the answer.
            host.refusal = cause
            for task in self._withdraw(host):
                host.held.add(task.id)
                self._tray.refuse(host, task, cause)
        elif not host.state.postponed:
            host.state.postponed, host.state.detail = cause.reason.value, cause.detail
            if host.state.id:
                log.warning("postponed %s: %s", host.name, cause.told)
            self.dismiss(host)

    def dismiss_where(self, condition: Callable[[Host], bool]) -> None:
        for host in self.by_id.values():
            if condition(host):
                self.dismiss(host)

    def waiting_for(self, now: float) -> str | None:
        """What holds back the host that will be ready first."""
        hosts = [host for host in self.by_name.values() if host.queue or host.sleeping or host.opening]
        if not hosts:
            return None
        host = min(hosts, key=lambda each: each.ready_at)
        wait = host.ready_at - now
        if host.pause_cause and wait > 0:
            return f"{host.name}: {host.pause_cause.told}, next try in {wait:.0f} s"
        if host.opening and not host.queue:
            return f"{host.name}: its address and robots.txt"
        if host.queue and host.active >= host.limit:
            return f"--host-concurrency on {host.name}"
        if host.queue and wait > 0:
            return f"{host.pace.cause} of {host.pace.delay:.3g} s on {host.name}"
        return f"retries on {host.name}" if host.sleeping and not host.queue else None

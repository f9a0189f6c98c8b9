"""The bounded set of hosts in one engine: which join, which need more URLs, and which leave."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Iterable
from math import inf
from typing import Any, NamedTuple, TypeAlias

from skitter._model.exchange import HostDemand, HostSnapshot, LeaseResult
from skitter._model.reasons import Outcome, Refusal
from skitter._model.records import Purpose, Task, Visit
from skitter._policy.host import Host, Phase, RobotsFiles, Sendable
from skitter._policy.origin import Origin
from skitter._policy.scheduler import Scheduler
from skitter._settings.settings import Settings

log = logging.getLogger("skitter")

LEAST_CAPACITY = 2048
NEW_HOSTS_AT_ONCE = 256
# A host's window is the URLs that are leased ahead for it.
SMALLEST_WINDOW = 16
LARGEST_WINDOW = 4096
# A window lasts so many commits. A host that finishes _FAST_COMMIT URLs in one may get twice that.
_COMMITS_AHEAD = 4
_FAST_COMMIT = 64
# While others wait to join, a host leaves after this many URLs, or at once if its delay is this long.
TURN = 64
SLOW = 10.0
POSTPONEMENT = 900.0
# Hosts with an empty queue ask for more at every commit; among more hosts than this, only so often.
_FEW_HOSTS = 64
_ASK_EVERY = 0.1
_REMEMBERED_ROBOTS = 256
_REMEMBERED_PAUSES = 4096

Work: TypeAlias = tuple[Host, list[Sendable]]


class Lease:
    """What the engine holds of one host's URLs."""

    __slots__ = ("exhausted", "held", "served")

    def __init__(self) -> None:
        # The ids of those that are leased and not yet committed.
        self.held: set[int] = set()
        self.exhausted = False
        self.served = 0


class HostReport(NamedTuple):
    """The hosts' part of a commit, and of the lease that follows it."""

    snapshots: list[HostSnapshot]
    retired: dict[int, float]
    demands: list[HostDemand]


class ActiveHosts:
    def __init__(self, settings: Settings, scheduler: Scheduler, checks_links: bool = False) -> None:
        self.by_name: dict[str, Host] = {}
        self.by_id: dict[int, Host] = {}
        self.shards: Counter[int] = Counter()
        self.capacity = max(LEAST_CAPACITY, 2 * scheduler.concurrency)
        # Requests that wait for DNS or robots.txt.
        self.waiting: dict[Origin, list[Sendable]] = {}
        self._settings = settings
        self._scheduler = scheduler
        self._checks_links = checks_links
        self._leases: dict[int, Lease] = {}
        self._to_admit: dict[Host, list[Sendable]] = {}
        self._unsaved: set[Host] = set()
        self._may_leave: set[Host] = set()
        # A host that a browser loads from may leave between one page and the next.
        self._robots_of_former: dict[str, RobotsFiles] = {}
        # And a subrequest must respect the pause of a host that has left.
        self._pauses_of_former: dict[str, tuple[float, Refusal | None]] = {}
        self._is_crowded = self._is_abandoned = False
        self._asked_at = -inf
        # Depth-first and best-first depend on the newest links, so they lease little at a time.
        self._smallest = {"bfs": SMALLEST_WINDOW, "best": 4, "dfs": 1}[settings.order]
        # A URL with a priority waits until half of its host's window is sent, so windows are not doubled.
        self._has_priorities = bool(settings.priority or settings.parse)
        self.first_window = min(self._smallest, 8)

    @property
    def vacancies(self) -> int:
        return max(0, min(self.capacity - len(self.by_id), NEW_HOSTS_AT_ONCE))

    @property
    def has_unsaved(self) -> bool:
        return bool(self._unsaved)

    @property
    def has_work_to_admit(self) -> bool:
        return bool(self._to_admit)

    @property
    def has_leavers(self) -> bool:
        return any(host.id and self._is_done(host) and self._is_idle(host) for host in self._may_leave)

    def host(self, name: str) -> Host:
        host = self.by_name.get(name)
        if host is None:
            host = self.by_name[name] = Host(name, self._settings, self._checks_links)
            host.robots_files |= self._robots_of_former.get(name, {})
            if pause := self._pauses_of_former.pop(name, None):
                host.resume_pause(*pause)
            self._may_leave.add(host)
        return host

    def remember_robots(self, host: Host) -> None:
        _remember(self._robots_of_former, host.name, host.robots_files, _REMEMBERED_ROBOTS)

    def accept(self, result: LeaseResult, now: float) -> list[Work]:
        """Take in what the frontier has leased. Returns the URLs to admit."""
        for row in result.hosts:
            host = self.by_id[row.id] = self.host(row.name)
            host.join(row)
            self._leases[row.id] = Lease()
            self.shards[row.shard] += 1
        for host_id, pages in result.pages.items():
            if host_id in self.by_id:
                self.by_id[host_id].pages = pages
        for host_id, origin in result.mirrors.items():
            if (mirror := self.by_id.get(host_id)) and not mirror.mirror_of:
                log.info("%s mirrors %s, and is not crawled twice", mirror.name, origin)
                mirror.mirror_of = origin
                self._recall(mirror)
        if result.surplus_shards:
            self.dismiss_where(lambda host: host.row.shard in result.surplus_shards)
        self._is_crowded = result.next_due <= now and len(self.by_id) >= self.capacity - NEW_HOSTS_AT_ONCE
        queues = ((self.by_id[host_id], tasks) for host_id, tasks in result.queues.items())
        return [(host, [*self._hold(host, tasks)]) for host, tasks in queues if not host.leaving]

    def admit_again(self, host: Host, items: Iterable[Sendable]) -> None:
        self._to_admit.setdefault(host, []).extend(items)

    def take_work_to_admit(self) -> list[Work]:
        work, self._to_admit = self._to_admit, {}
        return list(work.items())

    def hand_back(self, task: Task) -> None:
        """The URL is still queued in the store, and will be leased again."""
        self._leases[task.host_id].held.discard(task.id)

    def changed(self, host: Host) -> None:
        """Follow a host that has paused, given up or learnt a Crawl-delay."""
        if host.id:
            self._unsaved.add(host)
        if host.phase is Phase.POSTPONED:
            self._may_leave.add(host)
            self._recall(host)

    def dismiss_where(self, condition: Callable[[Host], bool]) -> None:
        """These hosts start no more URLs, and leave once those under way are committed."""
        for host in self.by_id.values():
            if condition(host):
                self._dismiss(host)

    def abandon(self, now: float) -> None:
        """Let every host go with the next report. What is in flight is still queued in the store."""
        self._is_abandoned = True
        for host in self.by_id.values():
            host.abandon(now)
            self._may_leave.add(host)

    def report(self, visits: list[Visit], now: float) -> HostReport:
        """Account for the visits that are about to be committed."""
        finished, leases, retried = (
            Counter([visit.task.host_id for visit in visits]),
            self._leases,
            Outcome.QUEUED,
        )
        for visit in visits:
            if visit.outcome is not retried:
                leases[visit.task.host_id].held.discard(visit.task.id)
        for host_id, amount in finished.items():
            self._rotate(self.by_id[host_id], amount)
        demands = self._demands(finished, now)
        retired = self._retire(now)
        saved, self._unsaved = self._unsaved, set()
        return HostReport([host.snapshot() for host in saved], retired, demands)

    def bottleneck(self, now: float) -> str | None:
        """What holds back the host that will be ready first."""
        backlog = self._scheduler.backlog
        hosts = [host for host in self.by_name.values() if any(backlog(host)) or self._waiting_for(host)]
        if not hosts:
            return None
        host = min(hosts, key=lambda each: each.ready_at)
        wait, (ready, sleeping) = host.ready_at - now, backlog(host)
        if host.pause_cause and wait > 0:
            return f"{host.name}: {host.pause_cause.message}, next try in {wait:.0f} s"
        if not ready:
            is_opening = self._waiting_for(host) or not sleeping
            return f"{host.name}: its address and robots.txt" if is_opening else f"retries on {host.name}"
        if host.active >= host.limit:
            return f"--host-concurrency on {host.name}"
        return f"{host.pace.cause} of {host.pace.delay:.3g} s on {host.name}" if wait > 0 else None

    def _hold(self, host: Host, tasks: list[Task]) -> list[Task]:
        lease, budget = self._leases[host.id], self._settings.max_host_pages
        lease.exhausted = not tasks
        if lease.exhausted:
            self._may_leave.add(host)
        if budget and host.pages < budget:
            # No request is spent on a page that could not be kept. The rest wait until the count is certain.
            new = [task for task in tasks if task.page is None and task.purpose != Purpose.CHECK]
            surplus = {task.id for task in new[max(0, budget - host.pages - len(lease.held)) :]}
            tasks = [task for task in tasks if task.id not in surplus]
        lease.held.update([task.id for task in tasks])
        return tasks

    def _rotate(self, host: Host, finished: int) -> None:
        lease = self._leases[host.id]
        lease.served += finished
        self._unsaved.add(host)
        if self._is_crowded and host.pace.delay > SLOW:
            self._dismiss(host)
        elif self._is_crowded and lease.served >= TURN:
            host.leave()
        if host.leaving:
            self._may_leave.add(host)

    def _demands(self, finished: Counter[int], now: float) -> list[HostDemand]:
        asking = list(finished)
        if len(self.by_id) <= _FEW_HOSTS or now >= self._asked_at + _ASK_EVERY:
            # Another host, or another worker, may have linked a URL on one whose requests are all slow.
            self._asked_at = now
            asking += [i for i, host in self.by_id.items() if i not in finished and self._is_starved(host)]
        demands, is_saturated = [], self._is_saturated
        for host_id in asking:
            host, lease = self.by_id[host_id], self._leases[host_id]
            # Other hosts keep every connection busy, so one that has URLs left can be asked for later.
            if is_saturated and self._settings.order == "bfs" and self._scheduler.backlog(host)[0] > 2:
                continue
            if not host.leaving and (amount := self._shortfall(host, finished[host_id])):
                lease.exhausted = False
                demands.append(HostDemand(host_id, amount, list(lease.held)))
        return demands

    @property
    def _is_saturated(self) -> bool:
        return len(self.by_id) > _FEW_HOSTS and self._scheduler.queued >= 8 * self._scheduler.concurrency

    def _is_starved(self, host: Host) -> bool:
        is_unfinished = self._leases[host.id].held or not self._leases[host.id].exhausted
        return bool(is_unfinished) and not self._scheduler.backlog(host)[0] and not self._waiting_for(host)

    def _shortfall(self, host: Host, finished: int) -> int:
        """For a fast host, even half a window outlasts a commit that waits for the disk."""
        ready, sleeping = self._scheduler.backlog(host)
        if self._settings.order != "bfs":
            window = max(self._smallest, host.limit * min(self._smallest, 2))
            return max(0, window - len(self._leases[host.id].held))
        # Where other hosts keep every connection busy, this one needs no reserve for its own.
        reserve = 0 if self._is_saturated else 2 * host.limit
        # Only a fast host needs so much, and each leased URL may be fetched before a mirror is noticed.
        ahead = _COMMITS_AHEAD * (2 if finished >= _FAST_COMMIT and not self._has_priorities else 1)
        window = min(LARGEST_WINDOW, max(self._smallest, reserve, ahead * finished))
        missing = window - ready - self._waiting_for(host)
        if 2 * missing < window or sleeping > LARGEST_WINDOW:
            return 0
        # A power of two, so that hosts which want alike share a query.
        return 1 << missing.bit_length() - 1

    def _retire(self, now: float) -> dict[int, float]:
        """Returns, for each host of the crawl that leaves, when it may come back."""
        retired = {}
        for host in list(self._may_leave):
            if host.id and not self._is_done(host):
                self._may_leave.remove(host)
            elif self._is_idle(host) and (host.id or host.ready_at <= now):
                self._may_leave.remove(host)
                self._scheduler.forget(host)
                del self.by_name[host.name]
                if host.id:
                    self._end_lease(host, now)
                    retired[host.id] = max(host.ready_at, now + (POSTPONEMENT if host.postponed else 0))
        return retired

    def _end_lease(self, host: Host, now: float) -> None:
        del self.by_id[host.id], self._leases[host.id]
        self.shards[host.row.shard] -= 1
        if not self.shards[host.row.shard]:
            del self.shards[host.row.shard]
        self._unsaved.add(host)
        if host.ready_at > now:
            pause = host.ready_at, host.postponed or host.refusal
            _remember(self._pauses_of_former, host.name, pause, _REMEMBERED_PAUSES)
        if host.postponed:
            log.warning("postponed %s: %s", host.name, host.postponed.message)

    def _dismiss(self, host: Host) -> None:
        host.leave()
        self._may_leave.add(host)
        self._recall(host)

    def _recall(self, host: Host) -> None:
        """Have all that has not started admitted again, in the light of the host's new state."""
        waiting = (*self.waiting.pop(host.plain, ()), *self.waiting.pop(host.secure, ()))
        if items := [*waiting, *self._scheduler.clear(host)]:
            self.admit_again(host, items)

    def _waiting_for(self, host: Host) -> int:
        waiting = self.waiting
        return len(waiting.get(host.plain, ())) + len(waiting.get(host.secure, ())) if waiting else 0

    def _is_done(self, host: Host) -> bool:
        return host.leaving or self._leases[host.id].exhausted

    def _is_idle(self, host: Host) -> bool:
        if self._is_abandoned:
            return True
        if host.active or (host.id and self._leases[host.id].held) or host in self._to_admit:
            return False
        if any(origin.is_resolving or origin.is_reading_robots for origin in (host.plain, host.secure)):
            return False
        return not any(self._scheduler.backlog(host)) and not self._waiting_for(host)


def _remember(recent: dict[str, Any], name: str, value: object, most: int) -> None:
    recent.pop(name, None)
    recent[name] = value
    if len(recent) > most:
        del recent[next(iter(recent))]

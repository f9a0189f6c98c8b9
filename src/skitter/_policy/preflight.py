"""Admitting requests to the scheduler: within the budgets, to a checked address, and as robots.txt allows."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import NamedTuple
from weakref import WeakSet

from skitter._model.http import HttpRequest, Response
from skitter._model.reasons import Reason, Refusal
from skitter._model.records import Purpose, Task
from skitter._model.urls import host_of, name_of, origin_of, resolve
from skitter._policy import robots
from skitter._policy.active_hosts import ActiveHosts, Work
from skitter._policy.host import Host, Origin, Phase, RobotsFiles, Sendable, Subrequest
from skitter._policy.robots_answers import RobotsRedirect, RobotsUnavailable, judge_robots
from skitter._policy.scheduler import Scheduler
from skitter._settings.settings import Settings

log = logging.getLogger("skitter")

_MOST_SITEMAPS = 1000


class Lookup(NamedTuple):
    """A name to resolve. `named` says whether it may be at a private address."""

    host: Host
    url: str
    named: bool


class Refused(NamedTuple):
    host: Host
    item: Sendable
    refusal: Refusal


class _RobotsFetch(NamedTuple):
    """The ticket of a subrequest for the robots.txt at `url`, after so many redirects."""

    url: str
    hops: int = 0


class Preflight:
    def __init__(
        self,
        settings: Settings,
        hosts: ActiveHosts,
        scheduler: Scheduler,
        chance: Callable[[], float],
        robots_after: float = 0.0,
    ) -> None:
        """A robots.txt that was fetched before `robots_after` is fetched again."""
        self._settings = settings
        self._hosts = hosts
        self._scheduler = scheduler
        self._chance = chance
        self._robots_after = robots_after
        by_default = settings.depth is None and settings.follow
        self._wants_sitemaps = by_default if settings.sitemaps is None else settings.sitemaps
        self._refused: list[Refused] = []
        self._lookups: list[Lookup] = []
        self._robots: dict[int, RobotsFiles] = {}
        self._sitemaps: list[tuple[str, Purpose]] = []
        self._offered: WeakSet[Origin] = WeakSet()
        self._timers: list[tuple[float, int, Host, Origin]] = []
        self._numbers = count()

    @property
    def wake_at(self) -> float:
        """When `admit` next has something to do, even if it is given nothing."""
        if self._refused or self._hosts.has_work_to_admit:
            return -inf
        return self._timers[0][0] if self._timers else inf

    def work_for(self, subrequest: Subrequest) -> Work:
        host, near = self._hosts.host(host_of(subrequest.url)), subrequest.near
        if near.named and name_of(host.name) == name_of(near.name):
            host.name_by_user()
        if not subrequest.is_for_robots:
            self._hosts.remember_robots(host)
        return host, [subrequest]

    def admit(self, work: list[Work], now: float, crawl_is_full: bool = False) -> list[Refused]:
        """Each request goes to the scheduler, waits for DNS or robots.txt, or is returned as refused."""
        while self._timers and self._timers[0][0] <= now:
            self._release(*heappop(self._timers)[2:])
        work = self._hosts.take_work_to_admit() + work
        while work:
            for host, items in work:
                self._admit(host, items, now, crawl_is_full)
            work = self._hosts.take_work_to_admit()
        refused, self._refused = self._refused, []
        return refused

    def take_lookups(self) -> list[Lookup]:
        lookups, self._lookups = self._lookups, []
        return lookups

    def take_findings(self) -> tuple[dict[int, RobotsFiles], list[tuple[str, Purpose]]]:
        """The robots.txt files that were fetched, and the sitemaps that were met, for the next commit."""
        findings = self._robots, self._sitemaps
        self._robots, self._sitemaps = {}, []
        return findings

    def resolved(self, answers: Iterable[tuple[Lookup, list[str] | Refusal]], now: float) -> None:
        for (host, url, named), answer in answers:
            origin = host.origin(url)
            if named != host.named:
                host.cancel(origin, Phase.RESOLVING)
                self._release(host, origin)
            elif isinstance(answer, Refusal):
                self._failed(host, origin, Phase.RESOLVING, answer, None, now)
            else:
                host.resolved(origin, answer, now)
                # Behind a proxy that resolves names, the name stands for the server.
                self._scheduler.register(host, min(answer, default=name_of(host.name)))
                self._release(host, origin)

    def robots_answered(self, subrequest: Subrequest, response: Response, now: float) -> None:
        host, (url, hops) = subrequest.near, subrequest.ticket
        origin, answer = host.origin(url), judge_robots(url, subrequest.url, hops, response, now)
        if isinstance(answer, RobotsUnavailable):
            self._failed(host, origin, Phase.READING_ROBOTS, answer.cause, answer.retry_after, now)
            return
        if not response.fault:
            host.recover(now)
        if isinstance(answer, RobotsRedirect):
            self._fetch_robots(host, answer.location, _RobotsFetch(url, hops + 1))
        else:
            self._obey(host, origin, now, answer)
            if host.id:
                self._robots[host.id] = dict(host.robots_files)

    def _admit(self, host: Host, items: list[Sendable], now: float, crawl_is_full: bool) -> None:
        allowed = []
        waiting: dict[Origin, str] = {}
        for item in items:
            url = item.url
            origin, obeys_robots = host.origin(url), True
            if isinstance(item, Task):
                if host.leaving and not host.refusal:
                    self._hosts.hand_back(item)
                    continue
                if item.seed and not item.hops:
                    host.trust(origin)
                refusal = self._over_budget(host, item, crawl_is_full) or host.refusal
            elif item.is_for_robots and self._is_unwanted(item):
                continue
            else:
                obeys_robots = not item.is_for_robots
                is_away = host.phase is Phase.POSTPONED
                refusal = Refusal(Reason.CONNECT, f"{host.name} is postponed") if is_away else None
            refusal = refusal or (origin.refusal if origin.expires >= now else None)
            if refusal:
                self._refuse(host, item, refusal, now)
            elif origin.expires < now or (obeys_robots and origin.robots_expire < now):
                self._hosts.waiting.setdefault(origin, []).append(item)
                waiting[origin] = url
            else:
                if isinstance(item, Task) and origin not in self._offered and item.purpose == Purpose.PAGE:
                    self._offer_sitemaps(origin, url)
                if not obeys_robots or origin.robots.allows(url):
                    allowed.append(item)
                else:
                    self._refuse(host, item, Refusal(Reason.ROBOTS, f"{origin_of(url)}/robots.txt"), now)
        if allowed:
            self._scheduler.add(host, allowed, now)
        for origin, url in waiting.items():
            if origin in self._hosts.waiting:
                self._open(host, origin, url, now)

    def _refuse(self, host: Host, item: Sendable, refusal: Refusal, now: float) -> None:
        if isinstance(item, Subrequest) and item.is_for_robots:
            self.robots_answered(item, Response(fault=refusal.reason, detail=refusal.detail), now)
        else:
            self._refused.append(Refused(host, item, refusal))

    def _over_budget(self, host: Host, task: Task, crawl_is_full: bool) -> Refusal | None:
        """Budgets bear only on what could become a new page."""
        settings = self._settings
        if task.page is not None or task.purpose == Purpose.CHECK:
            return None
        if host.mirror_of and settings.merge_mirrors:
            return Refusal(Reason.MIRROR)
        if crawl_is_full and task.outcome == "queued":
            return Refusal(Reason.BUDGET)
        is_full = settings.max_host_pages and host.pages >= settings.max_host_pages
        return Refusal(Reason.HOST_BUDGET) if is_full else None

    def _is_unwanted(self, subrequest: Subrequest) -> bool:
        """A host that leaves does not wait for a robots.txt that nothing needs any more."""
        origin = subrequest.near.origin(subrequest.ticket.url)
        if origin in self._hosts.waiting or not subrequest.near.leaving:
            return False
        subrequest.near.cancel(origin, Phase.READING_ROBOTS)
        return True

    def _open(self, host: Host, origin: Origin, url: str, now: float) -> None:
        phase = host.begin(origin, now)
        if phase is Phase.RESOLVING:
            self._lookups.append(Lookup(host, url, host.named))
        elif phase is Phase.READING_ROBOTS:
            fetched_at, text = host.robots_files.get(origin.scheme, (-inf, ""))
            # A file from the future was fetched before the clock was set back, and so is of unknown age.
            if max(self._robots_after, now - robots.LIFETIME) <= fetched_at <= now + 1:
                self._obey(host, origin, fetched_at, text)
            else:
                location = origin_of(url) + "/robots.txt"
                self._fetch_robots(host, location, _RobotsFetch(location))

    def _fetch_robots(self, host: Host, location: str, fetch: _RobotsFetch) -> None:
        request = HttpRequest(location, [], enough=robots.LARGEST_FILE)
        self._hosts.admit_again(*self.work_for(Subrequest(request, host, fetch, is_for_robots=True)))

    def _obey(self, host: Host, origin: Origin, fetched_at: float, text: str) -> None:
        before = host.pace.crawl_delay
        host.read_robots(origin, fetched_at, text)
        self._offered.discard(origin)
        self._release(host, origin)
        if (delay := host.pace.crawl_delay) != before:
            self._hosts.changed(host)
            if delay >= 5 and delay > self._settings.delay and not host.pages:
                log.info("%s asks for a Crawl-delay of %g s, so it will be slow", host.name, delay)

    def _failed(
        self, host: Host, origin: Origin, phase: Phase, cause: Refusal, retry_after: float | None, now: float
    ) -> None:
        """URLs wait for another try. A subrequest fails at once, since a page or another host waits for it."""
        host.cancel(origin, phase)
        waiting = self._hosts.waiting.pop(origin, [])
        for item in waiting:
            if isinstance(item, Subrequest):
                self._refuse(host, item, cause, now)
        tasks: list[Sendable] = [item for item in waiting if isinstance(item, Task)]
        if not tasks and not (retry_after and host.id):
            return
        host.cannot_open(origin, cause, retry_after, now, self._chance())
        if origin.retry_at > now:
            heappush(self._timers, (origin.retry_at, next(self._numbers), host, origin))
        self._hosts.admit_again(host, tasks)
        if host.must_be_saved:
            self._hosts.changed(host)

    def _release(self, host: Host, origin: Origin) -> None:
        if items := self._hosts.waiting.pop(origin, None):
            self._hosts.admit_again(host, items)

    def _offer_sitemaps(self, origin: Origin, url: str) -> None:
        self._offered.add(origin)
        if self._wants_sitemaps:
            named = filter(None, (resolve(url, href) for href in origin.robots.sitemaps[:_MOST_SITEMAPS]))
            offers = [(sitemap, Purpose.SITEMAP) for sitemap in named]
            self._sitemaps += offers or [(origin_of(url) + "/sitemap.xml", Purpose.GUESS)]

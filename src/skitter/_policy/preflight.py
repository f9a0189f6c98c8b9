"""Admitting requests to the scheduler: within the budgets, to a checked address, and as robots.txt allows."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import Any, NamedTuple
from weakref import WeakSet

from skitter._model.http import HttpRequest, Response
from skitter._model.reasons import Reason, Refusal
from skitter._model.records import Purpose, Task
from skitter._model.urls import host_of, name_of, origin_of
from skitter._policy import robots
from skitter._policy.active_hosts import ActiveHosts, Work
from skitter._policy.host import Host, Phase, RobotsFiles, Sendable, Subrequest
from skitter._policy.origin import NO_ROBOTS, Origin
from skitter._policy.pagers import DROPPED
from skitter._policy.robots_answers import RobotsRedirect, RobotsUnavailable, judge_robots
from skitter._policy.scheduler import Scheduler
from skitter._policy.shared_robots import LOOK_AGAIN, SharedRobots
from skitter._policy.sitemap_places import first_places, wants_sitemaps
from skitter._policy.slow_steps import Lookup, RobotsMatch, RobotsParse, SlowStep
from skitter._settings.settings import Settings

log = logging.getLogger("skitter")

# The comparisons with robots.txt rules that one host may take from one turn of the pipeline.
_MOST_COMPARISONS = 10_000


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
        shared: SharedRobots | None = None,
    ) -> None:
        """A robots.txt that was fetched before `robots_after` is fetched again."""
        self._settings = settings
        self._hosts = hosts
        self._scheduler = scheduler
        self._chance = chance
        self._robots_after = robots_after
        self._shared = shared
        self._wants_sitemaps = wants_sitemaps(settings)
        self._refused: list[Refused] = []
        self._slow_steps: list[SlowStep] = []
        self._matching: set[Origin] = set()
        self._matched: dict[Origin, dict[str, bool]] = {}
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
        self._matched.clear()
        refused, self._refused = self._refused, []
        return refused

    def take_slow_steps(self) -> list[SlowStep]:
        steps, self._slow_steps = self._slow_steps, []
        return steps

    def take_findings(self) -> tuple[dict[int, RobotsFiles], list[tuple[str, Purpose]]]:
        """The robots.txt files that were fetched, and the sitemaps that were met, for the next commit."""
        findings = self._robots, self._sitemaps
        self._robots, self._sitemaps = {}, []
        return findings

    def slow_steps_done(self, done: Iterable[tuple[SlowStep, Any]], now: float) -> None:
        """The results are addresses or a `Refusal`; a `Robots`; and whether each URL is allowed."""
        for step, result in done:
            if isinstance(step, Lookup):
                self._resolved(step, result, now)
            elif isinstance(step, RobotsParse):
                self._obey(*step, result)
            else:
                self._matching.remove(step.origin)
                self._matched[step.origin] = result
                self._release(step.host, step.origin)

    def robots_answered(self, subrequest: Subrequest, response: Response, now: float) -> None:
        host, (url, hops) = subrequest.near, subrequest.ticket
        origin, answer = host.origin(url), judge_robots(url, subrequest.url, hops, response, now)
        if self._shared and not isinstance(answer, RobotsRedirect):
            self._shared.fetched(url, now, answer if isinstance(answer, str) else None)
        if isinstance(answer, RobotsUnavailable):
            self._failed(host, origin, Phase.READING_ROBOTS, answer.cause, answer.retry_after, now)
            return
        if not response.fault:
            host.recover(now)
        if isinstance(answer, RobotsRedirect):
            self._fetch_robots(host, answer.location, _RobotsFetch(url, hops + 1))
        else:
            self._take_robots(host, origin, now, answer)

    def _admit(self, host: Host, items: list[Sendable], now: float, crawl_is_full: bool) -> None:
        by_origin: dict[Origin, list[Sendable]] = {}
        may_be_full = crawl_is_full or host.mirror_of or self._settings.max_host_pages
        for item in items:
            if isinstance(item, Task):
                if host.leaving and not host.refusal:
                    self._hosts.hand_back(item)
                    continue
                if item.seed and not item.hops:
                    host.trust(host.origin(item.url))
                refusal = (
                    self._over_budget(host, item, crawl_is_full) if may_be_full else None
                ) or host.refusal
                if item.streak == DROPPED:
                    refusal = Refusal(Reason.LEFT_PAGER)
            elif item.is_for_robots and self._is_unwanted(item, items):
                continue
            else:
                is_away = host.phase is Phase.POSTPONED
                refusal = Refusal(Reason.CONNECT, f"{host.name} is postponed") if is_away else None
            if refusal:
                self._refuse(host, item, refusal, now)
            else:
                by_origin.setdefault(host.origin(item.url), []).append(item)
        for origin, own in by_origin.items():
            self._admit_to(host, origin, own, now)

    def _admit_to(self, host: Host, origin: Origin, items: list[Sendable], now: float) -> None:
        if origin.expires < now:
            self._wait(host, origin, items, now)
        elif refusal := origin.refusal:
            for item in items:
                self._refuse(host, item, refusal, now)
        elif origin.robots_expire < now:
            self._scheduler.add(host, filter(_is_for_robots, items), now)
            self._wait(host, origin, [item for item in items if not _is_for_robots(item)], now)
        else:
            if origin not in self._offered:
                self._offer_sitemaps(origin, items)
            self._scheduler.add(host, self._allowed(host, origin, items, now), now)

    def _allowed(self, host: Host, origin: Origin, items: list[Sendable], now: float) -> list[Sendable]:
        """Those that robots.txt allows. What would take too long to tell waits for a `RobotsMatch`."""
        rules = origin.robots
        if rules is NO_ROBOTS:
            return items
        matched = self._matched.get(origin, {})
        most = -1 if rules.is_large else rules.cost + _MOST_COMPARISONS
        allowed, undecided = [], []
        for item in items:
            is_exempt = isinstance(item, Subrequest) and (item.is_for_robots or item.is_for_sign_in)
            allows = is_exempt or matched.get(item.url)
            if allows is None and rules.cost > most:
                undecided.append(item)
            elif allows or (allows is None and rules.allows(item.url)):
                allowed.append(item)
            else:
                self._refuse(host, item, Refusal(Reason.ROBOTS, f"{origin_of(item.url)}/robots.txt"), now)
        if undecided:
            self._hosts.waiting.setdefault(origin, []).extend(undecided)
            if origin not in self._matching:
                self._matching.add(origin)
                self._slow_steps.append(RobotsMatch(host, origin, [item.url for item in undecided]))
        return allowed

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

    def _is_unwanted(self, subrequest: Subrequest, admitted_with: list[Sendable]) -> bool:
        """A host that leaves does not wait for a robots.txt that nothing needs any more."""
        host = subrequest.near
        origin = host.origin(subrequest.ticket.url)
        is_needed = any(isinstance(item, Subrequest) and not item.is_for_robots for item in admitted_with)
        if not host.leaving or is_needed or origin in self._hosts.waiting:
            return False
        host.cancel(origin, Phase.READING_ROBOTS)
        return True

    def _wait(self, host: Host, origin: Origin, items: list[Sendable], now: float) -> None:
        """Hold these until the origin has what it lacks, and see that it gets it."""
        if not items:
            return
        self._hosts.waiting.setdefault(origin, []).extend(items)
        phase = host.begin(origin, now)
        if phase is Phase.RESOLVING:
            self._slow_steps.append(Lookup(host, items[0].url, host.named))
        elif phase is Phase.READING_ROBOTS:
            self._read_robots(host, origin, origin_of(items[0].url) + "/robots.txt", now)

    def _read_robots(self, host: Host, origin: Origin, location: str, now: float) -> None:
        own, shared = host.robots_files.get(origin.scheme), self._shared
        if own and self._is_current(own[0], now):
            self._parse(host, origin, *own)
        elif shared and (recent := shared.recent(location, now)) and self._is_current(recent[0], now):
            self._take_robots(host, origin, *recent)
        elif shared and not shared.claim(location, now):
            host.cancel(origin, Phase.READING_ROBOTS)
            heappush(self._timers, (now + LOOK_AGAIN, next(self._numbers), host, origin))
        else:
            self._fetch_robots(host, location, _RobotsFetch(location))

    def _is_current(self, fetched_at: float, now: float) -> bool:
        """A file from the future was fetched before the clock was set back, and so is of unknown age."""
        return max(self._robots_after, now - robots.LIFETIME) <= fetched_at <= now + 1

    def _take_robots(self, host: Host, origin: Origin, fetched_at: float, text: str) -> None:
        self._parse(host, origin, fetched_at, text)
        if host.id:
            self._robots[host.id] = host.robots_files | {origin.scheme: (fetched_at, text)}

    def _resolved(self, lookup: Lookup, answer: list[str] | Refusal, now: float) -> None:
        host, origin = lookup.host, lookup.host.origin(lookup.url)
        if lookup.named != host.named:
            host.cancel(origin, Phase.RESOLVING)
            self._release(host, origin)
        elif isinstance(answer, Refusal):
            self._failed(host, origin, Phase.RESOLVING, answer, None, now)
        else:
            host.resolved(origin, answer, now)
            # Behind a proxy that resolves names, the name stands for the server.
            self._scheduler.register(host, min(answer, default=name_of(host.name)))
            self._release(host, origin)

    def _fetch_robots(self, host: Host, location: str, fetch: _RobotsFetch) -> None:
        request = HttpRequest(location, [], enough=robots.LARGEST_FILE)
        self._hosts.admit_again(*self.work_for(Subrequest(request, host, fetch, is_for_robots=True)))

    def _parse(self, host: Host, origin: Origin, fetched_at: float, text: str) -> None:
        if len(text) > robots.LARGE_FILE:
            self._slow_steps.append(RobotsParse(host, origin, fetched_at, text))
        else:
            rules = robots.Robots(text, self._settings.robots_agent) if text else NO_ROBOTS
            self._obey(host, origin, fetched_at, text, rules)

    def _obey(self, host: Host, origin: Origin, fetched_at: float, text: str, rules: robots.Robots) -> None:
        before = host.pace.crawl_delay
        host.read_robots(origin, fetched_at, text, rules)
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

    def _offer_sitemaps(self, origin: Origin, items: list[Sendable]) -> None:
        pages = [item for item in items if isinstance(item, Task) and item.purpose == Purpose.PAGE]
        if self._settings._external_hop:
            pages = [page for page in pages if page.seed]
        if self._wants_sitemaps and pages:
            self._offered.add(origin)
            self._sitemaps += first_places(pages, origin.robots.sitemaps)


def _is_for_robots(item: Sendable) -> bool:
    return isinstance(item, Subrequest) and item.is_for_robots

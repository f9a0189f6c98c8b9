"""Hosts' lives in simulated time, under random answers, faults and clock steps.

The policies are the real ones. The limits are checked against the simulation's own books.
"""

import random
from collections import Counter, defaultdict
from heapq import heappop, heappush
from itertools import combinations, count
from math import inf

import pytest
from msgspec.structs import replace

from skitter._model.exchange import LeasedHost, LeaseResult
from skitter._model.http import HttpRequest, Response
from skitter._model.reasons import Outcome, Reason, Refusal
from skitter._model.records import Task
from skitter._model.urls import host_of
from skitter._policy import fates
from skitter._policy.active_hosts import ActiveHosts
from skitter._policy.host import Host, Phase, Subrequest
from skitter._policy.pacing import TokenBucket
from skitter._policy.preflight import Preflight
from skitter._policy.robots import Robots
from skitter._policy.scheduler import Scheduler
from skitter._policy.slow_steps import Lookup
from skitter._policy.verdicts import judge
from skitter._settings.settings import Settings

ROUNDING = 1e-6
PAUSE = 7
FAULTS = [
    *(Response(status, b"HTTP/1.1 0\r\n\r\n") for status in (404, 429, 500, 502)),
    *(Response(fault=fault) for fault in (Reason.CONNECT, Reason.TIMEOUT, Reason.TLS, Reason.NETWORK)),
    Response(429, b"HTTP/1.1 429\r\nRetry-After: %d\r\n\r\n" % PAUSE),
    Response(503, b"HTTP/1.1 503\r\nRetry-After: 4000\r\n\r\n"),
]


class Site:
    def __init__(self, number, chance):
        self.row = LeasedHost(number, f"h{number}.test", f"h{number}.test")
        self.address = chance.choice("abc")
        self.crawl_delay = chance.choice([0, 0, 5])
        self.sickness = chance.choice([0, 0.1, 0.5, 1])
        self.robots = f"User-agent: *\nDisallow: /no\nCrawl-delay: {self.crawl_delay}\n"
        self.robots += "#" * 70_000 * (chance.random() < 0.1)
        self.lacked_robots = False
        self.queue, self.is_active, self.is_postponed, self.due = {}, False, False, 0.0
        # What the site itself has seen and said.
        self.last_start, self.quiet_until, self.delay_is_known = -inf, -inf, False


class World:
    """Plays the frontier, the network and the pipeline."""

    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.settings = settings = Settings(
            concurrency=chance.randint(1, 12),
            host_concurrency=chance.randint(1, 4),
            ip_concurrency=chance.randint(1, 5),
            delay=chance.choice([0, 0.2, 1]),
            jitter=chance.choice([0, 0.5]),
            rate=chance.choice([None, 2, 20]),
            burst=chance.randint(1, 5),
            order=chance.choice(["bfs", "bfs", "dfs"]),
        )
        rate = TokenBucket(settings.rate, settings.burst) if settings.rate else None
        self.scheduler = Scheduler(settings, settings.concurrency, chance.random, rate)
        self.hosts = ActiveHosts(settings, self.scheduler, checks_links=chance.random() < 0.2)
        self.preflight = Preflight(settings, self.hosts, self.scheduler, chance.random)
        self.now, self.numbers, self.events = 1000.0, count(1), []
        self.sites = {
            site.row.name: site for site in (Site(n, chance) for n in range(1, chance.randint(2, 7)))
        }
        self.by_id = {site.row.id: site for site in self.sites.values()}
        self.flying, self.starts, self.visits = Counter(), [], []
        self.fates, self.linked, self.phases, self.unanswered = defaultdict(list), set(), set(), set()
        self.is_exchanging, self.links_left = False, 20
        for site in self.sites.values():
            for _ in range(chance.randint(1, 25)):
                self.link(site)

    def link(self, site):
        scheme, path = (
            self.chance.choice(["http", "http", "https"]),
            self.chance.choice(["a", "a", "a", "no"]),
        )
        number = next(self.numbers)
        site.queue[number] = Task(site.row.id, number, f"{scheme}://{site.row.name}/{path}{number}")
        self.linked.add(number)

    def later(self, longest, action, *arguments):
        heappush(
            self.events,
            (self.now + self.chance.uniform(0.001, longest), next(self.numbers), action, arguments),
        )

    def run(self):
        for _ in range(100_000):
            while self.events and self.events[0][0] <= self.now:
                _, _, action, arguments = heappop(self.events)
                action(*arguments)
            self.admit([])
            for host, item in self.scheduler.ready(self.now, self.chance.choice([inf, inf, inf, 0, 1])):
                self.start(host, item)
            self.phases |= {host.phase for host in self.hosts.by_name.values()}
            is_waiting = [site for site in self.sites.values() if site.queue and not site.is_postponed]
            if not (is_waiting or self.hosts.by_id or self.events or self.unanswered):
                return
            if not self.is_exchanging and self.chance.random() < 0.5:
                self.exchange()
            wake_at = min(self.scheduler.wake_at(self.now), self.preflight.wake_at, self.now + 30)
            self.now = max(self.now, min(wake_at, self.events[0][0] if self.events else inf))
            if self.chance.random() < 0.01:
                # The machine sleeps, for long enough that addresses or robots.txt expire.
                self.now += self.chance.choice([2, 400, 50_000])
        raise AssertionError("the crawl does not end")

    def exchange(self):
        visits, self.visits, chance = self.visits, [], self.chance
        if chance.random() < 0.03:
            self.hosts.dismiss_where(lambda host: chance.random() < 0.5)
        report = self.hosts.report(visits, self.now)
        for visit in visits:
            queue, task = self.by_id[visit.task.host_id].queue, visit.task
            if visit.outcome is Outcome.QUEUED:
                queue[task.id] = task
            else:
                del queue[task.id]
                self.fates[task.id].append(visit)
                if self.links_left and chance.random() < 0.2:
                    self.links_left -= 1
                    self.link(chance.choice(list(self.sites.values())))
        for saved in report.snapshots:
            site = self.by_id[saved.id]
            site.row, site.is_postponed = replace(site.row, ready_at=saved.ready_at), bool(saved.postponed)
        for host_id, due in report.retired.items():
            site = self.by_id[host_id]
            # The simulation keeps no robots.txt, so the host must read it again.
            site.is_active, site.due, site.delay_is_known = False, due, False
        joining = [
            site
            for site in self.sites.values()
            if site.queue and not (site.is_active or site.is_postponed) and site.due <= self.now
        ]
        wanted = [(demand.host, demand.amount, demand.held) for demand in report.demands]
        for site in joining:
            site.is_active = True
            wanted.append((site.row.id, self.hosts.first_window, ()))
        queues = {
            host: [task for task in self.by_id[host].queue.values() if task.id not in held][:amount]
            for host, amount, held in wanted
        }
        self.is_exchanging = True
        self.later(0.3, self.leased, LeaseResult(hosts=[site.row for site in joining], queues=queues))

    def leased(self, result):
        self.is_exchanging = False
        self.admit(self.hosts.accept(result, self.now))

    def admit(self, work):
        for _, item, refusal in self.preflight.admit(work, self.now):
            if isinstance(item, Task):
                self.visits.append(fates.after_refusal(item, refusal, self.now))
            else:
                self.unanswered.remove(item)
        for host in self.hosts.by_name.values():
            self.sites[host.name].lacked_robots |= any(not text for _, text in host.robots_files.values())
        for step in self.preflight.take_slow_steps():
            self.later(2, self.step_done, step)

    def step_done(self, step):
        if isinstance(step, Lookup):
            site = self.sites[step.host.name]
            fails = self.chance.random() < site.sickness / 3
            result = Refusal(self.chance.choice([Reason.DNS, Reason.CONNECT])) if fails else [site.address]
        elif hasattr(step, "text"):
            result = Robots(step.text, "skitter")
        else:
            result = {url: step.origin.robots.allows(url) for url in step.urls[:3]}
        self.preflight.slow_steps_done([(step, result)], self.now)

    def start(self, host, item):
        site, settings = self.sites[host_of(item.url)], self.settings
        delay = max(settings.delay, site.crawl_delay * site.delay_is_known)
        assert self.now >= max(site.last_start + delay, site.quiet_until, item.due) - ROUNDING
        site.last_start = self.now
        self.starts.append(self.now)
        self.flying.update([site, site.address, "all"])
        assert self.flying["all"] <= settings.concurrency
        assert self.flying[site] <= settings.host_concurrency
        assert self.flying[site.address] <= max(settings.ip_concurrency, settings.host_concurrency)
        assert host.origin(item.url).addresses == [site.address]
        if isinstance(item, Task):
            assert host.origin(item.url).scheme in host.robots_files
            assert "/no" not in item.url or site.lacked_robots
            site.delay_is_known = bool(host.pace.crawl_delay)
        self.later(self.chance.choice([0.1, 1, 20]), self.finish, host, item, self.now)

    def finish(self, host, item, started):
        site, chance, now = self.sites[host.name], self.chance, self.now
        self.flying.subtract([site, site.address, "all"])
        is_robots = isinstance(item, Subrequest) and item.is_for_robots
        response = Response(200, b"HTTP/1.1 200\r\n\r\n", site.robots.encode())
        if chance.random() < site.sickness:
            response = chance.choice(FAULTS)
        elif is_robots and chance.random() < 0.2:
            target = f"https://{chance.choice(list(self.sites))}/robots.txt"
            response = Response(301, f"HTTP/1.1 301\r\nLocation: {target}\r\n\r\n".encode())
        response = replace(response, elapsed=now - started, latency=now - started)
        verdict = judge(item.url, response, now, scheme_in_doubt=host.is_in_doubt(host.origin(item.url)))
        if verdict.retry_after and not is_robots:
            site.quiet_until = max(site.quiet_until, now + verdict.retry_after)
        host.finish(item, response, verdict, now, chance.random())
        if host.must_be_saved:
            self.hosts.changed(host)
        if is_robots:
            self.preflight.robots_answered(item, response, now)
        elif isinstance(item, Subrequest):
            self.unanswered.remove(item)
        else:
            self.finish_task(host, item, response, verdict)
        self.scheduler.release([host], now)

    def finish_task(self, host, task, response, verdict):
        visit = fates.after_response(
            task, response, verdict, self.now, self.settings, self.now, self.chance.random()
        )
        self.visits.append(visit)
        if visit.outcome is Outcome.QUEUED:
            self.hosts.admit_again(host, [visit.task])
        elif self.chance.random() < 0.1:
            # As a rendered page would.
            request = HttpRequest(f"http://{self.chance.choice(list(self.sites))}/app.js", [])
            self.unanswered.add(subrequest := Subrequest(request, host, None))
            self.hosts.admit_again(*self.preflight.work_for(subrequest))


@pytest.mark.parametrize("first_seed", range(0, 400, 100))
def test_the_limits_hold_and_every_url_gets_a_fate(first_seed):
    phases, outcomes = set(), set()
    for seed in range(first_seed, first_seed + 100):
        world = World(seed)
        try:
            world.run()
            check_the_books(world)
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise
        phases |= world.phases
        outcomes |= {visits[0].outcome for visits in world.fates.values()}
    assert phases >= set(Phase) - {Phase.NEW}
    assert outcomes == {Outcome.FETCHED, Outcome.FAILED, Outcome.SKIPPED}


def check_the_books(world):
    postponed = {number for site in world.sites.values() if site.is_postponed for number in site.queue}
    assert {number: len(visits) for number, visits in world.fates.items()} == dict.fromkeys(
        world.linked - postponed, 1
    )
    settings = world.settings
    if settings.rate:
        for (i, first), (j, last) in combinations(enumerate(world.starts), 2):
            assert j - i + 1 <= settings.burst + settings.rate * (last - first) + 1e-3


def test_a_host_goes_through_its_phases():
    host, task = Host("a.test", Settings(retries=1)), Task(1, 1, "http://a.test/")
    refused = Response(fault=Reason.CONNECT)

    def fail(now):
        host.start(now, 0.5)
        host.finish(task, refused, judge(task.url, refused, now), now, 0.5)

    steps = (
        lambda: None,
        lambda: host.begin(host.plain, 0),
        lambda: (host.resolved(host.plain, ["192.0.2.1"], 0), host.begin(host.plain, 0)),
        lambda: host.read_robots(host.plain, 0, "", Robots("", "")),
        lambda: fail(1),
        lambda: host.recover(5),
        lambda: (fail(10), fail(20)),
    )
    assert [(step(), host.phase.name)[1] for step in steps] == [
        *("NEW", "RESOLVING", "READING_ROBOTS", "OPEN", "PAUSED", "OPEN", "POSTPONED")
    ]

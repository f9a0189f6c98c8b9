"""The scheduler's fairness and its cost. Its limits are tested with the hosts' lives, in test_host.py."""

import random
import sys
from heapq import heappop, heappush
from itertools import count, pairwise
from math import inf

import pytest

from skitter._model.http import Response
from skitter._model.records import Task
from skitter._policy.host import Host
from skitter._policy.pacing import TokenBucket
from skitter._policy.scheduler import Scheduler
from skitter._policy.verdicts import ANSWERED
from skitter._settings.settings import Settings


class World:
    def __init__(self, settings, chance):
        self.settings, self.chance = settings, chance
        rate = TokenBucket(settings.rate, settings.burst) if settings.rate else None
        self.scheduler = Scheduler(settings, settings.concurrency, chance.random, rate)
        self.hosts, self.ids = [], count()

    def host(self, name, urls, crawl_delay=0.0, due=0.0):
        self.hosts.append(host := Host(name, self.settings))
        host.pace.obey(crawl_delay)
        self.scheduler.register(host, "shared")
        self.scheduler.add(
            host, [Task(0, next(self.ids), f"http://{name}/", due=due) for _ in range(urls)], 0
        )

    def run(self):
        """When each request started, and on which host."""
        now, flying, starts = 0.0, [], []
        while now < inf:
            while flying and flying[0][0] <= now:
                _, _, host, task = heappop(flying)
                host.finish(task, Response(200), ANSWERED, now, 0.5)
                self.scheduler.release([host], now)
            for host, task in self.scheduler.ready(now):
                heappush(flying, (now + self.chance.uniform(0.01, 1), task.id, host, task))
                starts.append((now, host.name))
            now = min(self.scheduler.wake_at(now), flying[0][0] if flying else inf)
        return starts


@pytest.mark.parametrize(
    "limit", [{"concurrency": 1}, {"concurrency": 3}, {"ip_concurrency": 2}, {"rate": 1}]
)
def test_no_host_is_starved_by_larger_ones(limit):
    for seed in range(20):
        world = World(Settings(delay=0, **limit), random.Random(seed))
        for number, urls in enumerate([100, 100, 5, 5, 5, 5]):
            world.host(f"h{number}", urls)
        starts = world.run()
        assert len(starts) == 220
        for host in world.hosts:
            places = [place for place, (_, name) in enumerate(starts) if name == host.name]
            waits = [later - earlier for earlier, later in pairwise([0, *places])]
            assert max(waits) <= 2 * len(world.hosts), (seed, host.name)


def test_a_host_sends_by_priority_then_rank_however_its_urls_arrive():
    chance = random.Random(1)
    world = World(Settings(delay=0, host_concurrency=200, concurrency=200), chance)
    world.host("a", 0)
    tasks = [
        Task(0, n, "http://a/", priority=chance.randrange(3), rank=chance.randrange(4)) for n in range(200)
    ]
    for start in range(0, 200, 20):
        world.scheduler.add(world.hosts[0], tasks[start : start + 20], 0)
    sent = [task for _, task in world.scheduler.ready(0)]
    assert sent == sorted(tasks, key=lambda task: (-task.priority, task.rank, task.id))


def test_a_waiting_host_holds_no_slot():
    world = World(Settings(delay=0, concurrency=1), random.Random(0))
    world.host("slow", 2, crawl_delay=600)
    world.host("quick", 100)
    *_, (last_quick, _), (at, name) = world.run()
    assert (name, 600 <= at <= 601, last_quick < 101) == ("slow", True, True)


def test_clearing_hosts_takes_work_in_proportion_to_their_queues():
    def lines_run(hosts):
        world, lines = World(Settings(), random.Random(0)), count()
        for number in range(hosts):
            world.host(f"h{number}", 20, due=60.0)

        def trace(*_):
            next(lines)
            return trace

        sys.settrace(trace)
        try:
            cleared = sum(len(world.scheduler.clear(host)) for host in world.hosts)
        finally:
            sys.settrace(None)
        assert cleared == 20 * hosts and world.run() == []
        return next(lines)

    assert lines_run(400) < 5 * lines_run(100)

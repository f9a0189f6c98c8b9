"""The scheduler in simulated time. Limits are checked against the simulation's own books."""

import random
from collections import Counter
from heapq import heappop, heappush
from itertools import combinations, count, pairwise
from math import inf
from typing import NamedTuple

import pytest

from skitter._model.records import Task
from skitter._policy.pacing import Pace, TokenBucket
from skitter._policy.scheduler import Lane, Scheduler
from skitter._settings.settings import Settings

ROUNDING = 1e-6


class Start(NamedTuple):
    at: float
    host: str


class World:
    """With `mishaps`, requests are retried, and hosts pause or hand back their queues."""

    def __init__(self, settings, chance, mishaps=False):
        self.settings, self.chance, self.mishaps = settings, chance, mishaps
        rate = TokenBucket(settings.rate, settings.burst) if settings.rate else None
        self.scheduler = Scheduler(settings, chance.random, rate)
        self.now = 0.0
        self.lanes, self.address, self.paused_until = {}, {}, {}
        self.flying, self.starts, self.ended = [], [], Counter()
        self.ids = count()

    def host(self, name, address, urls, crawl_delay=0.0):
        pace = Pace(self.settings.delay, self.settings.host_concurrency)
        pace.obey(crawl_delay)
        lane = self.lanes[name] = Lane(name, pace, self.settings.host_concurrency)
        self.address[name] = address
        self.scheduler.seat(lane, address)
        for _ in range(urls):
            errand = self.mishaps and self.chance.random() < 0.1
            self.scheduler.add(lane, Task(0, next(self.ids), name, errand=errand or None), self.now)

    def run(self):
        scheduler = self.scheduler
        while True:
            while self.mishaps and self.chance.random() < 0.3 and (turn := scheduler.take_errand(self.now)):
                self.start(*turn)
            while turn := scheduler.take(self.now):
                self.start(*turn)
            then = min(scheduler.wake_at(self.now), self.flying[0][0] if self.flying else inf)
            if then == inf:
                return
            assert then > self.now, "the engine would spin"
            self.now = then
            while self.flying and self.flying[0][0] <= self.now:
                self.finish(*heappop(self.flying)[2:])

    def start(self, lane, task):
        settings = self.settings
        assert self.now >= max(task.due, self.paused_until.get(lane.name, 0))
        heappush(self.flying, (self.now + self.chance.uniform(0.01, 1), task.id, lane, task))
        self.starts.append(Start(self.now, lane.name))
        hosts = [entry[2].name for entry in self.flying]
        neighbours = [host for host in hosts if self.address[host] == self.address[lane.name]]
        assert len(hosts) <= settings.concurrency
        assert hosts.count(lane.name) <= settings.host_concurrency
        assert len(neighbours) <= max(settings.ip_concurrency, settings.host_concurrency)

    def finish(self, lane, task):
        luck = self.chance.random() if self.mishaps else 1
        if luck < 0.1:
            lane.ready_at = self.paused_until[lane.name] = max(lane.ready_at, self.now + 3)
        if luck < 0.2:
            task.due = self.now + self.chance.uniform(0, 5)
            self.scheduler.add(lane, task, self.now, task.due)
        else:
            self.ended[task.id] += 1
        if 0.15 < luck < 0.25:
            for other in self.scheduler.clear(lane):
                self.scheduler.add(lane, other, self.now, other.due)
        self.scheduler.release(lane, self.now)


@pytest.mark.parametrize("first_seed", [0, 100, 200])
def test_no_limit_is_exceeded_and_every_url_ends_once(first_seed):
    for seed in range(first_seed, first_seed + 100):
        chance = random.Random(seed)
        settings = Settings(
            concurrency=chance.randint(1, 12),
            host_concurrency=chance.randint(1, 4),
            ip_concurrency=chance.randint(1, 5),
            delay=chance.choice([0, 0.2, 1]),
            jitter=chance.choice([0, 0.5]),
            rate=chance.choice([None, 2, 20]),
            burst=chance.randint(1, 5),
        )
        world = World(settings, chance, mishaps=True)
        for number in range(chance.randint(1, 10)):
            world.host(f"h{number}", chance.choice("abc"), chance.randint(1, 12), chance.choice([0, 0, 5]))
        world.run()

        assert world.ended == dict.fromkeys(range(next(world.ids)), 1), seed
        assert (world.scheduler.active, world.scheduler.queued, world.scheduler.errands) == (0, 0, {}), seed
        for name, lane in world.lanes.items():
            times = [start.at for start in world.starts if start.host == name]
            least = max(settings.delay, lane.pace.crawl_delay) - ROUNDING
            assert all(later - earlier >= least for earlier, later in pairwise(times)), seed
        if settings.rate:
            for (i, first), (j, last) in combinations(enumerate(world.starts), 2):
                assert j - i + 1 <= settings.burst + settings.rate * (last.at - first.at) + ROUNDING, seed


@pytest.mark.parametrize(
    "limit", [{"concurrency": 1}, {"concurrency": 3}, {"ip_concurrency": 2}, {"rate": 1}]
)
def test_no_host_is_starved_by_larger_ones(limit):
    for seed in range(20):
        world = World(Settings(delay=0, **limit), random.Random(seed))
        for number, urls in enumerate([100, 100, 5, 5, 5, 5]):
            world.host(f"h{number}", "shared", urls)
        world.run()
        for name in world.lanes:
            places = [place for place, start in enumerate(world.starts) if start.host == name]
            waits = [later - earlier for earlier, later in pairwise([0, *places])]
            assert max(waits) <= 2 * len(world.lanes), (seed, name)


def test_a_waiting_host_holds_no_slot():
    world = World(Settings(delay=0, concurrency=1), random.Random(0))
    world.host("slow", "shared", 2, crawl_delay=600)
    world.host("quick", "shared", 100)
    world.run()
    assert world.starts[-1] == (600, "slow")
    assert world.starts[-2].at < 101

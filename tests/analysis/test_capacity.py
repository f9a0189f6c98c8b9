from dataclasses import replace

import pytest
from pytest import approx

from skitter._analysis.capacity import DAY, Site, Workload, estimate, opening_requests
from skitter._settings.settings import Settings

WIDE = Workload(pages=10**9, hosts=10**6, cores=4, cpu=0.008, engine_cpu=0.0004, latency=0.1)


@pytest.mark.parametrize(
    ("bottleneck", "work", "settings", "machines"),
    [
        ("cpu", {}, {}, 1),
        ("engine", {"cpu": 0.0005}, {}, 1),
        ("politeness", {"hosts": 10}, {}, 1),
        ("concurrency", {"latency": 5}, {}, 1),
        ("address", {"crowding": 1}, {}, 1),
        ("rate", {}, {"rate": 10}, 8),
        ("bandwidth", {}, {"max_bandwidth": "1MB"}, 1),
        ("database", {}, {}, 250),
    ],
)
def test_it_names_the_bottleneck(bottleneck, work, settings, machines):
    plan = estimate(replace(WIDE, **work), Settings(**settings), machines)
    assert plan.bottleneck == next(iter(plan.limits)) == bottleneck


@pytest.mark.parametrize("days", [6, 10, 30, 365])
def test_a_deadline_gets_the_fewest_machines_that_meet_it(days):
    plan = estimate(WIDE, Settings(), deadline=days * DAY)
    assert plan.meets_deadline
    assert plan.machines == 1 or estimate(WIDE, Settings(), plan.machines - 1).seconds > days * DAY


def test_machines_cannot_hurry_one_host():
    plan = estimate(replace(WIDE, pages=10**6, hosts=1), Settings(delay=1), deadline=DAY)
    assert (plan.meets_deadline, plan.machines, plan.seconds) == (False, 1, approx(10**6, rel=0.001))


def polite_seconds(pages, *sites):
    work = replace(WIDE, pages=pages, hosts=len(sites), sites=sites)
    return estimate(work, Settings(delay=1, sitemaps=False)).limits["politeness"]


def test_the_host_that_takes_longest_decides():
    assert polite_seconds(1000, Site(80), Site(10), Site(10)) == approx(801)
    assert polite_seconds(1000, Site(80), Site(10), Site(10, crawl_delay=30)) == approx(3030)
    assert polite_seconds(1000, Site(80), Site(10), Site(10, slowness=100)) == approx(1010)


def test_after_a_pilot_that_was_cut_short_only_hosts_with_a_queue_grow():
    assert polite_seconds(1000, Site(50), Site(25, queued=5), Site(25, queued=5)) == approx(476)
    assert polite_seconds(1000, Site(50, queued=9000), Site(50, queued=2000)) == approx(501)


def test_a_crawl_that_follows_nothing_guesses_at_no_sitemap():
    assert [opening_requests(Settings(follow=follow)) for follow in (True, False)] == [4, 1]

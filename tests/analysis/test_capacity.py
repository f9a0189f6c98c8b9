from dataclasses import replace

import pytest
from pytest import approx

from skitter._analysis import capacity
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
        ("bandwidth", {"page_size": 10**6, "stored": 1000}, {}, 1),
        ("database", {"serial_scale": 1000}, {}, 20),
        ("database_cpu", {"serial_scale": 0.001, "database_cores": 1, "cores": 8, "stored": 1000}, {}, 24),
        ("database_connections", {"cpu": 0.5, "serial_scale": 0.001}, {}, 250),
        ("database_writes", {"write_rate": 10**6}, {}, 1),
        ("packs", {"bodies_at": "packs", "pack_rate": 10**6}, {}, 1),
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


@pytest.mark.parametrize(
    ("bottleneck", "work"),
    [
        ("database", {"serial_scale": 1000}),
        ("database_connections", {"cpu": 0.5, "serial_scale": 0.001}),
        ("database_writes", {"write_rate": 10**6}),
        ("database_size", {"page_size": 200_000}),
    ],
)
def test_no_fleet_meets_a_deadline_that_the_database_forbids(bottleneck, work):
    plan = estimate(replace(WIDE, **work), Settings(), deadline=10 * DAY)
    assert (plan.meets_deadline, plan.bottleneck) == (False, bottleneck)
    assert plan.fits == (bottleneck != "database_size")
    assert plan.database_connections <= 97


@pytest.mark.parametrize(("outputs", "allowed", "workers"), [(1, 100, 24), (0, 100, 32), (2, 203, 40)])
def test_only_the_workers_that_can_connect_are_counted(outputs, allowed, workers):
    work = replace(WIDE, cpu=0.5, serial_scale=0.001, outputs=outputs, database_connections=allowed)
    full, crowded = estimate(work, Settings(), deadline=DAY), estimate(work, Settings(), 200)
    assert (full.machines, full.seconds) == (workers, crowded.seconds)
    assert f"connections for {workers} of the 200" in crowded.cautions[-1]


def test_slow_workers_commit_small_batches_which_cost_the_database_more():
    slow, fast = (estimate(replace(WIDE, cpu=cpu), Settings(), 4) for cpu in (0.1, 0.002))
    assert slow.inputs["pages_a_commit"] < fast.inputs["pages_a_commit"]
    assert slow.limits["database"] > fast.limits["database"]


def test_a_state_too_large_for_sqlite_is_planned_on_postgres():
    small, large = (estimate(replace(WIDE, stored=stored), Settings()) for stored in (1000, 20_000))
    assert (small.database_connections, large.database_connections, large.fits) == (0, 4, True)


def test_it_says_where_it_goes_beyond_the_benchmarks():
    def cautions(pages, machines):
        return " ".join(estimate(replace(WIDE, pages=pages, hosts=100), Settings(), machines).cautions)

    assert not cautions(capacity.MOST_URLS_IN_SQLITE, 1)
    assert "on SQLite" in cautions(capacity.MOST_URLS_IN_SQLITE + 1, 1)
    assert not cautions(capacity.MOST_URLS_IN_POSTGRES, capacity.MOST_WORKERS)
    assert "on PostgreSQL" in cautions(capacity.MOST_URLS_IN_POSTGRES + 1, 2)
    assert "workers" in cautions(1000, capacity.MOST_WORKERS + 1)


def test_packs_make_room_for_a_crawl_that_no_table_holds():
    inside, folder, bucket = (
        estimate(replace(WIDE, page_size=200_000, bodies_at=place), Settings(), deadline=60 * DAY)
        for place in (None, "packs", "s3://bucket/packs")
    )
    assert (inside.meets_deadline, inside.packs) == (False, 0)
    assert "--bodies-at" in inside.advice
    assert (folder.meets_deadline, folder.packs) == (True, 60 * 10**12)
    assert folder.disk < inside.disk / 10
    assert bucket.limits["packs"] == 2 * folder.limits["packs"]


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

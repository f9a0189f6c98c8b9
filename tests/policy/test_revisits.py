import random
import runpy

import pytest

from skitter._policy.revisits import DAY, HOUR, YEAR, Bounds, change_rate, first_interval, next_interval
from support.needs import ROOT


@pytest.mark.parametrize(
    "bounds", [Bounds(), Bounds(1, 8), Bounds(0, 60), Bounds(5, 5), Bounds(7 * DAY, YEAR)]
)
@pytest.mark.parametrize("chance", [0, 0.1, 0.9, 1])
def test_a_change_brings_the_next_visit_sooner_and_no_change_later(bounds, chance):
    rng = random.Random(1)
    interval, changes = first_interval(0, 0, bounds), 0
    for checks in range(300):
        changed, elapsed = rng.random() < chance, interval * rng.choice([0.01, 1, 1, 50])
        following = next_interval(interval, elapsed, changed, checks, changes, bounds)
        assert bounds.shortest <= following <= bounds.longest
        if changed:
            assert following < interval or following == bounds.shortest
        else:
            assert following > interval or following == bounds.longest
        interval, changes = following, changes + changed


def test_a_new_page_starts_from_its_host():
    busy, unknown, quiet = (first_interval(*host, Bounds()) for host in [(90, 100 * DAY), (0, 0), (1, YEAR)])
    assert HOUR < busy < unknown == DAY < quiet


def test_change_rate_is_per_day():
    assert (change_rate(3, 6 * DAY), change_rate(0, 0)) == (0.5, None)


def test_the_learnt_schedule_is_fresher_than_a_fixed_one_of_the_same_cost():
    simulation = runpy.run_path(str(ROOT / "benchmarks" / "freshness.py"))
    rng = random.Random(1)
    gaps = [simulation["between"](HOUR, YEAR)(rng) for _ in range(200)]
    freshness, requests = simulation["learnt"](gaps, YEAR, rng)
    assert freshness > simulation["fixed"](gaps, YEAR / requests) + 0.02

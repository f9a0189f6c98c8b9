from collections import Counter

import pytest

from skitter._model.exchange import Pressure
from skitter._policy.balance import Gauge, Load, hand_over, pressure_of
from skitter._policy.pacing import SharedRate


@pytest.mark.parametrize(
    ("load", "expected"),
    [
        (Load(25, 25, 900, False, 0.1), Pressure.BUSY),
        (Load(256, 8, 900, True, 0.1), Pressure.BUSY),
        (Load(256, 8, 900, False, 0.9), Pressure.BUSY),
        (Load(25, 25, 40, False, 0.1), Pressure.STEADY),
        (Load(25, 0, 0, True, 0.1), Pressure.STEADY),
        (Load(25, 25, 10, False, 0.1), Pressure.IDLE),
        # Its hosts wait out their delays.
        (Load(256, 8, 900, False, 0.1), Pressure.IDLE),
    ],
)
def test_pressure(load, expected):
    assert pressure_of(load) is expected


def test_a_passing_reading_moves_nothing():
    gauge, busy, idle = Gauge(), Load(8, 8, 99, False, 0), Load(8, 0, 0, False, 0)
    for now, load in enumerate([busy, idle] * 3):
        gauge.read(load, now)
        assert gauge.pressure is Pressure.STEADY
    gauge.read(idle, 9)
    assert gauge.pressure is Pressure.IDLE


def test_hosts_are_shared_evenly_and_the_largest_shard_stays():
    assert Counter(hand_over(dict.fromkeys(range(40), 2), ["a", "b", "c"], 1).values()) == dict.fromkeys(
        "abc", 10
    )
    assert len(hand_over(dict.fromkeys(range(40), 2), ["a"], 3)) == 10
    assert hand_over({7: 500, 8: 1}, ["a"], 1) == {8: "a"}
    assert hand_over({7: 500}, ["a"], 1) == hand_over({7: 5, 8: 5}, [], 1) == {}


def starts_under_a_shared_rate(exchange, gaps):
    """Each worker sends at most once in its gap. A reservation takes `exchange` seconds, one at a time."""
    rates, starts, until = [SharedRate(50) for _ in gaps], [], 0.0
    asked, free_at = [None] * len(gaps), [0.0] * len(gaps)
    for now in (tick / 1000 for tick in range(20_000)):
        for n, rate in enumerate(rates):
            if asked[n] and now >= asked[n][0]:
                rate.grant(*asked[n][1:], now, exchange)
                asked[n] = None
            if not asked[n] and (amount := rate.wanted()):
                first = max(until, now + rate.lead)
                asked[n], until = (now + exchange, first, amount), first + amount / 50
            if now >= free_at[n] and rate.ready_at(now) <= now:
                rate.spend(now)
                starts.append(now)
                free_at[n] = now + gaps[n]
    return Counter(int(start) for start in starts if start >= 5).values()


@pytest.mark.parametrize("exchange", [0.005, 0.15, 0.5])
@pytest.mark.parametrize(("gaps", "least"), [([0], 48), ([0, 0, 0], 48), ([0, 1], 42)])
def test_a_shared_rate_is_used_and_kept_however_far_the_database(exchange, gaps, least):
    each_second = starts_under_a_shared_rate(exchange, gaps)
    assert sum(each_second) / 15 >= least and max(each_second) <= 52

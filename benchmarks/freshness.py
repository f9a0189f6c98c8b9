"""The learnt revisit schedule against a fixed one with as many requests, in simulated time.

Pages change as Poisson processes. Freshness is the share of time for which the stored copy is current.
"""

from __future__ import annotations

import argparse
import random
from collections.abc import Callable
from math import exp, expm1, log
from statistics import fmean

from skitter._policy.revisits import DAY, HOUR, MINUTE, YEAR, Bounds, first_interval, next_interval

Draw = Callable[[random.Random], float]


def between(shortest: float, longest: float) -> Draw:
    return lambda rng: exp(rng.uniform(log(shortest), log(longest)))


def mixed(*shares: tuple[float, Draw]) -> Draw:
    weights, draws = zip(*shares, strict=True)
    return lambda rng: rng.choices(draws, weights)[0](rng)


def around(median: float, sigma: float) -> Draw:
    return lambda rng: rng.lognormvariate(log(median), sigma)


# Each draws a page's mean time between changes.
WEBS: dict[str, Draw] = {
    "log-uniform, an hour to a year": between(HOUR, YEAR),
    "log-uniform, a day to ten years": between(DAY, 10 * YEAR),
    "log-normal about a month": around(30 * DAY, 1.5),
    "log-normal about three days": around(3 * DAY, 1.5),
    "news: 5% hourly, 15% daily, the rest yearly": mixed(
        (5, around(HOUR, 1)), (15, around(DAY, 1)), (80, around(YEAR, 1))
    ),
    "documentation: 10% weekly, the rest yearly": mixed((10, around(7 * DAY, 1)), (90, around(YEAR, 1))),
    "10% every minute, the rest about monthly": mixed((10, around(MINUTE, 1)), (90, around(30 * DAY, 1.5))),
    "40% every minute, the rest about monthly": mixed((40, around(MINUTE, 1)), (60, around(30 * DAY, 1.5))),
    "every page weekly (nothing to learn)": around(7 * DAY, 0),
}


def fresh_time(gap: float, interval: float) -> float:
    """For how much of an interval a copy is expected to stay current."""
    return -gap * expm1(-interval / gap)


def learnt(gaps: list[float], span: float, rng: random.Random) -> tuple[float, float]:
    """Freshness, and requests a page, for a crawl that starts out knowing nothing."""
    bounds, fresh, requests = Bounds(), 0.0, 0
    for gap in gaps:
        now, checks, changes, interval = 0.0, 0, 0, first_interval(0, 0, bounds)
        while now < span:
            requests += 1
            fresh += fresh_time(gap, min(interval, span - now))
            now += interval
            changed = rng.random() > exp(-interval / gap)
            interval = next_interval(interval, interval, changed, checks, changes, bounds)
            checks += 1
            changes += changed
    return fresh / span / len(gaps), requests / len(gaps)


def fixed(gaps: list[float], interval: float) -> float:
    return fmean(fresh_time(gap, interval) / interval for gap in gaps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=2000)
    parser.add_argument("--days", type=float, default=365)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    span = options.days * DAY
    print("| Time between changes | Requests a page | Learnt | Fixed |\n|---|---|---|---|")
    for name, draw in WEBS.items():
        rng = random.Random(options.seed)
        gaps = [draw(rng) for _ in range(options.pages)]
        freshness, requests = learnt(gaps, span, rng)
        print(f"| {name} | {requests:.0f} | {freshness:.1%} | {fixed(gaps, span / requests):.1%} |")


if __name__ == "__main__":
    main()

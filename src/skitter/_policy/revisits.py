"""When to visit a page again.

A page's interval is `sqrt(pace * gap)`, where `gap` is the estimated time between the changes that visits
find. Visiting in proportion to the rate of change would spend most requests on pages that are stale again at
once, and lose to a fixed schedule. The square root is the best allocation for pages that can be kept fresh,
and no page is driven far below `pace`, since a visit finds at most one change.

`pace` is the schedule's time scale: six hours, or less within narrow bounds.
"""

from __future__ import annotations

from math import sqrt
from typing import NamedTuple

MINUTE = 60.0
HOUR = 60 * MINUTE
DAY = 24 * HOUR
YEAR = 365 * DAY

_PACE = 6 * HOUR
# With nothing known, the first revisit is after this many paces: a day, by default.
_FIRST_STEP = 4
# The host's estimate weighs as much as this many of the page's own changes.
_HOST_WEIGHT = 0.5
# Only this many past changes carry weight, so that the estimate follows a page whose rate changes.
_REMEMBERED_CHANGES = 8
# A change always shortens the interval: the first by this share or more, later ones by ever less.
_FIRST_CUT = 0.1


class Bounds(NamedTuple):
    """The shortest and the longest time between two visits to a page, in seconds."""

    shortest: float = MINUTE
    longest: float = YEAR

    def clamp(self, interval: float) -> float:
        return min(max(interval, self.shortest), self.longest)


def first_interval(host_changes: int, host_watched: float, bounds: Bounds) -> float:
    """Seconds until a new page's first revisit, from the revisits to its host so far."""
    pace = _pace(bounds)
    gap = (max(host_watched, 0) + _FIRST_STEP**2 * pace) / (host_changes + 1)
    return bounds.clamp(sqrt(pace * gap))


def next_interval(
    interval: float, elapsed: float, changed: bool, checks: int, changes: int, bounds: Bounds
) -> float:
    """Seconds until the next visit: sooner for a page that changed, later for one that did not.

    `elapsed` is the time since the last visit. `checks` and `changes` count the revisits before this one.
    """
    pace, interval = _pace(bounds), bounds.clamp(interval)
    weight = _HOST_WEIGHT + min(changes, _REMEMBERED_CHANGES)
    gap = (weight * interval**2 / pace + max(elapsed, 0)) / (weight + changed)
    learnt = sqrt(pace * gap)
    if not changed:
        return bounds.clamp(max(learnt, interval))
    sooner = interval * (1 - _FIRST_CUT / (changes + 1) ** 2)
    # Until a visit finds the page unchanged, nothing shows that more visits could keep it fresh.
    return bounds.clamp(sooner if changes >= checks else min(learnt, sooner))


def change_rate(changes: int, watched: float) -> float | None:
    """Changes found for each page and day, or None before any revisit."""
    return changes * DAY / watched if watched > 0 else None


def _pace(bounds: Bounds) -> float:
    """Narrower bounds ask for a quicker schedule, and it must have room to learn between them."""
    return bounds.clamp(min(_PACE, sqrt(max(bounds.shortest, 0.001) * bounds.longest))) or 0.001

"""Which job runs next, when more are open than may run at once."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

# Seconds that a job may run before it gives way: to one that has not run yet, and to one that has.
FIRST_SLICE = 3.0
LATER_SLICE = 60.0


class Waiting(NamedTuple):
    since: float
    has_run: bool

    @property
    def rank(self) -> float:
        """A new job may be a small one, so it goes first; but not before those that have waited long."""
        return self.since + LATER_SLICE * self.has_run


def giving_way(started_at: Mapping[str, float], to: Waiting, now: float) -> str | None:
    """The running job that must make room, if one has had its slice."""
    longest = min(started_at, key=started_at.__getitem__, default=None)
    allowed = LATER_SLICE if to.has_run and now < to.rank else FIRST_SLICE
    return longest if longest and now - started_at[longest] >= allowed else None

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
        """For a free place. A new job may be small, so it goes first, but not before one that has waited long."""
        return self.since + LATER_SLICE * self.has_run


def next_turn(
    waiting: Mapping[str, Waiting], started_at: Mapping[str, float], most: int, now: float
) -> tuple[str, str | None] | None:
    """The job to start, and the running one that must make room for it. None if all must wait."""
    if not waiting:
        return None
    if len(started_at) < most:
        return min(waiting, key=lambda job: waiting[job].rank), None
    job = min(waiting, key=lambda job: (waiting[job].has_run, waiting[job].since))
    longest = min(started_at, key=started_at.__getitem__)
    allowed = LATER_SLICE if waiting[job].has_run else FIRST_SLICE
    return (job, longest) if now - started_at[longest] >= allowed else None

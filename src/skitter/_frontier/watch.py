"""`refresh --watch`: queueing pages as they fall due, and pruning old versions on the way."""

from __future__ import annotations

from collections.abc import Callable
from time import monotonic

from skitter._frontier.frontier import Frontier
from skitter._settings.settings import Settings
from skitter._store import upkeep

_PRUNE_EVERY = 10.0
# Looking for what is due reads every URL, so it gets at most this share of the time.
_SHARE_OF_TIME = 0.05


class Watch:
    def __init__(self, settings: Settings, delivered: Callable[[], int]) -> None:
        """`delivered` gives the last change that every output has got."""
        self._settings = settings
        self._delivered = delivered
        self._next_look = self._next_prune = 0.0

    def __call__(self, frontier: Frontier, now: float) -> None:
        if now < self._next_look:
            return
        started = monotonic()
        with frontier.writing() as counts:
            next_due = frontier.requeue.due(counts, now, sitemaps=False)
            if now >= self._next_prune:
                upkeep.prune(frontier.db, self._settings.keep_changes, self._delivered())
                self._next_prune = now + _PRUNE_EVERY
        # A page that is being visited now may be due again before any of the others.
        soonest = min(next_due or float("inf"), now + self._settings.min_revisit)
        self._next_look = max(soonest, now + (monotonic() - started) / _SHARE_OF_TIME)

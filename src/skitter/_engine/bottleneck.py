"""Naming what limits a running crawl's pace, for the progress display and the log."""

from __future__ import annotations

import logging
import time
from math import inf

from skitter._engine.context import CrawlContext
from skitter._engine.roster import Roster
from skitter._engine.tray import Tray
from skitter._engine.visits import Visits
from skitter._net.fetcher import Fetcher
from skitter._policy.scheduler import Scheduler

log = logging.getLogger("skitter")

_REPORT_EVERY = 0.5
_STALL_REPORT_EVERY = 30.0


class Bottleneck:
    def __init__(
        self,
        context: CrawlContext,
        scheduler: Scheduler,
        roster: Roster,
        tray: Tray,
        visits: Visits,
        fetcher: Fetcher,
        now: float,
    ) -> None:
        self._context = context
        self._scheduler = scheduler
        self._roster = roster
        self._tray = tray
        self._visits = visits
        self._fetcher = fetcher
        self._reported_at = now
        # When a commit last held a result or a seed, or a stall was last logged.
        self.moved_at = now

    def report(self, now: float, held_back: str | None, next_due: float) -> None:
        """`held_back` names a follower that is behind; `next_due` is when the store next has a host to give."""
        if now <= self._reported_at + _REPORT_EVERY:
            return
        self._reported_at, stats = now, self._context.stats
        stats.limit = held_back or self._slow_stage() or self._awaited(now, next_due) or stats.limit
        if now > self.moved_at + _STALL_REPORT_EVERY and stats.queued:
            log.info("nothing finished in %.0f s; waiting for %s", _STALL_REPORT_EVERY, stats.limit)
            self.moved_at = now

    def _slow_stage(self) -> str | None:
        if self._tray.is_full:
            return "the state's disk"
        if self._visits.parsers.is_full:
            return "the parsers"
        if self._visits.rendering and self._visits.rendering.is_full:
            return "the browser"
        if self._fetcher.multi.rests_until > time.monotonic():
            return "--max-bandwidth"
        return None

    def _awaited(self, now: float, next_due: float) -> str | None:
        if limit := self._scheduler.bottleneck(now) or self._roster.waiting_for(now):
            return limit
        if self._roster.by_id:
            return "the servers' answers" if self._scheduler.active else None
        if next_due < inf:
            return f"a paused host, for {next_due - now:.0f} s more"
        if self._context.stats.queued:
            return "other workers"
        return "the schedule" if self._context.watch else "seeds"

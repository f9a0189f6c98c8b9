"""Turning the pipeline until the crawl ends or must stop, and saying what limits its pace."""

from __future__ import annotations

import logging
from math import inf
from time import thread_time

from skitter._engine.context import CrawlContext
from skitter._engine.pipeline import Pipeline
from skitter._engine.wakeup import Wakeup
from skitter._policy.balance import Load
from skitter._policy.scheduler import NO_ROOM

log = logging.getLogger("skitter")

# Stops, slow followers and new seeds come from other threads, which wake nobody.
_TICK = 0.05
# Hundreds of engines may share a loop.
_SHARED_TICK = 0.25
# A pass of the event loop costs as much as a page or two, so a busy engine with its own loop skips some.
_LONGEST_RUN = 0.006
_REPORT_EVERY = 0.5
_STALL_REPORT_EVERY = 30.0


class Engine:
    def __init__(self, context: CrawlContext, pipeline: Pipeline, wakeup: Wakeup) -> None:
        self._context = context
        self._pipeline = pipeline
        self._wakeup = wakeup
        self._tick_every = _SHARED_TICK if context.shared else _TICK
        self._stop_by = inf
        self._ticked_at = -inf
        self._cpu_seconds, self._cpu_share = thread_time(), 0.0
        self._reported_at = self._stalled_at = pipeline.clock()

    async def run(self) -> str | None:
        """Returns why it stopped, or None when there was nothing left to do."""
        context, pipeline = self._context, self._pipeline
        longest_run, waited_at = 0.0 if context.shared else _LONGEST_RUN, -inf
        while not self._is_finished():
            now = pipeline.clock()
            if self._is_at_budget():
                context.stop = context.stop or ("max_pages", 0.0)
            if now >= self._ticked_at + self._tick_every or (context.stop and self._stop_by == inf):
                self._tick(now)
            if now >= self._stop_by or (self._stop_by < inf and not pipeline.under_way):
                await self._last_commit()
                return None if self._is_finished() or not context.stop else context.stop[0]
            is_busy = pipeline.turn(now, self._room())
            if is_busy and pipeline.clock() < waited_at + longest_run:
                continue
            is_over = self._is_finished() or (self._is_at_budget() and not context.stop)
            await self._wakeup.wait(0 if is_busy or is_over else self._patience())
            waited_at = pipeline.clock()
        return None

    def _is_finished(self) -> bool:
        context = self._context
        return self._pipeline.exchanges.is_drained and context.seeds.ended and not context.settings.watch

    def _is_at_budget(self) -> bool:
        return self._context.stats.pages >= self._context.page_budget and not self._context.seeds.is_loading

    def _room(self) -> float:
        """How many more pages the stages after the fetcher, and the budget, have room for."""
        context, pipeline = self._context, self._pipeline
        if context.is_paused and not pipeline.under_way:
            return NO_ROOM
        is_full = pipeline.parsers.limit or pipeline.commits.is_full or pipeline.fetcher.lacks_descriptors
        if (
            context.stop
            or context.is_paused
            or is_full
            or self._slow_follower()
            or (pipeline.sign_in and pipeline.sign_in.is_needed)
        ):
            return 0
        uncommitted = pipeline.under_way + len(pipeline.commits.visits) + pipeline.exchanges.committing
        return context.page_budget - context.stats.pages - uncommitted

    def _patience(self) -> float:
        """The seconds until something falls due."""
        pipeline, now = self._pipeline, self._pipeline.clock()
        # The pages in hand may still have subrequests to send.
        without_room = now + _TICK if pipeline.under_way else inf
        turn = pipeline.scheduler.wake_at(now) if self._room() > 0 else without_room
        commit = inf if pipeline.exchanges.is_running else pipeline.commits.due_at
        return min(turn, commit, pipeline.preflight.wake_at, self._ticked_at + self._tick_every) - now

    def _slow_follower(self) -> str | None:
        return next(filter(None, [follower.holds_back() for follower in self._context.followers]), None)

    def _tick(self, now: float) -> None:
        context, pipeline = self._context, self._pipeline
        if context.has_company:
            pipeline.exchanges.gauge.read(self._load(now), now)
        stats, hosts, self._ticked_at = context.stats, pipeline.hosts, now
        if context.stop:
            self._stop_by = min(self._stop_by, now + context.stop[1])
            hosts.dismiss_where(lambda host: True)
            pipeline.commits.commit_by(now)
        if pipeline.sessions.is_due(now):
            pipeline.sessions.upkeep({host.row.domain for host in hosts.by_id.values()}, now)
        stats.in_flight, stats.scheduled = pipeline.scheduler.active, pipeline.scheduler.queued
        stats.hosts, stats.parser_backlog = len(hosts.by_id), pipeline.parsers.backlog
        stats.received += pipeline.fetcher.take_received()
        if now > self._reported_at + _REPORT_EVERY:
            self._reported_at = now
            stats.limit = self._slow_follower() or self._slow_stage() or self._awaited(now) or stats.limit
            if (
                now > max(self._stalled_at, pipeline.exchanges.progressed_at) + _STALL_REPORT_EVERY
                and stats.queued
            ):
                log.info("nothing finished in %.0f s; waiting for %s", _STALL_REPORT_EVERY, stats.limit)
                self._stalled_at = now

    def _load(self, now: float) -> Load:
        pipeline, scheduler = self._pipeline, self._pipeline.scheduler
        before, self._cpu_seconds = self._cpu_seconds, thread_time()
        share = (self._cpu_seconds - before) / max(now - self._ticked_at, _TICK)
        self._cpu_share += (share - self._cpu_share) / 4
        is_crowded = not pipeline.hosts.vacancies and pipeline.exchanges.latest.next_due <= now
        is_backed_up = is_crowded or bool(self._slow_stage() or self._slow_follower())
        return Load(scheduler.concurrency, scheduler.active, scheduler.queued, is_backed_up, self._cpu_share)

    async def _last_commit(self) -> None:
        """Let go of what is still in flight: its URLs are still queued in the store."""
        pipeline, exchanges = self._pipeline, self._pipeline.exchanges
        pipeline.fetcher.close()
        if pipeline.turns:
            pipeline.turns.close()
        pipeline.posts.waiting.clear()
        await self._await_exchange()
        while pipeline.commits.is_full:
            await self._exchange_now()
        pipeline.hosts.abandon(pipeline.clock())
        await self._exchange_now()
        while exchanges.is_ending and exchanges.latest.has_more:
            self._context.stats.limit = "staged links, which are being merged"
            await self._exchange_now()

    async def _exchange_now(self) -> None:
        self._pipeline.commits.commit_by(-inf)
        self._pipeline.exchanges.start_if_due(self._pipeline.clock())
        await self._await_exchange()

    async def _await_exchange(self) -> None:
        pipeline = self._pipeline
        while pipeline.exchanges.is_running:
            await self._wakeup.wait(_TICK)
            if result := pipeline.exchanges.finished(pipeline.clock()):
                pipeline.hosts.accept(result, pipeline.clock())

    def _slow_stage(self) -> str | None:
        pipeline = self._pipeline
        if self._context.is_paused:
            return "a pause"
        if pipeline.sign_in and pipeline.sign_in.is_needed:
            return "signing in"
        if pipeline.commits.is_full or pipeline.exchanges.is_stalled(pipeline.clock()):
            return "the state's disk" + " or its packs" * bool(self._context.settings.bodies_at)
        return pipeline.parsers.limit or ("--max-bandwidth" if pipeline.fetcher.lacks_bandwidth else None)

    def _awaited(self, now: float) -> str | None:
        pipeline, next_due = self._pipeline, self._pipeline.exchanges.latest.next_due
        if pipeline.turns and pipeline.turns.waiting:
            return "its turn among other crawls"
        if limit := pipeline.scheduler.bottleneck(now) or pipeline.hosts.bottleneck(now):
            return limit
        if pipeline.hosts.by_id:
            return "the servers' answers" if pipeline.scheduler.active else None
        if next_due < inf:
            return f"a paused host, for {next_due - now:.0f} s more" if next_due > now else None
        if self._context.stats.queued:
            return "other workers"
        return "the schedule" if self._context.settings.watch else "seeds"

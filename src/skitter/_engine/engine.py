"""The loop: lease from the store, send in turn, parse, commit."""

from __future__ import annotations

import asyncio
import logging
import random
import time
from collections.abc import Callable
from concurrent.futures import Executor
from math import inf

from skitter._engine.allowance import refuse_mirrored, within_budgets
from skitter._engine.bottleneck import Bottleneck
from skitter._engine.context import CrawlContext
from skitter._engine.gate import Gate
from skitter._engine.host import Host
from skitter._engine.parser_pool import ParserPool
from skitter._engine.roster import Roster
from skitter._engine.sessions import Sessions
from skitter._engine.tray import Tray
from skitter._engine.visits import Visits
from skitter._frontier.frontier import Frontier, LeaseRequest, LeaseResult
from skitter._model.reasons import Outcome
from skitter._model.records import Batch
from skitter._net.descriptors import fit_connections
from skitter._net.fetcher import Fetcher
from skitter._policy.pacing import TokenBucket
from skitter._policy.scheduler import Scheduler
from skitter._policy.shared_rate import SharedRate
from skitter._store.ledger import Counts

log = logging.getLogger("skitter")

_TICK = 0.05
_IDLE_EXCHANGE = 0.25
_NEW_HOSTS_AT_ONCE = 256


class Engine:
    def __init__(self, context: CrawlContext, frontier: Frontier, store_thread: Executor, now: float) -> None:
        """`now` is the time by the state's clock."""
        self._context = context
        self._settings = settings = context.settings
        self._frontier = frontier
        self._store_thread = store_thread
        self._loop = asyncio.get_running_loop()
        offset = now - time.monotonic()
        self.clock: Callable[[], float] = lambda: time.monotonic() + offset
        clock = self.clock

        self._shared_rate = SharedRate(settings.rate) if settings.rate and frontier.db.shared else None
        rate = self._shared_rate or (TokenBucket(settings.rate, settings.burst) if settings.rate else None)
        self._scheduler = scheduler = Scheduler(settings, random.random, rate)
        scheduler.concurrency, pool = fit_connections(settings.concurrency)
        self._tray = tray = Tray()
        self._roster = roster = Roster(settings, scheduler, tray, context.facts.checks_links)
        self._sessions = Sessions(settings, context.client.jar)
        robots_after = 0.0 if settings.due or settings.watch else context.facts.refreshed_at
        self._gate = Gate(context.client, roster, scheduler, tray, clock, self._pump_soon, robots_after)
        self._visits = visits = Visits(
            settings, scheduler, roster, tray, self._sessions, context.stats, clock
        )
        if settings.render != "never":
            from skitter._engine.errands import Errands
            from skitter._engine.rendering import Rendering

            errands = Errands(settings, self._gate, roster, rate, clock)
            visits.rendering = Rendering(context.client, visits, errands, self._sessions, self._pump_soon)
        parsed = (visits.rendering or visits).parsed
        self._parsers = visits.parsers = ParserPool(settings, context.parser_plan, parsed, self.pump)
        self.fetcher = Fetcher(context.client, pool, visits.fetched, self.pump)
        self._bottleneck = Bottleneck(context, scheduler, roster, tray, visits, self.fetcher, now)

        self._alarm: asyncio.TimerHandle | None = None
        self._alarm_at = inf
        self._ticker: asyncio.TimerHandle | None = None
        self._pump_is_due = self._closed = self._crowded = self._exchanging = False
        self._held_back: str | None = None
        self._committing = 0
        self._next_due = -inf
        self._exchanged_at = now
        self._stop_by = inf
        # A refresh must visit the known pages however many there are; the gate refuses only new ones.
        self._budget = inf if context.facts.refreshing else settings.max_pages or inf

    async def run(self) -> str | None:
        """Returns why it stopped, or None when there was nothing left to do."""
        self._tick()
        self._tray.hurry()
        while True:
            await self._tray.due.wait()
            if self._stop_by < inf:
                self._roster.dismiss_where(lambda host: True)
            last = self.clock() >= self._stop_by or (self._stop_by < inf and not self._visits.under_way)
            if last:
                self._abandon()
            delivery = await self._exchange()
            context = self._context
            if delivery.drained and context.seeds.ended and not context.watch:
                return None
            if last:
                return context.stop[0] if context.stop else None
            if context.stats.pages >= self._budget and not context.seeds.is_loading:
                context.stop = context.stop or ("max_pages", 0.0)
                self._heed_stop()

    def pump(self) -> None:
        """Start every request that may start now."""
        self._pump_is_due = False
        if self._closed:
            return
        scheduler, now = self._scheduler, self.clock()
        room = self._room()
        while turn := scheduler.take(now) if room > 0 else scheduler.take_errand(now):
            room -= 1
            self.fetcher.start(self._visits.call_for(*turn), turn)  # type: ignore[arg-type]
        self._parsers.flush()
        self._parsers.hold(self._tray.is_full)
        self.fetcher.multi.send()
        if room > 0 and (wake_at := scheduler.wake_at(now)) < self._alarm_at:
            self._set_alarm(wake_at, now)
        if self._shared_rate and scheduler.queued and self._shared_rate.wanted():
            self._tray.hurry()

    def _room(self) -> float:
        """How many more pages the stages after the fetcher, and the budget, have room for."""
        rendering = self._visits.rendering
        if self._parsers.is_full or self._tray.is_full or self._held_back or self._stop_by < inf:
            return 0
        if rendering and rendering.is_full:
            return 0
        uncommitted = self._visits.under_way + len(self._tray.batch.visits) + self._committing
        return self._budget - self._context.stats.pages - uncommitted

    def _pump_soon(self) -> None:
        if not self._pump_is_due:
            self._pump_is_due = True
            self._loop.call_soon(self.pump)

    def _set_alarm(self, at: float, now: float) -> None:
        def ring() -> None:
            self._alarm_at = inf
            self.pump()

        if self._alarm:
            self._alarm.cancel()
        self._alarm, self._alarm_at = self._loop.call_later(at - now, ring), at

    async def _exchange(self) -> LeaseResult:
        """Commit what has gathered and lease what is needed, in the store's thread."""
        roster, context, now = self._roster, self._context, self.clock()
        batch = self._tray.take()
        batch.seeds, batch.sessions = context.seeds.take(), self._sessions.collect()
        wants = roster.settle(batch, self._crowded, now)
        is_open = self._stop_by == inf and context.stats.pages < self._budget
        room = min(roster.places - len(roster.by_id), _NEW_HOSTS_AT_ONCE) if is_open else 0
        tokens = self._shared_rate.wanted() if self._shared_rate and self._scheduler.queued else 0
        order = LeaseRequest(wants, room, roster.first_window, frozenset(roster.shards), tokens)
        self._committing, self._exchanging = len(batch.visits), True
        delivery = await self._loop.run_in_executor(self._store_thread, self._in_store, batch, order, now)
        self._committing, self._exchanging = 0, False
        context.seeds.confirm()
        self._account(batch, delivery.counts, now)
        if self._shared_rate:
            self._shared_rate.grant(delivery.tokens_from, tokens, self.clock())
        self._accept(delivery)
        self.pump()
        return delivery

    def _in_store(self, batch: Batch, order: LeaseRequest, now: float) -> LeaseResult:
        if self._context.watch:
            self._context.watch(self._frontier, now)
        return self._frontier.exchange(batch, order, now)

    def _accept(self, delivery: LeaseResult) -> None:
        roster, settings, now = self._roster, self._settings, self.clock()
        for arrival in delivery.arrivals:
            roster.enrol(arrival)
            if arrival.session:
                self._sessions.restore(arrival.state.domain, arrival.session)
        for host_id, origin in delivery.mirrors.items():
            if (host := roster.by_id.get(host_id)) and not host.state.mirror_of:
                self._merge(host, origin, now)
        is_full = self._context.facts.refreshing and self._context.stats.pages >= (settings.max_pages or inf)
        for host_id, tasks in delivery.queues.items():
            host = roster.by_id[host_id]
            if not host.leaving:
                roster.supplied(host, tasks)
                allowed = within_budgets(host, tasks, settings, is_full, self._tray)
                self._gate.admit(host, self._visits.sendable(host, allowed), now)
        if delivery.surplus_shards:
            roster.dismiss_where(lambda host: host.state.shard in delivery.surplus_shards)
        for url in delivery.landings:
            log.info("a seed redirects to %s, which is now in scope", url)
        self._next_due = delivery.next_due
        self._crowded = delivery.next_due <= now and len(roster.by_id) >= roster.places - _NEW_HOSTS_AT_ONCE
        if roster.has_leavers:
            self._tray.hurry(_TICK if self._scheduler.queued else 0)
        if self._context.seeds.is_ready:
            self._tray.hurry()

    def _merge(self, host: Host, origin: str, now: float) -> None:
        log.info("%s mirrors %s, and is not crawled twice", host.name, origin)
        host.state.mirror_of = origin
        for task in self._scheduler.clear(host):
            if task.errand or task.page is not None:
                self._scheduler.add(host, task, now)
            else:
                refuse_mirrored(host, task, self._tray)

    def _account(self, batch: Batch, counts: Counts, started: float) -> None:
        stats = self._context.stats
        self._exchanged_at, stats.exchanged_at = self.clock(), time.monotonic()
        if batch.visits or batch.seeds:
            self._bottleneck.moved_at = self._exchanged_at
            stats.commits.observe(self._exchanged_at - started)
        stats.own_pages += sum(1 for visit in batch.visits if visit.parsed and visit.parsed.document)
        stats.pages, stats.items, stats.queued = counts["pages"], counts["items"], counts.queued
        stats.failed, stats.skipped = (
            counts.with_outcome(Outcome.FAILED),
            counts.with_outcome(Outcome.SKIPPED),
        )
        for follower in self._context.followers:
            follower.committed(counts)
        self._check_followers()

    def _check_followers(self) -> None:
        self._held_back = next(
            filter(None, (follower.holds_back() for follower in self._context.followers)), None
        )

    def _tick(self) -> None:
        """All that no event announces: stops, slow followers, new seeds and the other workers' links."""
        self._ticker = self._loop.call_later(_TICK, self._tick)
        now, roster, stats = self.clock(), self._roster, self._context.stats
        self._heed_stop()
        self._check_followers()
        has_place = self._next_due <= now and len(roster.by_id) < roster.places
        if not self._exchanging and (
            has_place or self._context.seeds.is_ready or now > self._exchanged_at + _IDLE_EXCHANGE
        ):
            self._tray.hurry()
        if self._sessions.is_due(now):
            self._sessions.upkeep({host.state.domain for host in roster.by_id.values()}, now)
        stats.in_flight, stats.scheduled = self._scheduler.active, self._scheduler.queued
        stats.hosts, stats.parser_backlog = len(roster.by_id), self._parsers.backlog
        stats.received += self.fetcher.received
        self.fetcher.received = 0
        self._bottleneck.report(now, self._held_back, self._next_due)
        self.pump()

    def _heed_stop(self) -> None:
        if self._context.stop:
            self._stop_by = min(self._stop_by, self.clock() + self._context.stop[1])
            self._tray.hurry()

    def _abandon(self) -> None:
        """Let go of what is still in flight; its URLs are still queued in the store."""
        self._halt()
        for host in self._roster.by_id.values():
            if host.active:
                host.ready_at = max(host.ready_at, self.clock() + host.pace.delay)
            host.held.clear()
            host.active, host.errands, host.opening = 0, 0, None

    def _halt(self) -> None:
        if not self._closed:
            self._closed = True
            self.fetcher.close()
            self._parsers.close()
            for host in self._roster.by_name.values():
                if host.opening:
                    host.opening.cancel()
            if self._visits.rendering:
                self._visits.rendering.halt()

    async def close(self) -> None:
        self._halt()
        self._tray.close()
        for timer in (self._alarm, self._ticker):
            if timer:
                timer.cancel()
        if self._visits.rendering:
            await self._visits.rendering.close()
        self._sessions.upkeep(None, inf)

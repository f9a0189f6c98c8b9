"""Both ends of the pipeline at once: one exchange with the frontier commits a batch and leases more work."""

from __future__ import annotations

import logging
from math import inf
from time import monotonic

from skitter._engine.commits import CommitBuffer
from skitter._engine.context import CrawlContext, Store
from skitter._engine.posts import Posts
from skitter._engine.sessions import Sessions
from skitter._model.exchange import Batch, LeaseRequest, LeaseResult, Pressure
from skitter._model.reasons import Outcome
from skitter._policy.active_hosts import ActiveHosts
from skitter._policy.balance import Gauge
from skitter._policy.pacing import SharedRate
from skitter._policy.preflight import Preflight
from skitter._policy.scheduler import Scheduler
from skitter._store.ledger import Counts

log = logging.getLogger("skitter")

# With nothing to commit, other workers may still have found links.
_WHEN_IDLE = 0.25
# How long a host waits to join or to leave, so that several share an exchange.
_LINGER = 0.05
_STALLED = 3.0


class Exchanges:
    def __init__(
        self,
        context: CrawlContext,
        store: Store,
        commits: CommitBuffer,
        hosts: ActiveHosts,
        preflight: Preflight,
        scheduler: Scheduler,
        sessions: Sessions,
        posts: Posts,
        shared_rate: SharedRate | None,
    ) -> None:
        self.latest = LeaseResult(next_due=-inf)
        # When a commit last held a result or a seed.
        self.progressed_at = -inf
        self.gauge = Gauge()
        self._context = context
        self._store = store
        self._commits = commits
        self._hosts = hosts
        self._preflight = preflight
        self._scheduler = scheduler
        self._sessions = sessions
        self._posts = posts
        self._shared_rate = shared_rate
        self._running: tuple[Batch, LeaseRequest, float] | None = None
        self._ended_at = -inf
        self._is_fresh = False
        self._reported = Pressure.STEADY

    @property
    def is_ending(self) -> bool:
        """Unlike a stop or the end of its time, a run that reaches its budget need not hurry."""
        return bool(self._context.stop and self._context.stop[0] == "max_pages")

    @property
    def is_running(self) -> bool:
        return self._running is not None

    def is_stalled(self, now: float) -> bool:
        return self._running is not None and now > self._running[2] + _STALLED

    @property
    def committing(self) -> int:
        return len(self._running[0].visits) if self._running else 0

    @property
    def crawl_is_full(self) -> bool:
        """A refresh must visit the known pages however many there are, and refuses only new ones."""
        context = self._context
        return context.facts.refreshing and context.stats.pages >= (context.settings.max_pages or inf)

    @property
    def is_drained(self) -> bool:
        """Whether the last exchange found nothing left to do, and none has begun since."""
        return self.latest.drained and not self._running

    def start_if_due(self, now: float) -> None:
        if self._running:
            return
        context, hosts, commits = self._context, self._hosts, self._commits
        takes_hosts = not context.stop and context.stats.pages < context.page_budget
        tokens = self._shared_rate.wanted() if self._shared_rate and self._scheduler.queued else 0
        is_host_due = takes_hosts and hosts.vacancies and self.latest.next_due <= now
        pressure = self.gauge.pressure if takes_hosts else Pressure.STEADY
        is_news = (pressure is Pressure.IDLE) != (self._reported is Pressure.IDLE)
        is_awaited = tokens or self._posts.waiting or context.seeds.is_ready
        if is_awaited or hosts.has_unsaved or self.latest.has_more or is_news:
            commits.commit_by(now)
        elif self._is_fresh and hosts.has_leavers:
            commits.commit_by(now + (_LINGER if self._scheduler.queued else 0))
        elif is_host_due:
            commits.commit_by(self._ended_at + _LINGER)
        self._is_fresh = False
        if now < commits.due_at:
            return
        visits = commits.take()
        report = hosts.report(visits, now)
        robots, sitemaps = self._preflight.take_findings()
        (seeds, loaded), sessions = context.seeds.take(), self._sessions.collect()
        # The record of an earlier try, if it came later, would undo the intent.
        posts = [] if commits.visits else self._posts.take_intents()
        batch = Batch(
            visits, seeds, report.snapshots, robots, sitemaps, sessions, report.retired, posts, loaded
        )
        delivered = min((follower.position for follower in context.followers), default=1 << 62)
        request = LeaseRequest(
            demands=report.demands,
            new_hosts=hosts.vacancies if takes_hosts else 0,
            first_window=hosts.first_window,
            shards=dict(hosts.shards),
            pressure=pressure,
            tokens=tokens,
            lead=self._shared_rate.lead if self._shared_rate else 0.0,
            delivered=delivered,
            is_loading=bool(seeds) and context.seeds.has_more,
            is_ending=self.is_ending,
        )
        self._running, self._reported = (batch, request, now), pressure
        self._store.start(batch, request, now)

    def finished(self, now: float) -> LeaseResult | None:
        result = self._store.finished()
        if not (result and self._running):
            return None
        (batch, request, started), self._running = self._running, None
        self.latest, self._ended_at, self._is_fresh = result, now, True
        self._context.seeds.confirm()
        self._posts.confirm()
        self._commits.commit_by(now + _WHEN_IDLE)
        if self._shared_rate:
            self._shared_rate.grant(result.tokens_from, request.tokens, now, now - started)
        for host in result.hosts:
            if host.session:
                self._sessions.restore(host.domain, host.session)
        for url in result.landings:
            log.info("a seed redirects to %s, which is now in scope", url)
        self._account(batch, Counts(result.counts), started, now)
        return result

    def _account(self, batch: Batch, counts: Counts, started: float, now: float) -> None:
        stats = self._context.stats
        stats.exchanged_at = monotonic()
        if batch.visits or batch.seeds:
            self.progressed_at = now
            stats.commits.observe(now - started)
        stats.own_pages += len([visit for visit in batch.visits if visit.parsed and visit.parsed.document])
        stats.pages, stats.items, stats.queued = counts["pages"], counts["items"], counts.queued
        stats.failed, stats.skipped = (
            counts.with_outcome(Outcome.FAILED),
            counts.with_outcome(Outcome.SKIPPED),
        )
        for follower in self._context.followers:
            follower.committed(counts)

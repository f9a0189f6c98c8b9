"""The store as the engine sees it: one exchange records a batch and leases more work."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf
from time import monotonic, time

from skitter._frontier import clock, leasing
from skitter._frontier.commit import Recorder
from skitter._frontier.membership import Membership, dismiss, is_alone
from skitter._model.exchange import Batch, HostDemand, LeaseRequest, LeaseResult
from skitter._model.packing import pack_raw
from skitter._model.records import Content, PageRow
from skitter._settings.settings import Settings
from skitter._store import upkeep
from skitter._store.database import Database
from skitter._store.ledger import Counts, Facts, read_counts, write_counts

_REBALANCE_EVERY = 0.5
_PRUNE_EVERY = 10.0
# Under --watch, looking for what is due reads every URL, so it gets at most this share of the time.
_WATCHING_SHARE = 0.05


class Frontier:
    """All its methods are called from one thread."""

    def __init__(
        self,
        db: Database,
        settings: Settings,
        facts: Facts,
        content_of: Callable[[PageRow], Content | None],
        former: str = "",
    ) -> None:
        """`former` is this process's last lease, if it lost one."""
        self.db = db
        self.settings = settings
        self._facts = facts
        self._recorder = Recorder(db, settings, facts, content_of)
        self._rebalanced_at = -inf
        self._next_look = self._next_prune = -inf
        self._mirrors_seen = 0
        self.requeue = self._recorder.requeue
        self.membership: Membership | None = None
        if db.shared:
            dismiss(db, former)
        with self.writing() as counts:
            now = clock.resume(db, counts, alone=is_alone(db))
            # The crawl's clock is this far ahead of the monotonic one.
            self.clock_offset = now - monotonic()
            if db.shared:
                self.membership = Membership(db, settings.lease)
            else:
                leasing.recover(db, None, now)

    @contextmanager
    def writing(self) -> Iterator[Counts]:
        """A transaction, refused to a worker whose lease has run out."""
        with self.db.transaction():
            if self.membership:
                self.membership.check()
            counts = read_counts(self.db)
            before = dict(counts)
            yield counts
            if dict(counts) != before:
                write_counts(self.db, counts)

    def exchange(self, batch: Batch, request: LeaseRequest, now: float) -> LeaseResult:
        db, recorder = self.db, self._recorder
        pack_raw([visit.parsed for visit in batch.visits if visit.parsed])
        with self.writing() as counts:
            if self.settings.watch and now >= self._next_look:
                self._queue_what_is_due(counts, request.delivered, now)
            pages = recorder.record(batch, counts, now)
            leasing.retire(db, batch.retired)
            shards = self._usable_shards(request, now)
            drained = self._is_drained(request, counts, now)
            hosts = leasing.activate(
                db, recorder.directory, request.new_hosts, shards, self.settings.delay, now
            )
            tokens_from = self._reserve(request.tokens, counts, now)
            if batch.hosts or batch.seeds or db.shared:
                clock.note_time(counts, now)
        # Outside the transaction: nobody else takes from the queues of our hosts.
        demands = [*request.demands, *(HostDemand(host.id, request.first_window) for host in hosts)]
        landings, recorder.landings = recorder.landings, []
        return LeaseResult(
            counts=dict(counts),
            hosts=hosts,
            queues=leasing.lease(db, demands, conditional=not self._facts.checks_links),
            pages=pages,
            mirrors=self._new_mirrors(counts),
            landings=landings,
            surplus_shards=frozenset(self.membership.surplus if self.membership else ()),
            next_due=leasing.next_due(db, shards),
            tokens_from=tokens_from,
            drained=drained,
        )

    def leave(self) -> None:
        if self.membership:
            self.membership.leave()

    def _queue_what_is_due(self, counts: Counts, delivered: int, now: float) -> None:
        """`--watch`. Visits are dated by the wall clock, so the schedule is read by that."""
        started, wall = monotonic(), min(now, time())
        next_due = self.requeue.due(counts, wall, sitemaps=False)
        if now >= self._next_prune:
            upkeep.prune(self.db, self.settings.keep_changes, delivered)
            self._next_prune = now + _PRUNE_EVERY
        # A page that is being visited now may be due again before any of the others.
        wait = min((next_due or inf) - wall, self.settings.min_revisit)
        self._next_look = now + max(wait, (monotonic() - started) / _WATCHING_SHARE)

    def _usable_shards(self, request: LeaseRequest, now: float) -> set[int] | None:
        member = self.membership
        if member is None:
            return None
        member.release(member.surplus - request.busy_shards)
        if now - self._rebalanced_at >= _REBALANCE_EVERY:
            self._rebalanced_at = now
            member.rebalance(now)
        return member.shards - member.surplus

    def _is_drained(self, request: LeaseRequest, counts: Counts, now: float) -> bool:
        if request.busy_shards or not leasing.is_drained(self.db):
            return False
        if self.settings.depth is not None and counts["deepened_at"] != counts["last_url"]:
            self.requeue.deepen(counts, now)
            counts["deepened_at"] = counts["last_url"]
        return leasing.is_drained(self.db)

    def _reserve(self, tokens: int, counts: Counts, now: float) -> float:
        """The whole crawl's token bucket, kept as the microsecond up to which its rate is spoken for."""
        rate = self.settings.rate
        if not tokens or not rate:
            return now
        start = max(counts["rate_spent_until"] / 1e6, now - (self.settings.burst - 1) / rate)
        counts["rate_spent_until"] = round((start + tokens / rate) * 1e6)
        return start

    def _new_mirrors(self, counts: Counts) -> dict[int, str]:
        if counts["mirrors"] == self._mirrors_seen:
            return {}
        self._mirrors_seen = counts["mirrors"]
        return dict(
            self.db.query("SELECT id, mirror_of FROM hosts WHERE active = 1 AND mirror_of IS NOT NULL")
        )

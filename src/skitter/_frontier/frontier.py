"""The store as the engine sees it: one exchange records a batch and leases more work."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import inf
from typing import NamedTuple

from skitter._frontier import leasing
from skitter._frontier.commit import Recorder
from skitter._frontier.leasing import HostDemand, LeasedHost
from skitter._frontier.membership import Membership, dismiss
from skitter._model.records import Batch, Content, PageRow, Task
from skitter._settings.settings import Settings
from skitter._store.database import Database
from skitter._store.ledger import Counts, Facts, read_counts, write_counts

_REBALANCE_EVERY = 0.5


class LeaseRequest(NamedTuple):
    """What the scheduler has room for."""

    wants: Sequence[HostDemand] = ()
    room: int = 0
    first_window: int = 0
    # The shards in which it has hosts, and so cannot give up yet.
    busy_shards: frozenset[int] = frozenset()
    # Requests to reserve under the whole crawl's --rate.
    tokens: int = 0


class LeaseResult(NamedTuple):
    counts: Counts
    arrivals: list[LeasedHost]
    queues: dict[int, list[Task]]
    # Hosts found to be mirrors, by id, with the origin that each mirrors.
    mirrors: dict[int, str]
    landings: list[str]
    surplus_shards: frozenset[int]
    # When the next waiting host is due.
    next_due: float
    # When the first of the reserved requests may start.
    tokens_from: float
    drained: bool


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
        self._settings = settings
        self._facts = facts
        self._recorder = Recorder(db, settings, facts, content_of)
        self._rebalanced_at = -inf
        self._mirrors_seen = 0
        self.requeue = self._recorder.requeue
        self.membership: Membership | None = None
        if db.shared:
            dismiss(db, former)
            self.membership = Membership(db, settings.lease)
        else:
            with db.transaction():
                leasing.recover(db, None, db.now())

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

    def exchange(self, batch: Batch, order: LeaseRequest, now: float) -> LeaseResult:
        db, recorder = self.db, self._recorder
        with self.writing() as counts:
            recorder.record(batch, counts, now)
            leasing.retire(db, batch.retired)
            shards = self._usable_shards(order, now)
            drained = self._is_drained(order, counts, now)
            arrivals = leasing.activate(db, recorder.directory, order.room, shards, self._settings.delay, now)
            tokens_from = self._reserve(order.tokens, counts, now)
        # Outside the transaction: nobody else takes from the queues of our hosts.
        wants = [
            *order.wants,
            *(HostDemand(arrival.state.id, order.first_window, ()) for arrival in arrivals),
        ]
        queues = leasing.lease(db, wants, conditional=not self._facts.checks_links)
        landings, recorder.landings = recorder.landings, []
        surplus = frozenset(self.membership.surplus if self.membership else ())
        next_due = leasing.next_due(db, shards)
        mirrors = self._new_mirrors(counts)
        return LeaseResult(
            counts, arrivals, queues, mirrors, landings, surplus, next_due, tokens_from, drained
        )

    def leave(self) -> None:
        if self.membership:
            self.membership.leave()

    def _usable_shards(self, order: LeaseRequest, now: float) -> set[int] | None:
        member = self.membership
        if member is None:
            return None
        member.release(member.surplus - order.busy_shards)
        if now - self._rebalanced_at >= _REBALANCE_EVERY:
            self._rebalanced_at = now
            member.rebalance(now)
        return member.shards - member.surplus

    def _is_drained(self, order: LeaseRequest, counts: Counts, now: float) -> bool:
        if order.busy_shards or not leasing.is_drained(self.db):
            return False
        if self._settings.depth is not None and counts["deepened_at"] != counts["last_url"]:
            self.requeue.deepen(counts, now)
            counts["deepened_at"] = counts["last_url"]
        return leasing.is_drained(self.db)

    def _reserve(self, tokens: int, counts: Counts, now: float) -> float:
        """The whole crawl's token bucket, kept as the microsecond up to which its rate is spoken for."""
        rate = self._settings.rate
        if not tokens or not rate:
            return now
        start = max(counts["rate_spent_until"] / 1e6, now - (self._settings.burst - 1) / rate)
        counts["rate_spent_until"] = round((start + tokens / rate) * 1e6)
        return start

    def _new_mirrors(self, counts: Counts) -> dict[int, str]:
        if counts["mirrors"] == self._mirrors_seen:
            return {}
        self._mirrors_seen = counts["mirrors"]
        return dict(
            self.db.query("SELECT id, mirror_of FROM hosts WHERE active = 1 AND mirror_of IS NOT NULL")
        )

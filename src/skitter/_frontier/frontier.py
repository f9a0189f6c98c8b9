"""The store as the engine sees it: one exchange records a batch, merges links and leases more work."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf
from time import monotonic, time
from typing import TYPE_CHECKING

from msgspec.structs import replace

from skitter._frontier import clock, leasing
from skitter._frontier.commit import Recorder
from skitter._frontier.membership import Membership, dismiss, free_shards, is_alone
from skitter._frontier.merge import Merger
from skitter._frontier.mirrors import Mirrors
from skitter._frontier.packing import Packing
from skitter._frontier.staging import WIDENED, Parcel
from skitter._model.exchange import Batch, HostDemand, LeaseRequest, LeaseResult
from skitter._model.packing import pack_raw
from skitter._model.records import Content, PageRow
from skitter._policy.merging import merges_at_end
from skitter._settings.settings import Settings
from skitter._store import upkeep
from skitter._store.commits import Commit, commit, reserve_rate
from skitter._store.database import Database
from skitter._store.keyed import is_settled
from skitter._store.ledger import Counts, Facts, ask_settled_counts, read_counts, write_counts

if TYPE_CHECKING:
    from skitter._frontier.keyed_items import KeyedItems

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
        self._merger = Merger(db, settings, facts.checks_links)
        self.packing = Packing(db, settings)
        self._recorder = Recorder(db, settings, facts, content_of, self._merger, self.packing)
        self._mirrors = Mirrors(db)
        self._next_look = self._next_prune = -inf
        self._mirrors_seen = 0
        self.requeue = self._merger.requeue
        self.keyed: KeyedItems | None = None
        if settings.item_key:
            from skitter._frontier import keyed_items

            self.keyed = keyed_items.KeyedItems(db, settings.item_key, settings, self.requeue.revisits)
        self.membership: Membership | None = None
        if db.shared:
            dismiss(db, former)
        with self.writing(is_opening=True) as counts:
            now = clock.resume(db, counts, alone=is_alone(db))
            # The crawl's clock is this far ahead of the monotonic one.
            self.clock_offset = now - monotonic()
            if db.shared:
                self.membership = Membership(db, settings.lease, self.clock_offset)
            else:
                leasing.recover(db, "", now)
            self.packing.join(self.membership.id if self.membership else None)
        # As this worker last saw them, and as it found them.
        self._counts, self._first_counts = counts, counts.copy()

    @contextmanager
    def writing(self, is_opening: bool = False) -> Iterator[Counts]:
        """A transaction that may write to any host, since no other worker's runs meanwhile.

        While a run `is_opening`, it has no shard and nothing in flight, so its lease counts from the end of this.
        """
        with self.db.transaction():
            if self.membership and not is_opening:
                self.membership.check()
                self._merger.directory.forget_scopes()
            counts = read_counts(self.db)
            before = dict(counts)
            yield counts
            if dict(counts) != before:
                write_counts(self.db, counts)
            if self.membership and is_opening:
                self.membership.restart_lease()
        self._counts = counts

    @contextmanager
    def _commit(self, urls: int = 0, hosts: int = 0) -> Iterator[Commit]:
        """A transaction on this worker's own hosts, refused if its lease has run out."""
        with commit(self.db, urls, hosts) as begun:
            if self.membership:
                self.membership.check()
            yield begun

    def exchange(self, batch: Batch, request: LeaseRequest, now: float) -> LeaseResult:
        member, merger = self.membership, self._merger
        if self.settings.watch and now >= self._next_look:
            self._queue_what_is_due(request.delivered, now)
        pages, landings = ({}, []) if batch.is_empty else self._record(batch, now)
        if member and member.adjust(self._commit, request, now):
            merger.directory.forget_scopes()
        owned = member.shards if member else None
        has_more = merger.catch_up(self._commit, owned, self._counts, self._merges_all(request), now)
        if self._counts[WIDENED] or merger.has_widened:
            merger.rescan(self._commit, owned, request, now)
        return self._lease(request, now, LeaseResult(pages=pages, landings=landings, has_more=has_more))

    def leave(self) -> None:
        """Links that were on their way to workers who have left are merged by whoever leaves after them."""
        member, self.membership = self.membership, None
        if member:
            member.leave()
            if read_counts(self.db)["parcels"]:
                with self.writing() as counts:
                    self._merger.merge_due(free_shards(self.db), counts, monotonic() + self.clock_offset)
            if is_alone(self.db):
                self.db.execute("VACUUM (SKIP_LOCKED) staged")

    def settle_items(self, is_late: Callable[[], bool]) -> None:
        """For a run that ends with work left: settle the keys that need not wait for it."""
        if self.keyed and not is_settled(read_counts(self.db)):
            self.keyed.restart()
            while not is_late():
                with self.writing() as counts:
                    if not self.keyed.step(counts, monotonic() + self.clock_offset):
                        return

    def _record(self, batch: Batch, now: float) -> tuple[dict[int, int], list[str]]:
        pack_raw([visit.parsed for visit in batch.visits if visit.parsed])
        self.packing.prepare(batch.visits)
        with self._commit() as begun:
            recorded = self._recorder.record(batch, begun, now)
            leasing.retire(self.db, batch.retired)
            clock.note_time(begun.counts, now)
        self._counts = begun.counts
        for mirror in self._mirrors.find(recorded.duplicates) if self.settings.merge_mirrors else ():
            with self.writing() as counts:
                found = Parcel(claims=self._mirrors.mark(mirror, self._merger.directory, counts))
                self._merger.deliver(found, counts, now)
        return recorded.pages, recorded.landings

    def _merges_all(self, request: LeaseRequest) -> bool:
        if not request.is_ending:
            return bool(request.new_hosts) and not request.shards and self._merger.lacks_hosts
        first, counts = self._first_counts, self._counts
        has_fetched = counts["last_page"] > first["last_page"]
        return merges_at_end(first.known + first["staged"], counts.known + counts["staged"], has_fetched)

    def _lease(self, request: LeaseRequest, now: float, result: LeaseResult) -> LeaseResult:
        """On PostgreSQL, one round trip, and a second if hosts join or the queues hold pages to revisit."""
        db, member = self.db, self.membership
        conditional = not (self._facts.checks_links or self.settings._visit_field)
        shards = member.shards - member.surplus.keys() if member else None
        tokens_from = self._reserve_tokens(request, now)
        waiting = leasing.ask_waiting(db, request.new_hosts, shards, now)
        queues = leasing.ask_tasks(db, request.demands, conditional)
        next_due = leasing.ask_next_due(db, shards)
        is_drained = leasing.ask_is_drained(db) if not request.shards else bool
        read_counts_now = ask_settled_counts(db)
        if member:
            member.ask_about_others()()
        self._counts = counts = read_counts_now()
        hosts, first_queues = [], {}
        if rows := waiting():
            with self._commit():
                leasing.activate(db, rows, self.settings.delay)
            next_due = leasing.ask_next_due(db, shards)
            windows = leasing.ask_tasks(
                db, [HostDemand(r[0], request.first_window) for r in rows], conditional
            )
            hosts, first_queues = leasing.describe(rows, self._merger.directory), windows()
        self._merger.lacks_hosts = len(rows) < request.new_hosts
        has_grown = is_drained() and (self._deepen(now) or self._settle_pagers(now))
        goes_on = has_grown or self._settle_some_items(is_drained(), now)
        tasks = queues() | first_queues
        return replace(
            result,
            counts=dict(self._counts),
            hosts=hosts,
            queues=leasing.with_sources(db, tasks) if self.settings._names_sources else tasks,
            mirrors=self._new_mirrors(counts),
            surplus_shards=frozenset(member.surplus if member else ()),
            next_due=next_due(),
            tokens_from=tokens_from(),
            drained=is_drained() and not goes_on,
            has_more=result.has_more or goes_on or bool(member and member.has_news),
        )

    def _queue_what_is_due(self, delivered: int, now: float) -> None:
        """`--watch`. Visits are dated by the wall clock, so the schedule is read by that."""
        with self.writing() as counts:
            started, wall = monotonic(), min(now, time())
            if counts["pagers_awaited"] and not counts["staged"]:
                self.requeue.revisits.settle_pagers(counts, now)
            next_due = self.requeue.revisits.due(counts, wall, sitemaps=False)
            if now >= self._next_prune:
                upkeep.prune(self.db, self.settings.keep_changes, delivered)
                self._next_prune = now + _PRUNE_EVERY
        # A page that is being visited now may be due again before any of the others.
        wait = min((next_due or inf) - wall, self.settings.min_revisit)
        workers = self.membership.workers if self.membership else 1
        self._next_look = now + max(wait, (monotonic() - started) * workers / _WATCHING_SHARE)

    def _deepen(self, now: float) -> bool:
        """Under --depth, a shorter way to a page that was fetched can bring its links within reach."""
        if self.settings.depth is None or not self.requeue.deepening.is_due(self._counts):
            return False
        with self.writing() as counts:
            self.requeue.deepening.run(counts, now)
        return True

    def _settle_pagers(self, now: float) -> bool:
        if not self._counts["pagers_awaited"]:
            return False
        with self.writing() as counts:
            return not counts["staged"] and self.requeue.revisits.settle_pagers(counts, now)

    def _settle_some_items(self, is_drained: bool, now: float) -> bool:
        """True if more is to be done, or pages were queued to find where an item went."""
        if not (self.keyed and self.keyed.is_due(self._counts, is_drained)):
            return False
        with self.writing() as counts:
            return self.keyed.step(counts, now) or not leasing.ask_is_drained(self.db)()

    def _reserve_tokens(self, request: LeaseRequest, now: float) -> Callable[[], float]:
        """The function gives the time at which the first may be used."""
        rate = self.settings.rate
        if not request.tokens or not rate:
            return lambda: now
        seconds = request.tokens / rate
        with self._commit() as begun:
            begun.need_not_last()
            answer = reserve_rate(self.db, seconds, now + request.lead - (self.settings.burst - 1) / rate)
        return lambda: float(answer()[0][0]) - seconds

    def _new_mirrors(self, counts: Counts) -> dict[int, str]:
        if counts["mirrors"] == self._mirrors_seen:
            return {}
        self._mirrors_seen = counts["mirrors"]
        return dict(
            self.db.query("SELECT id, mirror_of FROM hosts WHERE active = 1 AND mirror_of IS NOT NULL")
        )

"""Bringing what pages have found into the index: at once, or later and by the worker that owns its hosts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from itertools import chain
from math import inf
from time import monotonic
from typing import TypeAlias

from skitter._frontier import redirects
from skitter._frontier.admission import Admission
from skitter._frontier.candidates import Candidate, FoundBy
from skitter._frontier.directory import Directory
from skitter._frontier.guesses import GuessFilter
from skitter._frontier.requeue import Requeue
from skitter._frontier.staging import DEFERRED, DUE, WIDENED, Parcel, Row, Staging, opened
from skitter._model.exchange import LeaseRequest
from skitter._model.reasons import Reason
from skitter._model.urls import host_of
from skitter._policy import merging
from skitter._policy.scope import Scope
from skitter._settings.settings import Settings
from skitter._store.commits import Commit
from skitter._store.database import Database
from skitter._store.ledger import Counts

# Opens a transaction that may give ids to so many new URLs and hosts.
Begin: TypeAlias = Callable[[int, int], AbstractContextManager[Commit]]

# Work that could wait gets at most this share of the time.
_SPARE_SHARE = 0.1
_URGENT = (FoundBy.REQUEST, FoundBy.GRANTED, FoundBy.GUESSED)
# So many links stay in the processor's cache while they are admitted. On PostgreSQL, each step is a round trip.
_CACHED_LINKS = 512


class Merger:
    def __init__(self, db: Database, settings: Settings, checks_links: bool) -> None:
        self.directory = Directory(db)
        self._admission = Admission(db, self.directory, settings, checks_links)
        self.requeue = Requeue(db, self.directory, self._admission, settings)
        # Whether hosts had room to join and none was waiting, at the last lease.
        self.lacks_hosts = False
        self.has_widened = False
        self._db = db
        self._settings = settings
        self._staging = Staging(db)
        self._guesses = GuessFilter(db, self.directory, settings)
        self._priority = Scope(settings).priority
        self._inflow = 0
        self._next_spare = self._next_rescan = -inf

    def deliver(self, parcel: Parcel, counts: Counts, now: float) -> None:
        """Call inside the transaction of the pages that found it."""
        self._inflow += parcel.amount
        if parcel.links and self._may_defer(counts):
            links, parcel.links = parcel.links, []
            later = Parcel()
            for link in links:
                is_urgent = link.found_by in _URGENT or (self._settings.priority and self._priority(link.url))
                (parcel if is_urgent else later).links.append(link)
            self._staging.put(DEFERRED, later, counts)
        if self._db.shared:
            self._staging.put(DUE, parcel, counts)
        else:
            self.directory.trim()
            self._merge(parcel, counts, now)

    def catch_up(
        self, begin: Begin, shards: Collection[int] | None, counts: Counts, takes_all: bool, now: float
    ) -> bool:
        """Merge what is due in these shards, a slice at a time. True if it stopped short, to let pages commit."""
        quota, self._inflow = 2 * max(self._inflow, merging.SLICE), 0
        may_have_due = self._db.shared or counts["staged"] > counts[DEFERRED]
        while quota > 0:
            rows: list[Row] = []
            started = monotonic()
            if may_have_due:
                rows, may_have_due = self._staging.due(shards)
            is_spare = False
            if not rows and counts[DEFERRED]:
                is_needed = takes_all or not self._may_defer(counts)
                is_needed = is_needed or counts[DEFERRED] > merging.largest_backlog(counts.known)
                is_spare = not is_needed and self.lacks_hosts and started >= self._next_spare
                rows = self._staging.deferred(shards) if is_needed or is_spare else []
            if not rows:
                return False
            amount = sum(row.amount for row in rows)
            if rows[0].kind == DEFERRED and amount > 2 * merging.SLICE:
                with begin(0, 0) as commit:
                    self._staging.sort(rows, counts := commit.counts)
                may_have_due = True
            else:
                counts = self._merge_rows(begin, rows, now)
                quota -= max(amount, len(rows))
            if is_spare:
                self._next_spare = started + (monotonic() - started) / _SPARE_SHARE
        return True

    def merge_due(self, shards: Collection[int], counts: Counts, now: float) -> None:
        """Inside a transaction that has the crawl to itself."""
        while rows := self._staging.due(shards)[0]:
            self.directory.trim()
            self._merge(opened(rows), counts, now)
            self._staging.remove(rows, counts)

    def rescan(self, begin: Begin, shards: Collection[int] | None, request: LeaseRequest, now: float) -> None:
        """Judge again, once for all the seeds that came meanwhile, what was refused where the scope has grown."""
        started = monotonic()
        if request.is_loading or (request.shards and started < self._next_rescan and not request.is_ending):
            return
        self.has_widened = False
        if rows := self._staging.widened(shards):
            hosts = sorted(set(opened(rows).hosts))
            with begin(0, 0) as commit:
                self.requeue.widen(hosts, commit.counts, now)
                self._staging.remove(rows, commit.counts)
            self._next_rescan = started + (monotonic() - started) / _SPARE_SHARE

    def _may_defer(self, counts: Counts) -> bool:
        return merging.may_defer(counts.known, counts["pending"], self._settings.order)

    def _merge_rows(self, begin: Begin, rows: list[Row], now: float) -> Counts:
        parcel, directory = opened(rows), self.directory
        directory.trim()
        if rows[0].kind == DEFERRED:
            # A host's rows then lie together, and its pages of the index stay in the processor's cache.
            by_host: defaultdict[str, list[Candidate]] = defaultdict(list)
            for link in parcel.links:
                by_host[host_of(link.url)].append(link)
            self._db.prefetch(hosts := sorted(by_host))
            parcel.links = [*chain.from_iterable(map(by_host.pop, hosts))]
        names: set[str] = set()
        if self._db.shared:
            names = {host_of(link.url) for link in parcel.links}
            names.update(host_of(str(visit.location)) for visit in parcel.redirects)
        with begin(parcel.amount, len(names - directory.hosts.keys())) as commit:
            # If a crash undoes it, the links are still staged.
            commit.need_not_last()
            directory.look_up(names)
            self._merge(parcel, commit.counts, now, rows[0].kind == DEFERRED)
            self._staging.remove(rows, commit.counts)
        return commit.counts

    def _merge(self, parcel: Parcel, counts: Counts, now: float, is_by_host: bool = False) -> None:
        if claims := [*parcel.claims, *parcel.profiles]:
            self._note_widened(self.directory.claim(claims, counts), counts)
        if parcel.modified:
            self.requeue.revisits.modified(parcel.modified, counts, now)
        links: list[Candidate] = self._guesses.wanted(parcel.links, counts)
        links += redirects.follow(self._db, parcel.redirects, counts, now, self._settings.max_redirects)
        step = max(1, len(links)) if self._db.shared or not is_by_host else _CACHED_LINKS
        for start in range(0, len(links), step):
            if targets := self._admission.admit(links[start : start + step], counts, now):
                self.deliver(Parcel(targets), counts, now)

    def _note_widened(self, hosts: list[tuple[int, int]], counts: Counts) -> None:
        if (
            any(counts[f"skipped/{reason}"] for reason in (Reason.SCOPE, Reason.PRIVATE_ADDRESS))
            or counts["guess skipped"]
        ):
            parts: defaultdict[int, Parcel] = defaultdict(Parcel)
            for host, shard in hosts:
                parts[shard].hosts.append(host)
            self._staging.put_parts(WIDENED, parts, counts)
            self.has_widened = self.has_widened or bool(parts)

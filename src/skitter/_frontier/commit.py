"""Recording a batch: each page with its items, its new links and its "done" mark, in one transaction."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from math import inf
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

from skitter._frontier.findings import Findings
from skitter._frontier.landings import ask_first_hops, landings
from skitter._frontier.matches import Matches
from skitter._frontier.merge import Merger
from skitter._frontier.packing import Packing
from skitter._frontier.page_log import PageLog
from skitter._frontier.sign_in_forms import ask_known_forms, find_sign_in_forms
from skitter._model.exchange import Batch
from skitter._model.packing import pack
from skitter._model.reasons import Outcome, Reason
from skitter._model.records import Content, PageRow, Purpose, Visit
from skitter._policy.revisits import Bounds, first_interval, next_interval
from skitter._settings.settings import Settings
from skitter._store.commits import Commit
from skitter._store.database import Answer, Database
from skitter._store.ledger import Counts, Facts

_FETCHED = """id INTEGER, status INTEGER, detail TEXT, at REAL, depth INTEGER, page INTEGER, revisit REAL,
    attempts INTEGER"""
_ENDED = """id INTEGER, purpose TEXT, outcome TEXT, reason TEXT, detail TEXT, status INTEGER, location TEXT,
    at REAL, depth INTEGER, page INTEGER, attempts INTEGER"""
_HOST = """id INTEGER, ready_at REAL, delay REAL, latency REAL, requests INTEGER, throttled INTEGER,
    addresses TEXT, postponed TEXT, detail TEXT, pages INTEGER, changes INTEGER, watched REAL"""


_PAGE, _QUEUED = Purpose.PAGE.value, Outcome.QUEUED.value
# Hosts that were never revisited all have the same.
_first_interval = lru_cache(maxsize=64)(first_interval)


class _Tally(Struct, gc=False):
    """A host's pages, the changes found on them, and the seconds for which they were watched."""

    pages: int
    changes: int
    watched: float


class Recorded(NamedTuple):
    # The number of pages that each of the batch's hosts has now.
    pages: dict[int, int]
    # Where seeds' redirects led, for the engine to tell the user.
    landings: list[str]
    # Each new duplicate's URL with its original's.
    duplicates: list[tuple[str, str]]


class Recorder:
    def __init__(
        self,
        db: Database,
        settings: Settings,
        facts: Facts,
        content_of: Callable[[PageRow], Content | None],
        merger: Merger,
        packing: Packing,
    ) -> None:
        self._facts = facts
        self._db = db
        self._settings = settings
        self._content_of = content_of
        self._merger = merger
        self._packing = packing
        self._findings = Findings(db, settings, facts, merger.directory)
        self._matches = Matches(settings) if settings.select or settings.parse else None
        self._bounds = Bounds(settings.min_revisit, settings.max_revisit)

    def record(self, batch: Batch, commit: Commit, now: float) -> Recorded:
        """Three round trips: all the reads, then the reservation, then all the writes."""
        db, visits = self._db, batch.visits
        sql = "SELECT h.id, pages, changes, watched FROM v CROSS JOIN hosts h WHERE h.id = v.id"
        hosts = db.send_each("id INTEGER", sql, [(host.id,) for host in batch.hosts])
        sql = "SELECT u.id, visited_at, revisit, checks, changes FROM v CROSS JOIN urls u WHERE u.id = v.id"
        history = db.send_each("id INTEGER", sql, [(v.task.id,) for v in visits if v.task.page is not None])
        promoted, forms = self._ask_promoted(visits), ask_known_forms(db, visits)
        first_hops = ask_first_hops(db, visits)
        log = PageLog(
            db,
            commit,
            visits,
            self._content_of,
            self._facts.refreshing,
            self._packing,
            self._matches,
            self._settings._visit_field,
        )

        counts = commit.counts
        tallies = {host_id: _Tally(*tally) for host_id, *tally in hosts()}
        if unwanted := {url_id for (url_id,) in promoted()}:
            visits = [visit for visit in visits if visit.task.id not in unwanted]
        visits = find_sign_in_forms(db, visits, forms, counts)
        budget = commit.reserve(log.needs, self._settings.max_pages or inf)

        visits, revisited = self._record_visits(visits, tallies, log, counts, budget)
        self._reschedule(revisited, {row[0]: row[1:] for row in history()}, tallies)
        duplicates = log.write()
        self._record_hosts(batch, tallies)
        # A POST is never retried, so one that is queued with an attempt may have been sent.
        sql = "UPDATE urls SET attempts = 1 FROM v WHERE urls.id = v.id"
        db.execute_each("id INTEGER", sql, [(url_id,) for url_id in batch.posts])
        for source in batch.loaded:
            counts.set_loading(source, False)
        landed, moved = landings(visits, dict(first_hops()), self._settings._seeds_are_folders)
        self._merger.deliver(self._findings.of(batch, visits, landed, now), counts, now)
        self._merger.requeue.newly_named(batch, counts, now)
        return Recorded({host_id: tally.pages for host_id, tally in tallies.items()}, moved, duplicates)

    def _ask_promoted(self, visits: list[Visit]) -> Answer:
        """Link targets and sitemaps that have meanwhile been queued as pages. Their visits are not wanted."""
        tests = [(visit.task.id,) for visit in visits if visit.task.purpose != _PAGE]
        sql = "SELECT u.id FROM v CROSS JOIN urls u WHERE u.id = v.id AND u.purpose = 'page'"
        return self._db.send_each("id INTEGER", sql, tests)

    def _record_visits(
        self, visits: list[Visit], hosts: dict[int, _Tally], log: PageLog, counts: Counts, budget: float
    ) -> tuple[list[Visit], list[tuple[Visit, bool]]]:
        """Returns the visits that ended their task, and the revisits, each with whether it found a change.

        A page beyond the budget is left in the queue.
        """
        refreshing = self._facts.refreshing
        finished: list[Visit] = []
        fetched, ended, revisited, retried = [], [], [], []
        if not refreshing and counts["pages"] + log.needs.new_pages <= budget:
            # Nearly all of a crawl's visits are of this one kind, and need no decision.
            finished = [visit for visit in visits if _is_first_page(visit)]
            visits = [v for v in visits if not _is_first_page(v)] if len(finished) < len(visits) else []
            for host_id, amount in Counter([visit.task.host_id for visit in finished]).items():
                hosts[host_id].pages += amount
            fetched = self._fetched(finished, log.record_first(finished), hosts)
        for visit in visits:
            task, parsed = visit.task, visit.parsed
            if visit.outcome is Outcome.QUEUED:
                retried.append(visit)
                continue
            if counts["pages"] >= budget and task.page is None and parsed and parsed.document:
                if not refreshing:
                    continue
                visit = Visit(task, Outcome.SKIPPED, visit.at, visit.status, reason=Reason.BUDGET)
            finished.append(visit)
            page, change = log.record(visit)
            hosts[task.host_id].pages += (page is not None) - (task.page is not None)
            if page and _is_first_page(visit):
                fetched += self._fetched([visit], [page], hosts)
                continue
            ended.append(self._ended(visit, page, counts))
            if task.page is not None and (change or visit.outcome is Outcome.FETCHED):
                revisited.append((visit, change is not None))
        self._write_fates(fetched, ended, retried, counts)
        return finished, revisited

    def _fetched(self, visits: list[Visit], pages: Iterable[int], hosts: dict[int, _Tally]) -> list[Any]:
        tallies = {host_id: hosts[host_id] for host_id in {visit.task.host_id for visit in visits}}
        revisit = {i: _first_interval(h.changes, h.watched, self._bounds) for i, h in tallies.items()}
        return [
            (
                (task := v.task).id,
                v.status,
                v.detail,
                v.at,
                task.depth,
                page,
                revisit[task.host_id],
                task.attempts,
            )
            for v, page in zip(visits, pages, strict=True)
        ]

    def _ended(self, visit: Visit, page: int | None, counts: Counts) -> tuple[Any, ...]:
        task, purpose = visit.task, visit.task.purpose
        if visit.parsed and visit.parsed.sitemaps is not None:
            purpose = Purpose.SITEMAP.value
        reason = visit.reason and visit.reason.value
        counts.move(task.purpose, task.outcome, task.reason, -1)
        counts.move(purpose, visit.outcome, reason, 1)
        fate = visit.outcome.value, reason, visit.detail, visit.status, visit.location
        return task.id, purpose, *fate, visit.at, task.depth, page, task.attempts

    def _write_fates(
        self, fetched: list[Any], ended: list[Any], retried: list[Visit], counts: Counts
    ) -> None:
        db = self._db
        # Retries go first: the try that ends a URL may be in the same batch.
        db.execute_each(
            "id INTEGER, due REAL, attempts INTEGER",
            "UPDATE urls SET due = v.due, attempts = v.attempts FROM v WHERE urls.id = v.id",
            [*{v.task.id: (v.task.id, v.task.due, v.task.attempts) for v in retried}.values()],
        )
        db.execute_each(
            _FETCHED,
            """UPDATE urls SET outcome = 'fetched', due = NULL, location = NULL, status = v.status,
            detail = v.detail, visited_at = v.at, visited_depth = v.depth, page = v.page, revisit = v.revisit,
            attempts = v.attempts FROM v WHERE urls.id = v.id""",
            fetched,
        )
        counts.move(Purpose.PAGE, Outcome.QUEUED, None, -len(fetched))
        counts.move(Purpose.PAGE, Outcome.FETCHED, None, len(fetched))
        tries = [(v.task.id, v.at, v.status, v.reason and v.reason.value, v.detail) for v in retried]
        db.insert("attempts", "url_id INTEGER, at REAL, status INTEGER, reason TEXT, detail TEXT", tries)
        db.execute_each(
            _ENDED,
            """UPDATE urls SET purpose = v.purpose, outcome = v.outcome, reason = v.reason, detail = v.detail,
            status = v.status, location = v.location, due = NULL, visited_at = v.at, visited_depth = v.depth,
            page = v.page, attempts = v.attempts FROM v WHERE urls.id = v.id""",
            ended,
        )
        counts["pending"] -= len(fetched) + len(ended)

    def _reschedule(
        self, revisited: list[tuple[Visit, bool]], history: dict[int, Any], hosts: dict[int, _Tally]
    ) -> None:
        rows = []
        for visit, changed in revisited:
            host = hosts[visit.task.host_id]
            visited_at, interval, checks, changes = history[visit.task.id]
            elapsed = max(0.0, visit.at - visited_at)
            interval = interval or first_interval(host.changes, host.watched, self._bounds)
            interval = next_interval(interval, elapsed, changed, checks, changes, self._bounds)
            rows.append((visit.task.id, interval, checks + 1, changes + changed))
            host.watched += elapsed
            host.changes += changed
        sql = "UPDATE urls SET revisit = v.revisit, checks = v.checks, changes = v.changes FROM v WHERE urls.id = v.id"
        self._db.execute_each("id INTEGER, revisit REAL, checks INTEGER, changes INTEGER", sql, rows)

    def _record_hosts(self, batch: Batch, tallies: dict[int, _Tally]) -> None:
        pairs = ((host, tallies[host.id]) for host in batch.hosts)
        rows = [(*astuple(host), tally.pages, tally.changes, tally.watched) for host, tally in pairs]
        sql = """UPDATE hosts SET ready_at = v.ready_at, delay = v.delay, latency = v.latency,
            requests = v.requests, throttled = v.throttled, addresses = v.addresses, pages = v.pages,
            changes = v.changes, watched = v.watched, postponed = v.postponed, detail = v.detail
            FROM v WHERE hosts.id = v.id"""
        self._db.execute_each(_HOST, sql, rows)
        sql = "INSERT INTO robots SELECT * FROM v WHERE true ON CONFLICT (host) DO UPDATE SET files = excluded.files"
        self._db.execute_each(
            "host INTEGER, files BLOB", sql, [(i, pack(f)) for i, f in batch.robots.items()]
        )
        sql = """INSERT INTO sessions SELECT * FROM v WHERE true
            ON CONFLICT (domain) DO UPDATE SET sealed = excluded.sealed"""
        self._db.execute_each("domain TEXT, sealed BLOB", sql, [*batch.sessions.items()])


def _is_first_page(visit: Visit) -> bool:
    task = visit.task
    is_unvisited = task.page is None and task.outcome == _QUEUED and task.purpose == _PAGE
    return is_unvisited and visit.parsed is not None and visit.parsed.document is not None

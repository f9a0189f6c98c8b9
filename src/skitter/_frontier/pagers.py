"""Revisiting the pages that --next led to.

Their URLs may hold cursors that are good for one pass. So a refresh queues only a pager's first page, and marks the
others as awaited. Admission queues each when the page before it names it again. What is still awaited when the pager
has ended is no longer part of it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from skitter._frontier.candidates import Candidate
from skitter._model.packing import pack
from skitter._model.reasons import Outcome, Reason
from skitter._model.records import LinkSet
from skitter._model.urls import fingerprint
from skitter._policy.breakage import REPEATED
from skitter._policy.pagers import AWAITED, DROPPED, NEXT
from skitter._store.database import Database
from skitter._store.ledger import Counts
from skitter._store.reader import Reader

IN_PAGER = f"streak BETWEEN {NEXT} AND {AWAITED}"
_ROW = "id, host, coalesce(via, parent, 0), key, streak, due, outcome, reason, status"
# The site has more pages there, which this pass could not read.
_UNREAD = (
    Reason.BUDGET, Reason.HOST_BUDGET, Reason.CHALLENGE, Reason.LOGIN_REQUIRED, Reason.RATE_LIMITED,
    Reason.ROBOTS_UNAVAILABLE,
)  # fmt: skip


class _Row(NamedTuple):
    id: int
    host: int
    before: int
    key: bytes
    streak: int
    due: float | None
    outcome: str
    reason: str | None
    status: int | None
    # It meets the condition that was asked about.
    is_chosen: bool

    @property
    def is_unread(self) -> bool:
        return self.reason in _UNREAD or (self.outcome == Outcome.FAILED and self.status not in (404, 410))

    @property
    def may_recover(self) -> bool:
        """Unlike a limit, such as a budget or an API's 400 for a page too deep."""
        return self.outcome == Outcome.FAILED and (self.status is None or not 400 <= self.status < 500)


class Pagers:
    """For one transaction that has the crawl to itself."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._reader = Reader(db)

    def begin(self, condition: str, restarts: bool) -> list[int]:
        """Mark the pages of each pager in which one meets `condition`, or whose first is queued. Returns the firsts.

        Unless it `restarts`, a pager that is being read is left alone.
        """
        pagers, firsts = self._by_first_page(condition), []
        queued = self._queued(pagers)
        for first, rows in pagers.items():
            is_due = first in queued or any(row.is_chosen and row.streak != AWAITED for row in rows)
            if is_due and (restarts or all(row.due is None for row in rows)):
                self._mark([row for row in rows if row.due is None], AWAITED)
                firsts.append(first)
        return firsts

    def being_read(self) -> set[int]:
        """The first pages of the pagers in which a later one is queued."""
        if not self._db.query(f"SELECT 1 FROM urls WHERE due IS NOT NULL AND {IN_PAGER} LIMIT 1"):
            return set()
        pagers = self._by_first_page("true")
        return {first for first, rows in pagers.items() if any(row.due is not None for row in rows)}

    def settle(self, revisitable: str, follows_links: bool, counts: Counts) -> tuple[dict[int, int], bool]:
        """Decide on the pages that pagers at rest have not led to.

        Returns the host of each URL that is to be queued, and whether any pager is still being read.
        """
        pagers = self._by_first_page(revisitable)
        busy = self._queued(pagers) | {
            first for first, rows in pagers.items() if any(r.due is not None for r in rows)
        }
        resumed: list[_Row] = []
        dropped: list[_Row] = []
        for first, rows in pagers.items():
            if first in busy:
                continue
            awaited = {row.id: row for row in rows if row.streak == AWAITED}
            # The page before it was not modified, or could not be read.
            if named := [
                row for row in awaited.values() if row.before not in awaited and self._is_named(row)
            ]:
                resumed += named
            elif not any(row.is_unread for row in rows if row.id not in awaited):
                dropped += awaited.values()
                # Each pass that broke off under cursors of its own has left a chain of pages.
                if sum(row.before not in awaited for row in awaited.values()) > 1:
                    counts[REPEATED] += 1
        linked = self._linked(dropped) if follows_links and dropped else []
        self._mark(resumed, NEXT)
        self._mark(dropped, DROPPED)
        self._mark(linked, 0)
        return {row.id: row.host for row in resumed + dropped if row.is_chosen}, bool(busy or resumed)

    def broken_off(self) -> set[int]:
        """The URLs of the pagers that stop at a page which could not be read, though there is more to them."""
        found: set[int] = set()
        for first, rows in self._by_first_page("page IS NOT NULL").items():
            has_rest = any(row.streak == AWAITED and row.is_chosen for row in rows)
            stops = (row for row in rows if row.streak != AWAITED and row.is_unread)
            if any(has_rest or row.is_chosen or row.may_recover for row in stops):
                found.update([first], (row.id for row in rows))
        return found

    def relink(self, found: Iterable[tuple[int, str | None]]) -> Iterator[Candidate]:
        """Store where a new selector leads from each of these URLs, and give those pages."""
        for url_id, url in found:
            links = self._reader.link_set(url_id) or LinkSet([], [])
            if links.next != url:
                links.next = url
                self._db.execute("DELETE FROM links WHERE url_id = ?", url_id)
                self._db.insert("links", "url_id INTEGER, links BLOB", [(url_id, pack(links))])
            if url:
                [(depth,)] = self._db.query("SELECT depth FROM urls WHERE id = ?", url_id)
                yield Candidate(url, depth, url_id, streak=NEXT)

    def _by_first_page(self, condition: str) -> dict[int, list[_Row]]:
        select = f"SELECT {_ROW}, CASE WHEN {condition} THEN 1 ELSE 0 END FROM urls"
        rows = {row[0]: _Row._make(row) for row in self._reader.scan(select, "id", IN_PAGER)}
        first_of: dict[int, int] = {}
        pagers = defaultdict(list)
        for row in rows.values():
            trail, at = set(), row.id
            while at in rows and at not in first_of and at not in trail:
                trail.add(at)
                at = rows[at].before
            first_of.update(dict.fromkeys(trail, first_of.get(at, at)))
            pagers[first_of[row.id]].append(row)
        return pagers

    def _queued(self, ids: Collection[int]) -> set[int]:
        sql = "SELECT u.id FROM v CROSS JOIN urls u WHERE u.id = v.id AND u.due IS NOT NULL"
        return {url_id for (url_id,) in self._db.query_each("id INTEGER", sql, [(i,) for i in ids])}

    def _is_named(self, row: _Row) -> bool:
        links = self._reader.link_set(row.before)
        locations = self._db.query("SELECT location FROM urls WHERE id = ?", row.before)
        urls = [links and links.next, *(location for (location,) in locations)]
        return any(url and fingerprint(url) == bytes(row.key) for url in urls)

    def _linked(self, rows: list[_Row]) -> list[_Row]:
        """Those that another page links to. They stay, as ordinary pages."""
        by_key, ids = {bytes(row.key): row for row in rows}, {row.id for row in rows}
        others = (links for url_id, _, _, links in self._reader.link_sets() if url_id not in ids)
        keys = (fingerprint(url) for links in others for url in links.follow)
        return [by_key.pop(key) for key in keys if key in by_key]

    def _mark(self, rows: list[_Row], streak: int) -> None:
        sql = f"UPDATE urls SET streak = {streak:d} FROM v WHERE urls.id = v.id"
        self._db.execute_each("id INTEGER", sql, [(row.id,) for row in rows])

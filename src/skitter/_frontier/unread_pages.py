"""Whether a page that has not been read yet could still say something about an item."""

from __future__ import annotations

from math import inf
from time import time

from skitter._frontier import leasing
from skitter._frontier.pagers import Pagers
from skitter._frontier.revisits import Revisits
from skitter._settings.settings import Settings
from skitter._store.database import Database
from skitter._store.ledger import Counts


class UnreadPages:
    """For one sweep over the unsettled keys. Call `look` at the start of each transaction."""

    def __init__(self, db: Database, settings: Settings, revisits: Revisits) -> None:
        self._db = db
        self._settings = settings
        self._revisits = revisits
        self._is_busy = True
        # By host: the oldest visit among its queued URLs, the oldest among the pages to which an item could
        # have moved, and the time up to which those have been queued.
        self._oldest_queued: dict[int, float] = {}
        self._oldest_sibling: dict[int, float] = {}
        self._queued_before: dict[int, float] = {}
        self._in_broken_pagers: set[int] | None = None

    def look(self, counts: Counts, now: float) -> None:
        if counts["pagers_awaited"] and not counts["staged"]:
            # A pager's pages are not queued until it leads to them, so one at rest may have more to come.
            self._revisits.settle_pagers(counts, now)
        self._in_broken_pagers = None if self._settings.next else set()
        self._oldest_queued.clear()
        if self._settings.watch:
            # It may never run out of work, so each host is judged by itself, once its links are in its queue.
            self._is_busy = bool(self._db.query("SELECT 1 FROM staged LIMIT 1"))
        else:
            self._is_busy = not leasing.ask_is_drained(self._db)()

    def are_queued(self, host: int, since: float) -> bool:
        """Whether a URL is waiting that has not been visited since then."""
        if not self._is_busy and host not in self._oldest_queued:
            sql = "SELECT min(coalesce(visited_at, -1)) FROM urls WHERE host = ? AND due IS NOT NULL"
            oldest = self._db.query(sql, host)[0][0]
            self._oldest_queued[host] = inf if oldest is None else oldest
        return self._is_busy or self._oldest_queued[host] < since

    def may_hide(self, url_id: int) -> bool:
        """Whether this page is in a pager that broke off. An item that has left it may have been pushed past there."""
        if self._in_broken_pagers is None:
            self._in_broken_pagers = Pagers(self._db).broken_off()
        return url_id in self._in_broken_pagers

    def queue_siblings(self, host: int, since: float, counts: Counts, now: float) -> bool:
        """Make due the pages to which an item may have moved. False if all have been visited since then."""
        if host not in self._oldest_sibling:
            self._oldest_sibling[host] = self._revisits.oldest_visit_for_items(host)
        if self._oldest_sibling[host] >= since:
            return False
        if self._queued_before.get(host, -inf) < since:
            self._queued_before[host] = since
            rested = time() - self._settings.min_revisit if self._settings.watch else inf
            self._revisits.pages_for_items(host, min(since, rested), counts, now)
            self._oldest_queued.pop(host, None)
        return True

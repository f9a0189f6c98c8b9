"""Queueing what was visited before: for a refresh, by the schedule, or to find where an item went."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf

from skitter._frontier.pagers import IN_PAGER, Pagers
from skitter._frontier.queueing import IS_POST, queue_ids, queue_where, sql_list
from skitter._model.reasons import Reason
from skitter._model.urls import fingerprint, host_of
from skitter._policy.pagers import AWAITED
from skitter._settings.settings import Settings
from skitter._store.database import Database
from skitter._store.ledger import Counts

_REVISITABLE = f"""(outcome IN ('fetched', 'redirected', 'failed') OR page IS NOT NULL
    OR reason IN ('robots', 'rate_limited', 'robots_unavailable', 'challenge', 'login_required'))
    AND coalesce(reason, '') <> 'action' AND NOT {IS_POST}"""
_UNREAD = (Reason.MEDIA, Reason.UNSUPPORTED, Reason.PRIVATE_ADDRESS, Reason.PROXY)
# What has no schedule of its own, such as a 404 or a sitemap, is asked for once a day.
UNSCHEDULED_REVISIT = 86400


def is_revisitable(db: Database, url_id: int) -> bool:
    return bool(db.query(f"SELECT 1 FROM urls WHERE id = {url_id:d} AND {_REVISITABLE}"))


def _may_hold_items(host: int) -> str:
    """A host's pages that have items, or have changed and so may have had some, and the pages that led to them."""
    holders = f"""FROM urls h WHERE h.host = {host:d} AND coalesce(
        (SELECT 1 FROM item_keys WHERE url_id = h.id LIMIT 1),
        (SELECT 1 FROM changes WHERE url_id = h.id LIMIT 1)) = 1"""
    # An awaited page is visited only if its pager leads to it.
    is_visitable = f"{_REVISITABLE} AND streak <> {AWAITED}"
    return f"id IN (SELECT h.id {holders} UNION SELECT h.parent {holders}) AND {is_visitable}"


class Revisits:
    def __init__(self, db: Database, settings: Settings) -> None:
        self._db = db
        self._settings = settings

    def everything(self, counts: Counts, now: float, unread: bool = False) -> None:
        """With `unread`, also the targets that give no page, such as downloads: a link to one can break too."""
        self._revisit(_REVISITABLE, counts, now, is_new_pass=True)
        if unread:
            queue_where(self._db, f"reason IN ({sql_list(_UNREAD)})", counts, now)

    def due(self, counts: Counts, now: float, sitemaps: bool) -> float | None:
        """Queue what the schedule says is due. Returns when the next URL will be."""
        low, high = self._settings.min_revisit, self._settings.max_revisit
        # Such a visit was made before the clock was set back.
        self._db.execute("UPDATE urls SET visited_at = ? WHERE visited_at > ?", now, now + 1)
        interval = f"coalesce(revisit, {UNSCHEDULED_REVISIT})"
        bounded = f"CASE WHEN {interval} < {low} THEN {low} WHEN {interval} > {high} THEN {high} ELSE {interval} END"
        always = " OR purpose = 'sitemap'" if sitemaps else ""
        self._revisit(f"{_REVISITABLE} AND (visited_at + {bounded} <= {now}{always})", counts, now)
        sql = f"SELECT min(visited_at + {bounded}) FROM urls WHERE due IS NULL AND {_REVISITABLE}"
        sql += f" AND streak <> {AWAITED}" if self._settings.next else ""
        next_due: float | None = self._db.query(sql)[0][0]
        return next_due

    def _revisit(self, condition: str, counts: Counts, now: float, is_new_pass: bool = False) -> None:
        """A pager is read again from its first page."""
        if not self._settings.next:
            queue_where(self._db, condition, counts, now)
            return
        pagers = Pagers(self._db)
        # A first page waits for its pager's end, since it may start a second walk, or end the first one's cursors.
        busy = ",".join(map(str, () if is_new_pass else pagers.being_read())) or "0"
        queue_where(self._db, f"{condition} AND NOT {IN_PAGER} AND id NOT IN ({busy})", counts, now)
        if firsts := pagers.begin(condition, restarts=is_new_pass):
            counts["pagers_awaited"] = 1
            sql = (
                f"SELECT id, host FROM urls WHERE id IN (SELECT id FROM v) AND due IS NULL AND {_REVISITABLE}"
            )
            queue_ids(
                self._db, dict(self._db.query_each("id INTEGER", sql, [(i,) for i in firsts])), counts, now
            )

    def settle_pagers(self, counts: Counts, now: float) -> bool:
        """Call when no link is staged. True if anything was queued."""
        urls, is_open = Pagers(self._db).settle(_REVISITABLE, self._settings.follow, counts)
        counts["pagers_awaited"] = int(is_open)
        queue_ids(self._db, urls, counts, now)
        return bool(urls)

    def modified(self, pages: Sequence[tuple[str, float]], counts: Counts, now: float) -> None:
        """Queue the pages that a sitemap says were changed since our visit."""
        sql = """SELECT u.id, u.host FROM v CROSS JOIN hosts h CROSS JOIN urls u WHERE h.name = v.host
            AND u.host = h.id AND u.key = v.key
            AND u.due IS NULL AND u.visited_at < v.at AND u.outcome IN ('fetched', 'failed')"""
        keys = [(host_of(url), fingerprint(url), at) for url, at in pages]
        queue_ids(self._db, dict(self._db.query_each("host TEXT, key BLOB, at REAL", sql, keys)), counts, now)

    def oldest_visit_for_items(self, host: int) -> float:
        """Among the pages to which an item of this host may have moved."""
        oldest = self._db.query(f"SELECT min(visited_at) FROM urls WHERE {_may_hold_items(host)}")[0][0]
        return inf if oldest is None else float(oldest)

    def pages_for_items(self, host: int, before: float, counts: Counts, now: float) -> None:
        """Queue those of them that were last visited `before`."""
        self._revisit(f"{_may_hold_items(host)} AND visited_at < {before!r}", counts, now)

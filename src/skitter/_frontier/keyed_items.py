"""Settling keys: choosing the version that stands for each, and logging how it differs from the last.

That waits until the pages have been seen, since an item that has left one page may stand on the next. A step is
one transaction, in which a key stops being unsettled and its change is logged. So each is logged once.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import inf
from operator import itemgetter
from time import monotonic, time
from typing import Any, NamedTuple

import msgspec

from skitter._frontier import key_index
from skitter._frontier.revisits import Revisits
from skitter._frontier.unread_pages import UnreadPages
from skitter._frontier.winners import winners
from skitter._model.batches import batches
from skitter._model.delivery import BATCH_BYTES
from skitter._policy.changes import Change
from skitter._policy.item_keys import is_endless, is_same, key_in, lone_tally
from skitter._settings.settings import Settings
from skitter._store.database import Database
from skitter._store.keyed import is_indexed, is_settled
from skitter._store.ledger import Counts, read_facts

# Keys are hashes, so a commit rewrites a page of each index for most of them. Large steps share those pages.
_KEYS_A_STEP = 4096
# In a run with no end: the seconds between sweeps when idle and when busy, and their greatest share of the time.
_WHEN_IDLE, _WHEN_BUSY, _SHARE = 0.25, 5.0, 0.05

# A row: id, key, since, is_lost; the item that ranks first; its rank, if it is the key's only version; and the
# bytes that settling the key will read.
_UNSETTLED = f"""SELECT id, key, since, is_lost, winner,
        CASE WHEN NOT EXISTS (SELECT 1 FROM item_keys WHERE key = found.key AND seq <> winner)
            THEN (SELECT rank FROM item_keys WHERE seq = winner) END,
        coalesce((SELECT length(item) FROM items WHERE seq = winner), 0)
        + coalesce((SELECT length(item) FROM keyed_items WHERE key = found.key), 0)
    FROM (SELECT id, key, since, is_lost,
        (SELECT seq FROM item_keys WHERE key = d.key ORDER BY rank LIMIT 1) AS winner
        FROM unsettled_keys d WHERE id > ? ORDER BY id LIMIT {_KEYS_A_STEP}) found"""
# A row: key; the item that stood for it (seq, page, text); whether that page still has the key; its tally.
_SETTLED = """SELECT k.key, k.origin, k.url_id, k.item,
        (SELECT 1 FROM item_keys WHERE url_id = k.url_id AND key = k.key LIMIT 1), k.tally
    FROM v CROSS JOIN keyed_items k WHERE k.key = v.key AND k.item IS NOT NULL"""
_WINNERS = "SELECT i.seq, i.url_id, i.item FROM v CROSS JOIN items i WHERE i.seq = v.seq"
_PAGES = "SELECT u.id, u.url, u.host, u.visited_at, u.checks FROM v CROSS JOIN urls u WHERE u.id = v.id"
_ITEM = "key BLOB, seq INTEGER, origin INTEGER, url_id INTEGER, tally BLOB, item TEXT"
_UPSERT = """INSERT INTO keyed_items SELECT * FROM v WHERE true ON CONFLICT (key) DO UPDATE
    SET seq = excluded.seq, origin = excluded.origin, url_id = excluded.url_id, tally = excluded.tally,
    item = excluded.item"""
_RETALLY = "UPDATE keyed_items SET tally = v.tally FROM v WHERE keyed_items.key = v.key"
_CHANGE = (
    "seq INTEGER, key BLOB, change TEXT, at REAL, url_id INTEGER, value TEXT, old_item TEXT, new_item TEXT"
)
_WAIT = (
    "UPDATE unsettled_keys SET since = v.since, is_lost = v.is_lost FROM v WHERE unsettled_keys.key = v.key"
)


class _Page(NamedTuple):
    id: int
    url: str
    host: int
    visited_at: float | None
    checks: int


class _Version(NamedTuple):
    seq: int
    page: _Page
    item: str


class _Key(NamedTuple):
    key: bytes
    old: _Version | None
    new: _Version | None
    change: Change | None
    # The page of the old version no longer has it.
    is_lost: bool
    has_waited: bool
    # Under a schedule, it waits for visits from this time on.
    since: float | None
    tally: bytes

    @property
    def page(self) -> _Page | None:
        """Where the difference was seen."""
        version = self.old if self.is_lost else self.new
        return version.page if version else None


class KeyedItems:
    """A *sweep* goes over the unsettled keys once, a step at a time."""

    def __init__(self, db: Database, field: str, settings: Settings, revisits: Revisits) -> None:
        self._db = db
        self._field = field
        self._settings = settings
        self._revisits = revisits
        self._started_at = time()
        self._swept_at, self._took = -inf, 0.0
        self.restart()

    def restart(self) -> None:
        self._after, self._is_sweeping, self._spent = 0, False, 0.0
        self._unread = UnreadPages(self._db, self._settings, self._revisits)

    def is_due(self, counts: Counts, is_drained: bool) -> bool:
        if is_settled(counts) or not (is_drained or is_endless(self._settings)):
            self.restart()
            return False
        pause = max(_WHEN_IDLE if is_drained else _WHEN_BUSY, self._took / _SHARE)
        return self._is_sweeping or not is_endless(self._settings) or monotonic() >= self._swept_at + pause

    def step(self, counts: Counts, now: float, is_baseline: bool = False) -> bool:
        """While no other worker writes. False at the end of a sweep. A baseline waits for nothing, and is no change."""
        started, self._is_sweeping = monotonic(), True
        if not is_indexed(counts):
            key_index.catch_up(self._db, self._field, counts)
        has_more = not is_indexed(counts) or self._settle_some(counts, now, is_baseline)
        self._spent += monotonic() - started
        if not has_more:
            self._swept_at, self._took = monotonic(), self._spent
            self.restart()
        return has_more

    def _settle_some(self, counts: Counts, now: float, is_baseline: bool) -> bool:
        db, facts = self._db, read_facts(self._db)
        found = sorted(db.query(_UNSETTLED, self._after))
        rows = next(batches(found, itemgetter(-1), BATCH_BYTES, _KEYS_A_STEP), [])
        self._unread.look(counts, now)
        is_scheduled = facts.refreshing and counts["pass_by_schedule"]
        settled, waiting = [], []
        for key in self._read([row[1:] for row in rows], follows_edits=bool(facts.refreshed_at)):
            # A pass that is closed may have left a key waiting, for a host that it had to postpone.
            is_of_pass = not is_baseline and (facts.refreshing or key.has_waited)
            since = self._since(key) if is_scheduled else None
            if (is_of_pass or key.is_lost) and self._must_wait(key, since, counts, now):
                if not key.has_waited or since != key.since:
                    waiting.append((key.key, since, int(key.is_lost)))
                continue
            # Outside a pass, `crawl --retry-failed` can revisit a page too.
            is_revisit = facts.refreshed_at and (key.old or (key.new and key.new.page.checks))
            settled.append((key, is_of_pass or bool(is_revisit and not is_baseline)))
        db.execute_each("key BLOB, since REAL, is_lost INTEGER", _WAIT, waiting)
        self._write(settled, counts)
        self._after = rows[-1][0] if rows else 0
        return len(rows) < len(found) or len(found) == _KEYS_A_STEP

    def _read(self, rows: list[Any], follows_edits: bool) -> Iterator[_Key]:
        """In a first crawl, a version that comes later is no edit."""
        db = self._db
        olds = {bytes(key): rest for key, *rest in db.query_each("key BLOB", _SETTLED, [r[:1] for r in rows])}
        tallies = {key: bytes(old[4]) for key, old in olds.items()} if follows_edits else {}
        chosen = winners(db, [bytes(key) for key, _, _, seq, lone, _ in rows if seq and not lone], tallies)
        seqs = [(row[3],) for row in rows if row[4]] + [(winner.seq,) for winner in chosen.values()]
        items = db.query_each("seq INTEGER", _WINNERS, seqs)
        ids = {(row[1],) for row in (*olds.values(), *items)}
        pages = {row[0]: _Page(*row) for row in db.query_each("id INTEGER", _PAGES, [*ids])}
        news = {seq: _Version(seq, pages[url_id], item) for seq, url_id, item in items}
        for found, since, was_lost, seq, lone_rank, _ in rows:
            key, old, is_lost = bytes(found), None, False
            seq, tally = (seq, lone_tally(bytes(lone_rank))) if lone_rank else chosen.get(key, (None, b""))
            new = news.get(seq)
            if stored := olds.get(key):
                old, is_lost = _Version(stored[0], pages[stored[1]], stored[2]), not stored[3]
            since = since if was_lost == is_lost else None
            yield _Key(key, old, new, self._change(old, new), is_lost, was_lost is not None, since, tally)

    def _change(self, old: _Version | None, new: _Version | None) -> Change | None:
        if not (old and new):
            return Change.GONE if old else Change.NEW if new else None
        is_unchanged = is_same(self._field, old.item, old.page.url, new.item, new.page.url)
        return None if is_unchanged else Change.CHANGED

    def _since(self, key: _Key) -> float:
        """From when on a visit to another page says where the item is now. Under --due, any of this run does."""
        since = key.since if key.since is not None else key.page and key.page.visited_at
        # The clock may have been set back.
        return min(since or 0.0, time(), inf if self._settings.watch else self._started_at)

    def _must_wait(self, key: _Key, since: float | None, counts: Counts, now: float) -> bool:
        """There is no `since` in a pass that has queued every page. An edit that stays on its page need not wait."""
        if not (key.change and key.page) or (key.old and key.new and key.old.page == key.new.page):
            return False
        if key.change is Change.GONE and self._unread.may_hide(key.page.id):
            return True
        if since is None:
            return self._unread.are_queued(key.page.host, inf)
        is_sought = key.is_lost and self._unread.queue_siblings(key.page.host, since, counts, now)
        return is_sought or self._unread.are_queued(key.page.host, since)

    def _write(self, settled: list[tuple[_Key, bool]], counts: Counts) -> None:
        """Each key comes with whether its change is one to report."""
        items, changes, tallies, at = [], [], [], time()
        for (key, old, new, change, *_, tally), is_reported in settled:
            latest = new or old
            if latest is None or old == new:
                tallies.append((key, tally))
                continue
            before, after = old and old.item, new and new.item
            items.append((key, counts.next_id("last_keyed"), latest.seq, latest.page.id, tally, after))
            if change:
                value = key_in(msgspec.json.decode(latest.item), self._field)
                counts["keyed"] += bool(new) - bool(old)
                counts["keyless"] += (bool(new) - bool(old)) * (value is None)
            if change and is_reported:
                # They share the numbers of the pages' changes, and so the record of what has been reported.
                seq, text = counts.next_id("last_change"), msgspec.json.encode(value).decode()
                changes.append((seq, key, change.value, at, latest.page.id, text, before, after))
        self._db.execute_each(_ITEM, _UPSERT, items)
        self._db.execute_each("key BLOB, tally BLOB", _RETALLY, tallies)
        self._db.insert("item_changes", _CHANGE, changes)
        sql = "DELETE FROM unsettled_keys WHERE key IN (SELECT key FROM v)"
        self._db.execute_each("key BLOB", sql, [(key.key,) for key, _ in settled])
        counts["unsettled"] -= len(settled)

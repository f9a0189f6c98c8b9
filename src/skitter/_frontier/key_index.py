"""Which stored items have which key. It follows the log of items and the revisions, so a commit pays nothing."""

from __future__ import annotations

from collections.abc import Collection
from itertools import groupby
from operator import itemgetter

from skitter._model.batches import batches
from skitter._model.delivery import BATCH_BYTES
from skitter._policy.item_keys import versions
from skitter._store import revisions
from skitter._store.database import Database
from skitter._store.ledger import Counts

_ITEMS_A_STEP = 4096
_PAGES_A_STEP = 100
_TABLES = ("item_keys", "unsettled_keys", "keyed_items")


def clear(db: Database, counts: Counts) -> None:
    """For another key, or other items. Synced outputs start a new round."""
    for table in _TABLES:
        db.execute(f"DELETE FROM {table}")
    for name in ("keys_item", "unsettled", "keyed", "keyless"):
        del counts[name]
    counts["keys_revision"], counts["keys_revised"] = revisions.last(db), counts["revised"]
    counts["rescraped"] += 1


def catch_up(db: Database, field: str, counts: Counts) -> None:
    """One step, while no other worker writes. Each key that a page has or had becomes unsettled."""
    sql = f"SELECT seq, url_id, length(item) FROM items WHERE seq > ? ORDER BY seq LIMIT {_ITEMS_A_STEP}"
    waiting = db.query(sql, counts["keys_item"])
    added = next(batches(waiting, itemgetter(2), BATCH_BYTES, _ITEMS_A_STEP), [])
    # The items of one page have consecutive numbers, so this passes over no other page's.
    last = _index(db, field, {url_id for _, url_id, _ in added}, counts)
    if len(added) < len(waiting) or len(waiting) == _ITEMS_A_STEP:
        counts["keys_item"] = last
        return
    counts["keys_item"] = counts["last_item"]
    sql = f"""SELECT seq, url_id, (SELECT coalesce(sum(length(item)), 0) FROM items WHERE url_id = r.url_id)
        FROM revised r WHERE seq > ? ORDER BY seq LIMIT {_PAGES_A_STEP}"""
    waiting = db.query(sql, counts["keys_revision"])
    if revised := next(batches(waiting, itemgetter(2), BATCH_BYTES), []):
        _index(db, field, [url_id for _, url_id, _ in revised], counts)
        counts["keys_revision"] = revised[-1][0]
    if len(revised) == len(waiting) < _PAGES_A_STEP:
        counts["keys_revised"] = counts["revised"]


def _index(db: Database, field: str, url_ids: Collection[int], counts: Counts) -> int:
    """Returns the last `seq` among these pages' items."""
    ids = [(url_id,) for url_id in url_ids]
    sql = "SELECT u.id, u.key, u.url FROM v CROSS JOIN urls u WHERE u.id = v.id"
    pages = {url_id: (bytes(key), url) for url_id, key, url in db.query_each("id INTEGER", sql, ids)}
    sql = "SELECT i.url_id, i.seq, i.item FROM v CROSS JOIN items i WHERE i.url_id = v.id"
    rows = []
    for url_id, group in groupby(sorted(db.query_each("id INTEGER", sql, ids)), itemgetter(0)):
        _, seqs, items = zip(*group, strict=True)
        found = versions(field, *pages[url_id], items)
        rows += [(seq, url_id, *version) for seq, version in zip(seqs, found, strict=True)]
    sql = "SELECT k.key FROM v CROSS JOIN item_keys k WHERE k.url_id = v.id"
    former = sorted(bytes(key) for (key,) in db.query_each("id INTEGER", sql, ids))
    # Keys are settled, and so written, in this order.
    keys = dict.fromkeys([*(row[2] for row in sorted(rows)), *former])
    db.execute_each("id INTEGER", "DELETE FROM item_keys WHERE url_id IN (SELECT id FROM v)", ids)
    db.insert("item_keys", "seq INTEGER, url_id INTEGER, key BLOB, rank BLOB", rows)
    unsettled = [(counts.next_id("last_unsettled"), key) for key in keys]
    counts["unsettled"] += db.insert("unsettled_keys", "id INTEGER, key BLOB", unsettled, or_ignore=True)
    return max((row[0] for row in rows), default=0)

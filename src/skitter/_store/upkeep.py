"""Changes to a whole state: pruning old versions, and replacing items."""

from __future__ import annotations

from collections.abc import Iterable

from skitter._model.reasons import Outcome, Reason
from skitter._policy.pagers import AWAITED, NEXT
from skitter._store.database import Database
from skitter._store.ledger import Counts, read_counts

# However short the pagers are now, so many of the pages that have left them keep their history.
FEWEST_LEFT_PAGES = 1000


def prune(db: Database, keep: int, delivered: int) -> None:
    """Keep each page's and item's last `keep` changes, and any after `delivered`, and the versions they need."""
    for table, subject in (("changes", "url_id"), ("item_changes", "key")):
        db.execute(
            f"""DELETE FROM {table} WHERE seq <= ? AND seq IN (SELECT seq FROM (SELECT seq,
            row_number() OVER (PARTITION BY {subject} ORDER BY seq DESC) AS age FROM {table}) aged WHERE age > ?)""",
            delivered,
            keep,
        )
    _forget_left_pages(db, keep, delivered)
    db.execute(
        """DELETE FROM pages WHERE seq IN (SELECT seq FROM pages WHERE superseded = 1
        EXCEPT SELECT page FROM changes EXCEPT SELECT previous FROM changes)"""
    )


def _forget_left_pages(db: Database, keep: int, delivered: int) -> None:
    """Where cursors change, each pass leaves a whole pager behind. Those of about `keep` passes stay."""
    left = read_counts(db).reasons(Outcome.SKIPPED).get(Reason.LEFT_PAGER, 0)
    if left <= FEWEST_LEFT_PAGES:
        return
    [(in_pagers,)] = db.query(f"SELECT count(*) FROM urls WHERE streak BETWEEN {NEXT} AND {AWAITED}")
    db.execute(
        f"""DELETE FROM changes WHERE seq <= ? AND url_id IN (SELECT id FROM urls
        WHERE reason = '{Reason.LEFT_PAGER}' ORDER BY visited_at, id LIMIT ?)""",
        delivered,
        max(0, left - max(keep * in_pagers, FEWEST_LEFT_PAGES)),
    )


def replace_items(
    db: Database, counts: Counts, scraped: Iterable[tuple[int, list[bytes], list[str]]]
) -> None:
    """Store, for each URL's id, its new items and the selectors that matched."""
    db.execute("DELETE FROM items")
    for name in [name for name in counts if name.startswith("matched:") and name != "matched:--next"]:
        del counts[name]
    counts["items"] = counts["matches_counted"] = 0
    counts["rescraped"] += 1
    for url_id, items, matched in scraped:
        rows = [(counts.next_id("last_item"), url_id, item.decode()) for item in items]
        counts["items"] += db.insert("items", "seq INTEGER, url_id INTEGER, item TEXT", rows)
        counts.update(f"matched:{name}" for name in matched)

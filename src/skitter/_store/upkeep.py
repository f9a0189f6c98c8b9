"""Changes to a whole state: pruning old versions, replacing items, and copying."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

from skitter._model.errors import StateError
from skitter._store import schema
from skitter._store.database import Database, column_names
from skitter._store.ledger import Counts, read_counts

_NOT_COPIED = ("crawl", "workers", "shards")


def prune(db: Database, keep: int, delivered: int) -> None:
    """Keep each page's last `keep` changes, and any after `delivered`; drop the versions that none needs."""
    db.execute(
        """DELETE FROM changes WHERE seq <= ? AND seq IN (SELECT seq FROM (SELECT seq,
        row_number() OVER (PARTITION BY url_id ORDER BY seq DESC) AS age FROM changes) aged WHERE age > ?)""",
        delivered,
        keep,
    )
    db.execute(
        """DELETE FROM pages WHERE seq IN (SELECT seq FROM pages WHERE superseded = 1
        EXCEPT SELECT page FROM changes EXCEPT SELECT previous FROM changes)"""
    )


def replace_items(
    db: Database, counts: Counts, scraped: Iterable[tuple[int, list[bytes], list[str]]]
) -> None:
    """Store, for each URL's id, its new items and the selectors that matched."""
    db.execute("DELETE FROM items")
    for name in [name for name in counts if name.startswith("matched:")]:
        del counts[name]
    counts["items"] = 0
    counts["rescraped"] += 1
    for url_id, items, matched in scraped:
        rows = [(counts.next_id("last_item"), url_id, item.decode()) for item in items]
        counts["items"] += db.insert("items", "seq INTEGER, url_id INTEGER, item TEXT", rows)
        counts.update(f"matched:{name}" for name in matched)


def copy(source: Database, target: Database) -> None:
    """One snapshot into one transaction, so that a copy that is cut short leaves nothing."""
    with source.snapshot(), target.transaction():
        if read_counts(target).is_begun:
            raise StateError(f"{target.label} already holds a crawl", "pass --fresh to replace it")
        for table, columns in schema.TABLES.items():
            if table == "staged":
                # The target numbers them itself, and so knows which numbers are free.
                columns = columns.partition(",")[2]
            if table not in _NOT_COPIED and (table != "staged" or source.format > 1):
                rows = source.stream(f"SELECT {column_names(columns)} FROM {table}")
                while chunk := list(islice(rows, 64 if table == "pages" else 1024)):
                    target.insert(table, columns, chunk)
        target.execute(
            "UPDATE crawl SET uid = ?, facts = ?, counts = ?",
            *source.query("SELECT uid, facts, counts FROM crawl")[0],
        )

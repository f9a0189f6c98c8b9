"""The URLs whose page or items were deleted or rewritten in place, which the logs do not show.

A URL has one row, which moves to the end each time. So the table needs no pruning, and a late reader misses nothing.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from skitter._store.database import Database
from skitter._store.ledger import Counts
from skitter._store.reader import Reader

_LAST = "SELECT coalesce(max(seq), 0) FROM revised"


def noting(select: str) -> str:
    """A statement that notes each `id` of a query. Run it in turn, so that `seq` follows the order of commits."""
    return f"""INSERT INTO revised (url_id, seq) SELECT id, ({_LAST}) + row_number() OVER () FROM ({select}) noted
        WHERE true ON CONFLICT (url_id) DO UPDATE SET seq = excluded.seq"""


def note(db: Database, url_ids: Collection[int], counts: Counts) -> None:
    if url_ids:
        counts["revised"] += len(url_ids)
        with db.in_turn():
            db.execute_each("id INTEGER", noting("SELECT id FROM v"), [(url_id,) for url_id in url_ids])


def last(db: Database) -> int:
    return int(db.query(_LAST)[0][0]) if db.format > 1 else 0


def since(reader: Reader, after: int) -> Iterator[tuple[int, int]]:
    """Each revision's `seq`, and its URL's id."""
    if reader.db.format > 1:
        yield from reader.scan("SELECT seq, url_id FROM revised", "seq", after=after)

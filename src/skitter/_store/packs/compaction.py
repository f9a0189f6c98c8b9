"""Freeing what no row points to, beside running workers and readers.

A pack that its writer has left gains no pointer, so a scan in steps can prove that nothing points into it.
"""

from __future__ import annotations

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator
from math import inf
from typing import NamedTuple

from skitter._model.batches import batches
from skitter._store.database import Database
from skitter._store.packs.reading import PackReader
from skitter._store.packs.records import IN_PACK, Pack, Place, Record, encode, place_of
from skitter._store.packs.store import PackStore, left_behind, name_of
from skitter._store.packs.writing import PACK_BYTES

log = logging.getLogger("skitter")

# A pack is rewritten once less than this share of it is in use.
_LEAST_USE = 0.75
# Each run leaves a small pack. They are merged once there are more than so many.
_SMALL = PACK_BYTES // 16
_MOST_SMALL = 8
_STEP = 5000
# The rows that one transaction moves, while workers wait.
_MOVES = 1000


class CompactionStoppedError(Exception):
    """It was cancelled, or a later one has taken over. All that it had done is whole."""


class _Row(NamedTuple):
    seq: int
    superseded: int
    stored_place: bytes
    place: Place
    has_body: bool
    # The bytes of content that the row itself holds.
    own_content: int

    @property
    def is_outdated(self) -> bool:
        """As a version is that was superseded since its record was written."""
        return bool(self.own_content) or self.has_body != self.place.has_body


class Compaction:
    def __init__(self, db: Database, store: PackStore, is_cancelled: Callable[[], bool]) -> None:
        self._db = db
        self._store = store
        self._is_cancelled = is_cancelled
        self._reader = PackReader(store)
        self._id = os.urandom(8).hex()
        self._written = 0
        # PostgreSQL's view `pages` hides the rows that follow an unfinished commit.
        self._table = "page_rows" if db.shared else "pages"
        self._damaged: set[Pack] = set()

    def run(self, replaced: int) -> None:
        """`replaced` is stored, to tell later how much has been replaced since."""
        objects = self._store.objects()
        left = left_behind(objects, self._take_over())
        used: Counter[Pack] = Counter()
        has_outdated = False
        for row in self._rows():
            used[row.place.pack] += 0 if row.is_outdated else row.place.size
            has_outdated |= row.is_outdated
        self._delete(left - used.keys())
        sizes = {p: objects[p].get(name_of(p)) or sum(objects[p].values()) for p in left & used.keys()}
        wasteful = {pack for pack, size in sizes.items() if used[pack] < _LEAST_USE * size}
        small = {pack for pack, size in sizes.items() if size < _SMALL}
        emptied = wasteful | small if len(small) > _MOST_SMALL else wasteful
        if emptied or has_outdated:
            self._delete(emptied - self._move_out_of(emptied))
        with self._db.transaction():
            self._db.execute("UPDATE pack_store SET compacted = ? WHERE compactor = ?", replaced, self._id)

    def _take_over(self) -> set[str]:
        """Returns the writers that may still commit. Every commit of the others has ended, or will be refused."""
        self._db.make_durable()
        with self._db.transaction():
            sql = "UPDATE pack_store SET compactor = ? WHERE folder = ?"
            if not self._db.execute(sql, self._id, self._store.folder):
                raise CompactionStoppedError
            return writers(self._db)

    def _confirm(self) -> None:
        """In a transaction. It writes, so that its commit makes every earlier one durable too."""
        sql = "UPDATE pack_store SET steps = steps + 1 WHERE compactor = ?"
        if self._is_cancelled() or not self._db.execute(sql, self._id):
            raise CompactionStoppedError

    def _rows(self) -> Iterator[_Row]:
        sql = f"""SELECT seq, superseded, place, body IS NOT NULL, length(content) FROM {self._table}
            WHERE seq > ? ORDER BY seq LIMIT {_STEP}"""
        after = 0
        while rows := self._db.query(sql, after):
            if self._is_cancelled():
                raise CompactionStoppedError
            after = rows[-1][0]
            for seq, superseded, place, has_body, content in rows:
                if place:
                    yield _Row(seq, superseded, place, place_of(place), bool(has_body), content or 0)

    def _move_out_of(self, packs: set[Pack]) -> set[Pack]:
        """Outdated records move too, wherever they are. Returns the packs that rows were left in."""
        moving = (row for row in self._rows() if row.is_outdated or row.place.pack in packs)
        return {pack for rows in batches(moving, _size_of, PACK_BYTES, inf) for pack in self._move(rows)}

    def _move(self, rows: list[_Row]) -> set[Pack]:
        pack, self._written = Pack(self._id, self._written), self._written + 1
        pieces, moves, offset = [], [], 0
        for batch in batches(rows, _size_of):
            records = self._records(batch)
            data, places = encode([*records.values()], pack, offset)
            moves += [
                (r.seq, r.superseded, r.stored_place, new) for r, new in zip(records, places, strict=True)
            ]
            pieces.append(data)
            offset += len(data)
        if moves:
            self._store.storage.put(name_of(pack), b"".join(pieces))
        # A row that a worker has changed meanwhile stays as the worker left it.
        sql = f"""UPDATE {self._table} AS p SET place = v.new_place,
            content = CASE WHEN content IS NOT NULL THEN v.stub END FROM v
            WHERE p.seq = v.seq AND p.superseded = v.superseded AND p.place = v.old_place"""
        columns = "seq INTEGER, superseded INTEGER, old_place BLOB, new_place BLOB, stub BLOB"
        for start in range(0, len(moves), _MOVES):
            with self._db.transaction():
                self._confirm()
                self._db.execute_each(
                    columns, sql, [(*move, IN_PACK) for move in moves[start : start + _MOVES]]
                )
        return {
            place_of(place).pack
            for batch in batches(rows, _size_of)
            for _, place in self._values("place", batch)
            if place
        }

    def _records(self, rows: list[_Row]) -> dict[_Row, Record]:
        """Each as it should now be. One that cannot be read is left where it is."""
        if self._is_cancelled():
            raise CompactionStoppedError
        found = self._reader.read({row.place for row in rows})
        contents = dict(self._values("content", [row for row in rows if row.own_content]))
        records = {}
        for row in rows:
            old = found[row.place]
            if isinstance(old, Record):
                links, body = None if row.superseded else old.links, old.body if row.has_body else None
                records[row] = Record(old.head, links, contents.get(row.seq) or old.content, body)
            elif row.place.pack not in self._damaged:
                with self._db.transaction():
                    # A later compaction may have moved it.
                    self._confirm()
                self._damaged.add(row.place.pack)
                log.warning("%s", old)
        return records

    def _values(self, column: str, rows: list[_Row]) -> list[tuple[int, bytes | None]]:
        sql = f"SELECT p.seq, p.{column} FROM v CROSS JOIN {self._table} p WHERE p.seq = v.seq"
        return self._db.query_each("seq INTEGER", sql, [(row.seq,) for row in rows])

    def _delete(self, packs: set[Pack]) -> None:
        if not packs:
            return
        # A power cut must not bring back a pointer into them.
        with self._db.transaction():
            self._confirm()
        objects = self._store.objects()
        self._store.storage.delete([name for pack in packs for name in objects.get(pack, ())])


def writers(db: Database) -> set[str]:
    """A worker whose lease has run out counts until another has dismissed it."""
    sql = "SELECT id FROM workers" if db.shared else "SELECT writer FROM pack_store WHERE writer IS NOT NULL"
    return {writer for (writer,) in db.query(sql)}


def _size_of(row: _Row) -> int:
    return row.place.size + row.own_content

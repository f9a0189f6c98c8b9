"""A stream's state: where to resume, and the records that some reader has yet to get."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
from xxhash import xxh3_128_hexdigest

from skitter._model.errors import StateError, UsageError
from skitter._store import cursors
from skitter._store.cursors import Position
from skitter._store.database import Database

_PAGE = 200


class Checkpoint(msgspec.Struct):
    uid: str = msgspec.field(default_factory=lambda: os.urandom(8).hex())
    seq: int = 0
    # Records up to here were delivered, and are no longer kept.
    dropped: int = 0
    last_id: str = ""
    retry: float | None = None


class StreamLog:
    def __init__(self, db: Database, identity: str, fresh: bool) -> None:
        self._db = db
        # Any part of a URL may be a secret, and a renewed token does not make it another stream.
        self._key = xxh3_128_hexdigest(identity.encode())
        lock = "SELECT pg_try_advisory_lock(hashtext(current_setting('search_path') || ' stream'))"
        if db.shared and not db.query(lock)[0][0]:
            raise StateError(f"another stream is running on {db.label}", "stop it, or choose another --name")
        if db.query("SELECT 1 FROM urls LIMIT 1"):
            raise UsageError(f"{db.label} holds a crawl", "give the stream a --state of its own")
        if fresh:
            with db.transaction():
                for table in ("streams", "items", "cursors"):
                    db.execute(f"DELETE FROM {table}")
        stored = dict(db.query("SELECT url, position FROM streams"))
        if stored and self._key not in stored:
            raise UsageError(
                f"{db.label} holds the stream of another URL", "choose another --state, or pass --fresh"
            )
        self.checkpoint = msgspec.json.decode(stored.get(self._key, "{}"), type=Checkpoint)

    def append(self, rows: Sequence[Mapping[str, Any]], last_id: str, retry: float | None) -> None:
        """One transaction holds the records and the id that follows from them."""
        items = [(seq, 0, json.dumps(row)) for seq, row in enumerate(rows, self.checkpoint.seq + 1)]
        checkpoint = Checkpoint(
            self.checkpoint.uid, self.checkpoint.seq + len(rows), self.checkpoint.dropped, last_id, retry
        )
        with self._db.transaction():
            self._db.insert("items", "seq INTEGER, url_id INTEGER, item TEXT", items)
            self._save_checkpoint(checkpoint)
        self.checkpoint = checkpoint

    def after(self, seq: int) -> Iterator[tuple[int, list[dict[str, Any]]]]:
        """Batches of the kept records, each with the seq of its first."""
        sql = f"SELECT seq, item FROM items WHERE seq > ? ORDER BY seq LIMIT {_PAGE}"
        while found := self._db.query(sql, seq):
            yield found[0][0], [json.loads(item) for _, item in found]
            seq = found[-1][0]

    def position(self, reader: str) -> Position | None:
        return cursors.load(self._db, reader)

    def advance(self, positions: Mapping[str, Position]) -> None:
        """Save how far each reader has got, and drop what all of them have."""
        delivered = min((position.seq for position in positions.values()), default=0)
        with self._db.transaction():
            for reader, position in positions.items():
                cursors.save(self._db, reader, position)
            if delivered > self.checkpoint.dropped:
                # The lower bound spares PostgreSQL a walk over the dead rows.
                self._db.execute(
                    "DELETE FROM items WHERE seq > ? AND seq <= ?", self.checkpoint.dropped, delivered
                )
                self.checkpoint.dropped = delivered
                self._save_checkpoint(self.checkpoint)

    def _save_checkpoint(self, checkpoint: Checkpoint) -> None:
        sql = "INSERT INTO streams VALUES (?, ?) ON CONFLICT (url) DO UPDATE SET position = excluded.position"
        self._db.execute(sql, self._key, msgspec.json.encode(checkpoint).decode())

"""A worker's place among the others: its lease, and the shards that come with it.

Each lease has an id of its own, which serves as its epoch. A worker that lost its lease joins under a new one.
"""

from __future__ import annotations

import os
import socket
from math import ceil

from skitter._frontier import leasing
from skitter._frontier.clock import SET_BACK
from skitter._model.urls import SHARDS
from skitter._store.database import Database, StateUnavailableError

_NOW = "extract(epoch FROM clock_timestamp())"


class Membership:
    def __init__(self, db: Database, lease: float) -> None:
        self.id = os.urandom(8).hex()
        self.shards: set[int] = set()
        # Shards that another worker should have. They are let go once their hosts are at rest.
        self.surplus: set[int] = set()
        self._db = db
        self._lease = lease
        self._clock_ahead = 0.0
        name = f"{socket.gethostname()}:{os.getpid()}"
        db.execute(f"INSERT INTO workers VALUES (?, ?, {_NOW}, {_NOW} + ?)", self.id, name, lease)

    def renew(self, db: Database, pages: int) -> None:
        """Takes a connection of its own, so that a long commit cannot cost the lease."""
        sql = f"UPDATE workers SET expires_at = {_NOW} + ?, pages = ? WHERE id = ? AND expires_at > {_NOW}"
        if not db.execute(sql, self._lease, pages, self.id):
            raise StateUnavailableError("this worker's lease ran out")

    def check(self) -> None:
        """Shards change hands only inside a transaction, so none can while the caller's lasts."""
        if not self._db.query(f"SELECT 1 FROM workers WHERE id = ? AND expires_at > {_NOW}", self.id):
            raise StateUnavailableError("this worker's lease ran out")

    def rebalance(self, now: float) -> None:
        """Drop the workers whose lease has run out, then move toward an equal share."""
        db = self._db
        ahead = now - db.now()
        if ahead > self._clock_ahead + SET_BACK:
            # The database's clock was set back, which has lengthened every lease. Live workers renew theirs.
            for table, column in (("workers", "expires_at"), ("cursors", "claimed_until")):
                sql = f"UPDATE {table} SET {column} = {_NOW} + ? WHERE {column} > {_NOW} + ?"
                db.execute(sql, self._lease, self._lease)
        self._clock_ahead = ahead
        db.execute(f"DELETE FROM workers WHERE expires_at <= {_NOW}")
        db.execute("DELETE FROM shards WHERE worker NOT IN (SELECT id FROM workers)")
        share = ceil(SHARDS / max(1, db.query("SELECT count(*) FROM workers")[0][0]))
        self.surplus = set(sorted(self.shards)[share:])
        if len(self.shards) < share:
            taken = {shard for (shard,) in db.query("SELECT shard FROM shards")}
            gained = [shard for shard in range(SHARDS) if shard not in taken][: share - len(self.shards)]
            if gained:
                db.insert("shards", "shard INTEGER, worker TEXT", [(shard, self.id) for shard in gained])
                leasing.recover(db, gained, now)
                self.shards.update(gained)

    def release(self, shards: set[int]) -> None:
        sql = "DELETE FROM shards WHERE shard IN (SELECT shard FROM v)"
        self._db.execute_each("shard INTEGER", sql, [(shard,) for shard in shards])
        self.shards -= shards
        self.surplus -= shards

    def leave(self) -> None:
        self._db.execute("DELETE FROM workers WHERE id = ?", self.id)


def is_alone(db: Database) -> bool:
    return not db.query("SELECT 1 FROM workers WHERE expires_at > ?", db.now())


def dismiss(db: Database, worker: str) -> None:
    """End an earlier lease of this same process, which knows that nothing is in flight under it."""
    db.execute("DELETE FROM workers WHERE id = ?", worker)

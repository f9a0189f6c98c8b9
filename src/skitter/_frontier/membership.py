"""A worker's place among the others: its lease, and the shards that come with it.

Each lease has an id of its own, which serves as its epoch. A worker that lost its lease joins under a new one.
"""

from __future__ import annotations

import os
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager
from math import ceil, inf
from time import monotonic
from typing import NamedTuple

from skitter._frontier import leasing
from skitter._frontier.clock import SET_BACK
from skitter._model.exchange import LeaseRequest, Pressure
from skitter._model.urls import SHARDS
from skitter._policy.balance import hand_over
from skitter._store.database import Answer, Database, StateUnavailableError
from skitter._store.outbox import CLOCK

# After shards have moved, their new workers get this long to report their load.
_PAUSE = 0.4
# Each worker's connection holds this lock. Unlike a lease, it goes as soon as its worker is killed.
_PRESENCE = "hashtext(current_schema()), hashtext('presence')"
_CLAIM = f"""INSERT INTO shards SELECT free, ? FROM generate_series(0, {SHARDS - 1}) free
    WHERE free NOT IN (SELECT shard FROM shards) LIMIT ? RETURNING shard"""


class _Worker(NamedTuple):
    id: str
    pressure: int
    is_alive: bool
    shards: list[int]


class Membership:
    def __init__(self, db: Database, lease: float, clock_offset: float) -> None:
        self.id = os.urandom(8).hex()
        self.shards: set[int] = set()
        # Shards that are let go once their hosts are at rest: each to a worker, or to whoever lacks its share.
        self.surplus: dict[int, str | None] = {}
        self._db = db
        self._lease = lease
        self._clock_offset = clock_offset
        self._clock_ahead = 0.0
        self._was_set_back = False
        self._workers: list[_Worker] = []
        self._moved_at = -inf
        self._pressure = Pressure.STEADY
        name = f"{socket.gethostname()}:{os.getpid()}"
        db.execute(f"INSERT INTO workers VALUES (?, ?, {CLOCK}, {CLOCK} + ?, 0, 0)", self.id, name, lease)
        db.send(f"SELECT pg_advisory_lock_shared({_PRESENCE})")
        self.ask_about_others()()

    def renew(self, db: Database, pages: int) -> None:
        """Takes a connection of its own, so that a long commit cannot cost the lease."""
        sql = f"UPDATE workers SET expires_at = {CLOCK} + ?, pages = ? WHERE id = ? AND expires_at > {CLOCK}"
        if not db.execute(sql, self._lease, pages, self.id):
            raise StateUnavailableError("this worker's lease ran out")

    def restart_lease(self) -> None:
        self._db.send(f"UPDATE workers SET expires_at = {CLOCK} + ? WHERE id = ?", self._lease, self.id)

    def check(self) -> None:
        """Fail the transaction if the lease has run out. Otherwise nobody can end it until the transaction does."""
        self._db.send(f"""DO $$ BEGIN
            PERFORM 1 FROM workers WHERE id = '{self.id}' AND expires_at > {CLOCK} FOR KEY SHARE;
            IF NOT FOUND THEN RAISE 'this worker''s lease ran out' USING ERRCODE = '40000'; END IF; END $$""")

    def ask_about_others(self) -> Callable[[], None]:
        """The function that is returned takes in the answer."""
        answer = self._db.send(f"""SELECT {CLOCK}, id, pressure, expires_at > {CLOCK},
            ARRAY(SELECT shard FROM shards WHERE worker = workers.id) FROM workers""")

        def take_in() -> None:
            rows = answer()
            before, self._workers = self._shares(), [_Worker(*row[1:]) for row in rows]
            own = next((worker for worker in self._workers if worker.id == self.id), None)
            if own is None:
                raise StateUnavailableError("this worker's lease ran out")
            ahead = monotonic() + self._clock_offset - rows[0][0]
            self._was_set_back, self._clock_ahead = ahead > self._clock_ahead + SET_BACK, ahead
            if self._shares().keys() - before.keys():
                self.surplus |= dict.fromkeys(sorted(self.shards - self.surplus.keys())[self._share :])
            if self._shares() != before:
                self._moved_at = monotonic()

        return take_in

    def _shares(self) -> dict[str, int]:
        return {worker.id: len(worker.shards) for worker in self._workers}

    @property
    def has_news(self) -> bool:
        """Whether `adjust` would gain shards."""
        has_dead = not all(worker.is_alive for worker in self._workers)
        return bool(self._handed_to_us()) or (self._may_claim() and not has_dead)

    def adjust(
        self, begin: Callable[[], AbstractContextManager[object]], request: LeaseRequest, now: float
    ) -> bool:
        """Let shards go and take others, by what was last learnt of the workers. True if any was gained."""
        db = self._db
        gained, may_claim = self._handed_to_us(), self._may_claim()
        self.shards |= gained
        self._shed_load(request)
        released = {shard: to for shard, to in self.surplus.items() if shard not in request.shards}
        has_dead = not all(worker.is_alive for worker in self._workers)
        if released or may_claim or has_dead or self._was_set_back or request.pressure is not self._pressure:
            with begin():
                db.send("SELECT pg_advisory_xact_lock(hashtext(current_schema()), hashtext('shards'))")
                self._report(request.pressure)
                self._release(released)
                claimed = self._claim(now) if may_claim or has_dead else list
            gained.update(shard for (shard,) in claimed())
            self.shards |= gained - released.keys()
        return bool(gained)

    def leave(self) -> None:
        dismiss(self._db, self.id)
        self._db.query(f"SELECT pg_advisory_unlock_shared({_PRESENCE})")

    @property
    def workers(self) -> int:
        return max(1, sum(worker.is_alive for worker in self._workers))

    @property
    def _share(self) -> int:
        return ceil(SHARDS / self.workers)

    def _handed_to_us(self) -> set[int]:
        return {shard for w in self._workers if w.id == self.id for shard in w.shards} - self.shards

    def _may_claim(self) -> bool:
        taken = sum(len(worker.shards) for worker in self._workers if worker.is_alive)
        return taken < SHARDS and len(self.shards) < self._share

    def _shed_load(self, request: LeaseRequest) -> None:
        if self.surplus:
            self._moved_at = monotonic()
        elif request.pressure is Pressure.BUSY and monotonic() >= self._moved_at + _PAUSE:
            others = [worker for worker in self._workers if worker.is_alive and worker.id != self.id]
            idle = [worker.id for worker in others if worker.pressure == Pressure.IDLE]
            busy = 1 + sum(worker.pressure == Pressure.BUSY for worker in others)
            self.surplus.update(hand_over(request.shards, idle, busy))

    def _report(self, pressure: Pressure) -> None:
        self._pressure = pressure
        self._db.send("UPDATE workers SET pressure = ? WHERE id = ?", int(pressure), self.id)
        if self._was_set_back:
            # That has lengthened every lease. Live workers renew theirs.
            for table, column in (("workers", "expires_at"), ("cursors", "claimed_until")):
                sql = f"UPDATE {table} SET {column} = {CLOCK} + ? WHERE {column} > {CLOCK} + ?"
                self._db.send(sql, self._lease, self._lease)

    def _release(self, shards: dict[int, str | None]) -> None:
        """A shard whose worker is not among the workers is free."""
        sql = "UPDATE shards SET worker = v.worker FROM v WHERE shards.shard = v.shard"
        self._db.execute_each("shard INTEGER, worker TEXT", sql, [(s, to or "") for s, to in shards.items()])
        self.shards -= shards.keys()
        self.surplus = {shard: to for shard, to in self.surplus.items() if shard not in shards}

    def _claim(self, now: float) -> Answer:
        """A worker that is in the middle of a commit is left for a later try."""
        db = self._db
        db.send(f"""DELETE FROM workers
            WHERE id IN (SELECT id FROM workers WHERE expires_at <= {CLOCK} FOR UPDATE SKIP LOCKED)""")
        db.send("DELETE FROM shards WHERE worker NOT IN (SELECT id FROM workers)")
        gained = db.send(_CLAIM, self.id, max(0, self._share - len(self.shards)))
        new = f" AND shard IN (SELECT shard FROM shards WHERE worker = '{self.id}')"
        leasing.recover(db, f"{new} AND NOT (true{leasing.within(self.shards)})" if self.shards else new, now)
        return gained


def live_workers(db: Database) -> list[str]:
    return [worker for (worker,) in db.query("SELECT id FROM workers WHERE expires_at > ?", db.now())]


def is_alone(db: Database) -> bool:
    return not live_workers(db)


def has_company(db: Database) -> bool:
    return not is_alone(db) and not db.query(f"SELECT pg_try_advisory_xact_lock({_PRESENCE})")[0][0]


def dismiss(db: Database, worker: str) -> None:
    """End a lease of this same process, which knows that nothing is in flight under it."""
    db.execute("DELETE FROM workers WHERE id = ?", worker)


def free_shards(db: Database) -> set[int]:
    taken = db.query("SELECT shard FROM shards WHERE worker IN (SELECT id FROM workers)")
    return set(range(SHARDS)).difference(shard for (shard,) in taken)

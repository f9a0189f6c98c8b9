"""The list of jobs, their requests and their undelivered events, in one SQLite file."""

from __future__ import annotations

import asyncio
import sqlite3
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from msgspec import json

from skitter._engine.secret_box import SecretBox
from skitter._model.errors import StateError
from skitter._service.jobs.records import Event, Job, JobRequest, Webhook
from skitter._service.jobs.requests import holds_secret

_FORMAT = 1
_SCHEMA = f"""BEGIN;
    CREATE TABLE jobs (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
        idempotency_key TEXT UNIQUE, ended_at REAL, record BLOB NOT NULL);
    CREATE INDEX jobs_by_end ON jobs (ended_at);
    CREATE TABLE requests (job TEXT PRIMARY KEY, webhook BLOB, is_sealed INTEGER NOT NULL, request BLOB NOT NULL);
    CREATE TABLE events (id TEXT NOT NULL UNIQUE, name TEXT NOT NULL, seq INTEGER NOT NULL, error TEXT,
        attempts INTEGER NOT NULL, job TEXT NOT NULL, due REAL NOT NULL);
    CREATE INDEX events_by_job ON events (job, due);
    PRAGMA user_version = {_FORMAT};
    COMMIT;"""

_Statement: TypeAlias = tuple[Any, ...]
T = TypeVar("T")
_job = json.Decoder(Job).decode


class JobIndex:
    """Its statements run off the event loop, in the order in which they were asked for."""

    def __init__(self, path: Path, box: SecretBox) -> None:
        self._path = path
        self._box = box
        self._thread = ThreadPoolExecutor(1, "skitter-jobs")
        try:
            self._db = db = sqlite3.connect(path, check_same_thread=False)
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if version > _FORMAT:
                raise StateError(f"{path} is from a newer Skitter", "upgrade Skitter")
            db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
            if not version:
                db.executescript(_SCHEMA)
        except sqlite3.Error as error:
            raise StateError(f"cannot use {path}: {error}", "choose another --data") from None

    async def close(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._db.close))
        self._thread.shutdown()

    async def create(
        self, job: Job, request: JobRequest, webhook: Webhook | None, key: str | None, events: Sequence[Event]
    ) -> None:
        sealed = webhook and self._box.seal(json.encode(webhook))
        await self._run(
            (
                "INSERT INTO jobs (id, idempotency_key, record) VALUES (?, ?, ?)",
                job.id,
                key,
                json.encode(job),
            ),
            ("INSERT INTO requests VALUES (?, ?, ?, ?)", job.id, sealed, *self._stored(request)),
            *_queued(job, events),
        )

    async def save(self, job: Job, events: Sequence[Event] = (), request: JobRequest | None = None) -> None:
        """All in one transaction."""
        statements = _queued(job, events)
        if request:
            sql = "UPDATE requests SET is_sealed = ?, request = ? WHERE job = ?"
            statements.append((sql, *self._stored(request), job.id))
        sql = "UPDATE jobs SET ended_at = ?, record = ? WHERE id = ?"
        await self._run(*statements, (sql, job.ended_at, json.encode(job), job.id))

    async def delete(self, job_id: str) -> None:
        places = ("events WHERE job", "requests WHERE job", "jobs WHERE id")
        await self._run(*((f"DELETE FROM {place} = ?", job_id) for place in places))

    async def job(self, job_id: str) -> Job | None:
        return next(iter(await self._jobs("id = ?", job_id)), None)

    async def job_with_key(self, key: str) -> Job | None:
        return next(iter(await self._jobs("idempotency_key = ?", key)), None)

    async def release_key(self, key: str) -> None:
        await self._run(("UPDATE jobs SET idempotency_key = NULL WHERE idempotency_key = ?", key))

    async def open_jobs(self) -> list[Job]:
        return await self._jobs("ended_at IS NULL ORDER BY number")

    async def ended_before(self, moment: float) -> list[str]:
        return [row[0] for row in await self._run(("SELECT id FROM jobs WHERE ended_at < ?", moment))]

    async def newest(self, before: int | None, limit: int, ended_after: float) -> list[tuple[int, Job]]:
        sql = """SELECT number, record FROM jobs WHERE number < ? AND coalesce(ended_at >= ?, true)
            ORDER BY number DESC LIMIT ?"""
        return [
            (n, _job(record)) for n, record in await self._run((sql, before or 1 << 62, ended_after, limit))
        ]

    async def request(self, job_id: str) -> JobRequest:
        [(is_sealed, data)] = await self._run(
            ("SELECT is_sealed, request FROM requests WHERE job = ?", job_id)
        )
        return self._unsealed(data, JobRequest) if is_sealed else json.decode(data, type=JobRequest)

    async def webhook(self, job_id: str) -> Webhook | None:
        rows = await self._run(("SELECT webhook FROM requests WHERE job = ?", job_id))
        return self._unsealed(rows[0][0], Webhook) if rows and rows[0][0] else None

    async def jobs_with_events(self) -> list[str]:
        return [row[0] for row in await self._run(("SELECT DISTINCT job FROM events",))]

    async def next_event(self, job_id: str) -> tuple[float, Event] | None:
        """With the time when it is due. Those that were never tried come first, in their order."""
        sql = f"SELECT due, {', '.join(Event._fields)} FROM events WHERE job = ? ORDER BY due, rowid LIMIT 1"
        rows = await self._run((sql, job_id))
        return (rows[0][0], Event._make(rows[0][1:])) if rows else None

    async def postpone_event(self, event: Event, due: float) -> None:
        await self._run(("UPDATE events SET attempts = attempts + 1, due = ? WHERE id = ?", due, event.id))

    async def delete_event(self, event: Event) -> None:
        await self._run(("DELETE FROM events WHERE id = ?", event.id))

    async def _jobs(self, condition: str, *values: Any) -> list[Job]:
        return [
            _job(row[0]) for row in await self._run((f"SELECT record FROM jobs WHERE {condition}", *values))
        ]

    def _stored(self, request: JobRequest) -> tuple[bool, bytes]:
        """One with no secret is left open, so that it goes on where the key file is lost, as in a new container."""
        data = json.encode(request)
        return (True, self._box.seal(data)) if holds_secret(request) else (False, data)

    def _unsealed(self, sealed: bytes, kind: type[T]) -> T:
        if (data := self._box.unseal(sealed)) is None:
            raise StateError("the job was sealed with another key than the server's --key-file now holds")
        return json.decode(data, type=kind)

    async def _run(self, *statements: _Statement) -> list[Any]:
        """One transaction, which a caller that is cancelled does not take back. Returns the last rows."""

        def run() -> list[Any]:
            try:
                with self._db:
                    return [self._db.execute(sql, values).fetchall() for sql, *values in statements][-1]
            except sqlite3.Error as error:
                raise StateError(f"cannot use {self._path}: {error}") from None

        return await asyncio.shield(asyncio.wrap_future(self._thread.submit(run)))


def _queued(job: Job, events: Sequence[Event]) -> list[_Statement]:
    return [("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, 0)", *event, job.id) for event in events]

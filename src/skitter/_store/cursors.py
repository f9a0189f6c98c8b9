"""How far each output has got in the log."""

from __future__ import annotations

from typing import Any, NamedTuple

import msgspec

from skitter._store.database import Database


class Position(NamedTuple):
    seq: int
    # Differs once what was written is out of date, as with other fields, so that the output starts over.
    edition: str
    # What the output needs in order to resume, such as an offset in its file.
    bookmark: dict[str, Any] | None


def load(db: Database, output: str) -> Position | None:
    rows = db.query("SELECT position FROM cursors WHERE output = ?", output)
    return msgspec.json.decode(rows[0][0], type=Position) if rows and rows[0][0] else None


def save(db: Database, output: str, position: Position) -> None:
    sql = """INSERT INTO cursors (output, position) VALUES (?, ?)
        ON CONFLICT (output) DO UPDATE SET position = excluded.position"""
    db.execute(sql, output, msgspec.json.encode(position).decode())


def is_kept_in(db: Database, label: str) -> bool:
    """Whether a crawl or a refresh, on any machine, follows the log into this output."""
    names = (name.rpartition(" ") for (name,) in db.query("SELECT output FROM cursors"))
    return any(kind != "pass" and f":{place}".endswith(f":{label}") for place, _, kind in names)


def claim(db: Database, output: str, worker: str, seconds: float) -> bool:
    """Take or renew, for `seconds`, the lease that lets one worker write a shared output."""
    sql = """INSERT INTO cursors (output, worker, claimed_until) VALUES (?, ?, ?) ON CONFLICT (output) DO UPDATE
        SET worker = excluded.worker, claimed_until = excluded.claimed_until
        WHERE cursors.worker = excluded.worker OR coalesce(cursors.claimed_until, 0) < ?"""
    now = db.now()
    return db.execute(sql, output, worker, now + seconds, now) > 0


def release(db: Database, output: str, worker: str) -> None:
    db.execute("UPDATE cursors SET claimed_until = NULL WHERE output = ? AND worker = ?", output, worker)

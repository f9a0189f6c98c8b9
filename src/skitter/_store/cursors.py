"""How far each output has got in the log."""

from __future__ import annotations

import re
import socket
from typing import Any, NamedTuple

import msgspec

from skitter._store.database import Database


class Position(NamedTuple):
    seq: int
    # Differs once what was written is out of date, as with other fields, so that the output starts over.
    edition: str
    # What the output needs in order to resume, such as an offset in its file.
    bookmark: dict[str, Any] | None


def key_of(label: str, kind: str, names_machine: bool) -> str:
    """Among several workers, one path is another file on each machine."""
    return f"{socket.gethostname()}:{label} {kind}" if names_machine else f"{label} {kind}"


def load(db: Database, output: str) -> Position | None:
    rows = db.query("SELECT position FROM cursors WHERE output = ?", output)
    return msgspec.json.decode(rows[0][0], type=Position) if rows and rows[0][0] else None


def save(db: Database, output: str, position: Position) -> None:
    sql = """INSERT INTO cursors (output, position) VALUES (?, ?)
        ON CONFLICT (output) DO UPDATE SET position = excluded.position"""
    db.execute(sql, output, msgspec.json.encode(position).decode())


def paths(db: Database) -> list[str]:
    """The files and folders into which a crawl or a refresh, on any machine, follows the log."""
    keys = (
        re.fullmatch(r"(?:[^/]*:)?(/[^/].*) (?!pass)\w+", key, re.DOTALL)
        for (key,) in db.query("SELECT output FROM cursors")
    )
    return [key[1] for key in keys if key]


def claim(db: Database, output: str, worker: str, seconds: float) -> bool:
    """Take or renew, for `seconds`, the lease that lets one worker write a shared output."""
    sql = """INSERT INTO cursors (output, worker, claimed_until) VALUES (?, ?, ?) ON CONFLICT (output) DO UPDATE
        SET worker = excluded.worker, claimed_until = excluded.claimed_until
        WHERE cursors.worker = excluded.worker OR coalesce(cursors.claimed_until, 0) < ?"""
    now = db.now()
    return db.execute(sql, output, worker, now + seconds, now) > 0


def release(db: Database, output: str, worker: str) -> None:
    db.execute("UPDATE cursors SET claimed_until = NULL WHERE output = ? AND worker = ?", output, worker)

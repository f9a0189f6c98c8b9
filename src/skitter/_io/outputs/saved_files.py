"""`--save-files`: documents and media as the files they are. A ledger tells them from the user's own."""

from __future__ import annotations

import logging
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from xxhash import xxh3_128_digest

from skitter._io.outputs.file_names import file_path
from skitter._io.outputs.folder_ledger import folder_ledger
from skitter._io.outputs.sinks import open_locked, writing
from skitter._model.delivery import Bookmark, Record
from skitter._model.text import printable

log = logging.getLogger("skitter")

_LEDGER = ".skitter-files"
# A URL has two rows while its file is being replaced.
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS files (url TEXT, name TEXT, digest BLOB, PRIMARY KEY (url, name, digest))"
)


class SavedFiles:
    def __init__(self, root: str) -> None:
        self._root = Path(root)
        self._draft = self._root / f"{_LEDGER}.part"
        self._lock: int | None = None
        self._warned: set[str] = set()

    def open(self, bookmark: Bookmark | None) -> bool:
        with writing(str(self._root)):
            self._root.mkdir(parents=True, exist_ok=True)
            self._lock = open_locked(str(self._root / f"{_LEDGER}.lock"), str(self._root))
            self._draft.unlink(missing_ok=True)
        with folder_ledger(self._root / _LEDGER, _SCHEMA) as db:
            there = [(self._root / name).is_file() for (name,) in db.execute("SELECT name FROM files")]
        return bool(bookmark and there) and all(there)

    def write(self, records: Sequence[Record]) -> Bookmark:
        with folder_ledger(self._root / _LEDGER, _SCHEMA) as db:
            due = []
            for record in records:
                assert record.exchange is not None
                url, body = record.row["url"], record.exchange.body
                entry = url, file_path(url, record.row["content_type"]), xxh3_128_digest(body)
                db.execute("INSERT OR IGNORE INTO files VALUES (?, ?, ?)", entry)
                due.append((entry, body))
            db.commit()
            for entry, body in due:
                self._save(db, entry, body)
        return {"saved": True}

    def close(self) -> None:
        descriptor, self._lock = self._lock, None
        if descriptor is not None:
            os.close(descriptor)

    def _save(self, db: sqlite3.Connection, entry: tuple[str, str, bytes], body: bytes) -> None:
        url, name, digest = entry
        ours = db.execute("SELECT name, digest FROM files WHERE url = ?", (url,)).fetchall()
        path = self._root / name
        found = _digest_at(path)
        if found is not None and (name, found) not in ours:
            db.execute("DELETE FROM files WHERE url = ? AND name = ? AND digest = ?", entry)
            if name not in self._warned:
                self._warned.add(name)
                log.warning(
                    "%s is not saved: %s is not as Skitter wrote it; move that away",
                    url,
                    printable(str(path)),
                )
            return
        if found != digest:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._draft.write_bytes(body)
            self._draft.replace(path)
        db.execute("DELETE FROM files WHERE url = ? AND (name <> ? OR digest <> ?)", entry)
        db.execute("INSERT OR IGNORE INTO files VALUES (?, ?, ?)", entry)


@contextmanager
def saved_names(root: Path | None) -> Iterator[Callable[[str], str | None]]:
    """Gives a function from a URL to its file in the folder, if it has one."""
    if root is None or not (root / _LEDGER).exists():
        yield lambda _: None
        return
    with folder_ledger(root / _LEDGER, _SCHEMA) as db:

        def name_of(url: str) -> str | None:
            rows = db.execute("SELECT name FROM files WHERE url = ?", (url,)).fetchall()
            return next((name for (name,) in rows if (root / name).is_file()), None)

        yield name_of


def _digest_at(path: Path) -> bytes | None:
    """None if nothing is there."""
    if not os.path.lexists(path):
        return None
    return xxh3_128_digest(path.read_bytes()) if path.is_file() else b""

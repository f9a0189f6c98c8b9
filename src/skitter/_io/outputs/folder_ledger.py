"""A hidden SQLite file in which an output notes what it did in its folder."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from skitter._io.outputs.sinks import writing
from skitter._model.errors import OutputError
from skitter._model.text import printable


@contextmanager
def folder_ledger(path: Path, schema: str) -> Iterator[sqlite3.Connection]:
    """Commits at the end. A failed system call in the block is reported too."""
    try:
        with writing(str(path.parent)), closing(sqlite3.connect(path, timeout=60)) as db, db:
            db.executescript(schema)
            yield db
    except sqlite3.Error as error:
        raise OutputError(
            f"cannot write {printable(str(path))}: {error}",
            "fix that or choose another folder, then run the same command",
        ) from None

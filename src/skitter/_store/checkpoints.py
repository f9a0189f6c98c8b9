"""Checkpointing SQLite's write-ahead log in a thread, without making the writer wait for the disk.

SQLite before 3.51.3 has the "WAL-reset bug" (sqlite.org/wal.html): a checkpoint that starts just as another
connection starts the log over can lose a later commit. The log starts over only once all of it is moved. So
checkpoints here never overlap, and each follows a write that none has moved.
"""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

# A log that starts over is cut back to this size, so a larger file means that this much is waiting.
USUAL_LOG = 16 * 1024 * 1024
# The writer itself moves what it has added during a checkpoint only if that is little, or the log is large.
_LITTLE = 4 * 1024 * 1024
_LARGE_LOG = 96 * 1024 * 1024
_LARGEST_LOG = 128 * 1024 * 1024
# A reader that holds the log is waited for only once in so many commits.
_FORCE_EVERY = 16


class Checkpoints:
    def __init__(
        self, path: str, query: Callable[[str], Any], connect: Callable[[], sqlite3.Connection]
    ) -> None:
        """`query` runs on the writer's connection, and `connect` opens another."""
        self._log = path + "-wal"
        self._query = query
        self._connect = connect
        self._thread: threading.Thread | None = None
        self._commits = self._force_at = self._size_at_start = 0

    def committed(self) -> None:
        self._commits += 1
        size = _size_of(self._log)
        if size > _LARGEST_LOG and self._commits >= self._force_at:
            self._force()
        elif self._thread and self._thread.is_alive():
            return
        elif self._thread and (size > _LARGE_LOG or size - self._size_at_start < _LITTLE):
            self._thread = None
            # The log starts over only once all of it is moved, and the writer has added to it since.
            self._add_to_log()
            self._query("PRAGMA wal_checkpoint(PASSIVE)")
        elif size > USUAL_LOG:
            self._size_at_start = size
            self._add_to_log()
            self._thread = threading.Thread(target=self._checkpoint, name="skitter-checkpoint", daemon=True)
            self._thread.start()

    def wait(self) -> None:
        if self._thread:
            self._thread.join()
            self._thread = None

    def _add_to_log(self) -> None:
        """A commit may have changed no page. This always does."""
        [(value,)] = self._query("PRAGMA application_id")
        self._query(f"PRAGMA application_id = {value:d}")

    def _checkpoint(self) -> None:
        # A fault is met again, and reported, by the writer's own checkpoint.
        with suppress(sqlite3.Error), closing(self._connect()) as connection:
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def _force(self) -> None:
        """Readers that overlap keep the log from ever starting over; this waits a moment for a gap."""
        self.wait()
        self._add_to_log()
        self._query("PRAGMA busy_timeout = 250")
        is_held = self._query("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]
        self._force_at = self._commits + (_FORCE_EVERY if is_held else 0)
        self._query("PRAGMA busy_timeout = 60000")


def _size_of(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0

"""Reading ahead of SQLite's writer, so that it seldom waits for the disk in an index that has outgrown memory."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

import msgspec

_THREADS = 2
# A host with more URLs than this gets so many links that each page read serves several.
_MOST_ROWS = 500
_SQL = f"""SELECT sum(
    (SELECT count(*) FROM (SELECT 1 FROM urls INDEXED BY urls_by_key WHERE host = h.id LIMIT {_MOST_ROWS}))
    + (SELECT count(*) FROM (SELECT 1 FROM urls INDEXED BY urls_queue WHERE host = h.id AND due IS NOT NULL
        ORDER BY due DESC LIMIT {_MOST_ROWS}))
    + h.shard) FROM json_each(?) v CROSS JOIN hosts h WHERE h.name = v.value"""


class Prefetch:
    """Each thread runs one statement, and so needs the GIL only at its ends."""

    def __init__(self, connect: Callable[[], sqlite3.Connection]) -> None:
        self._connect = connect
        self._threads: list[threading.Thread] = []

    def start(self, hosts: Sequence[str]) -> None:
        self.wait()
        for first in range(_THREADS):
            names, started = msgspec.json.encode(hosts[first::_THREADS]).decode(), threading.Event()
            thread = threading.Thread(
                target=self._read, args=(names, started), name="skitter-prefetch", daemon=True
            )
            self._threads.append(thread)
            thread.start()
            started.wait()

    def wait(self) -> None:
        while self._threads:
            self._threads.pop().join()

    def _read(self, names: str, started: threading.Event) -> None:
        # A fault is met again, and reported, by the writer.
        try:
            with suppress(sqlite3.Error), closing(self._connect()) as connection:
                started.set()
                connection.execute(_SQL, (names,))
        finally:
            started.set()

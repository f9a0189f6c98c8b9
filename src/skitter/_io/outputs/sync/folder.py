"""A synced folder of Markdown files. Its ledger is a hidden SQLite file in it."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from skitter._io.outputs.folder import Folder, page_path, url_in
from skitter._io.outputs.relinking import release
from skitter._io.outputs.sinks import writing
from skitter._io.outputs.sync.ledger import Cursor, Entry, Ledger
from skitter._io.outputs.sync.replica import Claim, Difference, Replica
from skitter._model.errors import OutputError, OutputUnavailableError
from skitter._model.text import printable

_LEDGER = ".skitter-sync"


class SyncedFolder(Replica):
    def __init__(self, output: Folder, root: str) -> None:
        self._output = output
        self._root = Path(root)
        self._db: sqlite3.Connection | None = None
        self.ledger = Ledger("", self._query)

    def open(self, claim: Claim) -> None:
        self._output.open(None)
        with self._locked():
            self.ledger.create()
            if self.ledger.cursor() == Cursor():
                self._adopt(claim)
            for entries in self.ledger.scan():
                self.ledger.forget([entry for entry in entries if not self._path(entry).is_file()])

    def close(self) -> None:
        db, self._db = self._db, None
        if db:
            db.close()
        self._output.close()
        if db:
            self._refuse_deleted()

    def _change(self, difference: Difference, cursor: Cursor) -> None:
        assert self._db is not None
        self._doubt(difference)
        self._db.commit()
        if difference.deletes:
            self._output.forget_written()
            release(self._root, [page_path(entry.key) for entry in difference.deletes])
        for entry in difference.deletes:
            self._delete(entry)
        self._output.write([record for _, record in difference.upserts])

    def _delete(self, entry: Entry) -> None:
        path = self._path(entry)
        # The user may have put a file of their own in its place.
        if url_in(path) == entry.key:
            with writing(str(path)):
                path.unlink()
            with suppress(OSError):
                for folder in path.relative_to(self._root).parents[:-1]:
                    (self._root / folder).rmdir()

    def _adopt(self, claim: Claim) -> None:
        """The folder may have been written without `sync` until now."""
        for path in self._root.rglob("*.md"):
            if (url := url_in(path)) and self._path(entry := Entry(url, url=url)) == path:
                self.ledger.put(claim([entry]))

    def _path(self, entry: Entry) -> Path:
        return self._root / page_path(entry.key)

    def _query(self, sql: str, *values: Any) -> list[Any]:
        assert self._db is not None
        return self._db.execute(sql, values).fetchall()

    def _refuse_deleted(self) -> None:
        if not (self._root / _LEDGER).exists():
            raise OutputUnavailableError(f"something else deleted files in {printable(str(self._root))}")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self._db = self._db or sqlite3.connect(self._root / _LEDGER)
            self._refuse_deleted()
            with self._db:
                yield
        except sqlite3.Error as error:
            self._refuse_deleted()
            raise OutputError(
                f"cannot write {printable(str(self._root / _LEDGER))}: {error}",
                "fix that or delete the file, then run the same command",
            ) from None

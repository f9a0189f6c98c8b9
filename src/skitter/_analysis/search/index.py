"""The index's tables. Each change is one transaction, with the position in the log that it brings the index to."""

from __future__ import annotations

import os
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any
from urllib.parse import quote

import msgspec
from zstandard import ZstdError

from skitter._analysis.search.documents import Document, Entry, columns_of
from skitter._analysis.search.words import TOKENIZER
from skitter._model.batches import batches
from skitter._model.errors import StateError

APPLICATION_ID = 0x534B4958
# Raise the number when the tables change, or the words that a page gives. An older index is then built anew.
EDITION = f"2 {unicodedata.unidata_version}"
# As many as keep a statement's values within SQLite's limit.
MOST_ROWS = 2000

_SCHEMA = f"""BEGIN;
PRAGMA application_id = {APPLICATION_ID};
CREATE TABLE position (value BLOB NOT NULL);
CREATE TABLE pages (id INTEGER PRIMARY KEY, seq INTEGER NOT NULL UNIQUE, url_id INTEGER NOT NULL UNIQUE,
    fetched_at REAL NOT NULL, version BLOB NOT NULL, digest BLOB, url TEXT NOT NULL, title TEXT,
    packed BLOB NOT NULL);
CREATE VIRTUAL TABLE texts USING fts5(title, headings, text, content = '', tokenize = '{TOKENIZER}');
CREATE VIRTUAL TABLE titles USING fts5(title, content = '', tokenize = '{TOKENIZER}');
INSERT INTO texts (texts, rank) VALUES ('hashsize', 16000000), ('automerge', 8), ('rank', 'bm25(8, 4, 1)');
"""


class Position(msgspec.Struct):
    # Says which crawl this is the index of, and how it was made.
    identity: str
    # The last `seq` that was read of each log.
    page: int = 0
    change: int = 0
    # The `seq` and time of a late row of each log. A state that lacks one may be another copy of the crawl.
    landmarks: dict[str, tuple[int, float]] = {}
    pages: int = 0


class Index:
    def __init__(self, path: str, identity: str) -> None:
        """The caller has locked the file. An index with another identity is emptied."""
        self._path = path
        self._db = self._connect()
        self.position = Position(f"{EDITION} {identity}")
        try:
            if stored := self._stored_position():
                self.position = stored
            else:
                self.clear()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def clear(self) -> None:
        self._db.close()
        os.truncate(self._path, 0)
        self._db = self._connect()
        self.position = Position(self.position.identity)
        self._db.executescript(_SCHEMA)
        self._db.execute("INSERT INTO position VALUES (?)", [msgspec.json.encode(self.position)])
        self._db.execute("COMMIT")

    def query(self, sql: str, *values: Any) -> list[Any]:
        return self._db.execute(sql, values).fetchall()

    def among(self, columns: str, key: str, values: Sequence[int]) -> list[Any]:
        """These columns of the pages whose `key` is one of at most MOST_ROWS values."""
        return self.query(f"SELECT {columns} FROM pages WHERE {key} IN ({_marks(len(values))})", *values)

    def entries(self, ids: Sequence[int]) -> list[Entry]:
        """In the order of their ids."""
        return sorted(map(Entry._make, self.among("*", "id", ids)))

    @contextmanager
    def transaction(self) -> Iterator[Position]:
        """After an error, the index must be closed or cleared."""
        self._db.execute("BEGIN")
        yield self.position
        self.query("UPDATE position SET value = ?", msgspec.json.encode(self.position))
        self._db.execute("COMMIT")

    def add(self, documents: list[Document]) -> None:
        """Each replaces the page that its URL had."""
        documents = sorted({document.entry.url_id: document for document in documents}.values())
        self.remove(old for (old,) in self.among("id", "url_id", [d.entry.url_id for d in documents]))
        self._insert("pages", [d.entry for d in documents])
        self._insert("texts (rowid, title, headings, text)", [(d.entry.id, *d.columns) for d in documents])
        self._insert("titles (rowid, title)", [(d.entry.id, d.columns[0]) for d in documents])
        self.position.pages += len(documents)

    def remove(self, ids: Iterable[int]) -> None:
        # FTS5 writes a segment each time that ids go down.
        sizes = sorted(self.among("id, length(packed)", "id", [*ids]))
        for batch in batches(sizes, lambda page: page[1], 2 * 1024 * 1024):
            gone = [page_id for page_id, _ in batch]
            rows = [("delete", entry.id, *columns_of(entry)) for entry in self.entries(gone)]
            self._insert("texts (texts, rowid, title, headings, text)", rows)
            self._insert("titles (titles, rowid, title)", [row[:3] for row in rows])
            self.query(f"DELETE FROM pages WHERE id IN ({_marks(len(gone))})", *gone)
            self.position.pages -= len(gone)

    def _insert(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        """In one statement, since each must win the GIL back from a crawl in the same process."""
        if rows:
            values = ", ".join([f"({_marks(len(rows[0]))})"] * len(rows))
            self.query(f"INSERT INTO {table} VALUES {values}", *chain.from_iterable(rows))

    def _connect(self) -> sqlite3.Connection:
        # The file's lock stands in for SQLite's, which on some systems would collide with it.
        uri = f"file:{quote(os.fsencode(self._path))}?nolock=1"
        # A cached statement would keep its last values, and those are whole batches.
        return sqlite3.connect(uri, uri=True, isolation_level=None, cached_statements=0)

    def _stored_position(self) -> Position | None:
        try:
            if not self.query("SELECT 1 FROM sqlite_master LIMIT 1"):
                return None
            if self.query("PRAGMA application_id") != [(APPLICATION_ID,)]:
                raise StateError(
                    f"{self._path} is not a search index; it was left untouched", "move it, and search again"
                )
            stored = msgspec.json.decode(self.query("SELECT value FROM position")[0][0], type=Position)
        except Exception as error:
            if isinstance(error, IndexError) or is_damage(error):
                return None
            raise
        return stored if stored.identity == self.position.identity else None


def is_damage(error: Exception) -> bool:
    """Whether a new index would be rid of it, unlike a full disk."""
    if not isinstance(error, sqlite3.Error):
        return isinstance(error, ZstdError | msgspec.DecodeError | UnicodeDecodeError)
    damage = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF in damage


def _marks(count: int) -> str:
    return ", ".join("?" * count)

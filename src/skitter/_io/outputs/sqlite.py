"""A table in a SQLite file, named after the kind of row."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from skitter._io.outputs.columns import Column, column_of
from skitter._io.outputs.paths import STATE_APPLICATION_ID
from skitter._io.outputs.table import Table, quoted
from skitter._io.outputs.values import to_text
from skitter._model.delivery import Bookmark, Destination, Record
from skitter._model.errors import OutputError, OutputUnavailableError
from skitter._model.text import printable

# A column with no type keeps each of the user's values as it is.
_TYPES = {Column.EMPTY: "", Column.BOOLEAN: "INTEGER", Column.INTEGER: "INTEGER", Column.FLOAT: "REAL"}
_AS_TEXT = (Column.TEXT, Column.STRINGS, Column.JSON)


class SqliteTable:
    def __init__(self, destination: Destination, name: str) -> None:
        self._path = destination.target
        self._place = printable(self._path)
        # SQLite ignores the case of ASCII letters alone, as bytes.lower does.
        self.table = Table(destination, name, fold=lambda column: column.encode().lower())
        self._name, self._key = quoted(name), quoted(self.table.key)
        self._connection: sqlite3.Connection | None = None

    def open(self, bookmark: Bookmark | None) -> bool:
        with self._transaction() as db:
            if db.execute("PRAGMA application_id").fetchone()[0] == STATE_APPLICATION_ID:
                raise OutputError(f"{self._place} is a crawl's state", "give the output a file of its own")
            db.execute(f"CREATE TABLE IF NOT EXISTS {self._name} ({self._key} TEXT PRIMARY KEY NOT NULL)")
            try:
                db.execute(f"EXPLAIN {self._insert([])} DO NOTHING", [""]).fetchall()
            except sqlite3.OperationalError:
                raise self.table.misshapen(self._place, "name another table with ?table=NAME") from None
            self.table.found = self._columns(db)
            self._add_columns(db, self.table.declared)
            find = f"SELECT 1 FROM {self._name} WHERE {self._key} = ?"
            return self.table.resume(bookmark, lambda key: bool(db.execute(find, [key]).fetchall()))

    def write(self, records: Sequence[Record]) -> Bookmark:
        with self.locked():
            self.upsert(records)
        return self.table.mark()

    @contextmanager
    def locked(self) -> Iterator[None]:
        self._refuse_deleted()
        with self._transaction() as db:
            self._columns(db)
            yield

    def upsert(self, records: Sequence[Record]) -> None:
        db, rows = self._connection, self.table.rows(records)
        assert db is not None
        columns = self._add_columns(db, {field: None for row in rows.values() for field in row})
        names = [quoted(name) for name in columns.values()]
        updates = ", ".join(f"{name} = excluded.{name}" for name in names or [self._key])
        db.executemany(
            f"{self._insert(names)} DO UPDATE SET {updates}",
            ([key, *(_cell(row.get(field)) for field in columns)] for key, row in rows.items()),
        )

    def query(self, sql: str, *values: Any) -> list[Any]:
        assert self._connection is not None
        return self._connection.execute(sql, values).fetchall()

    def qualified(self, name: str) -> str:
        return quoted(name)

    def ledger_name(self) -> str:
        return self.table.name.encode().lower().decode()

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()
            self._refuse_deleted()

    def _refuse_deleted(self) -> None:
        if not os.path.exists(self._path):
            raise OutputUnavailableError(f"{self._place} was deleted")

    def _insert(self, names: Sequence[str]) -> str:
        listed, marks = ", ".join([self._key, *names]), "?" + ", ?" * len(names)
        return f"INSERT INTO {self._name} ({listed}) VALUES ({marks}) ON CONFLICT ({self._key})"

    def _columns(self, db: sqlite3.Connection) -> set[str]:
        existing = {
            name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", [self.table.name])
        }
        if not existing:
            raise OutputUnavailableError(
                f"the table {printable(self.table.name)} in {self._place} was dropped"
            )
        return existing

    def _add_columns(self, db: sqlite3.Connection, fields: Iterable[str]) -> dict[str, str]:
        existing = self._columns(db)
        columns = self.table.column_names(fields, existing)
        for field, name in columns.items():
            if name not in existing:
                declared = _TYPES.get(self.table.declared.get(field, Column.EMPTY), "TEXT")
                db.execute(f"ALTER TABLE {self._name} ADD COLUMN {quoted(name)} {declared}")
        return columns

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            if self._connection is None:
                self._connection = sqlite3.connect(self._path, isolation_level=None)
            with self._connection as db:
                db.execute("BEGIN IMMEDIATE")
                yield db
        except sqlite3.Error as error:
            message = f"cannot write {self._place}: {printable(str(error))}"
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_READONLY_DBMOVED")):
                raise OutputUnavailableError(message) from None
            raise OutputError(message, "fix that or choose another path, then run the same command") from None


def _cell(value: object) -> object:
    return to_text(value) if not isinstance(value, str) and column_of(value) in _AS_TEXT else value

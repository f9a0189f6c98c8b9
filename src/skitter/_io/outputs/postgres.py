"""A PostgreSQL table. Each batch is copied to a temporary table and merged, in one transaction."""

from __future__ import annotations

import os
import re
import socket
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

from skitter._io.clients import ANSWER_SECONDS, CONNECT_SECONDS, refused, unavailable
from skitter._io.outputs.columns import EXACT_IN_A_FLOAT, Column, fit, learn_columns, widest
from skitter._io.outputs.table import MAX_NAME_BYTES, Table, quoted
from skitter._model.delivery import Bookmark, Destination, Record
from skitter._model.errors import import_extra
from skitter._model.server_urls import POSTGRES_REFUSALS, bad_url, take_option

_TYPES = {
    Column.TEXT: "text",
    Column.BOOLEAN: "boolean",
    Column.INTEGER: "bigint",
    Column.FLOAT: "double precision",
    Column.JSON: "jsonb",
}
_COLUMNS = {name: column for column, name in _TYPES.items()}
_TYPES |= {Column.EMPTY: "text", Column.LONG: "bigint", Column.STRINGS: "jsonb"}
# Connection faults, deadlocks, too many connections, locks, shutdowns, a standby, a table dropped just now.
_PASSING = ("08", "40", "53300", "55P03", "57", "25006", "42P01")
_STATEMENT_SECONDS = 300
_NAME_OR_MARK = re.compile(r'"[^"]*"|\?')


class PostgresTable:
    def __init__(self, destination: Destination) -> None:
        self._psycopg = import_extra("psycopg", "postgres", "PostgreSQL output")
        self._url = destination.target
        address, name = take_option(self._url, "table", destination.kind)
        self._schema, _, table = name.rpartition(".")
        if not 0 < len(table.encode()) <= MAX_NAME_BYTES:
            raise bad_url(self._url, f"a table's name has 1 to {MAX_NAME_BYTES} bytes", "postgresql")
        try:
            given = self._psycopg.conninfo.conninfo_to_dict(address)
        except (self._psycopg.Error, UnicodeError) as error:
            raise bad_url(self._url, error, "postgresql") from None
        self._options = {
            "application_name": "skitter",
            "connect_timeout": CONNECT_SECONDS,
            "tcp_user_timeout": ANSWER_SECONDS * 1000,
            "keepalives_idle": ANSWER_SECONDS,
            **given,
            "client_encoding": "UTF8",
        }
        self.table = Table(destination, table, fold=str)
        self._key = quoted(self.table.key)
        self._db: Any = None

    def open(self, bookmark: Bookmark | None) -> bool:
        try:
            # A raw cursor takes $1 for a parameter, so a % in a field's name is harmless.
            self._db = self._psycopg.connect(
                autocommit=True,
                prepare_threshold=None,
                cursor_factory=self._psycopg.RawCursor,
                **self._options,
            )
        except self._psycopg.Error as error:
            if POSTGRES_REFUSALS.search(str(error)) or not isinstance(error, self._psycopg.OperationalError):
                raise refused(self._url, error, "check the user, password, database and options") from None
            raise unavailable(self._url, error) from None
        with self._transaction():
            self._schema = self._schema or self._default_schema()
            self._name = self.qualified(self.table.name)
            self._lock()
            self._create()
            self.table.found = self._columns()
            self._prepare_columns({f: held for f, held in self.table.declared.items() if f != self.table.key})
            return self.table.resume(bookmark, lambda key: self._any(f"{self._key} = $1", key))

    def write(self, records: Sequence[Record]) -> Bookmark:
        with self.locked():
            self.upsert(records)
        return self.table.mark()

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self._transaction():
            self._lock()
            yield

    def upsert(self, records: Sequence[Record]) -> None:
        rows = self.table.rows(records)
        wanted: dict[str, Column] = {}
        learn_columns(wanted, rows.values())
        columns = self._prepare_columns(wanted)
        names = [self._key, *map(quoted, columns.values())]
        listed = ", ".join(names)
        self._db.execute(
            f"CREATE TEMP TABLE skitter_batch ON COMMIT DROP AS SELECT {listed} FROM {self._name} LIMIT 0"
        )
        with self._db.cursor().copy("COPY skitter_batch FROM STDIN") as copy:
            for key, row in rows.items():
                copy.write_row([key, *(fit(row.get(field), Column.TEXT) for field in columns)])
        same = f"old.{self._key} = new.{self._key}"
        updates = ", ".join(f"{name} = new.{name}" for name in names)
        self._db.execute(f"UPDATE {self._name} old SET {updates} FROM skitter_batch new WHERE {same}")
        self._db.execute(
            f"INSERT INTO {self._name} ({listed}) SELECT * FROM skitter_batch new"
            f" WHERE NOT EXISTS (SELECT FROM {self._name} old WHERE {same})"
        )

    def query(self, sql: str, *values: Any) -> list[Any]:
        numbers = count(1)
        numbered = _NAME_OR_MARK.sub(lambda found: f"${next(numbers)}" if found[0] == "?" else found[0], sql)
        cursor = self._db.execute(numbered, values)
        return cursor.fetchall() if cursor.description else []

    def qualified(self, name: str) -> str:
        return f"{quoted(self._schema)}.{quoted(name)}"

    def ledger_name(self) -> str:
        # The schema's synced tables share one ledger, which only one of them may create.
        self._db.execute("SELECT pg_advisory_xact_lock(hashtextextended($1, 1))", [self._schema])
        return self.table.name

    def close(self) -> None:
        db, self._db = self._db, None
        if db is not None:
            db.close()

    def _default_schema(self) -> str:
        # For a user named skitter, the search path starts at the schema that holds crawl states.
        schemas = self._db.execute("SELECT current_schemas(false)::text[]").fetchone()[0]
        return next((name for name in schemas if not name.startswith("skitter")), "public")

    def _lock(self) -> None:
        """Crawls that share a table take turns, so that neither creates what the other just did."""
        self._db.execute("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", [self._name])

    def _create(self) -> None:
        if self._db.execute("SELECT to_regclass($1)", [self._name]).fetchone()[0] is None:
            # A primary key's B-tree refuses a URL of some 2,700 bytes. A hash index takes any.
            unique = ", EXCLUDE USING hash (url WITH =)" if self.table.key == "url" else " PRIMARY KEY"
            self._db.execute(f"CREATE TABLE {self._name} ({self._key} text NOT NULL{unique})")
            if self.table.key == "url":
                # Without a primary key, logical replication would forbid updates.
                self._db.execute(f"ALTER TABLE {self._name} REPLICA IDENTITY FULL")
        keyed = self._db.execute(
            "SELECT 1 FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]"
            " WHERE indrelid = to_regclass($1) AND attname = $2 AND indnkeyatts = 1"
            " AND (indisunique OR indisexclusion)",
            [self._name, self.table.key],
        )
        if not keyed.fetchone():
            raise self.table.misshapen("the database", "name another table with ?table=NAME")

    def _columns(self) -> dict[str, str]:
        listing = self._db.execute(
            "SELECT attname, format_type(atttypid, NULL) FROM pg_attribute"
            " WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped",
            [self._name],
        )
        return dict(listing.fetchall())

    def _prepare_columns(self, wanted: Mapping[str, Column]) -> dict[str, str]:
        """Add and widen columns until they can hold these fields, and return each field's column."""
        existing = self._columns()
        columns = self.table.column_names(wanted, existing)
        changes = []
        for field, name in columns.items():
            column = quoted(name)
            if name not in existing:
                changes.append(f"ADD COLUMN {column} {_TYPES[wanted[field]]}")
            elif not self.table.typed and existing[name] in _COLUMNS:
                needed = _TYPES[self._widen(column, _COLUMNS[existing[name]], wanted[field])]
                if needed != existing[name]:
                    changes.append(f"ALTER COLUMN {column} TYPE {needed} USING {column}::{needed}")
        if changes:
            self._db.execute(f"ALTER TABLE {self._name} {', '.join(changes)}")
        return columns

    def _widen(self, column: str, held: Column, wanted: Column) -> Column:
        if wanted in (held, Column.EMPTY):
            return held
        if held is Column.TEXT and not self._any(f"{column} IS NOT NULL"):
            return wanted
        rounded = f"{column} NOT BETWEEN -{EXACT_IN_A_FLOAT} AND {EXACT_IN_A_FLOAT}"
        if held is Column.INTEGER and wanted is Column.FLOAT and self._any(rounded):
            return Column.TEXT
        return widest(held, wanted)

    def _any(self, condition: str, *values: str) -> bool:
        return bool(
            self._db.execute(f"SELECT 1 FROM {self._name} WHERE {condition} LIMIT 1", values).fetchone()
        )

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with _disconnect_after(self._db.fileno(), _STATEMENT_SECONDS), self._db.transaction():
                self._db.execute(f"SET LOCAL lock_timeout = '{ANSWER_SECONDS}s'")
                yield
        except self._psycopg.Error as error:
            cause = error.diag.message_primary or error
            lost = error.sqlstate is None and isinstance(error, self._psycopg.OperationalError)
            if lost or (error.sqlstate or "").startswith(_PASSING):
                raise unavailable(self._url, cause) from None
            raise refused(self._url, cause, "fix that, or name another table with ?table=NAME") from None


@contextmanager
def _disconnect_after(descriptor: int, seconds: float) -> Iterator[None]:
    """libpq waits for ever on a frozen server whose machine still answers."""
    with socket.socket(fileno=os.dup(descriptor)) as twin:

        def hang_up() -> None:
            with suppress(OSError):
                twin.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(seconds, hang_up)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

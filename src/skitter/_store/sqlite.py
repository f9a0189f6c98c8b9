"""A state in one SQLite file."""

from __future__ import annotations

import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from functools import lru_cache, partial
from itertools import chain
from typing import Any

from skitter._model.errors import StateError, UsageError
from skitter._store import schema
from skitter._store.checkpoints import USUAL_LOG, Checkpoints
from skitter._store.database import Access, Answer, Rows, column_names
from skitter._store.lock import WriterLock
from skitter._store.prefetch import Prefetch

APPLICATION_ID = 0x534B4954
# The search index beside a state.
SEARCH_SUFFIX = "-search"
OLDEST_SQLITE = (3, 34)

# One statement carries many rows, because every statement gives up the GIL and must win it back.
_MOST_ROWS = 256


class SQLite:
    shared = False

    def __init__(self, path: str, access: Access, *, fresh: bool = False) -> None:
        self.label = path
        self._path = os.path.realpath(path)
        self._access = access
        self._is_writer = access not in (Access.READ, Access.SHARE)
        self._parent = os.getppid()
        self._checkpoints = Checkpoints(self._path, self.query, lambda: self._connect("mode=rw"))
        self._prefetch = Prefetch(lambda: self._connect("mode=ro"))
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise StateError(
                f"SQLite {sqlite3.sqlite_version} is too old: Skitter needs 3.34 or later",
                "use a Python with a newer one",
            )
        # libpq's other way to name a database can hold a password, which must not become a file's name.
        if "://" in path or re.search(r"(?:^|\s)(?:host|dbname|password)=", path):
            raise UsageError("--state takes a file or a postgresql:// URL")
        if os.path.exists(path) and not os.path.isfile(path):
            raise StateError(f"{path} is not a file", "give --state the name of a file")
        if access is not Access.CREATE and not os.path.exists(path):
            raise UsageError(f"there is no crawl at {path}", "start one with: skitter crawl URL")
        self._lock = WriterLock(self._path, path) if access in (Access.WRITE, Access.CREATE) else None
        try:
            self._open(fresh)
        except BaseException as error:
            self.close()
            if isinstance(error, sqlite3.Error | OSError):
                raise self._as_state_error(error) from None
            raise

    def _open(self, fresh: bool) -> None:
        self._refuse_other_files()
        if fresh:
            for suffix in (SEARCH_SUFFIX, "-wal", "-shm", ""):
                with suppress(FileNotFoundError):
                    os.remove(self._path + suffix)
        folder_is_read_only = not os.access(os.path.dirname(self._path), os.W_OK)
        is_immutable = (
            self._access is Access.READ and folder_is_read_only and not os.path.exists(self._path + "-wal")
        )
        self._connection = self._connect("immutable=1" if is_immutable else "mode=rwc")
        if not self.query("SELECT 1 FROM sqlite_master LIMIT 1"):
            self._create()
        self.format: int = self.query("PRAGMA user_version")[0][0]
        schema.refuse_newer(self.label, self.format)
        if schema.must_migrate(self.format, self._access):
            self._migrate()
        if self._access is not Access.READ:
            self.query("PRAGMA journal_mode = WAL")
            # In WAL mode this survives any crash of ours; a power cut may undo the last commits, whole.
            self.execute("PRAGMA synchronous = NORMAL")
            self.query(f"PRAGMA journal_size_limit = {USUAL_LOG}")
            self.query("PRAGMA wal_autocheckpoint = 0")
        if self._is_writer:
            self.execute("PRAGMA cache_size = -32000")

    def _migrate(self) -> None:
        # The release that wrote it may still be crawling.
        self._lock = self._lock or WriterLock(self._path, self.label)
        with self.transaction():
            schema.migrate(self, self.query("PRAGMA user_version")[0][0])
            self.execute(f"PRAGMA user_version = {schema.FORMAT}")
        self.format = schema.FORMAT
        if not self._is_writer:
            self._lock.release()

    def _connect(self, options: str) -> sqlite3.Connection:
        escaped = self._path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
        return sqlite3.connect(
            f"file:{escaped}?{options}",
            uri=True,
            timeout=60,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=256,
        )

    def _refuse_other_files(self) -> None:
        """Read through SQLite: closing a descriptor of our own would drop this process's locks on the file."""
        if not os.path.exists(self._path) or not os.path.getsize(self._path):
            return
        with closing(self._connect("immutable=1")) as peek:
            try:
                # During a checkpoint the header may count more pages than the file has. This reads it anyway.
                peek.execute("PRAGMA writable_schema = ON")
                ours = peek.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_NOTADB:
                    raise
                ours = False
        if not ours:
            raise StateError(
                f"{self.label} is not a Skitter state; it was left untouched", "choose another --state"
            )

    def _create(self) -> None:
        if self._access is not Access.CREATE:
            raise UsageError(f"there is no crawl at {self.label}", "start one with: skitter crawl URL")
        self.execute("PRAGMA synchronous = OFF")
        with self.transaction():
            self.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            self.execute(f"PRAGMA user_version = {schema.FORMAT}")
            schema.create(self)

    def _as_state_error(self, error: sqlite3.Error | OSError) -> StateError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            hint = "free some space and run the same command; all that was committed is safe"
            return StateError(f"cannot write {self.label}: {error}; the disk may be full", hint)
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "no such" in str(error):
            hint = "restore a copy, try sqlite3's .recover, or start over with --fresh"
            return StateError(f"{self.label} is damaged: {error}", hint)
        return StateError(f"cannot use {self.label}: {getattr(error, 'strerror', None) or error}")

    def query(self, sql: str, *values: Any) -> list[Any]:
        return self._run(sql, values)[1]

    def execute(self, sql: str, *values: Any) -> int:
        return self._run(sql, values)[0]

    def send(self, sql: str, *values: Any) -> Answer:
        return self._run(sql, values)[1].copy

    def _run(self, sql: str, values: Sequence[Any]) -> tuple[int, list[Any]]:
        try:
            cursor = self._connection.execute(sql, values)
            return cursor.rowcount, cursor.fetchall()
        except sqlite3.Error as error:
            raise self._as_state_error(error) from None

    def stream(self, sql: str) -> Iterator[Any]:
        try:
            yield from self._connection.execute(sql)
        except sqlite3.Error as error:
            raise self._as_state_error(error) from None

    def query_json(self, columns: str, sql: str, *values: Any) -> bytes:
        whole = f"SELECT CAST(json_group_array(json_array({columns})) AS BLOB) FROM ({sql})"
        return bytes(self.query(whole, *values)[0][0])

    def query_each(self, columns: str, sql: str, rows: Rows) -> list[Any]:
        found = []
        for chunk in _chunks(rows):
            found += self._run(_with_values(columns, sql, len(chunk)), [*chain.from_iterable(chunk)])[1]
        return found

    def send_each(self, columns: str, sql: str, rows: Rows) -> Answer:
        return self.query_each(columns, sql, rows).copy

    def execute_each(self, columns: str, sql: str, rows: Rows) -> None:
        self.query_each(columns, sql, rows)

    def insert(self, table: str, columns: str, rows: Rows, *, or_ignore: bool = False) -> int:
        return sum(
            self._run(_insertion(table, columns, or_ignore, len(chunk)), [*chain.from_iterable(chunk)])[0]
            for chunk in _chunks(rows)
        )

    def heads_of_queues(self, columns: str, wants: Sequence[tuple[int, int, Sequence[int]]]) -> Answer:
        # LIMIT cannot refer to the outer row, so hosts that want the same number go together.
        by_count: dict[int, tuple[list[int], list[int]]] = {}
        for host, count, held in wants:
            hosts, all_held = by_count.setdefault(count, ([], []))
            hosts.append(host)
            all_held += held
        # One list of leased ids for all hosts: a list for each would be read again for every row.
        sql = f"""SELECT json_group_array(json_array({columns.replace("u.extra", "json(u.extra)")}))
            FROM json_each(?) v CROSS JOIN urls u ON u.id IN (
                SELECT id FROM urls WHERE host = v.value AND due IS NOT NULL
                AND id NOT IN (SELECT value FROM json_each(?)) ORDER BY {schema.QUEUE_ORDER} LIMIT ?)"""
        parts = [
            self.query(sql, str(hosts), str(all_held), count)[0][0][1:-1]
            for count, (hosts, all_held) in by_count.items()
        ]
        return [(f"[{','.join(filter(None, parts))}]",)].copy

    def prefetch(self, hosts: Sequence[str]) -> None:
        self._prefetch.start(hosts)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._in_transaction("BEGIN IMMEDIATE"):
            # A new crawl may start as soon as the parent dies, but it cannot write until this transaction ends.
            if self._access is Access.DELEGATE and os.getppid() != self._parent:
                raise StateError(f"the crawl on {self.label} has ended")
            yield
        if self._is_writer:
            self._prefetch.wait()
            self._checkpoints.committed()

    def side_by_side(self) -> AbstractContextManager[None]:
        return self.transaction()

    def in_turn(self) -> AbstractContextManager[None]:
        return nullcontext()

    def flush(self) -> None:
        """Every statement has run by the time that it returns."""

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self._in_transaction("BEGIN"):
            yield

    @contextmanager
    def _in_transaction(self, begin: str) -> Iterator[None]:
        self.execute(begin)
        try:
            yield
            self.execute("COMMIT")
        except BaseException:
            with suppress(sqlite3.Error):
                self._connection.rollback()
            raise

    def now(self) -> float:
        return time.time()

    def size(self) -> int:
        return int(self.query("PRAGMA page_count")[0][0] * self.query("PRAGMA page_size")[0][0])

    def make_durable(self) -> None:
        self.execute("PRAGMA synchronous = FULL")

    def finish_upkeep(self) -> None:
        self._checkpoints.wait()

    def delegate(self) -> Callable[[], SQLite]:
        return partial(_connect_for_parent, self._path, self.label, self.query("PRAGMA synchronous")[0][0])

    def close(self) -> None:
        self._prefetch.wait()
        self._checkpoints.wait()
        if hasattr(self, "_connection"):
            self._connection.close()
        if self._lock:
            self._lock.release()


def _connect_for_parent(path: str, label: str, synchronous: int) -> SQLite:
    db = SQLite(path, Access.DELEGATE)
    db.label = label
    # Without an adapter, the driver raises and drops an exception for each such value. This process is our own.
    sqlite3.register_adapter(bytes, bytes.__bytes__)
    sqlite3.register_adapter(type(None), {None: None}.get)
    db.execute(f"PRAGMA synchronous = {synchronous:d}")
    return db


def _chunks(rows: Rows) -> Iterator[Rows]:
    """Sizes are powers of two, so that few distinct statements are ever prepared."""
    start = 0
    while start < len(rows):
        size = min(_MOST_ROWS, 1 << (len(rows) - start).bit_length() - 1)
        yield rows[start : start + size]
        start += size


def _placeholders(columns: str, rows: int) -> str:
    return ",".join([f"({','.join('?' * (columns.count(',') + 1))})"] * rows)


@lru_cache(maxsize=512)
def _with_values(columns: str, sql: str, rows: int) -> str:
    return f"WITH v({column_names(columns)}) AS (VALUES {_placeholders(columns, rows)}) {sql}"


@lru_cache(maxsize=512)
def _insertion(table: str, columns: str, or_ignore: bool, rows: int) -> str:
    # OR FAIL spares SQLite a statement journal; the transaction is rolled back whole on any error.
    verb = "INSERT OR IGNORE" if or_ignore else "INSERT OR FAIL"
    return f"{verb} INTO {table} ({column_names(columns)}) VALUES {_placeholders(columns, rows)}"

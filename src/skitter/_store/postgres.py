"""A state in a PostgreSQL schema, which many workers share."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache, partial
from typing import Any

import msgspec

from skitter._model.errors import StateError, UsageError, import_extra
from skitter._model.server_urls import POSTGRES_REFUSALS, bad_url, check_credentials
from skitter._model.text import redact
from skitter._store import postgres_schema, schema
from skitter._store.database import Access, Answer, ReadOnlyError, Rows, StateUnavailableError, column_names
from skitter._store.outbox import Outbox
from skitter._store.postgres_schema import LOGS

# Well under the 256 MB that a jsonb value can hold.
_LARGEST_JSON = 100_000_000
# Connection faults, deadlocks, shutdowns, and a server that is read-only during a fail-over.
_PASSING = ("08", "40", "57", "25006")
_NO_RIGHTS = "the user needs CREATE on the database, or to own the schema {}"
# Every join here is a few rows against an index, and every scan follows an index. The statistics of a new table
# suggest otherwise, so other plans are turned off, and none is cached from when the table was small.
_PLANNER_SETTINGS = "SET plan_cache_mode = force_custom_plan; SET jit = off" + "".join(
    f"; SET enable_{step} = off" for step in ("seqscan", "bitmapscan", "sort", "hashjoin", "mergejoin")
)
_LOOK_UP = re.compile(r"FROM v CROSS JOIN (\w+) (\w+)\s+(WHERE .*)", re.DOTALL)


class Postgres:
    shared = True

    def __init__(self, url: str, name: str, access: Access, *, fresh: bool, lease: float) -> None:
        self._psycopg = import_extra("psycopg", "postgres", "a PostgreSQL state")
        if not re.fullmatch(r"[\w.-]{1,50}", name, re.ASCII):
            raise UsageError("--name takes up to 50 letters, digits, dots, dashes and underscores")
        check_credentials(url)
        self.label = redact(url) + ("" if name == "default" else f" (crawl {name})")
        self.schema = f"skitter_{name}"
        self._connect_again = partial(Postgres, url, name, Access.DELEGATE, fresh=False, lease=lease)
        self._is_durable = False
        self._beside: Postgres | None = None
        self._connection = self._connect(url, lease)
        self._outbox = Outbox(self._psycopg.ClientCursor(self._connection), self._as_state_errors)
        try:
            # A worker that freezes in the middle of a commit must not hold up the others for long.
            idle_timeout = 0 if access is Access.READ else max(2000, round(lease * 500))
            is_writer = access not in (Access.READ, Access.SHARE)
            with self._as_state_errors():
                self._connection.execute(
                    f"""SET search_path = "{self.schema}"; SET client_min_messages = warning;
                    SET default_transaction_isolation = 'read committed'; SET extra_float_digits = 3;
                    SET idle_in_transaction_session_timeout = {idle_timeout};
                    SET tcp_keepalives_idle = {math.ceil(lease)}; SET tcp_keepalives_interval = 2;
                    SET tcp_user_timeout = {idle_timeout}; SET skitter.writer = '{is_writer}';
                    {_PLANNER_SETTINGS}"""
                )
            if access in (Access.WRITE, Access.CREATE) and self.query("SHOW transaction_read_only") == [
                ("on",)
            ]:
                raise ReadOnlyError(f"{self.label} is read-only", "if it is a standby, name the primary")
            self.format = postgres_schema.prepare(self, access, fresh)
        except BaseException:
            self.close()
            raise

    def _connect(self, url: str, lease: float) -> Any:
        try:
            given = self._psycopg.conninfo.conninfo_to_dict(url)
            options = {
                "connect_timeout": 5,
                "keepalives_idle": max(1, round(lease / 3)),
                "keepalives_interval": 2,
                "tcp_user_timeout": round(max(lease, 10) * 1000),
                "fallback_application_name": "skitter",
                **given,
                "client_encoding": "utf8",
            }
            return self._psycopg.connect(autocommit=True, **options)
        except (self._psycopg.ProgrammingError, UnicodeError) as error:
            raise bad_url(url, error, "postgresql") from None
        except self._psycopg.Error as error:
            # libpq's preamble repeats the address.
            cause = redact(str(error)).partition("\n")[0].rpartition(" failed: ")[2].removeprefix("FATAL:  ")
            message = f"cannot reach {self.label}: {cause}"
            if not POSTGRES_REFUSALS.search(cause):
                raise StateUnavailableError(message, "check the address, and that the server runs") from None
            if cause.startswith("database ") and cause.endswith("does not exist"):
                raise StateError(message, "create it with createdb; Skitter makes only its tables") from None
            raise StateError(message, "check the user, password and options") from None

    @contextmanager
    def _as_state_errors(self) -> Iterator[None]:
        try:
            yield
        except self._psycopg.Error as error:
            cause = redact(str(error)).partition("\n")[0]
            is_transient = self._connection.closed or (error.sqlstate or "").startswith(_PASSING)
            hint = _NO_RIGHTS.format(self.schema) if error.sqlstate == "42501" else None
            hint = (
                "a seed is too long for PostgreSQL; keep this crawl in SQLite"
                if "index row" in cause
                else hint
            )
            raise (StateUnavailableError if is_transient else StateError)(
                f"{self.label}: {cause}", hint
            ) from None

    def query(self, sql: str, *values: Any) -> list[Any]:
        if self._outbox.is_in_use:
            return self.send(sql, *values)()
        with self._as_state_errors():
            return list(self._connection.execute(_with_placeholders(sql), values, binary=True).fetchall())

    def execute(self, sql: str, *values: Any) -> int:
        self.flush()
        with self._as_state_errors():
            return int(self._connection.execute(_with_placeholders(sql), values).rowcount)

    def send(self, sql: str, *values: Any) -> Answer:
        with self._as_state_errors():
            return self._outbox.add(_with_placeholders(sql), values)

    def flush(self) -> None:
        self._outbox.flush()

    def stream(self, sql: str) -> Iterator[Any]:
        with self._as_state_errors(), self._connection.cursor("rows", binary=True) as cursor:
            yield from cursor.execute(sql)

    def query_json(self, columns: str, sql: str, *values: Any) -> bytes:
        columns = columns.replace("json_object", "json_build_object")
        whole = f"SELECT coalesce(json_agg(json_build_array({columns})), '[]')::text FROM ({sql}) r"
        return bytes(self.query(whole, *values)[0][0].encode())

    def query_each(self, columns: str, sql: str, rows: Rows) -> list[Any]:
        return self.query(_with_rows(columns, sql), _json(rows)) if rows else []

    def send_each(self, columns: str, sql: str, rows: Rows) -> Answer:
        return self.send(_with_rows(columns, sql), _json(rows)) if rows else list

    def execute_each(self, columns: str, sql: str, rows: Rows) -> None:
        self.send_each(columns, sql, rows)
        if not self._outbox.is_open:
            self.flush()

    def insert(self, table: str, columns: str, rows: Rows, *, or_ignore: bool = False) -> int:
        if not rows:
            return 0
        target = f"{LOGS.get(table, table)} ({column_names(columns)})"
        if or_ignore:
            sql = f"INSERT INTO {target} SELECT * FROM v ON CONFLICT DO NOTHING RETURNING 1"
            return len(self.query_each(columns, sql, rows))
        # COPY is quicker, but costs a round trip of its own.
        if self._outbox.is_open and len(values := _json(rows)) < _LARGEST_JSON:
            self.send(_with_rows(columns, f"INSERT INTO {target} SELECT * FROM v"), values)
            return len(rows)
        self.flush()
        with (
            self._as_state_errors(),
            self._connection.cursor().copy(f"COPY {target} FROM STDIN (FORMAT BINARY)") as copy,
        ):
            copy.set_types([schema.POSTGRES_TYPES[column.split()[1]] for column in columns.split(",")])
            for row in rows:
                copy.write_row(row)
        return len(rows)

    def heads_of_queues(self, columns: str, wants: Sequence[tuple[int, int, Sequence[int]]]) -> Answer:
        row = columns.replace("u.extra", "u.extra::json")
        sql = f"""SELECT coalesce(json_agg(json_build_array({row})), '[]')::text FROM v CROSS JOIN LATERAL (
            SELECT * FROM urls WHERE host = v.host AND due IS NOT NULL
            AND id NOT IN (SELECT jsonb_array_elements_text(v.held::jsonb)::int8)
            ORDER BY {schema.QUEUE_ORDER} LIMIT v.wanted) u"""
        return self.send_each("host INTEGER, wanted INTEGER, held TEXT", sql, wants)

    def prefetch(self, hosts: Sequence[str]) -> None:
        """Other workers' statements keep the server's disk busy meanwhile."""

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.plain_transaction():
            self.send(f"SELECT pg_advisory_xact_lock({self.lock_key('writing')})")
            self.query("SELECT 1 FROM crawl FOR UPDATE")
            yield

    @contextmanager
    def plain_transaction(self) -> Iterator[None]:
        self.flush()
        with self._as_state_errors(), self._connection.transaction():
            try:
                yield
                self.flush()
            finally:
                self._outbox.discard()

    @contextmanager
    def side_by_side(self) -> Iterator[None]:
        with self._outbox.transaction():
            self.send(f"SELECT pg_advisory_xact_lock_shared({self.lock_key('writing')})")
            yield

    def in_turn(self) -> AbstractContextManager[None]:
        return self._outbox.in_turn()

    def take_serial_seconds(self) -> float:
        """How long this connection has kept other workers' commits waiting, or could have, since the last call."""
        seconds, self._outbox.serial_seconds = self._outbox.serial_seconds, 0.0
        return seconds

    def lock_key(self, purpose: str) -> str:
        """The arguments that name one of this crawl's advisory locks."""
        return f"hashtext('{self.schema}'), hashtext('{purpose}')"

    def beside(self) -> Postgres:
        """A second connection, whose commits need not wait for the end of a transaction on this one."""
        if self._beside is None:
            self._beside = self._connect_again()
            self._beside.execute("SET synchronous_commit = off")
        return self._beside

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self.plain_transaction():
            self.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield

    def now(self) -> float:
        return float(self.query("SELECT extract(epoch FROM clock_timestamp())::float8")[0][0])

    def size(self) -> int:
        sql = """SELECT sum(pg_total_relation_size(c.oid))::int8 FROM pg_class c
            JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = ? AND c.relkind = 'r'"""
        return int(self.query(sql, self.schema)[0][0])

    def make_durable(self) -> None:
        self.execute("SET synchronous_commit = on")
        self._is_durable = True

    def finish_upkeep(self) -> None:
        """The server does its own."""

    def delegate(self) -> Callable[[], Postgres]:
        return partial(_connect_for_parent, self._connect_again, self._is_durable)

    def close(self) -> None:
        if self._beside:
            self._beside.close()
        self._connection.close()


def _connect_for_parent(connect: Callable[[], Postgres], is_durable: bool) -> Postgres:
    db = connect()
    if is_durable:
        db.make_durable()
    return db


def _json(rows: Rows) -> str:
    return msgspec.json.encode(rows).decode()


@lru_cache(maxsize=512)
def _with_placeholders(sql: str) -> str:
    return sql.replace("%", "%%").replace("?", "%s")


@lru_cache(maxsize=512)
def _with_rows(columns: str, sql: str) -> str:
    """Rows travel as one JSON value, which costs the worker far less than arrays do."""
    cells = []
    for index, column in enumerate(columns.split(",")):
        name, kind = column.split()[:2]
        cell = (
            f"decode(r->>{index}, 'base64')"
            if kind == "BLOB"
            else f"(r->>{index})::{schema.POSTGRES_TYPES[kind]}"
        )
        cells.append(f"{cell} AS {name}")
    # As SQLite's CROSS JOIN does, keep `v` in the outer loop. OFFSET stops the planner from undoing that.
    sql = _LOOK_UP.sub(r"FROM v CROSS JOIN LATERAL (SELECT * FROM \1 \2 \3 OFFSET 0) \2", sql)
    # The test is always true. It makes `v` look like one row, which keeps it in the outer loop of an UPDATE too.
    rows = "jsonb_array_elements(?::jsonb) r WHERE jsonb_typeof(r) = 'array'"
    return f"WITH v AS (SELECT {', '.join(cells)} FROM {rows}) {sql}"

"""A state in a PostgreSQL schema, which many workers share."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

import msgspec

from skitter._model.errors import StateError, UsageError, import_extra
from skitter._model.server_urls import POSTGRES_REFUSALS, bad_url, check_credentials
from skitter._model.text import redact
from skitter._store import schema
from skitter._store.database import Access, Rows, StateUnavailableError, column_names

_TYPES = {"INTEGER": "int8", "REAL": "float8", "TEXT": "text", "BLOB": "bytea"}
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
        self._schema = f"skitter_{name}"
        self._connect_again = partial(Postgres, url, name, Access.DELEGATE, fresh=False, lease=lease)
        self._is_durable = False
        self._connection = self._connect(url, lease)
        try:
            # A worker that freezes in the middle of a commit must not hold up the others for long.
            idle_timeout = 0 if access is Access.READ else max(2000, round(lease * 500))
            with self._as_state_errors():
                self._connection.execute(
                    f'SET search_path = "{self._schema}"; SET client_min_messages = warning;'
                    f"SET idle_in_transaction_session_timeout = {idle_timeout}; {_PLANNER_SETTINGS}"
                )
            self._prepare(access, fresh)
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

    def _prepare(self, access: Access, fresh: bool) -> None:
        if not fresh and self._version() == schema.FORMAT:
            return
        with self._as_state_errors(), self._connection.transaction():
            # Workers that start together would race to create the tables.
            self.query("SELECT pg_advisory_xact_lock(hashtext(?))", self._schema)
            version = self._version()
            if fresh and version is not None:
                self._drop()
                version = None
            if version is not None:
                schema.migrate(self, version)
            elif access is Access.CREATE:
                self._create_schema()
                schema.create(self, _translate)
                # Already compressed, so PostgreSQL need not try.
                self.execute(
                    "ALTER TABLE pages ALTER content SET STORAGE EXTERNAL, ALTER body SET STORAGE EXTERNAL"
                )
            else:
                raise UsageError(f"there is no crawl at {self.label}", self._other_crawls())

    def _create_schema(self) -> None:
        encoding = self._connection.info.parameter_status("server_encoding")
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise StateError(
                f"{self.label} is encoded in {encoding}, which cannot hold every page",
                "use a database made with createdb -E UTF8 -T template0",
            )
        # IF NOT EXISTS would still ask for the right to create, which the owner of a ready schema may lack.
        if not self.query("SELECT 1 FROM pg_namespace WHERE nspname = ?", self._schema):
            self.execute(f'CREATE SCHEMA "{self._schema}"')

    def _other_crawls(self) -> str:
        sql = """SELECT schemaname::text FROM pg_tables
            WHERE tablename = 'crawl' AND starts_with(schemaname, 'skitter_') ORDER BY 1 LIMIT 20"""
        names = ", ".join(name.removeprefix("skitter_") for (name,) in self.query(sql))
        return "start one with seeds" + (f", or pick one with --name: {names}" if names else "")

    def _version(self) -> int | None:
        sql = "SELECT tablename FROM pg_tables WHERE schemaname = ?"
        tables = {table for (table,) in self.query(sql, self._schema)}
        if not tables:
            return None
        if not {"crawl", "urls"} <= tables:
            raise StateError(f"schema {self._schema} is not a Skitter state; it was left untouched")
        version = int(self.query("SELECT format FROM crawl")[0][0])
        schema.refuse_newer(self.label, version)
        return version

    def _drop(self) -> None:
        if self.query("SELECT 1 FROM workers WHERE expires_at > ?", self.now()):
            raise StateError(f"workers are running on {self.label}", "stop them before --fresh")
        self.execute(f"DROP TABLE {', '.join(schema.TABLES)}")

    @contextmanager
    def _as_state_errors(self) -> Iterator[None]:
        try:
            yield
        except self._psycopg.Error as error:
            cause = redact(str(error)).partition("\n")[0]
            is_transient = self._connection.closed or (error.sqlstate or "")[:2] in ("08", "40", "57")
            hint = _NO_RIGHTS.format(self._schema) if error.sqlstate == "42501" else None
            raise (StateUnavailableError if is_transient else StateError)(
                f"{self.label}: {cause}", hint
            ) from None

    def query(self, sql: str, *values: Any) -> list[Any]:
        with self._as_state_errors():
            return list(self._connection.execute(_with_placeholders(sql), values, binary=True).fetchall())

    def execute(self, sql: str, *values: Any) -> int:
        with self._as_state_errors():
            return int(self._connection.execute(_with_placeholders(sql), values).rowcount)

    def stream(self, sql: str) -> Iterator[Any]:
        with self._as_state_errors(), self._connection.cursor("rows", binary=True) as cursor:
            yield from cursor.execute(sql)

    def query_json(self, columns: str, sql: str, *values: Any) -> bytes:
        columns = columns.replace("json_object", "json_build_object")
        whole = f"SELECT coalesce(json_agg(json_build_array({columns})), '[]')::text FROM ({sql}) r"
        return bytes(self.query(whole, *values)[0][0].encode())

    def query_each(self, columns: str, sql: str, rows: Rows) -> list[Any]:
        return self.query(_with_rows(columns, sql), _json(rows)) if rows else []

    def execute_each(self, columns: str, sql: str, rows: Rows) -> None:
        if rows:
            self.execute(_with_rows(columns, sql), _json(rows))

    def insert(self, table: str, columns: str, rows: Rows, *, or_ignore: bool = False) -> int:
        if not rows:
            return 0
        target = f"{table} ({column_names(columns)})"
        if or_ignore:
            sql = f"INSERT INTO {target} SELECT * FROM v ON CONFLICT DO NOTHING"
            return self.execute(_with_rows(columns, sql), _json(rows))
        with (
            self._as_state_errors(),
            self._connection.cursor().copy(f"COPY {target} FROM STDIN (FORMAT BINARY)") as copy,
        ):
            copy.set_types([_TYPES[column.split()[1]] for column in columns.split(",")])
            for row in rows:
                copy.write_row(row)
        return len(rows)

    def heads_of_queues(self, columns: str, wants: Sequence[tuple[int, int, Sequence[int]]]) -> bytes:
        row = columns.replace("u.extra", "u.extra::json")
        sql = f"""SELECT coalesce(json_agg(json_build_array({row})), '[]')::text FROM v CROSS JOIN LATERAL (
            SELECT * FROM urls WHERE host = v.host AND due IS NOT NULL
            AND id NOT IN (SELECT jsonb_array_elements_text(v.held::jsonb)::int8)
            ORDER BY {schema.QUEUE_ORDER} LIMIT v.wanted) u"""
        found = self.query_each("host INTEGER, wanted INTEGER, held TEXT", sql, wants)
        return bytes(found[0][0].encode()) if found else b"[]"

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._as_state_errors(), self._connection.transaction():
            self.query("SELECT 1 FROM crawl FOR UPDATE")
            yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self._as_state_errors(), self._connection.transaction():
            self.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield

    def now(self) -> float:
        return float(self.query("SELECT extract(epoch FROM clock_timestamp())::float8")[0][0])

    def size(self) -> int:
        sql = """SELECT sum(pg_total_relation_size(c.oid))::int8 FROM pg_class c
            JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = ? AND c.relkind = 'r'"""
        return int(self.query(sql, self._schema)[0][0])

    def make_durable(self) -> None:
        self.execute("SET synchronous_commit = on")
        self._is_durable = True

    def delegate(self) -> Callable[[], Postgres]:
        return partial(_connect_for_parent, self._connect_again, self._is_durable)

    def close(self) -> None:
        self._connection.close()


def _connect_for_parent(connect: Callable[[], Postgres], is_durable: bool) -> Postgres:
    db = connect()
    if is_durable:
        db.make_durable()
    return db


def _translate(columns: str) -> str:
    return re.sub(r"\b(INTEGER|REAL|BLOB)\b", lambda match: _TYPES[match[0]], columns)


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
        cell = f"decode(r->>{index}, 'base64')" if kind == "BLOB" else f"(r->>{index})::{_TYPES[kind]}"
        cells.append(f"{cell} AS {name}")
    # As SQLite's CROSS JOIN does, keep `v` in the outer loop. OFFSET stops the planner from undoing that.
    sql = _LOOK_UP.sub(r"FROM v CROSS JOIN LATERAL (SELECT * FROM \1 \2 \3 OFFSET 0) \2", sql)
    # The test is always true. It makes `v` look like one row, which keeps it in the outer loop of an UPDATE too.
    rows = "jsonb_array_elements(?::jsonb) r WHERE jsonb_typeof(r) = 'array'"
    return f"WITH v AS (SELECT {', '.join(cells)} FROM {rows}) {sql}"

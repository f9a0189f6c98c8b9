"""Making, migrating and dropping a crawl's schema in PostgreSQL."""

from __future__ import annotations

import logging
import time
from contextlib import AbstractContextManager
from itertools import count
from typing import Protocol

from skitter._model.errors import StateError, UsageError
from skitter._store import schema
from skitter._store.database import Access, Database
from skitter._store.outbox import CLOCK

log = logging.getLogger("skitter")

# Each log is a view, over the table beside it, that ends before the first commit that is still under way.
LOGS = {"pages": "page_rows", "items": "item_rows", "changes": "change_rows"}
# A reservation counts while its transaction runs, as the reader's own snapshot sees that. One that a dead
# worker leaves therefore holds nothing back.
UNDER_WAY = "xid IN (SELECT txid_snapshot_xip(txid_current_snapshot()))"
# A standby's snapshot lists no transaction, so there a reservation counts until its commit has cleared it.
_UNDER_WAY_ANYWHERE = f"""CASE WHEN NOT pg_is_in_recovery() THEN {UNDER_WAY}
    WHEN xid >= txid_snapshot_xmin(txid_current_snapshot()) AND xid < txid_snapshot_xmax(txid_current_snapshot())
    THEN txid_status(xid) <> 'aborted' END"""
_NO_LIMIT = 1 << 62
_RESERVATIONS = """CREATE TABLE reservations (backend int PRIMARY KEY, xid int8 NOT NULL, budget int8 NOT NULL,
    page int8 NOT NULL, pages int8 NOT NULL, item int8 NOT NULL, items int8 NOT NULL,
    change int8 NOT NULL, changes int8 NOT NULL)"""


class InSchema(Database, Protocol):
    schema: str

    def plain_transaction(self) -> AbstractContextManager[None]:
        """One that takes no lock, and so needs no table."""


def prepare(db: InSchema, access: Access, fresh: bool) -> int:
    """Returns the format that the state then has."""
    version = _version(db)
    if version is not None and not fresh:
        if not schema.must_migrate(version, access):
            return version
        _await_leases(db)
        _await_readers(db)
    with db.plain_transaction():
        # Workers that start together would race to create the tables.
        db.query("SELECT pg_advisory_xact_lock(hashtext(?))", db.schema)
        version = _version(db)
        if fresh and version is not None:
            _drop(db, version)
            version = None
        if version is None:
            _create(db, access)
        elif version < schema.FORMAT:
            _migrate(db, version)
    return schema.FORMAT


def _version(db: InSchema) -> int | None:
    tables = _tables(db)
    if not tables:
        return None
    if not {"crawl", "urls"} <= tables:
        raise StateError(f"schema {db.schema} is not a Skitter state; it was left untouched")
    version = int(db.query("SELECT format FROM crawl")[0][0])
    schema.refuse_newer(db.label, version)
    return version


def _tables(db: InSchema) -> set[str]:
    return {table for (table,) in db.query("SELECT tablename FROM pg_tables WHERE schemaname = ?", db.schema)}


def _create(db: InSchema, access: Access) -> None:
    if access is not Access.CREATE:
        raise UsageError(f"there is no crawl at {db.label}", _other_crawls(db))
    [(encoding,)] = db.query("SELECT current_setting('server_encoding')")
    if encoding not in ("UTF8", "SQL_ASCII"):
        raise StateError(
            f"{db.label} is encoded in {encoding}, which cannot hold every page",
            "use a database made with createdb -E UTF8 -T template0",
        )
    # IF NOT EXISTS would still ask for the right to create, which the owner of a ready schema may lack.
    if not db.query("SELECT 1 FROM pg_namespace WHERE nspname = ?", db.schema):
        db.execute(f'CREATE SCHEMA "{db.schema}"')
    schema.create(db)
    # Already compressed, so PostgreSQL need not try.
    db.send("ALTER TABLE pages ALTER content SET STORAGE EXTERNAL, ALTER body SET STORAGE EXTERNAL")
    _add_keys(db)
    _allow_side_by_side(db)


def _other_crawls(db: Database) -> str:
    sql = """SELECT schemaname::text FROM pg_tables
        WHERE tablename = 'crawl' AND starts_with(schemaname, 'skitter_') ORDER BY 1 LIMIT 20"""
    names = ", ".join(name.removeprefix("skitter_") for (name,) in db.query(sql))
    return "start one with seeds" + (f", or pick one with --name: {names}" if names else "")


def _leases(db: Database) -> set[tuple[str, float]]:
    return set(db.query(f"SELECT id, expires_at FROM workers WHERE expires_at > {CLOCK}"))


def _await_leases(db: InSchema) -> None:
    """Until those of killed workers have run out, or one is renewed."""
    if first := _leases(db):
        log.info("waiting for the leases of an older Skitter's workers on %s to run out", db.label)
        while (leases := _leases(db)) and leases <= first:
            time.sleep(0.2)


def _await_readers(db: InSchema) -> None:
    """A migration that waited for a long transaction's lock would hold up every later reader."""
    sql = """SELECT DISTINCT pid, virtualtransaction FROM pg_locks JOIN pg_class c ON c.oid = relation
        WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = ?)"""
    holders = set(db.query(sql, db.schema))
    for tries in count():
        if not holders:
            return
        if tries == 5:
            pids = ", ".join(str(pid) for pid, _ in sorted(holders))
            log.warning("the upgrade of %s waits for a transaction to end, in backend %s", db.label, pids)
        time.sleep(0.2)
        holders &= set(db.query(sql, db.schema))


def _migrate(db: InSchema, version: int) -> None:
    # Every release takes this lock to join the crawl, and to commit.
    db.query("SELECT 1 FROM crawl FOR UPDATE")
    if _leases(db):
        raise StateError(
            f"workers of an older Skitter are running on {db.label}",
            "stop them all, then run the same command; nothing is lost",
        )
    before = _tables(db)
    if version == 1:
        _add_keys(db)
    schema.migrate(db, version)
    if version == 1:
        _allow_side_by_side(db)
        for view, table in LOGS.items():
            _copy_rights(db, table, view)
        _copy_rights(db, "crawl", "horizon")
    for table in _tables(db) - before - {*LOGS.values()}:
        _copy_rights(db, "crawl", table)


def _copy_rights(db: InSchema, old: str, new: str) -> None:
    """Whoever could use the crawl still can, whichever role migrates it."""
    sql = """SELECT privilege_type, CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_class, aclexplode(relacl) WHERE oid = ?::regclass"""
    [(owner,)] = db.query("SELECT relowner::regrole::text FROM pg_class WHERE oid = ?::regclass", old)
    db.send(f"ALTER TABLE {new} OWNER TO {owner}")
    for right, role in db.query(sql, old):
        db.send(f"GRANT {right} ON {new} TO {role}")


def _add_keys(db: InSchema) -> None:
    """A table that is published for logical replication cannot be updated without one."""
    db.send("ALTER TABLE crawl ADD PRIMARY KEY (uid)")
    db.send("ALTER TABLE scopes ADD PRIMARY KEY USING INDEX scopes_by_domain")
    db.send("ALTER TABLE attempts ADD id int8 GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY")


def _allow_side_by_side(db: InSchema) -> None:
    db.send("ALTER TABLE staged ALTER id ADD GENERATED ALWAYS AS IDENTITY, ALTER parcel SET STORAGE EXTERNAL")
    # Its rows are soon deleted, however large it is.
    db.send("ALTER TABLE staged SET (autovacuum_vacuum_scale_factor = 0.02)")
    db.send(_RESERVATIONS)
    db.send("ALTER TABLE pack_store ADD PRIMARY KEY (folder)")
    firsts = ", ".join(f"coalesce(min({view[:-1]}), {_NO_LIMIT}) AS {view[:-1]}" for view in LOGS)
    db.send(f"CREATE VIEW horizon AS SELECT {firsts} FROM reservations WHERE {_UNDER_WAY_ANYWHERE}")
    for view, table in LOGS.items():
        db.send(f"ALTER TABLE {view} RENAME TO {table}")
        # "+ 0" keeps the planner from taking this for a reason to walk the primary key.
        db.send(f"""CREATE VIEW {view} AS SELECT * FROM {table} WHERE seq + 0 < CASE
            WHEN current_setting('skitter.writer', true) = 'True' THEN {_NO_LIMIT}
            ELSE (SELECT {view[:-1]} FROM horizon) END""")


def _drop(db: InSchema, version: int) -> None:
    if _leases(db):
        raise StateError(f"workers are running on {db.label}", "stop them before --fresh")
    if version > 1:
        db.execute(f"DROP VIEW {', '.join(LOGS)}, horizon")
    ours = _tables(db) & {*schema.TABLES, *LOGS.values(), "reservations"}
    db.execute(f"DROP TABLE {', '.join(sorted(ours))}")

"""The tables of a state, its format version, and the steps from each version to the next."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Callable, Mapping

from skitter._model.delivery import SYNC_TABLES
from skitter._model.errors import StateError
from skitter._store.database import Access, Database

log = logging.getLogger("skitter")

FORMAT = 2
# Later formats only add to these, so a command that reads leaves them as they are, for their own release too.
_READ_AS_THEY_ARE = frozenset({1})

QUEUE_ORDER = "due, priority DESC, rank, id"

# In SQLite's types. A row's large values come last, so that reading the others stays cheap.
TABLES = {
    "crawl": "uid TEXT NOT NULL, format INTEGER NOT NULL, facts TEXT NOT NULL, counts TEXT NOT NULL",
    "scopes": "domain TEXT NOT NULL, origin TEXT NOT NULL, directory TEXT NOT NULL, named INTEGER NOT NULL",
    "hosts": """id INTEGER PRIMARY KEY, name TEXT NOT NULL, domain TEXT NOT NULL, shard INTEGER NOT NULL,
        due REAL, active INTEGER NOT NULL DEFAULT 0, ready_at REAL NOT NULL DEFAULT 0,
        delay REAL NOT NULL DEFAULT 0, latency REAL NOT NULL DEFAULT 0, requests INTEGER NOT NULL DEFAULT 0,
        throttled INTEGER NOT NULL DEFAULT 0, addresses TEXT, pages INTEGER NOT NULL DEFAULT 0,
        changes INTEGER NOT NULL DEFAULT 0, watched REAL NOT NULL DEFAULT 0, mirror_of TEXT, postponed TEXT,
        detail TEXT""",
    "robots": "host INTEGER PRIMARY KEY, files BLOB NOT NULL",
    "urls": """id INTEGER PRIMARY KEY, host INTEGER NOT NULL, key BLOB NOT NULL, url TEXT NOT NULL,
        depth INTEGER NOT NULL, parent INTEGER, purpose TEXT NOT NULL, outcome TEXT NOT NULL, reason TEXT,
        due REAL, priority INTEGER NOT NULL DEFAULT 0, rank REAL NOT NULL DEFAULT 0,
        attempts INTEGER NOT NULL DEFAULT 0, hops INTEGER NOT NULL DEFAULT 0,
        streak INTEGER NOT NULL DEFAULT 0, seed INTEGER NOT NULL DEFAULT 0, via INTEGER, extra TEXT,
        status INTEGER, detail TEXT, location TEXT, visited_at REAL, visited_depth INTEGER, page INTEGER,
        revisit REAL, checks INTEGER NOT NULL DEFAULT 0, changes INTEGER NOT NULL DEFAULT 0""",
    "attempts": "url_id INTEGER NOT NULL, at REAL NOT NULL, status INTEGER, reason TEXT, detail TEXT",
    "pages": """seq INTEGER PRIMARY KEY, url_id INTEGER NOT NULL, host INTEGER NOT NULL, url TEXT NOT NULL,
        superseded INTEGER NOT NULL DEFAULT 0, status INTEGER NOT NULL, fetched_at REAL NOT NULL,
        elapsed REAL NOT NULL, depth INTEGER NOT NULL, rendered INTEGER NOT NULL, content_type TEXT NOT NULL,
        charset TEXT, title TEXT, digest BLOB, duplicate_of TEXT, head BLOB NOT NULL, content BLOB, body BLOB,
        place BLOB""",
    "links": "url_id INTEGER PRIMARY KEY, links BLOB NOT NULL",
    "items": "seq INTEGER PRIMARY KEY, url_id INTEGER NOT NULL, item TEXT NOT NULL",
    "changes": """seq INTEGER PRIMARY KEY, url_id INTEGER NOT NULL, change TEXT NOT NULL, at REAL NOT NULL,
        status INTEGER, page INTEGER NOT NULL, previous INTEGER""",
    "cursors": "output TEXT PRIMARY KEY, position TEXT, worker TEXT, claimed_until REAL",
    "sessions": "domain TEXT PRIMARY KEY, sealed BLOB NOT NULL",
    "streams": "url TEXT PRIMARY KEY, position TEXT NOT NULL",
    "workers": """id TEXT PRIMARY KEY, name TEXT NOT NULL, started_at REAL NOT NULL, expires_at REAL NOT NULL,
        pages INTEGER NOT NULL DEFAULT 0, pressure INTEGER NOT NULL""",
    "shards": "shard INTEGER PRIMARY KEY, worker TEXT NOT NULL",
    "staged": """id INTEGER PRIMARY KEY, kind TEXT NOT NULL, shard INTEGER NOT NULL, amount INTEGER NOT NULL,
        parcel BLOB NOT NULL""",
    # `state` identifies the file or schema that last used the packs, and `writer` the id that its run writes under.
    "pack_store": """location TEXT NOT NULL, folder TEXT NOT NULL, state TEXT, writer TEXT, compactor TEXT,
        steps INTEGER NOT NULL DEFAULT 0, compacted INTEGER NOT NULL DEFAULT 0""",
    "revised": "url_id INTEGER PRIMARY KEY, seq INTEGER NOT NULL",
    # With --item-key. A `key` is a hash. The `seq` of `item_keys`, and an `origin`, are those of a row of `items`.
    "item_keys": "seq INTEGER PRIMARY KEY, url_id INTEGER NOT NULL, key BLOB NOT NULL, rank BLOB NOT NULL",
    "unsettled_keys": "id INTEGER PRIMARY KEY, key BLOB NOT NULL, since REAL, is_lost INTEGER",
    "keyed_items": """key BLOB PRIMARY KEY, seq INTEGER NOT NULL, origin INTEGER NOT NULL,
        url_id INTEGER NOT NULL, tally BLOB NOT NULL, item TEXT""",
    "item_changes": """seq INTEGER PRIMARY KEY, key BLOB NOT NULL, change TEXT NOT NULL, at REAL NOT NULL,
        url_id INTEGER NOT NULL, value TEXT NOT NULL, old_item TEXT, new_item TEXT""",
    **SYNC_TABLES,
}
_FOR_KEYS = ("item_keys", "unsettled_keys", "keyed_items", "item_changes")
ADDED_IN_FORMAT_2 = ("staged", "pack_store", "revised", *_FOR_KEYS, *SYNC_TABLES)

INDEXES = (
    "UNIQUE INDEX scopes_by_domain ON scopes (domain, origin, directory, named)",
    "UNIQUE INDEX hosts_by_name ON hosts (name)",
    "INDEX hosts_by_domain ON hosts (domain)",
    "INDEX hosts_waiting ON hosts (due) WHERE due IS NOT NULL",
    "INDEX hosts_active ON hosts (shard) WHERE active = 1",
    "INDEX hosts_postponed ON hosts (id) WHERE postponed IS NOT NULL",
    "UNIQUE INDEX urls_by_key ON urls (host, key)",
    "INDEX urls_queue ON urls (host, due, priority DESC, rank{and_id}) WHERE due IS NOT NULL",
    "INDEX attempts_by_url ON attempts (url_id)",
    "INDEX pages_by_host ON pages (host{and_seq})",
    "INDEX pages_original ON pages (digest) WHERE duplicate_of IS NULL AND superseded = 0",
    "INDEX pages_repeated ON pages (digest) WHERE duplicate_of IS NOT NULL AND superseded = 0",
    "INDEX items_by_url ON items (url_id)",
    "INDEX changes_by_url ON changes (url_id)",
    "INDEX staged_due ON staged (id, shard, amount) WHERE kind = 'due'",
    "INDEX staged_deferred ON staged (shard, id, amount) WHERE kind = 'deferred'",
    "INDEX staged_widened ON staged (id) WHERE kind = 'widened'",
    "INDEX revised_in_order ON revised (seq)",
    "INDEX item_keys_by_rank ON item_keys (key, rank)",
    "INDEX item_keys_by_url ON item_keys (url_id, key)",
    "UNIQUE INDEX unsettled_by_key ON unsettled_keys (key)",
    "INDEX keyed_items_in_order ON keyed_items (seq)",
    "INDEX synced_rows_by_page ON synced_rows (page)",
)

POSTGRES_TYPES = {"INTEGER": "int8", "REAL": "float8", "TEXT": "text", "BLOB": "bytea"}


def create(db: Database) -> None:
    for table in TABLES:
        _create_table(db, table)
    db.execute("INSERT INTO crawl VALUES (?, ?, '{}', '{}')", os.urandom(8).hex(), FORMAT)


def _create_table(db: Database, table: str) -> None:
    db.execute(f"CREATE TABLE {table} ({_typed(db, TABLES[table])})")
    # SQLite ends every index with the row's id by itself.
    tails = {"and_id": ", id", "and_seq": ", seq"} if db.shared else {"and_id": "", "and_seq": ""}
    for index in INDEXES:
        if f" ON {table} (" in index:
            db.execute("CREATE " + index.format(**tails))


def _typed(db: Database, columns: str) -> str:
    if not db.shared:
        return columns
    return re.sub(r"\b(INTEGER|REAL|BLOB)\b", lambda match: POSTGRES_TYPES[match[0]], columns)


def _to_format_2(db: Database) -> None:
    # `pressure` has no default, so a worker of format 1 that had connected already cannot join.
    if db.shared:
        db.execute("DELETE FROM workers")
        db.execute("ALTER TABLE workers ADD COLUMN pressure int8 NOT NULL")
    else:
        db.execute("DROP TABLE workers")
        _create_table(db, "workers")
    for table in ADDED_IN_FORMAT_2:
        _create_table(db, table)
    db.execute(f"ALTER TABLE pages ADD COLUMN {_typed(db, 'place BLOB')}")


# MIGRATIONS[n] turns format n into n + 1, inside the transaction that records the new number.
MIGRATIONS: Mapping[int, Callable[[Database], None]] = {1: _to_format_2}


def must_migrate(version: int, access: Access) -> bool:
    return version < FORMAT and not (access is Access.READ and version in _READ_AS_THEY_ARE)


def refuse_newer(label: str, version: int) -> None:
    if version > FORMAT:
        raise StateError(
            f"{label} has format {version}, from a newer Skitter; this one reads up to {FORMAT}",
            "upgrade Skitter",
        )


def migrate(db: Database, version: int) -> None:
    """Bring an older state up to date. The caller holds a transaction."""
    for step in range(version, FORMAT):
        if step not in MIGRATIONS:
            raise StateError(f"{db.label} has format {step}, which no Skitter ever wrote")
        log.info("upgrading %s from format %d to %d", db.label, step, step + 1)
        MIGRATIONS[step](db)
    db.execute("UPDATE crawl SET format = ?", FORMAT)

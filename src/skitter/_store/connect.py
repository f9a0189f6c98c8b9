"""Opening a state in the kind of database that its name stands for."""

from __future__ import annotations

from skitter._model.errors import UsageError
from skitter._store.database import Access, Database


def is_postgres(state: str) -> bool:
    return state.startswith(("postgresql://", "postgres://"))


def connect(state: str, name: str, access: Access, *, fresh: bool = False, lease: float = 15.0) -> Database:
    if is_postgres(state):
        from skitter._store.postgres import Postgres

        return Postgres(state, name, access, fresh=fresh, lease=lease)
    from skitter._store.sqlite import SQLite

    return SQLite(state, access, fresh=fresh)


def refuse_stream(db: Database) -> None:
    if db.query("SELECT 1 FROM streams LIMIT 1"):
        raise UsageError(f"{db.label} holds a stream, not a crawl", "only `skitter stream` can use it")

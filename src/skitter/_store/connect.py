"""Opening a state in the kind of database that its name stands for."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable

from skitter._model.errors import UsageError
from skitter._store.database import Access, Database, ReadOnlyError

log = logging.getLogger("skitter")

_FAIL_OVER_SECONDS = 30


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


def once_writable(open_state: Callable[[], Database]) -> Database:
    """Wait out a fail-over. A server that stays read-only is more likely the wrong one."""
    for tries in range(_FAIL_OVER_SECONDS):
        try:
            return open_state()
        except ReadOnlyError as error:
            if not tries:
                log.warning("%s; waiting for up to %d s", error, _FAIL_OVER_SECONDS)
            time.sleep(1)
    return open_state()

"""Carrying over to a fresh crawl what its queues and webhooks were sent, so that they still get their deletes."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from contextlib import closing, suppress

import msgspec

from skitter._model.batches import batches, weight
from skitter._model.delivery import SYNC_TABLES
from skitter._model.errors import SkitterError
from skitter._store.database import Database, column_names


def keeping_sent_rows(connect_old: Callable[[], Database], start_over: Callable[[], Database]) -> Database:
    """Returns what `start_over` does. There may be no old state, or a damaged one."""
    with tempfile.TemporaryFile() as spool:
        with suppress(SkitterError), closing(connect_old()) as old, old.snapshot():
            for table, columns in SYNC_TABLES.items() if old.format > 1 else ():
                for rows in batches(old.stream(f"SELECT {column_names(columns)} FROM {table}"), weight):
                    spool.write(msgspec.json.encode((table, rows)) + b"\n")
        db = start_over()
        try:
            if spool.tell():
                spool.seek(0)
                with db.transaction():
                    for table, rows in map(msgspec.json.decode, spool):
                        db.insert(table, SYNC_TABLES[table], rows, or_ignore=True)
        except BaseException:
            db.close()
            raise
    return db

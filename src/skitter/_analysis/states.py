"""Finding the crawl that a command means, and opening it to read."""

from __future__ import annotations

import os

from skitter._model.errors import UsageError
from skitter._store.connect import connect, refuse_stream
from skitter._store.database import Access, Database

SUFFIX = ".skitter"


def open_crawl(state: str | os.PathLike[str] | None, name: str) -> Database:
    db = connect(os.path.expanduser(state) if state else only_state(), name, Access.READ)
    try:
        refuse_stream(db)
    except BaseException:
        db.close()
        raise
    return db


def only_state() -> str:
    states = sorted(name for name in os.listdir() if name.endswith(SUFFIX) and os.path.isfile(name))
    if not states:
        raise UsageError(
            "there is no crawl in this folder", "start one with `skitter crawl URL`, or pass --state"
        )
    if len(states) > 1:
        raise UsageError(
            f"there are several crawls in this folder: {', '.join(states)}", "choose one with --state"
        )
    return states[0]

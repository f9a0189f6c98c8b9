"""`copy`: moving a crawl between states."""

from __future__ import annotations

import os
from contextlib import closing

from skitter._analysis.status import Status, status_of
from skitter._model.errors import UsageError
from skitter._store import upkeep
from skitter._store.connect import connect, is_postgres
from skitter._store.database import Access
from skitter._store.reader import Reader


def copy(
    source: str | os.PathLike[str],
    target: str | os.PathLike[str],
    *,
    name: str = "default",
    fresh: bool = False,
) -> Status:
    """Copy a crawl as it stands at one moment. It can then be continued in `target`.

    `name` picks the crawl in a PostgreSQL database. A target that holds a crawl is replaced only with `fresh`.
    """
    source, target = os.path.expanduser(source), os.path.expanduser(target)
    is_same = (
        source == target if is_postgres(source) else os.path.realpath(source) == os.path.realpath(target)
    )
    if is_same:
        raise UsageError("a crawl cannot be copied onto itself")
    with closing(connect(source, name, Access.READ)) as old:
        if fresh and is_postgres(source) and is_postgres(target):
            _refuse_same_crawl(Reader(old).uid(), target, name)
        with closing(connect(target, name, Access.CREATE, fresh=fresh)) as new:
            upkeep.copy(old, new)
            return status_of(Reader(new))


def _refuse_same_crawl(uid: str, target: str, name: str) -> None:
    """Two URLs can lead to one database, and replacing the target would then destroy the source."""
    with closing(connect(target, name, Access.CREATE)) as db:
        if Reader(db).uid() == uid:
            raise UsageError(
                f"{db.label} holds this same crawl", "if it is only a copy, drop its schema first"
            )

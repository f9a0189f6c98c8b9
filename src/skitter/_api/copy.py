"""`copy`: moving a crawl between states."""

from __future__ import annotations

import os
from contextlib import closing
from functools import partial

from skitter._analysis.status import Status, status_of
from skitter._model.errors import UsageError
from skitter._settings.settings import Settings
from skitter._store import copying
from skitter._store.connect import connect, is_postgres
from skitter._store.database import Access
from skitter._store.packs import location
from skitter._store.reader import Reader


def copy(
    source: str | os.PathLike[str],
    target: str | os.PathLike[str],
    *,
    name: str = "default",
    fresh: bool = False,
    bodies_at: str | os.PathLike[str] | None = None,
) -> Status:
    """Copy a crawl as it stands at one moment. It can then be continued in `target`.

    `name` picks the crawl in a PostgreSQL database. A target that holds a crawl is replaced only with `fresh`.
    The copy of a crawl with packs gets its own: beside the source's, at `bodies_at`, or with "none", in its state.
    """
    source, target = os.path.expanduser(source), os.path.expanduser(target)
    is_same = (
        source == target if is_postgres(source) else os.path.realpath(source) == os.path.realpath(target)
    )
    if is_same:
        raise UsageError("a crawl cannot be copied onto itself")
    wanted = Settings(bodies_at=bodies_at).bodies_at
    open_source = partial(connect, source, name, Access.READ)
    with closing(open_source()) as old:
        if store := location.store_of(old):
            location.refuse_absent(store)
            if bodies_at is None and Reader(old).facts().settings.get("bodies_at"):
                wanted = store.location
        if wanted:
            location.check_usable(wanted)
        if fresh and is_postgres(source) and is_postgres(target):
            _refuse_same_crawl(Reader(old).uid(), target, name)
        if fresh and store:
            # The target may be the backup that a damaged pack is to be restored from.
            Reader(old, store=store).check_packs()
        new = (
            location.connect_afresh(target, name, spared=store)
            if fresh
            else connect(target, name, Access.CREATE)
        )
        with closing(new):
            copying.copy(old, new, wanted, open_source)
            return status_of(Reader(new))


def _refuse_same_crawl(uid: str, target: str, name: str) -> None:
    """Two URLs can lead to one database, and replacing the target would then destroy the source."""
    with closing(connect(target, name, Access.CREATE)) as db:
        if Reader(db).uid() == uid:
            raise UsageError(
                f"{db.label} holds this same crawl", "if it is only a copy, drop its schema first"
            )

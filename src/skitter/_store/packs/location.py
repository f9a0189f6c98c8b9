"""Where a state's packs are. The table `pack_store` has one row, once the crawl has used `--bodies-at`."""

from __future__ import annotations

import logging
import os
from contextlib import closing, suppress

from skitter._model.errors import SkitterError, StateError
from skitter._store.connect import connect
from skitter._store.database import Access, Database
from skitter._store.packs.store import PackStore, is_bucket

log = logging.getLogger("skitter")


def absolute(location: str) -> str:
    return location if is_bucket(location) else os.path.abspath(os.path.expanduser(location))


def store_of(db: Database, moved_to: str | None = None) -> PackStore | None:
    """`moved_to` counts only if the packs are there, since one config file may serve several crawls."""
    rows = db.query("SELECT location, folder, state FROM pack_store") if db.format > 1 else []
    if not rows:
        return None
    [(location, folder, state)] = rows
    candidates = [absolute(moved_to)] if moved_to else []
    if state and not is_bucket(location) and (file := _file_of(db)) and file != state:
        # The folder may have been moved or copied along with the file.
        way = os.path.relpath(location, os.path.dirname(state))
        candidates.append(os.path.normpath(os.path.join(os.path.dirname(file), way)))
    stores = (PackStore(candidate, folder) for candidate in candidates if candidate != location)
    return next((store for store in stores if store.exists()), PackStore(location, folder))


def check_usable(location: str) -> None:
    """Try all that a crawl will do there, and leave nothing."""
    store = PackStore.create(absolute(location))
    store.destroy()


def settle(db: Database, location: str | None) -> PackStore | None:
    """The store that this run writes to. `location` is what it was given, as opposed to what is remembered."""
    if location and not store_of(db):
        new = PackStore.create(absolute(location))
        with db.transaction():
            # Workers that start together each make one.
            is_first = not db.query("SELECT 1 FROM pack_store")
            if is_first:
                adopt(db, new)
        if not is_first:
            new.destroy()
    store = store_of(db, location)
    if store is None:
        return None
    refuse_absent(store)
    if location and absolute(location) != store.location:
        raise StateError(
            f"the packs of {db.label} are at {store.storage.label}, not under {location}",
            "move that folder there first, or use skitter copy --bodies-at; or leave --bodies-at out",
        )
    if original := _original_of(db, store):
        raise StateError(
            f"{db.label} is a copy of {original}, and both would write the packs at {store.storage.label}",
            "make a copy with packs of its own: skitter copy FROM TO",
        )
    if (file := _file_of(db)) and store.noted_state() != file:
        store.note_state(file)
    if db.query("SELECT location, state FROM pack_store") != [(store.location, _identity(db))]:
        with db.transaction():
            db.execute("UPDATE pack_store SET location = ?, state = ?", store.location, _identity(db))
    return store


def adopt(db: Database, store: PackStore) -> None:
    sql = "INSERT INTO pack_store (location, folder, state) VALUES (?, ?, ?)"
    db.execute(sql, store.location, store.folder, _identity(db))


def refuse_absent(store: PackStore) -> None:
    if not store.exists():
        raise StateError(
            f"this crawl's packs are not at {store.storage.label}",
            "if they were moved, give crawl or export their new place with --bodies-at; all workers must see it",
        )


def connect_afresh(
    state: str, name: str, lease: float = 15.0, moved_to: str | None = None, spared: PackStore | None = None
) -> Database:
    """`--fresh`. The packs go only once the state has, since that may be refused."""
    store, is_own = None, False
    with suppress(SkitterError), closing(connect(state, name, Access.READ)) as old:
        if store := store_of(old, moved_to):
            is_unmoved = old.query("SELECT state FROM pack_store") == [(_identity(old),)]
            is_own = is_unmoved and not _original_of(old, store)
    db = connect(state, name, Access.CREATE, fresh=True, lease=lease)
    if store and not (spared and spared.is_same(store)):
        if is_own:
            discard(store)
        else:
            log.warning(
                "the packs at %s are left there, since another copy may use them", store.storage.label
            )
    return db


def discard(store: PackStore) -> None:
    try:
        store.destroy()
    except SkitterError as error:
        log.warning(
            "the packs at %s are no longer needed, but are left there: %s", store.storage.label, error
        )


def _file_of(db: Database) -> str | None:
    return None if db.shared else str(db.query("PRAGMA database_list")[0][2])


def _identity(db: Database) -> str:
    """It differs in a copy of the file, and in a restored dump."""
    sql = (
        "SELECT oid || '/' || 'pack_store'::regclass::oid FROM pg_database WHERE datname = current_database()"
    )
    return _file_of(db) or str(db.query(sql)[0][0])


def _original_of(db: Database, store: PackStore) -> str | None:
    """The state that still uses these packs, if `db` was copied from it as a file."""
    [(state,)], file = db.query("SELECT state FROM pack_store"), _file_of(db)
    if not file:
        return None
    # The two may have been moved together.
    beside = os.path.join(os.path.dirname(file), os.path.basename(state))
    for other in (store.noted_state(), state, beside):
        if os.path.isfile(other) and not os.path.samefile(other, file):
            with suppress(SkitterError), closing(connect(other, "", Access.READ)) as db_there:
                if (theirs := store_of(db_there)) and theirs.is_same(store):
                    return str(other)
    return None

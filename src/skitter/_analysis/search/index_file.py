"""Where a crawl's index is kept, and taking turns at it."""

from __future__ import annotations

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from xxhash import xxh3_64_hexdigest

from skitter._model.errors import StateError
from skitter._store.reader import Reader
from skitter._store.sqlite import SEARCH_SUFFIX

log = logging.getLogger("skitter")

_FLAGS = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW


@contextmanager
def locked_file(reader: Reader) -> Iterator[str]:
    """The index's path, for this search alone. The kernel lets go of the lock when its holder dies."""
    while True:
        path, descriptor = _open(reader)
        try:
            _lock(descriptor, path)
            # It may have been deleted while we waited.
            if os.path.exists(path) and os.path.samestat(os.fstat(descriptor), os.stat(path)):
                yield path
                return
        finally:
            os.close(descriptor)


def _lock(descriptor: int, path: str) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        log.info("waiting for another search to finish with %s", path)
        fcntl.flock(descriptor, fcntl.LOCK_EX)


def _open(reader: Reader) -> tuple[str, int]:
    db = reader.db
    if db.shared:
        # Copies of a crawl have the same uid, but not the same schema.
        place = str(db.query("SELECT current_database(), current_schema()")) + db.label
    else:
        place = db.query("PRAGMA database_list")[0][2]
        if os.access(os.path.dirname(place), os.W_OK):
            with suppress(OSError):
                # It holds the crawl's text, so it is as private as the state.
                return place + SEARCH_SUFFIX, os.open(
                    place + SEARCH_SUFFIX, _FLAGS, os.stat(place).st_mode & 0o666 | 0o600
                )
    home = os.environ.get("XDG_CACHE_HOME", "")
    folder = os.path.join(home if os.path.isabs(home) else os.path.expanduser("~/.cache"), "skitter")
    path = os.path.join(folder, xxh3_64_hexdigest(os.fsencode(place)) + SEARCH_SUFFIX)
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        return path, os.open(path, _FLAGS, 0o600)
    except OSError as error:
        raise StateError(
            f"cannot keep a search index in {folder}: {error.strerror}",
            "set XDG_CACHE_HOME to a folder that you can write to",
        ) from None

"""One crawl at a time on a SQLite state. The kernel lets go of the lock when its holder dies."""

from __future__ import annotations

import fcntl
import os
from contextlib import suppress

from skitter._model.errors import StateError


class WriterLock:
    """Held on a file beside the state, since a second descriptor on the state would undo SQLite's locks."""

    def __init__(self, state_path: str, label: str) -> None:
        self._path = state_path + "-lock"
        self._descriptor: int | None = None
        while self._descriptor is None:
            try:
                self._descriptor = self._try()
            except BlockingIOError:
                raise StateError(
                    f"another crawl is running on {label}", "wait for it, stop it, or choose another --state"
                ) from None
            except OSError as error:
                raise StateError(
                    f"cannot write {label}: {error.strerror}", "choose another --state"
                ) from None

    def _try(self) -> int | None:
        descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o644)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The last holder may have removed the file between our two steps.
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(descriptor), os.stat(self._path)):
                    return os.dup(descriptor)
            return None
        finally:
            os.close(descriptor)

    def release(self) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                os.remove(self._path)
            os.close(self._descriptor)
            self._descriptor = None

"""Packs as files in a folder."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from skitter._model.errors import StateError
from skitter._store.database import StateUnavailableError
from skitter._store.packs.storage import R, T

# How a network file system says that its server is away.
_PASSING = (errno.ESTALE, errno.ETIMEDOUT, errno.ENOTCONN, errno.EHOSTDOWN, errno.EHOSTUNREACH)


class Folder:
    cheap_gap = 32 * 1024

    def __init__(self, path: str) -> None:
        self.label = path
        self._path = Path(path)

    def put(self, name: str, data: bytes) -> None:
        path = self._path / name
        with self._as_state_errors("write"):
            _make_folder(path.parent)
            draft = path.with_name(f"{path.name}.new")
            _write(draft, "wb", 0, data)
            draft.replace(path)
            _sync_folder(path.parent)

    def append(self, name: str, offset: int, data: bytes) -> bool:
        # The folder is not made here: if it is gone, it was moved or its disk is not mounted.
        with self._as_state_errors("write", name):
            _write(self._path / name, "r+b" if offset else "xb", offset, data)
            if not offset:
                _sync_folder(self._path)
        return True

    def read(self, name: str, start: int, end: int) -> bytes | None:
        with (
            self._as_state_errors("read"),
            suppress(FileNotFoundError, NotADirectoryError),
            open(self._path / name, "rb") as file,
        ):
            file.seek(start)
            return file.read(end - start)
        return None

    def sizes(self, folder: str = "") -> Iterator[tuple[str, int]]:
        with self._as_state_errors("read"):
            for parent, _, names in os.walk(self._path / folder):
                for path in (Path(parent, name) for name in names):
                    with suppress(FileNotFoundError):
                        yield path.relative_to(self._path).as_posix(), path.stat().st_size

    def delete(self, names: Sequence[str]) -> None:
        with self._as_state_errors("delete from"):
            for name in names:
                (self._path / name).unlink(missing_ok=True)
        # As in a bucket, a folder lasts only while it holds something.
        for folder in {parent for name in names for parent in Path(name).parents}:
            with suppress(OSError):
                (self._path / folder).rmdir()

    def map(self, request: Callable[[T], R], values: Sequence[T]) -> list[R]:
        return [request(value) for value in values]

    @contextmanager
    def _as_state_errors(self, verb: str, name: str = "") -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"cannot {verb} {self._path / name}: {error.strerror}"
            if error.errno in _PASSING:
                raise StateUnavailableError(message, "check the server that holds the folder") from None
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                hint = "free some space and run the same command; all that was committed is safe"
                raise StateError(message, hint) from None
            raise StateError(
                message, "check the folder that --bodies-at names, and its permissions"
            ) from None


def _write(path: Path, mode: str, offset: int, data: bytes) -> None:
    with open(path, mode) as file:
        file.seek(offset)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _make_folder(path: Path) -> None:
    if not path.exists():
        _make_folder(path.parent)
        path.mkdir(exist_ok=True)
        _sync_folder(path.parent)


def _sync_folder(path: Path) -> None:
    """A new name outlives a power cut only once its folder is synced."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

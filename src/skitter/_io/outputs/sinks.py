"""Where a format's bytes go: a file that resumes exactly, or a stream that starts over."""

from __future__ import annotations

import errno
import fcntl
import os
import stat
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, BinaryIO

import xxhash

from skitter._io.outputs.paths import STDOUT, is_stream
from skitter._model.delivery import Bookmark, Destination
from skitter._model.errors import OutputBusyError, OutputError, OutputUnavailableError
from skitter._model.text import printable

_SAMPLE = 4096
_READER_WAIT = 5.0


@contextmanager
def writing(path: str) -> Iterator[None]:
    """Report a failed system call as an OutputError. A reader that left is for the caller to judge."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "stdout" if path == STDOUT else printable(path)
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        hint = "free some space" if full else "check the path and its permissions"
        raise OutputError(
            f"cannot write {name}: {error.strerror or error}", f"{hint}, then run the same command"
        ) from None


def lock(descriptor: int, name: str) -> None:
    """Become the only writer, or close `descriptor` and refuse."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise OutputBusyError(
            f"{printable(name)} is being written by another crawl or export",
            "wait for it to end, or choose another path",
        ) from None
    except OSError:
        pass  # Some network file systems have no locks, and are still fit to write to.


def open_locked(path: str, name: str, flags: int = 0) -> int:
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | flags, 0o666)
        lock(descriptor, name)
        # The last holder may have renamed it between our open and our lock.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                return descriptor
        os.close(descriptor)


def draft_path(path: str) -> str:
    """One fixed name for a file's next version, so that kills leave no pile of them."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".skitter-{xxhash.xxh64_hexdigest(os.fsencode(name))}.part")


def compressor(coding: str | None) -> Callable[[bytes], bytes]:
    """Each call gives a whole gzip member or zstd frame, so a file may be cut between any two."""
    if coding == "gz":
        return lambda data: zlib.compress(data, 3, wbits=31)
    if coding == "zst":
        import zstandard

        return zstandard.ZstdCompressor(write_checksum=True).compress
    return bytes


class FileSink:
    """A locked file, cut back on opening to its bookmark: the size that was saved with the last batch."""

    terminal = False

    def __init__(self, path: str, shape: str) -> None:
        self.path = path
        self.size = 0
        self.is_open = False
        self._shape = shape.encode(errors="replace")

    def open(self, bookmark: Bookmark | None) -> bool:
        with writing(self.path):
            self._real_path = os.path.realpath(self.path)
            self._descriptor = open_locked(self._real_path, self.path, os.O_APPEND)
            self.is_open = True
            with suppress(OSError):
                os.unlink(draft_path(self._real_path))
            offset = bookmark.get("offset") if bookmark else None
            self.size = 0
            if bookmark and isinstance(offset, int) and 0 <= offset <= os.fstat(self._descriptor).st_size:
                self.size = offset
            resumed = bookmark is not None and self.mark()["check"] == bookmark.get("check")
            self.size = self.size if resumed else 0
            if os.fstat(self._descriptor).st_size != self.size:
                os.ftruncate(self._descriptor, self.size)
            return resumed

    def append(self, data: bytes) -> None:
        with writing(self.path):
            self._refuse_damaged()
            rest = memoryview(data)
            try:
                while rest:
                    rest = rest[os.write(self._descriptor, rest) :]
            except OSError:
                os.ftruncate(self._descriptor, self.size)
                raise
        self.size += len(data)

    def mark(self) -> dict[str, Any]:
        """The size, and a hash of the file's two ends and of its format and fields."""
        length = min(self.size, _SAMPLE)
        with writing(self.path):
            ends = [os.pread(self._descriptor, length, start) for start in (0, self.size - length)]
        sample = b"".join([self._shape, self.size.to_bytes(8), *ends])
        return {"offset": self.size, "check": xxhash.xxh3_64_hexdigest(sample)}

    @contextmanager
    def rewriting(self) -> Iterator[tuple[BinaryIO, BinaryIO]]:
        """The old content to read, and the new to write. A kill leaves one or the other, whole."""
        draft = draft_path(self._real_path)
        with writing(self.path):
            descriptor = open_locked(draft, self.path, os.O_APPEND | os.O_TRUNC)
            try:
                os.fchmod(descriptor, stat.S_IMODE(os.fstat(self._descriptor).st_mode))
                os.lseek(self._descriptor, 0, os.SEEK_SET)
                with (
                    open(self._descriptor, "rb", closefd=False) as old,
                    open(descriptor, "ab", closefd=False) as new,
                ):
                    yield old, new
                os.replace(draft, self._real_path)
            except BaseException:
                os.close(descriptor)
                os.unlink(draft)
                raise
            os.close(self._descriptor)
            self._descriptor, self.size = descriptor, os.fstat(descriptor).st_size

    def close(self) -> None:
        if self.is_open:
            with writing(self.path):
                self._refuse_damaged()
                self._release()

    def _refuse_damaged(self) -> None:
        """It is rebuilt when it is opened again."""
        with suppress(FileNotFoundError):
            found = os.stat(self._real_path)
            if os.path.samestat(found, os.fstat(self._descriptor)) and found.st_size == self.size:
                return
        self._release()
        raise OutputUnavailableError(f"something else deleted or changed {printable(self.path)}")

    def _release(self) -> None:
        self.is_open = False
        os.close(self._descriptor)


class StreamSink:
    """Stdout, a pipe or a device. What was sent is gone, so every run sends everything."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.size = 0
        self.terminal = False
        self.is_open = False

    def open(self, bookmark: Bookmark | None) -> bool:
        with writing(self.path):
            self._stream: IO[Any] = sys.stdout if self.path == STDOUT else self._connect()
            self._stream.flush()
        self.size, self.is_open = 0, True
        self.terminal = self._stream.isatty()
        return False

    def _connect(self) -> BinaryIO:
        # A plain open of a FIFO would wait for its reader for ever.
        deadline = time.monotonic() + _READER_WAIT
        while True:
            try:
                descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK)
            except OSError as error:
                if error.errno != errno.ENXIO:
                    raise
                if time.monotonic() > deadline:
                    raise OutputUnavailableError(f"nothing reads {printable(self.path)}") from None
                time.sleep(0.02)
            else:
                os.set_blocking(descriptor, True)
                return open(descriptor, "ab")

    def append(self, data: bytes) -> None:
        binary = getattr(self._stream, "buffer", None) if self.path == STDOUT else self._stream
        with writing(self.path):
            if binary is None:
                self._stream.write(data.decode())
            else:
                # Under `python -u` this is a raw file, which may take only a part.
                rest = memoryview(data)
                while rest:
                    rest = rest[binary.write(rest) or 0 :]
            self._stream.flush()
        self.size += len(data)

    def mark(self) -> dict[str, Any]:
        return {}

    def close(self) -> None:
        if self.is_open and self.path != STDOUT:
            # Every append was flushed, so a failure here was already reported.
            with suppress(OSError):
                self._stream.close()
        self.is_open = False


def sink_for(destination: Destination, format: str) -> FileSink | StreamSink:
    if is_stream(destination.target):
        return StreamSink(destination.target)
    return FileSink(destination.target, f"{format} {destination.kind} {destination.fields}")


def finish(sink: FileSink | StreamSink, ending: bytes) -> None:
    """Write a format's last bytes, if the sink was opened, and close it whatever happens."""
    try:
        if sink.is_open and ending:
            sink.append(ending)
    finally:
        sink.close()

"""Undoing Content-Encoding, whole or as it arrives. Labels are often wrong, so the bytes decide."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from skitter._model.reasons import PageError, Reason

CHUNK = 256 * 1024
MAX_CODINGS = 5
GZIP_MAGIC = b"\x1f\x8b"

_ZSTD_MAGIC = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
_PLAIN_FILE = re.compile(
    rb"%PDF-|PK\x03\x04|\x89PNG|\xff\xd8\xff|GIF8|RIFF|\xd0\xcf\x11\xe0|\xef\xbb\xbf|\xff\xfe.\0|\xfe\xff\0"
)
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0e-\x1f]")
_PROBE = 4096


def decode_body(body: bytes, content_encoding: str, limit: int) -> bytes:
    """The body with every coding undone. `limit` counts decoded bytes."""
    if content_encoding:
        return b"".join(Decoder(content_encoding, limit).feed(body, last=True))
    if len(body) > limit:
        raise PageError(Reason.TOO_LARGE, f"more than {limit:,} bytes")
    return body


class Decoder:
    """Decodes a body piece by piece, in flat memory however far a piece unpacks."""

    def __init__(self, content_encoding: str, limit: int | None = None) -> None:
        labels = content_encoding.lower().split(",")
        if len(labels) > MAX_CODINGS:
            raise PageError(Reason.DAMAGED, f"more than {MAX_CODINGS} stacked content codings")
        self._layers = [_Layer(label.strip(), limit) for label in reversed(labels)]

    def feed(self, data: bytes, *, last: bool = False) -> Iterator[bytes]:
        """Chunks of at most CHUNK bytes; exhaust them before feeding more. `last` ends the body."""
        chunks: Iterable[bytes] = (data,)
        for layer in self._layers:
            chunks = layer.decode(chunks, last)
        return iter(chunks)


class _Layer:
    """One coding. It holds the first few bytes back until they show which coding it really is."""

    def __init__(self, label: str, limit: int | None) -> None:
        self.label = label
        self.limit = limit
        self.size = 0
        self.head = b""
        self.codec: _Codec | None = None

    def decode(self, chunks: Iterable[bytes], last: bool) -> Iterator[bytes]:
        for chunk in chunks:
            if self.codec:
                yield from self._unpack(self.codec, chunk)
                continue
            self.head += chunk
            if not last or len(self.head) > _PROBE:
                yield from self._begin(last=False)
        if last and self.codec is None:
            yield from self._begin(last=True)
        if last and self.codec and not self.codec.finished:
            raise PageError(Reason.TRUNCATED, "the compressed body ends early")

    def _begin(self, last: bool) -> Iterator[bytes]:
        self.codec = _choose(self.label, self.head[:_PROBE], last)
        if self.codec:
            head, self.head = self.head, b""
            yield from self._unpack(self.codec, head)

    def _unpack(self, codec: _Codec, data: bytes) -> Iterator[bytes]:
        for piece in codec.unpack(data):
            self.size += len(piece)
            if self.limit is not None and self.size > self.limit:
                raise PageError(Reason.TOO_LARGE, f"unpacks to more than {self.limit:,} bytes")
            yield from _slices(piece, CHUNK)


class _Plain:
    finished = True

    def unpack(self, data: bytes) -> Iterator[bytes]:
        yield data


class _Zlib:
    """gzip, zlib or raw deflate. Bytes after the end are ignored, unless they start another gzip member."""

    def __init__(self, window: int) -> None:
        self.window = window
        self.stream = zlib.decompressobj(window)
        self.after = b""

    @property
    def finished(self) -> bool:
        return self.stream.eof

    def unpack(self, data: bytes) -> Iterator[bytes]:
        # zlib copies what it has not consumed on every call, so a large input would take quadratic time.
        for rest in _slices(data, 32 * 1024):
            full = False
            while rest or full:
                if self.stream.eof:
                    rest = self.after + rest
                    if not rest.startswith(GZIP_MAGIC):
                        self.after = rest[:2]
                        break
                    self.stream, self.after = zlib.decompressobj(self.window), b""
                try:
                    piece = self.stream.decompress(rest, CHUNK)
                except zlib.error as error:
                    raise _damaged(error) from None
                yield piece
                full = len(piece) == CHUNK
                rest = self.stream.unused_data if self.stream.eof else self.stream.unconsumed_tail


class _Brotli:
    def __init__(self) -> None:
        import brotli

        self.stream = brotli.Decompressor()
        self.error: type[Exception] = brotli.error

    @property
    def finished(self) -> bool:
        return bool(self.stream.is_finished())

    def unpack(self, data: bytes) -> Iterator[bytes]:
        while not self.finished:
            try:
                piece = self.stream.process(data, output_buffer_limit=CHUNK)
            except self.error as error:
                raise _damaged(error) from None
            if not piece and self.stream.can_accept_more_data():
                return
            yield piece
            data = b""


class _Zstd:
    def __init__(self) -> None:
        import zstandard

        self.new_frame: Callable[[], Any] = zstandard.ZstdDecompressor().decompressobj
        self.frame = self.new_frame()
        self.error = zstandard.ZstdError

    @property
    def finished(self) -> bool:
        return bool(self.frame.eof)

    def unpack(self, data: bytes) -> Iterator[bytes]:
        # The library cannot cap its output, so the input is rationed: 128 bytes give at most 4 MiB.
        for rest in _slices(data, 128):
            while rest:
                if self.frame.eof:
                    self.frame = self.new_frame()
                try:
                    piece = self.frame.decompress(rest)
                except self.error as error:
                    raise _damaged(error) from None
                yield piece
                rest = self.frame.unused_data if self.frame.eof else b""


_Codec = _Plain | _Zlib | _Brotli | _Zstd

# These have no signature, so they are tried on the first bytes. Each is listed with its proper label.
_UNMARKED: tuple[tuple[str, Callable[[], _Codec]], ...] = (
    ("deflate", lambda: _Zlib(zlib.MAX_WBITS)),
    ("deflate", lambda: _Zlib(-zlib.MAX_WBITS)),
    ("br", _Brotli),
)


def _choose(label: str, head: bytes, last: bool) -> _Codec | None:
    """The codec for a body that starts with `head`, or None if it is too early to tell."""
    if head.startswith(GZIP_MAGIC):
        return _Zlib(zlib.MAX_WBITS | 16)
    if _ZSTD_MAGIC.match(head):
        return _Zstd()
    controls = _CONTROL.search(head) is not None
    if not last and len(head) < (8 if controls else 16):
        return None
    if head and label in ("gzip", "x-gzip") and GZIP_MAGIC.startswith(head):
        return _Zlib(zlib.MAX_WBITS | 16)
    if label not in ("gzip", "x-gzip", "deflate", "br", "zstd") or _PLAIN_FILE.match(head):
        return _Plain()
    if not controls and (len(head) > 256 or (head.isascii() and head != b";")):  # ";" is empty Brotli
        return _Plain()
    unfinished = None
    for proper, make in sorted(_UNMARKED, key=lambda entry: entry[0] != label):
        trial = make()
        try:
            size = sum(map(len, islice(trial.unpack(head), 4)))
        except PageError:
            continue
        if trial.finished:
            if not (isinstance(trial, _Zlib) and trial.after and (size < len(head) or not controls)):
                return make()
        elif size > len(head) and (controls or proper == label):
            return make()
        elif proper == label and (controls or not last):
            unfinished = make
    if unfinished:
        return unfinished()
    # Text has the odd control byte; about one in ten bytes of compressed data is one.
    if label in ("deflate", "br") and len(_CONTROL.findall(head)) > len(head) // 32:
        raise PageError(Reason.DAMAGED, f"the body is not valid {label}")
    return _Plain()


def _slices(data: bytes, size: int) -> Iterator[bytes]:
    return (data[start : start + size] for start in range(0, len(data), size))


def _damaged(error: Exception) -> PageError:
    return PageError(Reason.DAMAGED, f"the compressed body is damaged ({error})")

"""A body with its codings undone as it arrives."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from skitter._model.codings import CHUNK, Decoder
from skitter._model.http import header_values
from skitter._model.reasons import PageError, Reason
from skitter._stream.connection import Connection

# The first byte of gzip, of zstd and of pzstd's index. No record starts with one.
_PACKED = b"\x1f\x28\x50"


def decoded(connection: Connection, limit: int | None) -> Iterator[bytes]:
    """A .gz or .zst file is unpacked too, whether or not a Content-Encoding lies on top of it."""
    pieces = connection.body()
    coding = ",".join(header_values(connection.head, "content-encoding"))
    if coding.lower() not in ("", "identity"):
        pieces = _undone(pieces, coding)
    # A Decoder holds the first bytes back, which would delay a short first event, so text skips it.
    first = next(pieces, b"")
    pieces = chain([first], pieces)
    size = 0
    for piece in _undone(pieces, "") if first and first[0] in _PACKED else pieces:
        allowed = piece if limit is None else piece[: limit - size]
        size += len(piece)
        for start in range(0, len(allowed), CHUNK):
            connection.pause(0)
            yield allowed[start : start + CHUNK]
        if len(allowed) < len(piece):
            raise PageError(Reason.TOO_LARGE, f"the body is larger than {limit:,} bytes")


def _undone(pieces: Iterator[bytes], coding: str) -> Iterator[bytes]:
    decoder = Decoder(coding)
    for piece in pieces:
        yield from decoder.feed(piece)
    yield from decoder.feed(b"", last=True)

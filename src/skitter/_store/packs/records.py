"""What a pack holds for one page, and the pointer to it that the page's row keeps."""

from __future__ import annotations

from typing import NamedTuple

import msgspec
from xxhash import xxh3_64_digest

# In a row's `content` or `body`: the value is in its record. So NULL still means that there is none.
IN_PACK = b""
_CHECKSUM = 8


class Pack(NamedTuple):
    # In hex. On PostgreSQL, a worker writes under the id of its lease.
    writer: str
    number: int


class Record(msgspec.Struct, array_like=True, gc=False, frozen=True):
    """Each value is as the database would hold it."""

    head: bytes
    links: bytes | None
    content: bytes | None
    body: bytes | None


class Place(msgspec.Struct, array_like=True, gc=False, frozen=True):
    writer: bytes
    number: int
    # Where the append that wrote it began, which names its object until the pack is sealed.
    part: int
    start: int
    size: int
    has_body: bool

    @property
    def pack(self) -> Pack:
        return Pack(self.writer.hex(), self.number)

    @property
    def end(self) -> int:
        return self.start + self.size


place_of = msgspec.msgpack.Decoder(Place).decode
_decode = msgspec.msgpack.Decoder(Record).decode
_encode = msgspec.msgpack.Encoder().encode


def encode(records: list[Record], pack: Pack, offset: int) -> tuple[bytes, list[bytes]]:
    """The bytes to write at `offset`, and each record's place as a row holds it."""
    writer, places, start = bytes.fromhex(pack.writer), [], offset
    pieces: list[bytes] = []
    for record in records:
        data = _encode(record)
        place = Place(writer, pack.number, offset, start, _CHECKSUM + len(data), record.body is not None)
        pieces += _checksum(data, place), data
        places.append(_encode(place))
        start = place.end
    return b"".join(pieces), places


def decode(stored: memoryview, place: Place) -> Record | None:
    """None unless these are the bytes that were written there."""
    data = stored[_CHECKSUM:]
    return _decode(data) if stored[:_CHECKSUM] == _checksum(data, place) else None


def _checksum(data: bytes | memoryview, place: Place) -> bytes:
    """It covers the place too, so that a sound record in the wrong pack does not pass."""
    return xxh3_64_digest(data, seed=int.from_bytes(place.writer) ^ (place.number << 40) ^ place.start)

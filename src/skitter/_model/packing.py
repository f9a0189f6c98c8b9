"""The compressed values that the state holds: MessagePack in Zstandard."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec
import zstandard
from xxhash import xxh3_128_digest

from skitter._model.records import Parsed

T = TypeVar("T")

# Below this, level 1 spends most of its time on Huffman tables that save a few dozen bytes.
_SMALL = 2048


class _Codecs(threading.local):
    """Zstandard contexts may not be shared between threads."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1).compress
        self.compress_small = zstandard.ZstdCompressor(level=-1).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_codecs = _Codecs()
_SKIPPABLE = b"\x50\x2a\x4d\x18"


def compress(data: bytes) -> bytes:
    return _codecs.compress(data)


def decompress(blob: bytes) -> bytes:
    return _codecs.decompress(blob)


def pack(value: Any) -> bytes:
    data = msgspec.msgpack.encode(value)
    return _codecs.compress_small(data) if len(data) < _SMALL else _codecs.compress(data)


def pack_raw(pages: Iterable[Parsed]) -> None:
    """Finish what the scanner left undone, so that the store's core does that work and not the engine's."""
    large, small = _codecs.compress, _codecs.compress_small
    for parsed in pages:
        if raw := parsed.raw_links:
            parsed.links = small(raw) if len(raw) < _SMALL else large(raw)
        if (document := parsed.document) and document.is_raw and (body := document.body):
            document.digest, document.body, document.is_raw = xxh3_128_digest(body), large(body), False


def unpack(blob: bytes, shape: type[T]) -> T:
    return msgspec.msgpack.decode(_codecs.decompress(blob), type=shape)


def served_frame(head: bytes, body: bytes) -> bytes:
    """What the server sent for a rendered page. It follows the DOM's frame, as one that Zstandard skips."""
    payload = pack((head, body))
    size = (len(payload) + 4).to_bytes(4, "little")
    return _SKIPPABLE + size + payload + size


def served_in(stored: bytes) -> tuple[bytes, bytes] | None:
    """The head and body in a stored body's `served_frame`."""
    start = len(stored) - int.from_bytes(stored[-4:], "little")
    is_there = start > 8 and stored[start - 8 : start] == _SKIPPABLE + stored[-4:]
    return unpack(stored[start:-4], tuple[bytes, bytes]) if is_there else None

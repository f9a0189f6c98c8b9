"""The compressed values that the state holds: MessagePack in Zstandard."""

from __future__ import annotations

import threading
from typing import Any, TypeVar

import msgspec
import zstandard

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


def compress(data: bytes) -> bytes:
    return _codecs.compress(data)


def decompress(blob: bytes) -> bytes:
    return _codecs.decompress(blob)


def pack(value: Any) -> bytes:
    data = msgspec.msgpack.encode(value)
    return _codecs.compress_small(data) if len(data) < _SMALL else _codecs.compress(data)


def unpack(blob: bytes, shape: type[T]) -> T:
    return msgspec.msgpack.decode(_codecs.decompress(blob), type=shape)

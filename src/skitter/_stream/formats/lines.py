"""Whole lines from pieces."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Iterator

from skitter._stream.formats.limits import too_large


class Lines:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._open = bytearray()
        self._mark = BOM_UTF8

    def feed(self, data: bytes) -> Iterator[bytes]:
        *ended, rest = data.split(b"\n")
        if ended:
            ended[0] = (bytes(self._open) + ended[0]).removeprefix(self._mark)
            self._open, self._mark = bytearray(), b""
        for line in ended:
            if len(line) > self._limit:
                raise too_large(self._limit)
            yield line
        self._open += rest
        if len(self._open) > self._limit + len(self._mark):
            raise too_large(self._limit)

"""Server-Sent Events, by the WHATWG rules."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from skitter._stream.formats.framing import Lines, too_large


class Events:
    """`last_id` moves only when an event is complete, so a reconnection asks again for one that was cut."""

    def __init__(self, limit: int, last_id: str = "") -> None:
        self.last_id = last_id
        self.retry: float | None = None
        self._limit = limit
        self._lines = Lines(limit)
        self._after_return = False
        self._id = last_id
        self._type = ""
        self._data = bytearray()

    def feed(self, data: bytes, last: bool = False) -> Iterator[dict[str, Any]]:
        if not data:
            return
        rest = data.removeprefix(b"\n") if self._after_return else data
        self._after_return = data.endswith(b"\r")
        for line in self._lines.feed(rest.replace(b"\r\n", b"\n").replace(b"\r", b"\n")):
            if line:
                self._take(line)
                continue
            kind, body = self._type or "message", self._data
            self.last_id, self._type, self._data = self._id, "", bytearray()
            if body:
                yield {"event": kind, "id": self._id or None, "data": body[:-1].decode(errors="replace")}

    def _take(self, line: bytes) -> None:
        name, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if name == b"data":
            self._data += value + b"\n"
            if len(self._data) > self._limit:
                raise too_large(self._limit)
        elif name == b"event":
            self._type = value.decode(errors="replace")
        elif name == b"id" and b"\0" not in value:
            self._id = value.decode(errors="replace")
        elif name == b"retry" and value.isdigit():
            self.retry = float(value) / 1000

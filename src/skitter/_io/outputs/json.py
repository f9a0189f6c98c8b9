"""JSON Lines, plain or compressed, and one JSON array."""

from __future__ import annotations

import re
from collections.abc import Sequence

from skitter._io.outputs.sinks import compressor, finish, sink_for
from skitter._io.outputs.values import rows_of, to_json_lines
from skitter._model.delivery import Bookmark, Destination, Record

# JSON allows these raw, but str.splitlines and many editors break lines at them.
_LINE_BREAKS = [(mark.encode(), b"\\u%04x" % ord(mark)) for mark in "\x85\u2028\u2029"]
_TERMINAL_CONTROL = re.compile("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _lines(records: Sequence[Record], fields: Sequence[str] | None, terminal: bool) -> bytes:
    data = to_json_lines(rows_of(records, fields))
    for raw, escaped in _LINE_BREAKS:
        if raw[-1] in data:
            data = data.replace(raw, escaped)
    if terminal:
        return _TERMINAL_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", data.decode()).encode()
    return data


class JsonLines:
    def __init__(self, destination: Destination, coding: str | None = None) -> None:
        self._fields = destination.fields
        self._sink = sink_for(destination, f"jsonl {coding}")
        self._compress = compressor(coding)

    def open(self, bookmark: Bookmark | None) -> bool:
        return self._sink.open(bookmark)

    def write(self, records: Sequence[Record]) -> Bookmark:
        if records:
            lines = _lines(records, self._fields, self._sink.terminal)
            self._sink.append(self._compress(lines))
        return self._sink.mark()

    def close(self) -> None:
        finish(self._sink, b"" if self._sink.size else self._compress(b""))


class JsonArray:
    """The closing bracket lies past every saved position, so resuming cuts it off."""

    def __init__(self, destination: Destination) -> None:
        self._fields = destination.fields
        self._sink = sink_for(destination, "json")

    def open(self, bookmark: Bookmark | None) -> bool:
        return self._sink.open(bookmark)

    def write(self, records: Sequence[Record]) -> Bookmark:
        if records:
            lead = b",\n" if self._sink.size else b"[\n"
            lines = _lines(records, self._fields, self._sink.terminal)
            self._sink.append(lead + lines[:-1].replace(b"\n", b",\n"))
        return self._sink.mark()

    def close(self) -> None:
        finish(self._sink, b"\n]\n" if self._sink.size else b"[]\n")

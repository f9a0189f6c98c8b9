"""Long results in parts that fit a model's context. A result is kept whole, so its parts never shift."""

from __future__ import annotations

import json
import secrets
from collections import OrderedDict
from typing import NamedTuple

from mcp.server.mcpserver.exceptions import ToolError

# About 5,000 to 8,000 tokens. Bytes follow tokens more closely than characters do, in any script.
PART_BYTES = 20_000
_KEPT_BYTES = 64_000_000


class ToolCall(NamedTuple):
    """A tool, with the name and the value of its required argument."""

    tool: str
    name: str
    value: str

    def written(self, **more: object) -> str:
        return f"call {self.tool} with {json.dumps({self.name: self.value, **more}, ensure_ascii=False)}"


def split(text: str, size: int = PART_BYTES) -> list[bytes]:
    """After a paragraph if one ends in a part's second half; else after a line, a word or a character."""
    data, start, parts = text.encode(errors="replace"), 0, []
    while len(data) - start > size:
        end = start + size
        for gap in (b"\n\n", b"\n", b" "):
            if (found := data.rfind(gap, start + size // 2, end)) >= 0:
                end = found + len(gap)
                break
        while data[end] & 0xC0 == 0x80:
            end -= 1
        parts.append(data[start:end])
        start = end
    return [*parts, data[start:]]


class Pager:
    def __init__(self, kept_bytes: int = _KEPT_BYTES) -> None:
        # The least recently read comes first.
        self._results = OrderedDict[str, tuple[ToolCall, list[bytes]]]()
        self._room = kept_bytes

    def first(self, call: ToolCall, text: str) -> str:
        parts = split(text)
        if len(parts) == 1:
            return parts[0].decode()
        self._room -= sum(map(len, parts))
        while self._room < 0 and self._results:
            self._room += sum(map(len, self._results.popitem(last=False)[1][1]))
        name = secrets.token_hex(4)
        self._results[name] = call, parts
        return self.part(call, f"{name}-1")

    def part(self, call: ToolCall, cursor: str) -> str:
        name, _, digits = cursor.strip().partition("-")
        if name not in self._results:
            raise ToolError(f"This cursor is unknown, or has expired. Call {call.tool} again without it.")
        own, parts = self._results[name]
        if call != own:
            raise ToolError(f"This cursor is of another result. For that, {own.written(cursor=cursor)}.")
        number = int(digits) if digits.isdecimal() and len(digits) < 10 else 0
        if not 1 <= number <= len(parts):
            raise ToolError(f"This result's cursors go from {name}-1 to {name}-{len(parts)}.")
        self._results.move_to_end(name)
        following = f"For the next, {call.written(cursor=f'{name}-{number + 1}')}"
        last_line = f"[Part {number} of {len(parts)}. {following if number < len(parts) else 'The end.'}]"
        return f"{parts[number - 1].decode()}\n\n{last_line}"

"""JSON Lines, and the values at one path of a JSON body of any size."""

from __future__ import annotations

import json
import math
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

import msgspec

from skitter._model.errors import StreamError, import_extra
from skitter._stream.formats.framing import MAX_DEPTH, Lines, too_deep, too_large


def _record(value: Any) -> dict[str, Any]:
    return value if type(value) is dict else {"value": value}


def _fraction(number: Decimal | str) -> float | str:
    """The nearest float, or text for a number that no float comes near."""
    near = float(number)
    return near if math.isfinite(near) and (near or not Decimal(number)) else str(Decimal(number))


class JsonLines:
    def __init__(self, limit: int) -> None:
        self._lines = Lines(limit)
        self._decode = msgspec.json.Decoder(float_hook=_fraction).decode
        self._number = 0

    def feed(self, data: bytes, last: bool = False) -> Iterator[dict[str, Any]]:
        for line in self._lines.feed(data + b"\n" if last else data):
            self._number += 1
            if line and not line.isspace():
                yield _record(self._value(line))

    def _value(self, line: bytes) -> Any:
        try:
            try:
                value = self._decode(line)
            except (ValueError, msgspec.DecodeError):
                # Python's own parser also takes what Python writes: NaN and lone surrogates.
                value = json.loads(line.decode(), parse_float=_fraction)
        except RecursionError:
            raise too_deep() from None
        except (ValueError, ArithmeticError) as error:
            cause = getattr(error, "msg", "a number or a character cannot be read")
            raise StreamError(f"malformed JSON on line {self._number:,} ({cause})") from None
        if line.count(b"[") + line.count(b"{") > MAX_DEPTH and _depth(value) > MAX_DEPTH:
            raise too_deep()
        return value


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if type(each) in (dict, list)]:
        depth += 1
        level = [inner for each in level for inner in (each.values() if type(each) is dict else each)]
    return depth


def need_ijson() -> Any:
    return import_extra("ijson", "stream", "streaming JSON")


class JsonValues:
    """With no path: the items of a top-level array, or else each top-level value.

    Values are built here from ijson's events, because its own builder bounds neither size nor depth.
    """

    def __init__(self, limit: int, path: str | None) -> None:
        ijson = need_ijson()
        self._limit = limit
        self._path = path
        self._events = ijson.sendable_list()
        self._parser = ijson.basic_parse_coro(self._events, multiple_values=True)
        self._faults = (ijson.JSONError, ValueError, ArithmeticError, SystemError)
        self._fed = 0
        # Bytes inside the parser that have given no event yet.
        self._held = 0
        # The path of each open container around the records, and of the next value; None is off the path.
        self._around: list[str | None] = []
        self._here: str | None = ""
        self._building: list[Any] = []
        self._key = ""
        self._size = 0

    def feed(self, data: bytes, last: bool = False) -> Iterator[dict[str, Any]]:
        start, self._fed = self._fed, self._fed + len(data)
        if start < len(BOM_UTF8):
            data = data.lstrip(BOM_UTF8)
        fault = whole = None
        try:
            if data:
                self._parser.send(data)
            whole = len(self._events)
            if last:
                self._parser.close()
        except self._faults as error:
            if whole is not None:
                # A number that the body was cut in may have lost digits.
                del self._events[whole:]
            elif isinstance(error, SystemError):
                # An integer too long for Python. ijson leaves an event with no value, and reading it crashes.
                del self._events[-1:]
            place = f"between bytes {start:,} and {self._fed:,}" if data else f"at byte {self._fed:,}"
            fault = StreamError(f"malformed JSON {place} ({_cause(error)})")
        self._held = 0 if self._events else self._held + len(data)
        yield from self._records()
        self._events.clear()
        if fault:
            raise fault
        if self._held > self._limit:
            raise too_large(self._limit)

    def _records(self) -> Iterator[dict[str, Any]]:
        building, key, size, limit = self._building, self._key, self._size, self._limit
        top = building[-1] if building else None
        for event, value in self._events:
            if top is None and not self._starts_record(event, value):
                continue
            if event == "map_key":
                key = value
                size += len(key) + 3
                continue
            if event == "end_map" or event == "end_array":
                value = building.pop()
                top = building[-1] if building else None
            else:
                size += len(value) + 2 if event == "string" else 2
                if size > limit:
                    raise too_large(limit)
                opens = value is None and event != "null"
                if opens:
                    value = {} if event == "start_map" else []
                elif event == "number":
                    size += len(str(value)) - 2
                    value = _fraction(value) if type(value) is Decimal else value
                if type(top) is dict:
                    top[key] = value
                elif top is not None:
                    top.append(value)
                if opens:
                    building.append(top := value)
                    if len(building) > MAX_DEPTH:
                        raise too_deep()
            if top is None:
                size = 0
                yield _record(value)
        self._key, self._size = key, size

    def _starts_record(self, event: str, value: Any) -> bool:
        around = self._around
        if event == "map_key":
            self._here = self._below(around[-1], value)
        elif event == "end_map" or event == "end_array":
            self._here = around.pop()
        elif self._here == self._path if self._path else around or event != "start_array":
            return True
        elif event == "start_map" or event == "start_array":
            around.append(self._here)
            self._here = self._below(self._here, "item")
            if len(around) > MAX_DEPTH:
                raise too_deep()
        return False

    def _below(self, parent: str | None, name: str) -> str | None:
        if parent is None or not self._path:
            return None
        path = f"{parent}.{name}" if parent else name
        return path if self._path.startswith(path) else None

    def __del__(self) -> None:
        # ijson's parser would otherwise complain, when it is collected, that its input ended early.
        with suppress(Exception):
            self._parser.close()


def _cause(error: Exception) -> str:
    cause = error.args[0] if error.args else ""
    if isinstance(error, UnicodeError | ArithmeticError | SystemError):
        return "a number or a character cannot be read"
    text = cause.decode(errors="replace") if isinstance(cause, bytes) else str(cause)
    return text.partition("\n")[0].partition(";")[0].rstrip(".")

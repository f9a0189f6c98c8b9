"""Turning whatever a row holds into JSON, or into text."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from skitter._model.delivery import Record, Row
from skitter._model.text import storable


def _convert(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else str(value)


_ENCODER = msgspec.json.Encoder(enc_hook=_convert)


def rows_of(records: Sequence[Record], fields: Sequence[str] | None) -> list[Row]:
    """The rows, with exactly `fields` in that order when there are any."""
    if fields is None:
        return [record.row for record in records]
    names = list(fields)
    return [row if list(row) == names else {name: row.get(name) for name in names} for _, row, _ in records]


def to_json_lines(rows: Sequence[Row]) -> bytes:
    try:
        return _ENCODER.encode_lines(rows)
    except (UnicodeEncodeError, TypeError):
        return b"".join([to_json(row) + b"\n" for row in rows])


def to_json(value: object) -> bytes:
    try:
        return _ENCODER.encode(value)
    except (UnicodeEncodeError, TypeError):
        return _ENCODER.encode(plain(value))


def plain(value: object) -> Any:
    """`value` in JSON's own types, with no NUL, lone surrogate or non-finite number."""
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {to_text(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item) for item in value]
    try:
        return plain(json.loads(_ENCODER.encode(value)))
    except (UnicodeEncodeError, TypeError):
        return storable(str(value))


def to_text(value: object) -> str:
    """A string as it is, and anything else as JSON."""
    value = plain(value)
    return value if isinstance(value, str) else _ENCODER.encode(value).decode()

"""Cutting a body into lines, and the limits that no record may exceed."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Iterator

from skitter._model.errors import StreamError

# Outputs walk a record recursively.
MAX_DEPTH = 200


def too_large(limit: int) -> StreamError:
    return StreamError(
        f"a record is larger than {limit:,} bytes",
        "raise --max-record-size, or in JSON and XML name smaller records with --path",
    )


def too_deep() -> StreamError:
    return StreamError(f"a record is nested more than {MAX_DEPTH} deep")


class Lines:
    """Whole lines from pieces."""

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

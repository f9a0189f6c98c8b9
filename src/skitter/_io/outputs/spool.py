"""Rows kept on disk until the last one is known, for formats that need every column first."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from skitter._io.outputs.values import to_json
from skitter._model.delivery import Row


class Spool:
    """The file has no name, so a kill leaves nothing behind."""

    def __init__(self, folder: str | None = None) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def add(self, rows: Sequence[Row]) -> None:
        self._file.write(to_json(rows) + b"\n")

    def drain(self) -> Iterator[list[Row]]:
        """The batches as they were added, once."""
        with self._file:
            self._file.seek(0)
            yield from map(msgspec.json.decode, self._file)

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()

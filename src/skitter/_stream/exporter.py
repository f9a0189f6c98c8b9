"""One output of a stream, and how far it has got."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from time import monotonic

from xxhash import xxh3_64_hexdigest

from skitter._io.outputs.paths import STDOUT, is_stream
from skitter._io.outputs.registry import choose_output
from skitter._model.delivery import Destination, Record
from skitter._model.errors import OutputError, OutputUnavailableError
from skitter._model.text import printable
from skitter._policy.pacing import backoff
from skitter._settings.settings import Settings
from skitter._store.cursors import Position

log = logging.getLogger("skitter")

# How long the stream is paused for an output that is unavailable.
_PATIENCE = 60.0
_SAMPLE = 4096


class StreamExporter:
    def __init__(self, target: str, settings: Settings, pause: Callable[[float], None]) -> None:
        self._target, self._format, self._pause = target, settings.format, pause
        self._chosen = chosen = choose_output(
            Destination(target, "items", settings.fields or None), self._format, settings
        )
        self.label = chosen.label
        self._is_pipe = not chosen.shared and is_stream(self.label)
        self._is_file = not (chosen.shared or self._is_pipe)
        self._edition = f"{type(chosen.output).__name__} {','.join(settings.fields)}"
        self._is_open = False
        self.position = Position(0, self._edition, None)

    def open(self, saved: Position | None, dropped: int) -> None:
        """Go on from `saved`. Records up to `dropped` cannot be sent again."""
        self.position = saved or self.position
        if dropped:
            self._protect()
        # Opening stdout cannot fail, and waiting for its first record lets `expect` give it a header.
        resumed = self.label != STDOUT and self._persist(self._open)
        if not (resumed or self._is_pipe or (saved and self._chosen.shared)):
            self.position = Position(0, self._edition, None)
            if dropped:
                log.warning("%s starts after record %s: the earlier ones are not kept", self.label, dropped)

    @property
    def would_replace(self) -> bool:
        """Whether opening it afresh would empty a file."""
        return self._is_file and os.path.isfile(self.label) and os.access(self.label, os.W_OK)

    def expect(self, fields: Sequence[str]) -> None:
        """Every record will have these fields, so CSV on stdout need not wait for the last one."""
        if self.label == STDOUT and not (self._is_open or self._chosen.fields):
            self._chosen = choose_output(Destination(self._target, "items", fields), self._format)

    def write(self, records: Sequence[Record], last_seq: int) -> None:
        def attempt() -> bool:
            if not self._is_open:
                self._protect()
                self._open()
            bookmark = dict(self._chosen.output.write(records))
            if self._is_file and "offset" in bookmark:
                bookmark["ends"] = _ends(self.label, bookmark["offset"])
            # A file with no bookmark, such as Parquet, is written from the first record in every run.
            self.position = Position(
                last_seq if bookmark or not self._is_file else 0, self._edition, bookmark
            )
            return True

        self._persist(attempt)

    def close(self) -> None:
        if self.label == STDOUT and not self._is_open:
            self._open()
        self._chosen.output.close()

    def _open(self) -> bool:
        resumed = self._chosen.output.open(self.position.bookmark)
        self._is_open = True
        return resumed

    def _protect(self) -> None:
        """An output empties a file that it cannot continue, and here nothing could fill it again."""
        if not (self._is_file and os.path.isfile(self.label) and os.path.getsize(self.label)):
            return
        mark = self.position.bookmark or {}
        changed = "ends" in mark and mark["ends"] != _ends(self.label, mark["offset"])
        if not mark or changed or self.position.edition != self._edition:
            raise OutputError(
                f"{printable(self.label)} is not as this stream left it, or had other fields; it is untouched",
                "move it away, choose another path, or start over with --fresh",
            )

    def _persist(self, action: Callable[[], bool]) -> bool:
        failures, since = 0, monotonic()
        while True:
            try:
                return action()
            except OutputUnavailableError as error:
                self._is_open = False
                with suppress(OutputError):
                    self._chosen.output.close()
                if monotonic() > since + _PATIENCE:
                    raise
                if not failures:
                    log.warning("%s; the stream waits for it", error)
                failures += 1
                try:
                    self._pause(min(backoff(failures, 0.25, 0.5), 5.0))
                except Exception:
                    raise error from None


def _ends(path: str, size: int) -> str:
    """A hash of both ends of a file's first `size` bytes."""
    length = min(size, _SAMPLE)
    try:
        with open(path, "rb", buffering=0) as file:
            return xxh3_64_hexdigest(
                b"".join(os.pread(file.fileno(), length, at) for at in (0, size - length))
            )
    except OSError:
        return ""

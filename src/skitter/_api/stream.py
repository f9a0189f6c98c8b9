"""`stream`: records from a connection that stays open, or from a body too large to hold."""

from __future__ import annotations

from collections.abc import AsyncIterator, Generator, Iterator
from typing import Any

from skitter._api.configure import configure
from skitter._api.iteration import AsyncResults
from skitter._model.errors import UsageError
from skitter._settings.settings import Settings
from skitter._stream.run import StreamRun, StreamSummary, StreamUrl

# A signal may go to any thread, and its handler runs only when the main one wakes.
_WAKE_EVERY = 0.1


class Stream:
    """Nothing happens until it is iterated, with `for` or `async for`, or run. It yields dicts."""

    def __init__(self, url: str, settings: Settings) -> None:
        self.summary: StreamSummary | None = None
        self._address = StreamUrl(url, settings)
        self._settings = settings
        self._run: StreamRun | None = None
        self._stopped = False

    def run(self) -> StreamSummary:
        """Write the outputs until the stream ends, a budget is reached or `stop` is called."""
        run = self._start(iterated=False)
        try:
            while not run.ended.wait(_WAKE_EVERY):
                pass
        finally:
            self._close(run)
        if run.error:
            raise run.error
        assert run.summary is not None
        return run.summary

    def stop(self) -> None:
        """Ask the stream to write what it has and end. Safe from any thread or a signal handler."""
        self._stopped = True
        if run := self._run:
            run.stopping = True

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (record for record in self._records(blocking=True) if record is not None)

    def __aiter__(self) -> AsyncIterator[dict[str, Any]]:
        return AsyncResults(self._records(blocking=False))

    def _records(self, blocking: bool) -> Generator[dict[str, Any] | None, None, None]:
        run = self._start(iterated=True)
        try:
            yield from run.records(blocking)
        finally:
            self._close(run)
        if run.error:
            raise run.error

    def _start(self, iterated: bool) -> StreamRun:
        if self._run:
            raise UsageError("this stream is already running")
        self._run = run = StreamRun(self._address, self._settings, iterated)
        if self._stopped:
            run.stopping = True
        return run

    def _close(self, run: StreamRun) -> None:
        run.close()
        self.summary, self._run, self._stopped = run.summary, None, False


def stream(url: str, *, settings: Settings | None = None, **options: Any) -> Stream:
    """Read SSE, a WebSocket, or a JSON, JSON Lines or XML body. `options` are settings, and beat `settings`."""
    return Stream(url, configure(settings, options))

"""One run of a stream. All of it happens in a thread of its own."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Generator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from math import inf
from queue import Empty, Full, Queue
from time import monotonic
from typing import Any

from skitter._io.inputs.credentials import gather_secrets
from skitter._model.delivery import Record
from skitter._model.errors import UsageError
from skitter._model.text import identity_of, printable, redact
from skitter._model.urls import login_in, origin_of, seed_url
from skitter._net.client import Client
from skitter._settings.settings import Settings
from skitter._store.connect import connect
from skitter._store.cursors import Position
from skitter._store.database import Access
from skitter._stream.connection import TICK
from skitter._stream.dialer import Dialer, as_http
from skitter._stream.exporter import StreamExporter
from skitter._stream.formats.json import need_ijson
from skitter._stream.source import LIVE_FIELDS, WEBSOCKET, Batch, Source, check_protocol
from skitter._stream.state import Checkpoint, StreamLog

# The cursor of the caller's own loop. An output's is named by a path, a URL or "-".
_LOOP = "loop"


@dataclass(frozen=True, slots=True)
class StreamSummary:
    """`stopped_by` is "max_items", "max_time" or "stop", or None when the stream itself ended."""

    items: int
    elapsed: float
    stopped_by: str | None


class _StoppedError(Exception):
    pass


class StreamUrl:
    """A stream's URL. Raises if it cannot be read with these settings."""

    def __init__(self, typed: str, settings: Settings) -> None:
        if not isinstance(typed, str):
            raise UsageError(f"a stream needs one URL, not {type(typed).__name__}")
        # With no scheme, dump.json would be looked up as a host.
        if os.path.isfile(typed):
            raise UsageError(
                f"{printable(typed)} is a file, and a stream needs a URL",
                "if it is also a host's name, put https:// before it",
            )
        web = as_http(typed.strip())
        self.url, self.login = seed_url(web), login_in(web)
        is_socket = web != typed.strip()
        if is_socket and settings.protocol != "auto":
            raise UsageError("--protocol is for http(s) streams, and this is a WebSocket")
        spelled = "ws" + self.url.removeprefix("http") if is_socket else self.url
        self.label, self.identity = redact(spelled), identity_of(spelled)
        self.protocol = WEBSOCKET if is_socket else settings.protocol
        check_protocol(self.protocol, settings)
        if self.protocol == "json":
            need_ijson()


class StreamRun:
    def __init__(self, address: StreamUrl, settings: Settings, iterated: bool) -> None:
        self.summary: StreamSummary | None = None
        self.error: BaseException | None = None
        self.ended = threading.Event()
        # A plain flag, so that a signal handler may set it.
        self.stopping = False
        self._address = address
        self._settings = settings
        self._started = monotonic()
        self._deadline = self._started + (settings.max_time or inf)
        self._handed: Queue[tuple[int, Batch]] | None = Queue(2) if iterated else None
        self._consumed = self._count = 0
        self._left = threading.Event()
        self._exporters: list[StreamExporter] = []
        self._unopened: list[StreamExporter] = []
        self._log: StreamLog | None = None
        self._checkpoint = Checkpoint()
        self._thread = threading.Thread(target=self._guarded, name="skitter-stream", daemon=True)
        self._thread.start()

    def records(self, blocking: bool) -> Generator[dict[str, Any] | None, None, None]:
        """Each record, and None whenever there is nothing yet."""
        assert self._handed is not None
        fields = self._settings.fields
        while not (self.stopping or (self.ended.is_set() and self._handed.empty())):
            try:
                first, batch = self._handed.get(blocking, TICK)
            except Empty:
                yield None
                continue
            for seq, row in enumerate(batch, first):
                try:
                    yield {name: row.get(name) for name in fields} if fields else row
                finally:
                    self._consumed = seq
                if self.stopping:
                    return

    def close(self) -> None:
        self.stopping = True
        self._left.set()
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _pause(self, seconds: float) -> None:
        until = monotonic() + seconds
        while not self.stopping and (now := monotonic()) < self._deadline:
            if now >= until:
                return
            time.sleep(min(TICK, until - now))
        raise _StoppedError

    def _guarded(self) -> None:
        stopped_by = None
        try:
            with ExitStack() as resources:
                try:
                    stopped_by = self._work(resources)
                except _StoppedError:
                    stopped_by = "stop" if self.stopping else "max_time"
                self._open_the_rest(resources)
        except BaseException as error:
            self.error = error
        self.summary = StreamSummary(self._count, monotonic() - self._started, stopped_by)
        self.ended.set()

    def _work(self, resources: ExitStack) -> str | None:
        address, settings = self._address, self._settings
        self._exporters = [StreamExporter(target, settings, self._pause) for target in settings.output]
        if len({exporter.label for exporter in self._exporters}) < len(self._exporters):
            raise UsageError("the same output is named twice")
        dialer = Dialer(self._client(resources), address.url, address.protocol == WEBSOCKET, self._pause)
        source = Source(address.label, address.protocol, dialer, settings, self._pause)
        self._open(resources)
        source.last_id, source.retry = self._checkpoint.last_id, self._checkpoint.retry
        if self._log:
            resources.callback(self._save_last_positions, self._log)
            self._catch_up(self._log)
        most = settings.max_items
        if self._count == most:
            return "max_items"
        with closing(source.batches()) as batches:
            for batch in batches:
                if batch:
                    self._open_the_rest(resources)
                if most and self._count + len(batch) > most:
                    batch = batch[: most - self._count]
                    source.last_id = (source.protocol == "sse" and batch[-1]["id"]) or ""
                self._deliver(source, batch)
                if self._count == most:
                    return "max_items"
        return None

    def _client(self, resources: ExitStack) -> Client:
        secrets = gather_secrets(self._settings)
        if self._address.login:
            secrets.logins_by_origin[origin_of(self._address.url)] = self._address.login
        client = resources.enter_context(closing(Client(self._settings, secrets)))
        if jar := self._settings.cookie_jar:
            from skitter._io.inputs.cookie_files import write_cookies

            resources.callback(lambda: write_cookies(jar, client.jar.lines()))
        return client

    def _open(self, resources: ExitStack) -> None:
        settings = self._settings
        if settings.state:
            db = connect(os.path.expanduser(settings.state), settings.name, Access.CREATE)
            resources.callback(db.close)
            self._log = StreamLog(db, self._address.identity, settings.fresh)
            self._checkpoint = self._log.checkpoint
            saved = self._log.position(_LOOP)
            self._consumed = saved.seq if saved else 0
        for exporter in self._exporters:
            if exporter.would_replace and not self._log:
                # A run that fails before its first record must not cost the user the last run's file.
                self._unopened.append(exporter)
                continue
            exporter.open(self._log.position(exporter.label) if self._log else None, self._checkpoint.dropped)
            resources.callback(exporter.close)

    def _open_the_rest(self, resources: ExitStack) -> None:
        while self._unopened:
            exporter = self._unopened.pop(0)
            exporter.open(None, 0)
            resources.callback(exporter.close)

    def _catch_up(self, log: StreamLog) -> None:
        """Send each reader the records that an earlier run committed and it did not get."""
        for exporter in self._exporters:
            for first, batch in log.after(exporter.position.seq):
                exporter.expect(tuple(batch[0]))
                exporter.write(self._identified(first, batch), first + len(batch) - 1)
        if self._handed:
            most = self._settings.max_items
            for first, batch in log.after(self._consumed):
                self._hand_over(first, batch[: most - self._count] if most else batch)
                if self._count == most:
                    break

    def _deliver(self, source: Source, batch: Batch) -> None:
        checkpoint, first = self._checkpoint, self._checkpoint.seq + 1
        if not self._log:
            checkpoint.seq += len(batch)
        elif batch or (source.last_id, source.retry) != (checkpoint.last_id, checkpoint.retry):
            self._log.append(batch, source.last_id, source.retry)
            self._checkpoint = self._log.checkpoint
        if not batch:
            return
        records = self._identified(first, batch) if self._exporters else []
        for exporter in self._exporters:
            if source.protocol in LIVE_FIELDS:
                exporter.expect(LIVE_FIELDS[source.protocol])
            exporter.write(records, self._checkpoint.seq)
        if self._log:
            self._save_positions(self._log)
        self._hand_over(first, batch)

    def _identified(self, first: int, batch: Batch) -> list[Record]:
        return [Record(f"{self._checkpoint.uid}-items-{seq}", row) for seq, row in enumerate(batch, first)]

    def _hand_over(self, first: int, batch: Batch) -> None:
        self._count += len(batch)
        while self._handed and not self.stopping:
            with suppress(Full):
                self._handed.put((first, batch), timeout=TICK)
                return

    def _save_positions(self, log: StreamLog) -> None:
        positions = {exporter.label: exporter.position for exporter in self._exporters}
        if self._handed:
            positions[_LOOP] = Position(self._consumed, "", None)
        log.advance(positions)

    def _save_last_positions(self, log: StreamLog) -> None:
        if self._handed:
            # How many records the caller's loop took is known only once it ends.
            self.ended.set()
            self._left.wait()
        self._save_positions(log)

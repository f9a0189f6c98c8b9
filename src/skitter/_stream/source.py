"""A stream's records, across as many connections as it takes."""

from __future__ import annotations

import logging
import random
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import chain
from typing import Any

from skitter._model import http
from skitter._model.codings import CHUNK, Decoder
from skitter._model.errors import StreamError, UsageError
from skitter._model.http import header_values
from skitter._model.reasons import PageError, Reason
from skitter._model.text import printable, redact
from skitter._policy.pacing import backoff
from skitter._policy.verdicts import Kind, kind_of
from skitter._settings.settings import Settings, given
from skitter._stream.connection import Connection
from skitter._stream.dialer import Dialer
from skitter._stream.formats.choice import parser_for, protocol_of
from skitter._stream.formats.sse import Events
from skitter._stream.websocket import messages

log = logging.getLogger("skitter")

Batch = list[dict[str, Any]]

WEBSOCKET = "websocket"
# The protocols that reconnect, and the fields that all their records have.
LIVE_FIELDS = {"sse": ("event", "id", "data"), WEBSOCKET: ("type", "data")}
_ACCEPT = {"sse": "text/event-stream", "auto": "text/event-stream, */*"}
_TRANSIENT = (Kind.RETRY, Kind.THROTTLED, Kind.UNREACHABLE)
# A connection that was alive for this long worked, even if it brought no record.
_HEALTHY = 10.0
_LONGEST_BACKOFF = 30.0
_LONGEST_RETRY = 86_400.0
_JSON_PATH = "in JSON it is keys joined by dots, with item for an array's elements, as in results.item"
_XML_PATH = "in XML it is an element's name, or the last few, as in channel/item"
# The first byte of gzip, of zstd and of pzstd's index. No record starts with one.
_PACKED = b"\x1f\x28\x50"


def check_protocol(protocol: str, settings: Settings) -> None:
    if settings.path and protocol in LIVE_FIELDS:
        raise UsageError("--path picks from a JSON or XML body, and this is a stream of messages")
    if settings.send and protocol != WEBSOCKET:
        raise UsageError("--send needs a ws:// or wss:// URL")
    if settings.state and protocol not in (*LIVE_FIELDS, "auto"):
        raise UsageError(f"a {protocol.upper()} body cannot be resumed", "leave out --state")


class Source:
    def __init__(
        self, label: str, protocol: str, dialer: Dialer, settings: Settings, pause: Callable[[float], None]
    ) -> None:
        self.protocol = protocol
        self.last_id = ""
        self.retry: float | None = None
        self._label = label
        self._dialer = dialer
        self._settings = settings
        self._pause = pause
        self._count = 0

    def batches(self) -> Generator[Batch, None, None]:
        """A batch may be empty: an event with no data still moves `last_id`."""
        settings, failures, fruitless = self._settings, 0, 0
        while True:
            before, connection, fault = self._count, None, None
            try:
                with closing(connection := self._dialer.dial(self._headers())):
                    if connection.status == 204:
                        return
                    yield from self._read(connection)
                if self.protocol != "sse" or not settings.retries:
                    return
            except PageError as error:
                fault = error
            except StreamError as error:
                raise self._failure(str(error), error.hint) from None
            lived = connection.heard_at - connection.opened_at if connection else 0.0
            if self._count > before or lived > _HEALTHY:
                failures = fruitless = 0
            else:
                fruitless += 1
            failures = failures + 1 if fault else 0
            wait = self._wait(failures, fruitless)
            if fault:
                wait = max(wait, self._allow_retry(fault, connection, failures))
                log.warning("%s: %s; connecting again in %.1fs", self._label, printable(str(fault)), wait)
            self._pause(wait)

    def _wait(self, failures: int, fruitless: int) -> float:
        """What the server set with `retry`, and longer for each connection in a row that came to nothing."""
        usual = self._settings.retry_delay if self.retry is None else self.retry
        if not (tries := max(failures, fruitless)):
            return usual
        return max(usual, min(backoff(tries, max(usual, 0.01), random.random()), _LONGEST_BACKOFF))

    def _allow_retry(self, fault: PageError, connection: Connection | None, failures: int) -> float:
        """Raises unless another try makes sense. Returns the pause that the server asked for."""
        refused = connection if fault.reason is Reason.HTTP_STATUS else None
        answer = http.Response(refused.status, refused.head) if refused else http.Response(fault=fault.reason)
        asked = http.retry_after(answer.head, time.time()) or 0.0
        # For a name that resolved before, a DNS failure is probably temporary.
        passing = kind_of(answer) in _TRANSIENT or (fault.reason is Reason.DNS and self._count)
        would_repeat = self._count and self.protocol not in LIVE_FIELDS
        if not passing or would_repeat or failures > self._settings.retries:
            hint = None if fault.reason is Reason.TIMEOUT else fault.reason.hint
            raise self._failure(str(fault), hint or None)
        if asked > self._settings.max_wait:
            raise self._failure(f"{fault}, and asks for a pause of {asked:,.0f}s", "run it again later")
        return asked

    def _failure(self, cause: str, hint: str | None) -> StreamError:
        place = f" after record {self._count:,}" if self._count else ""
        return StreamError(printable(redact(f"{self._label} failed{place}: {cause}")), hint)

    def _headers(self) -> tuple[str, ...]:
        own = {line.partition(":")[0].lower() for line in self._settings.header}
        accept = None if self._settings.path else _ACCEPT.get(self.protocol)
        headers = [f"Accept: {accept}", "Cache-Control: no-cache"] if accept else []
        headers = [line for line in headers if line.partition(":")[0].lower() not in own]
        return (*headers, f"Last-Event-ID: {self.last_id}") if self.last_id else tuple(headers)

    def _read(self, connection: Connection) -> Iterator[Batch]:
        status, is_socket = connection.status, self.protocol == WEBSOCKET
        if not (status == 101 if is_socket else 200 <= status < 300):
            instead = ", not with a WebSocket" if is_socket else ""
            if status == 426 and not is_socket:
                instead = "; a WebSocket's URL starts with ws:// or wss://"
            raise PageError(Reason.HTTP_STATUS, f"the server answers {status}{instead}")
        if is_socket:
            batches = messages(connection, self._settings.max_record_size, self._settings.send)
        else:
            batches = self._parsed(connection)
        with closing(batches):
            for batch in batches:
                self._count += len(batch)
                yield batch

    def _parsed(self, connection: Connection) -> Generator[Batch, None, None]:
        settings = self._settings
        body = _decoded_body(connection, given(settings).get("max_size") and settings.max_size)
        start = self._identify(connection, body)
        parser = parser_for(self.protocol, settings.path, settings.max_record_size, self.last_id)
        for data in chain([start], body, [None]):
            batch: Batch = []
            fault = None
            try:
                batch.extend(parser.feed(data or b"", data is None))
            except StreamError as error:
                fault = error
            if isinstance(parser, Events):
                self.last_id = parser.last_id
                self.retry = self.retry if parser.retry is None else min(parser.retry, _LONGEST_RETRY)
            yield batch
            if fault:
                raise fault
        if settings.path and not self._count:
            form = _XML_PATH if self.protocol == "xml" else _JSON_PATH
            log.warning("--path %s matched nothing; %s", printable(settings.path), form)

    def _identify(self, connection: Connection, body: Iterator[bytes]) -> bytes:
        """Settle the protocol. Returns the bytes that it took to tell."""
        start, last, kind = b"", False, http.header(connection.head, "content-type")
        if self._settings.protocol != "auto":
            return start
        while not (found := protocol_of(connection.url, kind, start, last)):
            piece = next(body, b"")
            start, last = start + piece, not piece
        if self.protocol != "sse":
            check_protocol(found, self._settings)
            self.protocol = found
        elif found != "sse" and start.strip():
            raise StreamError("the answer is no longer an event stream")
        return start


def _decoded_body(connection: Connection, limit: int | None) -> Iterator[bytes]:
    """A .gz or .zst file is unpacked too, whether or not a Content-Encoding lies on top of it."""
    pieces = connection.body()
    coding = ",".join(header_values(connection.head, "content-encoding"))
    if coding.lower() not in ("", "identity"):
        pieces = _decompressed(pieces, coding)
    # A Decoder holds the first bytes back, which would delay a short first event, so text skips it.
    first = next(pieces, b"")
    pieces = chain([first], pieces)
    size = 0
    for piece in _decompressed(pieces, "") if first and first[0] in _PACKED else pieces:
        allowed = piece if limit is None else piece[: limit - size]
        size += len(piece)
        for start in range(0, len(allowed), CHUNK):
            connection.pause(0)
            yield allowed[start : start + CHUNK]
        if len(allowed) < len(piece):
            raise PageError(Reason.TOO_LARGE, f"the body is larger than {limit:,} bytes")


def _decompressed(pieces: Iterator[bytes], coding: str) -> Iterator[bytes]:
    decoder = Decoder(coding)
    for piece in pieces:
        yield from decoder.feed(piece)
    yield from decoder.feed(b"", last=True)

"""Messages from an upgraded connection. libcurl does the framing."""

from __future__ import annotations

import select
from base64 import b64encode
from collections.abc import Generator, Sequence
from contextlib import suppress
from typing import Any

import pycurl

from skitter._model.errors import StreamError
from skitter._model.reasons import PageError, Reason
from skitter._stream.connection import TICK, Connection

_READ = 65536
_NORMAL = 1000
# The server objects to what we sent, and would again.
_REFUSALS = frozenset({1002, 1003, 1007, 1008, 1009, 1010})


class WebSocket:
    def __init__(self, connection: Connection, limit: int) -> None:
        self._connection = connection
        self._handle = connection.handle
        self._limit = limit
        self._message = bytearray()
        self._farewell = self._ping = b""
        self._closed = False

    def messages(self, greetings: Sequence[str]) -> Generator[list[dict[str, Any]], None, None]:
        """Batches of messages, until the server closes normally."""
        try:
            for greeting in greetings:
                self._send(greeting.encode("utf-8", "replace"), pycurl.WS_TEXT)
            while not self._closed:
                self._connection.check()
                batch: list[dict[str, Any]] = []
                try:
                    drained = self._read_into(batch)
                except (pycurl.error, PageError, StreamError):
                    yield batch
                    raise
                if batch:
                    yield batch
                elif drained:
                    self._wait(select.POLLIN)
        except pycurl.error as error:
            code, message = error.args[0], str(error.args[-1])
            cut = code == pycurl.E_GOT_NOTHING
            raise PageError(Reason.NETWORK, "the connection was cut" if cut else message) from None
        finally:
            with suppress(pycurl.error, BlockingIOError):
                self._handle.ws_close(_NORMAL)
        self._judge_farewell()

    def _send(self, rest: bytes, kind: int) -> None:
        while True:
            with suppress(BlockingIOError):
                if not (rest := rest[self._handle.ws_send(rest, kind) :]):
                    return
            self._connection.check()
            self._wait(select.POLLOUT)

    def _wait(self, event: int) -> None:
        poll = select.poll()
        poll.register(self._handle.getinfo(pycurl.ACTIVESOCKET), event)
        poll.poll(TICK * 1000)

    def _read_into(self, batch: list[dict[str, Any]]) -> bool:
        """Read a batch's worth. True if the socket has no more."""
        room = 4 * _READ
        while room > 0 and not self._closed:
            try:
                data, frame = self._handle.ws_recv(_READ)
            except BlockingIOError:
                return True
            room -= len(data) + 256
            self._connection.heard(len(data))
            if frame.flags & pycurl.WS_CLOSE:
                self._farewell += data
                self._closed = not frame.bytesleft
            elif frame.flags & pycurl.WS_PING:
                self._answer(data, frame.bytesleft)
            elif not frame.flags & pycurl.WS_PONG:
                self._message += data
                if len(self._message) + frame.bytesleft > self._limit:
                    raise StreamError(
                        f"a message is larger than {self._limit:,} bytes", "raise --max-record-size"
                    )
                if not (frame.bytesleft or frame.flags & pycurl.WS_CONT):
                    batch.append(_record(self._message, bool(frame.flags & pycurl.WS_BINARY)))
                    self._message = bytearray()
        return False

    def _answer(self, data: bytes, left: int) -> None:
        self._ping += data
        if not left:
            ping, self._ping = self._ping, b""
            # The server may be gone, with messages of its still unread. The next read tells.
            with suppress(pycurl.error):
                self._send(ping, pycurl.WS_PONG)

    def _judge_farewell(self) -> None:
        code = int.from_bytes(self._farewell[:2]) or _NORMAL
        said = f"the server closed with code {code} {self._farewell[2:].decode(errors='replace')}".strip()
        if code in _REFUSALS:
            raise StreamError(said)
        if code != _NORMAL:
            raise PageError(Reason.NETWORK, said)


def _record(message: bytearray, is_binary: bool) -> dict[str, Any]:
    if is_binary:
        return {"type": "binary", "data": b64encode(message).decode()}
    return {"type": "text", "data": message.decode(errors="replace")}

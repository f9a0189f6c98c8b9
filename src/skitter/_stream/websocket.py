"""A WebSocket's messages as records."""

from __future__ import annotations

import select
from base64 import b64encode
from collections.abc import Generator, Sequence
from contextlib import suppress
from typing import Any

import pycurl

from skitter._model.errors import StreamError
from skitter._model.reasons import PageError, Reason
from skitter._net.websocket import MessageTooLargeError, WebSocket
from skitter._stream.connection import TICK, Connection

_NORMAL = 1000
# The server objects to what we sent, and would again.
_REFUSALS = frozenset({1002, 1003, 1007, 1008, 1009, 1010})


def messages(
    connection: Connection, limit: int, greetings: Sequence[str]
) -> Generator[list[dict[str, Any]], None, None]:
    """Batches of messages, until the server closes normally."""
    socket = WebSocket(connection.handle, limit)
    for greeting in greetings:
        socket.queue(greeting)
    try:
        while not socket.flush():
            connection.check()
            _wait(connection, select.POLLOUT)
        while not socket.is_closed:
            yield from _next_batch(connection, socket)
    except MessageTooLargeError:
        raise StreamError(f"a message is larger than {limit:,} bytes", "raise --max-record-size") from None
    except pycurl.error as error:
        is_cut = error.args[0] == pycurl.E_GOT_NOTHING
        raise PageError(Reason.NETWORK, "the connection was cut" if is_cut else str(error.args[-1])) from None
    finally:
        with suppress(pycurl.error, BlockingIOError):
            connection.handle.ws_close(_NORMAL)
    _judge_farewell(socket.farewell)


def _next_batch(connection: Connection, socket: WebSocket) -> Generator[list[dict[str, Any]], None, None]:
    """The messages before a fault are yielded ahead of it."""
    connection.check()
    frames, received = socket.frames, socket.received
    batch: list[dict[str, Any]] = []
    fault = None
    try:
        for message in socket.receive():
            batch.append(_record(message))
    except (pycurl.error, MessageTooLargeError) as error:
        fault = error
    if socket.frames > frames:
        connection.heard(socket.received - received)
    if batch:
        yield batch
    if fault:
        raise fault
    if socket.is_drained and not batch:
        _wait(connection, select.POLLIN)


def _wait(connection: Connection, event: int) -> None:
    poll = select.poll()
    poll.register(connection.handle.getinfo(pycurl.ACTIVESOCKET), event)
    poll.poll(TICK * 1000)


def _judge_farewell(farewell: bytes) -> None:
    code = int.from_bytes(farewell[:2]) or _NORMAL
    said = f"the server closed with code {code} {farewell[2:].decode(errors='replace')}".strip()
    if code in _REFUSALS:
        raise StreamError(said)
    if code != _NORMAL:
        raise PageError(Reason.NETWORK, said)


def _record(message: str | bytes) -> dict[str, Any]:
    if isinstance(message, bytes):
        return {"type": "binary", "data": b64encode(message).decode()}
    return {"type": "text", "data": message}

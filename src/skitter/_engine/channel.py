"""Length-prefixed messages on the socket between the engine and a child process."""

from __future__ import annotations

import socket

import msgspec

PREFIX = 8
# A receiving buffer that has grown past this is not kept.
_USUAL_MESSAGE = 16 * 1024 * 1024


def prefix_of(size: int) -> bytes:
    return size.to_bytes(PREFIX, "little")


def size_in(prefix: bytearray | memoryview) -> int:
    return int.from_bytes(prefix, "little")


class Channel:
    """A blocking end. The buffers are reused, since fresh memory for every message costs page faults."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._buffer = bytearray()
        self._inbox = bytearray()
        self._encoder = msgspec.msgpack.Encoder()

    def send(self, message: object) -> None:
        """In MessagePack."""
        self._encoder.encode_into(message, self._buffer, PREFIX)
        self._buffer[:PREFIX] = prefix_of(len(self._buffer) - PREFIX)
        self.socket.sendall(self._buffer)

    def send_bytes(self, payload: bytes) -> None:
        self.socket.sendall(prefix_of(len(payload)) + payload)

    def receive(self) -> memoryview:
        """The view is valid until the next call."""
        size = size_in(self._read(memoryview(bytearray(PREFIX))))
        if not size <= len(self._inbox) <= max(size, _USUAL_MESSAGE):
            self._inbox = bytearray(size + size // 4)
        return self._read(memoryview(self._inbox)[:size])

    def _read(self, view: memoryview) -> memoryview:
        done = 0
        while done < len(view):
            if not (received := self.socket.recv_into(view[done:], 0, socket.MSG_WAITALL)):
                raise EOFError
            done += received
        return view

"""WebSocket messages on a libcurl handle. libcurl does the framing; nothing here waits."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pycurl

_READ = 64 * 1024
# What one call reads at most, with each frame counted as a little more than its bytes.
_AT_ONCE, _FRAME = 4 * _READ, 256


class MessageTooLargeError(Exception):
    pass


def aim_at_websocket(handle: Any, url: str) -> None:
    """Make the handle's request a handshake. `url` is the http(s) twin of the socket's."""
    # pycurl has no flag for ws alone. The scheme is set here, and libcurl follows no redirect.
    handle.setopt(pycurl.PROTOCOLS, pycurl.PROTO_ALL)
    handle.setopt(pycurl.URL, "ws" + url.removeprefix("http"))
    handle.setopt(pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_1_1)
    handle.setopt(pycurl.HTTPPROXYTUNNEL, 1)
    handle.setopt(pycurl.CONNECT_ONLY, 2)
    # A ping that libcurl answered by itself would not count as a sign of life.
    handle.setopt(pycurl.WS_OPTIONS, pycurl.WS_NOAUTOPONG)


class WebSocket:
    """Its methods raise pycurl.error once the connection is broken."""

    def __init__(self, handle: Any, largest_message: int) -> None:
        # The frames and bytes that have come, of any kind.
        self.frames = self.received = 0
        # Whether the last `receive` found no more to read.
        self.is_drained = False
        self.is_closed = False
        # The payload of the server's close frame.
        self.farewell = b""
        self._handle = handle
        self._largest = largest_message
        self._outgoing: deque[tuple[bytes, int]] = deque()
        self._message = bytearray()
        self._ping = b""

    def queue(self, message: str | bytes) -> None:
        if isinstance(message, str):
            self._outgoing.append((message.encode(errors="replace"), pycurl.WS_TEXT))
        else:
            self._outgoing.append((message, pycurl.WS_BINARY))

    def flush(self) -> bool:
        """Send as much as the socket takes. True once nothing is left."""
        with suppress(BlockingIOError):
            while self._outgoing:
                data, kind = self._outgoing[0]
                if rest := data[self._handle.ws_send(data, kind) :]:
                    self._outgoing[0] = rest, kind
                    break
                self._outgoing.popleft()
        return not self._outgoing

    def receive(self) -> Iterator[str | bytes]:
        """Some of the whole messages that have come."""
        room, self.is_drained = _AT_ONCE, False
        while room > 0 and not self.is_closed:
            # The server may be gone, with messages of its still unread. The next read tells.
            with suppress(pycurl.error):
                self.flush()
            try:
                data, frame = self._handle.ws_recv(_READ)
            except BlockingIOError:
                self.is_drained = True
                return
            room -= len(data) + _FRAME
            self.frames += 1
            self.received += len(data)
            if frame.flags & pycurl.WS_CLOSE:
                self.farewell += data
                self.is_closed = not frame.bytesleft
            elif frame.flags & pycurl.WS_PING:
                self._ping += data
                if not frame.bytesleft:
                    self._outgoing.append((self._ping, pycurl.WS_PONG))
                    self._ping = b""
            elif not frame.flags & pycurl.WS_PONG:
                self._message += data
                if len(self._message) + frame.bytesleft > self._largest:
                    raise MessageTooLargeError
                if not (frame.bytesleft or frame.flags & pycurl.WS_CONT):
                    message, self._message = self._message, bytearray()
                    yield (
                        bytes(message) if frame.flags & pycurl.WS_BINARY else message.decode(errors="replace")
                    )

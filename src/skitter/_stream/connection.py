"""One request whose answer is read piece by piece."""

from __future__ import annotations

import selectors
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any

import pycurl

from skitter._model.http import HttpRequest
from skitter._model.reasons import PageError, Reason
from skitter._net.bandwidth import bandwidth_bucket
from skitter._net.client import Client
from skitter._net.faults import is_broken_http2, reason_for
from skitter._net.routes import Route
from skitter._net.websocket import aim_at_websocket
from skitter._settings.settings import given

TICK = 0.05
_INTERESTS = {
    pycurl.POLL_IN: selectors.EVENT_READ,
    pycurl.POLL_OUT: selectors.EVENT_WRITE,
    pycurl.POLL_INOUT: selectors.EVENT_READ | selectors.EVENT_WRITE,
}


class Connection:
    """`pause(seconds)` sleeps, and raises once the stream is to stop. Faults are raised as PageError."""

    def __init__(
        self,
        client: Client,
        request: HttpRequest,
        route: Route,
        upgrade: bool,
        pause: Callable[[float], None],
    ) -> None:
        self.url = request.url
        self.status = 0
        self.head = b""
        self.opened_at = self.heard_at = monotonic()
        self.pause = pause
        self._settings = settings = client.settings
        self._timeout: float | None = given(settings).get("timeout") and settings.timeout
        rate = settings.max_bandwidth
        self._bandwidth = bandwidth_bucket(rate) if rate else None
        self._proxy, self._upgrade = route.proxy, upgrade
        self._lines: list[bytes] = []
        self._chunks: list[bytes] = []
        self._silent_since: float | None = None
        self._ended = False
        self._fault: PageError | None = None
        self._sockets = selectors.PollSelector()
        self.handle = handle = client.new_handle()
        client.aim(handle, request, route)
        client.choose_version(handle, request.url)
        self._avoid_http2 = partial(client.avoid_http2, request.url)
        handle.setopt(pycurl.URL, request.url)
        handle.setopt(pycurl.TIMEOUT_MS, 0)
        handle.setopt(pycurl.TCP_KEEPALIVE, 1)
        handle.setopt(pycurl.HEADERFUNCTION, self._take_header)
        handle.setopt(pycurl.WRITEFUNCTION, self._chunks.append)
        if upgrade:
            aim_at_websocket(handle, request.url)
        self._multi: Any = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)
        self._multi.add_handle(handle)

    def await_head(self) -> None:
        while not self._ended and (self._upgrade or not self.head):
            self._turn()
        if self._fault and (not self.head or self.status == 101):
            raise self._fault
        if not self.head:
            raise PageError(Reason.NETWORK, "the answer ended inside its headers")
        if self._proxy and self.status == 407:
            raise PageError(Reason.PROXY, "407: it wants another user name or password")

    def body(self) -> Iterator[bytes]:
        """What has arrived, each time."""
        while self._chunks or not self._ended:
            if self._chunks:
                data = b"".join(self._chunks)
                self._chunks.clear()
                self.heard(len(data))
                yield data
            else:
                self._turn()
        if self._fault:
            raise self._fault

    def heard(self, size: int) -> None:
        self.heard_at, self._silent_since = monotonic(), None
        if self._bandwidth:
            self._bandwidth.spend(self.heard_at, size)

    def check(self) -> None:
        """Keep to the limits, before each read. Time that the reader took is no silence."""
        now = monotonic()
        self.pause(max(0.0, self._bandwidth.ready_at(now) - now) if self._bandwidth else 0.0)
        self._silent_since = self._silent_since or monotonic()
        if now - self._silent_since > self._settings.idle_timeout:
            raise PageError(Reason.TIMEOUT, f"silent for {self._settings.idle_timeout:g}s (--idle-timeout)")
        if self._timeout and now - self.opened_at > self._timeout:
            raise PageError(Reason.TIMEOUT, f"still open after {self._timeout:g}s (--timeout)")

    def close(self) -> None:
        self._multi.remove_handle(self.handle)
        self._multi.close()
        self.handle.close()

    def _turn(self) -> None:
        self.check()
        due = self._multi.timeout()
        self._sockets.select(TICK if due < 0 else min(TICK, due / 1000))
        for socket in (pycurl.SOCKET_TIMEOUT, *self._sockets.get_map()):
            self._multi.socket_action(socket, 0)
        self._settle_head()
        _, succeeded, failed = self._multi.info_read()
        self._ended = bool(succeeded or failed)
        for _, code, message in failed:
            if is_broken_http2(code, message):
                self._avoid_http2()
            self._fault = PageError(reason_for(self.handle, code, message, self._proxy), message)

    def _watch(self, what: int, socket: int, *_: Any) -> None:
        with suppress(KeyError):
            self._sockets.unregister(socket)
        if what in _INTERESTS:
            self._sockets.register(socket, _INTERESTS[what])

    def _take_header(self, line: bytes) -> None:
        """Keeps the latest block. libcurl also hands over a proxy's answer to CONNECT, 1xx and trailers."""
        if self.head:
            return
        if line.startswith(b"HTTP/"):
            self._lines = [line]
        elif self._lines and self._lines[-1].strip():
            self._lines.append(line)

    def _settle_head(self) -> None:
        if self.head or not self._lines or self._lines[-1].strip():
            return
        # This stays 0 for an answer to CONNECT.
        status = self.handle.getinfo(pycurl.RESPONSE_CODE)
        if status >= 200 or status == 101:
            self.status, self.head = status, b"".join(self._lines)
            self.heard(0)

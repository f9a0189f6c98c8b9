"""libcurl's multi handle on an event loop.

Its sockets are watched by a poller of our own, and the loop watches only that. So one turn of the loop
serves every ready transfer, with no future or loop callback for each.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from math import inf
from time import monotonic
from typing import Any

import pycurl

from skitter._net.sockets import Sockets


class Multi:
    def __init__(
        self, pool: int, finished: Callable[[Any, int, str], None], turned: Callable[[], None]
    ) -> None:
        """`finished` gets each ended handle with libcurl's code and message; `turned` follows each round."""
        # After this moment, on the monotonic clock, nothing more is sent.
        self.fence = inf
        # Until this moment nothing is read, and TCP slows the senders.
        self.rests_until = -inf
        self._finished = finished
        self._turned = turned
        self._loop = asyncio.get_running_loop()
        self._sockets = Sockets()
        self._deadline = self._armed_for = inf
        self._timer: asyncio.TimerHandle | None = None
        self._resting: asyncio.TimerHandle | None = None
        self._multi: Any = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, pool)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._sockets.watch)
        self._multi.setopt(pycurl.M_TIMERFUNCTION, self._set_deadline)
        self.add = self._multi.add_handle
        self.remove = self._multi.remove_handle
        self._loop.add_reader(self._sockets.fileno(), self._turn)

    def send(self) -> None:
        """Start the handles that were added, at once."""
        now = monotonic()
        if self._deadline <= now and self.rests_until <= now < self.fence:
            self._deadline = inf
            self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
            self._collect_soon()
        self._arm()

    def shrink_pool(self, connections: int) -> None:
        self._multi.setopt(pycurl.M_MAXCONNECTS, connections)
        self._multi.setopt(pycurl.M_MAX_TOTAL_CONNECTIONS, connections)

    def close(self) -> None:
        for timer in (self._timer, self._resting):
            if timer:
                timer.cancel()
        self.fence = -inf
        self._loop.remove_reader(self._sockets.fileno())
        self._multi.close()
        self._sockets.close()

    def _rest(self, seconds: float) -> None:
        self._loop.remove_reader(self._sockets.fileno())
        self._resting = self._loop.call_later(
            seconds, self._loop.add_reader, self._sockets.fileno(), self._turn
        )

    def _set_deadline(self, milliseconds: int) -> None:
        self._deadline = inf if milliseconds < 0 else monotonic() + milliseconds / 1000

    def _arm(self) -> None:
        if self._deadline < self._armed_for and monotonic() < self.fence:
            if self._timer:
                self._timer.cancel()
            self._armed_for = self._deadline
            self._timer = self._loop.call_later(
                max(self._deadline, self.rests_until) - monotonic(), self._ring
            )

    def _ring(self) -> None:
        self._armed_for = inf
        self.send()

    def _turn(self) -> None:
        now = monotonic()
        if not self.rests_until <= now < self.fence:
            self._rest(max(self.rests_until - now, 0.01))
            return
        act = self._multi.socket_action
        for socket, how in self._sockets.ready():
            act(socket, how)
        self._collect(self._multi.info_read())

    def _collect_soon(self) -> None:
        # Not at once: the caller is in the middle of starting requests.
        ended = self._multi.info_read()
        if ended[1] or ended[2]:
            self._loop.call_soon(self._collect, ended)

    def _collect(self, ended: tuple[int, list[Any], list[tuple[Any, int, str]]]) -> None:
        if self.fence == -inf:
            return
        for handle in ended[1]:
            self._finished(handle, 0, "")
        for handle, code, message in ended[2]:
            self._finished(handle, code, message)
        self._turned()
        self.send()

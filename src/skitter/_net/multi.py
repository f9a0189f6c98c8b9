"""libcurl's multi handle on an event loop.

Its sockets are watched by a poller of our own, and the loop watches only that. So one turn of the loop
serves every ready transfer, with no future or loop callback for each.
"""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from math import inf
from time import monotonic
from typing import Any

import pycurl

from skitter._net.sockets import Sockets

# While nothing may be sent: the seconds until it looks again.
_REST = 0.01


class Multi:
    def __init__(self, pool: int, wake: Callable[[], None], multiplexes: bool = True) -> None:
        """`wake` is called for as long as `ended` has work to do.

        Where it `multiplexes`, libcurl goes on reading a paused HTTP/2 body into memory, up to 10 MB.
        """
        # After this moment, on the monotonic clock, nothing more is sent.
        self.sends_until = inf
        self._wake = wake
        self._loop = asyncio.get_running_loop()
        self._sockets = Sockets()
        self._deadline = self._armed_for = inf
        self._timer: asyncio.TimerHandle | None = None
        self._resting: asyncio.TimerHandle | None = None
        # The last wait that libcurl asked for, in milliseconds. It asks twice for each request.
        self._asked: deque[int] = deque(maxlen=1)
        self._multi: Any = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, pool)
        self._multi.setopt(pycurl.M_PIPELINING, pycurl.PIPE_MULTIPLEX if multiplexes else pycurl.PIPE_NOTHING)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._sockets.watch)
        self._multi.setopt(pycurl.M_TIMERFUNCTION, self._asked.append)
        self.add = self._multi.add_handle
        self.remove = self._multi.remove_handle
        self._loop.add_reader(self._sockets.fileno(), wake)

    def ended(self) -> list[tuple[Any, int, str]]:
        """Start or move on every handle. Returns those that ended, with libcurl's code and message."""
        now = monotonic()
        if now >= self.sends_until:
            self._rest()
            return []
        act = self._multi.socket_action
        # A wait that was asked for since the last call has no known start. This makes libcurl ask anew.
        if self._asked or self._deadline <= now:
            self._deadline = inf
            self._asked.clear()
            act(pycurl.SOCKET_TIMEOUT, 0)
        for socket, how in self._sockets.ready():
            act(socket, how)
        _, succeeded, failed = self._multi.info_read()
        self._update_deadline()
        self._arm()
        return [*[(handle, 0, "") for handle in succeeded], *failed]

    def limit_connections(self, pool: int, is_strict: bool) -> None:
        """Unless it `is_strict`, requests in flight may open connections beyond the pool."""
        self._multi.setopt(pycurl.M_MAXCONNECTS, pool)
        self._multi.setopt(pycurl.M_MAX_TOTAL_CONNECTIONS, pool if is_strict else 0)

    def close(self) -> None:
        for timer in (self._timer, self._resting):
            if timer:
                timer.cancel()
        self._loop.remove_reader(self._sockets.fileno())
        self._multi.close()
        self._sockets.close()

    def _rest(self) -> None:
        if not self._resting:
            self._loop.remove_reader(self._sockets.fileno())
            self._resting = self._loop.call_later(_REST, self._resume)

    def _resume(self) -> None:
        self._resting = None
        self._loop.add_reader(self._sockets.fileno(), self._wake)
        self._wake()

    def _update_deadline(self) -> None:
        if self._asked:
            milliseconds = self._asked.pop()
            self._deadline = inf if milliseconds < 0 else monotonic() + milliseconds / 1000

    def _arm(self) -> None:
        if self._deadline < self._armed_for:
            if self._timer:
                self._timer.cancel()
            self._armed_for = self._deadline
            self._timer = self._loop.call_later(self._deadline - monotonic(), self._ring)

    def _ring(self) -> None:
        self._armed_for = inf
        self._wake()

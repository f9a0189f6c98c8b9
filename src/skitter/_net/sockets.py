"""Watching the sockets that libcurl waits on, behind one descriptor."""

from __future__ import annotations

import select
import selectors
from contextlib import suppress
from typing import Any

import pycurl

_IN, _OUT, _REMOVE = pycurl.POLL_IN, pycurl.POLL_OUT, pycurl.POLL_REMOVE


class PortableSockets:
    """For any system. libcurl numbers "read" 1 and "write" 2, as `selectors` does."""

    def __init__(self) -> None:
        self._selector: Any = selectors.DefaultSelector()
        self.fileno = self._selector.fileno
        self.close = self._selector.close

    def watch(self, what: int, socket: int, _multi: Any, _data: Any) -> None:
        with suppress(KeyError):
            self._selector.unregister(socket)
        if what & (_IN | _OUT):
            self._selector.register(socket, what)

    def ready(self) -> list[tuple[int, int]]:
        """Each socket that can go on, with libcurl's word for how."""
        return [(key.fd, events) for key, events in self._selector.select(0)]


class LinuxSockets:
    """libcurl drops a socket after each request and takes it up for the next, so it stays watched between."""

    def __init__(self) -> None:
        self._epoll = epoll = select.epoll()
        self._masks = (0, select.EPOLLIN, select.EPOLLOUT, select.EPOLLIN | select.EPOLLOUT)
        self._wanted: dict[int, int] = {}
        self.fileno = epoll.fileno
        self.close = epoll.close

    def watch(self, what: int, socket: int, _multi: Any, _data: Any) -> None:
        if what == _REMOVE or not what:
            self._wanted.pop(socket, None)
            return
        self._wanted[socket] = what
        try:
            self._epoll.modify(socket, self._masks[what])
        except FileNotFoundError:
            # New, or closed since: the kernel forgets a socket with its last descriptor.
            self._epoll.register(socket, self._masks[what])

    def ready(self) -> list[tuple[int, int]]:
        found, wanted = [], self._wanted.get
        for socket, events in self._epoll.poll(0):
            if what := wanted(socket):
                found.append((socket, _IN if events == select.EPOLLIN else what))
            else:
                with suppress(OSError):
                    self._epoll.unregister(socket)
        return found


Sockets = LinuxSockets if hasattr(select, "epoll") else PortableSockets

"""A page's WebSocket, carried by libcurl, so that it has the crawl's address, proxy, agent and cookies."""

from __future__ import annotations

import asyncio
from collections import deque
from contextlib import closing, suppress
from math import inf
from time import monotonic
from typing import Any

import pycurl
from playwright.async_api import Error, WebSocketRoute

from skitter._model.http import HttpRequest
from skitter._net.client import Client
from skitter._net.faults import detail_of, reason_for
from skitter._net.multi import Multi
from skitter._net.routes import Route
from skitter._net.websocket import MessageTooLargeError, WebSocket, aim_at_websocket

_POLL = 0.02


class Relay:
    """Each direction carries at most --max-size in all."""

    def __init__(self, route: WebSocketRoute, client: Client) -> None:
        # When the server was last given a reason to speak, if it has not spoken since.
        self.asked_at = -inf
        self._route = route
        self._client = client
        self._outgoing: deque[str | bytes] = deque()
        self._may_send = client.settings.max_size
        self._task: asyncio.Task[None] | None = None
        self._closed = False
        route.on_message(self._queue)
        route.on_close(lambda code, reason: self.close())

    async def open(self, request: HttpRequest) -> bool:
        """`request` has the http(s) twin of the socket's URL."""
        if self._closed:
            return False
        opened: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._carry(request, opened))
        either: list[asyncio.Future[Any]] = [opened, self._task]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        return opened.done() and opened.result()

    def close(self) -> None:
        self._closed, self.asked_at = True, -inf
        if self._task:
            self._task.cancel()

    def _queue(self, message: str | bytes) -> None:
        self._may_send -= len(message.encode(errors="replace") if isinstance(message, str) else message) + 1
        if self._may_send >= 0:
            self._outgoing.append(message)

    async def _carry(self, request: HttpRequest, opened: asyncio.Future[bool]) -> None:
        router, ready = self._client.router, asyncio.Event()
        # Older Playwrights do not tell which subprotocols the page asked for.
        protocols = ", ".join(getattr(self._route, "protocols", ()))
        if protocols and protocols.isprintable():
            request.headers += (f"Sec-WebSocket-Protocol: {protocols}",)
        route: Route | None = router.first(request)
        while route:
            with closing(self._handle(request, route)) as handle, closing(Multi(1, ready.set)) as multi:
                multi.add(handle)
                while not (ended := multi.ended()):
                    await ready.wait()
                    ready.clear()
                _, code, message = ended[0]
                if not code:
                    opened.set_result(True)
                    await self._relay(handle)
                    return
                fault = reason_for(handle, code, message, route.proxy)
                route = router.after(request, route, fault, detail_of(fault, message, route.proxy))

    def _handle(self, request: HttpRequest, route: Route) -> Any:
        handle = self._client.new_handle()
        self._client.aim(handle, request, route)
        aim_at_websocket(handle, request.url)
        # The body of a refusal would go to stdout.
        handle.setopt(pycurl.WRITEFUNCTION, lambda chunk: 0)
        return handle

    async def _relay(self, handle: Any) -> None:
        """Polled, because libcurl may hold bytes that its socket no longer shows."""
        limit = self._client.settings.max_size
        socket, self.asked_at = WebSocket(handle, limit), monotonic()
        with suppress(pycurl.error, MessageTooLargeError):
            while not socket.is_closed and socket.received + socket.frames < limit:
                while self._outgoing:
                    socket.queue(self._outgoing.popleft())
                    self.asked_at = monotonic()
                for message in socket.receive():
                    self._route.send(message)
                    self.asked_at = -inf
                await asyncio.sleep(_POLL if socket.is_drained else 0)
        self.asked_at = -inf
        with suppress(Error):
            await self._route.close()

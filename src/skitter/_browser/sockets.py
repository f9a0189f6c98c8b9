"""A page's WebSocket, carried by libcurl, so that it has the crawl's address, proxy, agent and cookies."""

from __future__ import annotations

import asyncio
from collections import deque
from contextlib import suppress
from math import inf
from time import monotonic
from typing import Any

import pycurl
from playwright.async_api import Error, WebSocketRoute

from skitter._model.http import HttpRequest
from skitter._net.client import Client
from skitter._net.multi import Multi

_CHUNK = 64 * 1024
_POLL = 0.02


class Relay:
    """Each direction carries at most --max-size in all."""

    def __init__(self, route: WebSocketRoute, client: Client) -> None:
        # When the server was last given a reason to speak, if it has not spoken since.
        self.asked_at = -inf
        self._route = route
        self._client = client
        self._outgoing: deque[tuple[bytes, int]] = deque()
        self._may_send = self._may_receive = client.settings.max_size
        self._task: asyncio.Task[None] | None = None
        self._closed = False
        route.on_message(self._queue)
        route.on_close(lambda code, reason: self.close())

    async def open(self, call: HttpRequest) -> bool:
        """`call` has the http(s) twin of the socket's URL."""
        if self._closed:
            return False
        opened: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._carry(call, opened))
        either: list[asyncio.Future[Any]] = [opened, self._task]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        return opened.done() and opened.result()

    def close(self) -> None:
        self._closed, self.asked_at = True, -inf
        if self._task:
            self._task.cancel()

    def _queue(self, message: str | bytes) -> None:
        is_text = isinstance(message, str)
        data = message.encode(errors="replace") if isinstance(message, str) else message
        self._may_send -= len(data) + 1
        if self._may_send >= 0:
            self._outgoing.append((data, pycurl.WS_TEXT if is_text else pycurl.WS_BINARY))

    async def _carry(self, call: HttpRequest, opened: asyncio.Future[bool]) -> None:
        multi = Multi(1, lambda handle, code, message: opened.set_result(not code), lambda: None)
        handle = self._handle(call)
        multi.add(handle)
        try:
            multi.send()
            if await asyncio.shield(opened):
                self.asked_at = monotonic()
                with suppress(pycurl.error):
                    await self._exchange(handle)
                self.asked_at = -inf
                with suppress(Error):
                    await self._route.close()
        finally:
            multi.remove(handle)
            multi.close()
            handle.close()

    def _handle(self, call: HttpRequest) -> Any:
        client = self._client
        # Older Playwrights do not tell which subprotocols the page asked for.
        protocols = ", ".join(getattr(self._route, "protocols", ()))
        if protocols and protocols.isprintable():
            call.headers += (f"Sec-WebSocket-Protocol: {protocols}",)
        handle = client.new_handle()
        client.aim(handle, call, client.proxies.choose(call.url, monotonic()))
        # pycurl has no flag for ws alone. The scheme is set here, and no redirect is followed.
        handle.setopt(pycurl.PROTOCOLS, pycurl.PROTO_ALL)
        handle.setopt(pycurl.URL, "ws" + call.url.removeprefix("http"))
        handle.setopt(pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_1_1)
        handle.setopt(pycurl.HTTPPROXYTUNNEL, 1)
        handle.setopt(pycurl.CONNECT_ONLY, 2)
        # The body of a refusal would go to stdout.
        handle.setopt(pycurl.WRITEFUNCTION, lambda chunk: 0)
        return handle

    async def _exchange(self, handle: Any) -> None:
        """Polled, because libcurl may hold bytes that its socket no longer shows."""
        message = bytearray()
        while self._may_receive > 0:
            with suppress(BlockingIOError):
                while self._outgoing:
                    data, kind = self._outgoing[0]
                    self.asked_at = monotonic()
                    if rest := data[handle.ws_send(data, kind) :]:
                        self._outgoing[0] = rest, kind
                        break
                    self._outgoing.popleft()
            try:
                chunk, frame = handle.ws_recv(_CHUNK)
            except BlockingIOError:
                await asyncio.sleep(_POLL)
                continue
            self._may_receive -= len(chunk) + 1
            if frame.flags & pycurl.WS_CLOSE:
                return
            if frame.flags & (pycurl.WS_TEXT | pycurl.WS_BINARY):
                message += chunk
                if not frame.bytesleft and not frame.flags & pycurl.WS_CONT:
                    is_text = frame.flags & pycurl.WS_TEXT
                    self._route.send(message.decode(errors="replace") if is_text else bytes(message))
                    message.clear()
                    self.asked_at = -inf
            await asyncio.sleep(0)

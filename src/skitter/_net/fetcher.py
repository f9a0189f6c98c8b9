"""Sends single requests. It follows no redirect and keeps no pace: those are the engine's."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from time import monotonic
from typing import Any

import pycurl

from skitter._model.http import HttpRequest, Response, header
from skitter._model.media_types import is_media
from skitter._model.reasons import Reason
from skitter._model.text import redact
from skitter._net.client import Client
from skitter._net.faults import is_out_of_descriptors, reason_for, refuses_login
from skitter._net.multi import Multi
from skitter._net.proxies import Proxy
from skitter._policy.pacing import TokenBucket

log = logging.getLogger("skitter")

# Nobody reads the body of an error or a redirect; up to this size it is cheaper than a new connection.
_ERROR_BODY = 256 * 1024
_DESCRIPTOR_WAIT = 0.25


class Transfer:
    """A libcurl handle and the request that it is busy with."""

    __slots__ = (
        "aimed",
        "call",
        "chunks",
        "handle",
        "limit",
        "lines",
        "proxy",
        "size",
        "stop",
        "ticket",
        "tried",
    )

    call: HttpRequest
    ticket: Any
    limit: int

    def __init__(self, handle: Any) -> None:
        self.handle = handle
        self.lines: list[bytes] = []
        self.chunks: list[bytes] = []
        self.size = 0
        self.stop: Reason | None = None
        self.proxy: Proxy | None = None
        self.tried: tuple[Any, ...] = ()
        self.aimed: tuple[str, bool] | None = None
        handle.setopt(pycurl.HEADERFUNCTION, self.lines.append)
        handle.setopt(pycurl.WRITEFUNCTION, self.write)

    def write(self, chunk: bytes) -> int | None:
        """Returning 0 makes libcurl drop the transfer."""
        if not self.size and not chunk.startswith((b"<!", b"<h")):
            self.stop = self._refusal(chunk)
        self.chunks.append(chunk)
        self.size += len(chunk)
        if self.size > self.limit:
            self.stop = self.stop or Reason.TOO_LARGE
        return 0 if self.stop else None

    def _refusal(self, start: bytes) -> Reason | None:
        head = self.head()
        if not head.partition(b" ")[2].startswith(b"2"):
            self.limit = min(self.limit, _ERROR_BODY)
            return None
        if not self.call.wants_media:
            readable = b"" if header(head, "content-encoding") else start
            if is_media(header(head, "content-type"), readable):
                return Reason.MEDIA
        length = header(head, "content-length")
        too_large = length.isdecimal() and int(length[:20]) > self.limit and self.call.enough is None
        return Reason.TOO_LARGE if too_large else None

    def head(self) -> bytes:
        """The last header block. libcurl also hands over 1xx blocks and trailers."""
        head = b"".join(self.lines)
        if head.find(b"\r\n\r\n") == len(head) - 4:
            return head
        lines = self.lines
        start = max((i for i, line in enumerate(lines) if line.startswith(b"HTTP/")), default=0)
        end = next((i for i in range(start, len(lines)) if not lines[i].strip()), len(lines))
        return b"".join(lines[start : end + 1])


class Fetcher:
    def __init__(
        self, client: Client, pool: int, done: Callable[[Any, Response], None], turned: Callable[[], None]
    ) -> None:
        """`done` gets each ticket with its response; `turned` follows each round of them."""
        self.received = 0
        self.multi = Multi(pool, self._finish, turned)
        self._client = client
        self._proxies = client.proxies
        self._max_size = client.settings.max_size
        self._done = done
        self._idle: list[Transfer] = []
        self._busy: dict[Any, Transfer] = {}
        self._closed = self._warned = False
        rate = client.settings.max_bandwidth
        self._bandwidth = TokenBucket(rate, max(1, rate / 10)) if rate else None

    def start(self, call: HttpRequest, ticket: Any) -> None:
        """Queue a request; `multi.send()` starts all that were queued."""
        transfer = self._idle.pop() if self._idle else self._new_transfer()
        transfer.call = call
        transfer.ticket = ticket
        transfer.tried = ()
        if self._proxies:
            transfer.proxy = self._proxies.choose(call.url, monotonic())
        self._launch(transfer)

    def close(self) -> None:
        self._closed = True
        for handle in self._busy:
            self.multi.remove(handle)
        self.multi.close()
        for transfer in (*self._idle, *self._busy.values()):
            transfer.handle.close()

    def _new_transfer(self) -> Transfer:
        transfer = Transfer(self._client.new_handle())
        if bandwidth := self._bandwidth:

            def write_slowly(chunk: bytes) -> int | None:
                now = monotonic()
                bandwidth.spend(now, len(chunk))
                self.multi.rests_until = bandwidth.ready_at(now)
                return transfer.write(chunk)

            transfer.handle.setopt(pycurl.WRITEFUNCTION, write_slowly)
        return transfer

    def _launch(self, transfer: Transfer) -> None:
        call, handle = transfer.call, transfer.handle
        plain = call.method == "GET" and not call.headers and self._client.is_uniform
        aim = (call.addresses[0], call.trusted) if plain else None
        if aim is None or aim != transfer.aimed:
            self._client.aim(handle, call, transfer.proxy)
            transfer.aimed = aim
        handle.setopt(pycurl.URL, call.url)
        transfer.limit = self._max_size if call.enough is None else call.enough
        transfer.size = 0
        transfer.stop = None
        self._busy[handle] = transfer
        self.multi.add(handle)

    def _finish(self, handle: Any, code: int, message: str) -> None:
        self.multi.remove(handle)
        transfer = self._busy.pop(handle)
        elapsed = handle.getinfo(pycurl.TOTAL_TIME)
        latency = elapsed - handle.getinfo(pycurl.PRETRANSFER_TIME)
        status = handle.getinfo(pycurl.RESPONSE_CODE)
        response = Response(status, transfer.head(), b"".join(transfer.chunks), elapsed, latency)
        transfer.lines.clear()
        transfer.chunks.clear()
        self.received += transfer.size
        if code or transfer.proxy:
            self._diagnose(transfer, response, code, message)
            if response.fault and self._try_another_way(transfer, response):
                return
        self._idle.append(transfer)
        self._done(transfer.ticket, response)

    def _diagnose(self, transfer: Transfer, response: Response, code: int, message: str) -> None:
        proxy = transfer.proxy
        if proxy and refuses_login(response):
            response.fault, message = (
                Reason.PROXY,
                f"{response.status}: it wants another user name or password",
            )
        elif transfer.stop:
            expected = transfer.call.enough is not None or response.status >= 300
            response.fault = None if expected else transfer.stop
        elif code and not (response.status >= 300 and response.head.endswith((b"\n\r\n", b"\n\n"))):
            # A redirect or an error has said all in its headers, whatever befalls its body.
            response.fault = reason_for(transfer.handle, code, message, proxy is not None)
        if response.fault and not transfer.stop:
            response.detail = redact(message)
        if proxy and response.fault is Reason.PROXY:
            response.detail = f"proxy {proxy.label}: {redact(message)}"
        elif proxy:
            proxy.failures = 0

    def _try_another_way(self, transfer: Transfer, response: Response) -> bool:
        """Start again at once where the host saw nothing of the request."""
        call = transfer.call
        if response.fault in (Reason.CONNECT, Reason.PROXY) and is_out_of_descriptors(transfer.handle):
            self._wait_for_descriptors(transfer)
            return True
        if response.fault is Reason.PROXY and transfer.proxy:
            if self._proxies.failed(transfer.proxy, monotonic()):
                log.warning("%s", response.detail)
            transfer.tried += (transfer.proxy,)
            transfer.proxy = self._proxies.choose(call.url, monotonic(), transfer.tried)
            if transfer.proxy is None:
                return False
        elif response.fault is Reason.CONNECT and len(transfer.tried) + 1 < len(call.addresses):
            failed = transfer.aimed[0] if transfer.aimed else call.addresses[0]
            transfer.tried += (failed,)
            # The list is the host's own, so later requests start with an address that works.
            call.addresses.sort(key=lambda address: address in transfer.tried)
        else:
            return False
        self._launch(transfer)
        return True

    def _wait_for_descriptors(self, transfer: Transfer) -> None:
        if not self._warned:
            log.warning("out of file descriptors; requests wait for one. Raise `ulimit -n` to go faster")
            self._warned = True
        self.multi.shrink_pool(max(1, len(self._busy)))

        def again() -> None:
            if not self._closed:
                self._launch(transfer)
                self.multi.send()

        asyncio.get_running_loop().call_later(_DESCRIPTOR_WAIT, again)

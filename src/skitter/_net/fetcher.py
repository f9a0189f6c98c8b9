"""Sends single requests. It follows no redirect and keeps no pace: those are the engine's."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from math import inf
from time import monotonic
from typing import Any, Generic, TypeVar

import pycurl

from skitter._model.http import HttpRequest, Response, is_partial
from skitter._model.reasons import Reason
from skitter._net.bandwidth import Bandwidth
from skitter._net.client import Client, milliseconds
from skitter._net.faults import detail_of, is_broken_http2, is_out_of_descriptors, reason_for, refuses_login
from skitter._net.multi import Multi
from skitter._net.proxy_probes import ProxyProbes
from skitter._net.sharing import MultiShare, SharedTransfers
from skitter._net.transfer import SMALL_BODY, ByteBudget, LargeBodies, Transfer

log = logging.getLogger("skitter")

Ticket = TypeVar("Ticket")

# Once descriptors have run out: the wait before another try, and before the connections may double.
_DESCRIPTOR_WAIT = 0.25
_REGROW_AFTER = 0.5


class Fetcher(Generic[Ticket]):
    """Call `finished` after each `send`, whenever `wake` is called, and a few times a second."""

    def __init__(
        self, client: Client, pool: int, wake: Callable[[], None], shared: SharedTransfers | None = None
    ) -> None:
        self._received = 0
        rate = client.settings.max_bandwidth
        self._multi = MultiShare(shared, wake) if shared else Multi(pool, wake, multiplexes=not rate)
        self._probes = ProxyProbes(self._multi, client.settings.connect_timeout)
        self._client = client
        self._settings = client.settings
        self._wake = wake
        self._is_closed = self._is_uniform = False
        self._idle: list[Transfer] = []
        self._busy: dict[Any, Transfer] = {}
        self._budget = ByteBudget(shared.bodies if shared else LargeBodies())
        # Transfers that were paused, or may be for bandwidth. libcurl would count that against the timeout.
        self._timed_by_us: set[Transfer] = set()
        self._full_pool = self._pool = pool
        self._without_descriptor: deque[Transfer] = deque()
        self._late: list[Ticket] = []
        self._ran_out_at = self._regrown_at = -inf
        self._bandwidth = shared.bandwidth if shared else Bandwidth(rate, wake) if rate else None

    @property
    def lacks_bandwidth(self) -> bool:
        """Whether --max-bandwidth holds it back just now."""
        return bool(self._bandwidth and self._bandwidth.paused)

    @property
    def held_for(self) -> float:
        """The seconds for which --max-bandwidth has held it back so far."""
        return self._bandwidth.held_for if self._bandwidth else 0.0

    @property
    def lacks_descriptors(self) -> bool:
        """Whether requests wait for a descriptor. More for the same hosts would then leave with them."""
        return bool(self._without_descriptor)

    def take_late(self) -> list[Ticket]:
        """The requests that waited for a descriptor, and have left since the last call."""
        late, self._late = self._late, []
        return late

    def take_received(self) -> int:
        """The bytes of the bodies that have ended since the last call."""
        received, self._received = self._received, 0
        return received

    def allow_until(self, moment: float) -> None:
        """Nothing is sent after this moment, by the monotonic clock."""
        self._multi.sends_until = moment

    def send(self, requests: Iterable[tuple[Ticket, HttpRequest]]) -> None:
        idle, router, now = self._idle, self._client.router, monotonic()
        # A seed that is read later may bring a login.
        self._is_uniform = self._client.is_uniform
        for ticket, request in requests:
            transfer = idle.pop() if idle else self._new_transfer()
            transfer.ticket, transfer.request, transfer.route = ticket, request, router.first(request)
            if self._pool < self._full_pool:
                self._without_descriptor.append(transfer)
            else:
                self._launch(transfer, now)

    def finished(self, has_room: bool = True) -> list[tuple[Ticket, Response]]:
        """Unless the next stage `has_room`, large bodies wait."""
        self._budget.is_held = not has_room
        if self._pool < self._full_pool or self._without_descriptor:
            self._recover_descriptors(monotonic())
        ended = self._multi.ended()
        if self._budget.paused or self._timed_by_us:
            ended += self._tend_paused({handle for handle, _, _ in ended}, monotonic())
        responses = []
        for handle, code, message in ended:
            if (transfer := self._busy.pop(handle, None)) is None:
                responses += self._probed(handle, code)
                continue
            response = self._response(transfer, code, message)
            if not (
                response.fault
                and (self._probe(transfer, response, code) or self._try_again(transfer, response))
            ):
                self._idle.append(transfer)
                responses.append((transfer.ticket, response))
        if responses and self._without_descriptor:
            self._wake()
        return responses

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        for handle, transfer in self._busy.items():
            self._multi.remove(handle)
            self._release(transfer)
        self._probes.close()
        self._multi.close()
        for transfer in (*self._idle, *self._busy.values(), *self._without_descriptor):
            transfer.handle.close()

    def _new_transfer(self) -> Transfer:
        transfer = Transfer(self._client.new_handle(), self._budget)
        if self._bandwidth:
            transfer.handle.setopt(pycurl.WRITEFUNCTION, partial(self._bandwidth.write, transfer))
        return transfer

    def _launch(self, transfer: Transfer, now: float) -> None:
        request, handle = transfer.request, transfer.handle
        address, is_plain = (
            transfer.route.address,
            self._is_uniform and request.method == "GET" and not request.headers,
        )
        if not is_plain or request.trusted is not transfer.aimed_trust:
            self._client.aim(handle, request, transfer.route)
        elif address != transfer.aimed_address:
            self._client.point(handle, address)
        transfer.aimed_trust, transfer.aimed_address = request.trusted if is_plain else None, address
        handle.setopt(pycurl.URL, request.url)
        if self._client.http1_hosts:
            transfer.may_use_http2 = self._client.choose_version(handle, request.url)
        transfer.limit = self._settings.max_size if request.enough is None else request.enough
        transfer.size, transfer.stop, transfer.started = 0, None, now
        if self._bandwidth:
            self._take_over_timeout(transfer)
        self._busy[handle] = transfer
        self._multi.add(handle)

    def _take_over_timeout(self, transfer: Transfer) -> None:
        if transfer not in self._timed_by_us:
            self._timed_by_us.add(transfer)
            transfer.handle.setopt(pycurl.TIMEOUT_MS, 0)

    def _release(self, transfer: Transfer) -> None:
        self._budget.release(transfer)
        if self._bandwidth:
            self._bandwidth.release(transfer)

    def _response(self, transfer: Transfer, code: int, message: str) -> Response:
        handle = transfer.handle
        self._multi.remove(handle)
        elapsed = handle.getinfo(pycurl.TOTAL_TIME)
        latency = elapsed - handle.getinfo(pycurl.PRETRANSFER_TIME)
        status = handle.getinfo(pycurl.RESPONSE_CODE)
        response = Response(status, transfer.head(), b"".join(transfer.chunks), elapsed, latency)
        transfer.lines.clear()
        transfer.chunks.clear()
        self._received += transfer.size
        if transfer.size > SMALL_BODY or code or transfer in self._timed_by_us:
            self._release(transfer)
            if transfer in self._timed_by_us:
                self._timed_by_us.remove(transfer)
                handle.setopt(pycurl.TIMEOUT_MS, milliseconds(self._settings.timeout))
                # Our own pause says nothing of the host's speed.
                response.latency, transfer.paused_for = max(0.0, latency - transfer.paused_for), 0.0
        if code or transfer.route.proxy:
            _diagnose(transfer, response, code, message)
            if response.fault and transfer.may_use_http2 and is_broken_http2(code, message):
                self._client.avoid_http2(transfer.request.url)
                response.needs_http1 = transfer.request.method != "POST"
        if (
            status == 206
            and not response.fault
            and self._wants_whole(transfer.request)
            and is_partial(response, transfer.request.is_page)
        ):
            response.fault, response.detail = (
                Reason.TRUNCATED,
                "it answers 206, with a part that was not asked for",
            )
        return response

    def _wants_whole(self, request: HttpRequest) -> bool:
        headers = (*request.headers, *(self._settings.header if request.trusted else ()))
        return request.enough != 0 and not any(line.lower().startswith("range:") for line in headers)

    def _probe(self, transfer: Transfer, response: Response, code: int) -> bool:
        """True if the response must wait until it is known who was silent."""
        proxy = transfer.route.proxy
        may_have_posted = transfer.request.method == "POST" and response.fault is Reason.TIMEOUT
        if not proxy or code != pycurl.E_OPERATION_TIMEDOUT or response.status or may_have_posted:
            return False
        self._probes.add(proxy, transfer, response)
        self._wake()
        return True

    def _probed(self, handle: Any, code: int) -> list[tuple[Ticket, Response]]:
        is_alive, waiting = self._probes.ended(handle, code)
        responses = []
        for transfer, response in waiting:
            if not is_alive:
                response.fault = Reason.PROXY
                response.detail = detail_of(Reason.PROXY, "it does not answer", transfer.route.proxy)
            elif response.fault is Reason.PROXY:
                response.fault, response.detail = Reason.CONNECT, "no answer through a proxy that works"
            if not self._try_again(transfer, response):
                self._idle.append(transfer)
                responses.append((transfer.ticket, response))
        return responses

    def _try_again(self, transfer: Transfer, response: Response) -> bool:
        """Start over where the host saw nothing of the request."""
        assert response.fault is not None
        if response.fault in (Reason.CONNECT, Reason.PROXY) and is_out_of_descriptors(transfer.handle):
            self._wait_for_descriptor(transfer)
            return True
        router, detail = self._client.router, response.detail or ""
        if route := router.after(transfer.request, transfer.route, response.fault, detail):
            transfer.route = route
            self._launch(transfer, monotonic())
            self._wake()
        return route is not None

    def _tend_paused(self, ended: set[Any], now: float) -> list[tuple[Any, int, str]]:
        """Resume what the budget has room for. Returns the transfers that are out of time, pauses apart."""
        budget, timeout = self._budget, self._settings.timeout
        budget.choose_exempt()
        for transfer, since in list(budget.paused.items()):
            self._take_over_timeout(transfer)
            if transfer.handle not in ended and budget.has_room(transfer):
                del budget.paused[transfer]
                transfer.resume(now - since)
                self._wake()
        running = self._timed_by_us.difference(
            budget.paused, self._bandwidth.paused if self._bandwidth else ()
        )
        return [
            (transfer.handle, pycurl.E_OPERATION_TIMEDOUT, f"no whole answer in {timeout:g} s")
            for transfer in running
            if now > transfer.started + transfer.paused_for + timeout and transfer.handle not in ended
        ]

    def _wait_for_descriptor(self, transfer: Transfer) -> None:
        if self._ran_out_at == -inf:
            log.warning("out of file descriptors; requests wait for one. Raise `ulimit -n` to go faster")
        self._without_descriptor.appendleft(transfer)
        self._ran_out_at = self._regrown_at = monotonic()
        self._pool = max(1, min(self._pool, len(self._busy)))
        self._multi.limit_connections(self._pool, is_strict=True)

    def _recover_descriptors(self, now: float) -> None:
        """Whatever took the descriptors may have given them back."""
        if self._pool < self._full_pool and now > self._regrown_at + _REGROW_AFTER:
            self._regrown_at, self._pool = now, min(2 * self._pool, self._full_pool)
            self._multi.limit_connections(self._pool, is_strict=self._pool < self._full_pool)
        # They wait here, since time in libcurl's own queue would count against their timeout.
        waiting, may_try = self._without_descriptor, now > self._ran_out_at + _DESCRIPTOR_WAIT
        while waiting and may_try and (len(self._busy) < self._pool or self._pool == self._full_pool):
            self._late.append(waiting[0].ticket)
            self._launch(waiting.popleft(), now)


def _diagnose(transfer: Transfer, response: Response, code: int, message: str) -> None:
    proxy = transfer.route.proxy
    if proxy and refuses_login(response):
        response.fault, message = Reason.PROXY, f"{response.status}: it wants another user name or password"
    elif transfer.stop:
        is_expected = transfer.request.enough is not None or response.status >= 300
        response.fault = None if is_expected else transfer.stop
    elif code and not (response.status >= 300 and response.head.endswith((b"\n\r\n", b"\n\n"))):
        # A redirect or an error has said all in its headers, whatever befalls its body.
        response.fault = reason_for(transfer.handle, code, message, proxy)
    if response.fault is Reason.PROXY or (response.fault and not transfer.stop):
        response.detail = detail_of(response.fault, message, proxy)
    if proxy and response.fault is not Reason.PROXY and code != pycurl.E_OPERATION_TIMEDOUT:
        proxy.failures = 0

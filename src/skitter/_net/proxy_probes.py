"""Telling a silent site from a silent proxy, by whether the proxy answers a request of its own."""

from __future__ import annotations

import re
from typing import Any

import pycurl

from skitter._model.http import Response
from skitter._net.client import milliseconds
from skitter._net.multi import Multi
from skitter._net.routes import Proxy
from skitter._net.sharing import MultiShare
from skitter._net.transfer import Transfer

_LONGEST_WAIT = 5.0
# Where libcurl looks for a proxy that has no port.
_USUAL_PORT = 1080


class ProxyProbes:
    def __init__(self, multi: Multi | MultiShare, timeout: float) -> None:
        self._multi = multi
        self._timeout = min(timeout, _LONGEST_WAIT)
        self._handles: dict[Proxy, Any] = {}
        # For each probe's handle, the requests that have timed out and wait for it.
        self.waiting: dict[Any, list[tuple[Transfer, Response]]] = {}

    def add(self, proxy: Proxy, transfer: Transfer, response: Response) -> None:
        if proxy not in self._handles:
            handle = self._handles[proxy] = self._new_handle(proxy)
            self.waiting[handle] = []
            self._multi.add(handle)
        self.waiting[self._handles[proxy]].append((transfer, response))

    def ended(self, handle: Any, code: int) -> tuple[bool, list[tuple[Transfer, Response]]]:
        """Whether the proxy is alive, and the requests. To refuse or to hang up is a sign of life too."""
        self._handles = {proxy: other for proxy, other in self._handles.items() if other is not handle}
        self._multi.remove(handle)
        handle.close()
        is_dead = code in (
            pycurl.E_OPERATION_TIMEDOUT,
            pycurl.E_COULDNT_CONNECT,
            pycurl.E_COULDNT_RESOLVE_HOST,
        )
        return not is_dead, self.waiting.pop(handle)

    def close(self) -> None:
        for handle in [*self.waiting]:
            for transfer, _ in self.ended(handle, 0)[1]:
                transfer.handle.close()

    def _new_handle(self, proxy: Proxy) -> Any:
        """It names no site and carries no password."""
        handle: Any = pycurl.Curl()
        if not proxy.is_https and not re.search(r":\d+/?$", proxy.label):
            handle.setopt(pycurl.PORT, _USUAL_PORT)
        for option, value in (
            (pycurl.URL, f"{'https' if proxy.is_https else 'http'}://{proxy.label.partition('://')[2]}"),
            (pycurl.CUSTOMREQUEST, "OPTIONS"),
            (pycurl.REQUEST_TARGET, "*"),
            (pycurl.NOBODY, 1),
            (pycurl.PROXY, ""),
            (pycurl.NOSIGNAL, 1),
            (pycurl.FORBID_REUSE, 1),
            (pycurl.TIMEOUT_MS, milliseconds(self._timeout)),
        ):
            handle.setopt(option, value)
        return handle

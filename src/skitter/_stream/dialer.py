"""From a stream's URL to an open connection: addresses, proxies and redirects, hop by hop."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from time import monotonic

from skitter._model import http
from skitter._model.reasons import PageError, Reason
from skitter._model.urls import host_of, is_address, name_of, origin_of, port_of, resolve
from skitter._net.client import Client
from skitter._net.proxies import Proxy
from skitter._net.resolver import Resolver
from skitter._policy.addresses import is_local_name, is_public
from skitter._stream.connection import TICK, Connection


def as_http(url: str) -> str:
    """A WebSocket's URL as that of its handshake, which is what the rules for URLs know."""
    return "http" + url[2:] if url.lower().startswith(("ws://", "wss://")) else url


class Dialer:
    def __init__(self, client: Client, url: str, upgrade: bool, pause: Callable[[float], None]) -> None:
        self._client = client
        self._settings = client.settings
        self._proxies = client.proxies
        self._resolver = Resolver(client.settings)
        self._url, self._upgrade, self._pause = url, upgrade, pause

    def dial(self, headers: tuple[str, ...]) -> Connection:
        """The first answer that is no redirect."""
        url = self._url
        for _ in range(self._settings.max_redirects + 1):
            trusted = origin_of(url) == origin_of(self._url)
            connection = self._reach(http.HttpRequest(url, self._addresses(url), trusted, headers=headers))
            if connection.status not in http.REDIRECTS:
                return connection
            connection.close()
            location = http.location(connection.head)
            target = location and resolve(url, as_http(location))
            if not target:
                raise PageError(Reason.BAD_REDIRECT)
            url = target
        raise PageError(Reason.TOO_MANY_REDIRECTS, f"more than {self._settings.max_redirects} redirects")

    def _addresses(self, url: str) -> list[str]:
        name = name_of(host_of(url))
        pinned = self._resolver.pinned(name, port_of(url))
        may_be_private = pinned or self._settings.allow_private or host_of(url) == host_of(self._url)
        if self._proxies.resolves_names(url) and not is_address(name):
            if is_local_name(name) and not may_be_private:
                raise PageError(Reason.PRIVATE_ADDRESS, f"it redirects to {name}, which is this machine")
            return []
        found = pinned or asyncio.run(self._look_up(name))
        allowed = found if may_be_private else [address for address in found if is_public(address)]
        if not allowed:
            raise PageError(Reason.PRIVATE_ADDRESS, f"it redirects to {host_of(url)}, a private address")
        return allowed

    async def _look_up(self, name: str) -> list[str]:
        lookup = asyncio.ensure_future(self._resolver.lookup(name))
        while not (await asyncio.wait([lookup], timeout=TICK))[0]:
            self._pause(0)
        return lookup.result()

    def _reach(self, call: http.HttpRequest) -> Connection:
        """Tries each proxy that may work, and each address."""
        tried: list[Proxy] = []
        proxy = self._proxies.choose(call.url, monotonic())
        while True:
            try:
                return self._request(call, proxy)
            except PageError as fault:
                if proxy and fault.reason is Reason.PROXY:
                    self._proxies.failed(proxy, monotonic())
                    tried.append(proxy)
                    if not (proxy := self._proxies.choose(call.url, monotonic(), tried)):
                        raise PageError(Reason.PROXY, f"proxy {tried[-1].label}: {fault}") from None
                elif fault.reason is Reason.CONNECT and len(call.addresses) > 1:
                    del call.addresses[0]
                else:
                    raise

    def _request(self, call: http.HttpRequest, proxy: Proxy | None) -> Connection:
        connection = Connection(self._client, call, proxy, self._upgrade, self._pause)
        try:
            connection.await_head()
        except BaseException:
            connection.close()
            raise
        return connection

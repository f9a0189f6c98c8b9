"""From a stream's URL to an open connection: addresses, proxies and redirects, hop by hop."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from skitter._model import http
from skitter._model.reasons import PageError, Reason
from skitter._model.urls import host_of, origin_of, resolve
from skitter._net.client import Client
from skitter._net.faults import detail_of
from skitter._net.resolver import Resolver
from skitter._net.routes import Route
from skitter._stream.connection import TICK, Connection


def as_http(url: str) -> str:
    """A WebSocket's URL as that of its handshake, which is what the rules for URLs know."""
    return "http" + url[2:] if url.lower().startswith(("ws://", "wss://")) else url


class Dialer:
    def __init__(self, client: Client, url: str, upgrade: bool, pause: Callable[[float], None]) -> None:
        self._client = client
        self._settings = client.settings
        self._resolver = Resolver(client.settings, client.proxies)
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
        named = host_of(url) == host_of(self._url)
        try:
            known = self._resolver.known(url, named)
            return asyncio.run(self._look_up(url, named)) if known is None else known
        except PageError as error:
            if error.reason is Reason.PRIVATE_ADDRESS:
                raise PageError(error.reason, f"it redirects to {host_of(url)}, a private address") from None
            raise

    async def _look_up(self, url: str, named: bool) -> list[str]:
        lookup = asyncio.ensure_future(self._resolver.addresses(url, named))
        while not (await asyncio.wait([lookup], timeout=TICK))[0]:
            self._pause(0)
        return lookup.result()

    def _reach(self, request: http.HttpRequest) -> Connection:
        router = self._client.router
        route = router.first(request)
        while True:
            try:
                return self._request(request, route)
            except PageError as fault:
                detail = detail_of(fault.reason, str(fault), route.proxy)
                if not (another := router.after(request, route, fault.reason, detail)):
                    raise PageError(fault.reason, detail) from None
                route = another

    def _request(self, request: http.HttpRequest, route: Route) -> Connection:
        connection = Connection(self._client, request, route, self._upgrade, self._pause)
        try:
            connection.await_head()
        except BaseException:
            connection.close()
            raise
        return connection

"""From a URL to the addresses that it may be fetched from.

libcurl's own resolver is not used: a few stalled names starve it, and healthy hosts then time out.
"""

from __future__ import annotations

import asyncio
import socket
import threading
from contextlib import suppress
from time import monotonic

from skitter._model.reasons import PageError, Reason
from skitter._model.urls import host_of, is_address, name_of, port_of
from skitter._net.routes import ProxyPool
from skitter._policy.addresses import is_local_name, is_valid_name, permitted
from skitter._settings.settings import Settings

LIFETIME = 300.0
MOST_NAMES = 20_000
MOST_LOOKUPS = 200
MOST_ADDRESSES = 4
_NO_SUCH_NAME = {socket.EAI_NONAME, getattr(socket, "EAI_NODATA", socket.EAI_NONAME)}


class Resolver:
    def __init__(self, settings: Settings, proxies: ProxyPool) -> None:
        self._trusts_seeds = settings._trusts_seeds
        self._proxies = proxies
        self._allows_private = settings.allow_private
        rules = (rule.split(":", 2) for rule in settings.resolve)
        self._pinned = {(name, port): addresses.split(",") for name, port, addresses in rules}
        self._timeout = settings.connect_timeout
        self._cache: dict[str, tuple[float, list[str]]] = {}
        self._lookups = asyncio.Semaphore(MOST_LOOKUPS)

    async def addresses(self, url: str, named: bool) -> list[str]:
        """Those that pass the address guard, or none if a proxy resolves the name. `named` is by the user.

        Raises PageError: `dns` if there is no such name, and `connect` if the answer may yet come.
        """
        known = self.known(url, named)
        if known is not None:
            return known
        name = name_of(host_of(url))
        found = await self._ask(name)
        if len(self._cache) >= MOST_NAMES:
            self._cache.clear()
        self._cache[name] = monotonic() + LIFETIME, found
        return permitted(name, found, self._may_be_private(named))

    def known(self, url: str, named: bool) -> list[str] | None:
        """As `addresses`, or None if DNS must be asked."""
        name = name_of(host_of(url))
        pinned = self._pinned_for(name, port_of(url))
        by_proxy = self._proxies.resolves_names(url) and not is_address(name)
        if (by_proxy or not pinned) and not is_address(name) and not is_valid_name(name):
            raise PageError(Reason.BAD_URL, "the host name has an empty or overlong label")
        found = [] if by_proxy else pinned or self._without_dns(name)
        return None if found is None else permitted(name, found, bool(pinned) or self._may_be_private(named))

    def _may_be_private(self, named: bool) -> bool:
        return self._allows_private or (named and self._trusts_seeds)

    def _pinned_for(self, name: str, port: int) -> list[str] | None:
        """The addresses that --resolve gives for a name. A wildcard does not cover a bare address."""
        for host in (name,) if is_address(name) else (name, "*"):
            if addresses := self._pinned.get((host, str(port))) or self._pinned.get((host, "*")):
                return addresses
        return None

    def _without_dns(self, name: str) -> list[str] | None:
        if is_address(name):
            return [name.strip("[]")]
        if is_local_name(name):
            return ["127.0.0.1", "::1"]
        expires, addresses = self._cache.get(name, (0.0, []))
        return addresses if expires >= monotonic() else None

    async def _ask(self, name: str) -> list[str]:
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[list[str] | OSError] = loop.create_future()

        def deliver(result: list[str] | OSError) -> None:
            self._lookups.release()
            if not answer.done():
                answer.set_result(result)

        def look_up() -> None:
            result = _addresses_of(name)
            with suppress(RuntimeError):  # The crawl ended while the name stalled.
                loop.call_soon_threadsafe(deliver, result)

        await self._lookups.acquire()
        # A daemon thread, since a stalled look-up cannot be cancelled and must not hold up the exit.
        threading.Thread(target=look_up, name="skitter-dns", daemon=True).start()
        try:
            async with asyncio.timeout(self._timeout):
                result = await answer
        except TimeoutError:
            raise PageError(Reason.CONNECT, f"the look-up of {name} timed out") from None
        if isinstance(result, OSError):
            reason = Reason.DNS if result.errno in _NO_SUCH_NAME else Reason.CONNECT
            raise PageError(reason, f"{name} does not resolve: {result.strerror}")
        return result


def _addresses_of(name: str) -> list[str] | OSError:
    """IPv4 addresses first, since a broken IPv6 route costs a whole connect timeout."""
    try:
        found = socket.getaddrinfo(name.encode(), None, type=socket.SOCK_STREAM)
    except OSError as error:
        return error
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    four, six = ([a for a in addresses if (":" in a) == is_six] for is_six in (False, True))
    return (four[: MOST_ADDRESSES - bool(six)] + six)[:MOST_ADDRESSES]

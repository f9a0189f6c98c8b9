"""The way to a server: a proxy from the pool and one of its addresses, and the next way if that one fails."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from ipaddress import ip_address, ip_network
from time import monotonic

from msgspec import Struct

from skitter._model.http import HttpRequest
from skitter._model.reasons import Reason
from skitter._model.urls import host_of, is_address, name_of
from skitter._policy.pacing import backoff

log = logging.getLogger("skitter")

_FIRST_REST = 5.0
_MOST_FAILED_ADDRESSES = 4096


class Proxy:
    def __init__(self, url: str) -> None:
        self.url = url
        scheme, _, rest = url.partition("://")
        self.label = f"{scheme}://{rest.rpartition('@')[2]}"
        self.is_https = scheme == "https"
        self.resolves_names = scheme not in ("socks4", "socks5")
        self.failures = 0
        self.rests_until = 0.0


class ProxyPool:
    """Proxies are taken in turn, and one that fails is rested. `bypass` holds the entries of `no_proxy`."""

    def __init__(self, by_scheme: dict[str, list[str]], bypass: Sequence[str] = ()) -> None:
        proxies = {url: Proxy(url) for urls in by_scheme.values() for url in urls}
        self._by_scheme = {scheme: [proxies[url] for url in urls] for scheme, urls in by_scheme.items()}
        self._bypass = [entry.lower() for entry in bypass]
        self._any = bool(proxies)
        self._turn = 0

    def __bool__(self) -> bool:
        return self._any

    def serving(self, url: str) -> Sequence[Proxy]:
        proxies = self._by_scheme.get(url[: url.index(":")], ())
        return () if not proxies or self._is_bypassed(host_of(url)) else proxies

    def resolves_names(self, url: str) -> bool:
        """Whether the name in `url` is none of our business."""
        proxies = self.serving(url)
        return bool(proxies) and all(proxy.resolves_names for proxy in proxies)

    def choose(self, url: str, now: float, tried: Sequence[Proxy] = ()) -> Proxy | None:
        """The next healthy proxy. When all are resting, a first try goes to the one that is back soonest."""
        proxies = self.serving(url)
        for _ in proxies:
            self._turn += 1
            proxy = proxies[self._turn % len(proxies)]
            if proxy.rests_until <= now and proxy not in tried:
                return proxy
        return min(proxies, key=lambda proxy: proxy.rests_until) if proxies and not tried else None

    def failed(self, proxy: Proxy, now: float) -> bool:
        """Rest a proxy. True if it was healthy until now."""
        if proxy.rests_until > now:
            return False
        proxy.failures += 1
        proxy.rests_until = now + backoff(proxy.failures, _FIRST_REST, 0.5)
        return proxy.failures == 1

    def _is_bypassed(self, host: str) -> bool:
        name = name_of(host)
        for entry in self._bypass:
            if entry in ("*", host) or f".{name.strip('[]')}".endswith("." + entry.lstrip("*.")):
                return True
            if "/" in entry and is_address(name) and _holds(entry, name):
                return True
        return False


class Route(Struct, frozen=True):
    """`address` is None when a proxy resolves the name."""

    address: str | None
    proxy: Proxy | None = None
    tried: tuple[Proxy | str, ...] = ()


class Router:
    def __init__(self, proxies: ProxyPool) -> None:
        self._proxies = proxies
        self._has_proxies = bool(proxies)
        self._failed_at: dict[tuple[str, str], float] = {}

    def first(self, request: HttpRequest) -> Route:
        if not self._has_proxies and len(request.addresses) == 1:
            return Route(request.addresses[0])
        proxy = self._proxies.choose(request.url, monotonic()) if self._has_proxies else None
        return Route(self._best_address(request, ()), proxy)

    def after(self, request: HttpRequest, route: Route, fault: Reason, detail: str) -> Route | None:
        """Another route, if there is one and the host saw nothing of the request."""
        if fault is Reason.PROXY and route.proxy:
            if self._proxies.failed(route.proxy, monotonic()):
                log.warning("%s", detail)
            tried = (*route.tried, route.proxy)
            proxy = self._proxies.choose(request.url, monotonic(), [p for p in tried if isinstance(p, Proxy)])
            return Route(route.address, proxy, tried) if proxy else None
        if fault is Reason.CONNECT and route.address and len(request.addresses) > 1:
            if len(self._failed_at) >= _MOST_FAILED_ADDRESSES:
                self._failed_at.clear()
            self._failed_at[host_of(request.url), route.address] = monotonic()
            tried = (*route.tried, route.address)
            address = self._best_address(request, tried)
            return Route(address, route.proxy, tried) if address else None
        return None

    def _best_address(self, request: HttpRequest, tried: Sequence[Proxy | str]) -> str | None:
        """The first that has not failed, or else the one that failed longest ago."""
        if len(request.addresses) == 1:
            return request.addresses[0]
        host, untried = host_of(request.url), (each for each in request.addresses if each not in tried)
        return min(untried, key=lambda address: self._failed_at.get((host, address), 0.0), default=None)


def _holds(network: str, address: str) -> bool:
    try:
        return ip_address(address.strip("[]")) in ip_network(network, strict=False)
    except ValueError:
        return False

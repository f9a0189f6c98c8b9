"""A pool of proxies, taken in turn, that rests the ones that fail."""

from __future__ import annotations

from collections.abc import Sequence
from ipaddress import ip_address, ip_network

from skitter._model.urls import host_of, is_address, name_of
from skitter._policy.pacing import backoff

_FIRST_REST = 5.0


class Proxy:
    def __init__(self, url: str) -> None:
        self.url = url
        scheme, _, rest = url.partition("://")
        self.label = f"{scheme}://{rest.rpartition('@')[2]}"
        self.resolves_names = scheme not in ("socks4", "socks5")
        self.failures = 0
        self.rests_until = 0.0


class ProxyPool:
    """`by_scheme` gives the proxies for http and https URLs; `bypass` holds the entries of `no_proxy`."""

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


def _holds(network: str, address: str) -> bool:
    try:
        return ip_address(address.strip("[]")) in ip_network(network, strict=False)
    except ValueError:
        return False

"""Gathering proxies and cookies from flags, files and the usual variables."""

from __future__ import annotations

import os

from skitter._fetch.client import Secrets
from skitter._fetch.proxies import ProxyPool
from skitter._rules.errors import UsageError
from skitter._rules.settings import Settings


def gather_secrets(settings: Settings) -> Secrets:
    secrets = Secrets(_proxies(settings))
    files = [cookie for cookie in settings.cookie if "=" not in cookie or os.path.isfile(cookie)]
    secrets.cookie_header = "; ".join(cookie.strip("; ") for cookie in settings.cookie if cookie not in files)
    if jar := settings.cookie_jar:
        path = os.path.abspath(os.path.expanduser(jar))
        if not os.access(os.path.dirname(path), os.W_OK):
            raise UsageError(f"--cookie-jar: cannot write in {os.path.dirname(path)}")
        if os.path.isfile(path) and os.path.getsize(path):
            files.append(jar)
    if files:
        from skitter._inputs.cookie_files import read_cookies

        secrets.cookie_lines = [line for file in files for line in read_cookies(file)]
    return secrets


def _proxies(settings: Settings) -> ProxyPool:
    named = [proxy for proxy in settings.proxy if proxy not in ("", "none")]
    if named or settings.proxy_file:
        from skitter._inputs.proxy_lists import parse_proxy, read_proxies

        # no_proxy belongs to the variables: a proxy that was asked for by name takes everything.
        pool = [*map(parse_proxy, named), *(read_proxies(settings.proxy_file) if settings.proxy_file else ())]
        return ProxyPool({"http": pool, "https": pool})
    found = {scheme: _variable(f"{scheme}_proxy") or _variable("all_proxy") for scheme in ("http", "https")}
    if settings.proxy or not any(found.values()):
        return ProxyPool({})
    from skitter._inputs.proxy_lists import parse_proxy

    by_scheme = {scheme: (parse_proxy(proxy),) for scheme, proxy in found.items() if proxy}
    return ProxyPool(dict(by_scheme), _variable("no_proxy").replace(",", " ").split())


def _variable(name: str) -> str:
    # Under CGI, HTTP_PROXY is a header that the visitor chose.
    upper = (
        "" if name == "http_proxy" and "REQUEST_METHOD" in os.environ else os.environ.get(name.upper(), "")
    )
    return os.environ.get(name, upper)

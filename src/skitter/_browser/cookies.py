"""Keeping a tab's cookies and the crawl's jar alike. Requests carry the jar's; scripts see the tab's."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from playwright.async_api import BrowserContext, Error

from skitter._model.text import storable
from skitter._model.urls import domain_of, host_of, name_of
from skitter._net.client import Client
from skitter._net.cookies import domain_of_cookie

_HTTP_ONLY = "#HttpOnly_"
_LONG_AGO = 1


class Cookie(NamedTuple):
    domain: str
    path: str
    name: str
    value: str
    secure: bool = False
    expires: int = 0

    @classmethod
    def from_line(cls, line: str) -> Cookie:
        domain, _, path, secure, expires, name, value = storable(line).split("\t", 6)
        return cls(domain, path, name, value, secure == "TRUE", int(expires))

    @classmethod
    def from_browser(cls, c: Mapping[str, Any]) -> Cookie:
        return cls(c["domain"], c["path"], c["name"], c["value"], c["secure"], max(0, int(c["expires"])))

    def line(self) -> str:
        wide, secure = (str(flag).upper() for flag in (self.domain.startswith("."), self.secure))
        return "\t".join([self.domain.strip("[]"), wide, self.path, secure, str(self.expires), *self[2:4]])

    def for_browser(self) -> Any:
        domain = f"[{self.domain}]" if ":" in self.domain and "[" not in self.domain else self.domain
        return self._asdict() | {"domain": domain, "expires": min(self.expires, 2**33) or -1}


class CookieMirror:
    """Only differences cross, so one tab never undoes what another, or a response, has just set."""

    def __init__(self, context: BrowserContext, client: Client) -> None:
        self._context = context
        self._jar = client.jar
        self._given = client.secrets.cookie_header
        self._in_tab: dict[tuple[Any, ...], Cookie] = {}
        self._lock = asyncio.Lock()

    async def to_jar(self) -> None:
        async with self._lock:
            await self._to_jar()

    async def to_tab(self, url: str, trusted: bool) -> None:
        """Copy the cookies of a URL's domain. Those that scripts may not read stay in the jar."""
        name = name_of(host_of(url))
        domains = domain_of(name), name.strip("[]")
        async with self._lock:
            await self._to_jar()
            pairs = (
                pair.strip().partition("=") for pair in self._given.split(";") if trusted and "=" in pair
            )
            cookies = [Cookie(name, "/", key, value) for key, _, value in pairs]
            lines = (line for line in self._jar.lines() if not line.startswith(_HTTP_ONLY))
            cookies += [Cookie.from_line(line) for line in lines if domain_of_cookie(line) in domains]
            wanted = {cookie[:3]: cookie for cookie in cookies}
            held = {key: c for key, c in self._in_tab.items() if domain_of(c.domain.lstrip(".")) in domains}
            news = [c._replace(expires=_LONG_AGO) for key, c in held.items() if key not in wanted]
            news += [c for key, c in wanted.items() if key not in held or held[key].value != c.value]
            for cookie in news:
                # Chromium refuses some that libcurl takes.
                with suppress(Error):
                    await self._context.add_cookies([cookie.for_browser()])
                    if cookie.expires == _LONG_AGO:
                        self._in_tab.pop(cookie[:3], None)
                    else:
                        self._in_tab[cookie[:3]] = cookie

    async def _to_jar(self) -> None:
        before = self._in_tab
        now = {c[:3]: c for c in map(Cookie.from_browser, await self._context.cookies()) if c.name}
        self._in_tab = now
        news = [c._replace(expires=_LONG_AGO) for key, c in before.items() if key not in now]
        news += [c for key, c in now.items() if key not in before or before[key].value != c.value]
        if news:
            hidden = (
                line.removeprefix(_HTTP_ONLY) for line in self._jar.lines() if line.startswith(_HTTP_ONLY)
            )
            guarded = {Cookie.from_line(line)[:3] for line in hidden}
            self._jar.load(c.line() for c in news if c[:3] not in guarded)

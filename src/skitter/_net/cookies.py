"""The cookie jar: libcurl's own engine, shared by every handle."""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import Any

import pycurl

from skitter._model.urls import domain_of

MOST_COOKIES = 10_000


def domain_of_cookie(line: str) -> str:
    return domain_of(line.partition("\t")[0].removeprefix("#HttpOnly_").lstrip("."))


class CookieJar:
    """Cookies go in and out as Netscape lines."""

    def __init__(self, lines: Iterable[str] = ()) -> None:
        self._share: Any = pycurl.CurlShare()
        self._share.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_COOKIE)
        self._handle: Any = pycurl.Curl()
        self.attach(self._handle)
        self.load(lines)
        self._given = {domain_of_cookie(line) for line in self.lines()}

    def attach(self, handle: Any) -> None:
        handle.setopt(pycurl.SHARE, self._share)
        handle.setopt(pycurl.COOKIEFILE, "")

    def load(self, lines: Iterable[str]) -> None:
        for line in lines:
            self._handle.setopt(pycurl.COOKIELIST, line.encode("utf-8", "surrogateescape"))

    def lines(self) -> list[str]:
        raw = self._handle.getinfo_raw(pycurl.INFO_COOKIELIST)
        return [line.decode("utf-8", "surrogateescape") for line in raw]

    def trim(self, active_domains: Container[str]) -> None:
        """Once the jar is full, forget the cookies that the user did not give and no active host needs."""
        lines = self.lines()
        if len(lines) > MOST_COOKIES:
            domains = map(domain_of_cookie, lines)
            kept = [x for x, d in zip(lines, domains, strict=True) if d in self._given or d in active_domains]
            self._handle.setopt(pycurl.COOKIELIST, "ALL")
            self.load(kept)

    def close(self) -> None:
        self._handle.close()

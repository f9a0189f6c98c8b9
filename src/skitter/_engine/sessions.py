"""Keeping logins alive: cookies and forms go to the state sealed, and cookies to the jar file."""

from __future__ import annotations

import logging
from collections.abc import Container

import msgspec

from skitter._engine.secret_box import SecretBox
from skitter._model.records import Extra
from skitter._net.cookies import CookieJar, domain_of_cookie
from skitter._settings.settings import Settings

log = logging.getLogger("skitter")

_UPKEEP_EVERY = 1.0


class Sessions:
    def __init__(self, settings: Settings, jar: CookieJar, has_state: bool = True) -> None:
        self._box = SecretBox(settings.key_file)
        self._jar = jar
        self._jar_file = settings.cookie_jar
        # Only user code can log in, so only then is there a session to resume.
        self._stores_cookies = settings.parse is not None and has_state
        self._touched: set[str] = set()
        self._unsaved = bool(settings.cookie_jar)
        self._upkeep_at = 0.0

    def seal(self, extra: Extra) -> None:
        extra.sealed = extra.sealed and self._box.seal(extra.sealed)
        extra.variant = extra.variant and self._box.tag(extra.variant)

    def unseal(self, extra: Extra) -> tuple[tuple[str, ...], bytes | None] | None:
        """A request's headers and body, or None if they were sealed with another key."""
        if extra.sealed is None:
            return (), None
        if (secret := self._box.unseal(extra.sealed)) is None:
            return None
        headers, body = msgspec.msgpack.decode(secret)
        if extra.method == "POST":
            return tuple(headers), body
        return tuple(line for line in headers if not line.lower().startswith("content-type:")), None

    def note_cookies(self, domain: str, head: bytes) -> None:
        if head.find(b"ookie") >= 0 or head.find(b"OOKIE") >= 0:
            self.touch(domain)

    def touch(self, domain: str) -> None:
        """The domain's cookies may have changed."""
        self._unsaved = True
        if self._stores_cookies:
            self._touched.add(domain)

    def restore(self, domain: str, sealed: bytes) -> None:
        """Cookies already in the jar are newer than stored ones."""
        secret = self._box.unseal(sealed) if self._stores_cookies else b""
        if secret is None:
            log.warning("the cookies for %s were sealed with another key than %s", domain, self._box.path)
        elif secret:
            newer = [line for line in self._jar.lines() if domain_of_cookie(line) == domain]
            self._jar.load([*secret.decode("utf-8", "surrogateescape").split("\n"), *newer])

    def collect(self) -> dict[str, bytes]:
        """The sealed cookies of each domain that set any since the last call."""
        if not self._touched:
            return {}
        lines: dict[str, list[str]] = {domain: [] for domain in self._touched}
        self._touched.clear()
        for line in self._jar.lines():
            lines.get(domain_of_cookie(line), []).append(line)
        return {
            d: self._box.seal("\n".join(own).encode("utf-8", "surrogateescape")) for d, own in lines.items()
        }

    def is_due(self, now: float) -> bool:
        return self._unsaved and now >= self._upkeep_at

    def upkeep(self, active_domains: Container[str] | None, now: float) -> None:
        """Bound the jar, and write its file."""
        self._unsaved, self._upkeep_at = False, now + _UPKEEP_EVERY
        if active_domains is not None:
            self._jar.trim(active_domains)
        if self._jar_file:
            from skitter._io.inputs.cookie_files import write_cookies

            write_cookies(self._jar_file, self._jar.lines())

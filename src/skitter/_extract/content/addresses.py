"""Absolute URLs that are safe to publish."""

from __future__ import annotations

import re
from functools import lru_cache

from ada_url import URL, join_url

from skitter._model.urls import join_plain

LONGEST = 2048
_PLAIN_FRAGMENT = re.compile(r"[!#-;=?-_a-~]*").fullmatch
# These do not depend on the last segment or the query of the page that holds them.
_FOLDER_RELATIVE = re.compile(r"(?:https?://|/|[\w.%~-]+(?:[/?]|$))(?:.*[!-~])?").fullmatch
_MASK = "/cdn-cgi/l/email-protection"
_SCHEMES = ("https:", "http:", "mailto:", "tel:", "ftp:")


def absolute(base_url: str, reference: str) -> str | None:
    """`reference` resolved and without credentials, or None for a script, inline data or a broken URL."""
    if len(reference) > LONGEST:
        return None
    try:
        url = join_url(base_url, reference)
        if not url.startswith(_SCHEMES):
            return None
        if "@" in url:
            parts = URL(url)
            if parts.username or parts.password:
                parts.username = parts.password = ""
                return parts.href
    except ValueError:
        return None
    return url


def unmasked(digits: str) -> str:
    """An address as Cloudflare masks it: in hex, each byte XORed with the first. "" if it is not one."""
    try:
        key, *rest = bytes.fromhex(digits)
        return bytes(byte ^ key for byte in rest).decode()
    except ValueError:
        return ""


_remembered = lru_cache(maxsize=4096)(absolute)


class Addresses:
    """One page's references, resolved on first use. Pages of one folder share most of that work."""

    def __init__(self, base_url: str) -> None:
        self._page = (absolute(base_url, "#") or "").removesuffix("#")
        path = self._page.partition("?")[0]
        self._folder = path[: path.rfind("/") + 1]
        self._known: dict[str, str | None] = {"": self._page or None}

    def resolve(self, reference: str) -> str | None:
        """As `absolute` does, but an address that Cloudflare masked is a mailto: URL."""
        known: dict[str, str | None] = self._known
        if reference in known:
            return known[reference]
        if len(reference) > LONGEST:
            return None
        url = known[reference] = self._resolve_new(reference)
        return url

    def _resolve_new(self, reference: str) -> str | None:
        at: int = reference.find("#")
        if at < 0:
            if url := join_plain(self._folder, reference):
                return url
            if _FOLDER_RELATIVE(reference):
                return _remembered(self._folder, reference)
        else:
            path: str = reference[:at]
            if path.endswith(_MASK) and (address := unmasked(reference[at + 1 :])):
                return absolute(self._page, f"mailto:{address}")
            if path.rstrip() == path and _PLAIN_FRAGMENT(reference, at + 1):
                url = self.resolve(path)
                return url and url + reference[at:]
        return absolute(self._page, reference)

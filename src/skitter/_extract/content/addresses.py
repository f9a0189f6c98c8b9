"""Absolute URLs that are safe to publish."""

from __future__ import annotations

import re
from functools import lru_cache

from ada_url import URL, join_url

from skitter._model.urls import join_plain

LONGEST = 2048
_PLAIN_FRAGMENT = re.compile(r"[!#-;=?-_a-~]*")
# These do not depend on the last segment or the query of the page that holds them.
_FOLDER_RELATIVE = re.compile(r"(?:https?://|/|[\w.%~-]+(?:[/?]|$))(?:.*[!-~])?")
_MASK = "/cdn-cgi/l/email-protection#"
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


class Addresses(dict[str, str | None]):
    """One page's references, resolved on first use. Pages of one folder share most of that work."""

    def __init__(self, base_url: str) -> None:
        self.page = (absolute(base_url, "#") or "").removesuffix("#")
        path = self.page.partition("?")[0]
        self.folder = path[: path.rfind("/") + 1]
        self[""] = self.page or None

    def __missing__(self, reference: str) -> str | None:
        if len(reference) > LONGEST:
            return None
        if _MASK in reference and (address := unmasked(reference.partition(_MASK)[2])):
            return absolute(self.page, f"mailto:{address}")
        url = self[reference] = join_plain(self.folder, reference) or self._resolve(reference)
        return url

    def _resolve(self, reference: str) -> str | None:
        path, mark, fragment = reference.partition("#")
        if mark and path.rstrip() == path and _PLAIN_FRAGMENT.fullmatch(fragment):
            url = self[path]
            return url and url + mark + fragment
        if _FOLDER_RELATIVE.fullmatch(reference):
            return _remembered(self.folder, reference)
        return absolute(self.page, reference)

"""Absolute URLs that are safe to publish."""

from __future__ import annotations

from functools import lru_cache

from ada_url import URL, join_url

LONGEST = 2048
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


_remembered = lru_cache(maxsize=4096)(absolute)


class Addresses(dict[str, str | None]):
    """One page's references, resolved on first use. Pages of one folder share most of that work."""

    def __init__(self, base_url: str) -> None:
        self.page = absolute(base_url, "#") or "#"
        self.page = self.page[:-1]
        self.folder = absolute(base_url, ".") or ""

    def __missing__(self, reference: str) -> str | None:
        path, mark, fragment = reference.partition("#")
        if len(reference) > LONGEST:
            url = None
        elif not path or path[0] <= " " or path[0] == "?" or path[-1] in " :" or ":?" in path:
            plain = not path and self.page and fragment.isidentifier() and fragment.isascii()
            url = self.page + reference if plain else absolute(self.page, reference)
        else:
            url = _remembered(self.folder, path + mark + fragment)
        self[reference] = url
        return url

"""Absolute URLs that are safe to publish."""

from __future__ import annotations

from ada_url import URL, join_url

from skitter._model.compiled import is_compiled
from skitter._model.urls import join_plain

_IS_COMPILED = is_compiled()
if _IS_COMPILED:
    from skitter._extract.joiner import join_all

LONGEST = 2048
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


def _join_plain(folder: str, reference: str) -> str | None:
    """The URL of a reference that has no fragment, if no parser is needed to tell it."""
    if not _IS_COMPILED:
        return join_plain(folder, reference)
    for url in join_all(folder, (reference,), "", _give_up):
        return url
    return None


def _give_up(base: str, reference: str, charset: str) -> None:
    return None


def _is_plain_fragment(fragment: str) -> bool:
    for character in fragment:  # noqa: SIM110 (compiled, a loop is several times quicker)
        if character <= " " or character > "~" or character in '"<>`':
            return False
    return True


class Addresses:
    """One page's references, each resolved on first use."""

    def __init__(self, base_url: str) -> None:
        page = base_url.partition("#")[0]
        is_plain = _join_plain(page, page) == page
        self._page = page if is_plain else (absolute(base_url, "#") or "").removesuffix("#")
        path = self._page.partition("?")[0]
        self._folder = path[: path.rfind("/") + 1]
        self._paths: dict[str, str | None] = {"": self._page or None}

    def resolve(self, reference: str) -> str | None:
        """As `absolute` does, but an address that Cloudflare masked is a mailto: URL."""
        if len(reference) > LONGEST:
            return None
        at = reference.find("#")
        path: str = reference if at < 0 else reference[:at]
        fragment: str = "" if at < 0 else reference[at:]
        if fragment:
            if path.endswith(_MASK) and (address := unmasked(fragment[1:])):
                return absolute(self._page, f"mailto:{address}")
            if (path and path[-1] <= " ") or not _is_plain_fragment(fragment):
                return absolute(self._page, reference)
        paths: dict[str, str | None] = self._paths
        if path not in paths:
            paths[path] = _join_plain(self._folder, path) or absolute(self._page, path)
        url = paths[path]
        return url and url + fragment

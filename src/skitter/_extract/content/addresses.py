"""Absolute URLs that are safe to publish."""

from __future__ import annotations

from collections.abc import Callable

from ada_url import URL, join_url

from skitter._model.compiled import is_compiled

_IS_COMPILED = is_compiled()
if _IS_COMPILED:
    from skitter._extract.joiner import Joiner

LONGEST = 2048
MASK = "/cdn-cgi/l/email-protection"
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


def resolve(base_url: str, reference: str) -> str | None:
    """As `absolute` does, but an address that Cloudflare masked is a mailto: URL."""
    path, _, fragment = reference.partition("#")
    if path.endswith(MASK) and (address := unmasked(fragment)):
        reference = f"mailto:{address}"
    return absolute(base_url, reference)


def plain_joiner(base_url: str) -> Callable[[str], str | None]:
    """A quicker `absolute` for one page, which gives None for any reference that needs a URL parser."""
    if _IS_COMPILED:
        page = base_url.partition("#")[0]
        if (join := Joiner(page).join)(page) == page:
            return join
        if (page := absolute(base_url, "#") or "").startswith("http"):
            return Joiner(page.removesuffix("#")).join
    return lambda _: None

"""Requests, responses and their headers, apart from any network."""

from __future__ import annotations

import re
from functools import cache

from msgspec import Struct

from skitter._model.reasons import Reason

REDIRECTS = frozenset({301, 302, 303, 307, 308})
_SECRET_HEADER = re.compile(
    rb"(?i)\n(?:set-cookie2?|authorization|[\w-]*token|authentication-info)[ \t]*:[^\n]*"
)
_VALIDATOR = re.compile(rb"(?i)\n(?:etag|last-modified)[ \t]*:[^\r\n]*")
_HIGH_BYTE = re.compile(rb"[\x80-\xff]")


class HttpRequest(Struct, gc=False):
    """One request, as the fetcher needs it."""

    url: str
    # The checked addresses. Empty when a proxy resolves the name.
    addresses: list[str]
    trusted: bool = False
    method: str = "GET"
    headers: tuple[str, ...] = ()
    body: bytes | None = None
    # Stop after this many bytes and call it whole.
    enough: int | None = None
    wants_media: bool = True
    is_page: bool = False


class Response(Struct, gc=False):
    """What came back. With a `fault`, it is not a whole answer."""

    status: int = 0
    head: bytes = b""
    body: bytes = b""
    elapsed: float = 0.0
    # Seconds from the request leaving to the end of the answer; the rest of `elapsed` went on connecting.
    latency: float = 0.0
    fault: Reason | None = None
    detail: str | None = None
    # The host's HTTP/2 is at fault, and the next try will do without it.
    needs_http1: bool = False


@cache
def _pattern(name: str) -> re.Pattern[bytes]:
    return re.compile(rb"\n%b[ \t]*:[ \t]*([^\r\n]*)" % re.escape(name.encode()), re.IGNORECASE)


def _text(value: bytes) -> str:
    try:
        return value.decode().strip()
    except UnicodeDecodeError:
        return value.decode("latin-1").strip()


def header(head: bytes, name: str) -> str:
    """The first value of a header, or ""."""
    match = _pattern(name).search(head)
    return _text(match[1]) if match else ""


def header_values(head: bytes, name: str) -> list[str]:
    return [_text(value) for value in _pattern(name).findall(head)]


def headers(head: bytes) -> dict[str, str]:
    """Every header by its lower-case name, repeats joined by commas."""
    found: dict[str, str] = {}
    for line in head.split(b"\n")[1:]:
        name, colon, value = line.partition(b":")
        if colon:
            key = _text(name).lower()
            found[key] = f"{found[key]}, {_text(value)}" if key in found else _text(value)
    return found


class Head:
    """The headers that a parser needs of every page, and the block as it may be stored."""

    __slots__ = ("coding", "content_type", "robots", "stored")

    def __init__(self, head: bytes) -> None:
        lower = head.lower()
        self.content_type = header(head, "content-type")
        self.coding = ",".join(header_values(head, "content-encoding")) if b"-encoding" in lower else ""
        self.robots = header_values(head, "x-robots-tag") if b"-robots-" in lower else []
        has_secret = b"cookie" in lower or b"token" in lower or b"auth" in lower
        self.stored = _SECRET_HEADER.sub(b"", head) if has_secret else head


def location(head: bytes) -> str:
    """The Location header. Its charset is unknowable, so its bytes are percent-encoded as they are."""
    match = _pattern("location").search(head)
    return _HIGH_BYTE.sub(lambda byte: b"%%%02X" % byte[0][0], match[1]).decode().strip() if match else ""


def is_partial(response: Response, in_doubt: bool) -> bool:
    """Whether a 206 lacks some of the file. `in_doubt` is the answer for one that does not say."""
    size, span = len(response.body), header(response.head, "content-range").lower()
    return span != f"bytes 0-{size - 1}/{size}" if span else in_doubt


def validators(head: bytes) -> tuple[str, ...]:
    """The headers that ask for a page only if it differs from the one that came with `head`."""
    pairs = (("If-None-Match", header(head, "etag")), ("If-Modified-Since", header(head, "last-modified")))
    return tuple(f"{name}: {value}" for name, value in pairs if value and value.isprintable())


def validator_lines(head: bytes) -> bytes:
    """As much of `head` as `validators` reads."""
    return b"".join(_VALIDATOR.findall(head))


def retry_after(head: bytes, now: float) -> float | None:
    """The pause that a server asks for, in seconds, or None if it names none that makes sense."""
    value = header(head, "retry-after")
    if re.fullmatch(r"[0-9]+(\.[0-9]*)?", value):
        return float(value)
    until = _moment(value)
    # A date is measured on the server's own clock, which may not agree with ours.
    return None if until is None else max(0.0, until - (_moment(header(head, "date")) or now))


def _moment(date: str) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    try:
        parts = parsedate_tz(date)
        return float(mktime_tz((*parts[:9], parts[9] or 0))) if parts else None
    except (ValueError, OverflowError):
        return None

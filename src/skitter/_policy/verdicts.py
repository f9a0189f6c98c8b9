"""Judging an answer: what a response means for its URL and its host."""

from __future__ import annotations

from enum import StrEnum, auto

from msgspec import Struct

from skitter._model import http
from skitter._model.http import Response
from skitter._model.reasons import Reason
from skitter._model.text import storable
from skitter._model.urls import resolve
from skitter._policy.walls import wall_of


class Kind(StrEnum):
    """These are also the labels of the requests in the metrics."""

    ANSWERED = auto()
    REDIRECTED = auto()
    UNCHANGED = auto()
    SKIP = auto()
    FAIL = auto()
    # The URL may be at fault, so the try counts against it.
    RETRY = auto()
    # The host is at fault, so the whole host waits and the URL keeps its tries.
    THROTTLED = auto()
    UNREACHABLE = auto()
    # A wall against bots. The URL is skipped, and the host is asked less often.
    CHALLENGED = auto()


class Verdict(Struct, frozen=True, gc=False):
    kind: Kind
    reason: Reason | None = None
    detail: str | None = None
    # Where a redirect leads, if it is to a valid URL.
    location: str | None = None
    # The seconds that the server asked us to stay away.
    retry_after: float | None = None
    # Whether a host that is down would answer so for every URL.
    suggests_outage: bool = False
    # Whether a redirect sets a cookie, which may end a loop.
    sets_cookie: bool = False


ANSWERED = Verdict(Kind.ANSWERED)

_BY_FAULT = {
    Reason.MEDIA: Kind.SKIP,
    Reason.PRIVATE_ADDRESS: Kind.SKIP,
    Reason.CONNECT: Kind.UNREACHABLE,
    Reason.PROXY: Kind.UNREACHABLE,
    Reason.TIMEOUT: Kind.RETRY,
    Reason.NETWORK: Kind.RETRY,
    Reason.TRUNCATED: Kind.RETRY,
}


def judge(
    url: str,
    response: Response,
    now: float,
    *,
    conditional: bool = False,
    keep_routes: bool = False,
    scheme_in_doubt: bool = False,
) -> Verdict:
    """With `scheme_in_doubt`, the host has only ever answered on the other scheme, so silence is no outage."""
    if response.status == 200 and not response.fault and response.head.find(b"itigated:") < 0:
        return ANSWERED
    if wall := wall_of(response):
        return Verdict(
            Kind.CHALLENGED, Reason.CHALLENGE, wall, retry_after=http.retry_after(response.head, now)
        )
    kind, fault = kind_of(response, conditional), response.fault
    if kind is Kind.ANSWERED:
        return ANSWERED
    if kind is Kind.UNCHANGED:
        return Verdict(kind)
    if kind is Kind.REDIRECTED:
        target = http.location(response.head)
        if location := target and resolve(url, target, keep_routes):
            return Verdict(
                kind, location=location, sets_cookie=bool(http.header(response.head, "set-cookie"))
            )
        return Verdict(kind, Reason.BAD_REDIRECT, storable(target[:200]) or "no Location header")
    if kind is Kind.THROTTLED:
        return Verdict(kind, Reason.HTTP_STATUS, retry_after=http.retry_after(response.head, now))
    if fault is Reason.CONNECT and scheme_in_doubt and not response.status:
        kind = Kind.RETRY
    outage = fault in (Reason.TIMEOUT, Reason.NETWORK) or response.status in (502, 503, 504)
    detail = response.detail and storable(response.detail)
    return Verdict(kind, fault or Reason.HTTP_STATUS, detail, suggests_outage=outage)


def kind_of(response: Response, conditional: bool = False) -> Kind:
    if response.fault:
        return _BY_FAULT.get(response.fault, Kind.FAIL)
    status = response.status
    if 200 <= status < 300:
        return Kind.ANSWERED
    if status in http.REDIRECTS:
        return Kind.REDIRECTED
    if status == 304 and conditional:
        return Kind.UNCHANGED
    if status == 429 or (status == 503 and http.header(response.head, "retry-after")):
        return Kind.THROTTLED
    if status in (408, 425) or (500 <= status < 600 and status not in (501, 505)):
        return Kind.RETRY
    return Kind.FAIL

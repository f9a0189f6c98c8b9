"""What an answer to a request for robots.txt means, by RFC 9309."""

from __future__ import annotations

from typing import NamedTuple

from skitter._model import http
from skitter._model.http import Response
from skitter._model.reasons import PageError, Reason, Refusal
from skitter._model.urls import resolve
from skitter._policy import robots
from skitter._policy.host import LASTING
from skitter._policy.walls import wall_of


class RobotsRedirect(NamedTuple):
    location: str


class RobotsUnavailable(NamedTuple):
    cause: Refusal
    retry_after: float | None = None


def judge_robots(
    first: str, url: str, hops: int, response: Response, now: float
) -> str | RobotsRedirect | RobotsUnavailable:
    """The text, or "" where everything is allowed. `url` answered, `hops` redirects after `first`."""
    fault, status = response.fault, response.status
    if fault and not hops and (fault in LASTING or fault in (Reason.CONNECT, Reason.PROXY)):
        return RobotsUnavailable(Refusal(fault, response.detail or fault.meaning))
    if fault in (Reason.PRIVATE_ADDRESS, Reason.BAD_URL, Reason.DNS):
        return ""
    if fault is Reason.TIMEOUT and not (hops or status):
        return RobotsUnavailable(Refusal(fault, f"{first}: {response.detail or fault}"))
    if fault:
        return _unavailable(f"{first}: {response.detail or fault}")
    if status == 429 or status >= 500:
        detail, retry_after = f"{first} answers {status}", http.retry_after(response.head, now)
        if wall := wall_of(response):
            cause = Refusal(Reason.CHALLENGE, f"{detail} with a wall against bots ({wall})")
            return RobotsUnavailable(cause, retry_after)
        return _unavailable(detail, retry_after)
    if 200 <= status < 300:
        try:
            return robots.robots_text(_decoded(response))
        except PageError as error:
            return _unavailable(f"{first}: {error}")
    may_follow = status in http.REDIRECTS and hops < robots.MOST_REDIRECTS
    location = resolve(url, http.location(response.head)) if may_follow else None
    return RobotsRedirect(location) if location else ""


def _unavailable(detail: str, retry_after: float | None = None) -> RobotsUnavailable:
    return RobotsUnavailable(Refusal(Reason.ROBOTS_UNAVAILABLE, detail), retry_after)


def _decoded(response: Response) -> bytes:
    """As much as unpacks, up to the limit. A file of which nothing does is not one that allows everything."""
    from skitter._model.codings import Decoder

    body = bytearray()
    try:
        for chunk in Decoder(http.header(response.head, "content-encoding")).feed(response.body, last=True):
            body += chunk
            if len(body) >= robots.LARGEST_FILE:
                break
    except PageError:
        if not body:
            raise
    return bytes(body)

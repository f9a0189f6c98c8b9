"""Following a subrequest's redirects, each hop in its host's turn."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from skitter._model import http
from skitter._model.http import HttpRequest, Response
from skitter._model.urls import origin_of, resolve


class Landing(NamedTuple):
    """Where a request's redirects end, in an answer or a fault."""

    url: str
    response: Response
    hops: int
    sets_cookie: bool


async def follow(
    request: HttpRequest, ask: Callable[[HttpRequest], Awaitable[Response]], most_requests: int
) -> Landing | None:
    """None if they do not end."""
    sets_cookie = False
    for hops in range(most_requests):
        response = await ask(request)
        sets_cookie = sets_cookie or bool(http.header(response.head, "set-cookie"))
        is_redirect = response.status in http.REDIRECTS and not response.fault
        target = is_redirect and resolve(request.url, http.location(response.head))
        if not target:
            return Landing(request.url, response, hops, sets_cookie)
        # A password goes on only within its origin.
        if response.status in (307, 308) and request.body and origin_of(target) == origin_of(request.url):
            request = HttpRequest(target, [], False, "POST", request.headers, request.body, request.enough)
        else:
            request = HttpRequest(target, [], enough=request.enough)
    return None

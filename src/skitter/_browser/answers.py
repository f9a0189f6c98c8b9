"""A response as the browser is given it."""

from __future__ import annotations

import re
from typing import NamedTuple

from skitter._model import http
from skitter._model.codings import decode_body
from skitter._model.http import Response
from skitter._model.reasons import PageError, Reason

# Headers that Skitter has acted on already, or that would make Chromium act by itself.
_WITHHELD = re.compile(
    r"content-(?:encoding|length|disposition)|transfer-encoding|connection|set-cookie|refresh|link|alt-svc"
    r"|location|clear-site-data|strict-transport-security|report-to|nel|cross-origin-opener-policy"
)
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SHOWN = re.compile(r"(?i)\s*(?:$|text/(?:html|plain|xml)|application/(?:xhtml\+xml|xml|json))")
ALLOW_ORIGIN = "access-control-allow-origin"


class Answer(NamedTuple):
    """At the end of its redirects, and decoded."""

    status: int
    headers: dict[str, str]
    body: bytes


def answer_of(status: int, head: bytes, body: bytes, limit: int) -> Answer:
    headers = {
        name: value
        for name, value in http.headers(head).items()
        if _TOKEN.fullmatch(name) and value.isprintable() and not _WITHHELD.fullmatch(name)
    }
    # Playwright would fill in a missing one, and so let any page read any origin.
    headers.setdefault(ALLOW_ORIGIN, "https://nobody.invalid")
    return Answer(status, headers, decode_body(body, http.Head(head).coding, limit))


def document_of(response: Response, limit: int) -> Answer:
    if response.fault or not 200 <= response.status < 300:
        raise PageError(response.fault or Reason.HTTP_STATUS, response.detail or "")
    answer = answer_of(response.status, response.head, response.body, limit)
    if not _SHOWN.match(media_type := answer.headers.get("content-type", "")):
        raise PageError(Reason.RENDER, f"it is {media_type[:100]}, not a page")
    return answer

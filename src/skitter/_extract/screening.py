"""Telling a page from a wall, a sign-in form or a "not found" page that stands in its place.

Every HTML page passes here, so each test starts with something that nearly all pages fail at once.
"""

from __future__ import annotations

import re

from skitter._extract.charsets import UTF8, decode_text
from skitter._model.reasons import PageError, Reason
from skitter._model.records import Document, Job, Signs
from skitter._policy import walls
from skitter._policy.markup import LARGEST, split, title_in
from skitter._policy.not_found import may_say_not_found, says_not_found, words_of
from skitter._policy.sign_ins import password_field

# A page of so few bytes, or with so few characters of main content, is searched whole for "not found".
_TINY_BODY = 1500
_SHORT_TEXT = 500
_LARGEST_FORM = 64 * 1024
_LONGEST_HEADING = 400
# How far after the <h1>, which may be the site's name, an <h2> may be the page's heading.
_NEAR = 8 * 1024
_password_type = re.compile(rb"""=\s*["']?[Pp]assword\b""").search
_without_tags = re.compile(rb"<[^>]*+>?|&(?:nbsp|[lg]t|amp);").sub


def refuse_wall(job: Job, body: bytes, title: str | None, links: int) -> None:
    """`links` counts the page's distinct links."""
    if links <= walls.MOST_LINKS and (wall := walls.wall_in(body, title, job.status)):
        raise PageError(Reason.CHALLENGE, wall)


def signs_of(
    job: Job, body: bytes, document: Document, text: str | None, may_ask_password: bool = True
) -> Signs | None:
    """`text` is the main content, if the crawl extracts it."""
    size = len(body)
    if size > LARGEST:
        return None
    body = _in_utf8(body, document.charset)
    headings = _heading_markup(body)
    may_say_so = may_say_not_found(f"{document.title} ".encode() + headings)
    if may_say_so and says_not_found(f"{document.title} | {_text_of(headings)}", job.url):
        return _described(body, headline_says_so=True)
    may_ask_password = may_ask_password and size <= _LARGEST_FORM and _may_ask_password(body)
    if may_ask_password and (name := password_field(body)) is not None:
        return Signs(name)
    if size <= _TINY_BODY:
        text = split(body).text
    return _described(body) if text and len(text) <= _SHORT_TEXT and says_not_found(text) else None


def not_found_page(url: str, body: bytes, charset: str | None) -> Signs | None:
    """The answer to a made-up path, if it says "not found". Some sites make up a page for any path."""
    body = _in_utf8(body, charset)
    says_so = says_not_found(f"{title_in(body)} | {_headings(body)}", url) or says_not_found(split(body).text)
    return _described(body) if says_so else None


def _described(body: bytes, headline_says_so: bool = False) -> Signs:
    """What is compared between a suspect page and the answer to a made-up path."""
    return Signs(
        None, headline_says_so, words_of(f"{title_in(body)} {_headings(body)}"), words_of(split(body).text)
    )


def _in_utf8(body: bytes, charset: str | None) -> bytes:
    return body if charset == UTF8 or body.isascii() else decode_text(body, charset).encode(errors="replace")


def _may_ask_password(body: bytes) -> bool:
    return body.find(b"assword") >= 0 and _password_type(body) is not None


def _heading_markup(body: bytes) -> bytes:
    first = body.find(b"<h1")
    second = body.find(b"<h2", first + 1, first + _NEAR)
    markup = b"" if first < 0 else body[first : first + _LONGEST_HEADING].partition(b"</h")[0]
    return (
        markup
        if second < 0
        else markup + b" " + body[second : second + _LONGEST_HEADING].partition(b"</h")[0]
    )


def _headings(body: bytes) -> str:
    return _text_of(_heading_markup(body))


def _text_of(markup: bytes) -> str:
    inner = _without_tags(b" ", markup)
    return split(inner).text if inner.find(b"&") >= 0 else inner.decode(errors="replace")

"""Telling a page from a wall, a sign-in form or a "not found" page that stands in its place.

Every HTML page passes here, so each test starts with something that nearly all pages fail at once.
"""

from __future__ import annotations

from skitter._extract.charsets import UTF8, decode_text
from skitter._model.compiled import is_compiled
from skitter._model.patterns import compiled
from skitter._model.reasons import PageError, Reason
from skitter._model.records import Document, Job, Signs
from skitter._policy.markup import (
    LARGEST,
    MOST_CODE,
    attributes_of,
    lowered,
    own_part,
    split,
    title_in,
    without_links,
)
from skitter._policy.not_found import (
    LONGEST_HEADING,
    NEAR,
    notices_in,
    says_not_found,
    words_of,
)
from skitter._policy.password_forms import password_form
from skitter._policy.walls import MOST_LINKS, wall_in

if is_compiled():
    from skitter._extract.quick_screening import may_be_wall, may_say_so, short_text
else:
    from skitter._policy.markup import short_text  # type: ignore[assignment]
    from skitter._policy.not_found import may_say_so
    from skitter._policy.walls import may_be_wall

# Characters of text, which include those of a footer that is not marked as one.
_LONGEST_NOTICE = 1000
_PASSWORD_TYPE = rb"""=\s*["']?(?:[Pp]assword|PASSWORD)\b"""
_TAG_OR_SIGN = rb"<[^>]*+>?|&(?:nbsp|[lg]t|amp);"
_META_CHARSET = rb"""(?i)<meta\s[^<>]{0,200}?charset\s*=\s*["']?([\w-]{1,40})"""
_PICTURE = r"<(?:img|video|audio|source|iframe|embed)\b[^>]*+"


def refuse_wall(job: Job, body: bytes, document: Document, links: int) -> None:
    """`links` counts the page's distinct links."""
    if len(body) > LARGEST or short_text(body) is None or (job.status < 400 and not may_be_wall(body, links)):
        return
    if job.status < 400 and links > MOST_LINKS and _quotes_code(body):
        return
    if wall := wall_in(_in_utf8(body, document.charset), document.title, job.status, links):
        raise PageError(Reason.CHALLENGE, wall)


def signs_of(job: Job, body: bytes, document: Document, may_ask_password: bool = True) -> Signs | None:
    if len(body) > LARGEST:
        return None
    body = _in_utf8(body, document.charset)
    headings = _heading_markup(body)
    title = (document.title or "").replace("<", " ")
    if may_say_so(f"{title} ".encode() + headings) and says_not_found(
        f"{title} | {_text_of(headings)}", job.url
    ):
        return _described(job.url, body, headline_says_so=True)
    if (text := short_text(body)) is None:
        return None
    if may_ask_password and _may_ask_password(body) and (form := password_form(body)):
        return Signs(form)
    says_so = may_say_so(text) and says_not_found(_text_of(text), job.url)
    return _described(job.url, body) if says_so and _is_notice(job.url, body) else None


def signs_of_text(job: Job, body: bytes, document: Document) -> Signs | None:
    """Of plain text, in which some servers give their notice."""
    return signs_of(job, body, document, may_ask_password=False) if len(body) <= _LONGEST_NOTICE else None


def not_found_page(url: str, body: bytes, label: str | None) -> Signs | None:
    """The answer to a made-up path, if it says "not found". Some sites make up a page for any path.

    `label` is the charset in its header. No tree is built, since this runs in the engine's process.
    """
    if not label and (declared := compiled(_META_CHARSET).search(body, 0, NEAR)):
        label = declared[1].decode()
    signs = _described(url, body if body.isascii() else decode_text(body, label).encode(errors="replace"))
    return signs if signs.notices else None


def _is_notice(url: str, body: bytes) -> bool:
    """Whether it is the page itself that says "not found", and little else."""
    if _quotes_code(body):
        return False
    text = _own_text(body)
    return len(text) <= _LONGEST_NOTICE and says_not_found(text, url)


def _quotes_code(body: bytes) -> bool:
    return body.count(b"<code") > MOST_CODE


def _own_text(body: bytes) -> str:
    return split(without_links(own_part(lowered(body)))).text


def _described(url: str, body: bytes, headline_says_so: bool = False) -> Signs:
    """What is compared between a suspect page and the answer to a made-up path."""
    code, text = split(body)
    sources = (attributes_of(tag).get("src", "") for tag in compiled(_PICTURE).findall(code))
    return Signs(
        headline_says_so=headline_says_so,
        headline=words_of(f"{title_in(body)} {_text_of(_heading_markup(body))}"),
        words=words_of(text),
        own_words=words_of(_own_text(body)),
        notices=notices_in(text, url),
        pictures=[source.partition("?")[0] for source in sources],
    )


def _in_utf8(body: bytes, charset: str | None) -> bytes:
    return body if charset == UTF8 or body.isascii() else decode_text(body, charset).encode(errors="replace")


def _may_ask_password(body: bytes) -> bool:
    return (b"assword" in body or b"ASSWORD" in body) and compiled(_PASSWORD_TYPE).search(body) is not None


def _heading_markup(body: bytes) -> bytes:
    first = body.find(b"<h1")
    starts = first, *(body.find(tag, first + 1, first + NEAR) for tag in (b"<h1", b"<h2"))
    return b" ".join(body[at : at + LONGEST_HEADING].partition(b"</h")[0] for at in starts if at >= 0)


def _text_of(markup: bytes) -> str:
    inner = compiled(_TAG_OR_SIGN).sub(b" ", markup)
    return split(inner).text if inner.find(b"&") >= 0 else inner.decode(errors="replace")

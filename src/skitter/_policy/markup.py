"""Rough readings of HTML, in linear time and with no tree."""

from __future__ import annotations

import re
from contextlib import suppress
from html import unescape
from typing import NamedTuple

from skitter._model.codings import decode_body
from skitter._model.http import Response, header_values
from skitter._model.patterns import compiled
from skitter._model.reasons import PageError

# Of a page that is screened. What stands in for a page is smaller, and has no more characters of text.
LARGEST = 512 * 1024
MOST_TEXT = 2500
# A notice may quote a path or an id as <code>. A manual that tells when something "does not exist" quotes more.
MOST_CODE = 2
# No notice to the visitor stands in these.
PASSED_OVER = tuple(b"a script style svg nav footer aside select textarea template noscript".split())

_MARKUP = (
    r"(?s)<!--.*?(?:-->|\Z)|(<script\b.*?(?:</script\s*>|\Z)|<style\b.*?(?:</style\s*>|\Z)|<[a-z/!?][^>]*+>?)"
)
_NEXT_TEXT = (
    rb"(?is)(?:[\0- ]+|<!--.*?(?:-->|\Z)|<(%b)[\0- />][^<]*(?:<(?!/\1[\0- />])[^<]*)*|<[^>]*>?)*([^<]*)"
    % b"|".join(PASSED_OVER)
)
_UNCOUNTED = bytes([*range(33), *range(0x80, 0xC0)])
_TAG = r"(?s)<!--.*?(?:-->|\Z)|<(script|style|title)\b.*?(?:</\1\s*>|\Z)|<(/?)([a-z][\w-]*+)([^>]*+)>?"
_ATTRIBUTE = r"""\s([^\s=>]++)\s*+=\s*+(?:"([^"]*+)|'([^']*+)|([^\s>]*+))"""
_AROUND_TAGS = frozenset({"nav", "footer", "aside", "dialog", "template"})
_BLOCKS = frozenset({"div", "section", "header", "ul", "table", "td", "form", "p"})
_AROUND_NAME = r"""(?x) (?:(?:site|main|global|top|primary)[-_]?)?(?:header|footer|nav(?:bar|igation)?|menu|sidebar)
    | page[-_]?footer | masthead | contentinfo | complementary | modal | dialog | cookie[\w-]*"""


class Split(NamedTuple):
    """Both in lower case. `code` is the tags, scripts and styles."""

    code: str
    text: str


def lowered(body: bytes) -> str:
    """Only ASCII, which is all that markup needs, and several times as fast."""
    return body[:LARGEST].lower().decode(errors="replace")


def split(body: bytes | str) -> Split:
    """A `str` is markup that has been `lowered`."""
    parts = compiled(_MARKUP).split(body if isinstance(body, str) else lowered(body))
    text = " ".join(parts[::2])
    # A number of thousands of digits is an error to `unescape`.
    with suppress(ValueError):
        text = unescape(text)
    return Split("".join(filter(None, parts[1::2])), " ".join(text.lower().split()))


def short_text(body: bytes) -> bytes | None:
    """The text outside `PASSED_OVER`, as it is written, or None as soon as there is too much of it."""
    pieces, size = [], 0
    for found in compiled(_NEXT_TEXT).finditer(body):
        if piece := found[2]:
            pieces.append(piece)
            size += len(piece.translate(None, _UNCOUNTED))
            if size > MOST_TEXT:
                return None
    return b" ".join(pieces)


def own_part(markup: str) -> str:
    """Of `lowered` markup, what is left without scripts and what is marked as the site's menus, margins and pop-ups."""
    if main := compiled(r"<main[\s>]").search(markup):
        markup = markup[main.start() :].partition("</main")[0]
    kept, start = [], 0
    around, depth = "", 0
    for tag in compiled(_TAG).finditer(markup):
        _, closes, name, attributes = tag.groups()
        if depth:
            depth += (name == around) * (-1 if closes else 1)
            start = start if depth else tag.end()
        elif not name:
            kept.append(markup[start : tag.start()])
            start = tag.end()
        elif not closes and _is_around(name, attributes, bool(main)):
            kept.append(markup[start : tag.start()])
            around, depth, start = name, 1, tag.start()
    # An element that is never closed is kept.
    return " ".join([*kept, markup[start:]])


def _is_around(name: str, written: str, is_in_main: bool) -> bool:
    if name in _AROUND_TAGS or (name == "header" and not is_in_main and "page-" not in written):
        return True
    if name not in _BLOCKS or not compiled(f"{_AROUND_NAME}|hidden|none").search(written):
        return False
    attributes = attributes_of(written)
    names = " ".join(attributes.get(key, "") for key in ("id", "class", "role")).split()
    is_hidden = "display:none" in attributes.get("style", "").replace(" ", "") or (
        "hidden" in attributes or "hidden" in compiled(_ATTRIBUTE).sub("", written).split()
    )
    return is_hidden or any(map(compiled(_AROUND_NAME).fullmatch, names))


def attributes_of(tag: str) -> dict[str, str]:
    """Those that have a value, as it is written."""
    return {name: "".join(value) for name, *value in reversed(compiled(_ATTRIBUTE).findall(tag))}


def without_links(markup: str) -> str:
    return re.sub(r"(?s)<a\s.*?(?:</a\s*>|(?=<a\s)|\Z)", " ", markup)


def title_in(body: bytes) -> str:
    """Roughly, for a page that no parser has seen."""
    return split(
        body[:LARGEST].lower().partition(b"<title")[2].partition(b">")[2].partition(b"</title")[0]
    ).text


def body_of(response: Response) -> bytes:
    """With its codings undone, or nothing if it is damaged or too large to matter."""
    try:
        return decode_body(response.body, ",".join(header_values(response.head, "content-encoding")), LARGEST)
    except PageError:
        return b""

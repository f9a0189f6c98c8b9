"""Undoing the Markdown writer's escapes into HTML."""

from __future__ import annotations

import re

from turbohtml import Element

_SPACE = "&#160;"
_EMPHASIS_TAG = re.compile(r"<(?<!\\<)/?(strong|em|del|s)>")
_LONE_BREAK = re.compile(r"(\n[ >]*)\\(?=\n)")


def tidy(markdown: str, root: Element) -> str:
    """A sign that the text of `root` holds too may be in code, and is left."""
    if (spaces := _places(markdown, _SPACE)) and _SPACE not in root.text:
        markdown = _unescape_spaces(markdown, spaces)
    has_tags = any([_EMPHASIS_TAG.match(markdown, at) for at in _places(markdown, "</")])  # noqa: C419
    if has_tags and not _EMPHASIS_TAG.search(root.text):
        markdown = _EMPHASIS_TAG.sub(lambda tag: "~~" if tag[1] in ("del", "s") else "", markdown)
    if _places(markdown, "\\\n") and "\\" not in root.text:
        markdown = _LONE_BREAK.sub(r"\1", f"\n{markdown}")
    return markdown.strip("\n")


def _places(text: str, sign: str) -> list[int]:
    """Searching for one character is many times quicker than for several."""
    places = []
    first: str = sign[:1]
    at = text.find(first)
    while at >= 0:
        if text.startswith(sign, at):
            places.append(at)
        at = text.find(first, at + 1)
    return places


def _unescape_spaces(markdown: str, places: list[int]) -> str:
    pieces: list[str] = []
    done = 0
    for at in places:
        before: str = markdown[done:at]
        done = at + len(_SPACE)
        is_paragraph = before.endswith("\n\n") and markdown[done : done + 2] in ("", "\n\n")
        pieces.append(before[:-2] if is_paragraph else before + "\xa0")
    return "".join(pieces) + markdown[done:]

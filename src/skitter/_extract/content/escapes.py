"""Undoing the Markdown writer's escapes into HTML."""

from __future__ import annotations

import re

from turbohtml import Element

_SPACE = "&#160;"
_LONGEST_LINE = 2000
_EMPHASIS_TAG = re.compile(r"<(?<!\\<)/?(strong|em|del|s)>")
_CLOSING_TAG = re.compile(r"</(?:strong|em|del|s)>")
_FENCE_OR_GAP = re.compile(r"(?ms)^([-+*\d.)> ]*+(`{3,}+)[^`\n]*\n.*?(?:^[> ]*+\2|\Z))|(\n\n)\n+")
_LONE_BREAK = re.compile(r"(\n[ >]*)\\(?=\n)")


def tidy(markdown: str, root: Element, verbatim: list[Element]) -> str:
    """A sign that the text of `root` holds too may be in code, and is left. `verbatim` are its blocks of code."""
    if (spaces := _places(markdown, _SPACE)) and not _is_literal(markdown, spaces, root, verbatim):
        markdown = _unescape_spaces(markdown, spaces)
    if "<" in markdown and _CLOSING_TAG.search(markdown) and not _EMPHASIS_TAG.search(root.text):
        markdown = _EMPHASIS_TAG.sub(lambda tag: "~~" if tag[1] in ("del", "s") else "", markdown)
    if _places(markdown, "\\\n") and "\\" not in root.text:
        markdown = _LONE_BREAK.sub(r"\1", f"\n{markdown}")
    return markdown.strip("\n")


def close_gaps(markdown: str) -> str:
    """With converters, the writer gives each empty inline element between blocks a blank paragraph."""
    return _FENCE_OR_GAP.sub(r"\1\3", markdown) if "\n\n\n" in markdown else markdown


def _is_literal(markdown: str, spaces: list[int], root: Element, verbatim: list[Element]) -> bool:
    """The whole text is slow to get. Outside `verbatim`, a literal is in backticks or escaped."""
    for at in spaces:
        start = max(at - _LONGEST_LINE, 0)
        line = markdown[markdown.rfind("\n", start, at) + 1 or start : at]
        is_unsure = len(line) == _LONGEST_LINE or "``" in line or "\\`" in line
        if is_unsure or line.count("`") % 2 or line.endswith("\\"):
            return _SPACE in root.text
    return any(_SPACE in block.text for block in verbatim)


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

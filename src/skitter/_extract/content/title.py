"""Finding the block that heads a page's content."""

from __future__ import annotations

import re
from itertools import islice

from skitter._extract.content.blocks import Layout
from skitter._extract.content.parts import H1, H3

_NOT_LETTERS = re.compile(r"\W+")
_HOME_LINK = 'a:is([href="/"],[rel~=home])'


def find_title(layout: Layout, page_title: str) -> int:
    """The index of the block that <title> repeats, or else of the first <h1> that is not the site's name, or -1."""
    opening = ord(page_title.lstrip()[:1] or " ")
    page_title = _letters(page_title)
    candidates = (
        (at, block)
        for at, block in enumerate(layout.blocks)
        if block.ink and (block.holder.part >= H3 or (block.opening == opening and not block.linked))
    )
    best, best_score = -1, 0.0
    for at, block in islice(candidates, 60):
        part, heading = block.holder.part, block.holder.element
        text = _letters(layout.text_of(block))
        repeated = len(text) / len(page_title) if text and text in page_title else 0
        if not ((part == H1 and text) or repeated > 0.4):
            continue
        in_main = heading.closest("main,[role=main]") is not None
        if heading.closest("nav,footer,aside,dialog,[role=navigation]"):
            continue
        if not in_main and block.linked and heading.select_one(_HOME_LINK):
            continue
        score = repeated + 0.3 * (part == H1) + 0.5 * in_main - 0.35 * (part < H3)
        if score > best_score:
            best, best_score = at, score
    return best


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text.strip()[:300]).lower()

"""Finding the block that heads a page's content."""

from __future__ import annotations

import re

from skitter._extract.content.blocks import Layout
from skitter._extract.content.parts import H1, H3

_NOT_LETTERS = re.compile(r"\W+")
_HOME_LINK = 'a:is([href="/"],[rel~=home])'
# The share of <title> that any other block than an <h1> must repeat.
_REPEATED = 0.4


def find_title(layout: Layout, page_title: str) -> int:
    """The index of the block that <title> repeats, or else of the first <h1> that is not the site's name, or -1."""
    opening = ord(page_title.lstrip()[:1] or " ")
    letters = _letters(page_title)
    best, best_score = -1, 0.0
    # Ink counts signs too, and thrice for Chinese.
    for at in layout.title_candidates(
        opening, int(len(letters) * _REPEATED), 2 * len(page_title.encode(errors="replace"))
    )[:60]:
        block = layout.blocks[at]
        part, heading = block.holder.part, block.holder.element
        text = _letters(layout.text_of(block))
        repeated = len(text) / len(letters) if text and text in letters else 0
        if not ((part == H1 and text) or repeated > _REPEATED):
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

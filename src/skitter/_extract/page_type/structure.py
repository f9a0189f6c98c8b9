"""Counts of what a page is built from, outside its menus and footer."""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING

from turbohtml import Element, Text

if TYPE_CHECKING:
    from turbohtml import Document

_MOST_ELEMENTS = 10_000
_DEEPEST = 100
_UNSEEN = frozenset({"script", "style", "svg", "template", "nav", "footer", "select", "dialog"})
_COUNTED = frozenset(
    {"pre", "code", "table", "tr", "dt", "time", "article", "h1", "h2", "h3", "img", "form", "button", "blockquote",
     "section", "input", "li", "figure", "textarea", "select"}
)  # fmt: skip
_HEADINGS = frozenset({"h2", "h3", "h4"})
_CURRENCY = r"[$€£¥₹₽₩₺￥円元원]|\b(?:USD|EUR|GBP|CHF|kr|zł|Kč|руб)"
_PRICE = re.compile(rf"(?:{_CURRENCY})\s?\d|\d\s?(?:{_CURRENCY})|^(?:{_CURRENCY})$")
_DATE_OR_TIME = re.compile(r"\b(?:19|20)\d\d\b|\d:\d\d")
_SHORT_LINE = 40
_SHORTEST_PROSE = 80
_PARAGRAPH = 200
# Fewer like siblings are a layout, not a list.
_FEWEST_REPEATS = 4


class Size:
    """What an element holds. Text is in bytes of UTF-8, which say about as much in any script."""

    __slots__ = ("dates", "images", "linked", "prices", "text")

    def __init__(self) -> None:
        self.text = self.linked = self.images = self.prices = self.dates = 0

    def add(self, other: Size) -> None:
        self.text += other.text
        self.linked += other.linked
        self.images += other.images
        self.prices += other.prices
        self.dates += other.dates


class Structure:
    def __init__(self, tree: Document) -> None:
        self.counts: Counter[str] = Counter()
        # How many elements have each value of `class`.
        self.classes: Counter[str] = Counter()
        self._left = _MOST_ELEMENTS
        # The text in paragraphs: all, and the most under one parent. Then the text of the largest list.
        self._prose = self._most_prose = self._most_repeated = 0
        self._largest_article = 0
        body = tree.select_one("body")
        size = Size() if body is None else self._measure(body, 0)
        counts = self.counts
        counts["text"] = size.text // _PARAGRAPH
        counts["prose"] = self._prose // _PARAGRAPH
        counts["prose.together"] = self._most_prose // _PARAGRAPH
        counts["prices"], counts["dates"] = size.prices, size.dates
        counts["article.h1"] = tree.select_one("article h1") is not None
        shares = {
            "linked": size.linked,
            "prose": self._prose,
            "prose.together": self._most_prose,
            "repeated": self._most_repeated,
            "article": self._largest_article,
        }
        # A share of a few lines says little, so it is made to look small.
        text = size.text + 2 * _PARAGRAPH
        for name, part in shares.items():
            counts.update(f"{name}.tenths{tenth}" for tenth in range(1, 10 * part // text + 1))

    def _measure(self, element: Element, depth: int) -> Size:
        size, counts = Size(), self.counts
        siblings: dict[tuple[str, str], list[Size]] = {}
        prose = 0
        for child in element.children:
            if isinstance(child, Text):
                if text := child.data.strip():
                    size.text += len(text.encode(errors="replace"))
                    if len(text) <= _SHORT_LINE:
                        size.prices += bool(_PRICE.search(text))
                        size.dates += bool(_DATE_OR_TIME.search(text))
            elif isinstance(child, Element) and self._left and depth < _DEEPEST:
                self._left -= 1
                if (tag := child.tag) in _COUNTED:
                    counts[tag] += 1
                if tag in _UNSEEN:
                    continue
                if names := child.attr("class") or "":
                    self.classes[names] += 1
                inner = self._measure(child, depth + 1)
                if tag == "a":
                    inner.linked = inner.text
                elif tag == "img":
                    inner.images = 1
                elif tag == "p" and inner.text - inner.linked >= _SHORTEST_PROSE:
                    prose += inner.text
                elif tag == "article":
                    self._largest_article = max(self._largest_article, inner.text)
                elif tag in _HEADINGS:
                    counts["heading.linked"] += 2 * inner.linked > inner.text or element.tag == "a"
                    counts["heading.id"] += bool(child.attr("id"))
                size.add(inner)
                if inner.text and tag != "p":
                    siblings.setdefault((tag, names.partition(" ")[0]), []).append(inner)
        self._prose += prose
        self._most_prose = max(self._most_prose, prose)
        for alike in siblings.values():
            if len(alike) >= _FEWEST_REPEATS:
                self._count_repeats(alike)
        return size

    def _count_repeats(self, alike: list[Size]) -> None:
        cards = [size for size in alike if size.linked and size.text >= _SHORT_LINE]
        kinds = {
            "repeats.linked": len(cards),
            "repeats.pictured": sum(size.images > 0 for size in cards),
            "repeats.priced": sum(size.prices > 0 for size in alike),
            "repeats.dated": sum(size.dates > 0 for size in cards),
            "repeats.posts": sum(size.dates > 0 and size.text > 4 * size.linked for size in cards),
        }
        for kind, count in kinds.items():
            self.counts[kind] = max(self.counts[kind], count)
        if 4 * len(cards) >= 3 * len(alike):
            self._most_repeated = max(self._most_repeated, sum(size.text for size in cards))

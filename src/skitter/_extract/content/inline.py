"""Links, images and labels, made ready for the Markdown writer. Compiled, as it visits every link."""

from __future__ import annotations

from collections.abc import Callable

from turbohtml import Element, Text

from skitter._extract.content.addresses import LONGEST, MASK, plain_joiner, resolve
from skitter._extract.content.media import choose_source

_PERMALINK_MARKS = frozenset({"", "#", "¶", "§", "🔗", "\u200b"})
_LABELS = frozenset({"a", "span", "label", "time", "strong", "ins"})
_LEFT_LABELS = frozenset({"a", "span", "label", "time", "strong", "b", "del", "s"})
_attr = Element.attr  # Quicker to call than the bound method.
INLINE_TAGS = frozenset({"img", *_LABELS})


def prepare_inline(elements: list[Element], base_url: str) -> list[Element]:
    """Works on those of `elements` that have one of `INLINE_TAGS`, and returns the others."""
    links: list[Element] = []
    others: list[Element] = []
    labels: frozenset[str] = _LABELS
    join = plain_joiner(base_url)
    for element in elements:
        tag: str = element.tag
        if tag in labels:
            left = element.previous_sibling
            if type(left) is Element and _needs_space(left, element):
                element.insert_before(Text(" "))
            if tag == "a":
                links.append(element)
        elif tag == "img":
            _resolve_image(element, base_url, join)
        else:
            others.append(element)
    for link in links:
        href: str | None = _attr(link, "href")
        if href is None:
            link.tag = "span"
            continue
        text: str = link.text
        if len(text.strip()) < 2 and _drop_permalink(link, href, text):
            continue
        url = join(href) if len(href) <= LONGEST and MASK not in href else None
        if url := url or resolve(base_url, href):
            attributes = link.attrs
            attributes["href"] = url
            if "title" in attributes:
                del attributes["title"]
        else:
            link.tag = "span"
    return others


def _needs_space(left: Element, right: Element) -> bool:
    """Whether they are two words that only a style sheet keeps apart."""
    tag: str = left.tag
    if tag not in _LEFT_LABELS:
        return False
    end: str = left.text[-2:]
    last: str = end[-1:]
    if not last.isalnum():
        return False
    first: str = next(right.strings, "")[:1]
    if tag == "a" and right.tag == "a":
        return first.isalnum()
    if len(end) < 2 or not first:
        return False
    return "A" <= first <= "Z" or first in "$€£¥" or ("a" <= last <= "z" and first.isdecimal())


def _resolve_image(image: Element, base_url: str, join: Callable[[str], str | None]) -> None:
    choose_source(image)
    source = image.attr("src")
    url = (join(source) or resolve(base_url, source)) if source and len(source) <= LONGEST else None
    if url and image.attr("width") not in ("0", "1"):
        image.attrs["src"] = url
        image.attrs.pop("title", None)
    else:
        image.extract()


def _drop_permalink(link: Element, href: str, text: str) -> bool:
    label = text.strip()
    if label not in _PERMALINK_MARKS or (label and "#" not in href) or link.find("img"):
        return False
    link.tag = "span"
    link.text = " " if text.isspace() else ""
    return True

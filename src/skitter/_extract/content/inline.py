"""Links, images and labels, made ready for the Markdown writer."""

from __future__ import annotations

import re

from turbohtml import Element, Text

from skitter._extract.content.addresses import Addresses
from skitter._extract.content.nodes import HEADINGS

_PERMALINK_MARKS = frozenset({"", "#", "¶", "§", "🔗", "\u200b"})
_LEFT_LABELS = frozenset({"a", "span", "label", "time", "strong", "b", "del", "s"})
_LINK_SEAM = re.compile(r".?\w\|\w")
_LABEL_SEAM = re.compile(r".\w\|[A-Z$€£¥]|.[a-z]\|\d")


def separate_label(right: Element) -> None:
    """Put a space between neighbours that only a style sheet keeps apart."""
    left = right.previous_sibling
    if type(left) is Element and left.tag in _LEFT_LABELS:
        seam = f"{left.text[-2:]}|{next(right.strings, '')[:1]}"
        if (_LINK_SEAM if left.tag == right.tag == "a" else _LABEL_SEAM).fullmatch(seam):
            right.insert_before(Text(" "))


def resolve_image(image: Element, addresses: Addresses) -> None:
    source = image.attr("src")
    url = addresses.resolve(source) if source else None
    if url and image.attr("width") not in ("0", "1"):
        image.attrs["src"] = url
        image.attrs.pop("title", None)
    else:
        image.extract()


def resolve_link(link: Element, addresses: Addresses) -> None:
    href = link.attr("href")
    if href is None:
        link.tag = "span"
        return
    text: str = link.text
    label: str = text.strip()
    if len(label) < 2 and label in _PERMALINK_MARKS and (not label or "#" in href) and not _has_image(link):
        link.tag = "span"
        link.text = " " if text.isspace() else ""
    elif url := addresses.resolve(href):
        attributes = link.attrs
        attributes["href"] = url
        if "title" in attributes:
            del attributes["title"]
    else:
        link.tag = "span"


def _has_image(link: Element) -> bool:
    return next(link.iter_elements("img"), None) is not None


def open_card(block: Element) -> None:
    """A link around a whole card would flatten it to one line, so the heading takes the link."""
    if card := block.closest("a"):
        if block.tag in HEADINGS and block.text.strip():
            block.wrap_children(Element("a", {"href": card.attr("href")}))
        card.tag = "div"

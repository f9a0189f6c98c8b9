"""What a page or a style sheet makes a browser, a search engine or a link preview fetch."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from skitter._extract.links import ASSET_TAGS, Outline, links_of, one_line, resolved
from skitter._model.extraction import Link
from skitter._model.records import Job, Parsed

if TYPE_CHECKING:
    from turbohtml import Document

_ASSET_RELS = frozenset({"stylesheet", "icon", "apple-touch-icon", "manifest", "preload", "modulepreload"})


def links_and_assets_of(tree: Document, outline: Outline, charset: str, checks_links: bool) -> list[Link]:
    """An asset's `rel` is one of `ASSET_TAGS`."""
    return links_of(tree, outline, charset) + resolved(assets_of(tree), outline.base, charset)


def read_style_sheet(job: Job, body: bytes) -> Parsed:
    return Parsed()


def assets_of(tree: Document) -> Iterator[Link]:
    """What a browser would load along with the page. `rel` is the element's name."""
    for element in tree.iter_elements(ASSET_TAGS):
        tag, attr = element.tag, element.attr
        if tag == "link":
            is_asset = not _ASSET_RELS.isdisjoint((attr("rel") or "").lower().split())
            sources = [attr("href")] if is_asset else []
        else:
            candidates = re.findall(r"(?:^|,)\s*(\S*[^\s,])(?:\s+[^,]*)?", attr("srcset") or "")
            sources = [attr("data" if tag == "object" else "src"), attr("poster"), *candidates]
        for source in sources:
            if source and source.strip():
                yield Link(source, one_line(attr("alt") or ""), tag)

"""What kind of page its publisher says it is."""

from __future__ import annotations

import re
from enum import Enum, auto
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from turbohtml import Document

_ARTICLE_TYPE = re.compile(r'(?:"@type"\s*:[\s\[]*"|schema\.org/)(?:(?!Tech)\w{0,20}Article|BlogPosting)\b')
_THREAD_URL = re.compile(
    r"[/.](?:forums?|bbs|(?:show|view)?threads?|viewtopic|questions|discuss(?:ions?)?|comments|issues)[/.?]"
)


class Genre(Enum):
    ARTICLE = auto()
    # OpenGraph's "article" alone, which publishing tools put on every page but the first.
    PERHAPS_ARTICLE = auto()
    THREAD = auto()
    OTHER = auto()


def declared_genre(tree: Document, url: str) -> Genre:
    """From schema.org types, OpenGraph and the words of the URL."""
    types = [item.attr("itemtype") or "" for item in tree.select("[itemtype]")]
    genre = Genre.OTHER
    for element in tree.iter_elements(("meta", "script")):
        if element.tag == "meta":
            name = element.attr("property") or element.attr("name")
            if name == "article:published_time":
                genre = Genre.ARTICLE
            elif name == "og:type" and element.attr("content") == "article" and genre is Genre.OTHER:
                genre = Genre.PERHAPS_ARTICLE
        elif element.attr("type") == "application/ld+json":
            types.append(element.text)
    schema = " ".join(types)
    if "DiscussionForumPosting" in schema or "QAPage" in schema:
        return Genre.THREAD
    if _ARTICLE_TYPE.search(schema):
        return Genre.ARTICLE
    return Genre.THREAD if _THREAD_URL.search(url) else genre

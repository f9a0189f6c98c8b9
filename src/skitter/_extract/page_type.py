"""What kind of page this is, from what it declares and from the words of its URL."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from skitter._model.fields import PageType

if TYPE_CHECKING:
    from turbohtml import Document

# Each has schema.org types and words of a URL. The first that matches wins.
_SIGNS = (
    (PageType.FORUM, "DiscussionForumPosting|QAPage", "forums?|threads?|viewtopic|questions|discussions?"),
    (PageType.DOCUMENTATION, "TechArticle|APIReference", "docs?|documentation|manual|reference"),
    (PageType.ARTICLE, r"\w{0,20}Article|BlogPosting", "articles?|posts?"),
    (PageType.LISTING, "CollectionPage|SearchResultsPage", "collections|category|categories|tags?"),
    (PageType.PRODUCT, "Product|ProductGroup", "products?"),
)


def page_type_of(tree: Document, url: str) -> str:
    """The value of a `PageType`. Does not change the tree."""
    declared = " ".join(
        element.attr("itemtype") or element.text
        for element in tree.select('[itemtype], script[type^="application/ld+json" i]')
    )
    for kind, types, _ in _SIGNS:
        if re.search(rf'(?:"@type"\s*:[\s\[]*"|schema\.org/)(?:{types})\b', declared):
            return kind.value
    for kind, _, words in _SIGNS:
        if re.search(rf"[/.](?:{words})[/.?]", url):
            return kind.value
    is_article = len(tree.select("article")) == 1 or tree.select_one(
        "meta[property='og:type'][content=article]"
    )
    return (PageType.ARTICLE if is_article else PageType.OTHER).value

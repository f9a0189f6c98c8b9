"""Where to look for a site's sitemaps."""

from __future__ import annotations

from collections.abc import Sequence

from skitter._model.records import Purpose, Task
from skitter._model.urls import origin_of, resolve

_MOST_SITEMAPS = 1000


def first_places(pages: Sequence[Task], named: Sequence[str]) -> list[tuple[str, Purpose]]:
    """`pages` are the first URLs of one origin, and `named` the sitemaps in its robots.txt."""
    url = pages[0].url
    found = filter(None, (resolve(url, href) for href in named[:_MOST_SITEMAPS]))
    return [(sitemap, Purpose.SITEMAP) for sitemap in found] or [
        (origin_of(url) + "/sitemap.xml", Purpose.GUESS)
    ]

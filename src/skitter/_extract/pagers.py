"""Finding the next page of a list, by --next."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from turbohtml import Element

from skitter._extract.json_documents import Readable
from skitter._extract.links import LinkResolver
from skitter._extract.queries import Query
from skitter._extract.scraper import compile_selector, noting_faults, run_query
from skitter._model.urls import url_key

NEXT = "--next"


class Pager:
    def __init__(self, selector: str, keep_routes: bool) -> None:
        self._query = compile_selector(selector, NEXT, within=False, builds_url=True)
        self._resolver = LinkResolver(keep_routes=keep_routes)
        self.reads_json = not isinstance(self._query, Query)

    def next_of(self, page: Readable, url: str) -> str | None:
        """The first match that leads to another page. A last page often links to `#` or to itself."""
        charset = page.charset if page.charset and not self.reads_json else "UTF-8"
        with noting_faults(page, NEXT):
            for base, href in self._links(page):
                for found in self._resolver.resolve_all(base, [href], charset) if href.strip() else ():
                    if url_key(found) != url_key(url):
                        return found
        return None

    def _links(self, page: Readable) -> Iterator[tuple[str, str]]:
        if isinstance(self._query, Query):
            matches = [] if page.tree is None else run_query(self._query, page.tree, NEXT)
            yield from ((page.base, _href_of(match)) for match in matches)
            return
        from skitter._extract.json_queries import JsonScope

        for match in self._query.all(JsonScope(page.documents)):
            href = match.value.get("href") if isinstance(match.value, dict) else match.value
            if isinstance(href, str):
                yield match.document.url or page.base, href
            elif href is not False:
                raise ValueError("it gives no URL; build one, as in join('', ['?page=', next])")


def _href_of(match: Any) -> str:
    """Of an element, or of the link in it, as in `<li class="next"><a href>`."""
    if not isinstance(match, Element):
        return str(match) if isinstance(match, str) else ""
    link = match if match.attr("href") is not None else match.select_one("a[href]")
    return "" if link is None else link.attr("href") or ""

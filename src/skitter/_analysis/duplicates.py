"""Groups of pages that repeat each other, each led by its best page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from skitter._analysis.copy_signs import is_archive, is_spare_host, is_variant, own_headings
from skitter._analysis.graph import Graph
from skitter._analysis.listings import Listing, Listings
from skitter._analysis.near_duplicates import NearDuplicates
from skitter._analysis.pages import Pages
from skitter._extract.page import Page
from skitter._model.media_types import MEDIA_FAMILIES
from skitter._model.urls import path_of, resolve
from skitter._store.reader import Reader


class Repeat(NamedTuple):
    """`original` and `best` are nodes of the graph. They differ when the original repeats a page too."""

    original: int
    best: int
    kind: str
    similarity: float | None


class _Member(NamedTuple):
    seq: int
    url: str
    host: int
    depth: int
    digest: int | None
    canonical: int | None
    names_itself: bool
    has_own_title: bool


class Duplicates:
    def __init__(self, reader: Reader, graph: Graph, whole_page: bool | None = None) -> None:
        self.repeats: dict[int, Repeat] = {}
        self._reader = reader
        self._graph = graph
        self._pages = Pages(reader, ("text",), whole_page)
        self._listings = Listings(graph, self._page_at)
        self._members = dict(self._survey(Pages(reader, ("canonical", "digest"), whole_page)))
        self._by_digest: dict[int, int] = {}
        self._placed = bytearray(len(graph))
        with NearDuplicates() as index:
            self._group(index)
        self._by_digest.clear()
        self.reprints = Counter(repeat.best for repeat in self.repeats.values())

    def rows(self) -> Iterator[dict[str, Any]]:
        for node, member in self._members.items():
            if repeat := self.repeats.get(node):
                yield {
                    "url": member.url,
                    "duplicate_of": self._members[repeat.original].url,
                    "kind": repeat.kind,
                    "similarity": repeat.similarity,
                }

    def _survey(self, pages: Pages) -> Iterator[tuple[int, _Member]]:
        for page in pages.current():
            if (node := self._graph.node(page._row.url_id)) is not None:
                self._listings.learn(node, page)
                named, digest = self._canonical(page), digest_for(page)
                yield (
                    node,
                    _Member(
                        page.seq,
                        page.url,
                        page._row.host,
                        page.depth,
                        int(digest, 16) if digest else None,
                        canonical=None if named == node else named,
                        names_itself=named == node,
                        has_own_title=bool(own_headings(page.title, page.markdown)),
                    ),
                )

    def _canonical(self, page: Page) -> int | None:
        url = page.canonical and resolve(page.url, page.canonical)
        # A template that names the home page on every page is a common mistake, and would make a site one page.
        is_home = path_of(page.url) == "/" or path_of(page.url).startswith(("/?", "/index."))
        if not url or (path_of(url) == "/" and not is_home):
            return None
        return self._graph.node_at(url)

    def _best_first(self) -> list[int]:
        named = {member.canonical for member in self._members.values()}
        in_degrees = self._graph.in_degrees
        mirrors = {host.id for host in self._reader.hosts("mirror_of IS NOT NULL")}
        # Nodes are numbered in the order in which their URLs were met.
        first_met: dict[int, int] = {}
        for node, member in self._members.items():
            first_met[member.host] = min(node, first_met.get(member.host, node))

        def standing(node: int) -> tuple[int | str, ...]:
            m = self._members[node]
            path = path_of(m.url)
            doubts = (
                m.canonical is not None,
                node not in named,
                is_spare_host(m.url),
                m.host in mirrors,
                is_variant(m.url),
                not m.names_itself,
                is_archive(m.url),
                not m.has_own_title,
                "?" in path,
            )
            # One number takes less memory than nine.
            doubt = int("".join("01"[flag] for flag in doubts), 2)
            folders = path.partition("?")[0].rstrip("/").count("/")
            return doubt, folders, m.depth, -in_degrees[node], len(m.url), first_met[m.host], m.url

        return sorted(self._members, key=standing)

    def _group(self, index: NearDuplicates) -> None:
        """A page only ever points at one that was placed before it, so canonicals in a ring form no loop."""
        waiting: dict[int, Listing | None] = {}
        for node in self._best_first():
            if self._members[node].canonical in waiting:
                waiting[node] = None
            elif not self._place_copy(node):
                page = self._text_page(node)
                if listing := page and self._listings.find(node, page, partial(self._may_quote, node)):
                    waiting[node] = listing
                else:
                    self._place_by_text(node, page, index)
        # Listings come last, so that none takes the place of its article.
        for node, listing in waiting.items():
            if not self._place_copy(node) and not (listing and self._place_listing(node, listing)):
                self._place_by_text(node, self._text_page(node), index)

    def _may_quote(self, node: int, article: int) -> bool:
        return article in self._members and self._members[article].canonical != node

    def _place_copy(self, node: int) -> bool:
        member = self._members[node]
        if member.digest in self._by_digest:
            self._attach(node, self._by_digest[member.digest], "exact", 1.0)
        elif member.canonical is not None and self._placed[member.canonical]:
            self._attach(node, member.canonical, "canonical", None)
        return node in self.repeats

    def _place_listing(self, node: int, listing: Listing) -> bool:
        article = next((article for article in listing.articles if self._placed[article]), None)
        if article is not None and listing.adds_nothing:
            self._attach(node, article, "listing", round(listing.share, 3))
        return node in self.repeats

    def _place_by_text(self, node: int, page: Page | None, index: NearDuplicates) -> None:
        if match := page and index.add(node, page.text):
            self._attach(node, match[0], "near", round(match[1], 3))
        else:
            self._mark_placed(node)

    def _text_page(self, node: int) -> Page | None:
        page = None if self._members[node].digest is None else self._page_at(node)
        # The text of a picture or a recording is a few properties, which unrelated ones share.
        return None if page is None or page.content_type.startswith(MEDIA_FAMILIES) else page

    def _page_at(self, node: int) -> Page | None:
        row = self._reader.page(self._members[node].seq, ("content", "body"))
        return self._pages.page(row) if row else None

    def _mark_placed(self, node: int) -> None:
        self._placed[node] = True
        if (digest := self._members[node].digest) is not None:
            self._by_digest.setdefault(digest, node)

    def _attach(self, node: int, original: int, kind: str, similarity: float | None) -> None:
        best = self.repeats[original].best if original in self.repeats else original
        self.repeats[node] = Repeat(original, best, kind, similarity)
        self._mark_placed(node)


def digest_for(page: Page) -> str | None:
    """A page that was stored with neither content nor body can only be known by the hash of its bytes."""
    row = page._row
    return row.digest.hex() if row.digest and row.content is None and row.body is None else page.digest

"""Groups of pages that repeat each other, each led by its best page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from skitter._analysis.graph import Graph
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
    depth: int
    digest: str | None
    canonical: int | None


class Duplicates:
    def __init__(self, reader: Reader, graph: Graph, whole_page: bool | None = None) -> None:
        self.repeats: dict[int, Repeat] = {}
        self._graph = graph
        self._members = dict(self._survey(Pages(reader, ("canonical", "digest"), whole_page)))
        with NearDuplicates() as index:
            self._group(reader, Pages(reader, ("text",), whole_page), index)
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
                named = self._canonical(page)
                canonical = None if named == node else named
                yield node, _Member(page.seq, page.url, page.depth, digest_for(page), canonical)

    def _canonical(self, page: Page) -> int | None:
        url = page.canonical and resolve(page.url, page.canonical)
        # A template that names the home page on every page is a common mistake, and would make a site one page.
        if not url or (path_of(url) == "/" and not path_of(page.url).startswith(("/?", "/index."))):
            return None
        return self._graph.node_at(url)

    def _best_first(self) -> list[int]:
        named = {member.canonical for member in self._members.values()}
        in_degrees = self._graph.in_degrees

        def standing(node: int) -> tuple[int, ...]:
            m = self._members[node]
            return m.canonical is not None, node not in named, m.depth, -in_degrees[node], "?" in m.url, m.seq

        return sorted(self._members, key=standing)

    def _group(self, reader: Reader, pages: Pages, index: NearDuplicates) -> None:
        """A page only ever points at one that came before it, so canonicals in a ring form no loop."""
        by_digest: dict[str, int] = {}
        placed = bytearray(len(self._graph))
        for node in self._best_first():
            member = self._members[node]
            first = by_digest.setdefault(member.digest, node) if member.digest else node
            if first != node:
                self._attach(node, first, "exact", 1.0)
            elif member.canonical is not None and placed[member.canonical]:
                self._attach(node, member.canonical, "canonical", None)
            elif member.digest and (row := reader.page(member.seq, ("content", "body"))):
                # The text of a picture or a recording is a few properties, which unrelated ones share.
                text = "" if row.content_type.startswith(MEDIA_FAMILIES) else pages.page(row).text
                if match := index.add(node, text):
                    self._attach(node, match[0], "near", round(match[1], 3))
            placed[node] = True

    def _attach(self, node: int, original: int, kind: str, similarity: float | None) -> None:
        best = self.repeats[original].best if original in self.repeats else original
        self.repeats[node] = Repeat(original, best, kind, similarity)


def digest_for(page: Page) -> str | None:
    """A page that was stored with neither content nor body can only be known by the hash of its bytes."""
    row = page._row
    return row.digest.hex() if row.digest and row.content is None and row.body is None else page.digest

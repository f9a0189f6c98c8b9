"""Finding listings: pages that repeat the articles that they link to, as a blog's home page and archives do."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from skitter._analysis.copy_signs import is_archive, is_variant, own_headings
from skitter._analysis.graph import Graph
from skitter._extract.page import Page
from skitter._model.urls import host_of, path_of

# So many of each page's lines are held, to tell without reading it whether another page may quote it.
_SAMPLES = 8
# The share of an article that a listing must hold. The rest may be comments.
_WHOLE = 0.5
# The share of a listing that must be in its articles before it is nothing more than they are.
_COVERED = 0.8
# When one page holds this share of another, their sizes no longer say which quotes which.
_MUTUAL = 0.7
# The text that is read for a page, in times its own.
_BUDGET = 8
# Shorter lines are mostly dates, bylines and labels, and count for less.
_SENTENCE = 40
_LONGEST_TITLE = 300
_TARGET = re.compile(r"\]\([^)\s]{0,2048}\)")
_HEADING_LINK = re.compile(r"^[-> ]{0,8}#{1,6} \[[^\n]{1,300}?\]\(([^)\s#]{1,2048})", re.MULTILINE)


class Listing(NamedTuple):
    """`articles` are nodes, the most quoted first. `share` is how much of the listing they hold."""

    articles: tuple[int, ...]
    share: float

    @property
    def adds_nothing(self) -> bool:
        return self.share >= _COVERED


class _Text(NamedTuple):
    url: str
    title: str
    # The weight of each line, by its hash.
    lines: dict[int, int]
    headings: set[str]
    heading_links: set[str]
    # Those in the main content, which leaves out the menus.
    links: set[str]
    short_lines: set[str]


class Listings:
    """Show it every page with `learn`, then ask `find`."""

    def __init__(self, graph: Graph, page_at: Callable[[int], Page | None]) -> None:
        self._graph = graph
        self._samples = array("i", [0]) * (_SAMPLES * len(graph))
        self._weights = array("q", [0]) * len(graph)
        self._text_at = lru_cache(maxsize=16)(lambda node: (page := page_at(node)) and _text_of(page))

    def learn(self, node: int, page: Page) -> None:
        if lines := _lines_of(page.markdown):
            hashes, ends = list(lines), list(accumulate(lines.values()))
            self._weights[node] = ends[-1]
            for place in range(_SAMPLES):
                at = bisect_right(ends, ends[-1] * (2 * place + 1) // (2 * _SAMPLES))
                self._samples[node * _SAMPLES + place] = hashes[at]

    def find(self, node: int, page: Page, may_quote: Callable[[int], bool]) -> Listing | None:
        targets, weight = self._graph.targets(node), self._weights[node]
        lines = _lines_of(page.markdown) if targets else {}
        hits = {}
        for target in targets:
            samples = self._samples[target * _SAMPLES : (target + 1) * _SAMPLES]
            if not lines.keys().isdisjoint(samples) and may_quote(target):
                hits[target] = sum(sample in lines for sample in samples)
        if max(hits.values(), default=0) < _WHOLE * _SAMPLES:
            return None
        own, budget = _text_of(page), _BUDGET * weight
        covered: set[int] = set()
        whole: dict[int, int] = {}
        is_named = False
        for target in sorted(hits, key=lambda target: (-hits[target], self._weights[target])):
            if (budget := budget - self._weights[target]) < 0:
                break
            other = self._text_at(target)
            if not other or host_of(other.url) != host_of(own.url) or is_variant(other.url):
                continue
            shared = lines.keys() & other.lines.keys()
            amount = sum(lines[line] for line in shared)
            lead = _signs_of_quoting(own, other) - _signs_of_quoting(other, own)
            is_whole = amount >= _WHOLE * self._weights[target]
            if lead > 0 or (lead == 0 and is_whole and amount < _MUTUAL * weight):
                covered |= shared
                if is_whole:
                    whole[target] = amount
                    is_named |= lead > 0
        articles = tuple(sorted(whole, key=whole.__getitem__, reverse=True))
        found = Listing(articles, sum(lines[line] for line in covered) / weight)
        return found if articles and (is_named or found.adds_nothing) else None


def _signs_of_quoting(listing: _Text, article: _Text) -> int:
    signs = int(article.url in listing.heading_links)
    if listing.title != article.title:
        if any(heading not in listing.title for heading in article.headings):
            # Each may have a title of its own, but only the listing shows the other's or leads to it.
            signs += 1 + bool(article.headings & listing.short_lines) + (article.url in listing.links)
        signs += is_archive(listing.url) or path_of(listing.url) == "/"
    return signs


def _text_of(page: Page) -> _Text:
    markdown, title = page.markdown, (page.title or "").casefold()
    return _Text(
        page.url,
        title,
        _lines_of(markdown),
        own_headings(page.title, markdown),
        heading_links=set(_HEADING_LINK.findall(markdown)),
        links={target[2:-1].partition("#")[0] for target in _TARGET.findall(markdown)},
        short_lines={
            line.replace("\\", "").casefold() for line in _bare_lines(markdown) if len(line) <= _LONGEST_TITLE
        },
    )


def _bare_lines(markdown: str) -> Iterator[str]:
    """A listing links the headings that it quotes, and gives them another level."""
    return (line.strip("#>-* ") for line in _TARGET.sub("", markdown).replace("[", "").splitlines())


def _lines_of(markdown: str) -> dict[int, int]:
    return {
        hash(line) >> 32: len(line) if len(line) >= _SENTENCE else len(line) // 4 + 1
        for line in _bare_lines(markdown)
        if line
    }

"""Pages with what can only be known from all the others: ranks, duplicates and templates."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property

from skitter._analysis.duplicates import Duplicates, digest_for
from skitter._analysis.graph import Graph
from skitter._analysis.pages import Pages
from skitter._analysis.selection import Selection
from skitter._analysis.template import TemplateCounter, strip_template, strip_template_text
from skitter._extract.page import Page
from skitter._model.fields import WHOLE_CRAWL_FIELDS
from skitter._model.records import PageRow
from skitter._model.urls import host_of
from skitter._policy.scope import site_of
from skitter._store.reader import Reader


class Corpus:
    def __init__(self, reader: Reader, fields: Collection[str] | None, selection: Selection) -> None:
        """With `fields` None, a page has all its own fields, and none of WHOLE_CRAWL_FIELDS."""
        self._reader = reader
        self._fields = fields
        self._selection = selection
        self._figures = WHOLE_CRAWL_FIELDS.intersection(fields or ())
        self._templates: dict[str, frozenset[int]] = {}
        self._pages = Pages(reader, fields, selection.whole_page)
        # The stored `duplicate_of` rests on digests that were not made from the content that is asked for.
        self._originals: dict[str, str] | None = None
        self._knows_originals = False
        if "duplicate_of" in (fields or ()) and (
            self._pages.extracts_again or reader.has_page("content IS NULL")
        ):
            self._originals = {}

    def pages(self) -> Iterator[Page]:
        selection = self._selection
        if selection.after or selection.since or selection.unique:
            self._learn_originals()
        for page in self._pages.current(selection.after):
            if page._row.fetched_at < (selection.since or 0):
                continue
            if not selection.unique:
                yield self._finished(page)
            elif self._graph.node(page._row.url_id) not in self._duplicates.repeats:
                # The best of a group need not be the one that was fetched first.
                self._finished(page).duplicate_of = None
                yield page

    def changes(self) -> Iterator[Page]:
        self._learn_originals()
        yield from map(self._finished, self._pages.changes(self._selection.after, self._selection.since or 0))

    def page(self, row: PageRow) -> Page:
        self._learn_originals()
        return self._finished(self._pages.page(row))

    def _learn_originals(self) -> None:
        if self._originals is not None and not self._knows_originals:
            self._knows_originals = True
            for page in self._reading("digest").current():
                if digest := digest_for(page):
                    self._originals.setdefault(digest, page.url)

    def _finished(self, page: Page) -> Page:
        if self._originals is not None:
            digest = digest_for(page)
            original = self._originals.setdefault(digest, page.url) if digest else None
            page.duplicate_of = None if original == page.url else original
        if self._figures and (node := self._graph.node(page._row.url_id)) is not None:
            self._add_figures(page, node)
        if self._selection.strip_template:
            self._strip(page)
        return page

    def _add_figures(self, page: Page, node: int) -> None:
        graph = self._graph
        if "rank" in self._figures:
            page.rank = graph.ranks[node]
        if "in_degree" in self._figures:
            page.in_degree = graph.in_degrees[node]
        if "parent_in_degree" in self._figures and (parent := graph.parent(node)) is not None:
            page.parent_in_degree = graph.in_degrees[parent]
        if "reprints" in self._figures:
            page.reprints = self._duplicates.reprints[node]

    def _strip(self, page: Page) -> None:
        site = site_of(host_of(page.url))
        if site not in self._templates:
            counter, pages = TemplateCounter(), self._reading("markdown")
            for host in filter(None, map(self._reader.host, (site, f"www.{site}"))):
                for other in pages.current(host=host.id):
                    counter.add(other.markdown)
            self._templates[site] = counter.template()
        template = self._templates[site]
        if self._fields is None or "text" in self._fields:
            page.text = strip_template_text(page.text, page.markdown, template)
        page.markdown = strip_template(page.markdown, template)

    def _reading(self, field: str) -> Pages:
        return Pages(self._reader, (field,), self._selection.whole_page)

    @cached_property
    def _graph(self) -> Graph:
        return Graph(self._reader)

    @cached_property
    def _duplicates(self) -> Duplicates:
        return Duplicates(self._reader, self._graph, self._selection.whole_page)

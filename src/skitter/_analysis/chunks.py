"""A page's chunks as records."""

from __future__ import annotations

from collections.abc import Sequence

from skitter._analysis.identity import chunk_keys
from skitter._analysis.selection import Selection
from skitter._analysis.unlinking import markdown_of
from skitter._extract.page import Page
from skitter._model.delivery import Record
from skitter._settings.settings import Settings
from skitter._store.reader import Reader


class Chunker:
    def __init__(self, reader: Reader, fields: Sequence[str] | None, selection: Selection) -> None:
        remembered = Settings(chunk_size=reader.facts().settings.get("chunk_size")).chunk_size
        self.size = selection.chunk_size or remembered
        self._fields = fields
        self._wants_links = not fields or "link" in fields
        # What it reads of a page.
        self.page_fields = ("markdown", "html") if self._wants_links else ("markdown",)

    def records(self, page: Page) -> list[Record]:
        from skitter._extract.chunks import sections_of

        sections = list(sections_of(markdown_of(page, self._fields), self.size))
        links = iter(self._links(page, [section.headings[-1] for section in sections if section.headings]))
        chunks = []
        for headings, texts in sections:
            link = next(links) if headings else page.url
            chunks += [(link, headings, text) for text in texts]
        keys = chunk_keys(page.url, (("".join(headings[-1:]), text) for _, headings, text in chunks))
        records = []
        for key, (link, headings, text) in zip(keys, chunks, strict=True):
            row = {"id": key, "url": page.url, "link": link, "headings": list(headings), "text": text}
            records.append(Record(key, {name: row[name] for name in self._fields or row}))
        return records

    def _links(self, page: Page, titles: list[str]) -> list[str]:
        from skitter._extract.section_anchors import fragments_for

        # A rendered page's URL may hold a route where the fragment would go.
        if not (titles and self._wants_links and page._has_html) or "#" in page.url:
            return [page.url] * len(titles)
        return [f"{page.url}#{name}" if name else page.url for name in fragments_for(page._tree, titles)]

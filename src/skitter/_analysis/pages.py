"""Stored rows as pages and changes."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import lru_cache

from skitter._extract.hrefs import BAD
from skitter._extract.page import Page, stored_content
from skitter._model.extraction import Link
from skitter._model.fields import CONTENT_FIELDS, OPTIONAL_CONTENT_FIELDS
from skitter._model.media_types import MEDIA_FAMILIES
from skitter._model.records import PageRow
from skitter._model.urls import url_key
from skitter._policy.changes import Change, diff
from skitter._store.reader import ALL_PARTS, Reader

# Fields that between them need all that is stored of a page.
EVERY_PART = ("parent", "markdown", "html", "headers", "links")


def parts_for(fields: Collection[str] | None) -> set[str]:
    """The large values that these fields are made from. None stands for any field."""
    if fields is None:
        return set(ALL_PARTS)
    needs = {
        "parent": {"parent", "anchor_text", "parent_in_degree"},
        "head": {"headers"},
        "content": CONTENT_FIELDS | {"diff"},
        "body": OPTIONAL_CONTENT_FIELDS | {"html", "links", "text"},
    }
    return {part for part, users in needs.items() if not users.isdisjoint(fields)}


class Pages:
    """Makes pages that have the given fields, whatever the crawl that stored them had computed."""

    def __init__(
        self, reader: Reader, fields: Collection[str] | None, whole_page: bool | None = None
    ) -> None:
        """With `whole_page`, content that was extracted the other way is extracted again."""
        self._reader = reader
        self._fields = fields
        self._parts = parts_for(fields)
        stored = bool(reader.facts().settings.get("whole_page"))
        self._whole_page = stored if whole_page is None else whole_page
        self.extracts_again = self._whole_page != stored
        self._anchor_texts = lru_cache(maxsize=64)(self._read_anchor_texts)

    def current(self, after: int = 0, host: int | None = None) -> Iterator[Page]:
        return map(self.page, self._reader.pages(self._parts, after, host))

    def changes(self, after: int = 0, since: float = 0.0) -> Iterator[Page]:
        """A change has the page as it became; one that is gone, as it last was. `seq` is the change's own."""
        for change in self._reader.changes(after, since):
            if (row := self._reader.page(change.page, self._parts)) is None:
                continue
            if change.change == Change.GONE:
                row = row._replace(status=change.status or row.status, fetched_at=change.at)
            page = self.page(row)
            page.seq, page.change = change.seq, change.change
            if self._fields is None or "diff" in self._fields:
                page.diff = self._diff(page, change.previous)
            yield page

    def page(self, row: PageRow) -> Page:
        if (
            "content" in self._parts
            and row.content_type == "text/html"
            and (row.content is None or self.extracts_again)
        ):
            whole = self._reader.page(row.seq) or row
            row = row._replace(body=whole.body, content=None if whole.body else row.content)
        page = Page(row, self._whole_page, wants_text="text" in (self._fields or ()))
        if self._fields is None or "links" in self._fields:
            link_set = self._reader.link_set(row.url_id)
            if link_set and link_set.details is not None:
                page.links = [Link(*link) for link in link_set.details if not link[0].startswith(BAD)]
        if row.content_type.startswith(MEDIA_FAMILIES):
            self._caption(page, row)
        elif self._fields and "anchor_text" in self._fields:
            page.anchor_text = self._anchor_text(row)
        return page

    def links(self, url_id: int, details: list[tuple[str, str, str]] | None) -> list[Link]:
        """A page's links with their text, from its body if they were not stored."""
        if details is not None:
            return [Link(*link) for link in details]
        row = self._reader.page_at(url_id, {"body"})
        return Page(row).links if row else []

    def recaptioned(self) -> list[int]:
        """The ids of the media that a better text describes than that of the link by which they were found."""
        from skitter._analysis.captions import IS_MEDIA, best_caption

        seqs = self._reader.scan("SELECT seq FROM pages", "seq", f"superseded = 0 AND ({IS_MEDIA})")
        rows = filter(None, (self._reader.page(seq, ()) for (seq,) in seqs))
        firsts = ((row, self._anchor_text(row)) for row in rows)
        return [row.url_id for row, first in firsts if best_caption(self._reader, row.url, first) != first]

    def _diff(self, page: Page, previous: int | None) -> str | None:
        if page.change == Change.GONE:
            return diff(page.markdown, "")
        old = self._reader.page(previous) if previous else None
        before = stored_content(old, self._whole_page) if old else None
        if old is None or before is None:
            return None
        texts = [before.markdown, page.markdown]
        if old.title != page._row.title:
            titles = old.title, page._row.title
            texts = [f"Title: {title or ''}\n\n{text}" for title, text in zip(titles, texts, strict=True)]
        controls = before.controls, page._content.controls if page._content else None
        if None not in controls and controls[0] != controls[1]:
            texts = [
                "\n".join([text, "", "Controls:", *(labels or ())])
                for text, labels in zip(texts, controls, strict=True)
            ]
        return diff(*texts)

    def _caption(self, page: Page, row: PageRow) -> None:
        """A picture or a recording is mostly known by the words of the links to it."""
        from skitter._analysis.captions import best_caption

        if words := best_caption(self._reader, row.url, self._anchor_text(row)):
            page.anchor_text, page.title = words, page.title or words
            page.markdown, page.text = (f"{words}\n\n{own}".rstrip() for own in (page.markdown, page.text))

    def _anchor_text(self, row: PageRow) -> str | None:
        met = self._reader.find([row.url]).get(row.url)
        if met is None or met.parent is None:
            return None
        texts = self._anchor_texts(met.parent)
        while met and url_key(met.url) not in texts and met.via:
            # The link was to the start of a chain of redirects, and earlier rows have lower ids.
            earlier = self._reader.find([met.via]).get(met.via)
            met = earlier if earlier and earlier.id < met.id else None
        return texts.get(url_key(met.url)) if met else None

    def _read_anchor_texts(self, parent: str) -> dict[str, str]:
        source = self._reader.find([parent]).get(parent)
        link_set = self._reader.link_set(source.id) if source else None
        if not source or not link_set:
            return {}
        links = reversed(self.links(source.id, link_set.details))
        return {url_key(link.url.partition("#")[0]): link.text for link in links if link.text}

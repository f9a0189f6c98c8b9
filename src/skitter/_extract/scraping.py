"""What the user asks of a response: items by selectors or by a function, and the next page."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import msgspec

from skitter._extract.html import HTML
from skitter._extract.json_documents import Readable
from skitter._model.extraction import Link
from skitter._model.packing import pack, unpack
from skitter._model.records import Document, Job, LinkSet, PageRow, Parsed
from skitter._settings.settings import Settings

if TYPE_CHECKING:
    from turbohtml import Document as Tree

    from skitter._extract.pagers import Pager
    from skitter._extract.scraper import Scraper


def scraper_for(settings: Settings) -> Scraper | None:
    if not settings.select and not settings.each:
        return None
    from skitter._extract.scraper import Scraper

    return Scraper(settings.each, dict(entry.split("=", 1) for entry in settings.select))


def pager_for(settings: Settings) -> Pager | None:
    if not settings.next:
        return None
    from skitter._extract.pagers import Pager

    return Pager(settings.next, keep_routes=settings.render != "never")


class Scraping:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._scraper = scraper_for(settings)
        self._pager = pager_for(settings)
        self._parse = loaded(settings.parse)
        self.reads_json = any(part and part.reads_json for part in (self._scraper, self._pager))

    def select(self, job: Job, page: Readable, parsed: Parsed, asked: set[str]) -> None:
        """A page that is not recorded gives no items, but its pager goes on."""
        if self._scraper and "noindex" not in asked and not parsed.reason:
            from skitter._extract.user_code import encode_item

            items, matched = self._scraper.items_of(page)
            parsed.items, parsed.matched = [encode_item(job.url, item) for item in items], sorted(matched)
        if self._pager and (url := self._pager.next_of(page, job.url)):
            found = unpack(parsed.links, LinkSet) if parsed.links else LinkSet([], [])
            parsed.next = found.next = url
            parsed.links, parsed.matched = pack(found), [*parsed.matched, "--next"]

    def has_json(self, parsed: Parsed) -> bool:
        """Whether the page's own JSON gave the items, so that a browser could add nothing to them."""
        return bool(self._scraper and not self._parse and self._scraper.has_found_its_json(parsed.matched))

    def survey(self, job: Job, tree: Tree, parsed: Parsed, lacks_required: bool) -> None:
        """Mark a page that may need the browser, and give it its `signature`."""
        from skitter._extract.scripted import look_of

        wait_for = self._settings.wait_for
        lacks_wanted = bool(
            "#" in job.url
            or self._settings.scroll
            or self._settings.click
            or self._settings.capture
            or lacks_required
            or (self._scraper and {*parsed.matched} <= {"--next"} and not parsed.reason)
            or (wait_for and tree.select_one(wait_for) is None)
        )
        if not lacks_wanted and self.has_json(parsed):
            return
        lacks_pager = bool(self._pager and not self._pager.reads_json and not parsed.next)
        if signature := look_of(tree, lacks_wanted or lacks_pager):
            parsed.script_built, parsed.signature = True, signature
            parsed.reason = parsed.detail = None

    def run_parse(self, job: Job, body: bytes, base: str, d: Document, parsed: Parsed) -> None:
        from skitter._extract.page import Page
        from skitter._extract.user_code import run_parse

        row = PageRow(
            0, 0, 0, job.url, job.status, job.fetched_at, 0.0, job.depth, job.rendered, d.content_type
        )
        row = row._replace(
            charset=d.charset, title=d.title, digest=d.digest, head=job.head, content=d.content
        )
        page = Page(row, self._settings.whole_page)
        page.body = body
        if d.content_type != HTML and parsed.links:
            page.links = [Link(*link) for link in unpack(parsed.links, LinkSet).details or ()]
        page.context = job.context and msgspec.json.decode(job.context)
        items, parsed.requests = run_parse(self._parse, page, base, self._settings.render != "never")
        parsed.items = [*parsed.items, *items]


def loaded(function: Any) -> Any:
    if not isinstance(function, str):
        return function
    from skitter._extract.user_code import load_function

    return load_function(function)

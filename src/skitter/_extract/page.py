"""A page as user code sees it."""

from __future__ import annotations

import time
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from skitter._model import http
from skitter._model.editions import PLUGIN, edition_for
from skitter._model.extraction import Link, Source
from skitter._model.fields import DEFAULT_FIELDS, PageType
from skitter._model.packing import decompress, unpack
from skitter._model.reasons import PageError
from skitter._model.records import Content, LinkSet, PageRow, Visit
from skitter._model.text import storable
from skitter._model.urls import resolve
from skitter._policy.changes import digest_of

if TYPE_CHECKING:
    from turbohtml import Document

    from skitter._extract.json_documents import Readable
    from skitter._extract.links import Outline
    from skitter._extract.selectors import JsonSelection, Selection


def timestamp(moment: float) -> str:
    """RFC 3339, in UTC."""
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment)) + f".{int(moment % 1 * 1000):03d}Z"


class Page:
    """One fetched document. What the crawl did not compute is worked out from the body when first read."""

    # These depend on other pages, and are filled in only when `fields` names them.
    anchor_text: str | None = None
    in_degree: int | None = None
    rank: float | None = None
    parent_in_degree: int | None = None
    reprints: int | None = None
    # Set on a page from a refresh.
    change: str | None = None
    diff: str | None = None
    # Set for a parse function, on a page that a Request asked for.
    context: Any = None

    def __init__(self, row: PageRow, whole_page: bool = False, wants_text: bool = False) -> None:
        self._row = row
        self._wants_text = wants_text
        self._whole_page = whole_page
        self.seq = row.seq
        self.url = row.url
        self.status = row.status
        self.content_type = row.content_type
        self.depth = row.depth
        self.parent = row.parent
        self.title = row.title
        self.charset = row.charset
        self.duplicate_of = row.duplicate_of

    def __repr__(self) -> str:
        return f"<Page {self.url}>"

    @property
    def fetched_at(self) -> str:
        return timestamp(self._row.fetched_at)

    @property
    def elapsed(self) -> float:
        return round(self._row.elapsed, 6)

    @property
    def rendered(self) -> bool:
        return bool(self._row.rendered)

    @property
    def headers(self) -> dict[str, str]:
        """By lower-case name. Cookies are never stored."""
        return http.headers(self._row.head or b"")

    @cached_property
    def body(self) -> bytes | None:
        """The bytes as served, decompressed; None after `--no-bodies`."""
        return None if self._row.body is None else decompress(self._row.body)

    @property
    def html(self) -> str | None:
        from skitter._extract.charsets import decode_text

        if self.body is None or self.content_type != "text/html":
            return None
        return decode_text(self.body, self.charset)

    @cached_property
    def markdown(self) -> str:
        return self._content.markdown if self._content else ""

    @cached_property
    def text(self) -> str:
        content = self._content if self._wants_text else self._stored
        if content is None or (content.text is None and content.edition != PLUGIN):
            content = self._extract(text=True) or content
        return "" if content is None else content.markdown if content.text is None else content.text

    @property
    def description(self) -> str | None:
        return self._content.description if self._content else None

    @property
    def language(self) -> str | None:
        return self._content.language if self._content else None

    @property
    def canonical(self) -> str | None:
        return self._content.canonical if self._content else None

    @property
    def digest(self) -> str | None:
        """A hash of the words in `text`; None for a page with none."""
        digest = self._row.digest
        if self._row.content is None:
            digest = digest_of(self._content.text or "") if self._content else None
        return digest.hex() if digest else None

    @cached_property
    def metadata(self) -> dict[str, Any]:
        from skitter._extract.metadata import read_metadata

        if self._stored and self._stored.metadata is not None:
            return self._stored.metadata
        return read_metadata(self._tree, self._outline.base) if self._has_html else {}

    @cached_property
    def headline(self) -> str | None:
        """The page's own title, without the name of its site. For a document that is not HTML, its `title`."""
        from skitter._extract.headline import headline_of

        if self.content_type != "text/html":
            return self.title
        if self._stored and self._stored.headline is not None:
            return self._stored.headline or None
        return headline_of(self._tree, self.url) if self._has_html else None

    @cached_property
    def page_type(self) -> str | None:
        """article, documentation, forum, product, listing or other. What is not HTML is other."""
        from skitter._extract.page_type import page_type_of

        if self.content_type != "text/html":
            return PageType.OTHER.value
        if self._stored and self._stored.page_type:
            return self._stored.page_type
        return page_type_of(self._tree, self.url) if self._has_html else None

    @cached_property
    def links(self) -> list[Link]:
        from skitter._extract.links import links_of

        return links_of(self._tree, self._outline, self.charset or "UTF-8") if self._has_html else []

    def css(self, query: str) -> Selection:
        """Matches of a CSS selector; `::text` and `::attr(name)` select values."""
        from skitter._extract.selectors import Selector

        return Selector(self._tree).css(query)

    def xpath(self, query: str, **variables: str | float) -> Selection:
        from skitter._extract.selectors import Selector

        return Selector(self._tree).xpath(query, **variables)

    def jmespath(self, path: str) -> JsonSelection:
        """The values at a JMESPath, in a JSON response or in each piece of JSON that a page embeds."""
        from skitter._extract.selectors import select_json

        return select_json(self._readable, path)

    def json(self) -> Any:
        """The body, read as JSON."""
        import json

        return json.loads(self.body or b"")

    def urljoin(self, href: str) -> str | None:
        """The http(s) URL that a link on this page leads to, or None."""
        return resolve(self._outline.base, href)

    def to_dict(self, *fields: str) -> dict[str, Any]:
        """The named fields, or the default ones, as an output would write them."""
        row = {
            name: getattr(self, name)
            for name in fields or DEFAULT_FIELDS["changes" if self.change else "pages"]
        }
        if "links" in row:
            row["links"] = list(
                dict.fromkeys(resolve(link.url, link.url, self.rendered) for link in self.links)
            )
        return row

    @property
    def _has_html(self) -> bool:
        return self.content_type == "text/html" and self.body is not None

    @cached_property
    def _tree(self) -> Document:
        from skitter._extract.html import tree_of

        is_xml = self.content_type.endswith("xml")
        if is_xml and self.body:
            from turbohtml import HTMLParseError, parse_xml

            from skitter._extract.documents.xml import without_namespaces

            # HTML's rules would empty a feed's <link> and fold case, so they are only for damaged XML.
            with suppress(PageError, HTMLParseError):
                return parse_xml(without_namespaces(self.body, self.charset))
        return tree_of(((self._has_html or is_xml) and self.body) or b"", self.charset)[0]

    @cached_property
    def _outline(self) -> Outline:
        from skitter._extract.links import Outline

        return Outline(self._tree, self.url)

    @cached_property
    def _readable(self) -> Readable:
        from skitter._extract.json_documents import Readable

        if self._has_html:
            return Readable(self._tree, self._outline.base, charset=self.charset)
        return Readable(None, self.url, self.content_type, self.body or b"", self.charset)

    @cached_property
    def _stored(self) -> Content | None:
        return None if self._row.content is None else unpack(self._row.content, Content)

    @cached_property
    def _content(self) -> Content | None:
        return self._stored or self._extract(text=self._wants_text, controls=self.change is not None)

    def _extract(self, text: bool, controls: bool = False) -> Content | None:
        from skitter._extract.html import content_of, tree_of

        if not self._has_html:
            return None
        tree = tree_of(self.body or b"", self.charset)[0]
        return content_of(
            tree, self.url, whole_page=self._whole_page, metadata=False, controls=controls, text=text
        )


def page_of(visit: Visit, whole_page: bool) -> Page:
    """The page of a visit that is not stored."""
    task, parsed = visit.task, visit.parsed
    assert parsed is not None and parsed.document is not None and visit.status is not None
    d = parsed.document
    row = PageRow(
        0, 0, 0, task.url, visit.status, visit.at, visit.elapsed, task.depth, parsed.rendered, d.content_type,
        d.charset, d.title, d.digest, head=d.head, content=d.content, body=d.body,
    )  # fmt: skip
    page = Page(row, whole_page)
    if d.content_type != "text/html" and parsed.links:
        page.links = [Link(*link) for link in unpack(parsed.links, LinkSet).details or ()]
    return page


def stored_content(row: PageRow, whole_page: bool) -> Content | None:
    """A stored page's content. If that was not kept, what its body gives, if it can be read here."""
    page = Page(row, whole_page)
    return page._stored or page._extract(text=True, controls=True) or _text_document(page)


def _text_document(page: Page) -> Content | None:
    """Binary formats are left out: their libraries may crash or hang, and so run only in a parser process."""
    from skitter._extract.extractors import Extractors

    media_type, extractors = page.content_type, Extractors({})
    is_text = media_type.startswith("text/") or media_type.endswith(("xml", "json"))
    if is_text and page.body is not None and (extractor := extractors.find_built_in(media_type)):
        with suppress(PageError):
            found = extractors.run(extractor, Source(page.url, media_type, page.body, page.charset))
            text = found.text and storable(found.text)
            return Content(storable(found.markdown), text=text, edition=edition_for(media_type))
    return None

"""One response in; its record, links and items out. This is all that a parser process does."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING

from xxhash import xxh3_128_digest

from skitter._extract import links
from skitter._extract.assets import CSS, read_style_sheet
from skitter._extract.forwarding import forwarded, forwarded_by_header, may_forward_by_script
from skitter._extract.html import HTML, tree_of
from skitter._extract.json_documents import Readable, may_be_json
from skitter._extract.link_sorter import LinkSorter
from skitter._extract.page_content import ContentReader
from skitter._extract.page_filter import PageFilter, media_families
from skitter._extract.quick import quick_parser
from skitter._extract.scraping import Scraping
from skitter._extract.screening import refuse_wall, signs_of, signs_of_text
from skitter._extract.sniff import TEXT, sniff
from skitter._model import http
from skitter._model.codings import decode_body
from skitter._model.editions import edition_for
from skitter._model.fields import CONTENT_FIELDS, PageType
from skitter._model.media_types import MEDIA_FAMILIES, parse_content_type
from skitter._model.packing import compress, decompress, pack
from skitter._model.reasons import PageError, Reason
from skitter._model.records import Content, Document, Job, Parsed, Purpose
from skitter._model.text import storable
from skitter._policy.changes import digest_of
from skitter._policy.render_policy import SURVEY, always_renders
from skitter._policy.robots import directives, heeded, token_of
from skitter._settings.settings import Settings

if TYPE_CHECKING:
    from turbohtml import Document as Tree

_UNREADABLE = (Reason.UNSUPPORTED, Reason.DAMAGED, Reason.ENCRYPTED)


class Parser:
    def __init__(
        self, settings: Settings, fields: Collection[str], checks_links: bool, reads_sitemaps: bool = True
    ) -> None:
        """`fields` are those that somebody will read; no other is computed."""
        self._settings = settings
        self._checks_links = checks_links
        self._reads_sitemaps = reads_sitemaps
        self._wants_content = not CONTENT_FIELDS.isdisjoint(fields)
        self._wants_type = bool(settings.page_type) or "page_type" in fields
        self._agent = token_of(settings.robots_agent)
        self._heeded = heeded(settings)
        self._filter = PageFilter(settings)
        self._media_families = media_families(settings)
        self._resolver = links.LinkResolver(keep_routes=settings.render != "never")
        self._sorter = LinkSorter(settings, self._resolver, "links" in fields, checks_links)
        self._scraping = Scraping(settings)
        self._contents = ContentReader(settings, fields)
        # A crawl that wants no content has tried the scanner already, in the engine.
        others = [name for name in fields if name not in CONTENT_FIELDS]
        self._scanner = quick_parser(settings, others, checks_links) if self._wants_content else None

    def parse(self, job: Job) -> Parsed:
        try:
            scanned = self._scanner.parse(job) if self._scanner else None
            return self._read(job) if scanned is None else self._with_content(job, scanned)
        except PageError as error:
            return Parsed(reason=error.reason, detail=storable(error.detail) or None)

    def _with_content(self, job: Job, scanned: Parsed) -> Parsed:
        """The scanner finds a page's links several times sooner than its tree does, so that gives only content."""
        document = scanned.document
        assert document is not None and document.body is not None
        if document.is_raw:
            body = document.body
            document.body, document.is_raw = compress(body), False
        else:
            body = decompress(document.body) if http.Head(job.head).coding else job.body
        tree = tree_of(body, document.charset)[0]
        content = self._contents.of_tree(job, tree, self._page_type(tree, job.url, scanned))
        document.digest = digest_of(content.text or "")
        document.content = self._contents.packed(content, HTML)
        return scanned

    def _read(self, job: Job) -> Parsed:
        settings = self._settings
        if surveys := job.purpose == SURVEY:
            job.purpose = Purpose.PAGE.value
        head = http.Head(job.head)
        body = decode_body(job.body, head.coding, settings.max_size)
        if job.purpose == Purpose.CHECK:
            return read_style_sheet(job, body)
        declared, charset = parse_content_type(head.content_type)
        media_type = sniff(body, declared)
        # A sheet in scope is queued as a page if a redirect or an <a> leads to it.
        if self._checks_links and media_type == CSS and not job.seed:
            return read_style_sheet(job, body)
        may_be_sitemap = self._reads_sitemaps and (media_type != HTML or job.purpose != Purpose.PAGE)
        if may_be_sitemap and (sitemap := self._sitemap(job, body)):
            return sitemap
        asked = directives(head.robots, self._agent) & self._heeded if head.robots else set()
        document = Document(media_type, charset, None, None, head.stored, None, None)
        parsed = Parsed(document)
        _leave_out(parsed, self._filter.by_url_and_type(job.url, media_type))
        unread = None
        if media_type == HTML:
            content, page = self._html(job, body, document, parsed, asked, surveys)
            if parsed.location:
                return Parsed(location=parsed.location, detail=parsed.detail)
            if surveys and parsed.script_built:
                document.content = pack(content) if content else None
                return parsed
            parsed.signs = signs_of(job, body, document)
        elif media_type == TEXT and (moved := forwarded_by_header(job.url, _refresh_header(job), body)):
            return moved
        else:
            content = Content("", edition=edition_for(media_type))
            page = Readable(None, job.url, media_type, body, charset)
            parsed.signs = signs_of_text(job, body, document) if media_type == TEXT else None
            try:
                content = self._other(job, body, document, parsed, asked, page)
            except PageError as error:
                unread = self._tolerate(error, media_type, parsed)
            self._scraping.select(job, page, parsed, asked)
        self._fill_in(job, body, document, content, parsed)
        if settings.parse:
            self._scraping.run_parse(job, body, page.base, document, parsed)
        # A file that no extractor reads is recorded only if the user's function or selectors made something of it.
        if unread and not (parsed.items or parsed.requests or parsed.next):
            raise unread
        if page.faults and not parsed.reason:
            parsed.detail, parsed.is_json_damaged = storable(page.fault or ""), page.is_body_damaged
        if parsed.reason:
            parsed.document, parsed.items = None, ()
        elif "noindex" in asked:
            parsed.document, parsed.reason = None, Reason.NOINDEX
        return parsed

    def _tolerate(self, error: PageError, media_type: str, parsed: Parsed) -> PageError | None:
        """For a file that no extractor reads. Raises `error`, or returns it if that depends on the items."""
        settings, is_unreadable = self._settings, error.reason in _UNREADABLE
        is_named = error.reason is Reason.UNSUPPORTED and self._filter.names(media_type)
        is_wanted = is_named or (settings.unreadable and is_unreadable)
        may_give_items = settings.parse or (self._scraping.reads_json and may_be_json(media_type))
        if not (is_wanted or (may_give_items and is_unreadable)):
            raise error
        parsed.detail = f"not extracted: {error.reason.meaning}"
        return None if is_wanted else error

    def _fill_in(
        self, job: Job, body: bytes, document: Document, content: Content | None, parsed: Parsed
    ) -> None:
        """The digests, and the content and body as they are stored."""
        media_type = document.content_type
        if content is None:
            document.digest = xxh3_128_digest(body) if body else None
        else:
            is_media = media_type.startswith(MEDIA_FAMILIES)
            is_opaque = is_media or (media_type != HTML and parsed.detail is not None)
            document.digest = xxh3_128_digest(body) if is_opaque else digest_of(content.text or "")
            document.content = self._contents.packed(content, media_type)
        if job.revisit:
            parsed.body_digest = xxh3_128_digest(body)
        if self._settings.bodies and not parsed.reason:
            document.body = compress(body)

    def _html(
        self, job: Job, body: bytes, document: Document, parsed: Parsed, asked: set[str], surveys: bool
    ) -> tuple[Content | None, Readable]:
        settings = self._settings
        tree, document.charset = tree_of(body, document.charset)
        outline = links.Outline(tree, job.url, self._agent)
        page = Readable(tree, outline.base, charset=document.charset)
        document.title = outline.title or None
        if refresh := _refresh_header(job):
            outline.add_refresh(refresh)
        if outline.robots:
            asked |= directives(outline.robots, self._agent) & self._heeded
        lacks_required = not parsed.reason and _leave_out(parsed, self._filter.by_selectors(page))
        page_type = self._page_type(tree, job.url, parsed)
        linked = self._sorter.sort_html(tree, outline, job, body, document.charset, parsed, asked)
        refuse_wall(job, body, document, linked)
        # Where a browser runs the scripts, it tells what they do.
        if not (surveys and tree.select_one("script, [onload]") is not None):
            scripts = not job.rendered and may_forward_by_script(body, linked)
            routes = settings.render != "never"
            if moved := forwarded(tree, outline, job.url, document.charset, refresh, scripts, routes):
                parsed.location, parsed.detail = moved.location, moved.detail
                return None, page
        if surveys and (always_renders(settings, job.url) or _has_button(tree, settings)):
            parsed.script_built, parsed.reason, parsed.detail = True, None, None
            return None, page
        self._scraping.select(job, page, parsed, asked)
        if surveys:
            self._scraping.survey(job, tree, parsed, lacks_required)
        elif (
            job.seed
            and len(parsed.follow) < 3
            and settings.render == "never"
            and not self._scraping.has_json(parsed)
        ):
            from skitter._extract.scripted import is_shell

            parsed.script_built = is_shell(tree)
        if parsed.reason:
            return None, page
        if not (
            self._wants_content
            or self._contents.has_html_plugin
            or job.revisit
            or parsed.script_built
            or job.rendered
        ):
            return None, page
        if not self._contents.has_html_plugin:
            return self._contents.of_tree(job, tree, page_type), page
        content = self._contents.by_extractor(job, body, document)[0]
        content.headline, content.page_type = self._contents.headline(tree, job.url), page_type
        return content, page

    def _page_type(self, tree: Tree, url: str, parsed: Parsed) -> str | None:
        """Leaves out a page of a type that is not wanted. None if nobody needs the type."""
        if parsed.reason or not self._wants_type:
            return None
        from skitter._extract.page_type import page_type_of

        page_type = page_type_of(tree, url)
        _leave_out(parsed, self._filter.by_page_type(page_type))
        return page_type

    def _other(
        self, job: Job, body: bytes, document: Document, parsed: Parsed, asked: set[str], page: Readable
    ) -> Content | None:
        is_media = document.content_type.startswith(MEDIA_FAMILIES)
        if is_media and not (parsed.reason or document.content_type.startswith(self._media_families)):
            raise PageError(Reason.MEDIA)
        why_not = self._filter.by_selectors(page) or self._filter.by_page_type(PageType.OTHER)
        if parsed.reason or _leave_out(parsed, why_not):
            # Only its extractor can find the links of a feed or a PDF.
            if not is_media and (self._settings.follow or self._settings.parse):
                with suppress(PageError):
                    self._sorter.sort_found(
                        self._contents.by_extractor(job, body, document)[1], job.url, parsed, asked
                    )
            return None
        content, found = self._contents.by_extractor(job, body, document)
        self._sorter.sort_found(found, job.url, parsed, asked)
        return content

    def _sitemap(self, job: Job, body: bytes) -> Parsed | None:
        from skitter._extract.sitemaps import is_url_list, read_sitemap

        announced = job.purpose != Purpose.PAGE
        sitemap = read_sitemap(body, job.url, expected=announced or (job.seed and is_url_list(body)))
        if sitemap is None:
            if announced:
                raise PageError(Reason.UNSUPPORTED, "not a sitemap")
            return None
        pages = list(self._resolver.resolve_all(job.url, (url for url, _ in sitemap.pages)))
        children = list(self._resolver.resolve_all(job.url, sitemap.sitemaps))
        dated = ((url, at) for url, at in sitemap.pages if at and job.revisit)
        modified = [(url, at) for href, at in dated for url in self._resolver.resolve_all(job.url, [href])]
        return Parsed(follow=pages, sitemaps=children, modified=modified, detail=sitemap.note)


def _leave_out(parsed: Parsed, why: str | None) -> bool:
    if why:
        parsed.reason, parsed.detail = Reason.FILTERED, why
    return bool(why)


def _has_button(tree: Tree, settings: Settings) -> bool:
    from skitter._extract.scripted import buttons_in

    return any(buttons_in(tree, selector) for selector in settings.click)


def _refresh_header(job: Job) -> str:
    return http.header(job.head, "refresh") if b"efresh" in job.head or b"EFRESH" in job.head else ""

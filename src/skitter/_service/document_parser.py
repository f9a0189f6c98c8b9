"""The parser of a job or a scrape: a crawl's, which also gives each page one item, its document."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_128_digest

from skitter._extract.page import Page
from skitter._extract.parser import Parser
from skitter._extract.quick import quick_parser
from skitter._model.packing import compress, unpack
from skitter._model.reasons import Reason
from skitter._model.records import Job, LinkSet, PageRow, Parsed
from skitter._model.text import storable
from skitter._policy.robots import heeded, token_of
from skitter._policy.sign_ins import SIGN_IN_FORM
from skitter._service.documents import DocumentWriter, Found
from skitter._settings.settings import Settings, layered

_UNREADABLE = (Reason.UNSUPPORTED, Reason.DAMAGED, Reason.ENCRYPTED, Reason.MEDIA, Reason.TRUNCATED)


class DocumentParser:
    """The scanner finds the links where it can, so that a page's tree is built and its content extracted once."""

    def __init__(
        self, settings: Settings, fields: Collection[str], checks_links: bool, reads_sitemaps: bool
    ) -> None:
        assert isinstance(settings.parse, DocumentWriter)
        self._write = settings.parse
        self._pages: list[Page] = []
        self._agent = None
        if settings._lists_pages:
            # A page that was asked for by name is given, with a warning.
            self._agent = token_of(settings.robots_agent) if "noindex" in heeded(settings) else None
            settings = layered(settings, Settings(ignore_noindex=True))
        self._scanner = quick_parser(layered(settings, Settings(parse=None)), (), checks_links)
        collecting = layered(settings, Settings(parse=self._pages.append))
        self._parser = Parser(collecting, (), checks_links, reads_sitemaps and not settings._lists_pages)

    def parse(self, job: Job) -> Parsed:
        parsed, page = self._read(job)
        if page is None or parsed.document is None:
            return parsed
        if parsed.signs and parsed.signs.form and not parsed.signs.form.is_for_member and job.status != 404:
            return Parsed(reason=Reason.LOGIN_REQUIRED, detail=SIGN_IN_FORM)
        found = Found(
            job.source,
            links_in(parsed) if "links" in self._write.formats else (),
            parsed.script_built,
            parsed.document.content is not None,
            self._agent,
        )
        parsed.items = [encode_document(self._write(page, found))]
        return parsed

    def _read(self, job: Job) -> tuple[Parsed, Page | None]:
        if self._scanner and job.status < 400 and (scanned := self._scanner.parse(job)):
            return scanned, _scanned_page(job, scanned)
        self._pages.clear()
        parsed = self._parser.parse(job)
        if job.status >= 400 and parsed.reason in _UNREADABLE:
            # The status is the answer, whatever came with it.
            status_line = job.head.partition(b"\n")[0]
            parsed = self._parser.parse(replace(job, head=status_line + b"\n", body=b""))
        return parsed, self._pages.pop() if self._pages else None


def links_in(parsed: Parsed, follows_only: bool = False) -> list[str]:
    if parsed.raw_links is not None:
        found = msgspec.msgpack.decode(parsed.raw_links, type=LinkSet)
    else:
        found = unpack(parsed.links, LinkSet) if parsed.links else LinkSet([], [])
    return found.follow if follows_only else [*found.follow, *found.nofollow, *found.actions]


def encode_document(document: dict[str, Any]) -> bytes:
    try:
        return msgspec.json.encode(document)
    except UnicodeEncodeError:
        return storable(json.dumps(document, ensure_ascii=False)).encode()


def _scanned_page(job: Job, scanned: Parsed) -> Page:
    """Also compresses the body, which the scanner leaves to the engine's process."""
    d = scanned.document
    assert d is not None and d.body is not None
    row = PageRow(0, 0, 0, job.url, job.status, job.fetched_at, 0.0, job.depth, False, d.content_type)
    page = Page(row._replace(charset=d.charset, title=d.title, head=job.head, body=d.body))
    if d.is_raw:
        page.body = d.body
        d.digest, d.body, d.is_raw = xxh3_128_digest(d.body), compress(d.body), False
    return page

"""Running a parse function over the stored pages."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterator
from contextlib import closing, redirect_stdout
from functools import partial
from typing import Any, NamedTuple

import cloudpickle
import msgspec

from skitter._analysis.process_pool import WorkerExit, WorkerSetup, in_workers
from skitter._extract.hrefs import BAD
from skitter._extract.page import Page
from skitter._extract.scraping import loaded, scraper_for
from skitter._extract.user_code import encode_item, run_parse
from skitter._model.batches import batches
from skitter._model.errors import PagesFailedError, UsageError
from skitter._model.extraction import Link
from skitter._model.reasons import PageError
from skitter._model.records import Extra, PageRow
from skitter._model.text import printable, redact
from skitter._settings.settings import Settings, layered
from skitter._store.reader import ALL_PARTS, Reader

log = logging.getLogger("skitter")

_JOB_BYTES, _JOB_PAGES = 256 * 1024, 16
_MOST_WARNINGS = 20
_CRAWL_SETTINGS = ("parse_timeout", "parse_memory", "whole_page")


class _Stored(NamedTuple):
    row: PageRow
    # Only its extractor can find the links of a document that is not HTML.
    links: list[tuple[str, str, str]] | None
    context: bytes | None


class _Result(NamedTuple):
    items: list[bytes]
    matched: list[str]
    has_requests: bool = False
    fault: str | None = None


def parse_stored(reader: Reader, settings: Settings) -> Iterator[tuple[int, list[bytes], list[str]]]:
    """As `scrape_stored`. A page that fails gives nothing, and `PagesFailedError` follows the last page."""
    facts = reader.facts()
    own = {name: value for name, value in facts.settings.items() if name in _CRAWL_SETTINGS}
    settings = layered(Settings(**own), settings)
    setup = WorkerSetup(pickled(settings), settings.parse_timeout, settings.parse_memory)
    pages = (_stored(reader, row, "parse" in facts.withheld) for row in reader.pages(ALL_PARTS))
    jobs = batches(pages, lambda page: len(page.row.body or b""), _JOB_BYTES, _JOB_PAGES)
    failures, first, has_requests = 0, "", False
    with closing(in_workers(setup, jobs, settings.processes)) as results:
        for page, result in results:
            if fault := _why_dead(result, settings) if isinstance(result, WorkerExit) else result.fault:
                line = printable(redact(f"{page.row.url}: {fault}"))
                failures, first = failures + 1, first or line
                if failures <= _MOST_WARNINGS:
                    log.warning("%s", line)
                continue
            if result.has_requests and not has_requests:
                has_requests = True
                log.warning("the parse function yields requests; an export sends none")
            yield page.row.url_id, result.items, result.matched
    if failures:
        where = f"{failures:,} pages, first on {first}" if failures > 1 else first
        raise PagesFailedError(f"the parse function failed on {where}", "a page that fails gives no items")


def pickled(settings: Settings) -> bytes:
    """Closures travel by value."""
    # Our stdout may be the output, and a module may print as it is imported.
    with redirect_stdout(sys.stderr):
        parser = _PageParser(settings)
    try:
        return bytes(cloudpickle.dumps(parser))
    except Exception as error:
        hint = "it runs in another process: open files, locks and connections inside it, not around it"
        raise UsageError(f"the parse function cannot be sent to the workers: {error}", hint) from None


def _stored(reader: Reader, row: PageRow, may_have_context: bool) -> _Stored:
    links = reader.link_set(row.url_id) if row.content_type != "text/html" else None
    sql = "SELECT extra FROM urls WHERE id = ?"
    extra = reader.db.query(sql, row.url_id)[0][0] if may_have_context else None
    return _Stored(
        row, links.details if links else None, extra and msgspec.json.decode(extra, type=Extra).context
    )


def _why_dead(ending: WorkerExit, settings: Settings) -> str:
    if ending.is_timeout:
        return f"it took longer than --parse-timeout ({settings.parse_timeout:g}s)"
    how = f"signal {-ending.code}" if ending.code < 0 else f"code {ending.code}"
    return f"its process ended with {how}, twice; it crashed, or needs more than --parse-memory"


class _PageParser:
    """The function is loaded as a worker starts, so that its imports count against no page's time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._scraper = scraper_for(settings)
        self._parse = loaded(settings.parse)

    def __reduce__(self) -> tuple[Any, ...]:
        return _PageParser, (self._settings,)

    def __call__(self, stored: _Stored) -> _Result:
        page = Page(stored.row, self._settings.whole_page)
        if stored.links is not None:
            page.links = [Link(*link) for link in stored.links if not link[0].startswith(BAD)]
        page.context = stored.context and msgspec.json.decode(stored.context)
        try:
            selected, matched = self._scraper.items_of(page._readable) if self._scraper else ([], set())
            items, requests = run_parse(self._parse, page, page.url, routes=False)
        except PageError as error:
            return _Result([], [], fault=error.detail)
        return _Result([*map(partial(encode_item, page.url), selected), *items], [*matched], bool(requests))

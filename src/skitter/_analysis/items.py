"""Running selectors on stored pages."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from itertools import islice

from skitter._extract.html import HTML
from skitter._extract.json_documents import SELECTOR_FAULT, Readable, may_be_json
from skitter._extract.page import Page
from skitter._extract.scraping import pager_for, scraper_for
from skitter._extract.user_code import encode_item
from skitter._frontier.queueing import sql_list
from skitter._model.reasons import Reason, told
from skitter._model.records import PageRow
from skitter._model.text import printable, redact
from skitter._policy.pagers import AWAITED, NEXT
from skitter._settings.settings import Settings
from skitter._store.ledger import Counts
from skitter._store.reader import Reader

log = logging.getLogger("skitter")

_MOST_WARNINGS = 20
# The user asked for these, or the summary tells of them already.
_EXPECTED_ENDS = (Reason.FILTERED, Reason.NOINDEX, Reason.BUDGET, Reason.HOST_BUDGET, Reason.TRAP)


def scrape_stored(reader: Reader, settings: Settings) -> Iterator[tuple[int, list[bytes], list[str]]]:
    """For each stored page that can give items: its URL's id, its items, and the selectors that matched."""
    if settings.parse:
        from skitter._analysis.parsing import parse_stored

        yield from parse_stored(reader, settings)
    elif scraper := scraper_for(settings):
        faults: set[str] = set()
        for row, page in _readable(reader, scraper.reads_json):
            items, matched = scraper.items_of(page)
            if page.fault and page.fault not in faults and len(faults) < _MOST_WARNINGS:
                faults.add(page.fault)
                log.warning("%s", printable(redact(f"{row.url}: {page.fault}")))
            yield row.url_id, [encode_item(row.url, item) for item in items], list(matched)


def next_of_stored(reader: Reader, settings: Settings, counts: Counts) -> Iterator[tuple[int, str | None]]:
    """For each stored page: its URL's id, and where --next leads. Counts the matches anew."""
    pager = pager_for(settings)
    assert pager is not None
    counts["matched:--next"] = 0
    for row, page in _readable(reader, with_json=True):
        url = pager.next_of(page, row.url)
        counts["matched:--next"] += url is not None
        yield row.url_id, url


def _readable(reader: Reader, with_json: bool) -> Iterator[tuple[PageRow, Readable]]:
    for row in reader.pages({"body"}):
        if row.body is not None and (
            row.content_type == HTML or (with_json and may_be_json(row.content_type))
        ):
            yield row, Page(row)._readable


def selector_faults(reader: Reader, settings: Settings) -> list[str]:
    """Notes on pages where a JSON selector failed, and on a pager that was not followed to its end."""
    notes = []
    if any("json" in selector for selector in (*settings.select, settings.each or "", settings.next or "")):
        failed = reader.urls(f"substr(u.detail, 1, {len(SELECTOR_FAULT)}) = '{SELECTOR_FAULT}'")
        for first in islice(failed, 1):
            others = sum(1 for _ in failed)
            where = first.url[:200] + (f" and {others:,} more" if others else "")
            notes.append(f"on {where}, {str(first.detail).removeprefix(SELECTOR_FAULT)}")
    if settings.next:
        expected = sql_list(_EXPECTED_ENDS)
        ends = reader.urls(f"u.streak >= {NEXT} AND u.streak < {AWAITED} AND u.reason NOT IN ({expected})")
        for end in islice(ends, 1):
            reason = Reason(str(end.reason))
            hint = reason.hint_for(end.detail)
            notes.append(
                f"--next stopped: {told(end.url[:200], reason, end.status, end.detail)}"
                + (f"; {hint}" if hint else "")
            )
    return notes


def never_matched(settings: Settings, matched: set[str]) -> list[str]:
    """A note for each selector that no page matched. When --each did not, the others never ran."""
    notes = []
    if settings.next and "--next" not in matched:
        notes.append(f"--next {settings.next} matched nothing on any page")
    if settings.each and "--each" not in matched:
        return [*notes, f"--each {settings.each} matched nothing on any page"]
    for entry in settings.select:
        name, _, selector = entry.partition("=")
        if name in matched:
            continue
        lacks_prefix = (settings.each or "").startswith(("json:", "jsonld:")) and ":" not in selector
        hint = f"; for a key of the JSON, write {name}=json:{selector}" if lacks_prefix else ""
        notes.append(f"--select {entry} matched nothing on any page{hint}")
    return notes

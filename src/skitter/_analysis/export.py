"""The rows of each kind, and writing them to an output in one go."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from xxhash import xxh3_128_hexdigest

from skitter._analysis.broken import broken_links, failed_seeds, unchecked_links
from skitter._analysis.chunks import Chunker
from skitter._analysis.corpus import Corpus
from skitter._analysis.duplicates import Duplicates
from skitter._analysis.files import file_records
from skitter._analysis.graph import Graph
from skitter._analysis.hosts import host_rows
from skitter._analysis.item_rows import ItemRows
from skitter._analysis.keyed_rows import change_row, is_stored, item_id, key_for, once_by_key
from skitter._analysis.log import page_record
from skitter._analysis.pages import Pages
from skitter._analysis.selection import Selection
from skitter._analysis.staged import all_urls
from skitter._extract.hrefs import BAD
from skitter._extract.page import Page
from skitter._io.outputs.registry import ChosenOutput
from skitter._model.batches import batches
from skitter._model.delivery import BATCH_BYTES, Output, PausedError, Record, size_of
from skitter._model.errors import PagesFailedError, PartlyWrittenError
from skitter._model.fields import are_item_changes
from skitter._model.urls import resolve
from skitter._policy.pacing import backoff
from skitter._settings.settings import Settings
from skitter._store import keyed
from skitter._store.database import Database
from skitter._store.reader import Reader

__all__ = ["Selection", "export", "pages_of", "rows_of"]

log = logging.getLogger("skitter")

_BATCH = 200
_MOST_REFUSALS = 7
_LONGEST_PAUSE = 300
# What a row is about. Its id comes from that, and so does not move when other rows come and go.
_SUBJECTS = {
    "urls": ("id",),
    "links": ("source", "target", "text", "rel"),
    "broken": ("source", "target"),
    "duplicates": ("url",),
    "hosts": ("host",),
}


def pages_of(reader: Reader, kind: str, fields: Sequence[str] | None, selection: Selection) -> Iterator[Page]:
    """Pages or changes."""
    corpus = Corpus(reader, fields, selection)
    return corpus.changes() if kind == "changes" else corpus.pages()


def rows_of(
    reader: Reader, kind: str, selection: Selection, fields: Sequence[str] = ()
) -> Iterator[dict[str, Any]]:
    """Any other kind, with every field. Items have `fields`, if there are any."""
    if kind == "items":
        return (row for _, row in _items(reader, selection, fields))
    if kind == "chunks":
        return (dict(record.row) for record in _chunks(reader, selection, fields))
    if kind == "urls":
        return (row._asdict() for row in all_urls(reader))
    if kind == "broken":
        remembered = bool(reader.facts().settings.get("fragments"))
        fragments = remembered if selection.fragments is None else selection.fragments
        return broken_links(reader, fragments, selection.accept)
    if kind == "duplicates":
        return Duplicates(reader, Graph(reader), selection.whole_page).rows()
    return host_rows(reader) if kind == "hosts" else _links(reader)


def _items(
    reader: Reader, selection: Selection, fields: Sequence[str] | None, is_upserted: bool = False
) -> Iterator[tuple[int | str, dict[str, Any]]]:
    items = _scraped(reader, selection.scraping) if selection.scraping else reader.items(selection.after)
    rows = ItemRows(reader, fields, selection)
    if field := key_for(reader, selection):
        is_kept = is_stored(reader, selection)
        best = keyed.items(reader, selection.after) if is_kept else once_by_key(reader, field, items)
        return ((item_id(row, is_upserted), rows.row(row.item, row.url_id)) for row in best if row.item)
    return ((seq, rows.row(item, url_id)) for seq, url_id, item in items)


def _chunks(reader: Reader, selection: Selection, fields: Sequence[str] | None) -> Iterator[Record]:
    chunker = Chunker(reader, fields, selection)
    for page in pages_of(reader, "pages", chunker.page_fields, selection):
        yield from chunker.records(page)


def _scraped(reader: Reader, settings: Settings) -> Iterator[tuple[str, int, bytes]]:
    from skitter._analysis.items import never_matched, scrape_stored

    matched: set[str] = set()
    for url_id, items, names in scrape_stored(reader, settings):
        matched.update(names)
        for place, item in enumerate(items):
            yield xxh3_128_hexdigest(b"%d %d %s" % (url_id, place, item)), url_id, item
    for note in never_matched(settings, matched):
        log.warning("%s", note)


def _links(reader: Reader) -> Iterator[dict[str, Any]]:
    pages, routes = Pages(reader, ()), reader.facts().settings.get("render", "never") != "never"
    for url_id, source, _, link_set in reader.link_sets():
        links = (link for link in pages.links(url_id, link_set.details) if not link.url.startswith(BAD))
        # A jump within the page is no link between pages.
        between = (link for link in links if not link.url.startswith(source + "#") or routes)
        for target, text, rel in dict.fromkeys((resolve(url, url, routes), *rest) for url, *rest in between):
            yield {"source": source, "target": target, "text": text, "rel": rel}


def export(
    reader: Reader, kind: str, chosen: ChosenOutput, selection: Selection, writable: Database | None = None
) -> int:
    """Returns the number of rows. A synced queue needs the state to be `writable`, if `reader`'s is not."""
    if chosen.sync:
        return _sync(reader, chosen, selection, writable)
    failures: list[PagesFailedError] = []
    records = _noting_failure(_records(reader, kind, chosen, selection), failures)
    rest, written = batches(records, size_of, BATCH_BYTES, _BATCH), 0
    # Read before opening, so that a refusal leaves no table or header behind.
    batch = next(rest, None)
    if failures and not batch:
        raise failures[0]
    with chosen.as_a_whole() as output:
        try:
            output.open(None)
            while batch:
                _write(output, batch)
                written += sum("url" in record.row for record in batch) if chosen.is_llms else len(batch)
                batch = next(rest, None)
        except BaseException:
            with suppress(Exception):
                output.close()
            raise
        output.close()
    if failures:
        raise failures[0]
    return written


def _noting_failure(records: Iterator[Record], failures: list[PagesFailedError]) -> Iterator[Record]:
    """The items of the pages that did not fail are still written."""
    try:
        yield from records
    except PagesFailedError as error:
        failures.append(error)


def _sync(reader: Reader, chosen: ChosenOutput, selection: Selection, writable: Database | None) -> int:
    from skitter._analysis.sync import Sync

    sync, refusals = Sync(reader, chosen, selection, writable), 0
    try:
        sync.open()
        while True:
            try:
                for _ in sync.catch_up(is_final=True):
                    refusals = 0
                break
            except PartlyWrittenError as error:
                refusals = _wait_after(error, refusals)
        count = sync.count()
    except BaseException:
        with suppress(Exception):
            sync.close()
        raise
    sync.close()
    return count


def _wait_after(error: PartlyWrittenError, refusals: int) -> int:
    """Returns the number of refusals in a row."""
    pause = error.seconds if isinstance(error, PausedError) else 0
    refusals = 1 if error.count else refusals + 1
    if refusals > _MOST_REFUSALS or pause > _LONGEST_PAUSE:
        raise error
    time.sleep(max(pause, backoff(refusals, 0.25, 0.5)))
    return refusals


def _write(output: Output, batch: list[Record]) -> None:
    """A full queue is waited for as long as it takes something now and then."""
    refusals = 0
    while True:
        try:
            output.write(batch)
            return
        except PartlyWrittenError as error:
            batch, refusals = batch[error.count :], _wait_after(error, refusals)


def _records(reader: Reader, kind: str, chosen: ChosenOutput, selection: Selection) -> Iterator[Record]:
    prefix, fields = f"{reader.uid()}-{kind}-", chosen.fields
    if chosen.is_llms:
        from skitter._analysis.llms import llms_records

        yield from llms_records(reader, fields or (), selection)
    elif kind == "files":
        rows_since = (row for row in reader.files() if row.fetched_at >= (selection.since or 0))
        yield from (record for _, record in file_records(rows_since))
    elif kind == "changes" and are_item_changes(fields or (), keyed.item_key_of(reader)):
        for change in keyed.changes(reader, selection.after, selection.since or 0.0):
            yield Record(f"{prefix}{change.seq}", change_row(reader, change, fields or ()))
    elif kind in ("pages", "changes"):
        for page in pages_of(reader, kind, None if chosen.needs_exchange else fields, selection):
            yield page_record(page, f"{prefix}{page.seq}", fields or (), chosen.needs_exchange)
    elif kind == "chunks":
        yield from _chunks(reader, selection, fields)
    elif kind == "items":
        for seq, row in _items(reader, selection, fields, chosen.is_table):
            yield Record(f"{prefix}{seq}", row)
    else:
        rows = _test_results(reader, selection) if chosen.is_test_report else rows_of(reader, kind, selection)
        for row in rows:
            subject = xxh3_128_hexdigest(ascii([row[name] for name in _SUBJECTS[kind]]).encode())
            yield Record(prefix + subject, {name: row[name] for name in fields or row})


def _test_results(reader: Reader, selection: Selection) -> Iterator[dict[str, Any]]:
    for row in chain(failed_seeds(reader), rows_of(reader, "broken", selection)):
        yield row | {"unverified": False}
    for row in unchecked_links(reader, selection.accept):
        yield row | {"unverified": True}

"""Reading a running crawl's log in the caller's own thread."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Generator, Iterator
from contextlib import closing
from time import monotonic
from typing import Any

from skitter._analysis.item_rows import ItemRows
from skitter._analysis.pages import EVERY_PART
from skitter._analysis.unlinking import unlinked
from skitter._extract.page import Page
from skitter._job.run import Run
from skitter._model.fields import UnlinkedFields
from skitter._store.database import StateUnavailableError
from skitter._store.ledger import Counts
from skitter._store.reader import Reader

# The crawl waits for a consumer that is this many results behind.
MOST_LAG = 100
_POLL = 0.01
_LONGEST_RUN = 0.005


class _Consumer:
    def __init__(self, counter: str, position: int) -> None:
        self.position = position
        self.head = 0
        self.news = threading.Event()
        self._counter = counter

    def committed(self, counts: Counts) -> None:
        if counts[self._counter] != self.head:
            self.head = counts[self._counter]
            self.news.set()

    def holds_back(self) -> str | None:
        return "the loop that reads the results" if self.head - self.position > MOST_LAG else None


def results(run: Run, after: int, blocking: bool) -> Iterator[Any]:
    """Each result as it commits, and None whenever there is nothing yet."""
    consumer = _Consumer(run.log.counter if run.targets.is_log else "", max(after, run.log.floor))
    run.followers.append(consumer)
    consumer.news.set()
    run.start()
    while True:
        try:
            with closing(run.connect()) as db:
                yield from _follow(run, consumer, Reader(db), blocking)
                if run.summary and run.summary.stopped_by is None and not run.summary.undelivered:
                    run.end_pass(db)
                return
        except StateUnavailableError:
            if run.ended.wait(0.5 if blocking else 0):
                raise
            consumer.news.set()
            yield None


def _follow(run: Run, consumer: _Consumer, reader: Reader, blocking: bool) -> Iterator[Any]:
    while True:
        is_last = run.ended.is_set()
        if run.targets.is_log and (is_last or consumer.news.wait(_POLL if blocking else 0)):
            consumer.news.clear()
            head = consumer.head
            yield from _committed(run, consumer, reader)
            consumer.position = max(consumer.position, head)
        elif not is_last:
            run.ended.wait(_POLL if blocking and not run.targets.is_log else 0)
            yield None
        if is_last:
            break
    if run.error:
        raise run.error
    if not run.targets.is_log:
        yield from _at_end(run, reader, consumer.position)


def _page_fields(run: Run) -> tuple[str, ...]:
    """A page outlives a temporary state, so it is given all that any attribute may need."""
    return (*EVERY_PART, *(run.targets.fields or ()))


def _item_fields(run: Run) -> tuple[str, ...]:
    fields = run.targets.fields or ()
    return UnlinkedFields(fields) if run.settings.links == "none" else fields


def _as_asked(run: Run, page: Page) -> Page:
    return unlinked(page) if run.settings.links == "none" else page


def _committed(run: Run, consumer: _Consumer, reader: Reader) -> Iterator[Any]:
    if run.log.by_key:
        for seq, record in run.log.records(reader, consumer.position, _item_fields(run), False):
            consumer.position = seq
            yield record.row
    elif run.log.kind == "items":
        rows = ItemRows(reader, _item_fields(run))
        for seq, url_id, item in reader.items(consumer.position):
            consumer.position = seq
            yield rows.row(item, url_id)
    else:
        for page in run.log.pages(reader, consumer.position, _page_fields(run)):
            consumer.position = page.seq
            yield _as_asked(run, page)


def _at_end(run: Run, reader: Reader, after: int) -> Iterator[Any]:
    from skitter._analysis.export import Selection, pages_of, rows_of

    if run.log.kind == "broken":
        return rows_of(reader, "broken", Selection())
    if run.log.kind == "items":
        return rows_of(reader, "items", Selection(after=after), _item_fields(run))
    pages = pages_of(reader, run.log.kind, _page_fields(run), Selection(after=after))
    return (_as_asked(run, page) for page in pages)


class AsyncResults:
    """A plain object, not an async generator, so that leaving the loop ends the crawl at once."""

    def __init__(self, source: Generator[Any, None, None]) -> None:
        self._source = source
        self._yielded_at = monotonic()

    def __aiter__(self) -> AsyncResults:
        return self

    async def __anext__(self) -> Any:
        if monotonic() > self._yielded_at + _LONGEST_RUN:
            await asyncio.sleep(0)
            self._yielded_at = monotonic()
        try:
            for result in self._source:
                if result is not None:
                    return result
                await asyncio.sleep(_POLL)
        except BaseException:
            self._source.close()
            raise
        raise StopAsyncIteration

    async def aclose(self) -> None:
        self._source.close()

"""Today's pages, items or chunks, gathered by the page that they come from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import msgspec

from skitter._analysis.chunks import Chunker
from skitter._analysis.corpus import Corpus
from skitter._analysis.identity import item_keys
from skitter._analysis.item_rows import ItemRows
from skitter._analysis.keyed_rows import is_stored, key_for, once_by_key
from skitter._analysis.pages import Pages, parts_for
from skitter._analysis.selection import Selection
from skitter._analysis.unlinking import row_of
from skitter._extract.page import Page
from skitter._model.delivery import PageRows, Record
from skitter._model.text import storable
from skitter._store import keyed
from skitter._store.keyed import KeyedRow
from skitter._store.reader import Reader


class RowsByPage:
    def __init__(
        self, reader: Reader, kind: str, fields: Sequence[str] | None, selection: Selection, is_whole: bool
    ) -> None:
        """`is_whole` is for rows that depend on all the pages. Only `added` can give those."""
        self._reader, self._kind, self._fields = reader, kind, fields
        self._selection, self._is_whole = selection, is_whole
        self.chunker = Chunker(reader, fields, selection) if kind == "chunks" else None
        self._page_fields = self.chunker.page_fields if self.chunker else fields
        if kind == "items":
            self._key = key_for(reader, selection)
            self._items = ItemRows(reader, fields, selection if is_whole else None)
        else:
            self._pages = Pages(reader, self._page_fields, selection.whole_page)

    def added(self, after: int) -> Iterator[tuple[int, PageRows]]:
        """What the log of pages or of items holds after a `seq`, each with the `seq` that it reaches."""
        if self._kind != "items":
            if self._is_whole:
                pages = Corpus(self._reader, self._page_fields, self._selection).pages()
            else:
                pages = self._pages.current(after)
            yield from ((page.seq, self._of_page(page)) for page in pages)
        elif self._key:
            yield from ((row.seq, self._of_key(row)) for row in self._by_key(self._key, after))
        elif self._selection.scraping:
            from skitter._analysis.items import scrape_stored

            for url_id, items, _ in scrape_stored(self._reader, self._selection.scraping):
                yield 0, self._of_items(url_id, items)
        else:
            for url_id, group in groupby(self._reader.items(after), itemgetter(1)):
                rows = list(group)
                yield rows[-1][0], self._of_items(url_id, [item for _, _, item in rows])

    def now(self, url_id: int) -> PageRows | None:
        """None if another worker has just replaced the page, and `added` has yet to give it."""
        if self._kind == "items":
            return self._of_items(url_id, [item for _, _, item in self._reader.items_of(url_id)])
        if row := self._reader.page_at(url_id, parts_for(self._page_fields)):
            return self._of_page(self._pages.page(row))
        page, url, seq = self._address(url_id)
        return PageRows(page, url, []) if seq is None else None

    def _by_key(self, field: str, after: int) -> Iterator[KeyedRow]:
        reader, scraping = self._reader, self._selection.scraping
        if not self._is_whole or is_stored(reader, self._selection):
            return keyed.items(reader, after)
        if not scraping:
            return once_by_key(reader, field, reader.items())
        from skitter._analysis.items import scrape_stored

        pages = scrape_stored(reader, scraping)
        return once_by_key(reader, field, ((0, url_id, item) for url_id, items, _ in pages for item in items))

    def _of_key(self, row: KeyedRow) -> PageRows:
        """A key stands in for the page, so a row stays when its item moves."""
        key = row.key.hex()
        if row.item is None:
            return PageRows(key, "", [])
        url = msgspec.json.decode(row.item).get("url")
        record = Record(key, self._items.row(row.item, row.url_id))
        return PageRows(key, storable(url) if isinstance(url, str) else "", [record])

    def _of_page(self, page: Page) -> PageRows:
        chunker = self.chunker
        records = chunker.records(page) if chunker else [Record(page.url, row_of(page, self._fields))]
        return PageRows(self._address(page._row.url_id)[0], page.url, records)

    def _of_items(self, url_id: int, items: Sequence[str] | Sequence[bytes]) -> PageRows:
        page, url, _ = self._address(url_id)
        pairs: Iterable[tuple[str, str | bytes]] = zip(item_keys(page, items), items, strict=True)
        return PageRows(page, url, [Record(key, self._items.row(item, url_id)) for key, item in pairs])

    def _address(self, url_id: int) -> tuple[str, str, int | None]:
        """The URL's key tells apart the POSTs to one address."""
        [(key, url, seq)] = self._reader.db.query("SELECT key, url, page FROM urls WHERE id = ?", url_id)
        return bytes(key).hex(), url, seq

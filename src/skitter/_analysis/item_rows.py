"""An item as a row: its own fields, and those of its page that `--fields` names."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec

from skitter._analysis.pages import Pages, parts_for
from skitter._analysis.selection import Selection, selected_in
from skitter._analysis.unlinking import markdown_of
from skitter._model.fields import page_fields_among
from skitter._store.reader import Reader


class ItemRows:
    def __init__(
        self, reader: Reader, fields: Sequence[str] | None, selection: Selection | None = None
    ) -> None:
        """Without a `selection` the crawl is still running, and no field can depend on all its pages."""
        self._reader = reader
        self._fields = fields
        self._selected = selected_in(reader, selection or Selection()) if fields else ()
        self._of_page = page_fields_among(fields or (), self._selected)
        # A page's items come one after the other.
        self._page_row = lru_cache(maxsize=1)(self._read_page)
        if self._of_page and selection:
            from skitter._analysis.corpus import Corpus

            self._page = Corpus(reader, self._of_page, Selection()).page
        elif self._of_page:
            self._page = Pages(reader, self._of_page).page

    def row(self, item: str | bytes, url_id: int) -> dict[str, Any]:
        row: dict[str, Any] = msgspec.json.decode(item)
        # What a parse function left out of an item is not the page's to fill in.
        if self._of_page and all(name in row for name in self._selected):
            row = self._page_row(url_id) | row
        return {name: row.get(name) for name in self._fields} if self._fields else row

    def _read_page(self, url_id: int) -> dict[str, Any]:
        stored = self._reader.page_at(url_id, parts_for(self._of_page))
        if stored is None:
            return {}
        page = self._page(stored)
        row = page.to_dict(*self._of_page)
        return row | {"markdown": markdown_of(page, self._fields)} if "markdown" in row else row

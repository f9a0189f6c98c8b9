"""The kinds that are a log, and so can be followed while a crawl runs: pages, items and changes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from skitter._analysis.pages import Pages
from skitter._extract.page import Page
from skitter._io.outputs.registry import Chosen
from skitter._model.delivery import Exchange, Record
from skitter._model.media_types import MEDIA_FAMILIES
from skitter._model.packing import served_in
from skitter._store.reader import Reader

_COUNTERS = {"pages": "last_page", "items": "last_item", "changes": "last_change"}
# The fields that are a column of `pages`, as it stands.
_COLUMNS = frozenset({"url", "status", "content_type", "depth", "title", "charset", "duplicate_of"})
# As Record(...), without its Python frame.
_record = partial(tuple.__new__, Record)


@dataclass(frozen=True)
class Log:
    kind: str
    # Entries up to here are no part of the answer.
    floor: int = 0

    @property
    def counter(self) -> str:
        return _COUNTERS[self.kind]

    def edition(self, reader: Reader, chosen: Chosen) -> str:
        """A file is written anew when this differs. A server keeps what it got, and gets only what is new."""
        counts = reader.counts()
        replaced = self.floor if self.kind == "changes" else counts["superseded"]
        version = "" if chosen.shared else f"{replaced}.{counts['rescraped']} {type(chosen.output).__name__}"
        return f"{version} {','.join(chosen.fields or ())}"

    def pages(self, reader: Reader, after: int, fields: Sequence[str] | None) -> Iterator[Page]:
        pages = Pages(reader, fields)
        return pages.changes(after) if self.kind == "changes" else pages.current(after)

    def records(
        self, reader: Reader, after: int, fields: Sequence[str] | None, exchanges: bool
    ) -> Iterator[tuple[int, Record]]:
        prefix = f"{reader.uid()}-{self.kind}-"
        if self.kind == "items":
            from skitter._analysis.item_rows import ItemRows

            rows = ItemRows(reader, fields)
            for seq, url_id, item in reader.items(after):
                yield seq, Record(f"{prefix}{seq}", rows.row(item, url_id))
            return
        if self.kind == "pages" and fields and not exchanges and _COLUMNS.issuperset(fields):
            yield from _from_columns(reader, after, fields, prefix)
            return
        for page in self.pages(reader, after, None if exchanges else fields):
            yield page.seq, page_record(page, f"{prefix}{page.seq}", fields or (), exchanges)


def _from_columns(
    reader: Reader, after: int, fields: Sequence[str], prefix: str
) -> Iterator[tuple[int, Record]]:
    """The same records as pages would give, for a fraction of the time that the GIL is held."""
    pages = Pages(reader, fields)
    for step in reader.page_columns(fields, after):
        # A picture's title may come from the link to it.
        for place, (seq, content_type, _) in enumerate(step):
            if content_type.startswith(MEDIA_FAMILIES) and (stored := reader.page(seq, ())):
                step[place] = seq, content_type, pages.page(stored).to_dict(*fields)
        yield from [(seq, _record((f"{prefix}{seq}", row, None))) for seq, _, row in step]


def page_record(page: Page, record_id: str, fields: Sequence[str], exchanges: bool) -> Record:
    exchange = None
    if exchanges and (body := page.body) is not None:
        row = page._row
        head, served = (served_in(row.body or b"") or (b"", b"")) if row.rendered else (row.head or b"", body)
        exchange = Exchange(page.url, page.fetched_at, head, served, body if row.rendered else None)
    return Record(record_id, page.to_dict(*fields), exchange)

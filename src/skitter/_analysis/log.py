"""The kinds that are a log, and so can be followed while a crawl runs: pages, items, chunks and changes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from skitter._analysis.chunks import Chunker
from skitter._analysis.files import file_records
from skitter._analysis.pages import Pages, parts_for
from skitter._analysis.selection import Selection
from skitter._analysis.unlinking import row_of
from skitter._extract.page import Page
from skitter._io.outputs.registry import ChosenOutput
from skitter._model.delivery import Exchange, Record
from skitter._model.fields import UnlinkedFields
from skitter._model.media_types import MEDIA_FAMILIES
from skitter._model.packing import served_in
from skitter._store import keyed
from skitter._store.reader import Reader

_COUNTERS = {
    "files": "last_page",
    "pages": "last_page",
    "chunks": "last_page",
    "items": "last_item",
    "changes": "last_change",
}
# The fields that are a column of `pages`, as it stands.
_COLUMNS = frozenset({"url", "status", "content_type", "depth", "title", "charset", "duplicate_of"})
# As Record(...), without its Python frame.
_record = partial(tuple.__new__, Record)


@dataclass(frozen=True)
class Log:
    kind: str
    # Entries up to here are no part of the answer.
    floor: int = 0
    # For changes: in place of each, this kind of row of the page that is new or changed.
    rows: str | None = None
    # With --item-key: each item once, or the changes to items.
    by_key: bool = False
    # The output replaces a row that has the id of an earlier one.
    is_upserted: bool = False

    @property
    def name(self) -> str:
        return "keyed_" * self.by_key + (f"changed_{self.rows}" if self.rows else self.kind)

    @property
    def counter(self) -> str:
        return "last_keyed" if self.by_key and self.kind == "items" else _COUNTERS[self.kind]

    def edition(self, reader: Reader, chosen: ChosenOutput) -> str:
        """A file is written anew when this differs. A server keeps what it got, and gets only what is new."""
        counts = reader.counts()
        replaced = self.floor if self.kind == "changes" else counts["superseded"]
        version = "" if chosen.shared else f"{replaced}.{counts['rescraped']} {type(chosen.output).__name__}"
        if chosen.kind == "chunks":
            version += f" {Chunker(reader, None, Selection()).size}"
        if isinstance(chosen.fields, UnlinkedFields) and not chosen.shared:
            version += " unlinked"
        return f"{version} {','.join(chosen.fields or ())}"

    def pages(self, reader: Reader, after: int, fields: Sequence[str] | None) -> Iterator[Page]:
        pages = Pages(reader, fields)
        return pages.changes(after) if self.kind == "changes" else pages.current(after)

    def has_only_columns(self, fields: Sequence[str] | None, exchanges: bool) -> bool:
        """Whether its records are only short columns of pages, such as the URL and the title."""
        return self.kind == "pages" and bool(fields) and not exchanges and _COLUMNS.issuperset(fields or ())

    def records(
        self, reader: Reader, after: int, fields: Sequence[str] | None, exchanges: bool
    ) -> Iterator[tuple[int, Record]]:
        """A page's chunks or changed items share one `seq`."""
        prefix = f"{reader.uid()}-{self.rows or self.kind}-"
        if self.by_key:
            yield from self._by_key(reader, after, fields, prefix)
            return
        if self.kind == "files":
            yield from file_records(reader.files(after))
            return
        if self.rows == "files":
            for change in reader.changes(after):
                changed = file_records([reader.current_page(change.page, {"body"})])
                yield from ((change.seq, record) for _, record in changed)
            return
        if self.rows:
            yield from _of_changed_pages(reader, after, self.rows, fields, exchanges, prefix)
            return
        if self.kind == "chunks":
            chunker = Chunker(reader, fields, Selection())
            for page in self.pages(reader, after, chunker.page_fields):
                yield from ((page.seq, record) for record in chunker.records(page))
            return
        if self.kind == "items":
            from skitter._analysis.item_rows import ItemRows

            rows = ItemRows(reader, fields)
            for seq, url_id, item in reader.items(after):
                yield seq, Record(f"{prefix}{seq}", rows.row(item, url_id))
            return
        if fields and self.has_only_columns(fields, exchanges):
            yield from _from_columns(reader, after, fields, prefix)
            return
        for page in self.pages(reader, after, None if exchanges else fields):
            yield page.seq, page_record(page, f"{prefix}{page.seq}", fields or (), exchanges)

    def _by_key(
        self, reader: Reader, after: int, fields: Sequence[str] | None, prefix: str
    ) -> Iterator[tuple[int, Record]]:
        from skitter._analysis.item_rows import ItemRows
        from skitter._analysis.keyed_rows import change_row, item_id

        if self.kind == "changes" and not self.rows:
            for change in keyed.changes(reader, after):
                yield change.seq, Record(f"{prefix}{change.seq}", change_row(reader, change, fields or ()))
            return
        rows = ItemRows(reader, fields)
        changed = (keyed.KeyedRow(c.seq, c.key, c.url_id, c.new_item) for c in keyed.changes(reader, after))
        for row in changed if self.rows else keyed.items(reader, after):
            if row.item:
                # The two logs number their entries apart.
                name = "changed-" * bool(self.rows and not self.is_upserted) + item_id(row, self.is_upserted)
                yield row.seq, Record(prefix + name, rows.row(row.item, row.url_id))


def _of_changed_pages(
    reader: Reader, after: int, kind: str, fields: Sequence[str] | None, exchanges: bool, prefix: str
) -> Iterator[tuple[int, Record]]:
    from skitter._analysis.item_rows import ItemRows

    chunker = Chunker(reader, fields, Selection()) if kind == "chunks" else None
    wanted = chunker.page_fields if chunker else () if kind == "items" else None if exchanges else fields
    pages = Pages(reader, wanted)
    for change in reader.changes(after):
        row = reader.current_page(change.page, parts_for(wanted))
        if row is None:
            continue
        if kind == "items":
            items = ItemRows(reader, fields)
            records = [
                Record(f"{prefix}{seq}", items.row(item, i)) for seq, i, item in reader.items_of(row.url_id)
            ]
        elif chunker:
            records = chunker.records(pages.page(row))
        else:
            records = [page_record(pages.page(row), f"{prefix}{row.seq}", fields or (), exchanges)]
        yield from ((change.seq, record) for record in records)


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
    return Record(record_id, row_of(page, fields), exchange)

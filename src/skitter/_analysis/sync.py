"""Bringing a synced output up to date with a crawl.

It follows the log of pages or items, and then the revisions. A *round* does so from the start, and then deletes
the rows that it did not meet. One begins whenever the output's cursor does not fit the crawl or the settings.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import cast

from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from skitter._analysis.keyed_rows import is_stored, key_for
from skitter._analysis.page_rows import RowsByPage
from skitter._analysis.selection import Selection
from skitter._io.outputs.registry import ChosenOutput
from skitter._io.outputs.sync.ledger import Cursor, Entry, Ledger
from skitter._io.outputs.sync.replica import Replica
from skitter._model.batches import batches
from skitter._model.delivery import BATCH_BYTES, PageRows, size_of
from skitter._model.errors import OutputError
from skitter._model.fields import WHOLE_CRAWL_FIELDS
from skitter._model.text import printable
from skitter._model.version import VERSION
from skitter._store import cursors, keyed, revisions
from skitter._store.database import Database
from skitter._store.reader import Reader

_BATCH = 200


class _OvertakenError(Exception):
    """Another worker has moved the cursor."""


class Sync:
    def __init__(
        self,
        reader: Reader,
        chosen: ChosenOutput,
        selection: Selection | None = None,
        writable: Database | None = None,
    ) -> None:
        """Without a `selection` the crawl is running. `writable` is the state, if `reader` may only read it."""
        self._reader, self._chosen, self._selection = reader, chosen, selection or Selection()
        self._replica = _replica(chosen, writable or reader.db)
        self._is_by_key = chosen.kind == "items" and bool(key_for(reader, self._selection))
        self._log = (
            "last_keyed" if self._is_by_key else "last_item" if chosen.kind == "items" else "last_page"
        )
        self._is_whole = selection is not None and _needs_every_page(reader, chosen, selection)
        self.cursor = Cursor()

    def open(self) -> None:
        self._replica.open(self._claim)
        while not self._begin():
            pass

    def close(self) -> None:
        self._replica.close()

    def count(self) -> int:
        return self._replica.count()

    def catch_up(self, is_final: bool) -> Iterator[int]:
        """Yields the number of pages in each batch, once that is safe. `is_final`: the crawl will add no more."""
        while True:
            try:
                yield from self._catch_up(is_final)
                return
            except _OvertakenError:
                self._begin()

    def has_reached_end(self, added: int, revised: int) -> bool:
        """Whether a cursor at this point has nothing left to do."""
        if self._is_by_key:
            return next(keyed.items(self._reader, added), None) is None
        rest = self._reader.items(added) if self._chosen.kind == "items" else self._reader.pages((), added)
        return revised >= revisions.last(self._reader.db) and next(rest, None) is None

    def _rows(self) -> RowsByPage:
        """A new one for each pass, since it remembers pages that it has read."""
        return RowsByPage(
            self._reader, self._chosen.kind, self._chosen.fields, self._selection, self._is_whole
        )

    def _begin(self) -> bool:
        reader, chosen = self._reader, self._chosen
        self.cursor = held = self._replica.cursor()
        facts, counts, revised = reader.facts(), reader.counts(), revisions.last(reader.db)
        marks = [_place_of(reader.db), *filter(None, [" ".join(sorted(facts.seeds))])]
        crawl = reader.uid(), *(xxh3_64_hexdigest(mark.encode(errors="surrogatepass")) for mark in marks)
        if held.crawl and set(held.crawl).isdisjoint(crawl) and self._replica.count():
            raise OutputError(
                f"{printable(chosen.label)} is kept in step with another crawl, whose {chosen.kind} would be deleted",
                "give this crawl a table or a folder of its own, or delete that one first",
            )
        chunker = self._rows().chunker
        whole_page = facts.settings.get("whole_page", False)
        shape = chosen.kind, chosen.fields, chunker and chunker.size, whole_page
        edition = repr((VERSION, crawl[0], *shape, chosen.kind == "items" and counts["rescraped"]))
        # Format 1 notes no revisions, and a state may have been restored from a backup.
        if self._is_whole or reader.db.format < 2:
            edition = ""
        elif held.edition == edition and held.added <= counts[self._log] and held.revised <= revised:
            return True
        awaits_crawl = held.awaits_crawl or held.crawl[:1] not in ((), crawl[:1])
        begun = Cursor(edition, os.urandom(4).hex(), crawl, 0, revised, True, awaits_crawl, held.fields)
        self.cursor = begun
        return self._replica.apply(held, begun)

    def _catch_up(self, is_final: bool) -> Iterator[int]:
        counts, rows = self._reader.counts(), self._rows()
        for batch in batches(rows.added(self.cursor.added), _size, BATCH_BYTES, _BATCH):
            yield self._apply(replace(self.cursor, added=batch[-1][0]), batch)
        if not (self._is_whole or self._is_by_key):
            rows = self._rows()
            noted = (
                (seq, rows.now(url_id)) for seq, url_id in revisions.since(self._reader, self.cursor.revised)
            )
            for revised in batches(noted, _size, BATCH_BYTES, _BATCH):
                yield self._apply(replace(self.cursor, revised=revised[-1][0]), revised)
        # A fresh crawl that has fetched nothing says more about the network than about the site.
        is_busy = counts.has_work or counts.loading or (self._is_by_key and not keyed.is_settled(counts))
        has_ended = (is_final or not is_busy) and counts["last_page"]
        if self.cursor.must_sweep and (has_ended or not self.cursor.awaits_crawl):
            for stale in self._replica.stale(self.cursor.round):
                yield self._apply(self.cursor, (), stale)
            yield self._apply(replace(self.cursor, must_sweep=False, awaits_crawl=False), ())

    def _apply(
        self, after: Cursor, batch: Sequence[tuple[int, PageRows | None]], stale: Sequence[Entry] = ()
    ) -> int:
        pages = [rows for _, rows in batch if rows]
        if self._chosen.sync == "table":
            names = (name for rows in pages for record in rows.records for name in record.row)
            after = replace(after, fields=tuple(dict.fromkeys((*after.fields, *names))))
        if not self._replica.apply(self.cursor, after, pages, stale):
            raise _OvertakenError
        self.cursor = after
        return len(batch)

    def _claim(self, entries: Sequence[Entry]) -> list[Entry]:
        """Rows that this crawl wrote without `sync`, and that may be out of date."""
        reader, kind = self._reader, self._chosen.kind
        if kind == "items":
            prefix = f"{reader.uid()}-items-"
            return [entry for entry in entries if entry.key.startswith(prefix)]
        known = reader.find([entry.url for entry in entries if entry.url.startswith(("http://", "https://"))])
        # Pruning keeps each URL's last change.
        sql = "SELECT c.url_id FROM v CROSS JOIN changes c WHERE c.url_id = v.id"
        changed = {
            i for (i,) in reader.db.query_each("id INTEGER", sql, [(row.id,) for row in known.values()])
        }
        ours = {url for url, row in known.items() if row.page or row.id in changed}
        return [
            e for e in entries if e.url in ours and (kind == "pages" or re.fullmatch("[0-9a-f]{32}", e.key))
        ]


def _size(entry: tuple[int, PageRows | None]) -> int:
    return sum(map(size_of, entry[1].records)) if entry[1] else 0


def _place_of(db: Database) -> str:
    return db.label if db.shared else os.path.abspath(db.label)


def _needs_every_page(reader: Reader, chosen: ChosenOutput, selection: Selection) -> bool:
    fields = chosen.fields or ()
    is_by_key = chosen.kind == "items" and key_for(reader, selection)
    return (
        selection != Selection(chunk_size=selection.chunk_size, item_key=selection.item_key)
        or bool(is_by_key and not is_stored(reader, selection))
        or not WHOLE_CRAWL_FIELDS.isdisjoint(fields)
        or ("duplicate_of" in fields and reader.has_page("content IS NULL"))
    )


def _replica(chosen: ChosenOutput, state: Database) -> Replica:
    if chosen.sync == "table":
        from skitter._io.outputs.sync.table import SyncedTable, TableOutput

        return SyncedTable(cast(TableOutput, chosen.output))
    if chosen.sync == "folder":
        from skitter._io.outputs.folder import Folder
        from skitter._io.outputs.sync.folder import SyncedFolder

        return SyncedFolder(cast(Folder, chosen.output), chosen.label)
    from skitter._io.outputs.sync.messages import SyncedMessages

    target = cursors.key_of(chosen.label, chosen.kind, names_machine=False)
    return SyncedMessages(chosen.output, Ledger(target, state.query, state.execute))

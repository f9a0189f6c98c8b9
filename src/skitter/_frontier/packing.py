"""`--bodies-at`: all that a commit reads from packs or writes to them, done before its transaction begins."""

from __future__ import annotations

import os

from skitter._frontier.comparison import may_change
from skitter._model.records import PageRow, Visit
from skitter._settings.settings import Settings
from skitter._store.database import Database
from skitter._store.packs.location import refuse_absent, store_of
from skitter._store.packs.records import Record
from skitter._store.packs.writing import PackWriter
from skitter._store.reader import Reader


class Packing:
    def __init__(self, db: Database, settings: Settings) -> None:
        """Raises if the packs cannot be written, so that a worker joins only while they can."""
        self.writer_id = os.urandom(8).hex()
        # By their URL's id: the places of this batch's new records, and the pages whose record can stay.
        self.places: dict[int, bytes] = {}
        self.unchanged: set[int] = set()
        self._db = db
        self._store = store_of(db)
        self._writes = bool(settings.bodies_at and settings.bodies)
        self._writer: PackWriter | None = None
        self._old: dict[int, PageRow] = {}
        if self._store and self._writes:
            refuse_absent(self._store)
            self._store.try_writing()

    def join(self, worker: str | None) -> None:
        """In the transaction that joins the crawl. Compaction spares the last pack of each writer that it finds."""
        if not (self._store and self._writes):
            return
        if worker:
            self.writer_id = worker
        else:
            self._db.execute("UPDATE pack_store SET writer = ?", self.writer_id)
        self._writer = PackWriter(self._store, self.writer_id)

    def prepare(self, visits: list[Visit]) -> None:
        if not self._store:
            return
        compared = {visit.task.page for visit in visits if visit.task.page and may_change(visit)}
        self._old = Reader(self._db, store=self._store).packed_pages(compared)
        self.places, self.unchanged = {}, set()
        if not self._writer:
            return
        records = {}
        for visit in visits:
            if (parsed := visit.parsed) and (d := parsed.document) and d.body is not None:
                record = Record(d.head, parsed.links, d.content, d.body)
                # Items may differ though the bytes do not, and a new version needs a record of its own.
                if not parsed.items and _holds(self._old.get(visit.task.page or 0), record):
                    self.unchanged.add(visit.task.id)
                else:
                    records[visit.task.id] = record
        self.places = dict(zip(records, self._writer.append([*records.values()]), strict=True))

    def whole(self, row: PageRow) -> PageRow:
        """A row that the commit has read, with the values in its record."""
        if not row.place:
            return row
        # It was not prepared if another worker has turned packs on since this one joined.
        old = self._old.get(row.seq) or Reader(self._db).page(row.seq) or row
        return row._replace(head=old.head, content=old.content, body=old.body)


def _holds(old: PageRow | None, record: Record) -> bool:
    """The heads do not count, since their dates always differ."""
    return bool(
        old and (old.body, old.links) == (record.body, record.links) and old.content in (None, record.content)
    )

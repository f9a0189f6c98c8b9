"""Copying a state. The copy shares no pack with its source."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any

from skitter._model.batches import batches, weight
from skitter._model.errors import StateError
from skitter._store import schema
from skitter._store.database import Database, column_names
from skitter._store.ledger import read_counts, read_facts, write_facts
from skitter._store.packs import location
from skitter._store.packs.reading import PackReader
from skitter._store.packs.records import IN_PACK, Record, place_of
from skitter._store.packs.rows import stubs
from skitter._store.packs.store import PackStore
from skitter._store.packs.writing import PackWriter
from skitter._store.postgres_schema import LOGS
from skitter._store.reader import ALL_PARTS, Reader

_NOT_COPIED = ("crawl", "workers", "shards", "pack_store")
_TRIES = 3
_PAGE = schema.TABLES["pages"]
_LARGE = ", head, content, body, place"
_SMALL = column_names(_PAGE).removesuffix(_LARGE)
_LINKS = schema.TABLES["links"]


class _OvertakenError(Exception):
    """A version in the snapshot has since been replaced, and its record compacted away."""


def copy(
    source: Database, target: Database, bodies_at: str | None, reconnect: Callable[[], Database]
) -> None:
    """One snapshot into one transaction, so that a copy that is cut short leaves no page.

    `bodies_at` is where the copy keeps its packs, if it has any. `reconnect` opens the source once more.
    """
    store = _new_store(target, bodies_at)
    try:
        for _ in range(_TRIES):
            with suppress(_OvertakenError), source.snapshot(), target.transaction():
                _refuse_crawl(target)
                _Copy(source, target, store, reconnect).run()
                return
        raise StateError(
            f"{source.label} changes faster than it can be copied", "stop its refresh, and copy again"
        )
    except BaseException:
        if store:
            with suppress(StateError):
                _forget_store(target)
        raise


def _refuse_crawl(target: Database) -> None:
    if read_counts(target).is_begun:
        raise StateError(f"{target.label} already holds a crawl", "pass --fresh to replace it")


def _forget_store(target: Database) -> None:
    with target.transaction():
        _refuse_crawl(target)
        store = location.store_of(target)
        target.execute("DELETE FROM pack_store")
    if store:
        location.discard(store)


def _new_store(target: Database, bodies_at: str | None) -> PackStore | None:
    """Recorded ahead of the pages, so that the next try finds and deletes what a killed one has written."""
    _forget_store(target)
    return location.settle(target, bodies_at)


class _Copy:
    def __init__(
        self, source: Database, target: Database, store: PackStore | None, reconnect: Callable[[], Database]
    ) -> None:
        self._source = source
        self._target = target
        self._store = store
        self._reconnect = reconnect
        self._source_store = location.store_of(source)

    def run(self) -> None:
        source, target = self._source, self._target
        repacks = bool(self._store or self._source_store)
        for table, columns in schema.TABLES.items():
            if table in _NOT_COPIED or (table in schema.ADDED_IN_FORMAT_2 and source.format < 2):
                continue
            if table == "staged":
                # The target numbers them itself, and so knows which numbers are free.
                columns = columns.partition(",")[2]
            if table == "pages" and repacks:
                self._repack()
            elif table == "pages":
                self._copy(table, columns.rpartition(",")[0], 64)
            elif table == "links" and repacks:
                self._copy(table, columns, 1024, "(SELECT page FROM urls WHERE id = url_id) IS NULL")
            else:
                self._copy(table, columns, 1024)
        target.execute(
            "UPDATE crawl SET uid = ?, counts = ?", *source.query("SELECT uid, counts FROM crawl")[0]
        )
        facts = read_facts(source)
        facts.settings.pop("bodies_at", None)
        if self._store:
            facts.settings["bodies_at"] = self._store.location
        write_facts(target, facts)

    def _whole(self, table: str) -> str:
        """A log's view would leave out commits that the other tables of the snapshot show."""
        return LOGS.get(table, table) if self._source.shared and self._source.format > 1 else table

    def _copy(self, table: str, columns: str, step: int, condition: str = "true") -> None:
        rows = self._source.stream(
            f"SELECT {column_names(columns)} FROM {self._whole(table)} WHERE {condition}"
        )
        for chunk in batches(rows, weight, most_rows=step):
            self._target.insert(table, columns, chunk)

    def _repack(self) -> None:
        """Each page with its links, which move with it between the table and the packs."""
        target, store = self._target, self._store
        if target.shared:
            target.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        writer = PackWriter(store, os.urandom(8).hex()) if store else None
        for batch in self._pages():
            # As in a crawl, a current page without a body keeps its content in its row.
            packed = {row[0]: r for row, r in batch if writer and (r.body is not None or _is_superseded(row))}
            places = dict(zip(packed, writer.append([*packed.values()]), strict=True)) if writer else {}
            pages, links = [], []
            for row, record in batch:
                place, large = places.get(row[0]), (record.head, record.content, record.body)
                pages.append((*row, *(stubs(*large) if place else large), place))
                if record.links and not place:
                    links.append((row[1], record.links))
            target.insert("pages", _PAGE, pages)
            target.insert("links", _LINKS, links)
        if store:
            store.seal(store.unsealed(), bool)

    def _pages(self) -> Iterator[list[tuple[tuple[Any, ...], Record]]]:
        """In batches, each page's small columns and its large values."""
        rows = self._source.stream(f"""SELECT {_SMALL}, head, content, body,
            {"place" if self._source.format > 1 else "NULL"},
            (SELECT links FROM links WHERE url_id = p.url_id AND p.superseded = 0)
            FROM {self._whole("pages")} p ORDER BY seq""")
        reader = PackReader(self._source_store) if self._source_store else None
        for batch in batches(rows, _size_of):
            found = reader.read({place_of(row[-2]) for row in batch if row[-2]}) if reader else {}
            lost = [row for row in batch if row[-2] and not isinstance(found[place_of(row[-2])], Record)]
            moved = self._moved(lost) if lost else {}
            whole = []
            for *small, head, content, body, place, links in batch:
                if place:
                    stored = moved.get(small[0]) or found[place_of(place)]
                    assert isinstance(stored, Record)
                    head = stored.head
                    links = stored.links if links is None and not _is_superseded(small) else links
                    content = stored.content if content == IN_PACK else content
                    body = stored.body if body == IN_PACK else body
                whole.append((tuple(small), Record(head, links, content, body)))
            yield whole

    def _moved(self, rows: list[Any]) -> dict[int, Record]:
        """The records of these rows, where they are now. The snapshot cannot show that."""
        with closing(self._reconnect()) as db:
            reader, records = Reader(db, store=self._source_store), {}
            for row in rows:
                now = reader.page(row[0], {*ALL_PARTS, "links"})
                is_same = now and db.query("SELECT superseded FROM pages WHERE seq = ?", row[0]) == [
                    (row[4],)
                ]
                if not (now and now.place and is_same):
                    raise _OvertakenError
                records[row[0]] = Record(now.head or b"", now.links, now.content, now.body)
            return records


def _is_superseded(row: Any) -> bool:
    return bool(row[4])


def _size_of(row: Any) -> int:
    return sum(len(value) for value in row[-5:] if value) + (place_of(row[-2]).size if row[-2] else 0)

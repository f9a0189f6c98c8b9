"""Keeping the index in step with a state. The state is only read, and in short steps."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import takewhile
from typing import TypeAlias

from skitter._analysis.pages import Pages
from skitter._analysis.search.documents import Entry, Source, version_of
from skitter._analysis.search.extraction import documents_of
from skitter._analysis.search.index import MOST_ROWS, Index
from skitter._model.batches import batches
from skitter._model.media_types import MEDIA_FAMILIES
from skitter._model.records import PageRow
from skitter._store.ledger import Counts, ask_settled_counts
from skitter._store.reader import STEP, Reader

Progress: TypeAlias = Callable[[int, int], object]

_TIMES = {"pages": "fetched_at", "changes": "at"}
_BATCH_CHARACTERS = 4 * 1024 * 1024


def identity_of(reader: Reader) -> str:
    """With another `--whole-page`, or new baselines after an upgrade, a refresh rewrites text and logs no change."""
    return f"{reader.uid()} {_is_whole_page(reader)} {reader.counts()['baselines']}"


def _is_whole_page(reader: Reader) -> bool:
    return bool(reader.facts().settings.get("whole_page"))


class Indexer:
    def __init__(self, reader: Reader, index: Index, progress: Progress | None) -> None:
        self._reader = reader
        self._db = reader.db
        self._index = index
        self._progress = progress or (lambda done, total: None)

    def catch_up(self) -> None:
        """To where the crawl stands now, however fast it goes on."""
        counts, at = ask_settled_counts(self._db)(), self._index.position
        last_page, last_change = counts["last_page"], counts["last_change"]
        if at.page > last_page or at.change > last_change or not self._has_landmarks():
            self._reconcile(counts)
        if at.change < last_change:
            self._remove_changed(last_change)
        if at.page < last_page:
            self._add_new(counts)
        # Whatever else has put the two out of step shows here.
        if at.pages != counts["pages"] and self._is_at_rest(counts):
            self._reconcile(counts)

    def outdated(self, entries: Sequence[Entry]) -> list[Entry]:
        """Those that the state no longer holds in this form."""
        stored = f"coalesce({'p.place, ' * (self._db.format > 1)}p.content, p.body)"
        sql = f"SELECT p.seq, p.title, {stored} FROM v CROSS JOIN pages p WHERE p.seq = v.seq AND p.superseded = 0"
        rows = self._db.query_each("seq INTEGER", sql, [(entry.seq,) for entry in entries])
        versions = {seq: version_of(title, value) for seq, title, value in rows}
        return [entry for entry in entries if versions.get(entry.seq) != entry.version]

    def renew(self, entries: Sequence[Entry]) -> None:
        rows = (self._reader.page_at(entry.url_id, {"content"}) for entry in entries)
        documents = [*documents_of(self._sources(filter(None, rows)))]
        with self._index.transaction():
            self._index.remove(entry.id for entry in entries)
            self._index.add(documents)

    def _remove_changed(self, last: int) -> None:
        index = self._index
        select, condition = "SELECT seq, url_id, previous FROM changes", f"seq <= {last:d}"
        changes = self._reader.scan(select, "seq", condition, index.position.change)
        for batch in batches(changes if index.position.pages else (), len, most_rows=MOST_ROWS):
            # An earlier change may have been pruned, so the indexed version can be older than `previous`.
            ended = {url_id: previous for _, url_id, previous in batch if previous}
            held = index.among("id, url_id, seq", "url_id", [*ended])
            with index.transaction():
                index.remove(page_id for page_id, url_id, seq in held if seq <= ended[url_id])
                self._move("changes", batch[-1][0])
        if index.position.change < last:
            with index.transaction():
                self._move("changes", last)

    def _add_new(self, counts: Counts) -> None:
        index, last, done = self._index, counts["last_page"], 0
        after = index.position.page
        total = max(0, min(last - after, counts["pages"] - index.position.pages))
        self._progress(done, total)
        # Bodies are large, so they come along only in a crawl that kept no Markdown.
        sql = "SELECT content IS NULL FROM pages WHERE seq > ? AND content_type = 'text/html' ORDER BY seq LIMIT 1"
        parts = {"content", "body"} if self._db.query(sql, after) == [(True,)] else {"content"}
        rows = takewhile(lambda row: row.seq <= last, self._reader.pages(parts, after))
        with closing(documents_of(self._sources(rows))) as documents:
            for batch in batches(documents, lambda d: len(d.columns[2]), _BATCH_CHARACTERS, MOST_ROWS):
                with index.transaction():
                    index.add(batch)
                    self._move("pages", batch[-1].entry.seq)
                done += len(batch)
                self._progress(done, max(done, total))
        if index.position.page < last:
            with index.transaction():
                self._move("pages", last)

    def _reconcile(self, counts: Counts) -> None:
        """Compare every page, when the log cannot say what differs. Only a finished comparison is recorded."""
        index, after = self._index, 0
        last = min(index.position.page, counts["last_page"])
        [(highest,)] = index.query("SELECT coalesce(max(seq), 0) FROM pages")
        missing: list[int] = []
        while after < max(last, highest):
            span = f"seq > {after:d} AND seq <= {after + STEP:d}"
            current = {*self._db.query(f"SELECT seq, fetched_at FROM pages WHERE {span} AND superseded = 0")}
            held = {
                (seq, at): i
                for i, seq, at in index.query(f"SELECT id, seq, fetched_at FROM pages WHERE {span}")
            }
            if extra := held.keys() - current:
                with index.transaction():
                    index.remove(held[key] for key in extra)
            missing += sorted(seq for seq, _ in current - held.keys() if seq <= last)[:1]
            after += STEP
        with index.transaction():
            # Reading the log again from the first missing page brings in all of them.
            self._move("pages", missing[0] - 1 if missing else last)
            self._move("changes", counts["last_change"])
        if missing:
            self._add_new(counts)

    def _sources(self, rows: Iterable[PageRow]) -> Iterator[Source]:
        whole_page, pages = _is_whole_page(self._reader), Pages(self._reader, ["markdown"])
        for row in rows:
            if row.content is None and row.body is None:
                row = self._reader.page(row.seq, {"content", "body"}) or row
            # A picture is known by the words of the link to it.
            media = pages.page(row) if row.content_type.startswith(MEDIA_FAMILIES) else None
            yield Source(row, whole_page, (media.title, media.markdown) if media else None)

    def _move(self, table: str, seq: int) -> None:
        position = self._index.position
        if table == "pages":
            position.page = seq
        else:
            position.change = seq
        position.landmarks.pop(table, None)
        sql = f"SELECT seq, {_TIMES[table]} FROM {table} WHERE seq <= ? ORDER BY seq DESC LIMIT 1"
        for landmark in self._db.query(sql, seq):
            position.landmarks[table] = landmark

    def _has_landmarks(self) -> bool:
        return all(
            self._db.query(f"SELECT {_TIMES[table]} FROM {table} WHERE seq = ?", seq) == [(at,)]
            for table, (seq, at) in self._index.position.landmarks.items()
        )

    def _is_at_rest(self, counts: Counts) -> bool:
        now = self._reader.counts()
        return all(now[name] == counts[name] for name in ("pages", "last_page", "last_change"))

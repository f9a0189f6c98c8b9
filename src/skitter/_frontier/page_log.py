"""Appending pages, items and changes to the log, and marking the versions that they supersede."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from skitter._frontier.comparison import Comparison
from skitter._frontier.old_pages import is_stored_wall
from skitter._model.reasons import Outcome, Reason
from skitter._model.records import Content, PageRow, Parsed, Visit
from skitter._policy.changes import Change
from skitter._store.database import Database
from skitter._store.ledger import Counts
from skitter._store.reader import Reader

_PAGE = """seq INTEGER, url_id INTEGER, host INTEGER, url TEXT, status INTEGER, fetched_at REAL, elapsed REAL,
    depth INTEGER, rendered INTEGER, content_type TEXT, charset TEXT, title TEXT, head BLOB, content BLOB,
    body BLOB, digest BLOB, duplicate_of TEXT"""
_URL, _DIGEST = 3, -2
_CHANGE = "seq INTEGER, url_id INTEGER, change TEXT, at REAL, status INTEGER, page INTEGER, previous INTEGER"


class PageLog:
    """Gathers one transaction's rows; `write` stores them."""

    def __init__(
        self, db: Database, counts: Counts, content_of: Callable[[PageRow], Content | None], refreshing: bool
    ) -> None:
        self._db = db
        self._counts = counts
        self._comparison = Comparison(db, counts, content_of)
        self._refreshing = refreshing
        self._pages: list[list[Any]] = []
        self._links: list[tuple[int, bytes]] = []
        self._items: list[tuple[int, int, str]] = []
        self._changes: list[tuple[Any, ...]] = []
        self._cleared: list[tuple[int]] = []

    def _append(self, visits: list[Visit]) -> range:
        """Add each visit's page as a new one. Returns their `seq`s."""
        first = self._counts["last_page"] + 1
        self._counts["last_page"] += len(visits)
        self._counts["pages"] += len(visits)
        for seq, visit in enumerate(visits, first):
            task, parsed = visit.task, visit.parsed
            assert parsed is not None and parsed.document is not None
            d = parsed.document
            self._pages.append([
                seq, task.id, task.host_id, task.url, visit.status, visit.at, visit.elapsed, task.depth,
                int(parsed.rendered), d.content_type, d.charset, d.title, d.head, d.content, d.body, d.digest, None,
            ])  # fmt: skip
        return range(first, first + len(visits))

    def record_first(self, visits: list[Visit]) -> range:
        """As `record`, for pages of URLs that were never visited, outside a refresh. Returns their `seq`s."""
        for visit in visits:
            assert visit.parsed is not None
            self._add_links_and_items(visit.task.id, visit.parsed, has_new_items=True)
        return self._append(visits)

    def record(self, visit: Visit) -> tuple[int | None, Change | None]:
        """Returns the URL's current page, and how that differs from before."""
        task, parsed = visit.task, visit.parsed
        document = parsed.document if parsed else None
        page, change = task.page, None
        if task.page is None:
            if document:
                page, change = self._append([visit])[0], Change.NEW
        elif document is None:
            if _is_gone(visit) or (visit.reason is Reason.CHALLENGE and self._holds_wall(task.page)):
                self._supersede(task.page)
                page, change = None, Change.GONE
        elif self._comparison.differs(visit, document, task.page):
            self._supersede(task.page)
            page, change = self._append([visit])[0], Change.CHANGED
        else:
            self._comparison.keep_up(visit, document, task.page)
        if change and (self._refreshing or task.page):
            seq = self._counts.next_id("last_change")
            self._changes.append(
                (seq, task.id, change.value, visit.at, visit.status, page or task.page, task.page)
            )
        self._record_links_and_items(visit, change)
        return page, change

    def _record_links_and_items(self, visit: Visit, change: Change | None) -> None:
        """A page's links and items replace those of its last visit."""
        task, parsed = visit.task, visit.parsed
        if parsed is None and change is None and not _is_gone(visit):
            return
        is_revisit = task.outcome != Outcome.QUEUED or task.page is not None
        if is_revisit and (change or task.page is None):
            self._counts["items"] -= self._db.execute("DELETE FROM items WHERE url_id = ?", task.id)
        if is_revisit:
            self._cleared.append((task.id,))
        if parsed:
            self._add_links_and_items(task.id, parsed, has_new_items=bool(change) or task.page is None)

    def _add_links_and_items(self, url_id: int, parsed: Parsed, has_new_items: bool) -> None:
        if parsed.links:
            self._links.append((url_id, parsed.links))
        if parsed.items and has_new_items:
            self._items += [
                (self._counts.next_id("last_item"), url_id, item.decode()) for item in parsed.items
            ]
        for name in parsed.matched:
            self._counts[f"matched:{name}"] += 1

    def _holds_wall(self, seq: int) -> bool:
        old = Reader(self._db).page(seq)
        return old is not None and old.content_type == "text/html" and is_stored_wall(old)

    def _supersede(self, seq: int) -> None:
        """Keep only what a diff needs. The page's oldest duplicate becomes the original of the others."""
        old = Reader(self._db).page(seq)
        assert old is not None
        self._comparison.keep_text(old)
        keeps_body = old.content is None
        self._db.execute(
            f"UPDATE pages SET superseded = 1{'' if keeps_body else ', body = NULL'} WHERE seq = ?", seq
        )
        self._counts["pages"] -= 1
        self._counts["superseded"] += 1
        if old.digest is None or old.duplicate_of:
            return
        repeats = "digest = ? AND duplicate_of IS NOT NULL AND superseded = 0"
        for successor, url in self._db.query(
            f"SELECT seq, url FROM pages WHERE {repeats} ORDER BY seq LIMIT 1", old.digest
        ):
            self._db.execute("UPDATE pages SET duplicate_of = NULL WHERE seq = ?", successor)
            self._db.execute(f"UPDATE pages SET duplicate_of = ? WHERE {repeats}", url, old.digest)

    def write(self) -> list[tuple[str, str]]:
        """Returns each new duplicate's URL with its original's."""
        db = self._db
        duplicates = self._mark_duplicates()
        db.insert("pages", _PAGE, self._pages)
        db.execute_each("id INTEGER", "DELETE FROM links WHERE url_id IN (SELECT id FROM v)", self._cleared)
        db.insert("links", "url_id INTEGER, links BLOB", self._links)
        self._counts["items"] += db.insert("items", "seq INTEGER, url_id INTEGER, item TEXT", self._items)
        db.insert("changes", _CHANGE, self._changes)
        return duplicates

    def _mark_duplicates(self) -> list[tuple[str, str]]:
        digests = {(page[_DIGEST],) for page in self._pages if page[_DIGEST]}
        sql = """SELECT p.digest, p.url FROM v CROSS JOIN pages p
            WHERE p.digest = v.digest AND duplicate_of IS NULL AND superseded = 0"""
        originals = dict(self._db.query_each("digest BLOB", sql, [*digests]))
        duplicates = []
        for page in self._pages:
            if page[_DIGEST] in originals:
                page[-1] = originals[page[_DIGEST]]
                duplicates.append((page[_URL], page[-1]))
            elif page[_DIGEST]:
                originals[page[_DIGEST]] = page[_URL]
        return duplicates


def _is_gone(visit: Visit) -> bool:
    """A page is gone only if the site says so, never because of a passing error."""
    return (
        visit.status in (404, 410)
        or visit.outcome is Outcome.REDIRECTED
        or visit.reason in (Reason.NOINDEX, Reason.FILTERED, Reason.SOFT_404)
    )

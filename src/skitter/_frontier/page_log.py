"""Appending pages, items and changes to the log, and marking the versions that they supersede."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from functools import cache, cached_property
from typing import Any

from skitter._frontier.comparison import (
    Comparison,
    is_gone,
    is_revisit,
    is_reworded,
    is_stored_wall,
    may_change,
)
from skitter._frontier.duplicates import Duplicates
from skitter._frontier.matches import Matches
from skitter._frontier.packing import Packing
from skitter._model.http import validator_lines
from skitter._model.reasons import Reason
from skitter._model.records import Content, Document, PageRow, Parsed, Visit
from skitter._policy.changes import Change
from skitter._store import revisions
from skitter._store.commits import Commit, Needs
from skitter._store.database import Database
from skitter._store.ledger import Counts
from skitter._store.packs.rows import stubs
from skitter._store.reader import Reader

_PAGE = """seq INTEGER, url_id INTEGER, host INTEGER, url TEXT, status INTEGER, fetched_at REAL, elapsed REAL,
    depth INTEGER, rendered INTEGER, content_type TEXT, charset TEXT, title TEXT, head BLOB, content BLOB,
    body BLOB, place BLOB, digest BLOB, duplicate_of TEXT"""
_URL, _DIGEST = 3, -2
_CHANGE = "seq INTEGER, url_id INTEGER, change TEXT, at REAL, status INTEGER, page INTEGER, previous INTEGER"


class PageLog:
    """Gathers one transaction's rows; `write` stores them."""

    def __init__(
        self,
        db: Database,
        commit: Commit,
        visits: list[Visit],
        content_of: Callable[[PageRow], Content | None],
        refreshing: bool,
        packing: Packing,
        matches: Matches | None,
        visit_field: str | None,
    ) -> None:
        """Asks for all that recording these visits will read, without waiting for it."""
        self._db = db
        self._commit = commit
        self._refreshing = refreshing
        self._packing = packing
        self._matches = matches
        results = [visit.parsed for visit in visits if visit.parsed]
        documents = [parsed.document for parsed in results if parsed.document]
        self._duplicates = Duplicates(db, [document.digest for document in documents if document.digest])
        revisits = [visit for visit in visits if is_revisit(visit.task)]
        revisited = [visit.task for visit in revisits if may_change(visit)]
        self._old_pages = cache(Reader(db).ask_pages([task.page for task in revisited if task.page]))
        unmodified = [visit.task for visit in revisits if _is_unmodified(visit)] if matches else []
        compared = [task.id for task in revisited + unmodified]
        self._comparison = Comparison(db, commit, compared, content_of, visit_field)
        replaced = sum(task.page is not None for task in revisited)
        again = sum(1 for v in revisits if v.task.page is not None and v.parsed and v.parsed.document)
        new, items = len(documents) - again, sum([len(parsed.items) for parsed in results])
        self.needs = Needs(len(documents), items, replaced + new * refreshing, new)
        self._pages: list[list[Any]] = []
        self._links: list[tuple[int, bytes]] = []
        self._items: list[tuple[int, int, str]] = []
        self._changes: list[tuple[Any, ...]] = []
        self._cleared: list[tuple[int]] = []
        self._revised: set[int] = set()

    @cached_property
    def _counts(self) -> Counts:
        return self._commit.counts

    def _append(self, visits: list[Visit]) -> range:
        """Add each visit's page as a new one. Returns their `seq`s."""
        first = self._counts["last_page"] + 1
        self._counts["last_page"] += len(visits)
        self._counts["pages"] += len(visits)
        places, add = self._packing.places, self._pages.append
        for seq, visit in enumerate(visits, first):
            task, parsed = visit.task, visit.parsed
            assert parsed is not None and parsed.document is not None
            d, place = parsed.document, places.get(task.id)
            head, content, body = stubs(d.head, d.content, d.body) if place else (d.head, d.content, d.body)
            add([
                seq, task.id, task.host_id, task.url, visit.status, visit.at, visit.elapsed, task.depth,
                1 if parsed.rendered else 0, d.content_type, d.charset, d.title, head, content, body, place, d.digest,
                None,
            ])  # fmt: skip
        return range(first, first + len(visits))

    def record_first(self, visits: list[Visit]) -> range:
        """As `record`, for pages of URLs that were never visited, outside a refresh. Returns their `seq`s."""
        for visit in visits:
            assert visit.parsed is not None
            self._add_links_and_items(visit.task.id, visit.parsed, has_new_items=True)
            if self._matches:
                self._matches.add(self._counts, (), visit.parsed.items, visit.parsed, is_in_pass=False)
        return self._append(visits)

    def record(self, visit: Visit) -> tuple[int | None, Change | None]:
        """Returns the URL's current page, and how that differs from before."""
        task, parsed = visit.task, visit.parsed
        document = parsed.document if parsed else None
        page, change = task.page, None
        if task.page is None:
            if document:
                page, change = self._append([visit])[0], Change.NEW
        elif old := self._old_pages().get(task.page):
            old = self._packing.whole(old)
            # Another worker may be rewriting the duplicates of a page that it has superseded.
            with self._db.in_turn() if old.duplicate_of else nullcontext():
                page, change = self._revise(visit, document, old)
        if change and (self._refreshing or task.page):
            seq = self._counts.next_id("last_change")
            self._changes.append(
                (seq, task.id, change.value, visit.at, visit.status, page or task.page, task.page)
            )
        self._record_links_and_items(visit, change)
        self._count_matches(visit, change)
        return page, change

    def _count_matches(self, visit: Visit, change: Change | None) -> None:
        """A page that could not be read says nothing about the selectors."""
        parsed = visit.parsed
        if self._matches and (parsed or change or is_gone(visit) or _is_unmodified(visit)):
            old = [item for _, item in self._comparison.items(visit.task.id)]
            is_replaced = change or visit.task.page is None or (parsed and parsed.document)
            new = (parsed.items if parsed else ()) if is_replaced else old
            self._matches.add(self._counts, old, new, parsed, self._refreshing)

    def _revise(
        self, visit: Visit, document: Document | None, old: PageRow
    ) -> tuple[int | None, Change | None]:
        if document is None:
            was_wall = (
                visit.reason is Reason.CHALLENGE and old.content_type == "text/html" and is_stored_wall(old)
            )
            if is_gone(visit) or was_wall:
                self._supersede(old)
                self._revised.add(visit.task.id)
                return None, Change.GONE
        elif changed := self._comparison.changed(visit, document, old):
            self._supersede(changed)
            # The old version's record cannot serve the new one too, which therefore stays in its row.
            self._packing.unchanged.discard(visit.task.id)
            return self._append([visit])[0], Change.CHANGED
        else:
            self._keep_up(visit, document, old)
        return old.seq, None

    def _keep_up(self, visit: Visit, d: Document, old: PageRow) -> None:
        """Store the newest form of a page that has not changed. The next visit is compared with that."""
        if self._comparison.keep_items_up(visit) or is_reworded(old, d):
            self._revised.add(visit.task.id)
        if visit.task.id in self._packing.unchanged:
            sql = "UPDATE pages SET charset = ?, title = ?, head = ? WHERE seq = ?"
            self._db.send(sql, d.charset, d.title, validator_lines(d.head), old.seq)
            return
        place = self._packing.places.get(visit.task.id)
        large = stubs(d.head, d.content, d.body) if place else (d.head, d.content, d.body)
        # The old digest keeps the page in its group of duplicates. A page stored without content gets none,
        # since that marks its digest as the body's.
        sql = """UPDATE pages SET charset = ?, title = ?, head = ?,
            content = CASE WHEN content IS NOT NULL THEN ? END, body = ?, place = ? WHERE seq = ?"""
        self._db.send(sql, d.charset, d.title, *large, place, old.seq)
        if old.place:
            self._counts["rewritten"] += 1

    def _record_links_and_items(self, visit: Visit, change: Change | None) -> None:
        """A page's links and items replace those of its last visit."""
        task, parsed = visit.task, visit.parsed
        if parsed is None and change is None and not is_gone(visit):
            return
        if is_revisit(task):
            self._cleared.append((task.id,))
            if (change or task.page is None) and (items := self._comparison.items(task.id)):
                self._db.send("DELETE FROM items WHERE url_id = ?", task.id)
                self._counts["items"] -= len(items)
                self._revised.add(task.id)
        if parsed and task.page and not (change or parsed.document or parsed.links):
            old = self._old_pages().get(task.page)
            if old and old.place:
                # An empty value hides the links in its record.
                self._links.append((task.id, b""))
        if parsed:
            self._add_links_and_items(task.id, parsed, has_new_items=bool(change) or task.page is None)

    def _add_links_and_items(self, url_id: int, parsed: Parsed, has_new_items: bool) -> None:
        if parsed.links and url_id not in self._packing.places and url_id not in self._packing.unchanged:
            self._links.append((url_id, parsed.links))
        if parsed.items and has_new_items:
            self._items += [
                (self._counts.next_id("last_item"), url_id, item.decode()) for item in parsed.items
            ]
        for name in parsed.matched:
            self._counts[f"matched:{name}"] += 1

    def _supersede(self, old: PageRow) -> None:
        """Keep only what a diff needs."""
        self._comparison.keep_text(old)
        drops_body = "" if old.content is None else ", body = NULL"
        self._db.send(f"UPDATE pages SET superseded = 1{drops_body} WHERE seq = ?", old.seq)
        self._counts["pages"] -= 1
        self._counts["superseded"] += 1
        if old.digest:
            self._duplicates.superseded(old.digest)

    def write(self) -> list[tuple[str, str]]:
        """Returns each new duplicate's URL with its original's."""
        db, pages = self._db, self._pages
        originals = self._duplicates.originals_of([(page[_URL], page[_DIGEST]) for page in pages])
        repeats = [(page, original) for page, original in zip(pages, originals, strict=True) if original]
        for page, original in repeats:
            page[-1] = original
        db.insert("pages", _PAGE, pages)
        self._duplicates.settle(range(pages[0][0], pages[-1][0] + 1) if pages else range(0))
        db.execute_each("id INTEGER", "DELETE FROM links WHERE url_id IN (SELECT id FROM v)", self._cleared)
        db.insert("links", "url_id INTEGER, links BLOB", self._links)
        self._counts["items"] += db.insert("items", "seq INTEGER, url_id INTEGER, item TEXT", self._items)
        db.insert("changes", _CHANGE, self._changes)
        revisions.note(db, self._revised, self._counts)
        return [(page[_URL], original) for page, original in repeats]


def _is_unmodified(visit: Visit) -> bool:
    return visit.status == 304 and visit.task.page is not None

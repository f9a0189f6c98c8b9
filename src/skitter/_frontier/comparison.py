"""Whether a page that was fetched again differs from its stored version."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import groupby
from operator import itemgetter

from msgspec import json
from msgspec.structs import replace

from skitter._model.editions import PLUGIN
from skitter._model.media_types import MEDIA_FAMILIES
from skitter._model.packing import decompress, pack, unpack
from skitter._model.reasons import Outcome, Reason
from skitter._model.records import Content, Document, PageRow, Task, Visit
from skitter._policy.changes import same_content, same_items
from skitter._policy.walls import wall_in
from skitter._store.commits import Commit
from skitter._store.database import Database

_QUEUED = Outcome.QUEUED.value


class Comparison:
    """The stored content may come from another edition of the extractor, so the stored body has the last word."""

    def __init__(
        self,
        db: Database,
        commit: Commit,
        url_ids: list[int],
        content_of: Callable[[PageRow], Content | None],
        visit_field: str | None,
    ) -> None:
        """`url_ids` are those whose stored items may be asked for. An item's `visit_field` is not compared."""
        self._visit_field = visit_field
        self._db = db
        self._commit = commit
        self._content_of = content_of
        sql = "SELECT i.url_id, i.seq, i.item FROM v CROSS JOIN items i WHERE i.url_id = v.id"
        self._item_rows = db.send_each("id INTEGER", sql, [(url_id,) for url_id in set(url_ids)])
        self._rewritten: dict[int, bytes] = {}

    def changed(self, visit: Visit, document: Document, old: PageRow) -> PageRow | None:
        """If the page differs, the old version as it is now stored."""
        if not self._differs(visit, document, old):
            return None
        return old._replace(content=self._rewritten.pop(old.seq, old.content))

    def _differs(self, visit: Visit, document: Document, old: PageRow) -> bool:
        parsed = visit.parsed
        assert parsed is not None and document.content is not None
        after = unpack(document.content, Content)
        items = _without(self._visit_field, [item.encode() for _, item in self.items(visit.task.id)])
        new_items = _without(self._visit_field, parsed.items)
        if old.body is None and old.content is None:
            return old.digest != parsed.body_digest or not same_items(items, new_items)
        stored = None if old.content is None else unpack(old.content, Content)
        is_upgrade = (
            old.content_type == document.content_type
            and after.edition != PLUGIN
            and (stored is None or stored.edition != after.edition)
        )
        if _has_same_bytes(old, document, any_charset=is_upgrade and stored is not None):
            return not same_items(items, new_items)
        # Media have next to no text, and their digest is of the bytes.
        if document.content_type.startswith(MEDIA_FAMILIES) and old.digest != document.digest:
            return True
        if is_upgrade and old.body is None:
            if _is_retitled_page(old, document) or not same_items(items, new_items, any_order=True):
                return True
            self._commit.counts["baselines"] += 1
            return False
        before = self._before(old, stored, after, is_upgrade)
        return (
            before is None
            or not same_content(old.title or "", document.title or "")
            or not _agree(before, after, is_html=document.content_type == "text/html")
            or not same_items(items, new_items, any_order=before.markdown != after.markdown)
        )

    def keep_items_up(self, visit: Visit) -> bool:
        """Store the newest form of the items of a page that has not changed. True if any differs."""
        differs = False
        items: Sequence[bytes] = visit.parsed.items if visit.parsed else ()
        for (item_seq, old), new in zip(self.items(visit.task.id) if items else (), items, strict=True):
            if old != new.decode():
                self._db.send("UPDATE items SET item = ? WHERE seq = ?", new.decode(), item_seq)
                differs = True
        return differs

    def keep_text(self, old: PageRow) -> None:
        """Call before a page loses its body, from which its text is made if the crawl did not ask for that."""
        if old.content is None or old.body is None or old.content_type != "text/html":
            return
        stored = unpack(old.content, Content)
        lacks_text = stored.text is None and stored.edition != PLUGIN
        if lacks_text and (again := self._content_of(old._replace(content=None))):
            kept = pack(replace(stored, text=again.text))
            self._db.send("UPDATE pages SET content = ? WHERE seq = ?", kept, old.seq)

    def items(self, url_id: int) -> list[tuple[int, str]]:
        """Each stored item's `seq` and JSON, in order."""
        return self._items_by_url.get(url_id, [])

    @cached_property
    def _items_by_url(self) -> dict[int, list[tuple[int, str]]]:
        rows = groupby(sorted(self._item_rows()), itemgetter(0))
        return {url_id: [row[1:] for row in group] for url_id, group in rows}

    def _before(
        self, old: PageRow, stored: Content | None, after: Content, is_upgrade: bool
    ) -> Content | None:
        """The stored version, as the extractor that made `after` reads it."""
        if stored is None:
            return self._content_of(old)
        # A first visit leaves the controls unread, and --whole-page may have changed since.
        may_mislead = after.controls is not None and (
            stored.controls is None or not _agree(stored, after, is_html=True)
        )
        again = self._content_of(old._replace(content=None)) if is_upgrade or may_mislead else None
        if again is None:
            return stored
        if (again.markdown, again.text, again.controls) != (stored.markdown, stored.text, stored.controls):
            # A superseded version loses its body, and the diff must show only what the site changed.
            kept = replace(
                stored,
                markdown=again.markdown,
                text=again.text,
                controls=again.controls,
                edition=again.edition,
            )
            content = self._rewritten[old.seq] = pack(kept)
            self._db.send("UPDATE pages SET content = ? WHERE seq = ?", content, old.seq)
        return again


def _without(field: str | None, items: Sequence[bytes]) -> Sequence[bytes]:
    if field is None:
        return items
    return [json.encode(json.decode(item) | {field: None}) for item in items]


def _has_same_bytes(old: PageRow, new: Document, any_charset: bool) -> bool:
    if old.body is None or new.body is None or old.content_type != new.content_type:
        return False
    if old.charset != new.charset and not any_charset:
        return False
    return old.body == new.body or decompress(old.body) == decompress(new.body)


def is_reworded(old: PageRow, new: Document) -> bool:
    """Whether a page that has not changed differs all the same, as in a time stamp or its markup."""
    if (old.title, old.charset, old.body) != (new.title, new.charset, new.body):
        return True
    if old.content is None or new.content is None or old.content == new.content:
        return False
    before, after = (
        replace(unpack(c, Content), controls=None, text=None) for c in (old.content, new.content)
    )
    return before != after


def _is_retitled_page(old: PageRow, new: Document) -> bool:
    """Every edition reads a <title> alike, though not the title of another kind of document."""
    is_comparable = new.content_type == "text/html" and old.charset == new.charset
    return is_comparable and not same_content(old.title or "", new.title or "")


def _agree(before: Content, after: Content, is_html: bool) -> bool:
    """Controls that were not stored cannot be compared; this visit is their baseline."""
    if not same_content(before.markdown, after.markdown, any_bullet_order=is_html):
        return False
    if before.controls is None or after.controls is None:
        return True
    return same_content("\n".join(before.controls), "\n".join(after.controls))


def is_revisit(task: Task) -> bool:
    return task.outcome != _QUEUED or task.page is not None


def may_change(visit: Visit) -> bool:
    """Of a revisit. A "not modified" needs nothing of the stored page."""
    return bool(visit.parsed or is_gone(visit) or visit.reason is Reason.CHALLENGE)


def is_stored_wall(page: PageRow) -> bool:
    """Without its body, only a wall's title can tell."""
    return wall_in(decompress(page.body) if page.body else b"<script>", page.title) is not None


def is_gone(visit: Visit) -> bool:
    """A page is gone only if the site says so, never because of a passing error."""
    return (
        visit.status in (404, 410)
        or visit.outcome is Outcome.REDIRECTED
        or visit.reason in (Reason.NOINDEX, Reason.FILTERED, Reason.SOFT_404, Reason.LEFT_PAGER)
    )

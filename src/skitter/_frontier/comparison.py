"""Whether a page that was fetched again differs from its stored version."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from skitter._model.packing import decompress, pack, unpack
from skitter._model.records import Content, Document, PageRow, Visit
from skitter._policy.changes import same_content, same_items
from skitter._store.database import Database
from skitter._store.reader import Reader


class Comparison:
    """The stored content may come from an older extractor, so the stored body has the last word."""

    def __init__(self, db: Database, content_of: Callable[[PageRow], Content | None]) -> None:
        self._db = db
        self._content_of = content_of

    def differs(self, visit: Visit, document: Document, seq: int) -> bool:
        old, parsed = Reader(self._db).page(seq), visit.parsed
        assert old is not None and parsed is not None and document.content is not None
        after = unpack(document.content, Content)
        items = [item.encode() for _, item in self._items(visit.task.id)]
        if old.body is None and old.content is None:
            return old.digest != parsed.body_digest or not same_items(items, parsed.items)
        if _has_same_bytes(old, document):
            return not same_items(items, parsed.items)
        before = self._before(old, after)
        # Media have next to no text, and their digest is of the bytes.
        is_media = document.content_type.startswith(("image/", "audio/", "video/"))
        return (
            before is None
            or (is_media and old.digest != document.digest)
            or not same_content(old.title or "", document.title or "")
            or not _agree(before, after, is_html=document.content_type == "text/html")
            or not same_items(items, parsed.items, any_order=before.markdown != after.markdown)
        )

    def keep_up(self, visit: Visit, document: Document, seq: int) -> None:
        """Store the newest form of a page that has not changed. The next visit is compared with that."""
        # The old digest keeps the page in its group of duplicates. A page stored without content gets none,
        # since that marks its digest as the body's.
        sql = """UPDATE pages SET head = ?, body = ?, content = CASE WHEN content IS NOT NULL THEN ? END
            WHERE seq = ?"""
        self._db.execute(sql, document.head, document.body, document.content, seq)
        items: Sequence[bytes] = visit.parsed.items if visit.parsed else ()
        for (item_seq, old), new in zip(self._items(visit.task.id) if items else (), items, strict=True):
            if old != new.decode():
                self._db.execute("UPDATE items SET item = ? WHERE seq = ?", new.decode(), item_seq)

    def _items(self, url_id: int) -> list[tuple[int, str]]:
        return self._db.query("SELECT seq, item FROM items WHERE url_id = ? ORDER BY seq", url_id)

    def _before(self, old: PageRow, after: Content) -> Content | None:
        stored = self._content_of(old)
        # Content with no controls comes from another extractor than the one that reads stored bodies.
        if stored is None or old.content is None or old.body is None or after.controls is None:
            return stored
        if stored.controls is not None and _agree(stored, after, is_html=True):
            return stored
        again = self._content_of(old._replace(content=None))
        if again and again.controls != stored.controls:
            # A superseded version loses its body, and the diff needs these.
            content = pack(replace(stored, controls=again.controls))
            self._db.execute("UPDATE pages SET content = ? WHERE seq = ?", content, old.seq)
        return again or stored


def _has_same_bytes(old: PageRow, new: Document) -> bool:
    if (
        old.body is None
        or new.body is None
        or (old.content_type, old.charset) != (new.content_type, new.charset)
    ):
        return False
    return old.body == new.body or decompress(old.body) == decompress(new.body)


def _agree(before: Content, after: Content, is_html: bool) -> bool:
    """Controls that were not stored cannot be compared; this visit is their baseline."""
    if not same_content(before.markdown, after.markdown, any_bullet_order=is_html):
        return False
    if before.controls is None or after.controls is None:
        return True
    return same_content("\n".join(before.controls), "\n".join(after.controls))

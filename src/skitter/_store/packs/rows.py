"""A page's row with its large values in a record, and back."""

from __future__ import annotations

from collections.abc import Collection

from skitter._model.http import validator_lines
from skitter._model.records import PageRow
from skitter._store.packs.records import IN_PACK, Record, place_of


def stubs(head: bytes, content: bytes | None, body: bytes | None) -> tuple[bytes, bytes | None, bytes | None]:
    """The row's `head`, `content` and `body`. It keeps the validators, so that a 304 reads no pack."""
    return validator_lines(head), None if content is None else IN_PACK, None if body is None else IN_PACK


def needs_record(row: PageRow, parts: Collection[str]) -> bool:
    return bool(row.place) and ("head" in parts or "links" in parts or IN_PACK in (row.content, row.body))


def filled(row: PageRow, record: Record, parts: Collection[str]) -> PageRow:
    """A value in the row itself is newer than the record's."""
    return row._replace(
        head=record.head if "head" in parts else None,
        content=record.content if row.content == IN_PACK else row.content,
        body=record.body if row.body == IN_PACK else row.body,
        links=record.links,
    )


def size_of(row: PageRow) -> int:
    return len(row.content or b"") + len(row.body or b"") + (place_of(row.place).size if row.place else 0)

"""Reading the items of a crawl with --item-key, and their changes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from skitter._store.database import Database
from skitter._store.ledger import Counts
from skitter._store.reader import Reader


class KeyedRow(NamedTuple):
    seq: int
    key: bytes
    url_id: int
    # None once it is gone.
    item: str | None


class ItemChange(NamedTuple):
    seq: int
    key: bytes
    change: str
    url_id: int
    # These three are JSON.
    value: str
    old_item: str | None
    new_item: str | None


def item_key_of(reader: Reader) -> str | None:
    field: str | None = reader.facts().settings.get("item_key")
    return field


def is_indexed(counts: Counts) -> bool:
    """Whether the key of every stored item has been read."""
    return counts["keys_item"] >= counts["last_item"] and counts["keys_revised"] == counts["revised"]


def is_settled(counts: Counts) -> bool:
    """Whether `keyed_items` agrees with the stored pages."""
    return is_indexed(counts) and not counts["unsettled"]


def is_current(reader: Reader) -> bool:
    """Whether `keyed_items` is settled, but for keys that a refresh holds back."""
    counts, sql = reader.counts(), "SELECT 1 FROM unsettled_keys WHERE is_lost IS NULL LIMIT 1"
    return is_settled(counts) or (is_indexed(counts) and reader.db.format > 1 and not reader.db.query(sql))


def items(reader: Reader, after: int = 0) -> Iterator[KeyedRow]:
    """A key has one row, which moves to the end whenever it is rewritten."""
    select = f"SELECT {', '.join(KeyedRow._fields)} FROM keyed_items"
    sizes = "SELECT coalesce(length(item), 0) FROM keyed_items"
    return map(KeyedRow._make, reader.scan(select, "seq", after=after, sizes=sizes))


def changes(reader: Reader, after: int = 0, since: float = 0.0) -> Iterator[ItemChange]:
    select = f"SELECT {', '.join(ItemChange._fields)} FROM item_changes"
    sizes = "SELECT coalesce(length(old_item), 0) + coalesce(length(new_item), 0) FROM item_changes"
    return map(ItemChange._make, reader.scan(select, "seq", f"at >= {since:f}", after, sizes=sizes))


def count_changes(db: Database, after: int) -> dict[str, int]:
    return dict(db.query("SELECT change, count(*) FROM item_changes WHERE seq > ? GROUP BY change", after))

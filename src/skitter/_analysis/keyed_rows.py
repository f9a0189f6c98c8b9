"""The rows of a crawl with --item-key: each item once, and the changes to items."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from typing import Any

import msgspec
from xxhash import xxh3_64_hexdigest

from skitter._analysis.selection import Selection
from skitter._model.errors import OutputError
from skitter._model.fields import selected_names
from skitter._policy.item_keys import versions
from skitter._store import keyed
from skitter._store.keyed import ItemChange, KeyedRow
from skitter._store.reader import Reader

_KEEP_BEST = """INSERT INTO best VALUES (?, ?, ?, ?)
    ON CONFLICT (key) DO UPDATE SET rank = excluded.rank, url_id = excluded.url_id, item = excluded.item
    WHERE excluded.rank < rank"""


def key_for(reader: Reader, selection: Selection) -> str | None:
    """The key of the items that are asked for. Other selectors need not give the crawl's."""
    field, scraping = selection.item_key or keyed.item_key_of(reader), selection.scraping
    is_lacking = scraping and not scraping.parse and field not in ("url", *selected_names(scraping.select))
    return None if is_lacking else field


def is_stored(reader: Reader, selection: Selection) -> bool:
    """Whether the state holds these items by key. During a refresh, it holds them as they were last reported."""
    if selection.scraping or selection.item_key not in (None, keyed.item_key_of(reader)):
        return False
    return reader.facts().refreshing or keyed.is_current(reader)


def once_by_key(
    reader: Reader, field: str, items: Iterable[tuple[object, int, str | bytes]]
) -> Iterator[KeyedRow]:
    """The best version of each item, in the order in which keys were met. They wait in a temporary file."""
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as db:
            db.execute("CREATE TABLE best (key BLOB PRIMARY KEY, rank BLOB, url_id INTEGER, item TEXT)")
            for url_id, group in groupby(items, itemgetter(1)):
                texts = [item if isinstance(item, str) else item.decode() for _, _, item in group]
                [(page, url)] = reader.db.query("SELECT key, url FROM urls WHERE id = ?", url_id)
                found = zip(versions(field, bytes(page), url, texts), texts, strict=True)
                db.executemany(_KEEP_BEST, [(*version, url_id, text) for version, text in found])
            yield from map(KeyedRow._make, db.execute("SELECT 0, key, url_id, item FROM best ORDER BY rowid"))
    except sqlite3.Error as error:
        raise OutputError(
            f"cannot sort the items by key in a temporary file: {error}", "set TMPDIR to a folder with room"
        ) from None


def item_id(row: KeyedRow, is_upserted: bool) -> str:
    """A table keeps one row for a key. A queue's reader may drop an id that it has seen, so a version has its own."""
    return (
        row.key.hex()
        if is_upserted
        else f"{row.key.hex()}-{row.seq or xxh3_64_hexdigest(str(row.item).encode())}"
    )


def change_row(reader: Reader, change: ItemChange, fields: Sequence[str]) -> dict[str, Any]:
    stored = {"key": change.value, "before": change.old_item, "after": change.new_item}
    row = {name: text and msgspec.json.decode(text) for name, text in stored.items()}
    if "url" in fields:
        [(row["url"],)] = reader.db.query("SELECT url FROM urls WHERE id = ?", change.url_id)
    row |= {"change": change.change, "seq": change.seq}
    return {name: row[name] for name in fields}

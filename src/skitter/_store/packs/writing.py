"""Appending records to one writer's packs."""

from __future__ import annotations

from skitter._store.packs.records import Pack, Record, encode
from skitter._store.packs.store import PackStore

PACK_BYTES = 64 * 1024 * 1024
# A slow crawl makes a part for every page or two, and each is a request to whoever reads or seals the pack.
_MOST_PARTS = 1000


class PackWriter:
    """It holds no file or connection, so it can move to the store's process. After an error, make a new one."""

    def __init__(self, store: PackStore, writer: str) -> None:
        self._store = store
        self._pack = Pack(writer, 0)
        self._size = self._parts = 0

    def append(self, records: list[Record]) -> list[bytes]:
        """Returns their places once they are durable."""
        if not records:
            return []
        if self._size >= PACK_BYTES or self._parts >= _MOST_PARTS:
            self._pack = Pack(self._pack.writer, self._pack.number + 1)
            self._size = self._parts = 0
        data, places = encode(records, self._pack, self._size)
        self._parts += self._store.append(self._pack, self._size, data)
        self._size += len(data)
        return places

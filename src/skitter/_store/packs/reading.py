"""Reading records in few requests: those that lie close together share one."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from msgspec import Struct

from skitter._model.errors import StateError
from skitter._store.packs.records import Pack, Place, Record, decode
from skitter._store.packs.store import PackStore, name_of

_LONGEST_RANGE = 4 * 1024 * 1024
_MOST_WINDOWS = 16


class DamagedPackError(StateError):
    """A record is not where its row says. Compaction may have moved it since the row was read."""


class _Range(Struct):
    pack: Pack
    part: int | None
    start: int
    end: int
    places: list[Place]


Found = dict[Place, Record | DamagedPackError]


class PackReader:
    def __init__(self, store: PackStore) -> None:
        self._store = store
        self._storage = store.storage
        # A page that a scan has just given is often asked for again, for its links or its body.
        self._last_batch: Found = {}
        # For each pack, the offset and bytes of the last read for a single record.
        self._windows: dict[Pack, tuple[int, bytes]] = {}

    def read(self, places: Collection[Place]) -> Found:
        if len(places) != 1:
            self._last_batch = self._fetch(places)
            return self._last_batch
        [place] = places
        record = self._last_batch.get(place)
        if not isinstance(record, Record):
            record = self._from_window(place)
        return {place: record} if record else self._fetch(places, True)

    def _from_window(self, place: Place) -> Record | None:
        start, data = self._windows.get(place.pack, (0, b""))
        is_within = start <= place.start and place.end <= start + len(data)
        return decode(memoryview(data)[place.start - start : place.end - start], place) if is_within else None

    def _fetch(self, places: Iterable[Place], is_single: bool = False) -> Found:
        found: Found = {}
        missing = set(places)
        # The pack again after its parts, since it may have been sealed between the two.
        for in_parts in (False, True, False):
            ranges = self._ranges(missing, in_parts)
            if is_single and ranges and self._follows_window(ranges[0]):
                ranges[0].end += self._storage.cheap_gap
            for one, (records, data) in zip(ranges, self._storage.map(self._get, ranges), strict=True):
                found |= records
                missing -= records.keys()
                if is_single and data:
                    self._keep_window(one, data)
        return found | {place: self._damage(place.pack, None, "is missing") for place in missing}

    def _ranges(self, places: Iterable[Place], in_parts: bool) -> list[_Range]:
        ranges: list[_Range] = []
        for place in sorted(places, key=lambda place: (place.writer, place.number, place.start)):
            pack, part, last = place.pack, place.part if in_parts else None, ranges[-1] if ranges else None
            if (
                last
                and (last.pack, last.part) == (pack, part)
                and place.start - last.end <= self._storage.cheap_gap
                and place.end - last.start <= _LONGEST_RANGE
            ):
                last.end = place.end
                last.places.append(place)
            else:
                ranges.append(_Range(pack, part, place.start, place.end, [place]))
        return ranges

    def _get(self, one: _Range) -> tuple[Found, bytes | None]:
        """The range's records, or none if its object is not there. For a single record, its bytes too."""
        base = one.part or 0
        data = self._storage.read(name_of(one.pack, one.part), one.start - base, one.end - base)
        if data is None:
            return {}, None
        found: Found = {}
        for place in one.places:
            stored = memoryview(data)[place.start - one.start : place.end - one.start]
            fault = (
                "is cut short" if len(stored) < place.size else f"is corrupt at byte {place.start - base:,}"
            )
            found[place] = decode(stored, place) or self._damage(one.pack, one.part, fault)
        return found, data if len(found) == 1 else None

    def _follows_window(self, one: _Range) -> bool:
        """Then the caller seems to be reading in order, one record at a time."""
        start, data = self._windows.get(one.pack, (0, b""))
        return bool(data) and start <= one.start <= start + len(data) + self._storage.cheap_gap // 4

    def _keep_window(self, one: _Range, data: bytes) -> None:
        self._windows.pop(one.pack, None)
        self._windows[one.pack] = one.start, data
        if len(self._windows) > _MOST_WINDOWS:
            del self._windows[next(iter(self._windows))]

    def _damage(self, pack: Pack, part: int | None, fault: str) -> DamagedPackError:
        return DamagedPackError(
            f"the pack {self._storage.label}/{name_of(pack, part)} {fault}",
            "restore it from a backup, or start over with --fresh",
        )

"""The `staged` table: what pages have found, waiting for the worker that owns its hosts to merge it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from msgspec import Struct

from skitter._frontier.candidates import Candidate
from skitter._frontier.leasing import within
from skitter._model.packing import pack, unpack
from skitter._model.records import Seed, Visit
from skitter._model.urls import SHARDS, domain_of, fingerprint, host_of, name_of, shard_of
from skitter._policy import merging
from skitter._policy.scope import Profile
from skitter._store.database import Database
from skitter._store.ledger import Counts

# The kinds of row: to be merged at once, links that can wait, and hosts whose scope has grown.
DUE, DEFERRED, WIDENED = "due", "deferred", "widened"
_COLUMNS = "kind TEXT, shard INTEGER, amount INTEGER, parcel BLOB"
_MOST_ROWS = 1024
_MOST_NAMES = 200_000


class Parcel(Struct, array_like=True, gc=False, omit_defaults=True):
    """All that a commit can ask of a host other than the one that it fetched from."""

    links: list[Candidate] = []
    # Places that come into scope.
    claims: list[Seed] = []
    profiles: list[Profile] = []
    # Visits that are recorded already, and whose `location` is to be followed.
    redirects: list[Visit] = []
    # What sitemaps say was changed, and when.
    modified: list[tuple[str, float]] = []
    # In a row of the kind WIDENED.
    hosts: list[int] = []

    @property
    def amount(self) -> int:
        return len(self.links) + len(self.redirects)

    def claim(self, seeds: Iterable[Seed]) -> None:
        for seed in seeds:
            if isinstance(seed, Profile):
                self.profiles.append(seed)
            else:
                self.claims.append(seed)


class Row(NamedTuple):
    id: int
    kind: str
    amount: int
    parcel: bytes


def opened(rows: Iterable[Row]) -> Parcel:
    whole = Parcel()
    for row in rows:
        part = unpack(row.parcel, Parcel)
        whole.links += part.links
        if row.kind != DEFERRED:
            for field in Parcel.__struct_fields__[1:]:
                getattr(whole, field).extend(getattr(part, field))
    return whole


class Staging:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._shards: dict[str, int] = {}
        self._next_shard = 0

    def shard(self, url: str) -> int:
        name = host_of(url)
        shard = self._shards.get(name)
        if shard is None:
            if len(self._shards) >= _MOST_NAMES:
                self._shards.clear()
            shard = self._shards[name] = shard_of(domain_of(name_of(name)))
        return shard

    def put(self, kind: str, parcel: Parcel, counts: Counts) -> None:
        """Append it, split by shard. Shards keep the order in which they were met."""
        links: defaultdict[int, list[Candidate]] = defaultdict(list)
        known = self._shards.get
        for link in parcel.links:
            shard = known(link.url.split("/", 3)[2])
            links[self.shard(link.url) if shard is None else shard].append(link)
        parts = defaultdict(Parcel, {shard: Parcel(found) for shard, found in links.items()})
        for seed in (*parcel.claims, *parcel.profiles):
            parts[self.shard(seed.url)].claim([seed])
        for visit in parcel.redirects:
            parts[self.shard(str(visit.location))].redirects.append(visit)
        for entry in parcel.modified:
            parts[self.shard(entry[0])].modified.append(entry)
        self.put_parts(kind, parts, counts)

    def put_parts(self, kind: str, parts: dict[int, Parcel], counts: Counts) -> None:
        rows = [(kind, shard, p.amount, pack(p)) for shard, part in parts.items() for p in _slices(part)]
        self._db.insert("staged", _COLUMNS, rows)
        _count(counts, kind, sum(row[2] for row in rows), len(rows))

    def remove(self, rows: Sequence[Row], counts: Counts) -> None:
        sql = "DELETE FROM staged WHERE id IN (SELECT id FROM v)"
        self._db.execute_each("id INTEGER", sql, [(row.id,) for row in rows])
        for row in rows:
            _count(counts, row.kind, -row.amount, -1)

    def due(self, shards: Collection[int] | None) -> tuple[list[Row], bool]:
        """The oldest slice, and whether there may be more."""
        sql = f"""SELECT s.id, s.kind, s.amount, s.parcel FROM (
            SELECT id, sum(amount) OVER (ORDER BY id) - amount AS earlier FROM (
                SELECT id, amount FROM staged WHERE kind = '{DUE}'{within(shards)} ORDER BY id LIMIT {_MOST_ROWS}
            ) oldest) summed CROSS JOIN staged s WHERE s.id = summed.id AND earlier < ?"""
        rows = sorted(map(Row._make, self._db.query(sql, merging.SLICE)))
        return rows, len(rows) == _MOST_ROWS or sum(row.amount for row in rows) >= merging.SLICE

    def deferred(self, shards: Collection[int] | None) -> list[Row]:
        """The next shards in rotation, as many as fill a slice. One that is larger comes alone, up to a run."""
        heads = self._heads(within(shards), self._next_shard) or self._heads(within(shards), 0)
        by_shard = [[*group] for _, group in groupby(heads, itemgetter(0))]
        if len(heads) == _MOST_ROWS:
            # The last shard's rows are cut short.
            by_shard = by_shard[:-1] or [self._heads(within([heads[0][0]]), 0, merging.RUN)]
        ids: list[tuple[int]] = []
        total = 0
        for group in by_shard:
            if ids and total + sum(amount for _, _, amount in group) > merging.SLICE:
                break
            for shard, row_id, amount in group:
                if total < merging.RUN:
                    ids.append((row_id,))
                    total += amount
                self._next_shard = (shard + 1) % SHARDS
        sql = "SELECT s.id, kind, amount, parcel FROM v CROSS JOIN staged s WHERE s.id = v.id"
        return sorted(map(Row._make, self._db.query_each("id INTEGER", sql, ids)))

    def sort(self, rows: Sequence[Row], counts: Counts) -> None:
        """Turn one shard's links into slices that are due, each of which covers a narrow range of the index."""
        links = opened(rows).links
        links.sort(key=lambda link: host_of(link.url).encode() + fingerprint(link.url))
        self.remove(rows, counts)
        self.put_parts(DUE, {self.shard(links[0].url): Parcel(links)}, counts)

    def widened(self, shards: Collection[int] | None) -> list[Row]:
        sql = f"SELECT id, kind, amount, parcel FROM staged WHERE kind = '{WIDENED}'{within(shards)}"
        return [*map(Row._make, self._db.query(sql))]

    def of_shard(self, shard: int) -> Iterator[Parcel]:
        """All of a shard's links and redirects, for a reader."""
        for kind in (DUE, DEFERRED):
            sql = f"""SELECT id, kind, amount, parcel FROM staged
                WHERE kind = '{kind}' AND shard = ? AND id > ? ORDER BY id LIMIT 64"""
            last = 0
            while rows := [*map(Row._make, self._db.query(sql, shard, last))]:
                yield opened(rows)
                last = rows[-1].id

    def _heads(self, condition: str, first: int, most: int = _MOST_ROWS) -> list[Any]:
        sql = f"""SELECT shard, id, amount FROM staged WHERE kind = '{DEFERRED}' AND shard >= ?{condition}
            ORDER BY shard, id LIMIT ?"""
        return self._db.query(sql, first, most)


def _slices(parcel: Parcel) -> list[Parcel]:
    links, size = parcel.links, merging.SLICE
    if len(links) <= size:
        return [parcel]
    parcel.links = links[:size]
    return [parcel, *(Parcel(links[start : start + size]) for start in range(size, len(links), size))]


def _count(counts: Counts, kind: str, links: int, rows: int) -> None:
    counts["staged"] += links
    counts["parcels"] += rows
    if kind != DUE:
        counts[kind] += links if kind == DEFERRED else rows

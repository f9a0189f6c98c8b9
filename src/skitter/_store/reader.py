"""Reading a state. Scans go in short steps by key, so that a reader never holds up a checkpoint."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain
from typing import Any, NamedTuple

import msgspec

from skitter._model.batches import batches
from skitter._model.errors import StateError
from skitter._model.packing import unpack
from skitter._model.records import LinkSet, PageRow
from skitter._model.urls import fingerprint, host_of
from skitter._store.database import Database
from skitter._store.ledger import Counts, Facts, read_counts, read_facts
from skitter._store.packs.location import refuse_absent, store_of
from skitter._store.packs.reading import PackReader
from skitter._store.packs.records import Record, place_of
from skitter._store.packs.rows import filled, needs_record, size_of
from skitter._store.packs.store import PackStore
from skitter._store.postgres_schema import LOGS

STEP = 1000
# Pages are read a few at a time when their large values come along.
_HEAVY_STEP = 100
_STEP_BYTES = 4 * 1024 * 1024
_LARGE = ("head", "content", "body")


class UrlRow(NamedTuple):
    id: int
    url: str
    purpose: str
    outcome: str
    reason: str | None
    detail: str | None
    status: int | None
    location: str | None
    depth: int
    parent: str | None
    via: str | None
    seed: int
    due: float | None
    visited_at: float | None
    revisit: float | None
    page: int | None
    host: int


class ChangeRow(NamedTuple):
    seq: int
    change: str
    at: float
    status: int | None
    page: int
    previous: int | None


class HostRow(NamedTuple):
    id: int
    name: str
    pages: int
    requests: int
    throttled: int
    latency: float
    delay: float
    addresses: str | None
    mirror_of: str | None
    changes: int
    watched: float
    postponed: str | None
    detail: str | None
    ready_at: float


ALL_PARTS = frozenset({"parent", *_LARGE})
# What a record in a pack holds.
_PACKED = frozenset({"links", *_LARGE})
_SMALL = ", ".join(f"p.{name}" for name in PageRow._fields[: PageRow._fields.index("parent")])
_IN_PACK = "p.superseded = 0 AND p.place IS NOT NULL"
_PARENT = "(SELECT r.url FROM urls u JOIN urls r ON r.id = u.parent WHERE u.id = p.url_id)"
_URL = """u.id, u.url, u.purpose, u.outcome, u.reason, u.detail, u.status, u.location, u.depth,
    (SELECT url FROM urls WHERE id = u.parent), (SELECT url FROM urls WHERE id = u.via), u.seed, u.due,
    u.visited_at, u.revisit, u.page, u.host"""
_HOST = ", ".join(HostRow._fields)
_decode_step = msgspec.json.Decoder(list[tuple[int, str, dict[str, Any]]]).decode


class Reader:
    def __init__(self, db: Database, moved_to: str | None = None, store: PackStore | None = None) -> None:
        """`moved_to` is where the crawl's packs may be now. `store` saves looking them up."""
        self.db = db
        self._moved_to = moved_to
        self._store = store
        self._left_out = 0

    def uid(self) -> str:
        return str(self.db.query("SELECT uid FROM crawl")[0][0])

    def counts(self) -> Counts:
        return read_counts(self.db)

    def facts(self) -> Facts:
        return read_facts(self.db)

    def scan(
        self,
        select: str,
        key: str,
        condition: str = "true",
        after: int = 0,
        step: int = STEP,
        sizes: str = "",
    ) -> Iterator[Any]:
        """Every row of `select` in the order of `key`, which must be its first column.

        `sizes` selects the bytes of the same rows, if they can be large.
        """
        rest, limit = f"WHERE {key} > ? AND {condition} ORDER BY {key} LIMIT ?", step
        while True:
            if sizes:
                totals = [*accumulate(size for (size,) in self.db.query(f"{sizes} {rest}", after, step))]
                limit = min(step, bisect(totals, _STEP_BYTES) + 1)
            rows = self.db.query(f"{select} {rest}", after, limit)
            yield from rows
            if len(rows) < limit:
                return
            after = rows[-1][0]

    def pages(
        self, parts: Collection[str] = (), after: int = 0, host: int | None = None
    ) -> Iterator[PageRow]:
        """The current pages in order, with those `parts` of ALL_PARTS that are named."""
        step = 16 if "body" in parts else _HEAVY_STEP if "content" in parts else STEP
        condition = "superseded = 0" + ("" if host is None else f" AND host = {host:d}")
        return self._scan_pages(parts, condition, after, step)

    def files(self, after: int = 0) -> Iterator[PageRow]:
        """The current pages that are not HTML, with their bodies."""
        return self._scan_pages({"body"}, "superseded = 0 AND content_type <> 'text/html'", after, 16)

    def page_columns(
        self, names: Sequence[str], after: int
    ) -> Iterator[list[tuple[int, str, dict[str, Any]]]]:
        """In steps, each current page in order: its `seq`, its type, and these text or integer columns."""
        pairs = ", ".join(f"'{name}', {name}" for name in names)
        distinct = ", ".join(sorted({"seq", "content_type", *names}))
        sql = f"SELECT {distinct} FROM pages WHERE seq > ? AND superseded = 0 ORDER BY seq LIMIT {STEP}"
        while True:
            rows = sorted(
                _decode_step(self.db.query_json(f"seq, content_type, json_object({pairs})", sql, after))
            )
            yield rows
            if len(rows) < STEP:
                return
            after = rows[-1][0]

    def page(self, seq: int, parts: Collection[str] = ALL_PARTS) -> PageRow | None:
        rows = self.db.query(f"SELECT {self._columns(parts)} FROM pages p WHERE seq = ?", seq)
        return self._first(rows, parts)

    def current_page(self, seq: int, parts: Collection[str]) -> PageRow | None:
        """None once it is superseded. It may be one that the log does not show yet."""
        sql = f"SELECT {self._columns(parts)} FROM {self._unsettled('pages')} p WHERE seq = ? AND superseded = 0"
        return self._first(self.db.query(sql, seq), parts)

    def ask_pages(self, seqs: Collection[int]) -> Callable[[], dict[int, PageRow]]:
        """Pages as their rows hold them, but for their parents, without waiting for them."""
        sql = f"SELECT {self._columns(_LARGE)} FROM v CROSS JOIN pages p WHERE p.seq = v.seq"
        answer = self.db.send_each("seq INTEGER", sql, [(seq,) for seq in seqs])
        return lambda: {row[0]: PageRow._make(row) for row in answer()}

    def packed_pages(self, seqs: Iterable[int]) -> dict[int, PageRow]:
        """Those of these pages that have a record, with all that it holds."""
        condition = "p.place IS NOT NULL"
        rows = self._rows_at(seqs, _PACKED, condition)
        return {row.seq: row for row in self._filled(rows, _PACKED, condition)}

    def page_at(self, url_id: int, parts: Collection[str]) -> PageRow | None:
        """A URL's current page."""
        sql = f"SELECT {self._columns(parts)} FROM pages p WHERE seq = (SELECT page FROM urls WHERE id = ?)"
        rows = self.db.query(sql, url_id)
        return self._first(rows, parts)

    def has_page(self, condition: str) -> bool:
        return bool(self.db.query(f"SELECT 1 FROM pages WHERE superseded = 0 AND {condition} LIMIT 1"))

    def items(self, after: int = 0) -> Iterator[tuple[int, int, str]]:
        """Each item's `seq`, its URL's id, and its JSON."""
        return self.scan(
            "SELECT seq, url_id, item FROM items", "seq", after=after, sizes="SELECT length(item) FROM items"
        )

    def items_of(self, url_id: int) -> list[tuple[int, int, str]]:
        """As `items`, for one URL. It includes those that the log does not show yet."""
        table = self._unsettled("items")
        return sorted(self.db.query(f"SELECT seq, url_id, item FROM {table} WHERE url_id = ?", url_id))

    def changes(self, after: int = 0, since: float = 0.0) -> Iterator[ChangeRow]:
        select = f"SELECT {', '.join(ChangeRow._fields)} FROM changes"
        return map(ChangeRow._make, self.scan(select, "seq", f"at >= {since:f}", after))

    def urls(self, condition: str = "true") -> Iterator[UrlRow]:
        """Every URL met. A sitemap that was only guessed at, and is not there, is not among them."""
        return map(
            UrlRow._make,
            self.scan(f"SELECT {_URL} FROM urls u", "u.id", f"purpose <> 'guess' AND {condition}"),
        )

    def find(self, urls: Sequence[str]) -> dict[str, UrlRow]:
        """The rows of those `urls` that are known, under any spelling with the same key."""
        sql = f"""SELECT v.position, {_URL} FROM v CROSS JOIN hosts h CROSS JOIN urls u
            WHERE h.name = v.host AND u.host = h.id AND u.key = v.key"""
        keys = [(index, host_of(url), fingerprint(url)) for index, url in enumerate(urls)]
        rows = self.db.query_each("position INTEGER, host TEXT, key BLOB", sql, keys)
        return {urls[row[0]]: UrlRow._make(row[1:]) for row in rows}

    def attempts(self, url_id: int) -> list[tuple[float, int | None, str | None, str | None]]:
        """The tries before the last: when, status, reason and detail."""
        return self.db.query(
            "SELECT at, status, reason, detail FROM attempts WHERE url_id = ? ORDER BY at", url_id
        )

    def link_sets(self) -> Iterator[tuple[int, str, int | None, LinkSet]]:
        """For each page with links: its URL's id, its URL, its `seq` (None if noindex) and its links."""
        select = "SELECT l.url_id, u.url, u.page, l.links FROM links l JOIN urls u ON u.id = l.url_id"
        rows: Iterable[Any] = self.scan(
            select, "l.url_id", step=_HEAVY_STEP, sizes="SELECT length(links) FROM links l"
        )
        if self._has_packs():
            # A row in `links` is newer than a record.
            condition = f"{_IN_PACK} AND (SELECT 1 FROM links WHERE url_id = p.url_id) IS NULL"
            packed = ((p.url_id, p.url, p.seq, p.links) for p in self._scan_pages({"links"}, condition))
            # A refresh may add a later version of a page that the scan has passed.
            rows = _first_of_each_url(chain(packed, rows))
        for url_id, url, page, links in rows:
            if links:
                yield url_id, url, page, unpack(links, LinkSet)

    def check_packs(self) -> None:
        """Read every record, and raise if one is damaged."""
        for _ in self._scan_pages({"head"}, "p.place IS NOT NULL"):
            pass

    def packed_links(self, url_ids: Sequence[int]) -> dict[int, bytes]:
        """For URLs with no row in `links`: the links in the records of their pages."""
        if self.db.format < 2:
            return {}
        sql = f"""SELECT {self._columns({"links"})} FROM v CROSS JOIN pages p
            WHERE p.seq = (SELECT page FROM urls WHERE id = v.id) AND {_IN_PACK}"""
        found: dict[int, bytes] = {}
        # In steps, since the caller may be in a transaction, which must not stay idle for long.
        for start in range(0, len(url_ids), _HEAVY_STEP):
            rows = self.db.query_each("id INTEGER", sql, [(i,) for i in url_ids[start : start + _HEAVY_STEP]])
            found |= {row.url_id: row.links for row in self._with_records(rows, {"links"}) if row.links}
        return found

    def link_set(self, url_id: int) -> LinkSet | None:
        rows = self.db.query("SELECT links FROM links WHERE url_id = ?", url_id)
        links = rows[0][0] if rows else self.packed_links([url_id]).get(url_id)
        return unpack(links, LinkSet) if links else None

    def hosts(self, condition: str = "true") -> Iterator[HostRow]:
        return map(HostRow._make, self.scan(f"SELECT {_HOST} FROM hosts", "id", condition))

    def host(self, name: str) -> HostRow | None:
        rows = self.db.query(f"SELECT {_HOST} FROM hosts WHERE name = ?", name)
        return HostRow._make(rows[0]) if rows else None

    def fates_on(self, host: int) -> dict[str, int]:
        sql = "SELECT outcome, count(*) FROM urls WHERE host = ? AND purpose <> 'guess' GROUP BY outcome"
        return dict(self.db.query(sql, host))

    def postponed(self, limit: int) -> list[HostRow]:
        sql = f"SELECT {_HOST} FROM hosts WHERE postponed IS NOT NULL ORDER BY id LIMIT {limit:d}"
        return [HostRow._make(row) for row in self.db.query(sql)]

    def workers(self) -> list[tuple[str, float, int, int]]:
        """Each live worker's name, start, pages and number of shards."""
        sql = """SELECT name, started_at, pages, (SELECT count(*) FROM shards WHERE worker = workers.id)
            FROM workers WHERE expires_at > ? ORDER BY started_at"""
        return self.db.query(sql, self.db.now())

    def _unsettled(self, log: str) -> str:
        return LOGS[log] if self.db.shared and self.db.format > 1 else log

    def _columns(self, parts: Collection[str]) -> str:
        has_place = self.db.format > 1 and not _PACKED.isdisjoint(parts)
        large = [f"p.{name}" if name in parts else "NULL" for name in _LARGE]
        parent, place = _PARENT if "parent" in parts else "NULL", "p.place" if has_place else "NULL"
        return ", ".join([_SMALL, parent, *large, place, "NULL"])

    @cached_property
    def _packs(self) -> PackReader:
        self._store = self._store or store_of(self.db, self._moved_to)
        if self._store is None:
            raise StateError(f"{self.db.label} has lost track of its packs", "start over with --fresh")
        return PackReader(self._store)

    def _has_packs(self) -> bool:
        return self.db.format > 1 and bool(self._store or self.db.query("SELECT 1 FROM pack_store"))

    def _first(self, rows: list[Any], parts: Collection[str]) -> PageRow | None:
        return next(self._with_records(rows, parts), None)

    def _scan_pages(
        self, parts: Collection[str], condition: str, after: int = 0, step: int = STEP
    ) -> Iterator[PageRow]:
        """A row that is replaced before its record is read is left out, so the scan then looks for later ones."""
        select, left_out = f"SELECT {self._columns(parts)} FROM pages p", -1
        lengths = " + ".join(f"coalesce(length({name}), 0)" for name in _LARGE if name in parts)
        sizes = lengths and f"SELECT {lengths} FROM pages p"
        while left_out != self._left_out:
            left_out = self._left_out
            for row in self._with_records(
                self.scan(select, "seq", condition, after, step, sizes), parts, condition
            ):
                after = row.seq
                yield row

    def _with_records(
        self, rows: Iterable[Any], parts: Collection[str], condition: str = "true"
    ) -> Iterator[PageRow]:
        """From the first row that has a record on, rows are gathered, so that their records are read together."""
        pages = map(PageRow._make, rows)
        for page in pages:
            if page.place:
                for batch in batches(chain([page], pages), size_of):
                    yield from self._filled(batch, parts, condition)
            else:
                yield page

    def _filled(self, rows: list[PageRow], parts: Collection[str], condition: str) -> list[PageRow]:
        """A row whose record has been compacted away is read again, and left out if it then fails `condition`."""
        places = {row.seq: place_of(row.place) for row in rows if row.place and needs_record(row, parts)}
        found = self._packs.read({*places.values()}) if places else {}
        done, lost = {}, {}
        for row in rows:
            if row.seq not in places:
                done[row.seq] = row
            elif isinstance(record := found[places[row.seq]], Record):
                done[row.seq] = filled(row, record, parts)
            else:
                lost[row.seq] = row.place, record
        if lost:
            again = self._rows_at(lost, parts, condition)
            self._left_out += len(lost) - len(again)
            for row in again:
                place, error = lost[row.seq]
                if row.place == place and self._store:
                    refuse_absent(self._store)
                    raise error
            done |= {row.seq: row for row in self._filled(again, parts, condition)}
        return [done[row.seq] for row in rows if row.seq in done]

    def _rows_at(self, seqs: Iterable[int], parts: Collection[str], condition: str) -> list[PageRow]:
        sql = f"SELECT {self._columns(parts)} FROM v CROSS JOIN pages p WHERE p.seq = v.seq AND {condition}"
        return [*map(PageRow._make, self.db.query_each("seq INTEGER", sql, [(seq,) for seq in seqs]))]


def _first_of_each_url(rows: Iterable[Any]) -> Iterator[Any]:
    """Each row starts with a URL's id."""
    seen = bytearray()
    for row in rows:
        byte, bit = divmod(row[0], 8)
        seen.extend(bytes(max(0, byte + 1 - len(seen))))
        if not seen[byte] >> bit & 1:
            seen[byte] |= 1 << bit
            yield row

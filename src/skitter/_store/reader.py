"""Reading a state. Scans go in short steps by key, so that a reader never holds up a checkpoint."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from skitter._model.packing import unpack
from skitter._model.records import LinkSet, PageRow
from skitter._model.urls import fingerprint, host_of
from skitter._store.database import Database
from skitter._store.ledger import Counts, Facts, read_counts, read_facts

STEP = 1000
# Pages are read a few at a time when their large values come along.
_HEAVY_STEP = 100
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
_PARENT = "(SELECT r.url FROM urls u JOIN urls r ON r.id = u.parent WHERE u.id = p.url_id)"
_URL = """u.id, u.url, u.purpose, u.outcome, u.reason, u.detail, u.status, u.location, u.depth,
    (SELECT url FROM urls WHERE id = u.parent), (SELECT url FROM urls WHERE id = u.via), u.seed, u.due,
    u.visited_at, u.revisit, u.page, u.host"""
_HOST = ", ".join(HostRow._fields)
_decode_step = msgspec.json.Decoder(list[tuple[int, str, dict[str, Any]]]).decode


def _page_columns(parts: Collection[str]) -> str:
    small = [f"p.{name}" for name in PageRow._fields if name not in ALL_PARTS]
    large = [f"p.{name}" if name in parts else "NULL" for name in _LARGE]
    return ", ".join([*small, _PARENT if "parent" in parts else "NULL", *large])


class Reader:
    def __init__(self, db: Database) -> None:
        self.db = db

    def uid(self) -> str:
        return str(self.db.query("SELECT uid FROM crawl")[0][0])

    def counts(self) -> Counts:
        return read_counts(self.db)

    def facts(self) -> Facts:
        return read_facts(self.db)

    def scan(
        self, select: str, key: str, condition: str = "true", after: int = 0, step: int = STEP
    ) -> Iterator[Any]:
        """Every row of `select` in the order of `key`, which must be its first column."""
        sql = f"{select} WHERE {key} > ? AND {condition} ORDER BY {key} LIMIT {step}"
        while True:
            rows = self.db.query(sql, after)
            yield from rows
            if len(rows) < step:
                return
            after = rows[-1][0]

    def pages(
        self, parts: Collection[str] = (), after: int = 0, host: int | None = None
    ) -> Iterator[PageRow]:
        """The current pages in order, with those `parts` of ALL_PARTS that are named."""
        step = 16 if "body" in parts else _HEAVY_STEP if "content" in parts else STEP
        condition = "superseded = 0" + ("" if host is None else f" AND host = {host:d}")
        return map(
            PageRow._make,
            self.scan(f"SELECT {_page_columns(parts)} FROM pages p", "seq", condition, after, step),
        )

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
        rows = self.db.query(f"SELECT {_page_columns(parts)} FROM pages p WHERE seq = ?", seq)
        return PageRow._make(rows[0]) if rows else None

    def ask_pages(self, seqs: Collection[int]) -> Callable[[], dict[int, PageRow]]:
        """Whole pages but for their parents, without waiting for them."""
        sql = f"SELECT {_page_columns(_LARGE)} FROM v CROSS JOIN pages p WHERE p.seq = v.seq"
        answer = self.db.send_each("seq INTEGER", sql, [(seq,) for seq in seqs])
        return lambda: {row[0]: PageRow._make(row) for row in answer()}

    def page_at(self, url_id: int, parts: Collection[str]) -> PageRow | None:
        """A URL's current page."""
        sql = f"SELECT {_page_columns(parts)} FROM pages p WHERE seq = (SELECT page FROM urls WHERE id = ?)"
        rows = self.db.query(sql, url_id)
        return PageRow._make(rows[0]) if rows else None

    def has_page(self, condition: str) -> bool:
        return bool(self.db.query(f"SELECT 1 FROM pages WHERE superseded = 0 AND {condition} LIMIT 1"))

    def items(self, after: int = 0) -> Iterator[tuple[int, int, str]]:
        """Each item's `seq`, its URL's id, and its JSON."""
        return self.scan("SELECT seq, url_id, item FROM items", "seq", after=after)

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
        for url_id, url, page, links in self.scan(select, "l.url_id", step=_HEAVY_STEP):
            yield url_id, url, page, unpack(links, LinkSet)

    def link_set(self, url_id: int) -> LinkSet | None:
        rows = self.db.query("SELECT links FROM links WHERE url_id = ?", url_id)
        return unpack(rows[0][0], LinkSet) if rows else None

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

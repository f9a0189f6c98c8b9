"""Recognising one site under two names by what it serves."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from skitter._frontier.directory import Directory
from skitter._model.records import Seed
from skitter._model.urls import fingerprint, host_of, is_address, name_of, origin_of, path_of
from skitter._policy.scope import site_of
from skitter._store.database import Database
from skitter._store.ledger import Counts

# Two hosts are mirrors once this many distinct pages, the first one fetched among them, are the same at the same
# paths, and none differs.
PAGES_TO_MATCH = 5
_SAMPLE = 50
_MOST_CACHED = 10_000


class _Site(NamedTuple):
    """Of two, the one that sorts first is crawled: a name before a bare address, then the host that was met first."""

    is_address: bool
    first_url: int
    id: int
    origin: str
    mirror_of: str | None
    pages: int


class Mirrors:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._decided: set[frozenset[str]] = set()
        self._first_urls: dict[int, int] = {}

    def find(self, duplicates: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
        """From new duplicates to mirrors, each with the origin that it mirrors. `mark` each before the next."""
        pairs = {
            frozenset((origin_of(url), origin_of(original)))
            for url, original in duplicates
            if path_of(url) == path_of(original) and host_of(url) != host_of(original)
        }
        if len(self._decided) > _MOST_CACHED:
            self._decided.clear()
        if len(self._first_urls) > _MOST_CACHED:
            self._first_urls.clear()
        for pair in pairs - self._decided:
            main, copy = sorted(map(self._site, pair))
            if copy.mirror_of is None and min(main.pages, copy.pages) >= PAGES_TO_MATCH:
                verdict = self._compare(main.origin, main.id, copy.id)
                if verdict is not None:
                    self._decided.add(pair)
                if verdict:
                    yield host_of(copy.origin + "/"), main.mirror_of or main.origin

    def mark(self, mirror: tuple[str, str], directory: Directory, counts: Counts) -> list[Seed]:
        """Returns what was in scope on the mirror, which is now in scope on the host that it mirrors."""
        name, origin = mirror
        self._db.execute("UPDATE hosts SET mirror_of = ? WHERE name = ?", origin, name)
        counts["mirrors"] += 1
        directory.load([name], counts)
        folders = directory.domain_scopes[directory.hosts[name].domain].directories.get(site_of(name), ())
        return [Seed(origin + folder, named=False) for folder in folders]

    def _site(self, origin: str) -> _Site:
        host = host_of(origin + "/")
        host_id, mirror_of, pages = self._db.query(
            "SELECT id, mirror_of, pages FROM hosts WHERE name = ?", host
        )[0]
        return _Site(is_address(name_of(host)), self._first_url(host_id), host_id, origin, mirror_of, pages)

    def _first_url(self, host: int) -> int:
        """URLs are numbered in the order in which they are met; the hosts of one batch are not."""
        if host not in self._first_urls:
            self._first_urls[host] = self._db.query("SELECT min(id) FROM urls WHERE host = ?", host)[0][0]
        return self._first_urls[host]

    def _compare(self, main_origin: str, main: int, copy: int) -> bool | None:
        """Whether `copy` mirrors `main`, or None while too few of their pages can be compared."""
        sql = f"SELECT url, digest, title FROM pages WHERE host = ? AND superseded = 0 ORDER BY seq LIMIT {_SAMPLE}"
        sample = self._db.query(sql, copy)
        keys = [
            (index, main, fingerprint(main_origin + path_of(url))) for index, (url, _, _) in enumerate(sample)
        ]
        sql = """SELECT v.position, p.digest, p.title, u.status FROM v CROSS JOIN urls u
            LEFT JOIN pages p ON p.seq = u.page
            WHERE u.host = v.host AND u.key = v.key AND (u.page IS NOT NULL OR u.status IN (404, 410))"""
        compared = self._db.query_each("position INTEGER, host INTEGER, key BLOB", sql, keys)
        if any((digest, title) != tuple(sample[index][1:]) for index, digest, title, _ in compared):
            return False
        alike = {digest for _, digest, _, _ in compared if digest}
        return True if len(alike) >= PAGES_TO_MATCH and any(row[0] == 0 for row in compared) else None

"""Host ids, and what is in scope in each domain, behind bounded caches."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

from skitter._model.records import Seed
from skitter._model.urls import domain_of, fingerprint, host_of, name_of, origin_of, shard_of
from skitter._policy.scope import DomainScope, Profile, bare_path, origin_and_directory
from skitter._policy.seed_moves import may_be_folder, place_after_redirect
from skitter._store.database import Database
from skitter._store.ledger import Counts

MOST_HOSTS = 30_000
# An entry in a PostgreSQL index holds about 2,700 bytes, and a place shares one with its domain.
LONGEST_SHARED_PLACE = 2300


class KnownHost(NamedTuple):
    id: int
    domain: str


class Directory:
    """Only the worker that owns a domain adds to its scope, so a cached one holds while the worker keeps it."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._absent: set[str] = set()
        self.hosts: dict[str, KnownHost] = {}
        self.domain_scopes: dict[str, DomainScope] = {}

    def trim(self) -> None:
        """Call between uses."""
        self._absent.clear()
        if len(self.hosts) > MOST_HOSTS or len(self.domain_scopes) > MOST_HOSTS:
            self.hosts.clear()
            self.domain_scopes.clear()

    def forget_scopes(self) -> None:
        self.domain_scopes.clear()

    def look_up(self, names: Collection[str]) -> None:
        """Read all that `load` needs for these names, in one round trip."""
        hosts = self.hosts
        missing = [name for name in names if name not in hosts and name not in self._absent]
        sql = "SELECT h.name, h.id, h.domain FROM v CROSS JOIN hosts h WHERE h.name = v.name"
        found = self._db.send_each("name TEXT", sql, [(name,) for name in missing])
        if self._db.shared:
            self.load_domain_scopes({hosts[n].domain if n in hosts else domain_of(name_of(n)) for n in names})
        for name, host_id, domain in found():
            hosts[name] = KnownHost(host_id, domain)
        self._absent.update(name for name in missing if name not in hosts)

    def load(self, names: Collection[str], counts: Counts) -> None:
        """Make `hosts` and `domain_scopes` answer for these names, adding the hosts that are new."""
        self.look_up(names)
        rows = []
        for name in names:
            if name not in self.hosts:
                known = self.hosts[name] = KnownHost(counts.next_id("last_host"), domain_of(name_of(name)))
                rows.append((known.id, name, known.domain, shard_of(known.domain)))
        self._db.insert("hosts", "id INTEGER, name TEXT, domain TEXT, shard INTEGER", rows)
        self.load_domain_scopes({self.hosts[name].domain for name in names})

    def load_domain_scopes(self, domains: Iterable[str]) -> None:
        missing = [(domain,) for domain in domains if domain not in self.domain_scopes]
        self.domain_scopes.update((domain, DomainScope()) for (domain,) in missing)
        sql = "SELECT s.domain, origin, directory, named FROM v CROSS JOIN scopes s WHERE s.domain = v.domain"
        for domain, origin, directory, named in self._db.query_each("domain TEXT", sql, missing):
            self.domain_scopes[domain].add(origin, directory, named)

    def claim(self, seeds: Collection[Seed], counts: Counts) -> list[tuple[int, int]]:
        """Bring the seeds' directories into scope.

        If any is new, returns the id and shard of each known host of the seeds' domains.
        """
        rows = {
            (domain_of(name_of(host_of(seed.url))), *_place(seed), int(seed.named))
            for seed in [*seeds, *self._settled(seeds)]
            if can_claim(self._db, seed)
        }
        columns = "domain TEXT, origin TEXT, directory TEXT, named INTEGER"
        if not self._db.insert("scopes", columns, sorted(rows), or_ignore=True):
            return []
        counts["claims"] += 1
        for domain, origin, directory, named in rows:
            if domain_scope := self.domain_scopes.get(domain):
                domain_scope.add(origin, directory, bool(named))
        sql = "SELECT h.id, h.shard FROM v CROSS JOIN hosts h WHERE h.domain = v.domain"
        return self._db.query_each("domain TEXT", sql, [*{row[:1] for row in rows}])

    def preview(self, seeds: Collection[Seed]) -> None:
        """As `claim`, in the cache alone."""
        for seed in seeds:
            self.load_domain_scopes([domain := domain_of(name_of(host_of(seed.url)))])
            self.domain_scopes[domain].add(*_place(seed), seed.named)

    def _settled(self, seeds: Collection[Seed]) -> list[Seed]:
        """The places of seeds that may be folders, but were met as links and so get no visit as seeds."""
        doubtful = [seed.url for seed in seeds if seed.named and may_be_folder(seed.url)]
        sql = """SELECT v.position, u.location FROM v CROSS JOIN hosts h CROSS JOIN urls u
            WHERE h.name = v.host AND u.host = h.id AND u.key = v.key AND u.seed = 0 AND u.outcome <> 'skipped'"""
        keys = [(index, host_of(url), fingerprint(url)) for index, url in enumerate(doubtful)]
        places = [
            place_after_redirect(doubtful[index], location) if location else doubtful[index]
            for index, location in self._db.query_each("position INTEGER, host TEXT, key BLOB", sql, keys)
        ]
        return [Seed(place, named=False) for place in places if place]


def can_claim(db: Database, seed: Seed) -> bool:
    return (
        not db.shared
        or len(seed.url) <= LONGEST_SHARED_PLACE
        or sum(map(len, _place(seed))) <= LONGEST_SHARED_PLACE
    )


def _place(seed: Seed) -> tuple[str, str]:
    """Whether `/docs` is a folder or a page in `/` is known only once it has answered: see `landings`."""
    if isinstance(seed, Profile):
        return origin_of(seed.url), bare_path(seed.url).rstrip("/")
    if seed.named and may_be_folder(seed.url):
        return origin_of(seed.url), ""
    return origin_and_directory(seed.url)

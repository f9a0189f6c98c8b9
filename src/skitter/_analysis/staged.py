"""Staged links, as the rows that merging them would add. The state is only read."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from skitter._frontier.admission import Admission
from skitter._frontier.candidates import Candidate
from skitter._frontier.directory import Directory
from skitter._frontier.redirects import target_of
from skitter._frontier.staging import Parcel, Staging
from skitter._model.records import Purpose
from skitter._model.urls import SHARDS, domain_of, fingerprint, host_of, name_of
from skitter._settings.settings import Settings
from skitter._store.reader import STEP, Reader, UrlRow


class StagedLinks:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._has_any = reader.counts()["staged"] > 0
        self._staging = Staging(reader.db)

    def rows(self) -> Iterator[UrlRow]:
        """Each once, without those that have a row already. They have no id yet."""
        for shard in range(SHARDS) if self._has_any else ():
            yield from self._rows(self._staging.of_shard(shard), ())

    def find(self, urls: Collection[str]) -> dict[str, UrlRow]:
        if not self._has_any:
            return {}
        keys = {fingerprint(url): url for url in urls}
        shards = {self._staging.shard(url) for url in urls}
        rows = (row for shard in shards for row in self._rows(self._staging.of_shard(shard), keys))
        return {keys[key]: row for row in rows if (key := fingerprint(row.url)) in keys}

    def _rows(self, parcels: Iterable[Parcel], wanted: Collection[bytes]) -> Iterator[UrlRow]:
        """Those with the `wanted` keys, or all if there are none."""
        reader, facts = self._reader, self._reader.facts()
        directory = Directory(reader.db)
        admission = Admission(reader.db, directory, Settings(**facts.settings), facts.checks_links)
        chosen: dict[bytes, Candidate] = {}
        for parcel in parcels:
            directory.preview([*parcel.claims, *parcel.profiles])
            for link in [*parcel.links, *map(target_of, parcel.redirects)]:
                key = fingerprint(link.url, link.extra.variant if link.extra else b"")
                if link.purpose == Purpose.GUESS or (wanted and key not in wanted):
                    continue
                directory.load_domain_scopes([domain := domain_of(name_of(host_of(link.url)))])
                admission.judge(link, domain)
                if key not in chosen or link.preference < chosen[key].preference:
                    chosen[key] = link
        links = [*chosen.values()]
        for start in range(0, len(links), STEP):
            yield from self._unknown(links[start : start + STEP])

    def _unknown(self, links: list[Candidate]) -> Iterator[UrlRow]:
        known = self._reader.find([link.url for link in links])
        ids = {(url_id,) for link in links for url_id in (link.parent, link.via) if url_id}
        sql = "SELECT u.id, u.url FROM v CROSS JOIN urls u WHERE u.id = v.id"
        urls = dict(self._reader.db.query_each("id INTEGER", sql, [*ids]))
        for link in links:
            if link.url not in known or (link.extra and link.extra.variant):
                yield UrlRow(
                    id=0,
                    url=link.url,
                    purpose=link.purpose,
                    outcome="skipped" if link.reason else "queued",
                    reason=link.reason,
                    detail=link.detail,
                    status=None,
                    location=None,
                    depth=link.depth,
                    parent=urls.get(link.parent),
                    via=urls.get(link.via),
                    seed=link.seed,
                    due=None if link.reason else 0.0,
                    visited_at=None,
                    revisit=None,
                    page=None,
                    host=0,
                )


def all_urls(reader: Reader) -> Iterator[UrlRow]:
    """While a crawl runs, one that is merged in the meantime may be missed, but none comes twice."""
    yield from reader.urls()
    yield from StagedLinks(reader).rows()

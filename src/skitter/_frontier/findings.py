"""All that a batch adds to the crawl: seeds, sitemaps, links and the targets of redirects."""

from __future__ import annotations

from msgspec.structs import replace

from skitter._frontier.candidates import Candidate, FoundBy
from skitter._frontier.directory import LONGEST_SHARED_PLACE, Directory, can_claim
from skitter._frontier.discovery import Discovery
from skitter._frontier.guesses import Guesses
from skitter._frontier.staging import Parcel
from skitter._model.exchange import Batch
from skitter._model.reasons import Outcome, Reason
from skitter._model.records import Extra, Parsed, Seed, Task, Visit
from skitter._model.urls import domain_of, host_of, name_of, url_key
from skitter._settings.settings import Settings
from skitter._store.database import Database
from skitter._store.ledger import Facts


class Findings:
    def __init__(self, db: Database, settings: Settings, facts: Facts, directory: Directory) -> None:
        self._db = db
        self._settings = settings
        self._facts = facts
        self._directory = directory
        self._discovery = Discovery(settings)
        self._guesses = Guesses(settings)

    def of(self, batch: Batch, visits: list[Visit], landed: list[Seed], now: float) -> Parcel:
        """`visits` are those of the batch that ended their task, and `landed` is where seeds' redirects led."""
        found = Parcel([Candidate(seed.url, 0, None, FoundBy.GRANTED, seed=1) for seed in batch.seeds])
        for seed, candidate in zip(batch.seeds, found.links, strict=True):
            if not can_claim(self._db, seed):
                candidate.reason = Reason.URL_TOO_LONG.value
                candidate.detail = f"its folder passes a fixed limit on PostgreSQL: {LONGEST_SHARED_PLACE:,}"
            if self._settings._lists_pages and (seed.typed or url_key(seed.url) != seed.url):
                typed = seed.typed or seed.url
                candidate.extra = Extra(variant=typed.encode(), source=typed)
        found.claim(batch.seeds + landed)
        links = found.links
        links += [
            Candidate(url, 0, None, FoundBy.GRANTED, purpose=purpose.value) for url, purpose in batch.sitemaps
        ]
        links += self._guesses.after(visits)
        external_hop = self._settings._external_hop
        for visit in visits:
            if visit.parsed:
                parsed = self._on_site(visit.task, visit.parsed) if external_hop else visit.parsed
                links += self._discovery.offers(visit.task, parsed)
                if visit.parsed.modified and self._facts.refreshing:
                    # A future date says nothing.
                    found.modified += [entry for entry in visit.parsed.modified if entry[1] <= now]
            elif visit.location and (visit.outcome is Outcome.REDIRECTED or visit.reason is Reason.MIRROR):
                found.redirects.append(visit)
        return found

    def _on_site(self, task: Task, parsed: Parsed) -> Parsed:
        """Only a link on one of the site's own pages leads off the site."""
        if parsed.sitemaps is not None:
            return replace(
                parsed, follow=[url for url in parsed.follow if task.seed or not self._is_external(url)]
            )
        return Parsed() if not task.seed and self._is_external(task.url) else parsed

    def _is_external(self, url: str) -> bool:
        host, directory = host_of(url), self._directory
        directory.load_domain_scopes([domain := domain_of(name_of(host))])
        return directory.domain_scopes[domain].is_external(host, self._settings.scope)

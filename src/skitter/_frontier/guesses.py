"""Further guesses at the sitemaps of a seed's site, made as answers come so that few are needless."""

from __future__ import annotations

from skitter._frontier.candidates import Candidate, FoundBy
from skitter._frontier.directory import MOST_HOSTS, Directory
from skitter._model.records import Purpose, Visit
from skitter._model.urls import host_of
from skitter._policy.scope import site_of
from skitter._policy.sitemap_places import MOST_SITES, next_place, place_in_folder, wants_sitemaps
from skitter._settings.settings import Settings
from skitter._store.database import Database
from skitter._store.ledger import Counts

# Seeds in more folders than this are a list of pages, and not the roots of so many sites.
MOST_FOLDERS = 5
_GUESS = Purpose.GUESS.value


class Guesses:
    def __init__(self, settings: Settings) -> None:
        self._wanted = wants_sitemaps(settings)
        self._in_folders: dict[int, set[str]] = {}

    def after(self, visits: list[Visit]) -> list[Candidate]:
        telling = [v for v in visits if v.task.seed or v.task.purpose == _GUESS] if self._wanted else []
        places = filter(None, (self._in_folder(v) if v.task.seed else next_place(v) for v in telling))
        return [Candidate(url, 0, None, FoundBy.GUESSED, purpose=_GUESS) for url in places]

    def _in_folder(self, seed: Visit) -> str | None:
        place = place_in_folder(seed.task.url) if seed.parsed and seed.parsed.sitemaps is None else None
        if place is None:
            return None
        if len(self._in_folders) > MOST_HOSTS:
            self._in_folders.clear()
        tried = self._in_folders.setdefault(seed.task.host_id, set())
        if len(tried) >= MOST_FOLDERS:
            return None
        tried.add(place)
        return place


class GuessFilter:
    """Keeps the guesses on sites that seeds name, unless those are so many that the user must ask for guesses."""

    def __init__(self, db: Database, directory: Directory, settings: Settings) -> None:
        self._db = db
        self._directory = directory
        self._is_asked_for = bool(settings.sitemaps)
        # The sites that seeds name, as of the scope's version beside them.
        self._sites = 0, 0

    def wanted(self, candidates: list[Candidate], counts: Counts) -> list[Candidate]:
        guessed = FoundBy.GUESSED
        guesses = {c.url for c in candidates if c.found_by is guessed}
        if not guesses:
            return candidates
        if not self._is_asked_for and self._is_broad(counts):
            guesses.clear()
        self._directory.load({host_of(url) for url in guesses}, counts)
        return [c for c in candidates if c.found_by is not guessed or (guesses and self._is_seeded(c.url))]

    def _is_broad(self, counts: Counts) -> bool:
        sites, version = self._sites
        if sites <= MOST_SITES and version != counts["claims"]:
            sql = f"SELECT DISTINCT domain FROM scopes ORDER BY domain LIMIT {MOST_SITES + 1}"
            sites = len(self._db.query(sql))
            self._sites = sites, counts["claims"]
        return sites > MOST_SITES

    def _is_seeded(self, url: str) -> bool:
        host = host_of(url)
        return site_of(host) in self._directory.domain_scopes[self._directory.hosts[host].domain].directories

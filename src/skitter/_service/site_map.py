"""A site's URLs, from its sitemaps and from as few of its pages as will do. It is a frontier in memory."""

from __future__ import annotations

import re
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from skitter._frontier.listed import ListedFrontier
from skitter._model.exchange import Batch, LeaseResult
from skitter._model.reasons import Reason
from skitter._model.records import Parsed, Purpose, Visit
from skitter._model.urls import host_of, name_of, origin_of, url_key
from skitter._policy.actions import action_in
from skitter._policy.scope import Scope, bare_path, directory_of, site_of
from skitter._policy.seed_moves import as_folder
from skitter._policy.sitemap_places import next_place, place_in_folder
from skitter._policy.traps import trap_in
from skitter._service.document_parser import links_in
from skitter._service.fields import MOST_LINKS, MapFields
from skitter._settings.settings import Settings

# Where sitemaps list the site, only so many pages are read, for the links that the sitemaps lack.
PAGES_BESIDE_SITEMAPS = 10
_MOST_SITEMAPS = 1000
_PAGES_AT_ONCE = 16
_SITEMAPS_AT_ONCE = 4
# URLs judged in one exchange, which holds up the event loop.
_SLICE = 500
_NO_PAGE = re.compile(
    r"(?i)\.(?:png|jpe?g|gif|svg|webp|avif|ico|mp[34]|webm|mov|wav|ogg|css|js|woff2?|zip|gz|tgz|bz2|xz|exe|dmg)$"
)
_GONE = (Reason.SOFT_404, Reason.REDIRECT_LOOP, Reason.BAD_REDIRECT, Reason.MEDIA, Reason.EXCLUDED)


@dataclass(slots=True)
class _Entry:
    url: str
    depth: int
    is_asked: bool = False
    is_gone: bool = False
    title: str | None = None
    description: str | None = None


class SiteMap:
    def __init__(self, seed: str, asked: MapFields, settings: Settings, most_pages: int | None) -> None:
        # The seed's visit, if it gave no page.
        self.failure: Visit | None = None
        self.has_start = False
        self._seed = seed
        self._asked = asked
        self._settings = settings
        self._frontier = ListedFrontier([seed], self._take)
        self._rules = Scope(settings)
        self._year = time.gmtime().tm_year
        self._words = re.findall(r"\w+", asked.search.casefold())[:32]
        # The best matches may come last.
        self._wanted = MOST_LINKS if self._words else asked.limit
        self._most_pages = most_pages or inf
        self._deepest = inf if settings.depth is None else settings.depth
        self._folders = {_site_and_folder(seed, seed)}
        self._entries: dict[str, _Entry] = {}
        self._count = 0
        # Each URL that was met and is not judged yet, with its depth, and whether a sitemap lists it.
        self._met: deque[tuple[str, int, bool]] = deque()
        self._linked: deque[_Entry] = deque()
        self._listed: deque[_Entry] = deque()
        self._sitemaps: deque[tuple[str, Purpose]] = deque()
        self._known_sitemaps: set[str] = set()
        self._has_sitemap = False
        self._pages_asked, self._pages_open, self._sitemaps_open = 1, 0, 0

    @property
    def is_empty(self) -> bool:
        return not (self._count or self._met)

    @property
    def is_full(self) -> bool:
        return self._count >= self._wanted

    @property
    def is_cut_by_page_limit(self) -> bool:
        """Whether `most_pages` left a page unread whose links would have counted."""
        if not self._settings.follow or not self._most_pages <= self._pages_asked < self._pages_needed:
            return False
        unread = (entry for entry in self._entries.values() if not (entry.is_asked or entry.is_gone))
        return any(entry.depth < self._deepest for entry in unread)

    @property
    def _is_refused(self) -> bool:
        return self.failure is not None and self.failure.reason in (Reason.ROBOTS, Reason.PRIVATE_ADDRESS)

    def exchange(self, batch: Batch, at: float) -> LeaseResult:
        for url, purpose in batch.sitemaps:
            self._offer_sitemap(url, purpose)
        self._frontier.record(batch, at)
        if self.has_start and not self._is_refused:
            self._judge(_SLICE)
            if self.is_full:
                return LeaseResult(drained=True)
            if not self._met:
                self._ask_for_more()
            # Those on a host that was given up end at once.
            self._frontier.record(Batch(), at)
        result = self._frontier.lease()
        has_more = bool(self._met) or (result.drained and self._has_more_to_ask)
        return replace(result, drained=result.drained and not has_more, has_more=has_more)

    def links(self) -> list[dict[str, str]]:
        self._judge(len(self._met))
        entries = [entry for entry in self._entries.values() if not entry.is_gone]
        if self._words:
            scored = [(score, entry) for entry in entries if (score := relevance(entry, self._words))]
            entries = [entry for _, entry in sorted(scored, key=lambda pair: (-pair[0], len(pair[1].url)))]
        rows = (
            {"url": e.url, "title": e.title, "description": e.description}
            for e in entries[: self._asked.limit]
        )
        return [{name: value for name, value in row.items() if value} for row in rows]

    def _take(self, index: int, visit: Visit) -> None:
        task, parsed = visit.task, visit.parsed
        if index == 0:
            self._start(visit)
        elif task.purpose == Purpose.PAGE:
            self._pages_open -= 1
        else:
            self._sitemaps_open -= 1
        if parsed and parsed.sitemaps is not None:
            self._forget(task.source or task.url)
            self._met += [(url, 0, True) for url in parsed.follow]
            for url in parsed.sitemaps:
                self._offer_sitemap(url, Purpose.SITEMAP)
        elif task.purpose == Purpose.PAGE:
            self._take_page(visit, is_start=index == 0)
        elif task.purpose == Purpose.GUESS:
            # The next guess depends on the place that was tried, and on where that led.
            tried = replace(task, url=task.source or task.url)
            guess = replace(visit, task=tried, location=task.source and task.url, parsed=None)
            if following := next_place(guess):
                self._offer_sitemap(following, Purpose.GUESS)

    def _start(self, visit: Visit) -> None:
        self.has_start, url = True, visit.task.url
        if not visit.parsed or (visit.status or 0) >= 400:
            self.failure = visit
            if self._is_refused:
                self._sitemaps.clear()
        elif visit.parsed.sitemaps is not None:
            self._folders.add(_site_and_folder(url, origin_of(url) + "/"))
        else:
            self._folders.add(_site_and_folder(self._seed, url))
            if self._settings.sitemaps and (guess := place_in_folder(as_folder(self._seed, url))):
                self._offer_sitemap(guess, Purpose.GUESS)

    def _take_page(self, visit: Visit, is_start: bool) -> None:
        task, parsed = visit.task, visit.parsed
        asked = self._entries.get(self._key(task.source or task.url))
        depth = asked.depth if asked else 0
        is_gone = (
            visit.reason in _GONE or visit.status in (404, 410) or visit.detail == Reason.SOFT_404.meaning
        )
        if is_gone or (task.source and self._key(task.source) != self._key(task.url)):
            self._forget(task.source or task.url)
        if is_gone or not parsed or (visit.status or 0) >= 400 or not (is_start or self._covers(task.url)):
            return
        entry = self._entries.get(self._key(task.url)) or self._add(task.url, depth)
        entry.is_asked = True
        _describe(entry, parsed)
        if self._settings.follow:
            self._met += [(url, depth + 1, False) for url in links_in(parsed, follows_only=True)]

    def _judge(self, most: int) -> None:
        for _ in range(min(most, len(self._met))):
            url, depth, is_listed = self._met.popleft()
            if self.is_full:
                self._met.clear()
                return
            entry = self._entries.get(self._key(url))
            if entry is None:
                if (
                    depth > self._deepest
                    or not self._covers(url)
                    or (not is_listed and self._is_no_page(url))
                ):
                    continue
                entry = self._add(url, depth)
                (self._listed if is_listed else self._linked).append(entry)
            elif "?" not in url and not entry.is_asked:
                entry.url = url
            self._has_sitemap |= is_listed

    def _add(self, url: str, depth: int) -> _Entry:
        entry = self._entries[self._key(url)] = _Entry(url, depth)
        self._count += 1
        return entry

    def _forget(self, url: str) -> None:
        if (entry := self._entries.get(self._key(url))) and not entry.is_gone:
            entry.is_gone = True
            self._count -= 1

    def _key(self, url: str) -> str:
        key = url_key(url.partition("?")[0] if self._asked.ignore_query_parameters else url)
        return site_of(key.partition("://")[2])

    def _covers(self, url: str) -> bool:
        if (
            len(url) > self._settings.max_url_length
            or self._rules.excludes(url)
            or not self._rules.includes(url)
        ):
            return False
        host, path = site_of(host_of(url)), bare_path(url) + "/"
        has_subdomains = self._settings.scope == "domain"
        return any(
            path.startswith(folder)
            and (host == site or (has_subdomains and name_of(host).endswith("." + name_of(site))))
            for site, folder in self._folders
        )

    def _is_no_page(self, url: str) -> bool:
        is_trap = self._settings.traps and trap_in(url, 0, self._year)
        return bool(is_trap or _NO_PAGE.search(bare_path(url)) or action_in(url))

    def _offer_sitemap(self, url: str, purpose: Purpose) -> None:
        if (
            not self._is_refused
            and url not in self._known_sitemaps
            and len(self._known_sitemaps) < _MOST_SITEMAPS
        ):
            self._known_sitemaps.add(url)
            self._sitemaps.append((url, purpose))

    @property
    def _pages_needed(self) -> float:
        return PAGES_BESIDE_SITEMAPS if self._has_sitemap else inf

    @property
    def _may_ask_for_page(self) -> bool:
        most = min(self._most_pages, self._pages_needed)
        return self._settings.follow and self._pages_asked < most and bool(self._linked or self._listed)

    @property
    def _has_more_to_ask(self) -> bool:
        return bool(self._sitemaps) or self._may_ask_for_page

    def _ask_for_more(self) -> None:
        while self._sitemaps and self._sitemaps_open < _SITEMAPS_AT_ONCE:
            self._frontier.add(*self._sitemaps.popleft())
            self._sitemaps_open += 1
        # Until the sitemaps are read, it is not known how many pages are needed.
        while not self._sitemaps_open and self._pages_open < _PAGES_AT_ONCE and self._may_ask_for_page:
            entry = self._linked.popleft() if self._linked else self._listed.popleft()
            if not (entry.is_asked or entry.is_gone):
                entry.is_asked = True
                self._frontier.add(entry.url, Purpose.PAGE)
                self._pages_asked, self._pages_open = self._pages_asked + 1, self._pages_open + 1


def relevance(entry: _Entry, words: Iterable[str]) -> int:
    """More words beat fewer. Then a whole word beats a part of one, and the URL and title beat the description."""
    texts = (unquote(entry.url.partition("://")[2]), 3), (entry.title or "", 3), (entry.description or "", 1)
    score = 0
    for word in words:
        hits = [(folded, weight) for text, weight in texts if word in (folded := text.casefold())]
        if hits:
            score += 1000 + sum(weight * (1 + (word in re.split(r"[\W_]+", text))) for text, weight in hits)
    return score


def _site_and_folder(seed: str, url: str) -> tuple[str, str]:
    """The site and the folder that a seed, or the URL where it landed, stands for."""
    return site_of(host_of(url)), directory_of(as_folder(seed, url))


def _describe(entry: _Entry, parsed: Parsed) -> None:
    if parsed.items:
        metadata = msgspec.json.decode(parsed.items[0])["metadata"]
        entry.title, entry.description = metadata.get("title"), metadata.get("description")

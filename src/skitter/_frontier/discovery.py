"""Turning a parsed page's links into candidates for the frontier, leaving out those seen lately."""

from __future__ import annotations

from collections.abc import Sequence

import msgspec

from skitter._frontier.candidates import Candidate, FoundBy
from skitter._model.records import LinkSet, Parsed, Purpose, Task
from skitter._policy.facets import Facets
from skitter._policy.marks import Mark, mark_and_count, marked
from skitter._policy.pagers import barren_after
from skitter._policy.site_software import software_marks
from skitter._policy.traps import shape_of, streaks, worst_next_streak
from skitter._settings.settings import Settings

# Two generations of this many URLs, about 15 MB each. A miss costs one look-up in the unique index.
CACHED_URLS = 80_000
CACHED_CHARACTERS = 10_000_000
_DEEPEST_IMPORT = 16
_MOST_PAGERS, _PAGES_EACH = 2000, 200
_UNSEEN = 1 << 29
_decode_links = msgspec.msgpack.Decoder(LinkSet).decode


class Discovery:
    """Caches each URL as it was linked, with its least depth, so that most links need no look-up in the store."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._recent: dict[str, int] = {}
        self._older: dict[str, int] = {}
        self._characters = 0
        self._facets = Facets(self._was_met)
        # By the next page of each pager: a hash of the items on each of its latest pages.
        self._pagers: dict[str, tuple[int, ...]] = {}

    def offers(self, task: Task, parsed: Parsed) -> list[Candidate]:
        if parsed.raw_links is None:
            links = self._linked(task, parsed, parsed.sitemaps is not None)
            if parsed.next:
                links = [link for link in links if link.url != parsed.next]
                links.append(self._next_page(task, parsed.next, parsed.items, links))
            return self._requests(task, parsed) + links + self._assets(task, parsed)
        # Decoded page by page, so that the many links that are known already never pile up in memory.
        return self._linked(task, _decode_links(parsed.raw_links), False) if self._settings.follow else []

    def _next_page(self, task: Task, url: str, items: Sequence[bytes], new: list[Candidate]) -> Candidate:
        """It is part of the same list, and so no deeper. A pager may go round with a new cursor each time."""
        seen, own_url = self._pagers.pop(task.url, ()), msgspec.json.encode(task.url)
        digest = hash(tuple(item.replace(own_url, b"", 1) for item in items))
        has_new_items = bool(items) and digest not in seen
        if has_new_items:
            seen = (*seen[-_PAGES_EACH:], digest)
        self._pagers[url] = seen
        if len(self._pagers) > _MOST_PAGERS:
            del self._pagers[next(iter(self._pagers))]
        shape = shape_of(url)
        is_fruitful = has_new_items or any(shape_of(link.url) != shape for link in new)
        before = max(0, mark_and_count(task.streak)[1])
        barren = barren_after(before, is_fruitful, bool(seen and self._settings.each))
        return Candidate(
            url, task.depth, task.id, streak=marked(Mark.NEXT, barren), cash=max(-task.rank, 0.0)
        )

    def _requests(self, task: Task, parsed: Parsed) -> list[Candidate]:
        depth, parent = task.depth + 1, task.id
        found = [
            Candidate(
                request.url, depth, parent, FoundBy.REQUEST, priority=request.priority, extra=request.extra
            )
            for request in parsed.requests
        ]
        # Sitemaps in an index get the index's depth, and `hops` ends a nesting that goes on for ever.
        if parsed.sitemaps and task.hops < self._settings.max_redirects:
            purpose, hops = Purpose.SITEMAP.value, task.hops + 1
            streak = marked(Mark.SEED_SITEMAP) if _lists_seeds(task) else 0
            found += [
                Candidate(url, task.depth, parent, FoundBy.GRANTED, streak, purpose=purpose, hops=hops)
                for url in parsed.sitemaps
            ]
        return found

    def _linked(self, task: Task, links: Parsed | LinkSet, in_sitemap: bool) -> list[Candidate]:
        found = (self._listed if in_sitemap else self._followed)(task, links.follow) if links.follow else []
        if links.actions:
            found += [
                Candidate(url, task.depth + 1, task.id, FoundBy.ACTION)
                for url in self._unseen(links.actions, 0)
            ]
        return found + self._unfollowed(task, links.nofollow, FoundBy.NOFOLLOW) if links.nofollow else found

    def _assets(self, task: Task, parsed: Parsed) -> list[Candidate]:
        """No rule of scope applies to assets, so `streak` ends style sheets that import others for ever."""
        nesting = 0 if parsed.document or parsed.reason else task.streak + 1
        found = self._unfollowed(task, parsed.assets, FoundBy.ASSET) if nesting <= _DEEPEST_IMPORT else []
        for candidate in found:
            candidate.streak = nesting
        return found

    def _unfollowed(self, task: Task, urls: Sequence[str], found_by: FoundBy) -> list[Candidate]:
        # Cached at a depth that any followable link beats.
        return [Candidate(url, task.depth + 1, task.id, found_by) for url in self._unseen(urls, _UNSEEN - 1)]

    def _listed(self, task: Task, urls: Sequence[str]) -> list[Candidate]:
        depth = task.depth + (not (self._settings._sitemaps_list_seeds or _lists_seeds(task)))
        return [Candidate(url, depth, task.id) for url in self._unseen(urls, depth)]

    def _followed(self, task: Task, urls: Sequence[str]) -> list[Candidate]:
        depth, parent = task.depth + 1, task.id
        new = self._unseen(urls, depth)
        if not (new or task.streak or self._settings.order == "best"):
            return []
        streak = mark_and_count(task.streak)[1] if task.streak else 0
        found = []
        marks = self._marks(task, urls, new) if new or task.streak else None
        if marks:
            new = [url for url in new if url not in marks]
        if new:
            pairs = zip(new, streaks(task.url, streak, new), strict=True)
            found = [Candidate(url, depth, parent, FoundBy.LINK, length) for url, length in pairs]
        if marks:
            found += [Candidate(url, depth, parent, FoundBy.LINK, mark) for url, mark in marks.items()]
        if self._settings.order == "best":
            # OPIC: a page hands on the importance that it has gathered, in equal shares.
            share = max(-task.rank, 0.0) / len(urls)
            offered = {candidate.url for candidate in found}
            known = [url for url in urls if url not in offered]
            tools = software_marks(task.url, False, urls, known)
            found += [
                Candidate(url, depth, parent, FoundBy.LINK, tools.get(url, worst_next_streak(streak)))
                for url in known
            ]
            for candidate in found:
                candidate.cash = share
        return found

    def _marks(self, task: Task, urls: Sequence[str], new: list[str]) -> dict[str, int]:
        """The streaks of the links that the page as a whole says something about."""
        if not self._settings.traps:
            return {}
        filters = self._facets.streaks(task.url, task.streak, urls, new)
        for url, streak in filters.items():
            # Another page may yet give a reason to fetch it.
            if streak == marked(Mark.NEEDLESS_FILTERS):
                self._recent.pop(url, None)
                self._older.pop(url, None)
        return filters | software_marks(task.url, bool(task.seed), urls, new)

    def _was_met(self, url: str) -> bool:
        return url in self._recent or url in self._older

    def _unseen(self, urls: Sequence[str], depth: int) -> list[str]:
        """Those that the cache lacks, or has only at a greater depth. They are cached now."""
        recent = self._recent
        missed = [url for url in urls if recent.get(url, _UNSEEN) > depth]
        if not missed:
            return missed
        new = []
        for url in missed:
            if (older := self._older.get(url, _UNSEEN)) > depth:
                new.append(url)
            recent[url] = depth if older > depth else older
        self._characters += sum(map(len, missed))
        if len(recent) > CACHED_URLS or self._characters > CACHED_CHARACTERS:
            self._older, self._recent, self._characters = recent, {}, 0
        return new


def _lists_seeds(sitemap: Task) -> bool:
    """A sitemap that is a seed, or in an index that is, stands for its pages: they are no link away."""
    return bool(sitemap.seed) or sitemap.streak == marked(Mark.SEED_SITEMAP)

"""Which combinations of a list's filters are worth a request."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from urllib.parse import unquote

import msgspec

from skitter._model.urls import origin_of, url_key
from skitter._policy.filter_links import FEWEST_LINKS, Listing, Move, Step, by_path, by_query
from skitter._policy.marks import Mark, mark_and_count, marked

# For each list: the pairs of filters, and the pagers of such pairs, that are tried with no sign of a new item.
MOST_PAIRS = 250
MOST_PAGERS = 30
_MOST_REMEMBERED = 100_000


class _Tried(msgspec.Struct):
    """Forgetting this, as a new run does, only costs a few more requests."""

    # The hash of the one URL that is fetched for each view.
    views: dict[int, int] = {}
    values: set[int] = set()
    # The hash of what each list with a pager shows on its first page.
    first_pages: set[int] = set()
    # The fewest links on a filtered page that has a next one, apart from those to the list itself.
    page_size: int = 0
    pairs: int = 0
    pagers: int = 0


class Facets:
    """Follows each filter alone and in pairs, and more filters at once only from a list that showed something new."""

    def __init__(self, was_met: Callable[[str], bool]) -> None:
        self._was_met = was_met
        self._lists: dict[str, _Tried] = {}
        self._origins: set[str] = set()
        self._remembered = 0

    def streaks(self, url: str, streak: int, links: Sequence[str], new: list[str]) -> dict[str, int]:
        """The streak of each link that filters or pages this list. Empty for any other page."""
        mark, barren = mark_and_count(streak)
        listing = self._listing(url, links, new, mark >= Mark.FILTERED)
        if listing is None:
            return {}
        if self._remembered > _MOST_REMEMBERED:
            self._lists, self._origins, self._remembered = {}, set(), 0
        self._origins.add(origin_of(url))
        tried = self._lists.setdefault(listing.key, _Tried())
        level = mark - Mark.FILTERED if mark >= Mark.FILTERED else listing.level
        is_fruitful = any(link not in listing.steps and _is_item(link, url) for link in new)
        follows_pager, may_hide_more = True, False
        if listing.has_next_page:
            items = _items(listing, url, links)
            if level:
                tried.page_size = min(tried.page_size or len(items), len(items))
            follows_pager = bool(listing.page) or _try_pager(tried, hash(items), is_fruitful or level < 2)
        elif is_fruitful:
            # Where lists have pagers, only one that ends on a full page may have been cut short.
            is_cut = listing.page and len(_items(listing, url, links)) >= tried.page_size
            may_hide_more = bool(is_cut) or not (listing.page or tried.page_size)
        only_swaps = all(step.move in (Move.SWAP, Move.TURN_PAGE) for step in listing.steps.values())
        found = {}
        for link, step in listing.steps.items():
            chosen, spelling = _level_after(step, level, only_swaps), hash(url_key(link))
            if step.view in tried.views:
                is_wanted = tried.views[step.view] == spelling
            elif step.move is Move.TURN_PAGE:
                is_wanted = follows_pager
            else:
                is_wanted = _try_filter(tried, step, chosen, may_hide_more)
            if is_wanted:
                self._remembered += step.view not in tried.views
                tried.views[step.view] = spelling
                found[link] = marked(Mark.FILTERED + chosen, 0 if is_fruitful else max(barren, 0) + 1)
            else:
                is_repeat = step.view in tried.views
                found[link] = marked(Mark.REORDERED_FILTERS if is_repeat else Mark.NEEDLESS_FILTERS)
        self._remembered += 1
        return found

    def _listing(self, url: str, links: Sequence[str], new: list[str], is_known: bool) -> Listing | None:
        """Most pages are ruled out by a glance at their new links."""
        # Where lists have been met, one whose links are nearly all known is likely another.
        fewest = 1 if self._origins and origin_of(url) in self._origins else FEWEST_LINKS
        if not is_known and len(new) < fewest:
            return None
        text, stem = " ".join(new), url.partition("?")[0].rstrip("/")
        has_filters = is_known and "?" in url
        if has_filters or f"{stem}?" in text or f"{stem}/?" in text:
            listing = by_query(url, links, has_filters)
            if listing or has_filters:
                return listing
        if is_known and (listing := by_query(url, links, False)):
            return listing
        if "?" in url or stem.count("/") < 3:
            return None
        if not is_known:
            # A further filter keeps the page's own, and adds one named segment or else two.
            last = stem[stem.rindex("/") :]
            depth = url.count("/") + last[1:].isalnum()
            if text.count(last) < fewest or sum([link.count("/") > depth for link in new]) < fewest:
                return None
        return by_path(url, links, is_known, self._was_met)


def _level_after(step: Step, level: int, only_swaps: bool) -> int:
    """How many filters the link has chosen. Where every filter always has a value, each change chooses one."""
    if step.move is Move.TURN_PAGE:
        return level
    if step.move is Move.CLEAR:
        return max(level - 1, 1)
    return max(level, 1) if step.move is Move.SWAP and not only_swaps else level + 1


def _try_filter(tried: _Tried, step: Step, level: int, may_hide_more: bool) -> bool:
    # A value that no list has offered before may be an item's id, or a filter that depends on another.
    if step.move is not Move.CLEAR and (value := hash((step.name, step.value))) not in tried.values:
        tried.values.add(value)
        return True
    if step.page:
        return False
    if level < 2 or may_hide_more:
        return True
    tried.pairs += level == 2
    return level == 2 and tried.pairs <= MOST_PAIRS


def _try_pager(tried: _Tried, shown: int, is_due: bool) -> bool:
    is_repeat = shown in tried.first_pages
    tried.first_pages.add(shown)
    if is_due or is_repeat:
        return is_due
    tried.pagers += 1
    return tried.pagers <= MOST_PAGERS


def _items(listing: Listing, url: str, links: Sequence[str]) -> tuple[str, ...]:
    return tuple(link for link in links if link not in listing.steps and _is_item(link, url))


def _is_item(link: str, url: str) -> bool:
    """Not so a link that hands on the list's own filters, as one to sign in or to share does."""
    if not link.startswith(origin_of(url) + "/"):
        return False
    path, _, query = unquote(url).partition("?")
    echo = query.rpartition("&")[2] or path[path.index("/", 8) :].rstrip("/")
    return not echo or echo not in unquote(unquote(link))

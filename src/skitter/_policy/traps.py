"""Spotting sites that make up URLs without end."""

from __future__ import annotations

import re
from collections import Counter

from skitter._model.urls import origin_of, path_of
from skitter._policy.marks import Mark, mark_and_count
from skitter._policy.site_software import TELLING_FOLDER, tool_in

MOST_SEGMENTS = 20
MOST_REPEATS = 2
MOST_SCATTERED = 3
MOST_PARAMETERS = 30
# Pages in a row that lead to nothing but more pages of their own shape.
LONGEST_CALENDAR = 120
LONGEST_PAGER = 5000
# A streak below zero counts pages in a row that lengthen their own URL. A path that does so counts for more.
LONGEST_GROWTH = 12
_PATH_GROWTH = 4
# No rule looks at a streak that is this near to zero.
SAFE_STREAK = 11

_CUTS: dict[int, str] = {
    Mark.NEEDLESS_FILTERS: "one more combination of filters, from a list that showed nothing new",
    Mark.REORDERED_FILTERS: "the same filters as another link, spelled or ordered differently",
}
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_NO_NUMBERS = str.maketrans("", "", "0123456789-")
_PAGE_NUMBER = re.compile(r"[/?&_-](?:p|paged?|offset|start)[=/-]\d", re.IGNORECASE)
_CYCLE = re.compile(r"((?:/(?!\d+/)[^/]++){1,6}?)\1\1(?:/|$)")
_DATE = re.compile(
    rf"(?<![\d.])(?P<year>[12]\d\d\d)(?:[-/_](?:0?[1-9]|1[0-2]|{_MONTH}|w\d\d?)|(?:0[1-9]|1[0-2])[0-3]\d)(?!\d)"
    r"|[?&](?:y|yr|\w*year)=(?P<named>\d{4})(?!\d)"
    r"|[?&](?:\w*date|day|week|month)=|calend[ae]r",
    re.IGNORECASE,
)


def shape_of(url: str) -> str:
    """A URL without its numbers: what the pages of a pager have in common."""
    return url.translate(_NO_NUMBERS)


def is_calendar(url: str) -> bool:
    """Whether a URL names a date and nothing more, unlike a post filed under one."""
    path = path_of(url)
    date = _DATE.search(path)
    return date is not None and not re.search(r"/[^/?=]*[a-z]{2}-[a-z]{2}", path[date.end() :])


def streaks(url: str, streak: int, new_links: list[str]) -> list[int]:
    """The streak of each new link on a page, given the page's own.

    Above zero, it counts the pages in a row whose only new links on their host have the page's own shape, as in a
    pager or a calendar. Below zero, it counts the links in a row that made the URL longer.
    """
    shape, grown = shape_of(url), min(streak, 0)
    if "?" in url:
        grows, step = [link.startswith(url) and shape_of(link) != shape for link in new_links], 1
    elif _repeats_own_path(url, new_links):
        directory = url[: url.rindex("/") + 1]
        grows, step = [link.startswith(directory) for link in new_links], _PATH_GROWTH
    else:
        return _chain_lengths(url, shape, max(streak, 0), new_links)
    others = [link for link, longer in zip(new_links, grows, strict=True) if not longer]
    chains = iter(_chain_lengths(url, shape, max(streak, 0), others))
    return [grown - step if longer else next(chains) for longer in grows]


def worst_next_streak(streak: int) -> int:
    """The longest streak that any link from a page with this streak can have."""
    return streak + 1 if streak >= 0 else streak - _PATH_GROWTH


def _repeats_own_path(url: str, links: list[str]) -> bool:
    """Whether a page at `/x/y/` links `/x/y/y/` or `/x/y/x/y/`, as a relative link on a catch-all page does."""
    size = url.rindex("/")
    directory, start = url[: size + 1], url.index("/", 8)
    for link in links:
        if (end := link.rfind("/")) > size and link.startswith(directory):
            tail = link[size : end + 1]
            if directory.endswith(tail, start) and not tail.replace("/", "").isdecimal():
                return True
    return False


def _chain_lengths(url: str, shape: str, streak: int, new_links: list[str]) -> list[int]:
    origin = origin_of(url) + "/"
    found = []
    for link in new_links:
        if not link.startswith(origin):
            found.append(0)
        elif shape_of(link) == shape or (is_calendar(link) and is_calendar(url)):
            found.append(streak + 1)
        else:
            return [0] * len(new_links)
    return found


def is_trap_free(folder: str) -> bool:
    """Whether `trap_in` passes every plain name in this folder that has a safe streak and is no tool's."""
    path = path_of(folder)
    segments = path.split("/")[1:-1]
    return len(segments) < MOST_SEGMENTS and len(set(segments)) == len(segments) and not TELLING_FOLDER(path)


def trap_in(url: str, streak: int, this_year: int, is_redirect: bool = False) -> str | None:
    """What makes a URL look like a trap. `streak` is as `streaks` gives it, perhaps with a mark."""
    mark, streak = mark_and_count(streak)
    # A page that redirects to a tool, such as the sign-in form, is understood only by going there.
    if not is_redirect and (cut := _CUTS.get(mark) or tool_in(url, mark)):
        return cut
    path, _, query = path_of(url).partition("?")
    segments = path.split("/")[1:]
    if len(segments) > MOST_SEGMENTS:
        return f"more than {MOST_SEGMENTS} path segments"
    if len(segments) - len(set(segments)) >= MOST_REPEATS:
        if _CYCLE.search(path):
            return "a path that repeats itself"
        # Dates, versions and the folders of a source tree repeat in real URLs too, up to a point.
        for segment, times in Counter(segments[:-1] if not segments[-1] else segments).items():
            if times > MOST_SCATTERED + segment.isdecimal():
                return f"a path segment repeated {times} times"
    if query and (growth := _growth_in(query)):
        return growth
    if streak <= -LONGEST_GROWTH:
        return "a URL that grows with every link"
    if streak > LONGEST_PAGER:
        return f"a chain of more than {LONGEST_PAGER} numbered pages that link to nothing new"
    if streak > 12 and (date := _DATE.search(path_of(url))) and not _PAGE_NUMBER.search(url):
        year = int(date["year"] or date["named"] or this_year)
        if streak > LONGEST_CALENDAR or not 1900 <= year <= this_year + 2:
            return "an endless calendar"
    return None


def _growth_in(query: str) -> str | None:
    pairs = query.split("&")
    if len(pairs) > MOST_PARAMETERS:
        return f"more than {MOST_PARAMETERS} query parameters"
    if len(pairs) > MOST_REPEATS and max(Counter(pairs).values()) > MOST_REPEATS:
        return "a query that repeats itself"
    if "%252525" in query or query.count("?") > MOST_REPEATS:
        return "a query that holds its own URL, again and again"
    if len(query) > 32 and re.search(r"([^0]{1,12}?)\1{31}", query):
        return "a query value that keeps growing"
    return None

"""Reading which of a page's links set, change or clear one filter of the list that it shows."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import Enum, auto
from math import prod
from urllib.parse import unquote_plus

import msgspec

from skitter._model.urls import origin_of, url_key

# Fewer combinations than this are all fetched. The filter with the most values is not counted, as it may be an id.
MANY_COMBINATIONS = 100
FEWEST_LINKS = 6
# Parameters that are never left out may be the coordinates of real pages, unless there are this many.
_MOST_COORDINATES = 4

_PAGERS = frozenset({"page", "paged", "pg", "pagenum", "page_no", "offset", "start"})
_PATH_PAGER = re.compile(r"/page[/=_-]?(\d+)(?=/?$)")
# Stands for a page that a cursor names.
_UNNUMBERED = 10**9
_UNSET = frozenset({"", "all", "any", "*"})
_VALUES = re.compile(r"[,|;~]").split
_INDEX = re.compile(r"\[\d*]$")
_NAMED_SEGMENT = re.compile(r"(.+?)[:=_-](.+)").fullmatch

Filters = frozenset[tuple[str, str]]


class Move(Enum):
    ADD = auto()
    # A further value for a filter that has one.
    EXTEND = auto()
    SWAP = auto()
    CLEAR = auto()
    TURN_PAGE = auto()


class Step(msgspec.Struct, frozen=True):
    """`view` is the same for all links to one list and page, whatever the order of their filters."""

    move: Move
    name: str
    value: str
    view: int
    # The page's number or offset, which is 0 for the first.
    page: int


class Listing(msgspec.Struct, frozen=True):
    """`key` is the same for all the filtered views of one list."""

    key: str
    steps: dict[str, Step]
    # How many filters the page has chosen, as far as its links show.
    level: int
    page: int

    @property
    def has_next_page(self) -> bool:
        turns = [step.page for step in self.steps.values() if step.move is Move.TURN_PAGE]
        return any(page > self.page or page == _UNNUMBERED for page in turns)


def by_query(url: str, links: Sequence[str], is_known: bool) -> Listing | None:
    """The page as a list that its query filters. If it `is_known` to be one, it need not show many filters."""
    path = _without_page(url.partition("?")[0])[0]
    stem = path.rstrip("/")
    own = [link for link in links if link.startswith(stem)]
    queries = {link: _pairs(link) for link in own if _without_page(link.partition("?")[0])[0] == path}
    if len(queries) < (1 if is_known else FEWEST_LINKS):
        return None
    pairs = _pairs(url)
    pagers = _PAGERS | _unnamed_pagers(pairs, list(queries.values()))
    filters, page = _split(pairs, pagers)
    names, steps = {name for name, _ in filters}, {}
    for link, theirs in queries.items():
        chosen, number = _split(theirs, pagers)
        added, removed = chosen - filters, filters - chosen
        if len(added) > 1 or len(removed) > 1 or (chosen, number) == (filters, page):
            continue
        name, value = next(iter(added or removed), ("", ""))
        if added and removed:
            if name != next(iter(removed))[0]:
                continue
            move = Move.SWAP
        elif added:
            move = Move.EXTEND if name in names else Move.ADD
        else:
            move = Move.CLEAR if removed else Move.TURN_PAGE
        steps[link] = Step(move, name, value, hash((chosen, number)), _page_in(number))
    if not (is_known or _has_many_combinations(steps)):
        return None
    return Listing(path, steps, int(any(step.move is Move.EXTEND for step in steps.values())), _page_in(page))


def by_path(url: str, links: Sequence[str], is_known: bool, was_met: Callable[[str], bool]) -> Listing | None:
    """The page as a list whose filters are segments such as `color-red`, `color:red` or `color/red`."""
    origin = origin_of(url)
    segments, page = _segments(url)
    filters, steps, commuting, clears_inner = _unordered(segments), {}, 0, False
    for link in links:
        if "?" in link or not link.startswith(origin + "/"):
            continue
        theirs, number = _segments(link)
        at, removed, added = _difference(segments, theirs)
        chosen = _unordered(theirs)
        named = _NAMED_SEGMENT(added[0]) if len(added) == 1 else None
        if not added and not removed and number != page:
            move, name, value = Move.TURN_PAGE, "", ""
        elif not removed and (named or len(added) == 2):
            move, (name, value) = Move.ADD, (named.groups() if named else added)
            # A folder's children come after it and belong to it alone, but a filter can go anywhere.
            above = "/".join([origin, *segments[: -len(added)], *added]) + "/" * link.endswith("/")
            commuting += at < len(segments) or (bool(segments) and was_met(above))
        elif at and len(chosen - filters) == len(filters - chosen) == 1:
            (swapped,) = chosen - filters
            named = _NAMED_SEGMENT(swapped[0]) if len(swapped) == 1 else None
            move, name, value = Move.SWAP, *(named.groups() if named else (swapped[0], swapped[-1]))
        elif theirs and not added and len(removed) in (1, 2):
            move, name, value = Move.CLEAR, "", ""
            clears_inner |= at < len(theirs)
        else:
            continue
        steps[link] = Step(move, name, value, hash((chosen, number)), _number(number))
    further = {link: step for link, step in steps.items() if step.move is Move.ADD}
    swappable = {step.name for step in steps.values() if step.move is Move.SWAP}
    own = swappable & {named[1] for named in map(_NAMED_SEGMENT, segments) if named}
    if len(own) > 1 and clears_inner:
        # Its own named segments can each be changed or dropped, which shows as much as links met before.
        further |= {link: step for link, step in steps.items() if step.move is Move.SWAP and step.name in own}
        commuting = FEWEST_LINKS
    if not (is_known or (commuting >= FEWEST_LINKS // 2 and _has_many_combinations(further, in_path=True))):
        return None
    # Where the filters start is not known, so the lists in one top folder count as one.
    key = origin if not segments or _NAMED_SEGMENT(segments[0]) else f"{origin}/{segments[0]}"
    clearable = sum(step.move is Move.CLEAR for step in steps.values())
    return Listing(key, steps, max(1, len(swappable), clearable - 1), _number(page))


def _has_many_combinations(steps: dict[str, Step], in_path: bool = False) -> bool:
    values: dict[tuple[str, str], set[str]] = defaultdict(set)
    for step in steps.values():
        if step.move is not Move.TURN_PAGE:
            values[step.name, step.value if step.move is Move.EXTEND else ""].add(step.value)
    # In a path, a lone value may be any name with a hyphen. And the page has chosen one filter already.
    sizes = sorted(len(each) + 1 for each in values.values() if len(each) > in_path)
    many = MANY_COMBINATIONS // 2 if in_path else MANY_COMBINATIONS
    optional = {step.name for step in steps.values() if step.move in (Move.ADD, Move.EXTEND, Move.CLEAR)}
    can_combine = len(optional) > 1 or len(sizes) > _MOST_COORDINATES
    return can_combine and len(sizes) > 2 and prod(sizes[:-1][-20:]) >= many


def _without_page(path: str) -> tuple[str, str]:
    pager = _PATH_PAGER.search(path)
    return (path[: pager.start()] if pager else path).rstrip("/"), pager[1] if pager else ""


def _pairs(url: str) -> Filters:
    path, _, query = url_key(url).partition("?")
    pairs = {("page", _without_page(path)[1])}
    for pair in query.split("&"):
        name, _, values = unquote_plus(pair).partition("=")
        pairs.update((_INDEX.sub("", name), value) for value in _VALUES(values))
    return frozenset(pair for pair in pairs if pair[1].lower() not in _UNSET)


def _unnamed_pagers(own: Filters, others: list[Filters]) -> set[str]:
    """A pager in any language: a number that starts at 2, or one that the links to other filters leave out."""
    numbers: dict[str, set[str]] = defaultdict(set)
    for name, value in frozenset().union(*others) - own:
        numbers[name].add(value)
    pagers = {name for name, values in numbers.items() if "2" in values and not values & {"0", "1"}}
    pagers -= {name for name, _ in own}
    for pair in own:
        if pair[1].isdecimal() and 2 * sum(pair[0] in dict(other) for other in others) < len(others):
            pagers.add(pair[0])
    return {name for name in pagers if all(value.isdecimal() for value in numbers[name])}


def _split(pairs: Filters, pagers: frozenset[str]) -> tuple[Filters, Filters]:
    """The filters, and what names a page after the first."""
    paging = {pair for pair in pairs if pair[0].lower() in pagers or pair[0] in pagers}
    return pairs - paging, frozenset(pair for pair in paging if pair[1] not in ("0", "1"))


def _page_in(paging: Filters) -> int:
    return max((_number(value) for _, value in paging), default=0)


def _number(page: str) -> int:
    return 0 if not page else int(page) if page.isdecimal() and len(page) < 10 else _UNNUMBERED


def _segments(url: str) -> tuple[list[str], str]:
    path, page = _without_page(url.partition("?")[0])
    return path.split("/")[3:], "" if page == "1" else page


def _difference(old: list[str], new: list[str]) -> tuple[int, list[str], list[str]]:
    """Where two paths part, and what each has before they agree again."""
    start, end, shortest = 0, 0, min(len(old), len(new))
    while start < shortest and old[start] == new[start]:
        start += 1
    while start + end < shortest and old[-1 - end] == new[-1 - end]:
        end += 1
    return start, old[start : len(old) - end], new[start : len(new) - end]


def _unordered(segments: list[str]) -> frozenset[tuple[str, ...]]:
    """From the end, a segment is a filter by itself or the value of the one before it."""
    rest, found = list(segments), set[tuple[str, ...]]()
    while rest:
        last = rest.pop()
        found.add((last,) if not rest or _NAMED_SEGMENT(last) else (rest.pop(), last))
    return frozenset(found)

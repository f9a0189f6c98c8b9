"""Matching a URL against the Allow and Disallow lines of a robots.txt.

A file may hold 100,000 rules, and a site chooses both them and its URLs. So a URL is compared only with the rules
that an index finds for it, and no comparison backtracks.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from urllib.parse import quote, unquote

# Whether each directive allows. The misspellings are common enough that other crawlers obey them too.
_DIRECTIVES = {"allow": True} | dict.fromkeys(
    ("disallow", "dissallow", "dissalow", "disalow", "diasllow", "disallaw"), False
)
# Up to this many keys, searching a path for each is quicker than looking up each position of the path.
_FEW_KEYS = 200
_LONGEST_KEY = 256

_PATH = re.compile(r"[^/]*//[^/?#]*/?([^#]*)")
_ROBOTS_TXT = re.compile(r"robots\.txt(?:;[^/?]*)?(?:\?|\Z)")
# Text in which only "?" and "&" need an escape, as in most URLs and rules.
_SIMPLE_URL = re.compile(r"https?://[^/?#]*(/(?!robots\.txt)[\w.~/=?&-]*)", re.ASCII)
_SIMPLE_PATTERN = re.compile(r"[\w.~/=?&*-]*", re.ASCII)
# Escapes that differ in meaning from the character that they stand for.
_RESERVED_IN_PATH = re.compile("%(?=2[5Ff])(..)")
_RESERVED_IN_PATTERN = re.compile("%(?=2[5FfAa])(..)")

# A rule's precedence, and the literal pieces between its wildcards. The first piece begins the path.
_Wildcard = tuple[int, str, list[str]]


class Rules:
    """`cost` counts comparisons so far: each look-up in an index, and each piece of a rule that was tried."""

    __slots__ = ("_keys", "_plain", "_prefixes", "_wildcards", "cost")

    def __init__(self, lines: Iterable[str]) -> None:
        self.cost = 0
        self._plain: dict[str, int] = {}
        wildcards: dict[str, int] = {}
        for line in dict.fromkeys(lines):
            for pattern, precedence in _patterns(line):
                kind = wildcards if "*" in pattern else self._plain
                if precedence > kind.get(pattern, 0):
                    kind[pattern] = precedence
        self._prefixes = _Prefixes(self._plain)
        self._wildcards = _by_rarest_piece(wildcards)
        self._keys = _Prefixes(self._wildcards) if len(self._wildcards) > _FEW_KEYS else None

    def allows(self, url: str) -> bool:
        path = _path_of(url)
        if path is None:
            return True
        self.cost += 1
        prefix = self._prefixes.longest(path)
        best = self._plain[prefix] if prefix else _NO_RULE
        if self._wildcards:
            for key in self._keys_in(path):
                for precedence, start, pieces in self._wildcards[key]:
                    if precedence <= best:
                        break
                    matched, tried = _match(path, start, pieces)
                    self.cost += tried
                    if matched:
                        best = precedence
        return _is_allow(best)

    def _keys_in(self, path: str) -> Iterable[str]:
        if self._keys is None:
            self.cost += len(self._wildcards)
            return filter(path.__contains__, self._wildcards)
        self.cost += len(path)
        return self._keys.within(path)


def refusing(lines: Iterable[str], url: str) -> list[str]:
    """The Disallow lines that match a URL and that no Allow line overrides."""
    path = _path_of(url)
    matching = [
        (precedence, line)
        for line in dict.fromkeys(lines)
        for pattern, precedence in _patterns(line)
        if path and _match(path, *_pieces(pattern))[0]
    ]
    allowed = max((precedence for precedence, _ in matching if _is_allow(precedence)), default=_NO_RULE)
    return [line for precedence, line in matching if precedence > allowed]


def _precedence(pattern: str, allow: bool) -> int:
    """The longest pattern wins, and of two as long, the Allow."""
    return 2 * len(pattern) + allow


def _is_allow(precedence: int) -> bool:
    return precedence % 2 == 1


_NO_RULE = _precedence("", allow=True)


class _Prefixes:
    """A set of strings, sorted so that those which begin a text are found by bisection."""

    __slots__ = ("_parents", "_sorted")

    def __init__(self, strings: Iterable[str]) -> None:
        self._sorted = ["", *sorted(strings)]
        # For each string, the position of the longest other one that begins it.
        self._parents = [0]
        for previous, string in enumerate(self._sorted[1:]):
            self._parents.append(self._climb(previous, string))

    def longest(self, text: str) -> str:
        """The longest that begins `text`, or ""."""
        return self._sorted[self._climb(bisect_right(self._sorted, text) - 1, text)]

    def within(self, text: str) -> list[str]:
        """All that occur anywhere in `text`. None may be longer than `_LONGEST_KEY`."""
        found: set[int] = set()
        for tail in {text[start : start + _LONGEST_KEY] for start in range(len(text))}:
            position = self._climb(bisect_right(self._sorted, tail) - 1, tail)
            while position and position not in found:
                found.add(position)
                position = self._parents[position]
        return [self._sorted[position] for position in sorted(found)]

    def _climb(self, position: int, text: str) -> int:
        while position and not text.startswith(self._sorted[position]):
            position = self._parents[position]
        return position


def _by_rarest_piece(precedences: dict[str, int]) -> dict[str, list[_Wildcard]]:
    """Each rule under the piece that the fewest rules share, which a path must contain to match it."""
    ordered = sorted(precedences, key=precedences.__getitem__, reverse=True)
    rules = [(precedences[pattern], *_pieces(pattern)) for pattern in ordered]
    shared_by = Counter(chain.from_iterable(pieces for _, _, pieces in rules))
    shared_by.update(start for _, start, _ in rules)
    # Every path contains "/", so it is the key only of a rule that has no other.
    shared_by["/"] = shared_by.total()
    index: dict[str, list[_Wildcard]] = {}
    for rule in rules:
        _, start, pieces = rule
        key = min((*pieces, start or "/"), key=shared_by.__getitem__)
        index.setdefault(key[:_LONGEST_KEY], []).append(rule)
    return index


def _pieces(pattern: str) -> tuple[str, list[str]]:
    start, *pieces = pattern.split("*")
    return start, [*filter(None, pieces)] if "" in pieces else pieces


def _match(path: str, start: str, pieces: list[str]) -> tuple[bool, int]:
    """Whether a rule matches, and how many pieces were tried.

    The earliest place for a piece leaves the most room for the rest, so no other place needs trying.
    """
    if not path.startswith(start):
        return False, 1
    position, tried = len(start), 1
    for piece in pieces:
        tried += 1
        position = path.find(piece, position)
        if position < 0:
            return False, tried
        position += len(piece)
    return True, tried


def _patterns(line: str) -> list[tuple[str, int]]:
    """The patterns that a line stands for, each with its precedence."""
    name, colon, value = line.partition(":")
    allow = _DIRECTIVES.get(name.strip().lower()) if colon else None
    if allow is None:
        if colon and not value[:1].strip():
            return []
        # The colon was left out, as in "Disallow /private".
        name, *words = line.split() or [""]
        allow, value = _DIRECTIVES.get(name.lower()), " ".join(words)
    value = value.strip()
    if allow is None or not value:
        return []
    # A whole URL, written by mistake, matches only a path that spells it out.
    if value.startswith(("http://", "https://")):
        value = "/" + value
    pattern = _encoded_pattern(value.removesuffix("$"))
    if value.endswith("$"):
        # It anchors the pattern, but may also be meant as itself.
        spellings = [pattern + "$", pattern + "%24"]
    elif allow and pattern.endswith("/index.html"):
        # The directory's own URL serves the same page.
        spellings = [pattern, pattern.removesuffix("index.html") + "$"]
    else:
        spellings = [pattern]
    return [(spelling, _precedence(spelling, allow)) for spelling in spellings]


def _path_of(url: str) -> str | None:
    """The path and query as rules see them, or None for /robots.txt, which is always allowed.

    It ends in "$", which is escaped anywhere else, so that an anchor matches like any other character.
    """
    if simple := _SIMPLE_URL.fullmatch(url):
        return simple[1].replace("?", "%3F").replace("&", "%26") + "$"
    path = match[1] if (match := _PATH.match(url)) else ""
    return None if _ROBOTS_TXT.match(path) else f"/{_encoded(path, _RESERVED_IN_PATH, '/%=')}$"


def _encoded_pattern(pattern: str) -> str:
    if _SIMPLE_PATTERN.fullmatch(pattern):
        return pattern.replace("?", "%3F").replace("&", "%26")
    return _encoded(pattern, _RESERVED_IN_PATTERN, "/%=*")


def _encoded(text: str, reserved: re.Pattern[str], safe: str) -> str:
    """One spelling for all the ways to percent-encode a text (RFC 9309, section 2.2.2)."""
    if "%" in text:
        # Escaped once more, a reserved escape comes through the decoding as it was.
        text = unquote(reserved.sub(lambda escape: "%25" + escape[1].upper(), text))
    return quote(text, safe)

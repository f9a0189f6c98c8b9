"""Which items are one item, which of its versions stands for it, and whether two versions differ."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from struct import Struct
from typing import Any, NamedTuple

import msgspec
from xxhash import xxh3_64_digest, xxh3_128_digest

from skitter._policy.changes import comparable
from skitter._settings.settings import Settings

_EMPTY: tuple[object, ...] = (None, "", [], {})
_MOST = 0xFFFF
# A rank starts with how full its version is, and goes on with its values. Versions alike in both are one *variant*.
_FULLNESS_BYTES, VARIANT_BYTES = 2, 18
_TALLIED = Struct(f">{VARIANT_BYTES}sI")


class Version(NamedTuple):
    # A hash, the same in every crawl.
    key: bytes
    # Of the versions with one key, the lowest wins, unless a refresh has seen an edit: see `tally_of`.
    rank: bytes


def is_endless(settings: Settings) -> bool:
    """Such a run has no last page to wait for."""
    return settings.watch or any("://" in source for source in settings.input)


def key_in(item: dict[str, Any], field: str) -> Any:
    """None if it is missing or empty."""
    return None if item.get(field) in _EMPTY else item[field]


def versions(field: str, page: bytes, url: str, items: Iterable[str | bytes]) -> Iterator[Version]:
    """For all the items of one page, in JSON. One with no key is known by its page and its values."""
    alike: Counter[bytes] = Counter()
    # The page comes last in the rank, so that a move cannot bring other values to the front.
    place = min(len(url), _MOST).to_bytes(2) + page[:8]
    for text in items:
        item = msgspec.json.decode(text)
        values = xxh3_64_digest(_values(item, field).encode())
        if (key := key_in(item, field)) is not None:
            name = _spelling(key)
        else:
            values = xxh3_64_digest(values + comparable(item.get("url")).encode())
            alike[values] += 1
            name = b"page %b %b %d" % (page, values, alike[values])
        filled = len([value for value in item.values() if value or value not in _EMPTY])
        own_url = b"" if item.get("url") == url else xxh3_64_digest(comparable(item.get("url")).encode())
        rank = max(0, _MOST - filled).to_bytes(_FULLNESS_BYTES) + values + own_url.ljust(8, b"\xff") + place
        yield Version(xxh3_128_digest(name), rank)


def tally_of(variants: Mapping[bytes, int], last: bytes) -> bytes:
    """How many versions each of a key's fullest variants has, with the one that stands for the key in front.

    That is one with more versions than in the `last` tally, since the site has just shown it; or else the one
    that was in front. So an edit wins over a stale copy, and neither a move nor an error changes the winner.
    """
    before, fullness = dict(_TALLIED.iter_unpack(last)), min(variants)[:_FULLNESS_BYTES]
    fullest = [variant for variant in variants if variant.startswith(fullness)]
    fullest.sort(key=lambda v: (variants[v] <= before.get(v, 0), not last.startswith(v), v))
    return b"".join(_TALLIED.pack(variant, variants[variant]) for variant in fullest)


def lone_tally(rank: bytes) -> bytes:
    """As `tally_of`, for a key that has one version."""
    return _TALLIED.pack(rank, 1)


def is_same(field: str, before: str, before_at: str, after: str, after_at: str) -> bool:
    """Each version comes with its page's URL. An item's `url` counts only if it is a field of the user's own."""
    if before == after:
        return True
    old, new = msgspec.json.decode(before), msgspec.json.decode(after)
    has_moved = (old.get("url"), new.get("url")) == (before_at, after_at)
    is_at_same_url = comparable(old.get("url")) == comparable(new.get("url"))
    return (has_moved or is_at_same_url) and _values(old, field) == _values(new, field)


def _spelling(key: object) -> bytes:
    """7, 7.0 and "7" are one key, since a site gives the same number as text in HTML and as a number in JSON."""
    if isinstance(key, float) and key.is_integer():
        key = int(key)
    if isinstance(key, str | int | float) and not isinstance(key, bool):
        return f"text {key}".encode()
    return b"json " + msgspec.json.encode(key, order="sorted")


def _values(item: dict[str, Any], field: str) -> str:
    rest = item.copy()
    rest.pop("url", None)
    rest.pop(field, None)
    return comparable(msgspec.to_builtins(rest, order="sorted"))

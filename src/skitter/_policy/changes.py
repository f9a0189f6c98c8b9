"""Whether a page has changed, and how."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from functools import cache
from typing import Any

import msgspec
from xxhash import xxh3_128_digest

# difflib is quadratic at worst.
LONGEST_DIFF = 20_000
_FOOTER_LINES = 4


class Change(StrEnum):
    NEW = "new"
    CHANGED = "changed"
    GONE = "gone"


def digest_of(text: str) -> bytes | None:
    """A hash of a page's words. A page with none has no digest, and so is nobody's duplicate."""
    words = text.encode(errors="replace").translate(None, b" \t\n\r\v\f")
    return xxh3_128_digest(words) if words else None


def same_content(old: str, new: str, any_bullet_order: bool = False) -> bool:
    """Whether two Markdown texts agree, apart from what a server writes anew for each request."""
    if old == new:
        return True
    # Their patterns are slow to compile, and only a refresh needs them.
    from skitter._policy.bullets import sort_bullets
    from skitter._policy.stamps import without_stamps

    before, after = ([line for line in text.splitlines() if line.strip()] for text in (old, new))
    if len(before) != len(after):
        return False
    if _same_lines(before, after):
        return True
    key = cache(without_stamps)
    return any_bullet_order and _same_lines(sort_bullets(before, key), sort_bullets(after, key))


def _same_lines(before: list[str], after: list[str]) -> bool:
    from skitter._policy.stamps import differ_by_stamps

    footer = max(1, len(before) - _FOOTER_LINES)
    return len(before) == len(after) and all(
        one == other or differ_by_stamps(one, other, in_footer=place >= footer)
        for place, (one, other) in enumerate(zip(before, after, strict=True))
    )


def same_items(old: Sequence[bytes], new: Sequence[bytes], any_order: bool = False) -> bool:
    """Whether two lists of items in JSON agree, apart from white space and the tokens in URLs."""
    if len(old) != len(new) or list(old) == list(new):
        return len(old) == len(new)
    before, after = ([msgspec.json.decode(item) for item in items] for items in (old, new))
    if _plain(before, sort=False) == _plain(after, sort=False):
        return True
    if not any_order:
        return False
    for one, other in zip(before, after, strict=True):
        one.update({name: text for name, text in other.items() if _is_run_together(one.get(name), text)})
    return _plain(before, sort=True) == _plain(after, sort=True)


def comparable(value: Any) -> str:
    """A value of an item, without white space and the tokens in URLs."""
    return _plain(value, sort=False)


def _is_run_together(old: object, new: object) -> bool:
    """Older releases stored a list's items with nothing between them, so only their letters can be compared."""
    if not isinstance(old, str) or not isinstance(new, str) or old.count("\n") >= new.count("\n"):
        return False
    return Counter("".join(old.split())) == Counter("".join(new.split()))


def _plain(value: Any, sort: bool) -> str:
    if isinstance(value, dict):
        return "{" + ",".join([f"{name!r}:{_plain(part, sort)}" for name, part in value.items()]) + "}"
    if isinstance(value, list):
        parts = [_plain(part, sort) for part in value]
        return "[" + ",".join(sorted(parts) if sort else parts) + "]"
    if not isinstance(value, str):
        return repr(value)
    if value.startswith(("http://", "https://")) and len(value.split()) == 1:
        from skitter._policy.link_tokens import without_tokens

        return repr(without_tokens(value))
    if not sort:
        return repr("".join(value.split()))
    return repr("".join(sorted("".join(line.split()) for line in value.splitlines())))


def diff(old: str, new: str) -> str:
    """A unified diff of the first `LONGEST_DIFF` lines."""
    from difflib import unified_diff

    before, after = old.splitlines()[:LONGEST_DIFF], new.splitlines()[:LONGEST_DIFF]
    return "\n".join(unified_diff(before, after, "before", "after", lineterm="", n=2))

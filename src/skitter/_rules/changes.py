"""Whether a page has changed, and how."""

from __future__ import annotations

import re
from enum import StrEnum

from xxhash import xxh3_128_digest

# difflib is quadratic at worst.
LONGEST_DIFF = 20_000

_LINK_NOISE = re.compile(r"(\]\([^)\s?;]*)[?;][^)\s]*")
_CLOCK = re.compile(r"(?:\d{4}-\d\d-\d\d[T ])?\d?\d:\d\d:\d\d(?:[.,]\d+)?|\b1\d{9}(?:\.\d+|\d{3,9})?\b")


class Change(StrEnum):
    NEW = "new"
    CHANGED = "changed"
    GONE = "gone"


def digest_of(text: str) -> bytes | None:
    """A hash of a page's words. A page with none has no digest, and so is nobody's duplicate."""
    words = b"".join(text.encode().split())
    return xxh3_128_digest(words) if words else None


def same_content(old: str, new: str) -> bool:
    """Whether two Markdown texts agree, apart from tokens in link queries and a clock on the last line."""
    return old == new or _steady(old) == _steady(new)


def _steady(markdown: str) -> str:
    body, _, last_line = _LINK_NOISE.sub(r"\1", markdown).rstrip().rpartition("\n")
    return f"{body}\n{_CLOCK.sub('', last_line) if body else last_line}"


def diff(old: str, new: str) -> str:
    """A unified diff of the first `LONGEST_DIFF` lines."""
    from difflib import unified_diff

    before, after = old.splitlines()[:LONGEST_DIFF], new.splitlines()[:LONGEST_DIFF]
    return "\n".join(unified_diff(before, after, "before", "after", lineterm="", n=2))

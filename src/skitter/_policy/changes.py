"""Whether a page has changed, and how."""

from __future__ import annotations

from enum import StrEnum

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
    words = text.encode().translate(None, b" \t\n\r\v\f")
    return xxh3_128_digest(words) if words else None


def same_content(old: str, new: str) -> bool:
    """Whether two Markdown texts agree, apart from what a server writes anew for each request."""
    if old == new:
        return True
    # Its patterns are slow to compile, and only a refresh needs them.
    from skitter._policy.stamps import differ_by_stamps

    before, after = ([line for line in text.splitlines() if line.strip()] for text in (old, new))
    footer = max(1, len(before) - _FOOTER_LINES)
    return len(before) == len(after) and all(
        one == other or differ_by_stamps(one, other, in_footer=place >= footer)
        for place, (one, other) in enumerate(zip(before, after, strict=True))
    )


def diff(old: str, new: str) -> str:
    """A unified diff of the first `LONGEST_DIFF` lines."""
    from difflib import unified_diff

    before, after = old.splitlines()[:LONGEST_DIFF], new.splitlines()[:LONGEST_DIFF]
    return "\n".join(unified_diff(before, after, "before", "after", lineterm="", n=2))

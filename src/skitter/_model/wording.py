"""Counts, times, sizes and suggestions as people read them."""

from __future__ import annotations

from collections.abc import Iterable


def amount(number: int, noun: str, singular_verb: str = "", plural_verb: str = "") -> str:
    """Such as "1 page", or "2 pages have"."""
    words = f"{noun} {singular_verb}" if number == 1 else f"{noun}s {plural_verb}"
    return f"{number:,} {words.rstrip()}"


def span(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h{minutes:02d}m" if hours else f"{minutes}m{rest:02d}s"


def in_bytes(size: float) -> str:
    for unit in ("B", "KB", "MB", "GB", "TB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.2f} PB"


def nearest(word: str, choices: Iterable[str], likeness: float = 0.6) -> str | None:
    """The choice that a mistyped word most likely stands for."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(word, choices, n=1, cutoff=likeness)), None)


def suggest(word: str, choices: Iterable[str], likeness: float = 0.6) -> str | None:
    near = nearest(word, choices, likeness)
    return near and f"did you mean {near}?"

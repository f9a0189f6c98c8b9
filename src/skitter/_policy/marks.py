"""What a page shows about a link that its URL does not. It is stored in the link's `streak`, above the count.

So the column `urls.streak` holds two numbers, which `mark_and_count` takes apart. The count means:

- for a link, the length of the chain of look-alike pages that led to it, below zero if their URLs keep growing
  (`traps.streaks`);
- under `Mark.NEXT`, how long its pager has brought nothing new (`pagers.barren_after`);
- for an asset in a link check, how many style sheets import one another on the way to it.
"""

from __future__ import annotations

from enum import IntEnum

_STEP = 1 << 16


class Mark(IntEnum):
    """The numbers are stored, so they never change."""

    NONE = 0
    # A sitemap in an index that is a seed.
    SEED_SITEMAP = 1
    ON_WIKI = 2
    ON_BLOG = 3
    # The next part of a wiki's special page that is a seed.
    SEED_SEQUEL = 4
    NEEDLESS_FILTERS = 5
    REORDERED_FILTERS = 6
    # A page that --next led to; one that a refresh expects it to lead to again; and one that it did not.
    NEXT = 7
    NEXT_AWAITED = 8
    NEXT_DROPPED = 9
    # A list with filters. The number of those that are chosen is added to this.
    FILTERED = 16


def marked(mark: int, count: int = 0) -> int:
    return mark * _STEP + min(count, _STEP - 1)


def mark_and_count(streak: int) -> tuple[int, int]:
    return divmod(streak, _STEP) if streak > 0 else (Mark.NONE, streak)

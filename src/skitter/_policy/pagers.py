"""The rules for pages that --next leads to. `marks.py` says what their `streak` holds."""

from __future__ import annotations

from skitter._policy.marks import Mark, marked
from skitter._policy.traps import LONGEST_PAGER

NEXT, AWAITED, DROPPED = map(marked, (Mark.NEXT, Mark.NEXT_AWAITED, Mark.NEXT_DROPPED))
# A cursor can be far longer than an ordinary URL.
LONGEST_URL = 32 * 1024
# Pages in a row that may give nothing new, once a pager has given items.
MOST_SPENT_PAGES = 100


def is_next(streak: int) -> bool:
    return NEXT <= streak <= DROPPED


def barren_after(barren: int, is_fruitful: bool, gave_items: bool) -> int:
    """A list whose items have run out is given up on sooner than one whose worth is unknown."""
    return 0 if is_fruitful else barren + (LONGEST_PAGER // MOST_SPENT_PAGES if gave_items else 1)


def trap_in_pager(streak: int) -> str | None:
    return "--next goes on, but its pages bring nothing new" if streak - NEXT > LONGEST_PAGER else None

"""Whether rendering pays on a host, learnt from the pages that were read both ways.

Pages that load the same scripts have the same `look`, and learn together. So a site's few app pages are not
given up because its many thin static pages gained nothing.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

# The purpose of a parser's first pass over a page, which stops short of user code if the browser may be needed.
SURVEY = "survey"

# Fruitless renders in a row before giving up: on a look, on a look that once paid, on a host's new looks.
PATIENCE, PATIENCE_ONCE_PAID, HOST_PATIENCE = 3, 12, 12
FIRST_GAP, WIDEST_GAP = 8, 64
MOST_LOOKS = 64
_NOTICEABLE = 0.02
_WORD = re.compile(r"\w+")


@dataclass(slots=True)
class _Streak:
    patience: int
    misses: int = 0
    passed_over: int = 0
    gap: int = FIRST_GAP

    def wants(self) -> bool:
        """Once out of patience it still samples, ever more rarely, so that it can change its mind."""
        if self.misses < self.patience:
            return True
        self.passed_over += 1
        if self.passed_over < self.gap:
            return False
        self.passed_over, self.gap = 0, min(2 * self.gap, WIDEST_GAP)
        return True


class RenderPolicy:
    """One host's record."""

    def __init__(self) -> None:
        self._looks: dict[str, _Streak] = {}
        self._host = _Streak(HOST_PATIENCE)

    def wants(self, look: str) -> bool:
        streak = self._looks.get(look)
        is_known = streak and (streak.misses >= PATIENCE or streak.patience == PATIENCE_ONCE_PAID)
        return streak.wants() if streak and is_known else self._host.wants()

    def learn(self, look: str, paid: bool) -> None:
        streak = self._looks.pop(look, None) or _Streak(PATIENCE)
        if paid:
            streak, self._host = _Streak(PATIENCE_ONCE_PAID), _Streak(HOST_PATIENCE)
        else:
            streak.misses += 1
            self._host.misses += 1
        self._looks[look] = streak
        if len(self._looks) > MOST_LOOKS:
            del self._looks[next(iter(self._looks))]


def gains(plain: str, plain_links: Collection[str], rendered: str, rendered_links: Collection[str]) -> bool:
    """Whether the rendered page has a new link, or more new words than a date or a counter would bring."""
    before, after = Counter(_WORD.findall(plain)), Counter(_WORD.findall(rendered))
    return (after - before).total() > _NOTICEABLE * before.total() or not set(rendered_links) <= set(
        plain_links
    )

"""A URL that has been met, on its way to a row of its own."""

from __future__ import annotations

from enum import Enum

import msgspec

from skitter._model.reasons import Reason
from skitter._model.records import Extra, Purpose

# The reasons that admission gives. Finding the URL again, say as a seed or at a lesser depth, can lift them.
REFUSALS = frozenset(
    {Reason.SCOPE, Reason.EXCLUDED, Reason.DEPTH, Reason.NOFOLLOW, Reason.TRAP, Reason.URL_TOO_LONG}
)

_PAGE, _CHECK = Purpose.PAGE.value, Purpose.CHECK.value


class FoundBy(Enum):
    """How a URL was met. The numbers are stored with staged links."""

    LINK = 1
    NOFOLLOW = 2
    ASSET = 3
    # Its text or label says that it signs out, buys or deletes.
    ACTION = 4
    REQUEST = 5
    # No rule of scope applies: a seed, its redirect's target, a sitemap, or a mirror's URL on the original host.
    GRANTED = 6
    # A place where a sitemap may be. It is granted, if it is on a site that a seed names.
    GUESSED = 7


class Candidate(msgspec.Struct, array_like=True, gc=False, omit_defaults=True):
    """Stored while it is staged, so new fields go at the end."""

    url: str
    depth: int
    parent: int | None = None
    found_by: FoundBy = FoundBy.LINK
    # A count for the trap rules, and a mark: see `_policy/marks.py`.
    streak: int = 0
    # Its share of the parent's importance, for --order best.
    cash: float = 0.0
    purpose: str = _PAGE
    priority: int = 0
    # The redirects that led to it, whether those began at a seed, and the id of the URL that redirected.
    hops: int = 0
    seed: int = 0
    via: int | None = None
    extra: Extra | None = None
    reason: str | None = None
    detail: str | None = None
    host: int = 0

    @property
    def preference(self) -> tuple[bool, bool, bool, bool, bool, int, int]:
        """Of two candidates for one URL, the one for which this is lower is kept."""
        tested = self.purpose == _CHECK or (self.purpose != _PAGE and self.via is not None)
        return (
            # One link that says what it does outweighs those that do not, but never a seed.
            self.reason != Reason.ACTION and not self.seed and self.found_by is not FoundBy.REQUEST,
            bool(self.reason),
            tested,
            self.reason == Reason.NOFOLLOW,
            not self.extra,
            -self.seed,
            self.depth,
        )

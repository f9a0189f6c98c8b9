"""Where results gather until the next commit."""

from __future__ import annotations

import logging
from bisect import bisect
from math import inf

from skitter._model.reasons import Outcome, Reason
from skitter._model.records import Purpose, Visit

log = logging.getLogger("skitter")

BATCH_PAGES = 400
# Each host in a batch costs about as much as a page, so a batch grows with the hosts, up to so many more pages.
_MOST_FOR_HOSTS = 800
BATCH_SECONDS = 0.1
# Past these, the fetcher waits for the store.
_MOST_PAGES = 2000
_MOST_BYTES = 32 * 1024 * 1024
# What a new link takes in memory on its way into the store, and how many times its size in MessagePack that is.
_LINK_BYTES = 600
_RAW_GROWTH = 10
# A body is copied on its way into the store.
_COPIES = 2


class CommitBuffer:
    def __init__(self) -> None:
        self.visits: list[Visit] = []
        self.due_at = -inf
        # The bytes of the visits up to and including each.
        self._totals: list[int] = []
        self._logs_each = log.isEnabledFor(logging.DEBUG)

    @property
    def _bytes(self) -> int:
        return self._totals[-1] if self._totals else 0

    @property
    def is_full(self) -> bool:
        return len(self.visits) >= _MOST_PAGES or self._bytes > _MOST_BYTES

    def add(self, visits: list[Visit], hosts: int) -> None:
        self.visits += visits
        total = self._bytes
        for visit in visits:
            if parsed := visit.parsed:
                total += _LINK_BYTES * len(parsed.follow) + _RAW_GROWTH * len(parsed.raw_links or b"")
                if document := parsed.document:
                    total += _COPIES * (len(document.body or b"") + len(document.content or b""))
            self._totals.append(total)
            if self._logs_each or (visit.reason and visit.reason is Reason.USER_CODE):
                _log(visit)
        if len(self.visits) >= BATCH_PAGES + min(hosts, _MOST_FOR_HOSTS) or self._bytes > _MOST_BYTES:
            self.due_at = -inf

    def commit_by(self, moment: float) -> None:
        self.due_at = min(self.due_at, moment)

    def take(self) -> list[Visit]:
        """What lies beyond the limit in bytes is left for the next commit, which is then due at once."""
        count = bisect(self._totals, _MOST_BYTES) + 1
        visits, self.visits = self.visits[:count], self.visits[count:]
        taken = self._totals[len(visits) - 1] if visits else 0
        self._totals = [total - taken for total in self._totals[count:]]
        self.due_at = -inf if self.visits else inf
        return visits


def _log(visit: Visit) -> None:
    outcome = "will retry" if visit.outcome is Outcome.QUEUED else visit.outcome.value
    reason = visit.reason is not Reason.HTTP_STATUS and visit.reason
    level = logging.WARNING if visit.reason is Reason.USER_CODE else logging.DEBUG
    if visit.task.purpose != Purpose.GUESS or visit.outcome is Outcome.FETCHED:
        note = ", ".join(str(note) for note in (visit.status, reason, visit.detail, visit.location) if note)
        extra = {"url": visit.task.url, "status": visit.status, "reason": visit.reason}
        log.log(level, "%s %s (%s)", outcome, visit.task.url, note, extra=extra)

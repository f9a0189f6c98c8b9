"""Where a crawl stands. It reads running counts, and so takes no longer on a large crawl."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from skitter._extract.page import timestamp
from skitter._model.reasons import Outcome, Reason
from skitter._model.text import redact
from skitter._store.keyed import is_settled
from skitter._store.reader import Reader

SHOWN_HOSTS = 20


@dataclass(frozen=True, slots=True)
class Postponed:
    host: str
    reason: str
    detail: str


@dataclass(frozen=True, slots=True)
class Worker:
    name: str
    started_at: str
    pages: int
    shards: int


@dataclass(frozen=True, kw_only=True)
class Status:
    """`reasons` counts the failed, skipped and filtered URLs; `postponed` lists the first 20 such hosts.

    `queued` includes `staged`: links that are yet to be checked, and may prove known already or be skipped.
    """

    state: str
    seeds: tuple[str, ...]
    complete: bool
    pages: int
    items: int
    queued: int
    failed: int
    skipped: int
    redirected: int
    reasons: dict[str, int]
    postponed: tuple[Postponed, ...]
    workers: tuple[Worker, ...]
    staged: int = 0
    # The sources of seeds that are being read, or that a run did not read to their end.
    unread_seeds: tuple[str, ...] = ()


def status_of(reader: Reader, stored_sources: Collection[str] = ()) -> Status:
    """`stored_sources` are known to be whole, though another worker may be reading them too."""
    counts, facts = reader.counts(), reader.facts()
    unread = tuple(source for source in counts.loading if source not in stored_sources)
    # A link to a page for members works, so it leaves a check complete.
    lacks_login = Reason.LOGIN_REQUIRED in counts.reasons(Outcome.SKIPPED) and not facts.checks_links
    reasons = counts.reasons(Outcome.FAILED) | counts.reasons(Outcome.SKIPPED)
    if filtered := counts.reasons(Outcome.FETCHED).get(Reason.FILTERED):
        reasons[Reason.FILTERED.value] = filtered
    return Status(
        state=reader.db.label,
        seeds=tuple(map(redact, facts.seeds)),
        complete=counts.is_begun and not counts.has_work and not lacks_login and not unread,
        pages=counts["pages"],
        items=counts[
            "keyed"
            if facts.settings.get("item_key") and (facts.refreshing or is_settled(counts))
            else "items"
        ],
        queued=counts.queued,
        staged=counts["staged"],
        unread_seeds=unread,
        failed=counts.with_outcome(Outcome.FAILED),
        skipped=counts.with_outcome(Outcome.SKIPPED),
        redirected=counts.with_outcome(Outcome.REDIRECTED),
        reasons=reasons,
        postponed=tuple(
            Postponed(
                host.name, str(host.postponed), redact(host.detail or Reason(str(host.postponed)).meaning)
            )
            for host in reader.postponed(SHOWN_HOSTS)
        ),
        workers=tuple(
            Worker(name, timestamp(at), pages, shards) for name, at, pages, shards in reader.workers()
        ),
    )

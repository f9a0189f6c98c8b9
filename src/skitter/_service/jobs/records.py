"""What is kept of a job beside its crawl's state."""

from __future__ import annotations

from enum import StrEnum
from typing import Any, NamedTuple

from msgspec import Struct


class Kind(StrEnum):
    CRAWL = "crawl"
    BATCH = "batch_scrape"


class Status(StrEnum):
    """The protocol has no other word, so a job that waits or is paused is `scraping`."""

    SCRAPING = "scraping"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Job(Struct, kw_only=True):
    """It holds no secret."""

    id: str
    kind: Kind
    # The first seed.
    url: str
    options: dict[str, Any]
    created_at: float
    # Where its creator reached the service, and the name of its folder of screenshots.
    base_url: str
    files_name: str
    seeds: int
    page_limit: int | None
    # Of the first seed.
    host: str = ""
    # Those that its webhook is sent.
    events: tuple[str, ...] = ()
    status: Status = Status.SCRAPING
    is_paused: bool = False
    is_refresh: bool = False
    refreshes: int = 0
    has_state: bool = False
    ended_at: float | None = None
    seconds_run: float = 0.0
    error: str | None = None
    warning: str | None = None
    # As `Work.narrowed`, under the flags of its last run.
    narrowed: str | None = None
    # As of its last run's end.
    documents: int = 0
    queued: int = 0
    failed: int = 0
    # The last item that has a `page` event.
    announced: int = 0

    @property
    def is_open(self) -> bool:
        return self.status is Status.SCRAPING

    def total(self, documents: int, queued: int) -> int:
        """The documents that it is expected to have. Never 0, which some clients take for a failure."""
        if self.kind is Kind.BATCH:
            return max(1, documents, self.seeds)
        expected = documents + queued * self.is_open
        return max(1, documents, min(expected, self.page_limit or expected))


class JobRequest(Struct):
    """As the caller sent it. `added` are the seeds that came later."""

    body: dict[str, Any]
    invalid: list[str] = []
    added: list[str] = []


class Webhook(Struct):
    url: str
    headers: list[str]
    metadata: dict[str, Any]
    events: tuple[str, ...]


class Event(NamedTuple):
    """One that is yet to be delivered."""

    id: str
    name: str
    # Of a `page`, its item.
    seq: int = 0
    error: str | None = None
    attempts: int = 0

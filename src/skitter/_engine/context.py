"""What a run hands to its engine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Protocol

from skitter._engine.stats import Stats
from skitter._model.exchange import Batch, LeaseRequest, LeaseResult
from skitter._model.records import Job, Parsed, Seed
from skitter._net.client import Client
from skitter._settings.settings import Settings
from skitter._store.ledger import Counts, Facts

if TYPE_CHECKING:
    from skitter._engine.shared import SharedEngine


class Follower(Protocol):
    """Something that reads the committed log, and that the crawl should not run away from."""

    position: int

    def committed(self, counts: Counts) -> None: ...

    def holds_back(self) -> str | None:
        """Its name, while it is too far behind."""


class Store(Protocol):
    """The engine's way to its frontier. One exchange runs at a time."""

    # The crawl's clock is this far ahead of the monotonic one.
    clock_offset: float

    def start(self, batch: Batch, request: LeaseRequest, now: float) -> None: ...

    def finished(self) -> LeaseResult | None: ...


class SeedSource(Protocol):
    """Seeds on their way into the frontier. A batch is offered again until its commit is confirmed."""

    @property
    def is_ready(self) -> bool: ...

    @property
    def is_loading(self) -> bool: ...

    @property
    def has_more(self) -> bool: ...

    @property
    def ended(self) -> bool: ...

    def take(self) -> tuple[list[Seed], list[str]]:
        """A batch, and the sources that it completes."""

    def confirm(self) -> None: ...

    def seal(self) -> bool:
        """Take no more seeds. False if some came just in time."""


@dataclass(repr=False, eq=False)
class CrawlContext:
    """What an engine is given. It outlives the engine, of which a lost lease brings a new one."""

    settings: Settings
    facts: Facts
    client: Client
    parser_plan: bytes
    # Reads in the engine's own process the pages that it can, and gives None for the others.
    scan: Callable[[Job], Parsed | None] | None
    seeds: SeedSource
    followers: Sequence[Follower]
    stats: Stats
    # Whether other workers may share the state.
    has_company: bool = False
    # Why the crawl should end, and the seconds that it may take over what is in flight.
    stop: tuple[str, float] | None = None
    # False once a process for the store has died, since the next might die of the same cause.
    store_may_move: bool = True
    # In a service, the parts that its crawls have in common.
    shared: SharedEngine | None = None
    # Whether the URLs are fetched by themselves, with no crawl around them.
    is_listed: bool = False
    # Whether an error page or a soft 404 is read like a page.
    reads_errors: bool = False
    is_paused: bool = False

    @property
    def page_budget(self) -> float:
        """The pages at which the crawl stops. A refresh must visit the known pages however many there are."""
        return inf if self.facts.refreshing else self.settings.max_pages or inf

"""What a run hands to its engine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from skitter._engine.meter import Meter
from skitter._engine.seeds import SeedFeed
from skitter._fetch.client import Client
from skitter._rules.settings import Settings
from skitter._store.frontier import Frontier
from skitter._store.ledger import Counts, Facts


class Follower(Protocol):
    """Something that reads the committed log, and that the crawl should not run away from."""

    position: int

    def committed(self, counts: Counts) -> None: ...

    def holds_back(self) -> str | None:
        """Its name, while it is too far behind."""


@dataclass
class Brief:
    """What an engine is given. It outlives the engine, of which a lost lease brings a new one."""

    settings: Settings
    facts: Facts
    client: Client
    parser_plan: bytes
    seeds: SeedFeed
    followers: Sequence[Follower]
    meter: Meter
    # Why the crawl should end, and the seconds that it may take over what is in flight.
    stop: tuple[str, float] | None = None
    # Runs in the store's thread before each exchange. With one, the crawl never ends by itself.
    watch: Callable[[Frontier, float], None] | None = None

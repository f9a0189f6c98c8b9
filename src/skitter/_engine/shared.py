"""What all crawls of a service have in common: a loop, connections, parsers, a browser, and each host's pace.

Each crawl keeps its own pipeline, state, cookies and headers.
"""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from skitter._engine.shared_parsers import SharedParsers
from skitter._engine.turns import SharedTurns
from skitter._model.secrets import Secrets
from skitter._net.descriptors import fit_connections
from skitter._net.resolver import Resolver
from skitter._net.routes import ProxyPool
from skitter._net.sharing import SharedTransfers
from skitter._policy.scheduler import Scheduler
from skitter._policy.shared_robots import SharedRobots
from skitter._settings.settings import Settings, layered

if TYPE_CHECKING:
    from skitter._browser.chromium import Chromium

# Of --concurrency. The rest is kept for single pages, which a crawl of slow hosts would otherwise hold up.
_FOR_CRAWLS = 0.875


class SharedEngine:
    """Make it, and use it, on the event loop that runs the crawls. `settings` bound all of them together."""

    def __init__(self, settings: Settings, secrets: Secrets) -> None:
        self.loop = asyncio.get_running_loop()
        # Every crawl's settings are laid over these. Strangers pick the seeds.
        self.settings = settings = layered(settings, Settings(_trusts_seeds=False))
        self.concurrency, self.connections = fit_connections(settings.concurrency)
        self.transfers = SharedTransfers(self.connections, settings.max_bandwidth)
        self.parsers = SharedParsers(settings)
        self.turns = SharedTurns(settings, self.concurrency)
        self.robots = SharedRobots()
        self.resolver = Resolver(settings, ProxyPool(secrets.proxies, secrets.no_proxy))
        self._schedulers: dict[Scheduler, int] = {}

    @cached_property
    def chromium(self) -> Chromium:
        from skitter._browser.chromium import Chromium

        return Chromium(self.settings)

    @contextmanager
    def among_crawls(self, scheduler: Scheduler) -> Iterator[None]:
        """Meanwhile it has an equal part of the requests in flight."""
        self._schedulers[scheduler] = scheduler.concurrency
        self._divide()
        try:
            yield
        finally:
            del self._schedulers[scheduler]
            self._divide()

    async def close(self) -> None:
        """Once every crawl has ended."""
        self.turns.close()
        self.parsers.close()
        self.transfers.close()
        if "chromium" in vars(self):
            await self.chromium.close()

    def _divide(self) -> None:
        for scheduler, own in self._schedulers.items():
            scheduler.concurrency = max(
                1, min(own, int(self.concurrency * _FOR_CRAWLS / len(self._schedulers)))
            )

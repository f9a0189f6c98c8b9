"""Fetching a few URLs by themselves: the same pipeline as a crawl's, with no state."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Sequence
from contextlib import AsyncExitStack, closing

from skitter._engine.assembly import assemble
from skitter._engine.context import CrawlContext
from skitter._engine.engine import Engine
from skitter._engine.parser_pool import plan_for
from skitter._engine.stats import Stats
from skitter._engine.wakeup import Wakeup
from skitter._extract.inline_parser import InlineParser
from skitter._frontier.listed import ListedFrontier
from skitter._job.seeds import SeedFeed
from skitter._model.exchange import Batch, LeaseRequest, LeaseResult
from skitter._model.records import Visit
from skitter._model.secrets import Secrets
from skitter._net.client import Client
from skitter._settings.settings import Settings
from skitter._store.ledger import Facts


class _MemoryStore:
    """Its exchanges take no time, so they run on the event loop."""

    def __init__(self, frontier: ListedFrontier, wakeup: Wakeup) -> None:
        self.clock_offset = time.time() - time.monotonic()
        self._frontier = frontier
        self._wakeup = wakeup
        self._result: LeaseResult | None = None

    def start(self, batch: Batch, request: LeaseRequest, now: float) -> None:
        self._result = self._frontier.exchange(batch, now)
        self._wakeup()

    def finished(self) -> LeaseResult | None:
        result, self._result = self._result, None
        return result


async def fetch(
    typed: Sequence[str],
    settings: Settings,
    secrets: Secrets,
    fields: Collection[str],
    deliver: Callable[[int, Visit], None],
) -> None:
    """Calls `deliver` once for each URL, as it ends, with its place in the list and its last visit."""
    keep_routes = settings.render != "never"
    frontier = ListedFrontier(SeedFeed(typed, (), secrets, keep_routes).listed, deliver)
    wakeup = Wakeup()
    wakeup.take_stray_errors()
    async with AsyncExitStack() as resources:
        context = CrawlContext(
            settings,
            Facts(),
            resources.enter_context(closing(Client(settings, secrets))),
            plan_for(settings, fields, checks_links=False, reads_sitemaps=False),
            InlineParser(settings, fields).parse,
            SeedFeed((), (), secrets, keep_routes),
            (),
            Stats(),
        )
        pipeline = assemble(context, _MemoryStore(frontier, wakeup), wakeup, resources)
        await Engine(context, pipeline, wakeup).run()

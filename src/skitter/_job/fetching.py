"""Fetching a few URLs by themselves: the same pipeline as a crawl's, with no state."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Sequence
from contextlib import AsyncExitStack, closing

from skitter._engine.assembly import assemble
from skitter._engine.context import CrawlContext
from skitter._engine.engine import Engine
from skitter._engine.parser_pool import plan_for
from skitter._engine.shared import SharedEngine
from skitter._engine.stats import Stats
from skitter._engine.wakeup import Wakeup
from skitter._extract.inline_parser import InlineParser
from skitter._frontier.listed import ListedFrontier
from skitter._job.seeds import SeedFeed
from skitter._model.exchange import Batch, LeaseRequest, LeaseResult
from skitter._model.records import Job, Parsed, Visit
from skitter._model.secrets import Secrets
from skitter._net.client import Client
from skitter._settings.settings import Settings
from skitter._store.ledger import Facts


class _MemoryStore:
    """Its exchanges take no time, so they run on the event loop."""

    def __init__(self, exchange: Callable[[Batch, float], LeaseResult], wakeup: Wakeup) -> None:
        self.clock_offset = time.time() - time.monotonic()
        self._exchange = exchange
        self._wakeup = wakeup
        self._result: LeaseResult | None = None

    def start(self, batch: Batch, request: LeaseRequest, now: float) -> None:
        self._result = self._exchange(batch, now)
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
    shared: SharedEngine | None = None,
    stats: Stats | None = None,
) -> None:
    """Calls `deliver` once for each URL, as it ends, with its place in the list and its last visit.

    For a service, which has a `shared` engine, an error page or a soft 404 is read too. It may be cancelled.
    """
    frontier = ListedFrontier(SeedFeed(typed, (), secrets, settings.render != "never").listed, deliver)
    plan = plan_for(settings, fields, checks_links=False, reads_sitemaps=False)
    scan = None if shared else InlineParser(settings, fields).parse
    await run_in_memory(frontier.exchange, settings, secrets, plan, scan, shared, stats or Stats())


async def run_in_memory(
    exchange: Callable[[Batch, float], LeaseResult],
    settings: Settings,
    secrets: Secrets,
    plan: bytes,
    scan: Callable[[Job], Parsed | None] | None,
    shared: SharedEngine | None,
    stats: Stats,
) -> None:
    """Until the frontier that `exchange` stands for says that it is drained."""
    wakeup = Wakeup()
    if not shared:
        wakeup.take_stray_errors()
    async with AsyncExitStack() as resources:
        context = CrawlContext(
            settings,
            Facts(),
            resources.enter_context(closing(Client(settings, secrets))),
            plan,
            scan,
            SeedFeed((), (), secrets, keep_routes=False),
            (),
            stats,
            shared=shared,
            is_listed=True,
            reads_errors=shared is not None,
        )
        pipeline = assemble(context, _MemoryStore(exchange, wakeup), wakeup, resources)
        await Engine(context, pipeline, wakeup).run()

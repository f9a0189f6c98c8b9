"""Running engines until the crawl ends: one, or a new one each time that a lease or the database is lost.

What a lost engine had not committed is still queued, and what it had committed is done. So a commit whose
answer never came needs no retry, and cannot be applied twice.
"""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, closing, suppress
from typing import Any

from skitter._engine.assembly import assemble
from skitter._engine.context import CrawlContext
from skitter._engine.engine import Engine
from skitter._engine.store_process import StoreProcessError
from skitter._engine.store_thread import StoreThread
from skitter._engine.wakeup import Wakeup
from skitter._frontier.frontier import Frontier
from skitter._frontier.membership import Membership
from skitter._model.errors import StateError
from skitter._model.machine import usable_cores
from skitter._net.fetcher import Fetcher
from skitter._store.database import Database, StateUnavailableError

log = logging.getLogger("skitter")

LONGEST_OUTAGE = 600.0
# Requests stop at this share of a lease, so that the last has arrived before another worker can take over.
_USABLE_LEASE = 0.75


class Supervisor:
    def __init__(
        self,
        context: CrawlContext,
        frontier: Frontier,
        rejoin: Callable[[str], Frontier],
        connect: Callable[[], Database],
    ) -> None:
        self.frontier = frontier
        self._context = context
        self._rejoin = rejoin
        self._connect = connect

    @property
    def worker(self) -> str | None:
        return self.frontier.membership.id if self.frontier.membership else None

    async def run(self) -> str | None:
        """Returns why the crawl stopped, or None when there was nothing left to do."""
        max_time = self._context.settings.max_time
        timer = asyncio.get_running_loop().call_later(max_time, self._out_of_time) if max_time else None
        try:
            return await self._run_engines()
        finally:
            if timer:
                timer.cancel()

    async def _run_engines(self) -> str | None:
        while True:
            try:
                if (stopped_by := await self._run_engine()) or self._context.seeds.seal():
                    return stopped_by
            except StateUnavailableError as error:
                log.warning("%s; joining again", error)
                if isinstance(error, StoreProcessError):
                    self._context.store_may_move = False
                if not await self._join_again():
                    return self._context.stop[0] if self._context.stop else None

    def _out_of_time(self) -> None:
        self._context.stop = self._context.stop or ("max_time", 1.0)

    async def _run_engine(self) -> str | None:
        context, frontier, wakeup = self._context, self.frontier, Wakeup()
        if not context.shared:
            wakeup.take_stray_errors()
        # Where parsers keep both of two cores busy, a process for the store would only cost memory.
        has_spare_core = usable_cores() > (1 if context.scan or context.settings.processes == 1 else 2)
        async with AsyncExitStack() as resources:
            leases = resources.enter_context(ThreadPoolExecutor(1, "skitter-lease"))
            store = StoreThread(frontier, wakeup, context.store_may_move and has_spare_core)
            pipeline = assemble(context, resources.enter_context(closing(store)), wakeup, resources)
            if frontier.membership:
                pipeline.fetcher.allow_until(0.0)
                wakeup.after(self._keep_lease(pipeline.fetcher, frontier.membership, leases))
            try:
                return await Engine(context, pipeline, wakeup).run()
            finally:
                # What arrived since the engine's last tick.
                context.stats.received += pipeline.fetcher.take_received()

    async def _keep_lease(
        self, fetcher: Fetcher[Any], membership: Membership, thread: ThreadPoolExecutor
    ) -> None:
        loop, lease = asyncio.get_running_loop(), self._context.settings.lease
        db = await loop.run_in_executor(thread, self._connect)
        try:
            while True:
                asked_at = time.monotonic()
                renewal = loop.run_in_executor(thread, membership.renew, db, self._context.stats.own_pages)
                try:
                    async with asyncio.timeout(lease):
                        await renewal
                except TimeoutError:
                    raise StateUnavailableError("the database did not renew this worker's lease") from None
                fetcher.allow_until(asked_at + lease * _USABLE_LEASE)
                await asyncio.sleep(min(lease / 5, 2.0))
        finally:
            thread.submit(db.close)

    async def _join_again(self) -> bool:
        former = self.worker or ""
        with suppress(StateError), closing(self.frontier.db):
            self.frontier.leave()
        self._context.stats.limit = "the database"
        deadline, cause = time.monotonic() + LONGEST_OUTAGE, ""
        while not self._context.stop:
            await asyncio.sleep(0.5)
            try:
                self.frontier = self._rejoin(former)
                return True
            except StateUnavailableError as error:
                if str(error) != cause:
                    log.warning("%s; waiting for it", cause := str(error))
                if time.monotonic() > deadline:
                    raise StateError(
                        str(error), "run the same command once it is back; nothing is lost"
                    ) from None
        return False

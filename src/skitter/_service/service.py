"""The service without a protocol: `skitter serve` and `skitter mcp` are both built on this."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager
from typing import Any
from uuid import uuid4

from skitter._engine.secret_box import SecretBox
from skitter._engine.shared import SharedEngine
from skitter._engine.stats import Stats
from skitter._io.inputs.credentials import gather_secrets
from skitter._net.client import Client
from skitter._service import scraping
from skitter._service.data_folder import DataFolder, new_files_name
from skitter._service.errors import ApiError
from skitter._service.jobs.index import JobIndex
from skitter._service.jobs.jobs import Jobs
from skitter._service.jobs.reading import JobReader
from skitter._service.jobs.runner import Runner
from skitter._service.jobs.webhooks import Webhooks
from skitter._service.limits import Limits
from skitter._service.totals import Totals
from skitter._settings.settings import Settings, given

# These are the process's own, and reach no job or parser.
_NOT_FOR_JOBS = ("listen", "data", "api_key", "webhook_secret", "config")


class Service:
    """Made by `open_service`, and used on that event loop. Every refusal is an `ApiError`.

    `jobs` starts and steers jobs, and `reading` gives what they have fetched. A `base_url` is where the caller
    reaches the service, for links to screenshots.
    """

    def __init__(
        self,
        engine: SharedEngine,
        folder: DataFolder,
        jobs: Jobs,
        reading: JobReader,
        totals: Totals,
        limits: Limits,
    ) -> None:
        self.engine = engine
        self.folder = folder
        self.jobs = jobs
        self.reading = reading
        self.totals = totals
        self.limits = limits
        # Scrapes and maps that are under way.
        self.scrapes = 0

    async def scrape(self, body: Mapping[str, Any], base_url: str = "") -> bytes:
        """The document, in JSON. It may be cancelled."""
        with self._scraping() as stats:
            workspace = self.folder.workspace(str(uuid4()), new_files_name(is_scrape=True), base_url)
            return await scraping.scrape(body, self.engine, workspace, stats)

    async def map(self, body: Mapping[str, Any]) -> scraping.MapResult:
        """It may be cancelled."""
        with self._scraping() as stats:
            return await scraping.map_site(body, self.engine, stats)

    @contextmanager
    def _scraping(self) -> Iterator[Stats]:
        if self.scrapes >= self.limits.scrapes:
            raise ApiError(429, f"{self.scrapes:,} scrapes are under way, which is the limit; try again soon")
        self.scrapes += 1
        try:
            with self.totals.including(Stats()) as stats:
                yield stats
        finally:
            self.scrapes -= 1


@asynccontextmanager
async def open_service(settings: Settings, limits: Limits | None = None) -> AsyncIterator[Service]:
    """Goes on with the stored jobs. At its end it stops them, so that the next one can."""
    limits = limits or Limits()
    bounds = Settings(**{name: value for name, value in given(settings).items() if name not in _NOT_FOR_JOBS})
    secrets = gather_secrets(bounds)
    # A bad --cacert must stop the start, and not fail every job.
    Client(bounds, secrets).close()
    async with AsyncExitStack() as resources:
        folder = resources.enter_context(closing(DataFolder(settings.data)))
        index = JobIndex(folder.index, SecretBox(settings.key_file))
        resources.push_async_callback(index.close)
        engine, totals = SharedEngine(bounds, secrets), Totals()
        resources.push_async_callback(engine.close)
        engine.parsers.warm_up()
        webhooks = Webhooks(index, folder, engine.settings, settings.webhook_secret, limits.webhook_retries)
        resources.push_async_callback(webhooks.close)
        runner = Runner(engine, folder, index, webhooks, totals, limits.running_jobs)
        resources.push_async_callback(runner.close)
        jobs = Jobs(engine, folder, index, runner, webhooks, limits)
        reading = resources.enter_context(closing(JobReader(jobs, folder, limits)))
        await webhooks.start()
        for job in await index.open_jobs():
            runner.admit(job)
        resources.callback(asyncio.create_task(jobs.keep_expiring()).cancel)
        yield Service(engine, folder, jobs, reading, totals, limits)

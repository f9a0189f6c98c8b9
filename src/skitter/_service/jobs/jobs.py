"""Starting, finding, steering and expiring jobs. Each change is stored before its method returns."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from hashlib import sha256
from typing import Any, NamedTuple
from uuid import uuid4
from weakref import WeakValueDictionary

from skitter._engine.shared import SharedEngine
from skitter._extract.page import timestamp
from skitter._model.text import redact
from skitter._model.urls import host_of, origin_of, seed_url
from skitter._service.data_folder import DataFolder, new_files_name
from skitter._service.errors import ApiError
from skitter._service.failures import as_api_error
from skitter._service.guard import private_address, private_origins, refuse_private
from skitter._service.jobs.index import JobIndex
from skitter._service.jobs.records import Job, JobRequest, Kind, Status, Webhook
from skitter._service.jobs.requests import differs, refuse_other_pages, shown_options, webhook_of, work_for
from skitter._service.jobs.runner import Runner
from skitter._service.jobs.webhooks import Webhooks, events_for
from skitter._service.limits import Limits
from skitter._service.work import Work, Workspace

log = logging.getLogger("skitter")

_EXPIRE_EVERY = 600.0
_PAUSE_WORTH_TELLING = 10.0


class Started(NamedTuple):
    job: Job
    invalid: list[str]


class Jobs:
    def __init__(
        self,
        engine: SharedEngine,
        folder: DataFolder,
        index: JobIndex,
        runner: Runner,
        webhooks: Webhooks,
        limits: Limits,
    ) -> None:
        self.runner = runner
        self._engine = engine
        self._folder = folder
        self._index = index
        self._webhooks = webhooks
        self._limits = limits
        self._starting = 0
        self._locks = WeakValueDictionary[str, asyncio.Lock]()

    async def start(
        self,
        kind: Kind,
        body: Mapping[str, Any],
        base_url: str = "",
        idempotency_key: str | None = None,
        is_outdated: Callable[[Job], bool] | None = None,
    ) -> Started:
        """`body` holds the protocol's fields. A key that was used before gives that job, unless it `is_outdated`."""
        if kind is Kind.BATCH and body.get("appendToId") not in (None, ""):
            return await self._append(body)
        if not idempotency_key:
            return await self._create(kind, body, base_url, None)
        key = sha256(f"{kind} {idempotency_key}".encode()).hexdigest()
        async with self._lock(key):
            if (first := await self._index.job_with_key(key)) and not await self._expire(first.id):
                if not (is_outdated and is_outdated(first)):
                    return Started(first, (await self._index.request(first.id)).invalid)
                await self._index.release_key(key)
            return await self._create(kind, body, base_url, key)

    async def get(self, job_id: str) -> Job:
        job = self.runner.open.get(job_id) or await self._index.job(job_id)
        if job is None or self.expires_at(job) < time.time():
            raise ApiError(404, "there is no such job; one is deleted a day after its end")
        return self.runner.open.get(job_id, job)

    async def newest(self, before: int | None = None, limit: int = 50) -> tuple[list[Job], int | None]:
        """Also returns the `before` that gives the next ones, if there are more."""
        rows = await self._index.newest(before, limit + 1, time.time() - self._limits.job_lifetime)
        jobs = [self.runner.open.get(job.id, job) for _, job in rows[:limit]]
        return jobs, rows[limit - 1][0] if len(rows) > limit else None

    def expires_at(self, job: Job) -> float:
        return (job.ended_at or time.time()) + self._limits.job_lifetime

    def warning(self, job: Job) -> str | None:
        notes = [job.warning, job.narrowed]
        if job.is_open and (pause := self._engine.turns.pause_left(job.host)) > _PAUSE_WORTH_TELLING:
            notes.append(f"the job waits: {job.host} has asked for a pause, which lasts {pause:,.0f} s more")
        return "; ".join(filter(None, notes)) or None

    def described(self, job: Job) -> dict[str, Any]:
        """Its state and counts, from memory."""
        stats = self.runner.stats(job.id)
        documents, queued, failed = (
            (stats.pages, stats.queued, stats.failed) if stats else (job.documents, job.queued, job.failed)
        )
        activity = "paused" if job.is_paused else "running" if self.runner.is_running(job.id) else "waiting"
        return {
            "id": job.id,
            "kind": job.kind,
            "url": job.url,
            "status": job.status,
            "state": activity if job.is_open else job.status,
            "refreshing": job.is_open and job.is_refresh,
            "completed": documents,
            "total": job.total(documents, queued),
            "queued": queued,
            "failed": failed,
            "createdAt": timestamp(job.created_at),
            "endedAt": job.ended_at and timestamp(job.ended_at),
            "expiresAt": timestamp(self.expires_at(job)),
            "error": job.error,
            "warning": self.warning(job),
        }

    async def cancel(self, job_id: str) -> bool:
        """False if it had ended. Its documents stay."""
        async with self._lock(job_id):
            job = await self.get(job_id)
            await self.runner.halt(job_id, 0.0)
            if was_open := job.is_open:
                await self.runner.end(job, Status.CANCELLED)
            return was_open

    async def pause(self, job_id: str) -> Job:
        async with self._lock(job_id):
            job = await self.get(job_id)
            await self.runner.halt(job_id)
            _refuse_ended(job)
            job.is_paused = True
            await self._index.save(job)
            return job

    async def resume(self, job_id: str) -> Job:
        async with self._lock(job_id):
            job = await self.get(job_id)
            _refuse_ended(job)
            if job.is_paused:
                job.is_paused = False
                await self._index.save(job)
                self.runner.admit(job)
            return job

    async def add(self, job_id: str, urls: Any) -> Job:
        """More seeds, also for a job that has ended. If one is bad, none is added."""
        if not (isinstance(urls, list) and urls and all(isinstance(url, str) for url in urls)):
            raise ApiError(400, "urls must be a list of one or more URLs")
        job = await self.get(job_id)
        # The server's rules for a batch's URLs hold for any list of seeds.
        request, _ = await self._checked(
            Kind.BATCH, {"urls": urls, "ignoreInvalidURLs": False}, self._workspace(job)
        )
        return await self._add(job_id, request.body["urls"])

    async def refresh(self, job_id: str) -> Job:
        """Visits an ended job's pages again. It is `scraping` meanwhile."""
        async with self._lock(job_id):
            job = await self.get(job_id)
            if job.is_open:
                raise ApiError(409, "the job has not ended; refresh it once it has")
            if job.status is Status.CANCELLED or not job.has_state:
                raise ApiError(409, f"the job is {job.status}, and cannot be refreshed; start a new one")
            self._refuse_another()
            await self.runner.halt(job_id)
            await self._reopen(job, is_refresh=True)
            return job

    async def keep_expiring(self) -> None:
        while True:
            try:
                await self._delete_old()
            except Exception as error:
                log.warning("old files are not deleted: %s", as_api_error(error))
            await asyncio.sleep(min(_EXPIRE_EVERY, self._limits.job_lifetime))

    async def _delete_old(self) -> None:
        for job_id in await self._index.ended_before(time.time() - self._limits.job_lifetime):
            try:
                await self._expire(job_id)
            except OSError as error:
                log.warning("cannot delete %s: %s", error.filename, error.strerror)
        await asyncio.to_thread(self._folder.delete_old_files, time.time(), self._limits)

    async def _expire(self, job_id: str) -> bool:
        """Whether the job is gone."""
        async with self._lock(job_id):
            job = await self._index.job(job_id)
            if job and self.expires_at(job) < time.time():
                # The files go first, so that a crash leaves none without its job.
                await asyncio.to_thread(self._folder.delete_job, job.id, job.files_name)
                await self._index.delete(job.id)
                return True
            return job is None

    async def _create(self, kind: Kind, body: Mapping[str, Any], base_url: str, key: str | None) -> Started:
        self._refuse_another()
        self._starting += 1
        try:
            job_id, files_name, webhook = str(uuid4()), new_files_name(), webhook_of(body)
            checks = [refuse_private(webhook.url, self._engine, self._webhooks.resolver)] if webhook else []
            workspace = self._folder.workspace(job_id, files_name, base_url)
            (request, work), _ = await asyncio.gather(
                self._checked(kind, body, workspace), asyncio.gather(*checks)
            )
            job = Job(
                id=job_id,
                kind=kind,
                url=redact(seed_url(work.seeds[0], keep_routes=True))[:2048],
                host=host_of(seed_url(work.seeds[0])),
                narrowed=work.narrowed,
                options=shown_options(body),
                created_at=time.time(),
                base_url=base_url,
                files_name=files_name,
                seeds=len(set(work.seeds)),
                page_limit=work.settings.max_pages,
                events=webhook.events if webhook else (),
            )
            await asyncio.shield(self._store(job, request, webhook, key))
            return Started(job, request.invalid)
        finally:
            self._starting -= 1

    async def _store(self, job: Job, request: JobRequest, webhook: Webhook | None, key: str | None) -> None:
        request.body.pop("webhook", None)
        await self._index.create(job, request, webhook, key, events_for(job, "started"))
        log.info("job %s accepted: %s of %s", job.id, job.kind, job.url)
        self.runner.admit(job)
        self._webhooks.wake(job)

    async def _checked(
        self, kind: Kind, body: Mapping[str, Any], workspace: Workspace
    ) -> tuple[JobRequest, Work]:
        """A batch comes back without its invalid and private URLs."""
        self._refuse_many(body.get("urls") if kind is Kind.BATCH else None)
        request = JobRequest(dict(body))
        work = await asyncio.to_thread(work_for, kind, request, self._engine.settings, workspace)
        # A batch's seeds are as they were typed.
        origins = await asyncio.to_thread(
            lambda: {seed: f"{origin_of(seed_url(seed))}/" for seed in work.seeds}
        )
        private = await private_origins(origins.values(), self._engine)
        seeds = [seed for seed, origin in origins.items() if origin not in private]
        is_strict = body.get("ignoreInvalidURLs") is False
        if private and (is_strict or not seeds):
            raise private_address(min(private))
        if not seeds or (is_strict and work.invalid):
            which = "some of the urls are not valid" if seeds else "none of the urls is valid"
            raise ApiError(400, f"{which}, or allowed by the server", details={"invalidURLs": work.invalid})
        if kind is Kind.BATCH:
            request.body["urls"] = seeds
            request.invalid = [*work.invalid, *(seed for seed in origins if origins[seed] in private)]
        return request, work._replace(seeds=seeds)

    async def _append(self, body: Mapping[str, Any]) -> Started:
        if not isinstance(body["appendToId"], str):
            raise ApiError(400, "appendToId must be the id of a batch")
        job = await self.get(body["appendToId"])
        if job.kind is not Kind.BATCH:
            raise ApiError(400, "appendToId names a crawl, not a batch; add to it at /skitter/jobs/ID/seeds")
        request, _ = await self._checked(job.kind, body, self._workspace(job))
        refuse_other_pages((await self._index.request(job.id)).body, body)
        if (webhook := webhook_of(body)) and webhook != await self._index.webhook(job.id):
            raise differs("webhook")
        return Started(await self._add(job.id, request.body["urls"]), request.invalid)

    async def _add(self, job_id: str, urls: list[str]) -> Job:
        async with self._lock(job_id):
            job = await self.get(job_id)
            if job.status is Status.CANCELLED or (job.is_open and job.is_refresh):
                raise ApiError(
                    409, f"the job is {'being refreshed' if job.is_open else job.status}, and takes no URLs"
                )
            if not job.is_open:
                self._refuse_another()
            request = await self._index.request(job_id)
            request.added = list(dict.fromkeys([*request.added, *urls]))
            work = await asyncio.to_thread(
                work_for, job.kind, request, self._engine.settings, self._workspace(job)
            )
            if len(work.seeds) > self._limits.urls_in_job:
                raise ApiError(400, f"a job takes at most {self._limits.urls_in_job:,} URLs; start another")
            if (limit := work.settings.max_pages) and self.described(job)["completed"] >= limit:
                raise ApiError(409, f"the job has reached its limit of {limit:,} pages; start another")
            job.seeds = len(set(work.seeds))
            await self._index.save(job, request=request)
            if not await self.runner.hand_over(job_id, urls) and not job.is_open:
                await self._reopen(job, is_refresh=False)
            return job

    async def _reopen(self, job: Job, is_refresh: bool) -> None:
        job.status, job.is_refresh, job.seconds_run = Status.SCRAPING, is_refresh, 0.0
        job.refreshes += is_refresh
        job.ended_at = job.error = job.warning = None
        await self._index.save(job)
        self.runner.admit(job)

    def _workspace(self, job: Job) -> Workspace:
        return self._folder.workspace(job.id, job.files_name, job.base_url)

    def _refuse_another(self) -> None:
        if len(self.runner.open) + self._starting >= (most := self._limits.open_jobs):
            raise ApiError(
                429, f"{most:,} jobs are open, which is the limit; wait for one to end, or cancel one"
            )

    def _refuse_many(self, urls: Any) -> None:
        if isinstance(urls, list) and len(urls) > (most := self._limits.urls_in_request):
            raise ApiError(
                400,
                f"urls has {len(urls):,} entries, and the limit is {most:,}; send the rest with appendToId",
            )

    def _lock(self, name: str) -> asyncio.Lock:
        return self._locks.setdefault(name, asyncio.Lock())


def _refuse_ended(job: Job) -> None:
    if not job.is_open:
        raise ApiError(409, f"the job has ended: it is {job.status}")

"""Crawls for a caller that can wait only so long, and may repeat itself."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

from skitter._model.urls import seed_url
from skitter._service.jobs.reading import Indexing
from skitter._service.jobs.records import Job, Kind, Status
from skitter._service.service import Service

_TICK = 0.1
_REPORT_EVERY = 0.5
_ROWS = 1000
_SEARCHES_AT_ONCE = 4


class Found(NamedTuple):
    hits: list[tuple[Job, Mapping[str, Any]]]
    searched: list[Job]


async def start(service: Service, body: Mapping[str, Any], is_fresh: bool) -> Job:
    """The same request gives the same job, unless that came to nothing or is no longer wanted."""

    def is_outdated(job: Job) -> bool:
        return not job.is_open and (is_fresh or job.status is not Status.COMPLETED)

    key = json.dumps({**body, "url": seed_url(body["url"])}, sort_keys=True)
    return (await service.jobs.start(Kind.CRAWL, body, idempotency_key=key, is_outdated=is_outdated)).job


async def wait_for(
    service: Service, job_id: str, seconds: float, report: Callable[[int, int], Awaitable[None]]
) -> Job:
    """Until its end, or for `seconds`. `report` gets the pages stored, which only ever rise, and their total."""
    deadline, reported, due = time.monotonic() + seconds, -1, 0.0
    while True:
        job, now = await service.jobs.get(job_id), time.monotonic()
        counts, is_last = service.jobs.described(job), not job.is_open or now >= deadline
        if counts["completed"] > reported and (now >= due or is_last):
            reported, due = counts["completed"], now + _REPORT_EVERY
            await report(reported, counts["total"])
        if is_last:
            return job
        await asyncio.sleep(_TICK)


async def pages_of(service: Service, job_id: str) -> list[dict[str, Any]]:
    pages, has_more = list[dict[str, Any]](), True
    while has_more:
        rows, has_more = await service.reading.pages(job_id, pages[-1]["seq"] if pages else 0, _ROWS)
        pages += rows
    return pages


async def all_crawls(service: Service) -> list[Job]:
    """Those that have pages, or may get some; newest first."""
    jobs, before = await service.jobs.newest(None, _ROWS)
    while before:
        older, before = await service.jobs.newest(before, _ROWS)
        jobs += older
    return [job for job in jobs if job.is_open or job.documents]


async def search(service: Service, jobs: Sequence[Job], query: str, limit: int, seconds: float) -> Found:
    """Over those of `jobs` that answer within `seconds`. Of a URL that several find, the first job's hit is kept."""
    deadline, turns = time.monotonic() + seconds, asyncio.Semaphore(_SEARCHES_AT_ONCE)

    async def hits_of(job: Job) -> list[dict[str, Any]] | Indexing:
        async with turns:
            left = deadline - time.monotonic()
            return await service.reading.search(job.id, query, limit, left) if left > 0 else Indexing()

    best: dict[str, tuple[Job, Mapping[str, Any]]] = {}
    searched = []
    for job, hits in zip(jobs, await asyncio.gather(*map(hits_of, jobs)), strict=True):
        if not isinstance(hits, Indexing):
            searched.append(job)
            for hit in hits:
                best.setdefault(hit["url"], (job, hit))
    return Found(sorted(best.values(), key=lambda pair: -pair[1]["score"])[:limit], searched)

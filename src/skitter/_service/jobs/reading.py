"""What jobs have fetched, read off the event loop."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from skitter._api.stored import Stored
from skitter._extract.page import timestamp
from skitter._job.live_search import shown
from skitter._model.errors import UsageError
from skitter._service.data_folder import DataFolder
from skitter._service.errors import ApiError
from skitter._service.failures import as_api_error
from skitter._service.jobs import results
from skitter._service.jobs.jobs import Jobs
from skitter._service.jobs.records import Status
from skitter._service.jobs.results import Cursor
from skitter._service.limits import Limits

T = TypeVar("T")

_START = Cursor()
_TICK = 0.1
# For what a reply holds besides its documents.
_ENVELOPE = 10_000
# Seconds for which hits wait for a caller that was told to ask again.
_HITS_KEPT = 5.0


class Progress(NamedTuple):
    """A job's status, and some of its documents."""

    status: Status
    # `total`, `completed` and the other fields of the protocol's reply.
    fields: dict[str, Any]
    # Each in JSON.
    documents: list[bytes]
    # None once the job has ended and these were its last.
    next: Cursor | None
    has_more: bool


class Indexing(NamedTuple):
    """The pages that the search index holds so far."""

    done: int = 0
    total: int = 0


class _Search:
    hits: asyncio.Future[list[dict[str, Any]]]
    indexing = Indexing()


class JobReader:
    def __init__(self, jobs: Jobs, folder: DataFolder, limits: Limits) -> None:
        self._jobs = jobs
        self._folder = folder
        self._limits = limits
        # Apart, so that no long export holds up a poll.
        self._quick = ThreadPoolExecutor(4, "skitter-read")
        self._slow = ThreadPoolExecutor(4, "skitter-scan")
        self._searchers = ThreadPoolExecutor(4, "skitter-search")
        self._exporters = ThreadPoolExecutor(2, "skitter-export")
        self._searches: dict[tuple[str, str, int], _Search] = {}
        self._exports = 0
        self._is_closed = False

    def close(self) -> None:
        self._is_closed = True
        for threads in (self._quick, self._slow, self._searchers, self._exporters):
            threads.shutdown(wait=False, cancel_futures=True)

    async def progress(self, job_id: str, cursor: Cursor = _START, most_bytes: int | None = None) -> Progress:
        """The documents from `cursor` on, up to `most_bytes` but at least one."""
        job = await self._jobs.get(job_id)
        # Noted before the documents are read, so that `completed` is never said of only some of them.
        status, notes = job.status, {"error": job.error, "warning": self._jobs.warning(job)}
        found = results.Documents([], cursor)
        if job.has_state:
            size = most_bytes or self._limits.reply_bytes - _ENVELOPE
            found = await _call(self._quick, results.documents, self._folder.state(job_id), cursor, size)
        fields = {
            "total": job.total(found.pages, found.queued),
            "completed": found.pages,
            "creditsUsed": found.pages,
            "expiresAt": timestamp(self._jobs.expires_at(job)),
        } | {name: note for name, note in notes.items() if note}
        goes_on = found.has_more or status is Status.SCRAPING
        return Progress(status, fields, found.data, found.next if goes_on else None, found.has_more)

    def version(self, job_id: str) -> object:
        """It differs once `progress` may give something new."""
        job, stats = self._jobs.runner.open.get(job_id), self._jobs.runner.stats(job_id)
        return job and (job.status, job.documents, stats and (stats.items, stats.own_pages))

    async def news(self, job_id: str, version: object) -> None:
        """Waits until the job has ended, or is no longer at this `version`."""
        await asyncio.sleep(_TICK)
        while version and self.version(job_id) == version:
            await asyncio.sleep(_TICK)

    async def errors(self, job_id: str) -> dict[str, Any]:
        """`errors` and `robotsBlocked`."""
        job = await self._jobs.get(job_id)
        if not job.has_state:
            return {"errors": [], "robotsBlocked": []}
        return await _call(self._slow, results.errors, self._folder.state(job_id), not job.is_open)

    async def pages(self, job_id: str, after: int = 0, limit: int = 100) -> tuple[list[dict[str, Any]], bool]:
        """Those after a `seq`, without their content; and whether there are more."""
        state = await self._state(job_id)
        rows = await _call(self._quick, results.pages, state, after, limit + 1) if state else []
        return rows[:limit], len(rows) > limit

    async def page(self, job_id: str, url: str) -> dict[str, Any]:
        """With its `markdown`, whatever formats the job asked for."""
        state = await self._state(job_id)
        page = await _call(self._slow, results.page, state, url) if state else None
        if page is None:
            raise ApiError(404, "the job has no page at this URL; explain says why")
        return page

    async def changes(
        self, job_id: str, after: int = 0, limit: int = 100
    ) -> tuple[list[dict[str, Any]], bool]:
        """What refreshes have found after a `seq`; and whether there is more."""
        if not (state := await self._state(job_id)):
            return [], False
        return await _call(self._slow, results.changes, state, after, limit, self._limits.reply_bytes // 2)

    async def explain(self, job_id: str, url: str) -> dict[str, Any]:
        def explain(state: Path) -> dict[str, Any]:
            with Stored(state, "default") as stored:
                return asdict(stored.explain(url))

        return await _call(self._slow, explain, await self._begun(job_id))

    async def search(
        self, job_id: str, query: str, limit: int = 20, patience: float | None = None
    ) -> list[dict[str, Any]] | Indexing:
        """The best pages. If they take longer than `patience`, it goes on, and the caller asks again."""
        if not (state := await self._state(job_id)):
            return []
        key = job_id, query, limit
        search = self._searches.get(key) or self._start_search(key, state)
        if not (await asyncio.wait([search.hits], timeout=patience))[0]:
            return search.indexing
        self._forget(key, search)
        return search.hits.result()

    async def export(self, job_id: str, kind: str, format: str, **options: Any) -> tuple[IO[bytes], str]:
        """An open file, which the caller closes, and its name. `options` are those of `Stored.export`."""
        state = await self._begun(job_id)
        if self._exports >= self._limits.exports:
            raise ApiError(429, f"{self._exports} exports are under way, which is the limit; try again soon")
        self._exports += 1
        try:
            return await _call(
                self._exporters, results.export, state, self._folder.exports, kind, format, options
            )
        finally:
            self._exports -= 1

    def _start_search(self, key: tuple[str, str, int], state: Path) -> _Search:
        if len(self._searches) >= self._limits.searches:
            raise ApiError(
                429, f"{len(self._searches)} searches are under way, which is the limit; try again soon"
            )
        search = self._searches[key] = _Search()

        def note(done: int, total: int) -> None:
            if self._is_closed:
                raise CancelledError
            search.indexing = Indexing(done, total)

        def run() -> list[dict[str, Any]]:
            with Stored(state, "default") as stored:
                hits = stored.search(key[1], limit=key[2], progress=note)
            # A URL stays as it is in `pages`, so that its page can be asked for.
            return [shown(hit) | {"url": hit["url"]} for hit in hits]

        def forget_soon(hits: asyncio.Future[Any]) -> None:
            # Taken, or asyncio would report an error that nobody came for.
            if not hits.cancelled():
                hits.exception()
            hits.get_loop().call_later(_HITS_KEPT, self._forget, key, search)

        search.hits = asyncio.create_task(_call(self._searchers, run))
        search.hits.add_done_callback(forget_soon)
        return search

    def _forget(self, key: tuple[str, str, int], search: _Search) -> None:
        if self._searches.get(key) is search:
            del self._searches[key]

    async def _state(self, job_id: str) -> Path | None:
        return self._folder.state(job_id) if (await self._jobs.get(job_id)).has_state else None

    async def _begun(self, job_id: str) -> Path:
        if not (state := await self._state(job_id)):
            raise ApiError(409, "the job has not begun to run, and so has nothing stored")
        return state


async def _call(threads: ThreadPoolExecutor, function: Callable[..., T], *arguments: Any) -> T:
    try:
        return await asyncio.wrap_future(threads.submit(function, *arguments))
    except UsageError as error:
        raise as_api_error(error) from None

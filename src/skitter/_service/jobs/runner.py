"""Running the open jobs, a few at a time. Only a job that runs holds threads and files."""

from __future__ import annotations

import asyncio
import logging
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

from skitter._engine.shared import SharedEngine
from skitter._engine.stats import Stats
from skitter._job.opening import Mode
from skitter._job.run import STOP_GRACE, Run
from skitter._job.summary import Summary
from skitter._service.data_folder import DataFolder
from skitter._service.failures import as_api_error
from skitter._service.jobs import results
from skitter._service.jobs.index import JobIndex
from skitter._service.jobs.records import Job, JobRequest, Kind, Status
from skitter._service.jobs.requests import work_for
from skitter._service.jobs.rotation import Waiting, next_turn
from skitter._service.jobs.webhooks import Webhooks, events_for
from skitter._service.totals import Totals
from skitter._settings.settings import Settings, layered

log = logging.getLogger("skitter")

# For the requests in flight of a job that gives way. The next job does not wait for them.
_GRACE_TO_GIVE_WAY = 60.0
_TICK = 0.25


class _Turn:
    """One run of a job, from before its state is opened."""

    task: asyncio.Task[None]

    def __init__(self, job: Job) -> None:
        self.job = job
        self.started_at = time.monotonic()
        self.run: Run | None = None
        self.has_opened = asyncio.Event()
        self.grace: float | None = None
        # Whether the job is not to wait for another turn.
        self.is_halted = False

    def stop(self, grace: float) -> None:
        self.grace = grace if self.grace is None else min(grace, self.grace)
        if self.run:
            self.run.stop(self.grace)


class Runner:
    def __init__(
        self,
        engine: SharedEngine,
        folder: DataFolder,
        index: JobIndex,
        webhooks: Webhooks,
        totals: Totals,
        most: int,
    ) -> None:
        # Every job that has not ended, paused ones too.
        self.open: dict[str, Job] = {}
        self._engine = engine
        self._folder = folder
        self._index = index
        self._webhooks = webhooks
        self._totals = totals
        self._most = most
        self._waiting: dict[str, Waiting] = {}
        self._turns: dict[str, _Turn] = {}
        self._threads = ThreadPoolExecutor(2 * most, "skitter-job")
        self._timer: asyncio.TimerHandle | None = None
        self._is_closed = False

    @property
    def running(self) -> int:
        return len(self._turns)

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def is_running(self, job_id: str) -> bool:
        return job_id in self._turns

    def stats(self, job_id: str) -> Stats | None:
        turn = self._turns.get(job_id)
        return turn.run.stats if turn and turn.run else None

    def admit(self, job: Job) -> None:
        """Takes an open job that is stored. It runs when there is room, unless it is paused."""
        self.open[job.id] = job
        if not job.is_paused and job.id not in self._turns:
            self._waiting.setdefault(job.id, Waiting(time.monotonic(), has_run=False))
            self._schedule()

    async def hand_over(self, job_id: str, seeds: list[str]) -> bool:
        """Gives stored seeds to the job's run. False if it has none that takes them."""
        while turn := self._turns.get(job_id):
            await turn.has_opened.wait()
            if turn.run is not None and await asyncio.to_thread(turn.run.add, seeds):
                return True
            await asyncio.shield(turn.task)
        return False

    async def halt(self, job_id: str, grace: float = STOP_GRACE) -> None:
        """Afterwards the job neither runs nor waits. It may have ended meanwhile."""
        self._waiting.pop(job_id, None)
        if turn := self._turns.get(job_id):
            turn.is_halted = True
            turn.stop(grace)
            await asyncio.shield(turn.task)

    async def end(self, job: Job, status: Status, error: str | None = None) -> None:
        await self._announce(job)
        job.status, job.error, job.ended_at, job.is_paused = status, error, time.time(), False
        try:
            await self._index.save(
                job, events_for(job, "completed" if status is Status.COMPLETED else "failed")
            )
        finally:
            self.open.pop(job.id, None)
        self._webhooks.wake(job)
        log.info("job %s %s: %s", job.id, status, error or f"{job.documents:,} documents")

    async def close(self, grace: float = STOP_GRACE) -> None:
        self._is_closed = True
        await asyncio.gather(*(self.halt(job_id, grace) for job_id in self._turns))
        self._threads.shutdown(wait=False)

    def _schedule(self) -> None:
        if self._timer:
            self._timer.cancel()
        # Those that have been told to stop make up the other half.
        while self._waiting and len(self._turns) < 2 * self._most and not self._is_closed:
            started_at = {each: turn.started_at for each, turn in self._turns.items() if turn.grace is None}
            if not (chosen := next_turn(self._waiting, started_at, self._most, time.monotonic())):
                self._timer = self._engine.loop.call_later(_TICK, self._schedule)
                return
            job_id, giving_way = chosen
            if giving_way:
                self._turns[giving_way].stop(_GRACE_TO_GIVE_WAY)
            del self._waiting[job_id]
            turn = self._turns[job_id] = _Turn(self.open[job_id])
            turn.task = asyncio.create_task(self._take(turn))

    async def _take(self, turn: _Turn) -> None:
        job = turn.job
        try:
            summary = await self._run(turn)
            if summary.stopped_by == "stop":
                await self._announce(job)
                await self._index.save(job)
            else:
                job.warning = _warning(job, summary)
                problem = (
                    None if job.documents else f"no page was fetched: {summary.problem or 'see its errors'}"
                )
                await self.end(job, Status.FAILED if problem else Status.COMPLETED, problem)
        except Exception as error:
            await self._fail(job, str(as_api_error(error)))
        finally:
            turn.has_opened.set()
            del self._turns[job.id]
            if job.is_open and not turn.is_halted:
                self._waiting[job.id] = Waiting(time.monotonic(), has_run=True)
            self._schedule()

    async def _fail(self, job: Job, message: str) -> None:
        try:
            await self.end(job, Status.FAILED, message)
        except Exception as error:
            # As on a full disk. The job is still stored as open, and so goes on after a restart.
            as_api_error(error)
            job.status, job.error, job.ended_at = Status.FAILED, message, time.time()
            self.open[job.id] = job

    async def _run(self, turn: _Turn) -> Summary:
        job, loop = turn.job, self._engine.loop
        run = await loop.run_in_executor(self._threads, self._open, job, await self._index.request(job.id))
        try:
            if not job.has_state:
                job.has_state = True
                await self._index.save(job)
            turn.run = run
            turn.has_opened.set()
            if turn.grace is not None:
                run.stop(turn.grace)
            with self._totals.including(run.stats):
                run.start()
                ended, announced = loop.run_in_executor(self._threads, run.ended.wait), -1
                while not (await asyncio.wait([ended], timeout=_TICK if "page" in job.events else None))[0]:
                    if run.stats.own_pages != announced:
                        announced = run.stats.own_pages
                        await self._announce(job)
        finally:
            job.seconds_run += time.monotonic() - turn.started_at
            tally = await asyncio.to_thread(self._close, job, run)
            job.documents, job.queued, job.failed = tally
        if run.error:
            raise run.error
        assert run.summary
        return run.summary

    def _open(self, job: Job, request: JobRequest) -> Run:
        state = self._folder.state(job.id)
        if not job.has_state:
            shutil.rmtree(state.parent, ignore_errors=True)
            state.parent.mkdir()
        # A refresh is a new question to changeTracking, which answers one that it knows as it did before.
        workspace = self._folder.workspace(f"{job.id}/{job.refreshes}", job.files_name, job.base_url)
        work = work_for(job.kind, request, self._engine.settings, workspace)
        job.narrowed, job.page_limit = work.narrowed, work.settings.max_pages
        time_left = work.settings.max_time and max(0.001, work.settings.max_time - job.seconds_run)
        settings = layered(work.settings, Settings(state=str(state), max_time=time_left))
        if job.is_refresh:
            return Run(Mode.REFRESH, [], settings, self._engine)
        return Run(Mode.CRAWL, work.seeds, settings, self._engine)

    def _close(self, job: Job, run: Run) -> results.Tally:
        run.close()
        run.end_delivery()
        return results.tally(self._folder.state(job.id))

    async def _announce(self, job: Job) -> None:
        """Queues an event for each new document."""
        if "page" in job.events and job.has_state:
            seqs = await asyncio.to_thread(results.seqs_after, self._folder.state(job.id), job.announced)
            if seqs:
                job.announced = seqs[-1]
                await self._index.save(job, events_for(job, "page", seqs))
                self._webhooks.wake(job)


def _warning(job: Job, summary: Summary) -> str | None:
    """Why a job ended before its URLs did, unless that is the limit that its caller set."""
    asked = job.options.get("limit") if job.kind is Kind.CRAWL else None
    if not summary.queued or (summary.stopped_by == "max_pages" and asked == job.page_limit):
        return None
    causes = {
        "max_pages": f"it reached the server's limit of {job.page_limit or 0:,} pages",
        "max_time": "it reached the server's --max-time",
    }
    hosts = "; ".join(f"{host.host}: {host.detail}" for host in summary.postponed[:3])
    cause = causes.get(summary.stopped_by or "", hosts)
    return f"the job ended with {summary.queued:,} of its URLs not fetched: {cause}"

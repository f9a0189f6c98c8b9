"""`crawl`, `refresh` and `check`: a crawl to iterate over, or to run."""

from __future__ import annotations

import logging
import operator
import threading
from collections.abc import AsyncIterator, Callable, Generator, Iterable, Iterator, Sized
from contextlib import closing
from dataclasses import dataclass
from time import monotonic
from typing import Any

from skitter._api.configure import configure
from skitter._api.iteration import AsyncResults, results
from skitter._job.opening import Mode
from skitter._job.run import Run
from skitter._job.seeds import checked_seed
from skitter._job.summary import Summary
from skitter._model.errors import UsageError
from skitter._model.urls import seed_url
from skitter._settings.settings import Settings

log = logging.getLogger("skitter")

_PROGRESS_EVERY = 0.25


@dataclass(frozen=True, slots=True)
class Progress:
    """A running crawl at one moment. `limit` says in words what sets its pace."""

    elapsed: float
    pages: int
    items: int
    queued: int
    failed: int
    skipped: int
    requests: int
    received: int
    hosts: int
    limit: str | None


class Crawl:
    """Nothing happens until it is iterated, with `for` or `async for`, or run.

    It yields a `Page` for each page or change, and a dict for each item or broken link.
    """

    def __init__(self, mode: Mode, seeds: Iterable[str] | str, settings: Settings, after: int) -> None:
        self.summary: Summary | None = None
        self._mode = mode
        self._seeds = [seeds] if isinstance(seeds, str) else seeds
        self._settings = settings
        self._after = after
        self._run: Run | None = None
        self._stopped = self._is_paused = False
        # What `add` was given and may not be stored yet, and whether some of it came after the run had ended.
        self._added: list[str] = []
        self._is_late = False
        self._adding = threading.RLock()
        # The command puts this off until it has said all that it has to say.
        self._at_end: Callable[[Callable[[], None]], object] = operator.call
        if isinstance(self._seeds, set | frozenset):
            self._seeds = sorted(self._seeds)
        if not isinstance(self._seeds, Iterable) or isinstance(self._seeds, bytes):
            raise UsageError(f"seeds must be a URL or several, not {type(seeds).__name__}")
        if isinstance(seeds, str):
            seed_url(seeds)
        # An empty list must not take up whichever crawl lies in the current folder.
        is_empty = isinstance(self._seeds, Sized) and not len(self._seeds)
        if is_empty and mode is not Mode.REFRESH and not (settings.state or settings.input):
            raise UsageError("there are no seeds", "give a URL, or state= to continue a crawl")
        if not isinstance(after, int) or after < 0:
            raise UsageError("after must be the seq of a page, or 0")

    def run(self, progress: Callable[[Progress], object] | None = None) -> Summary:
        """Crawl to the end, writing the outputs. `progress` is called a few times a second."""
        if progress is not None and not callable(progress):
            raise UsageError(f"progress must be a function, not {type(progress).__name__}")
        started = monotonic()
        with closing(self._runs()) as runs:
            for run in runs:
                run.start()
                while not run.ended.wait(_PROGRESS_EVERY):
                    if progress:
                        progress(_progress(run, monotonic() - started))
        if run.error:
            raise run.error
        assert run.summary is not None
        return run.summary

    def stop(self) -> None:
        """Ask the crawl to commit what it has and end. Safe from any thread or a signal handler."""
        self._stopped = True
        if self._run:
            self._run.stop()

    def pause(self) -> None:
        """Start no more requests until `resume`. Pages under way are finished. Safe from any thread."""
        self._set_paused(True)

    def resume(self) -> None:
        self._set_paused(False)

    def add(self, urls: Iterable[str] | str) -> None:
        """Give the crawl more seeds, from any thread or from the loop over it. If one is bad, none is added.

        A crawl that is not running takes them when it next runs.
        """
        if not isinstance(urls, Iterable) or isinstance(urls, bytes):
            raise UsageError(f"seeds must be a URL or several, not {type(urls).__name__}")
        seeds = [urls] if isinstance(urls, str) else list(urls)
        for seed in seeds:
            checked_seed(seed)
        with self._adding:
            if (run := self._run) and seeds:
                if not (self._is_late or run.has_unstored_seeds):
                    self._added = []
                if not run.add(seeds):
                    if not run.can_go_on:
                        raise UsageError("the crawl has ended", "run it again with these seeds and its state")
                    self._is_late = True
            self._added += seeds

    def _set_paused(self, is_paused: bool) -> None:
        with self._adding:
            self._is_paused = is_paused
            if self._run:
                self._run.pause(is_paused)

    def __iter__(self) -> Iterator[Any]:
        return (result for result in self._results(blocking=True) if result is not None)

    def __aiter__(self) -> AsyncIterator[Any]:
        return AsyncResults(self._results(blocking=False))

    def _results(self, blocking: bool) -> Generator[Any, None, None]:
        after = self._after
        with closing(self._runs()) as runs:
            for run in runs:
                yield from results(run, after, blocking)
                after = run.followers[-1].position
        # Otherwise a loop over a crawl that got nowhere would end without a word.
        if run.summary and run.summary.problem:
            hint = f" ({run.summary.hint})" if run.summary.hint else ""
            log.warning("no page fetched: %s%s", run.summary.problem, hint)

    def _runs(self) -> Generator[Run, None, None]:
        """One, and another each time that seeds were added too late for the last."""
        with self._adding:
            if self._run:
                raise UsageError("this crawl is already running")
            run = self._begin(Run(self._mode, self._seeds, self._settings))
        try:
            while True:
                yield run
                with self._adding:
                    if not (self._is_late and run.summary and not run.summary.stopped_by) or self._stopped:
                        break
                    run = self._begin(run.successor(self._added))
        finally:
            self._close(run)

    def _begin(self, run: Run) -> Run:
        self._run, self._is_late = run, False
        run.pause(self._is_paused)
        run.add(self._added)
        if self._stopped:
            run.stop()
        return run

    def _close(self, run: Run) -> None:
        run.close()
        with self._adding:
            if not (self._is_late or run.has_unstored_seeds):
                self._added = []
            self.summary, self._run, self._stopped = run.summary, None, False
        self._at_end(run.end_delivery)


def _progress(run: Run, elapsed: float) -> Progress:
    m = run.stats
    return Progress(
        elapsed,
        m.pages,
        m.items,
        m.queued,
        m.failed,
        m.skipped,
        sum(m.requests.values()),
        m.received,
        m.hosts,
        m.limit,
    )


def crawl(
    seeds: Iterable[str] | str = (),
    *,
    settings: Settings | None = None,
    after: int | None = 0,
    **options: Any,
) -> Crawl:
    """Start a crawl, or continue the one in `state=`. `options` are settings, and beat `settings`.

    With a state, iteration first yields the stored pages whose `seq` is past `after`.
    """
    return Crawl(Mode.CRAWL, seeds, configure(settings, options), after or 0)


def refresh(state: Any = None, *, settings: Settings | None = None, **options: Any) -> Crawl:
    """Revisit a stored crawl. It yields pages whose `change` is "new", "changed" or "gone".

    With an `item_key`, it yields a dict for each item that differs, with `change`, `key`, `before` and `after`.
    """
    return Crawl(Mode.REFRESH, (), configure(settings, options | ({"state": state} if state else {})), 0)


def check(seeds: Iterable[str] | str = (), *, settings: Settings | None = None, **options: Any) -> Crawl:
    """Crawl and test every link. Once all are tested, it yields a dict for each broken one."""
    return Crawl(Mode.CHECK, seeds, configure(settings, options), 0)

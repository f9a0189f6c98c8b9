"""Seeds from arguments, iterables, files and queues, streamed to the engine in bounded batches."""

from __future__ import annotations

import logging
import os
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

from skitter._model.errors import URLError, UsageError
from skitter._model.records import Seed
from skitter._model.secrets import Secrets
from skitter._model.text import printable, redact
from skitter._model.urls import login_in, origin_of, seed_url

log = logging.getLogger("skitter")

BATCH = 5000
_MOST_REPORTS = 100
_ARGUMENTS = "the arguments"
_SERVICE = re.compile(r"[a-zA-Z][\w+]*://")


def checked_seed(typed: str, keep_routes: bool = False) -> str:
    if not isinstance(typed, str):
        raise URLError(f"a seed must be text, not {type(typed).__name__}")
    return seed_url(typed, keep_routes)


class SeedFeed:
    """A batch stays here until its commit is confirmed, so a lost transaction loses no seed."""

    def __init__(
        self, seeds: Iterable[str], inputs: Sequence[str], secrets: Secrets, keep_routes: bool
    ) -> None:
        self.bad = 0
        # The sources that this run has stored whole.
        self.stored: set[str] = set()
        self._secrets = secrets
        self._keep_routes = keep_routes
        self._queues = [source for source in inputs if _SERVICE.match(source)]
        self._files = [source for source in inputs if source not in self._queues]
        self._waiting: deque[Seed] = deque()
        self._unconfirmed: list[Seed] = []
        # Sources whose last seed is waiting, and those whose last seed is in the unconfirmed batch.
        self._read: list[str] = []
        self._loaded: list[str] = []
        self._change = threading.Condition()
        self._threads: list[threading.Thread] = []
        self._files_thread: threading.Thread | None = None
        self._error: BaseException | None = None
        self._closed = self._is_sealed = False
        is_list = isinstance(seeds, Sequence)
        self._lazy = None if is_list else seeds
        self._waiting.extend(map(self._seed, seeds if is_list else ()))
        self.listed = [seed.url for seed in self._waiting]
        self._read += [_ARGUMENTS] * bool(self.listed)
        self._lines: Iterator[tuple[str, str]] = iter(())
        if self._files:
            from skitter._io.inputs.seed_lists import check_readable

            for path in self._files:
                check_readable(path)
            self._lines = self._read_files()
        if self._queues:
            from skitter._io.inputs.queues import is_queue

            for source in self._queues:
                if not is_queue(source):
                    raise UsageError(
                        f"-i {printable(redact(source))} is no file or queue", "give a URL as an argument"
                    )

    @property
    def has_sources(self) -> bool:
        return bool(self.listed or self._lazy is not None or self._files or self._queues)

    @property
    def sources(self) -> list[str]:
        """Those that have an end, as the same command names them on any machine."""
        return [_ARGUMENTS] * bool(self.listed or self._lazy is not None) + self._file_names

    @property
    def _file_names(self) -> list[str]:
        return [
            "standard input" if path == "-" else printable(os.path.normpath(path)) for path in self._files
        ]

    @property
    def has_queues(self) -> bool:
        return bool(self._queues)

    def first_line(self) -> str:
        """Peek, to name a state after seeds that come on standard input."""
        first = list(islice(self._lines, 1))
        self._lines = chain(first, self._lines)
        return first[0][1] if first else ""

    def start(self) -> None:
        if self._files:
            self._files_thread = self._spawn(lambda: self._load(self._lines, self._file_names))
        if (lazy := self._lazy) is not None:
            self._spawn(
                lambda: self._load(((f"seed {n}", seed) for n, seed in enumerate(lazy, 1)), [_ARGUMENTS])
            )
        for url in self._queues:
            self._spawn(lambda url=url: self._drain(url))  # type: ignore[misc]
        if self._files_thread:
            # A short list is then whole before the first link is judged against it.
            self._files_thread.join(0.1)

    def add(self, typed: Sequence[str]) -> bool:
        """From any thread. False if it is too late. If one is bad, none is added."""
        seeds = [self._seed(seed) for seed in typed]
        with self._change:
            if self._is_sealed or self._closed:
                return False
            self._waiting += seeds
        return True

    def seal(self) -> bool:
        with self._change:
            self._is_sealed = not self._waiting
        return self._is_sealed

    @property
    def is_ready(self) -> bool:
        return bool(self._waiting or self._unconfirmed or self._read or self._loaded or self._error)

    @property
    def is_loading(self) -> bool:
        """Whether files are still being read. They are stored whole even when a budget ends the crawl."""
        return bool(self._files_thread and (self._files_thread.is_alive() or self.is_ready))

    @property
    def has_more(self) -> bool:
        """Whether more follow at once on the batch that was taken."""
        return bool(self._waiting) or len(self._unconfirmed) == BATCH

    @property
    def ended(self) -> bool:
        return not any(thread.is_alive() for thread in self._threads) and not self.is_ready

    def take(self) -> tuple[list[Seed], list[str]]:
        if self._error:
            raise self._error
        if (self._waiting or self._read) and not self._unconfirmed:
            with self._change:
                self._unconfirmed = [self._waiting.popleft() for _ in range(min(BATCH, len(self._waiting)))]
                if not self._waiting:
                    self._loaded, self._read = self._loaded + self._read, []
                self._change.notify_all()
        return list(self._unconfirmed), list(self._loaded)

    def confirm(self) -> None:
        self.stored.update(self._loaded)
        self._loaded = []
        if self._unconfirmed:
            with self._change:
                self._unconfirmed = []
                self._change.notify_all()

    def close(self) -> None:
        with self._change:
            self._closed = True
            self._change.notify_all()
        for thread in self._threads:
            # One that waits on a silent pipe cannot be woken; it is a daemon.
            thread.join(1.0 if self._queues else 0.1)

    def _spawn(self, work: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self._error = error

        thread = threading.Thread(target=guarded, name="skitter-seeds", daemon=True)
        self._threads.append(thread)
        thread.start()
        return thread

    def _seed(self, typed: str) -> Seed:
        url = self._url(typed)
        return Seed(url, typed=None if typed == url or ("@" in typed and login_in(typed)) else typed)

    def _url(self, typed: str) -> str:
        url = checked_seed(typed, self._keep_routes)
        if "@" in typed and (login := login_in(typed)):
            self._secrets.logins_by_origin[origin_of(url)] = login
        return url

    def _read_files(self) -> Iterator[tuple[str, str]]:
        from skitter._io.inputs.seed_lists import read_seeds

        for path in self._files:
            name = "standard input" if path == "-" else path
            for line in read_seeds(path):
                yield f"{name}, line {line.number}", line.text

    def _load(self, lines: Iterable[tuple[str, str]], sources: list[str]) -> None:
        self._offer_all(lines)
        with self._change:
            if not self._closed:
                self._read += sources

    def _offer_all(self, lines: Iterable[tuple[str, str]]) -> None:
        for place, typed in lines:
            if self._closed:
                return
            try:
                self._waiting.append(Seed(self._url(typed)))
            except URLError as error:
                self.bad += 1
                if self.bad <= _MOST_REPORTS:
                    log.warning("%s: %s", place, error if typed else "no URL")
            if len(self._waiting) >= 2 * BATCH:
                with self._change:
                    self._change.wait_for(lambda: self._closed or len(self._waiting) <= BATCH)

    def _drain(self, url: str) -> None:
        from skitter._io.inputs.queues import open_seed_queue

        queue = open_seed_queue(url)
        try:
            while not self._closed:
                if messages := queue.receive(1000, 0.3):
                    self._offer_all((redact(url), message) for message in messages)
                    with self._change:
                        self._change.wait_for(
                            lambda: self._closed or not (self._waiting or self._unconfirmed)
                        )
                        if self._closed:
                            return
                    queue.acknowledge()
        finally:
            queue.close()

"""Making documents on every core. Extraction costs far more than indexing, and would hold a crawl's GIL."""

from __future__ import annotations

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from skitter._analysis.search.documents import Document, Source, document_of
from skitter._model.batches import batches
from skitter._model.errors import StateError

log = logging.getLogger("skitter")

_JOB_BYTES = 256 * 1024
# So much stored Markdown is read sooner than a process starts. A body takes about eight times as long.
_BYTES_HERE = 1024 * 1024
_BODY_COST = 8
_MOST_WORKERS = 8
_SECONDS_A_PAGE = 60
# A fresh interpreter: a fork is unsafe among threads, and multiprocessing would run the user's script again.
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


def documents_of(sources: Iterable[Source]) -> Generator[Document, None, None]:
    """In the order given."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count, workers = min(cores, _MOST_WORKERS), _Workers()
    threads = ThreadPoolExecutor(count, "skitter-index")
    pending: deque[Future[list[Document]]] = deque()
    cost = 0
    try:
        for job in batches(sources, _size, _JOB_BYTES):
            cost += sum(_size(source) * (1 if source.row.content else _BODY_COST) for source in job)
            if not pending and cost < _BYTES_HERE and (documents := _made_here(job)):
                yield from documents
                continue
            pending.append(threads.submit(workers.run, job))
            if len(pending) > 4 * count:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        workers.kill()
        threads.shutdown()


def _made_here(job: list[Source]) -> list[Document] | None:
    """None if a page raises: in a worker it fails alone."""
    with suppress(Exception):
        return [*map(document_of, job)]
    return None


def _size(source: Source) -> int:
    return 200 + len(source.row.content or source.row.body or b"")


class _Workers:
    """A process for each thread that asks."""

    def __init__(self) -> None:
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._starting = threading.Lock()
        self._is_killed = False

    def run(self, job: list[Source]) -> list[Document]:
        process = self._processes.get(threading.get_ident()) or self._start()
        assert process.stdin and process.stdout
        try:
            pickle.dump(job, process.stdin)
            process.stdin.flush()
            return list(pickle.load(process.stdout))
        except (EOFError, OSError, pickle.UnpicklingError):
            if self._is_killed:
                raise
            _end(self._processes.pop(threading.get_ident()))
        if len(job) > 1:
            return [document for source in job for document in self.run([source])]
        [source] = job
        log.warning("the text of %s cannot be read, so only its title is searched", source.row.url)
        return [document_of(source._replace(given=(source.row.title, "")))]

    def kill(self) -> None:
        with self._starting:
            self._is_killed = True
        for process in [*self._processes.values()]:
            _end(process)

    def _start(self) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-c", _START, *(path or os.getcwd() for path in sys.path)]
        with self._starting:
            if self._is_killed:
                raise EOFError
            # In a session of its own, Ctrl-C reaches only the parent. It ends when its pipes close.
            process = self._processes[threading.get_ident()] = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )
        if not (process.stdout and process.stdout.read(1)):
            raise StateError("a process for indexing did not start", "search again; what is indexed is kept")
        return process


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:
        process.kill()


def serve() -> None:
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # A crawl on the same machine comes first.
    os.nice(5)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    try:
        results.write(b"!")
        while True:
            results.flush()
            documents = []
            for source in pickle.load(sys.stdin.buffer):
                # The alarm ends the process, even deep inside a C library.
                signal.alarm(_SECONDS_A_PAGE)
                documents.append(document_of(source))
            signal.alarm(0)
            pickle.dump(documents, results)
    finally:
        os._exit(0)

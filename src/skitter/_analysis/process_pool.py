"""Running a function over stored pages on every core. A page that crashes, hangs or bloats a worker fails alone."""

from __future__ import annotations

import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

from skitter._model.errors import SkitterError
from skitter._model.machine import usable_cores
from skitter._settings.settings import MOST_PARSERS

# A fresh interpreter: a fork is unsafe among threads, and multiprocessing would run the user's script again.
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class WorkerSetup(NamedTuple):
    """`function` is pickled. The limits apply to each call of it."""

    function: bytes
    seconds: float
    memory: int | None = None
    niceness: int = 0


class WorkerExit(NamedTuple):
    """In place of a result: how the worker ended."""

    code: int

    @property
    def is_timeout(self) -> bool:
        return self.code == -signal.SIGALRM


def in_workers(
    setup: WorkerSetup, jobs: Iterable[list[Any]], most: int | None = None
) -> Generator[tuple[Any, Any], None, None]:
    """Each value of each job with its result, in order. Only a few jobs are read ahead."""
    count, workers = most or min(usable_cores(), MOST_PARSERS), _Workers(setup)
    threads = ThreadPoolExecutor(count, "skitter-worker")
    pending: deque[Future[list[tuple[Any, Any]]]] = deque()
    try:
        for job in jobs:
            pending.append(threads.submit(workers.run, job))
            if len(pending) > 4 * count:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        workers.kill()
        threads.shutdown()


class _Workers:
    """A process for each thread that asks."""

    def __init__(self, setup: WorkerSetup) -> None:
        self._setup = setup
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._starting = threading.Lock()
        self._is_killed = False

    def run(self, job: list[Any]) -> list[tuple[Any, Any]]:
        """Results come in order, so the first value without one is what a worker died on."""
        results: list[Any] = []
        retried = None
        while len(results) < len(job):
            process = self._processes.get(threading.get_ident()) or self._start()
            assert process.stdout
            try:
                _send(process, job[len(results) :])
                while len(results) < len(job):
                    results.append(pickle.load(process.stdout))
            except (EOFError, OSError, pickle.UnpicklingError):
                if self._is_killed:
                    raise
                ending = WorkerExit(_end(self._processes.pop(threading.get_ident())))
                # Somebody else may have killed the process, so the value gets a second chance.
                if ending.is_timeout or retried == len(results):
                    results.append(ending)
                else:
                    retried = len(results)
        return [*zip(job, results, strict=True)]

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
        assert process.stdout
        try:
            _send(process, self._setup)
            fault = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            fault = f"it ended with code {_end(process)}"
        if fault:
            raise SkitterError(f"a worker process did not start: {fault}")
        return process


def _send(process: subprocess.Popen[bytes], value: object) -> None:
    assert process.stdin
    pickle.dump(value, process.stdin)
    process.stdin.flush()


def _end(process: subprocess.Popen[bytes]) -> int:
    with suppress(OSError), process:
        process.kill()
    return process.wait()


def serve() -> None:
    # The pipes are moved out of the way of a print() or an input() in user code.
    jobs, results = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)

    def answer(value: object) -> None:
        sys.stdout.flush()
        results.write(pickle.dumps(value))
        results.flush()

    try:
        setup: WorkerSetup = pickle.load(jobs)
        os.nice(setup.niceness)
        try:
            function: Callable[[Any], Any] = pickle.loads(setup.function)
        except Exception as error:
            answer(str(error) if isinstance(error, SkitterError) else repr(error))
            return
        answer(None)
        if setup.memory:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_DATA, (setup.memory, setup.memory))
        while True:
            for value in pickle.load(jobs):
                # The alarm ends the process, even deep inside a C library.
                signal.setitimer(signal.ITIMER_REAL, setup.seconds)
                result = function(value)
                signal.setitimer(signal.ITIMER_REAL, 0)
                answer(result)
    finally:
        os._exit(1)

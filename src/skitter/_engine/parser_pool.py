"""The pool of parser processes. A page that crashes, hangs or bloats one fails alone."""

from __future__ import annotations

import asyncio
import pickle
import signal
from collections import deque
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, Generic, TypeVar

import msgspec

from skitter._engine.channel import PREFIX, prefix_of, size_in
from skitter._engine.child import spawn
from skitter._model.errors import SkitterError, UsageError
from skitter._model.machine import usable_cores
from skitter._model.reasons import Reason
from skitter._model.records import Job, Parsed
from skitter._settings.settings import MOST_PARSERS, Settings, layered

Ticket = TypeVar("Ticket")

_JOBS_EACH = 128
_BYTES_EACH = 6 * 1024 * 1024
_FAILED_STARTS = 3

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Parsed).decode


def plan_for(
    settings: Settings, fields: Collection[str], checks_links: bool, reads_sitemaps: bool = True
) -> bytes:
    """What a parser process is told first. Closures travel by value."""
    if callable(settings.on_page):
        # It stays in this process. A parser need only know that every page is rendered.
        render = "never" if settings.render == "never" else "always"
        settings = layered(settings, Settings(on_page=None, render=render))
    plan = settings, frozenset(fields), checks_links, reads_sitemaps
    if not callable(settings.parse) and not any(map(callable, settings.extractor.values())):
        return pickle.dumps(plan)
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(plan))
    except Exception as error:
        hint = "it runs in another process: open files, locks and connections inside it, not around it"
        raise UsageError(
            f"a parse function or extractor cannot be sent to the parsers: {error}", hint
        ) from None


class _Process:
    def __init__(self, plan: bytes) -> None:
        self.process, self.socket = spawn("skitter._engine.parser_process")
        self.socket.setblocking(False)
        self.outgoing = bytearray(prefix_of(len(plan)) + plan)
        self.incoming = bytearray()
        # Each is the encoded job, its ticket, and whether it was under way when a process died.
        self.jobs: deque[tuple[bytes, Any, bool]] = deque()
        self.ready = self.blocked = False

    def give(self, job: tuple[bytes, Any, bool]) -> None:
        self.jobs.append(job)
        self.outgoing += prefix_of(len(job[0]))
        self.outgoing += job[0]


class ParserPool(Generic[Ticket]):
    """Processes start as the work calls for them. `wake` is called when `finished` has something."""

    def __init__(self, settings: Settings, plan: bytes, wake: Callable[[], None]) -> None:
        self.most = settings.processes or min(usable_cores(), MOST_PARSERS)
        self._plan = plan
        self._wake = wake
        self._results: list[tuple[Ticket, Parsed]] = []
        self._loop = asyncio.get_running_loop()
        self._processes: list[_Process] = []
        self._failed_starts = 0
        self._bytes = 0
        self._held = False
        self._error: SkitterError | None = None
        self.backlog = 0

    def warm_up(self) -> None:
        """Start the first process now, so that it is ready when the first page comes."""
        self._spawn()

    @property
    def is_full(self) -> bool:
        return self.backlog >= _JOBS_EACH * self.most or (
            self._bytes > _BYTES_EACH * self.most and self.backlog > self.most
        )

    @property
    def limit(self) -> str | None:
        return "the parsers" if self.is_full else None

    def submit(self, jobs: list[tuple[Ticket, Job]]) -> None:
        for ticket, job in jobs:
            payload = _encode(job)
            self.backlog += 1
            self._bytes += len(payload)
            self._assign((payload, ticket, False))
        self._flush()

    def finished(self, has_room: bool = True) -> list[tuple[Ticket, Parsed]]:
        """Without room, results wait in the sockets: a page is far smaller there than as a list of links."""
        if self._error:
            raise self._error
        if has_room == self._held:
            self._held = not has_room
            for process in self._processes:
                self._listen(process)
        results, self._results = self._results, []
        return results

    def close(self) -> None:
        for process in self._processes:
            process.process.kill()
        while self._processes:
            self._reap(self._processes[0])

    def _flush(self) -> None:
        for process in self._processes:
            if process.outgoing and not process.blocked:
                self._write(process)

    def _assign(self, job: tuple[bytes, Any, bool]) -> None:
        chosen = None
        for process in self._processes:
            if chosen is None or len(process.jobs) < len(chosen.jobs):
                chosen = process
        if chosen is None or (chosen.jobs and chosen.ready and len(self._processes) < self.most):
            chosen = self._spawn()
        chosen.give(job)

    def _spawn(self) -> _Process:
        try:
            process = _Process(self._plan)
        except OSError as error:
            if not self._processes:
                raise SkitterError(
                    f"cannot start a parser process: {error.strerror}", "see ulimit -a"
                ) from None
            self.most = len(self._processes)
            return self._processes[0]
        self._processes.append(process)
        self._listen(process)
        self._write(process)
        return process

    def _listen(self, process: _Process) -> None:
        if self._held:
            self._loop.remove_reader(process.socket)
        else:
            self._loop.add_reader(process.socket, self._read, process)

    def _write(self, process: _Process) -> None:
        # A broken socket is noticed, and mended, by the reader.
        with suppress(BlockingIOError, ConnectionError):
            del process.outgoing[: process.socket.send(process.outgoing)]
        if bool(process.outgoing) != process.blocked:
            process.blocked = not process.blocked
            if process.blocked:
                self._loop.add_writer(process.socket, self._write, process)
            else:
                self._loop.remove_writer(process.socket)

    def _read(self, process: _Process) -> None:
        try:
            received = process.socket.recv(120 * 1024)
        except BlockingIOError:
            return
        except ConnectionError:
            received = b""
        try:
            if received:
                process.incoming += received
                self._take_results(process)
            else:
                self._replace(process)
        except SkitterError as error:
            self._error = self._error or error
        self._wake()

    def _take_results(self, process: _Process) -> None:
        buffer, start = process.incoming, 0
        while (end := start + PREFIX + size_in(buffer[start : start + PREFIX])) <= len(buffer):
            frame, start = buffer[start + PREFIX : end], end
            if process.ready:
                self._finish(process.jobs.popleft(), _decode(frame))
            elif frame:
                raise UsageError(f"the parsers cannot start: {frame.decode()}")
            else:
                process.ready, self._failed_starts = True, 0
        del buffer[:start]

    def _finish(self, job: tuple[bytes, Any, bool], parsed: Parsed) -> None:
        self.backlog -= 1
        self._bytes -= len(job[0])
        self._results.append((job[1], parsed))

    def _replace(self, process: _Process) -> None:
        """Results come in order, so the first unanswered job is the one that the process died on."""
        code = self._reap(process)
        jobs = process.jobs
        if not process.ready:
            self._failed_starts += 1
            if self._failed_starts > _FAILED_STARTS:
                raise SkitterError(f"parser processes die as they start (exit code {code})")
        elif jobs and code == -signal.SIGALRM:
            self._finish(jobs.popleft(), Parsed(reason=Reason.PARSE_TIMEOUT))
        elif jobs and jobs[0][2]:
            detail = f"the parser ended with {f'signal {-code}' if code < 0 else f'code {code}'}, twice"
            self._finish(jobs.popleft(), Parsed(reason=Reason.PARSE_CRASH, detail=detail))
        elif jobs:
            # Somebody else may have killed the process, so the page gets a second chance. It gets a new
            # process too: the others may have been killed as well, and not have been noticed yet.
            payload, ticket, _ = jobs.popleft()
            self._spawn().give((payload, ticket, True))
        for job in jobs:
            self._assign(job)
        self._flush()

    def _reap(self, process: _Process) -> int:
        self._processes.remove(process)
        self._loop.remove_reader(process.socket)
        self._loop.remove_writer(process.socket)
        process.socket.close()
        process.process.kill()
        return process.process.wait()

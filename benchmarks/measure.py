"""Time, CPU and memory of a command's whole process tree, and the tables that show them. Linux only."""

from __future__ import annotations

import ctypes
import json
import os
import resource
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

SKITTER = str(Path(sys.executable).with_name("skitter"))
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.lower().endswith("_proxy") and not name.startswith("SKITTER_")
}
COST = ("Seconds (range)", "CPU seconds", "Peak MB")
SAMPLE_EVERY = 0.1
_PR_SET_CHILD_SUBREAPER = 36

Command = Sequence[object]


@dataclass(frozen=True)
class Run:
    started: float  # On time.monotonic's clock.
    seconds: float
    cpu: float
    memory: int  # The peak of the resident sizes' sum, so a page that processes share counts for each.
    codes: list[int]
    stopped: bool  # By the benchmark, not by itself.
    log: str

    def checked(self, *allowed: int) -> Run:
        require(not self.stopped, f"a run reached the time limit after {self.seconds:.0f} s\n{self.log}")
        require(set(self.codes) <= {0, *allowed}, f"a run exited with {self.codes}\n{self.log}")
        return self


class Tree:
    """Some processes and their descendants. Each process on the machine is looked up only once."""

    def __init__(self, roots: Iterable[int]) -> None:
        self.pids = set(roots)
        self._known: set[int] = set()

    def memory(self) -> int:
        alive = {int(name) for name in os.listdir("/proc") if name.isdigit()}
        for pid in sorted(alive - self._known):
            with suppress(OSError):
                if int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1]) in self.pids:
                    self.pids.add(pid)
        self._known = alive
        self.pids &= alive
        pages = 0
        for pid in self.pids:
            with suppress(OSError):
                pages += int(Path(f"/proc/{pid}/statm").read_bytes().split()[1])
        return pages * resource.getpagesize()

    def descriptors(self) -> int:
        count = 0
        for pid in self.pids:
            with suppress(OSError):
                count += len(os.listdir(f"/proc/{pid}/fd"))
        return count


def run(
    *commands: Command,
    folder: Path,
    limit: float,
    watch: Callable[[Tree], bool | None] = lambda tree: None,
    descriptors: tuple[int, int] | None = None,
    terminal: bool = False,
) -> Run:
    """Run commands side by side until all end, `limit` seconds pass, or `watch` returns True.

    With `terminal`, stdout is one that nobody reads, so a crawl without -o writes no records.
    """
    # Orphans then become our children, and their CPU time is not lost.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    limiter = (lambda: resource.setrlimit(resource.RLIMIT_NOFILE, descriptors)) if descriptors else None
    with tempfile.TemporaryFile("a+", errors="replace") as log, ExitStack() as opened:
        options: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": log}
        if terminal:
            options["stdout"] = [opened.enter_context(open(end, "wb")) for end in os.openpty()][1]
        started = time.monotonic()
        processes = [
            subprocess.Popen(
                list(map(str, command)), cwd=folder, env=ENVIRONMENT, preexec_fn=limiter, **options
            )
            for command in commands
        ]
        tree, memory, cpu = Tree(process.pid for process in processes), 0, 0.0
        running = {os.pidfd_open(process.pid) for process in processes}
        try:
            while True:
                for ended in select.select(running, [], [], SAMPLE_EVERY)[0]:
                    running.remove(ended)
                    os.close(ended)
                seconds = time.monotonic() - started
                if not running:
                    break
                memory = max(memory, tree.memory())
                if seconds > limit or watch(tree):
                    break
        finally:
            tree.memory()
            for pid in tree.pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            for descriptor in running:
                os.close(descriptor)
        roots = {process.pid: process for process in processes}
        for pid in [*roots, *sorted(tree.pids - roots.keys())]:
            with suppress(ChildProcessError):
                _, status, usage = os.wait4(pid, 0)
                cpu += usage.ru_utime + usage.ru_stime
                if pid in roots:
                    roots[pid].returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        codes = [process.returncode for process in processes]
        return Run(started, seconds, cpu, memory, codes, bool(running), log.read()[-4000:])


def status_of(state: object, skitter: str = SKITTER) -> dict[str, Any]:
    command = [skitter, "status", "--json", "--state", str(state)]
    status: dict[str, Any] = json.loads(subprocess.check_output(command, env=ENVIRONMENT))
    return status


def count_lines(file: Path) -> int:
    with file.open("rb") as lines:
        return sum(1 for _ in lines)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def await_port(port: int, process: subprocess.Popen[bytes], address: str = "127.0.0.1") -> None:
    while True:
        require(process.poll() is None, f"{process.args!r} did not start")
        with socket.socket() as probe:
            if probe.connect_ex((address, port)) == 0:
                return
        time.sleep(0.05)


def require(condition: object, problem: str) -> None:
    if not condition:
        sys.exit(f"error: {problem}")


def note(text: str) -> None:
    """Progress goes to stderr, so that stdout holds only Markdown."""
    print(text, file=sys.stderr, flush=True)


def table(title: str, *columns: str) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells: object) -> None:
    print(
        f"| {' | '.join(f'{cell:,}' if isinstance(cell, int) else str(cell) for cell in cells)} |", flush=True
    )


def span(values: Sequence[float], digits: int = 2) -> str:
    """The median, and the range if there are several."""
    middle = f"{median(values):,.{digits}f}"
    return (
        middle if len(values) == 1 else f"{middle} ({min(values):,.{digits}f} to {max(values):,.{digits}f})"
    )


def cost(runs: Sequence[Run]) -> tuple[str, str, str]:
    """The cells under COST."""
    cpu, memory = median(one.cpu for one in runs), median(one.memory for one in runs)
    return (
        span([one.seconds for one in runs]),
        f"{cpu:.2f}",
        f"{memory / 1e6:.0f}" if memory else "not sampled",
    )

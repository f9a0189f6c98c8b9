"""Crawls and refreshes under faults, whose every output must equal that of a clean run. Needs root, for a tmpfs.

Rounds take turns between SQLite with one worker and PostgreSQL with two. At random moments a worker is killed, the
connections to the database or to a queue are cut, or the disk is filled. A worker that dies gets the same command
again. The seed sets the faults and the pauses between them, but not where in its work each finds a worker.

Queues promise each record at least once under one id, so a record that comes twice under that id is counted apart.
"""

from __future__ import annotations

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from fault_outputs import Outputs, Services, differences
from measure import ENVIRONMENT, SKITTER, Command, note, require, row, table
from synthetic_web import Web

FLAGS = ("--delay", 0, "--processes", 1, "--no-sitemaps", "--lease", "1s")
FIELDS = {"crawl": "url,title,markdown", "refresh": "url,change,title,markdown"}


class Worker:
    def __init__(self, command: Command, log: Path) -> None:
        self._command, self._log = [*map(str, command)], log
        self.failures = 0
        self._start()

    def _start(self) -> None:
        self.may_fail = False
        with open(self._log, "w") as log:
            self.process = subprocess.Popen(self._command, env=ENVIRONMENT, stdout=log, stderr=log)

    def is_done(self) -> bool:
        """One that failed is started again, if a fault explains that."""
        if code := self.process.poll():
            log = self._log.read_text()
            require(self.may_fail and "Traceback" not in log, f"a worker exited with {code}\n{log}")
            self.failures += code > 0
            self._start()
        return code == 0


@contextmanager
def small_disk() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", folder], check=True)
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk: Path, seconds: float) -> None:
    with tempfile.TemporaryFile(dir=disk) as filler:
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            space = os.statvfs(disk)
            with suppress(OSError):
                os.posix_fallocate(
                    filler.fileno(), os.fstat(filler.fileno()).st_size, space.f_bavail * space.f_frsize
                )
            time.sleep(0.01)


class Trial:
    def __init__(self, services: Services, logs: Path, options: argparse.Namespace) -> None:
        self.faults: Counter[str] = Counter()
        self.failures = 0
        self._services, self._logs, self._options = services, logs, options
        self._chance = random.Random(options.seed)
        self._web = Web(hosts=options.hosts, pages=options.pages)

    def round(self, is_shared: bool, most_faults: int) -> dict[str, Outputs]:
        """A crawl, and then a refresh of the changed site. Returns what each has written."""
        written = {}
        with small_disk() as disk:
            state = self._services.new_database() if is_shared else disk / "crawl.skitter"
            for edition, command in enumerate(FIELDS):
                with replace(self._web, edition=edition).serve() as server:
                    self._web = server.web
                    outputs = written[command] = Outputs(self._services, disk / command, 1 + is_shared)
                    words = (
                        SKITTER,
                        command,
                        *(() if edition else server.web.seeds()),
                        "--state",
                        state,
                        *FLAGS,
                    )
                    words += (
                        "--fields",
                        FIELDS[command],
                        "--rate",
                        self._options.rate if most_faults else 10_000,
                    )
                    workers = [
                        Worker((*words, *flags), self._logs / str(number))
                        for number, flags in enumerate(outputs.flags)
                    ]
                    try:
                        self._see_through(workers, outputs, disk, most_faults)
                    finally:
                        for worker in workers:
                            worker.process.kill()
                            worker.process.wait()
                outputs.read()
        return written

    def _see_through(self, workers: list[Worker], outputs: Outputs, disk: Path, most_faults: int) -> None:
        deadline, last = time.monotonic() + self._options.limit, self.faults.total() + most_faults
        while running := [worker for worker in workers if not worker.is_done()]:
            require(time.monotonic() < deadline, f"no end in sight\n{(self._logs / '0').read_text()}")
            time.sleep(self._chance.uniform(0, 2 * self._options.pause))
            # A refresh that never began cannot be told from the next one.
            is_time = outputs.are_begun() and self.faults.total() < min(last, self._options.faults)
            if is_time and all(worker.process.poll() is None for worker in running):
                for worker in self._cause_fault(running, disk, is_shared=len(workers) > 1):
                    worker.may_fail = True
        self.failures += sum(worker.failures for worker in workers)

    def _cause_fault(self, running: list[Worker], disk: Path, is_shared: bool) -> list[Worker]:
        """Returns the workers that may exit because of it. None may for an output's server."""
        [kind] = self._chance.choices(["kill", "fill", *self._services.relays], weights=(3, 1, 2, 1, 1))
        if kind == "kill":
            (victim := self._chance.choice(running)).process.kill()
            self.faults["A worker killed"] += 1
            return [victim]
        if kind == "fill":
            fill(disk, 0.15)
            self.faults["The disk kept full for 0.15 s"] += 1
            return running
        if not self._services.relays[kind].cut():
            return []
        self.faults[f"Connections to {kind} cut"] += 1
        return running if is_shared and kind == "PostgreSQL" else []

    def check_clean(self, written: dict[str, Outputs]) -> None:
        """Against what the site holds, or a loss in every run would pass."""
        pages = [page for size in self._web.sizes for page in range(size)]
        wanted = {"crawl": len(pages), "refresh": sum(page % 3 == 0 or page % 17 == 5 for page in pages)}
        for command, outputs in written.items():
            for name, records in outputs.records.items():
                amount = len(records) - name.startswith("csv")
                require(amount == wanted[command], f"a clean {command} wrote {amount} records to {name}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--faults", type=int, default=1000)
    add("--seed", type=int, default=1)
    add("--pause", type=float, default=0.25, help="mean seconds between two faults (0.25)")
    add("--faults-a-run", type=int, default=80, help="after these, a crawl or refresh is left to end (80)")
    add("--pages", type=int, default=600)
    add("--hosts", type=int, default=24)
    add("--rate", type=float, default=150, help="requests a second (150)")
    add("--limit", type=float, default=180, help="seconds for one crawl or refresh (180)")
    options = parser.parse_args()
    require(os.geteuid() == 0, "mounting a small disk needs root")
    totals: Counter[str] = Counter()
    with ExitStack() as held:
        logs = Path(held.enter_context(tempfile.TemporaryDirectory()))
        trial = Trial(held.enter_context(closing(Services())), logs, options)
        trial.check_clean(clean := trial.round(False, 0))
        for number in count():
            if trial.faults.total() >= options.faults:
                break
            for command, outputs in trial.round(bool(number % 2), options.faults_a_run).items():
                totals.update(differences(clean[command], outputs))
            note(f"round {number + 1}: {trial.faults.total()} faults, {dict(totals)}")
    table(f"{trial.faults.total():,} faults in {number} rounds, with seed {options.seed}", "What", "Count")
    for name, amount in (
        *sorted(trial.faults.items()),
        ("Exits with an error", trial.failures),
        *totals.items(),
    ):
        row(name, amount)
    sys.exit(bool(totals["Lost"] or totals["Repeated or wrong"]))


if __name__ == "__main__":
    main()

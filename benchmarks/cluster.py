"""Several workers against one, PostgreSQL against SQLite, and what a page costs the database.

PostgreSQL runs on this machine with its default settings, so every commit is synced. The workers start
together, with the same command. Seconds and ratios cover the whole run; the steady rate is that of the
middle half of the pages, without start-up, the first sharing of hosts, and the tail.
"""

from __future__ import annotations

import argparse
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import psutil
import psycopg
from measure import COST, SKITTER, Command, Run, cost, count_lines, free_port, note, require, row, run, table
from synthetic_web import Web


@dataclass(frozen=True)
class Postgres:
    url: str
    process: psutil.Process

    def execute(self, statement: str) -> tuple[Any, ...]:
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall()[0] if cursor.description else ()

    def new_database(self) -> str:
        self.execute("DROP DATABASE IF EXISTS crawl WITH (FORCE)")
        self.execute("CREATE DATABASE crawl")
        self.execute("CHECKPOINT")
        return f"{self.url}/crawl"

    def used(self) -> tuple[float, ...]:
        """CPU seconds, bytes stored and bytes of write-ahead log, so far."""
        stored, logged = self.execute("SELECT pg_database_size('crawl'), pg_current_wal_lsn() - '0/0'")
        time.sleep(0.3)  # A backend's time passes to the postmaster once it has been reaped.
        cpu = sum(self.process.cpu_times()[:4])
        for child in self.process.children():
            with suppress(psutil.NoSuchProcess):
                cpu += sum(child.cpu_times()[:2])
        return cpu, float(stored), float(logged)


@contextmanager
def postgres() -> Iterator[Postgres]:
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default="")
    require(initdb, "PostgreSQL is not installed")
    programs, port = Path(initdb).resolve().parent, free_port()
    with tempfile.TemporaryDirectory() as folder, open(Path(folder, "log"), "a") as log:
        options: dict[str, Any] = {"cwd": folder, "stdout": log, "stderr": log}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        flags = ["--username=skitter", "--encoding=UTF8", "--no-locale", "--auth=trust"]
        subprocess.run([programs / "initdb", "data", *flags], check=True, **options)
        command = [str(programs / "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        with subprocess.Popen(command, **options) as process:
            try:
                database = Postgres(f"postgresql://skitter@127.0.0.1:{port}", psutil.Process(process.pid))
                while True:
                    require(process.poll() is None, f"PostgreSQL did not start\n{Path(log.name).read_text()}")
                    with suppress(psycopg.OperationalError):
                        database.execute("SELECT 1")
                        break
                    time.sleep(0.05)
                yield database
            finally:
                process.send_signal(signal.SIGINT)


@dataclass(frozen=True)
class Crawl:
    run: Run
    steady_rate: float
    refetched: int
    used: list[float]  # By the database, as in Postgres.used.


def crawl(web: Web, database: Postgres | None, workers: int, flags: Command, limit: float) -> Crawl:
    state = database.new_database() if database else "crawl.skitter"
    before = database.used() if database else ()
    progress: list[tuple[float, int]] = []
    with web.serve() as server, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "seeds.txt").write_text("\n".join(server.web.seeds()))
        command = (
            SKITTER,
            "crawl",
            "-i",
            "seeds.txt",
            "--state",
            state,
            "--delay",
            0,
            "--no-sitemaps",
            *flags,
        )
        result = run(
            *[(*command, "-o", f"{worker}.jsonl") for worker in range(workers)],
            folder=folder,
            limit=limit,
            watch=lambda _: progress.append((time.monotonic(), server.pages())),
        ).checked()
        tally, records = (
            server.tally(),
            {count_lines(folder / f"{worker}.jsonl") for worker in range(workers)},
        )
    require(
        records == {len(tally.distinct)} == {web.pages},
        f"of {web.pages} pages, {len(tally.distinct)} were fetched and the outputs hold {records}",
    )
    progress.append((result.started + result.seconds, tally.pages))
    start, first = max(sample for sample in [(result.started, 0), *progress] if sample[1] <= web.pages / 4)
    end, last = min(sample for sample in progress if sample[1] >= web.pages * 3 / 4)
    used = [now - then for now, then in zip(database.used(), before, strict=True)] if database else []
    return Crawl(result, (last - first) / (end - start), tally.pages - web.pages, used)


def compare(
    title: str,
    web: Web,
    cases: dict[str, tuple[Postgres | None, int]],
    flags: Command,
    repeats: int,
    limit: float,
) -> None:
    """Ratios are to the first case."""
    results: dict[str, list[Crawl]] = {name: [] for name in cases}
    for _ in range(repeats):
        for name, (database, workers) in cases.items():
            results[name].append(crawl(web, database, workers, flags, limit))
            note(f"{name}: {results[name][-1].run.seconds:.2f} s")
    table(
        f"{title}: {web.pages:,} pages of 2 KB on {web.hosts:,} hosts, `{' '.join(map(str, flags))}`",
        *("Crawl", *COST, "Pages/s", "Ratio", "Steady pages/s", "Steady ratio", "Most refetched"),
        *("Database CPU µs a page", "Stored bytes a page", "Log bytes a page"),
    )
    rates = {name: web.pages / median(one.run.seconds for one in crawls) for name, crawls in results.items()}
    steady = {name: median(one.steady_rate for one in crawls) for name, crawls in results.items()}
    first = next(iter(cases))
    for name, crawls in results.items():
        used = [median(column) / web.pages for column in zip(*(one.used for one in crawls), strict=True)]
        row(
            *(
                name,
                *cost([one.run for one in crawls]),
                round(rates[name]),
                f"{rates[name] / rates[first]:.2f}x",
            ),
            *(
                round(steady[name]),
                f"{steady[name] / steady[first]:.2f}x",
                max(one.refetched for one in crawls),
            ),
            *((round(used[0] * 1e6), round(used[1]), round(used[2])) if used else ("", "", "")),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--works", nargs="+", choices=("stores", "workers"), default=("stores", "workers"))
    parser.add_argument("--hosts", type=int, default=400)
    parser.add_argument(
        "--store-pages", type=int, default=20_000, help="for PostgreSQL against SQLite (20000)"
    )
    parser.add_argument(
        "--worker-pages", type=int, default=10_000, help="for several workers against one (10000)"
    )
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--concurrency", type=int, default=25, help="of each of those workers (25)")
    parser.add_argument("--latency", type=float, default=0.25, help="seconds (0.25)")
    parser.add_argument("--repeats", type=int, default=3, help="of PostgreSQL against SQLite (3)")
    parser.add_argument("--worker-repeats", type=int, default=1, help="latency sets these times, so one (1)")
    parser.add_argument("--limit", type=float, default=180, help="seconds for one run (180)")
    options = parser.parse_args()
    with postgres() as database:
        if "stores" in options.works:
            web = Web(hosts=options.hosts, pages=options.store_pages)
            stores = {"SQLite": (None, 1), "PostgreSQL": (database, 1)}
            compare(
                "One worker, no latency",
                web,
                stores,
                ("--host-concurrency", 32),
                options.repeats,
                options.limit,
            )
        if "workers" in options.works:
            web = Web(hosts=options.hosts, pages=options.worker_pages, latency=options.latency)
            compare(
                f"Latency of {1000 * web.latency:g} ms",
                web,
                {"1 worker": (database, 1), f"{options.workers} workers": (database, options.workers)},
                ("--concurrency", options.concurrency, "--processes", 1),
                options.worker_repeats,
                options.limit,
            )


if __name__ == "__main__":
    main()

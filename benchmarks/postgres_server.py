"""A PostgreSQL server on loopback, with its default settings, and what a crawl has cost it."""

from __future__ import annotations

import json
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
from measure import free_port, require

SCHEMA = "skitter_default"


@dataclass(frozen=True)
class Postgres:
    port: int
    process: psutil.Process

    def url(self, database: str = "crawl") -> str:
        return f"postgresql://skitter@127.0.0.1:{self.port}/{database}"

    def execute(self, statement: str, database: str = "postgres") -> list[Any]:
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def round_trip(self) -> float:
        """The median seconds for a statement that does nothing."""
        times = []
        with psycopg.connect(self.url("postgres"), autocommit=True, prepare_threshold=None) as connection:
            for _ in range(15):
                started = time.monotonic()
                connection.execute("SELECT 1")
                times.append(time.monotonic() - started)
        return median(times)

    def counts(self) -> dict[str, int]:
        """The crawl's running counts."""
        return dict(json.loads(self.execute(f"SELECT counts FROM {SCHEMA}.crawl", "crawl")[0][0]))

    def workers(self) -> int:
        return int(self.execute(f"SELECT count(*) FROM {SCHEMA}.workers", "crawl")[0][0])

    def empty_tables(self) -> dict[str, int]:
        """Empties the crawl's tables. Returns the bytes that each gave up, with its indexes and dead rows."""
        sizes = f"""SELECT relname::text, pg_total_relation_size(oid) FROM pg_class
            WHERE relnamespace = '{SCHEMA}'::regnamespace AND relkind = 'r'"""
        full = dict(self.execute(sizes, "crawl"))
        self.execute(f"TRUNCATE {', '.join(f'{SCHEMA}.{table}' for table in full)}", "crawl")
        return {table: full[table] - empty for table, empty in self.execute(sizes, "crawl")}

    def new_database(self) -> None:
        self.execute("DROP DATABASE IF EXISTS crawl WITH (FORCE)")
        self.execute("CREATE DATABASE crawl")
        self.execute("CHECKPOINT")

    def used(self) -> tuple[float, ...]:
        """CPU seconds, bytes stored and bytes of write-ahead log, so far."""
        stored, logged = self.execute("SELECT pg_database_size('crawl'), pg_current_wal_lsn() - '0/0'")[0]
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
                database = Postgres(port, psutil.Process(process.pid))
                while True:
                    require(process.poll() is None, f"PostgreSQL did not start\n{Path(log.name).read_text()}")
                    with suppress(psycopg.OperationalError):
                        database.execute("SELECT 1")
                        break
                    time.sleep(0.05)
                yield database
            finally:
                process.send_signal(signal.SIGINT)

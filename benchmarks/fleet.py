"""One crawl of a generated web by workers that start together, checked against what the server saw."""

from __future__ import annotations

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from measure import SKITTER, Command, Run, Tree, count_lines, require, run, status_of
from postgres_server import Postgres
from synthetic_web import Tally, Web


@dataclass(frozen=True)
class Crawl:
    run: Run
    tally: Tally
    steady_rate: float  # Of the middle half of the pages.
    refetched: int
    used: list[float]  # By the database, as in Postgres.used.


@dataclass(frozen=True)
class Fleet:
    database: Postgres | None  # None for SQLite.
    workers: int = 1
    outputs: bool = True  # Each worker then writes the whole crawl to a file.

    def crawl(self, web: Web, flags: Command, limit: float) -> Crawl:
        database = self.database
        if database:
            database.new_database()
        before = database.used() if database else ()
        progress: list[tuple[float, int]] = []
        present = 0
        with web.serve() as server, tempfile.TemporaryDirectory() as name:

            def watch(_: Tree) -> None:
                nonlocal present
                progress.append((time.monotonic(), server.pages()))
                if database and self.workers > 1 and not present and progress[-1][1] >= web.pages / 2:
                    present = database.workers()

            folder = Path(name)
            state = database.url() if database else folder / "crawl.skitter"
            (folder / "seeds.txt").write_text("\n".join(server.web.seeds()))
            command = (SKITTER, "crawl", "-i", "seeds.txt", "--state", state, "--delay", 0, "--no-sitemaps")
            files = [folder / f"{worker}.jsonl" for worker in range(self.workers)]
            commands = [(*command, *flags, *(("-o", file) if self.outputs else ())) for file in files]
            result = run(*commands, folder=folder, limit=limit, watch=watch, terminal=True).checked()
            used = [now - then for now, then in zip(database.used(), before, strict=True)] if database else []
            tally = server.tally()
            records = {status_of(state)["pages"], *(map(count_lines, files) if self.outputs else ())}
        require(
            records == {len(tally.distinct)} == {web.pages},
            f"of {web.pages} pages, {len(tally.distinct)} were fetched, and the state and outputs hold {records}",
        )
        require(
            self.workers in (1, present),
            f"{present} of {self.workers} workers were there half-way through: use more pages",
        )
        require(self.outputs or "skitter export" in result.log, f"a worker had an output\n{result.log}")
        progress.append((result.started + result.seconds, tally.pages))
        start, first = max(one for one in [(result.started, 0), *progress] if one[1] <= web.pages / 4)
        end, last = min(one for one in progress if one[1] >= web.pages * 3 / 4)
        return Crawl(result, tally, (last - first) / (end - start), tally.pages - web.pages, used)

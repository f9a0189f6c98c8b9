"""One SQLite crawl of an endless web, which each run takes further."""

from __future__ import annotations

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from measure import SKITTER, Run, Tree, count_lines, note, require, run, status_of
from synthetic_web import Tally, Web

# New links on a page.
RICH = 1000
ORDINARY = 10
CRAWL = ("crawl", "--state", "crawl.skitter", "--no-sitemaps", "--delay", 0, "-o", "pages.jsonl")
TITLES = ("--fields", "url,status,title")


@dataclass(frozen=True)
class Stretch:
    """One run of the crawl."""

    run: Run
    tally: Tally
    pages: int
    log_bytes: int  # The write-ahead log's peak.

    @property
    def seconds(self) -> float:
        """From the first request to the exit."""
        return self.run.started + self.run.seconds - self.tally.first_request


@dataclass
class GrowingCrawl:
    web: Web
    folder: Path
    limit: float
    skitter: str = SKITTER
    pages: int = 0
    runs: int = 0

    @property
    def state(self) -> Path:
        return self.folder / "crawl.skitter"

    def status(self) -> dict[str, Any]:
        status = status_of(self.state, self.skitter)
        require(not status["failed"], f"some URLs failed: {status['reasons']}")
        return status

    def staged(self) -> int:
        """Links that wait to be merged. A build that merges each at once reports none."""
        return int(self.status().get("staged", 0))

    def known(self) -> int:
        """Refuses while links are staged, since their cost would be left out of a timing."""
        status = self.status()
        require(not status.get("staged"), f"{status.get('staged')} links are still staged")
        return sum(status[key] for key in ("pages", "queued", "skipped", "redirected"))

    def go_on(self, pages: int, links: int = ORDINARY) -> Stretch:
        """Links lead into a folder of this run's own, so they are new."""
        self.pages += pages
        self.runs += 1
        log_bytes = 0

        def watch(_: Tree) -> None:
            nonlocal log_bytes
            with suppress(FileNotFoundError):
                log_bytes = max(log_bytes, os.path.getsize(f"{self.state}-wal"))

        with replace(self.web, links=links, section=f"part-{self.runs}").serve() as server:
            self.web = server.web
            seeds = self.web.seeds() if self.runs == 1 else []
            flags = ("--scope", "any", "--allow-private", "--host-concurrency", 32, "--max-pages", self.pages)
            command = (self.skitter, *CRAWL, *TITLES, *flags, *seeds)
            result = run(command, folder=self.folder, limit=self.limit, watch=watch).checked()
            tally = server.tally()
        records = count_lines(self.folder / "pages.jsonl")
        require(
            records == self.pages and tally.pages >= pages,
            f"{records} of {self.pages} records, and {tally.pages} of {pages} pages fetched\n{result.log}",
        )
        return Stretch(result, tally, pages, log_bytes)

    def merge(self) -> list[Stretch]:
        """A run with no page to fetch merges what is staged."""
        return [self.go_on(0)] if self.staged() else []

    def grow(self, known: int, target: int) -> list[Stretch]:
        runs: list[Stretch] = []
        while known < target:
            runs += [self.go_on(-((known - target) // RICH), RICH), *self.merge()]
            before, known = known, self.known()
            require(known > before, f"the crawl stopped growing at {known} URLs")
            note(f"{known:,} URLs after {sum(one.run.seconds for one in runs):.1f} s of growth")
        return runs

    def warm_up(self) -> None:
        """Or a fresh copy would be in the page cache, and its original not."""
        with open(self.state, "rb") as file:
            while file.read(1 << 24):
                pass

    def size(self) -> int:
        return sum(file.stat().st_size for file in self.folder.glob("crawl.skitter*"))

    def hosts_and_url_bytes(self) -> tuple[int, int]:
        """The bytes are the URL table's, with its indexes. It reads them all, so it is slow."""
        with closing(sqlite3.connect(f"file:{self.state}?mode=ro", uri=True)) as database:
            hosts, urls = database.execute(
                """SELECT (SELECT count(*) FROM hosts), sum(pgsize) FROM dbstat('main', 1)
                WHERE name IN (SELECT name FROM sqlite_schema WHERE tbl_name = 'urls')"""
            ).fetchone()
        return hosts, urls

    def copy_for(self, skitter: str, folder: Path) -> GrowingCrawl:
        """A copy in format 1, for another build. Without packs, format 2 only adds tables and columns."""
        known, copy = self.known(), replace(self, skitter=skitter, folder=folder)
        for name in (self.state.name, f"{self.state.name}-wal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(self.folder / name, folder / name)
        with closing(sqlite3.connect(copy.state)) as database:
            database.executescript(
                "PRAGMA user_version = 1; UPDATE crawl SET format = 1; DELETE FROM cursors"
            )
        require(copy.known() == known, f"{skitter} does not find {known} URLs in the copy")
        # Neither writing the output again nor flushing the copy may fall into a timing.
        copy.go_on(1)
        copy.merge()
        os.sync()
        return copy

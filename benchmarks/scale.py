"""What grows with the number of known URLs, and how many connections Skitter holds at once.

One crawl grows through each size by fetching pages of 1,000 new links. At each size it is resumed for one
page, asked for its status, and run for stretches of ordinary pages (2 KB, 10 new links), which add a little
to its size. A stretch's rate runs from its first request to its exit. Seconds, CPU and the stretch's memory
are medians; the growth's memory is its peak.
"""

from __future__ import annotations

import argparse
import resource
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from measure import COST, SKITTER, Run, cost, count_lines, note, require, row, run, span, status_of, table
from synthetic_web import Server, Tally, Web

RICH = 1000
SMALL = 10_000
WORKS = ("connections", "many-hosts", "one-host")
CRAWL = (SKITTER, "crawl", "--state", "crawl.skitter", "--no-sitemaps", "--delay", 0, "-o", "pages.jsonl")
TITLES = ("--fields", "url,status,title")


@dataclass
class Crawl:
    web: Web
    folder: Path
    limit: float
    pages: int = 0
    runs: int = 0

    @property
    def state(self) -> Path:
        return self.folder / "crawl.skitter"

    def counts(self) -> tuple[int, int]:
        """URLs known, and queued."""
        status = status_of(self.state)
        require(not status["failed"], f"some URLs failed: {status['reasons']}")
        return sum(status[key] for key in ("pages", "queued", "skipped", "redirected")), status["queued"]

    def go_on(self, pages: int, links: int = 10) -> tuple[Run, Tally]:
        """Links lead into a folder of this run's own, so they are new."""
        self.pages += pages
        self.runs += 1
        with replace(self.web, links=links, section=f"part-{self.runs}").serve() as server:
            self.web = server.web
            seeds = self.web.seeds() if self.runs == 1 else []
            flags = ("--scope", "any", "--allow-private", "--host-concurrency", 32, "--max-pages", self.pages)
            result = run((*CRAWL, *TITLES, *flags, *seeds), folder=self.folder, limit=self.limit).checked()
            tally = server.tally()
        records = count_lines(self.folder / "pages.jsonl")
        require(
            records == self.pages and tally.pages >= pages,
            f"{records} of {self.pages} records, and {tally.pages} of {pages} pages fetched\n{result.log}",
        )
        return result, tally

    def grow(self, target: int) -> list[Run]:
        runs: list[Run] = []
        known = self.counts()[0] if self.runs else 0
        while known < target:
            runs.append(self.go_on(-((known - target) // RICH), RICH)[0])
            before, known = known, self.counts()[0]
            require(known > before, f"the crawl stopped growing at {known} URLs")
            note(f"{known:,} URLs after {runs[-1].seconds:.1f} s more")
        return runs

    def disk(self) -> tuple[int, int, int]:
        """Hosts known, bytes of the URL table with its indexes, and bytes of the whole state."""
        whole = sum(file.stat().st_size for file in self.folder.glob("crawl.skitter*"))
        with closing(sqlite3.connect(f"file:{self.state}?mode=ro", uri=True)) as database:
            hosts, urls = database.execute(
                """SELECT (SELECT count(*) FROM hosts), sum(pgsize) FROM dbstat('main', 1)
                WHERE name IN (SELECT name FROM sqlite_schema WHERE tbl_name = 'urls')"""
            ).fetchone()
        return hosts, urls, whole

    def waits(self, repeats: int) -> tuple[list[float], list[float]]:
        """Seconds to a resumed crawl's first request, and for `status`."""
        resumes = [self.go_on(1) for _ in range(repeats)]
        command = (SKITTER, "status", "--state", self.state)
        return (
            [tally.first_request - result.started for result, tally in resumes],
            [run(command, folder=self.folder, limit=self.limit).checked().seconds for _ in range(repeats)],
        )


def sizes(hosts: int, folder: Path, options: argparse.Namespace) -> None:
    crawl = Crawl(Web(hosts=hosts, pages=10**12, skew=options.skew, spread=True), folder, options.limit)
    place = f"{hosts:,} host{'s' * (hosts > 1)}"
    table(
        f"Disk and waits, {place}",
        *("Known URLs", "Hosts", "URL table bytes a queued URL", "Whole state bytes a queued URL"),
        *("Seconds to first request", "Against small", "Seconds for `status`", "Against small"),
    )
    small: list[float] = []
    first_rate = first_memory = 0.0
    rows = []
    for size in (SMALL, *sorted(options.sizes)):
        growth = crawl.grow(size)
        require(growth, f"the crawl was already past {size} URLs: use a shorter --stretch")
        (known, queued), (met, urls, whole) = crawl.counts(), crawl.disk()
        resume, status = crawl.waits(options.repeats)
        small = small or [median(resume), median(status)]
        row(
            *(known, met, urls // queued, whole // queued),
            *(
                span(resume),
                f"{median(resume) / small[0]:.2f}x",
                span(status),
                f"{median(status) / small[1]:.2f}x",
            ),
        )
        if size == SMALL:
            continue
        stretches = [crawl.go_on(options.stretch) for _ in range(options.repeats)]
        runs = [result for result, _ in stretches]
        rates = [
            options.stretch / (one.started + one.seconds - tally.first_request) for one, tally in stretches
        ]
        requests = median(tally.requests for _, tally in stretches) / options.stretch
        memory = max(one.memory for one in growth + runs)
        first_rate, first_memory = first_rate or median(rates), first_memory or memory
        rows.append(
            (
                *(
                    known,
                    f"{sum(one.seconds for one in growth):.1f}",
                    round(max(one.memory for one in growth) / 1e6),
                ),
                *(*cost(runs), f"{requests:.2f}", span(rates, 0)),
                *(f"{median(rates) / first_rate:.2f}x", f"{memory / first_memory:.2f}x"),
            )
        )
        note(f"{known:,} URLs: {median(rates):,.0f} pages/s, peak {memory / 1e6:.0f} MB")
    table(
        f"Growth, then stretches of {options.stretch:,} pages, {place}",
        *("Known URLs", "Growth seconds", "Growth peak MB", *COST, "Requests a page", "Pages/s"),
        *("Rate against first", "Highest memory against first"),
    )
    for cells in rows:
        row(*cells)


def hold(server: Server, descriptors: tuple[int, int], limit: float) -> None:
    count = server.web.hosts
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "seeds.txt").write_text("\n".join(server.web.seeds()))
        command = (*CRAWL, *TITLES, "-i", "seeds.txt", "--concurrency", count, "--retries", 0)
        result = run(command, folder=folder, limit=limit, descriptors=descriptors).checked()
        records = count_lines(folder / "pages.jsonl")
    tally = server.tally()
    said = next((line for line in result.log.splitlines() if "descriptors" in line), "")
    require(records == len(tally.distinct) == count, f"{records} of {count} pages\n{result.log}")
    row(*descriptors, tally.most_held, records, *cost([result]), said)


def connections(options: argparse.Namespace) -> None:
    count, hard = options.connections, resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    table(
        f"`--concurrency {count}` on as many hosts, which answer after {options.latency:g} s",
        *(
            "Soft descriptor limit",
            "Hard limit",
            "Most requests held at once",
            "Pages",
            *COST,
            "Skitter said",
        ),
    )
    with Web(hosts=count, pages=count, latency=options.latency).serve() as server:
        for descriptors in ((hard, hard), (256, hard), (256, max(256, count // 2))):
            hold(server, descriptors, options.limit)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--works", nargs="+", choices=WORKS, default=WORKS)
    parser.add_argument("--sizes", nargs="+", type=int, default=(1_000_000, 10_000_000), help="known URLs")
    parser.add_argument("--hosts", type=int, default=100_000)
    parser.add_argument("--skew", type=float, default=0.5, help="of host sizes; 0 is even (0.5)")
    parser.add_argument("--stretch", type=int, default=5000, help="pages (5000)")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--connections", type=int, default=2000)
    parser.add_argument("--latency", type=float, default=2, help="seconds that a connection is held (2)")
    parser.add_argument("--limit", type=float, default=1200, help="seconds for one run (1200)")
    options = parser.parse_args()
    for work in options.works:
        if work == "connections":
            connections(options)
            continue
        with tempfile.TemporaryDirectory() as folder:
            sizes(options.hosts if work == "many-hosts" else 1, Path(folder), options)


if __name__ == "__main__":
    main()

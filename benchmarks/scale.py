"""What grows with the number of known URLs, and how many connections Skitter holds at once.

One crawl grows through each size by fetching pages of 1,000 new links. At each size it is resumed for one
page, asked for its status, and run for stretches of ordinary pages (2 KB, 10 new links). At the largest, a
stretch of 1,000-link pages comes first, and gives the new URLs a second.

A stretch grows the crawl by a little over an eighth, so that it merges every link that it found before it
exits. Its rate runs from its first request to its exit. Seconds, CPU and the stretch's memory are medians;
the growth's memory and the write-ahead log are peaks.
"""

from __future__ import annotations

import argparse
import resource
import shutil
import tempfile
from math import ceil
from pathlib import Path
from statistics import median

from growing_crawl import CRAWL, ORDINARY, RICH, TITLES, GrowingCrawl, Stretch
from measure import COST, SKITTER, cost, count_lines, note, require, row, run, span, table
from synthetic_web import Server, Web

SMALL = 10_000
# Over an eighth of the known URLs, counted either before the stretch or after it.
STRETCH_SHARE = 0.145
WORKS = ("connections", "many-hosts", "one-host")


class Tables:
    """Rows that are gathered at each size, and printed table by table."""

    def __init__(self) -> None:
        self._rows: dict[str, list[dict[str, object]]] = {}

    def add(self, title: str, cells: dict[str, object]) -> None:
        self._rows.setdefault(title, []).append(cells)
        note(f"{title}: " + "; ".join(f"{name}: {cell}" for name, cell in cells.items()))

    def show(self, place: str) -> None:
        for title, rows in self._rows.items():
            table(f"{title}, {place}", *rows[0])
            for cells in rows:
                row(*cells.values())


def memory_of(runs: list[Stretch]) -> int:
    return round(max(one.run.memory for one in runs) / 1e6)


def log_of(runs: list[Stretch]) -> int:
    return round(max(one.log_bytes for one in runs) / 1e6)


def grow(crawl: GrowingCrawl, size: int, tables: Tables) -> None:
    before = crawl.known() if crawl.runs else 0
    require(before < size, f"the crawl was already past {size} URLs: use sizes further apart")
    runs = crawl.grow(before, size)
    known, seconds = crawl.known(), sum(one.run.seconds for one in runs)
    cells = {
        "From": before,
        "To known URLs": known,
        "Seconds": f"{seconds:.1f}",
        "New URLs/s": round((known - before) / seconds),
        "Peak MB": memory_of(runs),
        "Peak write-ahead log MB": log_of(runs),
        "State MB": round(crawl.size() / 1e6),
        "Web server's CPU seconds": f"{sum(one.tally.cpu for one in runs):.1f}",
    }
    tables.add("Growth, with start-up and every merge", cells)


def disk_and_waits(crawl: GrowingCrawl, repeats: int, small: list[float], tables: Tables) -> list[float]:
    """Returns the median seconds to a resumed crawl's first request, and for `status`."""
    known, queued, whole = crawl.known(), crawl.status()["queued"], crawl.size()
    hosts, urls = crawl.hosts_and_url_bytes()
    resumes = [crawl.go_on(1) for _ in range(repeats)]
    resume = [one.tally.first_request - one.run.started for one in resumes]
    command = (SKITTER, "status", "--state", crawl.state)
    status = [run(command, folder=crawl.folder, limit=crawl.limit).checked().seconds for _ in range(repeats)]
    crawl.merge()
    waits = [median(resume), median(status)]
    small = small or waits
    cells = {
        "Known URLs": known,
        "Hosts": hosts,
        "URL table bytes a queued URL": urls // queued,
        "Whole state bytes a queued URL": whole // queued,
        "Seconds to first request": span(resume),
        "Those against small": f"{waits[0] / small[0]:.2f}x",
        "Seconds for `status`": span(status),
        "These against small": f"{waits[1] / small[1]:.2f}x",
    }
    tables.add("Disk and waits", cells)
    return waits


def whole_stretch(crawl: GrowingCrawl, links: int, pages: int | None = None) -> tuple[Stretch, int]:
    """A stretch that begins and ends with nothing staged, and the URLs that it added."""
    before = crawl.known()
    stretch = crawl.go_on(pages or ceil(before * STRETCH_SHARE / links), links)
    added = crawl.known() - before
    require(pages or added > before / 8, f"a stretch added only {added} URLs to {before}")
    return stretch, added


def new_urls(crawl: GrowingCrawl, options: argparse.Namespace, tables: Tables) -> None:
    known, builds = crawl.known(), {}
    if options.baseline:
        with tempfile.TemporaryDirectory() as folder:
            copy = crawl.copy_for(options.baseline, Path(folder))
            copy.warm_up()
            builds["Baseline"] = whole_stretch(copy, RICH, options.baseline_pages)
    crawl.warm_up()
    builds["This"] = whole_stretch(crawl, RICH)
    first = 0.0
    for name, (stretch, added) in builds.items():
        rate = added / stretch.seconds
        first = first or rate
        cells = {
            "Build": name,
            "Known URLs": known,
            "New URLs": added,
            "Seconds": f"{stretch.seconds:.1f}",
            "New URLs/s": round(rate),
            "Ratio": f"{rate / first:.2f}x",
            "Peak MB": memory_of([stretch]),
            "Peak write-ahead log MB": log_of([stretch]),
        }
        tables.add(f"A stretch of pages with {RICH:,} new links", cells)


def ordinary_pages(crawl: GrowingCrawl, options: argparse.Namespace, first: float, tables: Tables) -> float:
    """Returns the median pages a second."""
    known, stretches = crawl.known(), []
    for _ in range(options.repeats):
        stretches.append(
            crawl.go_on(options.stretch) if options.stretch else whole_stretch(crawl, ORDINARY)[0]
        )
        crawl.merge()
    rates = [one.pages / one.seconds for one in stretches]
    cells = {
        "From": known,
        "To known URLs": crawl.known(),
        "Pages a stretch": span([one.pages for one in stretches], 0),
        **dict(zip(COST, cost([one.run for one in stretches]), strict=True)),
        "Peak write-ahead log MB": log_of(stretches),
        "Requests a page": f"{median(one.tally.requests / one.pages for one in stretches):.2f}",
        "Pages/s": span(rates, 0),
        "Rate against first": f"{median(rates) / (first or median(rates)):.2f}x",
    }
    kind = (
        "leave links staged, and so hide the cost of merging" if options.stretch else "merge all their links"
    )
    tables.add(f"Stretches of ordinary pages that {kind}", cells)
    return median(rates)


def sizes(hosts: int, folder: Path, options: argparse.Namespace) -> None:
    web = Web(hosts=hosts, pages=10**12, skew=options.skew, spread=True)
    crawl, tables = GrowingCrawl(web, folder, options.limit), Tables()
    small: list[float] = []
    first_rate = 0.0
    try:
        for size in (SMALL, *sorted(options.sizes)):
            grow(crawl, size, tables)
            waits = disk_and_waits(crawl, options.repeats, small, tables)
            small = small or waits
            if size == max(options.sizes):
                new_urls(crawl, options, tables)
            if size != SMALL:
                rate = ordinary_pages(crawl, options, first_rate, tables)
                first_rate = first_rate or rate
        if options.grow_to:
            grow(crawl, options.grow_to, tables)
    finally:
        # A check that fails late in a long run must not cost the figures before it.
        tables.show(f"{hosts:,} host{'s' * (hosts > 1)}")


def hold(server: Server, descriptors: tuple[int, int], limit: float) -> None:
    count = server.web.hosts
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "seeds.txt").write_text("\n".join(server.web.seeds()))
        command = (SKITTER, *CRAWL, *TITLES, "-i", "seeds.txt", "--concurrency", count, "--retries", 0)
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
    add = parser.add_argument
    add("--works", nargs="+", choices=WORKS, default=WORKS)
    add("--sizes", nargs="+", type=int, default=(1_000_000, 10_000_000), help="known URLs")
    add("--hosts", type=int, default=100_000)
    add("--skew", type=float, default=0.5, help="of host sizes; 0 is even (0.5)")
    add("--stretch", type=int, metavar="PAGES", help="short stretches instead, which leave links staged")
    add("--grow-to", type=int, metavar="URLS", help="after the sizes, only grow: for memory and the log")
    add("--baseline", metavar="COMMAND", help="another build's `skitter`, to compare new URLs a second")
    add("--baseline-pages", type=int, default=200, help="of its stretch, on a copy of the state (200)")
    add("--repeats", type=int, default=3)
    add("--connections", type=int, default=2000)
    add("--latency", type=float, default=2, help="seconds that a connection is held (2)")
    add("--limit", type=float, default=7200, help="seconds for one run (7200)")
    options = parser.parse_args()
    if options.baseline:
        command = shutil.which(options.baseline)
        require(command, f"--baseline: {options.baseline} is not a command")
        options.baseline = str(Path(str(command)).absolute())
    for work in options.works:
        if work == "connections":
            connections(options)
            continue
        with tempfile.TemporaryDirectory() as folder:
            sizes(options.hosts if work == "many-hosts" else 1, Path(folder), options)


if __name__ == "__main__":
    main()

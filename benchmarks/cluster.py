"""Several workers against one, PostgreSQL against SQLite, and what a page costs the database.

  stores    PostgreSQL against SQLite
  workers   several workers against one
  lopsided  the same, when most pages are on hosts that hash to one worker's first share
  idle      a crawl of one domain, alone and beside idle workers
  rate      --rate, with the database far away
  ceiling   the time for which commits hold the crawl's serial sections, and the pages/s that it allows
  packs     the database's bytes a page, without and with --bodies-at

PostgreSQL runs on this machine with its default settings, so every commit is synced. The workers start
together, with the same command. Seconds and ratios cover the whole run; the steady rate is that of the
middle half of the pages, without start-up, the first sharing of hosts, and the tail.
"""

from __future__ import annotations

import argparse
import tempfile
from argparse import Namespace
from bisect import bisect_left
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import median

from fleet import Crawl, Fleet
from measure import COST, SKITTER, Command, cost, note, require, row, run, table
from postgres_server import Postgres, postgres
from relay import Relay
from synthetic_web import Web, address_of

from skitter._model.urls import SHARDS, domain_of, shard_of

FAST = ("--host-concurrency", 32)
TITLES = ("--fields", "url,status,title")


def compare(
    title: str, web: Web, cases: dict[str, Fleet], flags: Command, repeats: int, limit: float
) -> None:
    """Ratios are to the first case."""
    results: dict[str, list[Crawl]] = {name: [] for name in cases}
    for _ in range(repeats):
        for name, fleet in cases.items():
            results[name].append(fleet.crawl(web, flags, limit))
            note(f"{name}: {results[name][-1].run.seconds:.2f} s")
    table(
        f"{title}: {web.pages:,} pages of 2 KB on {web.hosts:,} host{'s' * (web.hosts > 1)},"
        f" `{' '.join(map(str, flags))}`",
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


def fast_work(options: Namespace) -> tuple[Web, Command]:
    return Web(hosts=options.hosts, pages=options.store_pages), FAST


def slow_work(options: Namespace) -> tuple[Web, Command]:
    web = Web(hosts=options.hosts, pages=options.worker_pages, latency=options.latency)
    return web, ("--concurrency", options.concurrency, "--processes", 1)


def one_and_several(database: Postgres, options: Namespace) -> dict[str, Fleet]:
    return {"1 worker": Fleet(database), f"{options.workers} workers": Fleet(database, options.workers)}


def stores(database: Postgres, options: Namespace) -> None:
    web, flags = fast_work(options)
    cases = {"SQLite": Fleet(None), "PostgreSQL": Fleet(database)}
    compare("One worker, no latency", web, cases, flags, options.repeats, options.limit)


def workers(database: Postgres, options: Namespace) -> None:
    web, flags = slow_work(options)
    title = f"Latency of {1000 * web.latency:g} ms"
    compare(title, web, one_and_several(database, options), flags, options.worker_repeats, options.limit)


def lopsided(database: Postgres, options: Namespace) -> None:
    web, flags = slow_work(options)
    shards = SHARDS // options.workers
    heavy = [shard_of(domain_of(address_of(host))) < shards for host in range(web.hosts)]
    require(0 < sum(heavy) < web.hosts, "the hosts all hash to one side: use more --hosts")
    # Each host has its first page whatever its weight.
    pages = {True: options.heavy_share * web.pages, False: (1 - options.heavy_share) * web.pages}
    web = replace(web, weights=tuple(max(0.0, pages[side] / heavy.count(side) - 1) for side in heavy))
    share = sum(size for size, side in zip(web.sizes, heavy, strict=True) if side) / web.pages
    require(abs(share - options.heavy_share) < 0.01, f"the share is {share:.0%}: use more --worker-pages")
    title = (
        f"Latency of {1000 * web.latency:g} ms, and {share:.0%} of the pages"
        f" on the {sum(heavy)} hosts of shards 0 to {shards - 1}"
    )
    compare(title, web, one_and_several(database, options), flags, options.worker_repeats, options.limit)


def idle(database: Postgres, options: Namespace) -> None:
    # Any worker may get the domain, so none has an output: each would write the whole crawl.
    cases = {
        "1 worker": Fleet(database, outputs=False),
        f"With {options.workers - 1} idle": Fleet(database, options.workers, outputs=False),
    }
    web = Web(pages=options.idle_pages)
    compare("One domain, no latency, no outputs", web, cases, FAST, options.repeats, options.limit)


def rate(database: Postgres, options: Namespace) -> None:
    web = Web(hosts=options.hosts, pages=options.rate_pages)
    with closing(Relay(database.port, options.round_trip)) as relay:
        far = replace(database, port=relay.port)
        round_trip = far.round_trip()
        require(round_trip >= options.round_trip, f"the relay's round trip is only {round_trip:.4f} s")
        table(
            f"`--rate {options.rate:g}` as the web server saw it, with PostgreSQL {1000 * round_trip:.1f} ms away:"
            f" {web.pages:,} pages on {web.hosts:,} hosts",
            *("Workers", "Requests", "Requests/s, first to last", "Steady requests/s", "Most in any second"),
        )
        for count in options.rate_workers:
            flags = ("--rate", options.rate, "--processes", 1)
            times = Fleet(far, count).crawl(web, flags, options.limit).tally.arrivals
            middle = times[len(times) // 4 : len(times) * 3 // 4]
            whole, steady = ((len(part) - 1) / (part[-1] - part[0]) for part in (times, middle))
            most = max(bisect_left(times, at + 1) - index for index, at in enumerate(times))
            row(count, len(times), f"{whole:.1f}", f"{steady:.1f}", most)
            require(whole <= 1.02 * options.rate, f"{whole:.1f} requests a second is more than --rate")


def ceiling(database: Postgres, options: Namespace) -> None:
    table(
        "Serial time, by the database's clock. The ceiling is derived: pages over serial time",
        *("Crawl", "Pages/s", "Commits", "Serial µs a commit", "Pages a commit", "Ceiling, pages/s"),
        "Database CPU µs a page",
    )
    web, flags = fast_work(options)
    cases = {
        "1 fast worker, full batches": (1, (web, flags)),
        "The same, with packs": (1, (web, (*flags, "--bodies-at", "packs"))),
        f"{options.workers} slow workers, small batches": (options.workers, slow_work(options)),
    }
    for name, (count, (web, flags)) in cases.items():
        crawl = Fleet(database, count).crawl(web, flags, options.limit)
        counts = database.counts()
        commits, serial = counts.get("commits", 0), counts.get("serial_us", 0) / 1e6
        require(commits and serial, "the state counts no `commits` or no `serial_us`")
        require(
            serial < crawl.run.seconds, f"{serial:.1f} s were serial in a run of {crawl.run.seconds:.1f} s"
        )
        row(
            *(name, round(web.pages / crawl.run.seconds), commits, round(serial * 1e6 / commits)),
            *(
                f"{web.pages / commits:.1f}",
                round(web.pages / serial),
                round(crawl.used[0] * 1e6 / web.pages),
            ),
        )


def packs(database: Postgres, options: Namespace) -> None:
    web, flags = fast_work(options)
    table(
        f"Bytes a page, for {web.pages:,} pages of 2 KB with {web.links} links on {web.hosts:,} hosts",
        *("Bodies", "Tables and indexes", "The largest of those", "Write-ahead log", "Packs"),
    )
    cases = {"In the database": (False, ()), "In packs": (True, ()), "In packs, titles only": (True, TITLES)}
    for name, (packed, fields) in cases.items():
        with tempfile.TemporaryDirectory() as temporary:
            folder, place = Path(temporary), Path(temporary, "packs")
            bodies = ("--bodies-at", place) if packed else ()
            crawl = Fleet(database).crawl(web, (*flags, *fields, *bodies), options.limit)
            export = (SKITTER, "export", "pages", "--state", database.url(), "-o", "pages.warc")
            run(export, folder=folder, limit=options.limit).checked()
            whole = (folder / "pages.warc").read_bytes().count(b"</nav></html>")
            outside = sum(file.stat().st_size for file in place.rglob("*") if file.is_file())
        require(whole == web.pages, f"{whole} of {web.pages} bodies could be read back")
        require(bool(outside) == packed, f"the packs hold {outside} bytes")
        sizes = database.empty_tables()
        largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:4]
        row(
            *(name, sum(sizes.values()) // web.pages),
            ", ".join(f"{one} {sizes[one] // web.pages:,}" for one in largest),
            *(round(crawl.used[2] / web.pages), outside // web.pages),
        )


WORKS = {work.__name__: work for work in (stores, workers, lopsided, idle, rate, ceiling, packs)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--works", nargs="+", choices=WORKS, default=WORKS)
    add("--hosts", type=int, default=400)
    add("--store-pages", type=int, default=20_000, help="for stores, packs and the fast ceiling (20000)")
    add("--worker-pages", type=int, default=10_000, help="for workers, lopsided and the slow ceiling (10000)")
    add("--idle-pages", type=int, default=10_000, help="for idle (10000)")
    add("--rate-pages", type=int, default=1500, help="for rate (1500)")
    add("--workers", type=int, default=4)
    add("--concurrency", type=int, default=25, help="of each of those workers (25)")
    add("--latency", type=float, default=0.25, help="seconds (0.25)")
    add(
        "--heavy-share", type=float, default=0.9, help="of the pages, on one worker's hosts in lopsided (0.9)"
    )
    add("--rate", type=float, default=50, help="requests a second (50)")
    add("--rate-workers", nargs="+", type=int, default=(1, 3), help="(1 3)")
    add("--round-trip", type=float, default=0.02, help="seconds to the database and back, in rate (0.02)")
    add("--repeats", type=int, default=3, help="of stores and idle (3)")
    add("--worker-repeats", type=int, default=1, help="latency sets these times, so one (1)")
    add("--limit", type=float, default=300, help="seconds for one run (300)")
    options = parser.parse_args()
    with postgres() as database:
        for name in options.works:
            WORKS[name](database, options)


if __name__ == "__main__":
    main()

"""`skitter serve`: what a scrape adds to a fetch, many callers at once, a job against `skitter crawl`, and growth.

Each part has a new server. The callers and nginx share the machine's cores with it.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from measure import ENVIRONMENT, SKITTER, Tree, await_port, free_port, note, require, row, run, span, table
from speed import ROOT, nginx, write_pages
from synthetic_web import Web, address_of

PARTS = ("scrape", "callers", "manual", "small-pages", "growth")
PACE = ("--delay", "0", "--host-concurrency", "32")
WARM_UP = 20
POLL_EVERY = 0.025
PAGES_IN_SMALL_JOB = 3
SMALL_JOBS_AT_ONCE = 8


class Client:
    """One connection, kept alive. It costs less than an HTTP library, whose time would count as the server's."""

    def __init__(self, address: str, limit: float) -> None:
        self._connection, self._limit = HTTPConnection(address, timeout=limit), limit

    def close(self) -> None:
        self._connection.close()

    def send(self, url: str, body: object = None) -> tuple[int, bytes]:
        target = urlsplit(url)._replace(scheme="", netloc="").geturl()
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        self._connection.request(method, target, data)
        reply = self._connection.getresponse()
        return reply.status, reply.read()

    def call(self, url: str, body: object = None) -> Any:
        status, data = self.send(url, body)
        require(status == 200, f"{url} answered {status}: {data[:300]!r}")
        return json.loads(data)

    def crawl(self, seed: str, limit: int) -> Any:
        """Returns the job once it has completed."""
        deadline = time.monotonic() + self._limit
        job_id = self.call("/v2/crawl", {"url": seed, "limit": limit, "crawlEntireDomain": True})["id"]
        while (job := self.call(f"/skitter/jobs/{job_id}")["job"])["status"] == "scraping":
            require(time.monotonic() < deadline, f"a job reached the time limit: {job}")
            time.sleep(POLL_EVERY)
        require(job["status"] == "completed", f"a job did not complete: {job}")
        return job

    def documents(self, job_id: str) -> Iterator[Any]:
        following = f"/v2/crawl/{job_id}"
        while following:
            reply = self.call(following)
            yield from reply["data"]
            following = reply["next"]


class Server(NamedTuple):
    address: str
    tree: Tree
    limit: float

    def client(self) -> closing[Client]:
        return closing(Client(self.address, self.limit))


@contextmanager
def serving(limit: float) -> Iterator[Server]:
    port = free_port()
    command = [SKITTER, "serve", "--listen", str(port), "--key-file", "key", "--allow-private", "-q", *PACE]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, env=ENVIRONMENT) as process,
    ):
        try:
            await_port(port, process)
            server = Server(f"127.0.0.1:{port}", Tree([process.pid]), limit)
            with server.client() as client:
                client.send("/healthz")
            yield server
        finally:
            process.terminate()


@contextmanager
def site(pages: int, root: Path | None = None) -> Iterator[Web]:
    """nginx with `root`, or with that many pages of 2 KB."""
    port = tls_port = free_port()
    while tls_port == port:
        tls_port = free_port()
    web = Web(pages=pages, port=port)
    with tempfile.TemporaryDirectory() as name:
        if root is None:
            write_pages(web, Path(name))
        with nginx(Path(name), root or Path(name, address_of(0)), 1, port, tls_port):
            yield web


def fault_of_scrape(client: Client, web: Web, page: int) -> str | None:
    try:
        status, data = client.send("/v2/scrape", {"url": web.url(0, page)})
    except (OSError, HTTPException) as error:
        client.close()
        return type(error).__name__
    if status != 200:
        return f"status {status}"
    return None if f" {page} of site 0" in json.loads(data)["data"]["markdown"] else "not the page's text"


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[int(share * (len(values) - 1))]


def scrape(options: argparse.Namespace) -> None:
    fetches, scrapes = list[float](), list[float]()
    with (
        site(WARM_UP + options.scrapes) as web,
        serving(options.limit) as server,
        server.client() as client,
        closing(Client(urlsplit(web.url(0)).netloc, options.limit)) as bare,
    ):
        for page in range(web.pages):
            started = time.perf_counter()
            status, _ = bare.send(web.url(0, page))
            fetched = time.perf_counter()
            fault = fault_of_scrape(client, web, page)
            scraped = time.perf_counter()
            require(status == 200 and not fault, f"page {page}: nginx answered {status}; the scrape: {fault}")
            if page >= WARM_UP:
                fetches.append(1000 * (fetched - started))
                scrapes.append(1000 * (scraped - fetched))
    added = [whole - fetch for whole, fetch in zip(scrapes, fetches, strict=True)]
    title = f"{len(added):,} pages of 2 KB, each fetched and then scraped, after {WARM_UP} to warm up"
    table(title, "Milliseconds", "Median", "95th percentile")
    for name, values in (("A bare fetch", fetches), ("A scrape", scrapes), ("The scrape adds", added)):
        row(name, f"{median(values):.2f}", f"{percentile(values, 0.95):.2f}")


def callers(options: argparse.Namespace) -> None:
    together = threading.Barrier(options.callers)
    with site(options.callers * options.calls) as web, serving(options.limit) as server:

        def call(caller: int) -> list[tuple[str | None, float]]:
            results = []
            with server.client() as client:
                together.wait()
                for page in range(caller, web.pages, options.callers):
                    asked = time.perf_counter()
                    results.append((fault_of_scrape(client, web, page), time.perf_counter() - asked))
            return results

        started = time.perf_counter()
        with ThreadPoolExecutor(options.callers) as threads:
            results = [result for own in threads.map(call, range(options.callers)) for result in own]
        seconds = time.perf_counter() - started
    faults, waits = Counter(fault for fault, _ in results if fault), [1000 * taken for _, taken in results]
    kinds = "".join(f"; {fault}: {count:,}" for fault, count in faults.most_common())
    title = f"{options.callers:,} callers at once on a new server, each with {options.calls} scrapes"
    table(title, "Scrapes", "Errors", "Scrapes/s", "Median ms", "Slowest ms")
    rate = round(len(results) / seconds)
    row(len(results), f"{faults.total():,}{kinds}", rate, round(median(waits)), round(max(waits)))


def by_command(seed: str, limit: float) -> tuple[float, list[str]]:
    """The seconds, and the URLs of the pages that have Markdown."""
    command = (
        SKITTER,
        "crawl",
        seed,
        *PACE,
        "--scope",
        "host",
        "--state",
        "crawl.skitter",
        "-o",
        "pages.jsonl",
    )
    with tempfile.TemporaryDirectory() as folder:
        seconds = run(command, folder=Path(folder), limit=limit).checked().seconds
        with Path(folder, "pages.jsonl").open("rb") as lines:
            return seconds, sorted(page["url"] for page in map(json.loads, lines) if page.get("markdown"))


def by_job(seed: str, limit: float) -> tuple[float, list[str]]:
    with serving(limit) as server, server.client() as client:
        started = time.perf_counter()
        job = client.crawl(seed, 10_000_000)
        seconds = time.perf_counter() - started
        return seconds, sorted(d["metadata"]["url"] for d in client.documents(job["id"]) if d.get("markdown"))


def compare(title: str, seed: str, options: argparse.Namespace) -> None:
    contenders = {"`skitter crawl`, with its start-up": by_command, "A new server's first job": by_job}
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    expected: list[str] = []
    for _ in range(options.repeats):
        for name, contender in contenders.items():
            os.sync()  # Or this contender would pay for the writes of the last.
            taken, urls = contender(seed, options.limit)
            note(f"{name}: {taken:.2f} s, {len(urls)} pages")
            expected = expected or urls
            differing = sorted(set(urls) ^ set(expected))[:5]
            require(
                urls and urls == expected,
                f"{len(urls)} pages, not {len(expected)}; these differ: {differing}",
            )
            seconds[name].append(taken)
    columns = (
        "Markdown from",
        "Runs",
        "The same pages",
        "Seconds (range)",
        "Pages/s",
        "Time against the command",
    )
    table(title, *columns)
    command = median(next(iter(seconds.values())))
    for name, values in seconds.items():
        rate = round(len(expected) / median(values))
        row(name, len(values), len(expected), span(values), rate, f"{median(values) / command:.2f}x")


def manual(options: argparse.Namespace) -> None:
    subprocess.run([ROOT / "scripts" / "fetch-sites", options.site], check=True)
    root = ROOT / ".cache" / "sites" / options.site
    for file in root.rglob("*.html"):  # Or the first contender would pay for a cold disk.
        file.read_bytes()
    index = min(root.glob("index.*html"), key=lambda file: len(file.name))
    with site(1, root) as web:
        compare(options.site, f"http://{address_of(0)}:{web.port}/{index.name}", options)


def small_pages(options: argparse.Namespace) -> None:
    with site(options.pages) as web:
        compare(f"{web.pages:,} pages of 2 KB on one host", web.url(0), options)


def growth(options: argparse.Namespace) -> None:
    quarter = -(-options.jobs // 4)
    with site(PAGES_IN_SMALL_JOB) as web, serving(options.limit) as server:

        def work(jobs: range) -> None:
            with server.client() as client:
                for _ in jobs:
                    job = client.crawl(web.url(0), 100)
                    require(job["completed"] == web.pages, f"a job lacks pages: {job}")

        title = f"{4 * quarter:,} jobs of {web.pages} pages, {SMALL_JOBS_AT_ONCE} at once, over all processes"
        columns = "Peak MB", "MB at rest", "Peak descriptors", "Descriptors at rest", "Processes"
        table(title, "Quarter", "Jobs so far", "Jobs/s", *columns)
        for number in range(1, 5):
            started, samples = time.perf_counter(), []
            with ThreadPoolExecutor(SMALL_JOBS_AT_ONCE) as threads:
                shares = [range(first, quarter, SMALL_JOBS_AT_ONCE) for first in range(SMALL_JOBS_AT_ONCE)]
                working = [threads.submit(work, share) for share in shares]
                while wait(working, timeout=0.1).not_done:
                    samples.append((server.tree.memory(), server.tree.descriptors()))
            for share in working:
                share.result()
            rate = round(quarter / (time.perf_counter() - started))
            time.sleep(1)  # For the last jobs to close their files.
            memory, descriptors = server.tree.memory(), server.tree.descriptors()
            most_memory, most_descriptors = map(max, zip(*samples, (memory, descriptors), strict=True))
            megabytes = f"{most_memory / 1e6:.1f}", f"{memory / 1e6:.1f}"
            row(
                number,
                number * quarter,
                rate,
                *megabytes,
                most_descriptors,
                descriptors,
                len(server.tree.pids),
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--scrapes", type=int, default=500, help="one after another (500)")
    parser.add_argument("--callers", type=int, default=200, help="at once (200)")
    parser.add_argument("--calls", type=int, default=5, help="scrapes by each caller (5)")
    parser.add_argument("--site", default="python3.11-doc", help="the manual's package (python3.11-doc)")
    parser.add_argument("--pages", type=int, default=10_000, help="small pages (10,000)")
    parser.add_argument("--repeats", type=int, default=3, help="turns of the job and the command (3)")
    parser.add_argument("--jobs", type=int, default=2000, help="small jobs (2,000)")
    parser.add_argument("--limit", type=float, default=120, help="seconds for one crawl or call (120)")
    options = parser.parse_args()
    parts = dict(zip(PARTS, (scrape, callers, manual, small_pages, growth), strict=True))
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()

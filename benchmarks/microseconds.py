"""Where a page's CPU time goes: by thread and process in a real crawl, then by step inside a parser.

The steps are timed alone, on an idle machine, and so add up to less than the parsers take during a crawl.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from measure import free_port, row, table
from speed import ROOT, nginx, write_pages
from synthetic_web import Web, address_of

import skitter
from skitter._extract.html import content_of, tree_of
from skitter._extract.links import LinkResolver, Outline, hrefs_of
from skitter._model.packing import compress, pack

SITE = "openjdk-17-doc"
THREADS = {"engine": "Engine: libcurl, scheduler, sockets", "store": "Store: links, SQL", "output": "Output"}


def by_thread(seed: str, wants_markdown: bool) -> dict[str, float]:
    seconds: dict[str, float] = {}

    def sample(_: object) -> None:
        for thread in threading.enumerate():
            name = thread.name.removeprefix("skitter-").partition("_")[0]
            if name in THREADS and thread.ident:
                with suppress(OSError):
                    seconds[THREADS[name]] = time.clock_gettime(time.pthread_getcpuclockid(thread.ident))

    before = os.times()
    with tempfile.TemporaryDirectory() as folder:
        fields = None if wants_markdown else "url,status,title"
        crawl = skitter.crawl(seed, delay=0, host_concurrency=32, fields=fields, output=f"{folder}/p.jsonl")
        pages = crawl.run(sample).pages
    after = os.times()
    seconds = {name: seconds[name] for name in THREADS.values()}
    seconds["Parsers"] = sum(after[2:4]) - sum(before[2:4])
    seconds["All"] = sum(after[:4]) - sum(before[:4])
    return {name: spent / pages for name, spent in seconds.items()}


def by_step(root: Path, wants_markdown: bool) -> dict[str, float]:
    nanoseconds: Counter[str] = Counter()

    @contextmanager
    def step(name: str) -> Iterator[None]:
        started = time.process_time_ns()
        yield
        nanoseconds[f"Parser step: {name}"] += time.process_time_ns() - started

    files, resolver = sorted(root.rglob("*.html")), LinkResolver()
    for file in files:
        body, url = file.read_bytes(), f"http://127.0.0.1/{file.relative_to(root)}"
        with step("decode, build the tree"):
            tree, charset = tree_of(body, None)
        with step("title, links"):
            pack(list(resolver.resolve_all(Outline(tree, url).base, hrefs_of(tree), charset)))
        with step("compress the body"):
            compress(body)
        if wants_markdown:
            with step("main content, Markdown"):
                pack(content_of(tree, url, whole_page=False, metadata=False).markdown)
    return {name: spent / 1e9 / len(files) for name, spent in nanoseconds.items()}


def column(root: Path, path: str, wants_markdown: bool) -> dict[str, float]:
    port, tls_port = free_port(), free_port()
    with tempfile.TemporaryDirectory() as folder, nginx(Path(folder), root, 1, port, tls_port):
        threads = by_thread(f"http://{address_of(0)}:{port}{path}", wants_markdown)
    return threads | by_step(root, wants_markdown)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    subprocess.run([ROOT / "scripts" / "fetch-sites", SITE], check=True)
    site, web = ROOT / ".cache" / "sites" / SITE, Web(hosts=1, pages=20_000)
    with tempfile.TemporaryDirectory() as folder:
        write_pages(web, Path(folder))
        columns = {
            "2 KB pages, titles": column(Path(folder, address_of(0)), web.path(0), False),
            "OpenJDK, titles": column(site, "/index.html", False),
            "OpenJDK, Markdown": column(site, "/index.html", True),
        }
    table("CPU microseconds a page", "Where", *columns)
    for name in columns["OpenJDK, Markdown"]:
        row(name, *(round(each[name] * 1e6) if name in each else "" for each in columns.values()))


if __name__ == "__main__":
    main()

"""Where a page's CPU time goes: by thread and process in a real crawl, then by step, beside libcurl alone.

The steps are timed alone, on an idle machine, and so add up to less than they take during a crawl.
"""

from __future__ import annotations

import argparse
import os
import select
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pycurl
from measure import free_port, require, row, table
from speed import ROOT, nginx, write_pages
from synthetic_web import Web, address_of

import skitter
from skitter._extract.html import content_of, tree_of
from skitter._extract.links import LinkResolver, Outline, hrefs_of
from skitter._extract.quick import quick_parser
from skitter._model.packing import compress, pack
from skitter._model.records import Job
from skitter._net.sockets import Sockets

SITE = "openjdk-17-doc"
AT_ONCE = 32
THREADS = {
    "engine": "Engine: libcurl, scheduler, scanner",
    "store": "Store's thread",
    "output": "Output",
}
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"


def by_thread(seed: str, wants_markdown: bool) -> dict[str, float]:
    seconds = dict.fromkeys([*THREADS.values(), "Store's process"], 0.0)

    def sample(_: object) -> None:
        for thread in threading.enumerate():
            name = thread.name.removeprefix("skitter-").partition("_")[0]
            if name in THREADS and thread.ident:
                with suppress(OSError):
                    seconds[THREADS[name]] = time.clock_gettime(time.pthread_getcpuclockid(thread.ident))
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if "store_process" in " ".join(child.cmdline()):
                    seconds["Store's process"] = sum(child.cpu_times()[:2])

    before = os.times()
    with tempfile.TemporaryDirectory() as folder:
        fields, output = None if wants_markdown else "url,status,title", f"{folder}/p.jsonl"
        pages = (
            skitter.crawl(seed, delay=0, host_concurrency=AT_ONCE, fields=fields, output=output)
            .run(sample)
            .pages
        )
    after = os.times()
    children = sum(after[2:4]) - sum(before[2:4])
    if wants_markdown:
        seconds["Parsers"] = children - seconds["Store's process"]
    else:
        # The last sample misses its end, and these crawls start no other process.
        seconds["Store's process"] = children
    seconds["All"] = sum(after[:4]) - sum(before[:4])
    return {name: spent / pages for name, spent in seconds.items()}


def libcurl_alone(urls: list[str]) -> float:
    """Fetching and nothing else, through pycurl, with headers and bodies handed to Python."""
    multi, sockets, received, waiting = pycurl.CurlMulti(), Sockets(), list[bytes](), list(urls)
    multi.setopt(pycurl.M_SOCKETFUNCTION, sockets.watch)
    multi.setopt(pycurl.M_TIMERFUNCTION, lambda _: None)
    idle = [pycurl.Curl() for _ in range(AT_ONCE)]
    for handle in idle:
        for option, value in (
            (pycurl.WRITEFUNCTION, received.append),
            (pycurl.HEADERFUNCTION, received.append),
        ):
            handle.setopt(option, value)
        handle.setopt(pycurl.PROXY, "")
        handle.setopt(pycurl.FAILONERROR, 1)
        handle.setopt(pycurl.BUFFERSIZE, 256 * 1024)
    started = time.process_time()
    while waiting or len(idle) < AT_ONCE:
        while idle and waiting:
            idle[-1].setopt(pycurl.URL, waiting.pop())
            multi.add_handle(idle.pop())
        multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        select.select([sockets], [], [], 0.01)
        for socket, how in sockets.ready():
            multi.socket_action(socket, how)
        _, ended, failed = multi.info_read()
        require(not failed, f"libcurl alone failed: {failed[:1]}")
        for handle in ended:
            multi.remove_handle(handle)
        idle += ended
        received.clear()
    return (time.process_time() - started) / len(urls)


def by_step(files: dict[str, Path], wants_markdown: bool) -> dict[str, float]:
    nanoseconds: Counter[str] = Counter()

    @contextmanager
    def step(name: str) -> Iterator[None]:
        started = time.process_time_ns()
        yield
        nanoseconds[f"Step: {name}"] += time.process_time_ns() - started

    resolver, scanner = LinkResolver(), quick_parser(skitter.Settings(), ["title"], False)
    for url, file in files.items():
        body = file.read_bytes()
        if scanner:
            with step("scan, join the links, compress a large body"):
                scanner.parse(Job(url, 200, HEAD, body))
        if wants_markdown or not scanner:
            with step("decode, build the tree"):
                tree, charset = tree_of(body, None)
        if not scanner:
            with step("title and links from the tree"):
                pack(list(resolver.resolve_all(Outline(tree, url).base, hrefs_of(tree), charset)))
        if wants_markdown:
            with step("main content, Markdown"):
                pack(
                    content_of(
                        tree, url, whole_page=False, metadata=False, controls=False, text=False
                    ).markdown
                )
        with step("compress the body"):
            compress(body)
    return {name: spent / 1e9 / len(files) for name, spent in nanoseconds.items()}


def column(root: Path, path: str, wants_markdown: bool) -> dict[str, float]:
    port, tls_port = free_port(), free_port()
    origin = f"http://{address_of(0)}:{port}"
    files = {f"{origin}/{file.relative_to(root)}": file for file in sorted(root.rglob("*.html"))}
    steps = by_step(files, wants_markdown)
    with tempfile.TemporaryDirectory() as folder, nginx(Path(folder), root, 1, port, tls_port):
        return (
            by_thread(origin + path, wants_markdown) | {"libcurl alone": libcurl_alone(list(files))} | steps
        )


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
    for name in columns["OpenJDK, Markdown"] | columns["OpenJDK, titles"]:
        row(name, *(round(each[name] * 1e6) if name in each else "" for each in columns.values()))


if __name__ == "__main__":
    main()

"""Skitter against wget2, Scrapy and Crawlee, in turns on one nginx, and Skitter's start-up time.

A ratio is the row's speed over the column's: the column's median time over the row's. nginx's log must show
the same HTML pages for every contender. One that reaches --limit is not run again on that work.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

import trustme
from measure import (
    COST,
    SKITTER,
    Command,
    Run,
    await_port,
    cost,
    count_lines,
    free_port,
    note,
    row,
    run,
    span,
    table,
)
from synthetic_web import Web, address_of

ROOT = Path(__file__).resolve().parents[1]
WORKS = ("start-up", "jdk", "one-host", "many-hosts", "tls")
REPEATS = {"skitter": 3, "wget2": 3, "scrapy": 3, "crawlee": 1}
CRAWL = (
    SKITTER,
    "crawl",
    "--delay",
    0,
    "--host-concurrency",
    32,
    "--state",
    "crawl.skitter",
    "-o",
    "pages.jsonl",
)
TITLES = ("--fields", "url,status,title")
WGET2 = ("wget2", "-q", "-r", "-l", 0, "--max-threads=8")
WGET2_MET_404 = 8


@dataclass
class Entry:
    name: str
    contender: str
    command: Command
    runs: list[Run] = field(default_factory=list)
    faults: set[str] = field(default_factory=set)
    pages: int = 0
    requests: int = 0
    protocol: str = ""

    @property
    def stopped(self) -> bool:
        return any(one.stopped for one in self.runs)

    def ratio_to(self, other: Entry) -> str:
        if other is self or self.faults or other.faults or (self.stopped and other.stopped):
            return ""
        ratio = median(one.seconds for one in other.runs) / median(one.seconds for one in self.runs)
        return f"{'over ' if other.stopped else 'under ' if self.stopped else ''}{ratio:.2f}x"


@contextmanager
def nginx(folder: Path, root: object, hosts: int, port: int, tls_port: int) -> Iterator[Path]:
    """Serves `root` on each host's address, and over TLS on the first. Yields the access log."""
    authority, first = trustme.CA(), address_of(0)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert(first).private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    listens = "\n".join(f"listen {address_of(host)}:{port};" for host in range(hosts))
    scratch = " ".join(
        f"{use}_temp_path {folder};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        f"""daemon off; {"user root;" if os.geteuid() == 0 else ""} pid {folder}/pid;
        worker_rlimit_nofile 16384; events {{ worker_connections 8192; }}
        http {{ types {{ text/html html; text/css css; image/png png; image/svg+xml svg; }} {scratch}
            default_type application/octet-stream; keepalive_requests 1000000; log_not_found off;
            log_format own '$status $sent_http_content_type $server_protocol $server_addr$uri';
            access_log {folder}/access.log own buffer=256k flush=100ms;
            server {{ {listens} listen {first}:{tls_port} ssl http2; root {root};
                ssl_protocols TLSv1.2 TLSv1.3;
                ssl_certificate {folder}/server.pem; ssl_certificate_key {folder}/server.pem; }} }}"""
    )
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    with subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            await_port(tls_port, process, first)
            yield folder / "access.log"
        finally:
            process.terminate()


def write_pages(web: Web, folder: Path) -> set[str]:
    """Returns the pages as nginx's log names them."""
    names = set()
    for host, size in enumerate(web.sizes):
        (folder / address_of(host) / web.section).mkdir(parents=True)
        for page in range(size):
            names.add(name := address_of(host) + web.path(page))
            (folder / name).write_bytes(web.html(host, page))
    return names


def entries_for(work: str, folder: Path, plain_seed: str, baseline: str | None) -> list[Entry]:
    seeds, peers, tls = folder / "seeds.txt", Path(__file__).resolve().with_name("peers.py"), work == "tls"
    trust = ("--cacert", folder / "ca.pem") if tls else ()
    entries = [Entry("Skitter, titles", "skitter", (*CRAWL, *TITLES, *trust, "-i", seeds))]
    if work == "jdk":
        entries.append(Entry("Skitter, Markdown", "skitter", (*CRAWL, "-i", seeds)))
    if baseline:
        entries += [
            Entry(entry.name.replace("Skitter", "Baseline"), "skitter", (baseline, *entry.command[1:]))
            for entry in entries
        ]
    if tls:
        entries.append(Entry("Skitter, no TLS", "skitter", (*CRAWL, *TITLES, plain_seed)))
    return [
        *entries,
        Entry("wget2", "wget2", (*WGET2, *(["--no-check-certificate"] if tls else []), "-i", seeds)),
        Entry("Scrapy", "scrapy", (sys.executable, peers, "scrapy", seeds, "pages.jsonl")),
        Entry("Crawlee", "crawlee", (sys.executable, peers, "crawlee", seeds, "pages.jsonl")),
    ]


def take_turn(entry: Entry, log: Path, expected: set[str], limit: float) -> None:
    """If `expected` is empty, the first whole run fills it."""
    os.truncate(log, 0)
    os.sync()  # Or this contender would pay for the writes of the last.
    with tempfile.TemporaryDirectory() as folder:
        result = run(entry.command, folder=Path(folder), limit=limit)
        output = Path(folder, "pages.jsonl")
        records = count_lines(output) if output.exists() else 0
    time.sleep(0.25)  # For nginx to flush its log.
    lines = [line.split(" ", 3) for line in log.read_text().splitlines()]
    served = [line for line in lines if line[:2] == ["200", "text/html"]]
    pages = {line[3] for line in served}
    entry.runs.append(result)
    entry.pages, entry.requests = len(pages), len(lines)
    entry.protocol = ", ".join(sorted({line[2] for line in served}))
    note(f"{entry.name}: {result.seconds:.2f} s, {len(pages)} pages")
    if result.stopped:
        return
    if result.codes[0] not in (0, WGET2_MET_404 if entry.contender == "wget2" else 0):
        entry.faults.add(f"exit {result.codes[0]}")
        note(result.log)
    elif not expected:
        expected |= pages
    if pages != expected or not pages:
        entry.faults.add(f"{len(expected - pages)} pages missing, {len(pages - expected)} extra")
        note(f"these differ: {sorted(pages ^ expected)[:5]}")
    if entry.contender != "wget2" and records < len(pages):
        entry.faults.add(f"only {records} records")


def compare(work: str, folder: Path, repeats: dict[str, int], options: argparse.Namespace) -> None:
    port = tls_port = free_port()
    while tls_port == port:
        tls_port = free_port()
    web = Web(hosts=options.hosts if work == "many-hosts" else 1, pages=options.pages, port=port)
    if work == "jdk":
        subprocess.run([ROOT / "scripts" / "fetch-sites", options.site], check=True)
        title, root, expected = options.site, ROOT / ".cache" / "sites" / options.site, set[str]()
        seeds = [f"http://{address_of(0)}:{port}/index.html"]
    else:
        title = f"{web.pages:,} pages of 2 KB on {web.hosts:,} host{'s' * (web.hosts > 1)}"
        title += ", over TLS" * (work == "tls")
        root, expected = folder / "sites" / "$server_addr", write_pages(web, folder / "sites")
        seeds = (replace(web, scheme="https", port=tls_port) if work == "tls" else web).seeds()
    (folder / "seeds.txt").write_text("\n".join(seeds) + "\n")
    entries = [
        entry
        for entry in entries_for(work, folder, web.url(0), options.baseline)
        if repeats.get(entry.contender)
    ]
    if not entries:
        return
    if work == "jdk":
        for file in root.rglob("*.html"):  # Or the first contender would pay for a cold disk.
            file.read_bytes()
    with nginx(folder, root, web.hosts, port, tls_port) as log:
        for turn in range(max(repeats.values())):
            for entry in entries:
                if turn < repeats[entry.contender] and not entry.stopped:
                    take_turn(entry, log, expected, options.limit)
    peers = [entry for entry in entries if entry.name not in ("Skitter, titles", "Skitter, Markdown")]
    names = [f"Against {peer.name}" for peer in peers]
    table(title, "Crawler", "Runs", "Pages", "Requests", "Protocol", *COST, "Pages/s", *names, "Check")
    for entry in entries:
        rate = "" if entry.stopped else round(entry.pages / median(one.seconds for one in entry.runs))
        check = f"stopped at the {options.limit:g} s limit" if entry.stopped else "same pages"
        counts = (len(entry.runs), entry.pages, entry.requests, entry.protocol)
        ratios = map(entry.ratio_to, peers)
        row(entry.name, *counts, *cost(entry.runs), rate, *ratios, "; ".join(sorted(entry.faults)) or check)


def start_up(folder: Path, repeats: int) -> None:
    commands = {
        "python -c pass": (sys.executable, "-c", "pass"),
        "import skitter": (sys.executable, "-c", "import skitter"),
        "skitter --help": (SKITTER, "--help"),
    }
    # The first turn, which may compile bytecode, is not counted.
    turns = [
        [run(one, folder=folder, limit=60).checked() for one in commands.values()] for _ in range(repeats + 1)
    ]
    bare = median(turn[0].seconds for turn in turns[1:])
    table(
        f"Start-up, {repeats} runs",
        "Command",
        "Milliseconds (range)",
        "CPU milliseconds",
        "Time against Python",
    )
    for name, *runs in zip(commands, *turns[1:], strict=True):
        seconds, cpu = [one.seconds for one in runs], median(one.cpu for one in runs)
        row(
            f"`{name}`",
            span([1000 * s for s in seconds], 1),
            f"{1000 * cpu:.1f}",
            f"{median(seconds) / bare:.1f}x",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--works", nargs="+", choices=WORKS, default=WORKS)
    parser.add_argument(
        "--contenders",
        nargs="+",
        metavar="NAME[=REPEATS]",
        help="default: skitter=3 wget2=3 scrapy=3 crawlee=1, and over TLS only the first two",
    )
    parser.add_argument(
        "--baseline", metavar="COMMAND", help="another build's `skitter`, to run in turns too"
    )
    parser.add_argument("--limit", type=float, default=120, help="seconds for one run (120)")
    parser.add_argument("--pages", type=int, default=20_000)
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--site", default="openjdk-17-doc", help="the package for the jdk work")
    parser.add_argument("--starts", type=int, default=21, help="repeats of the start-up work (21)")
    options = parser.parse_args()
    chosen = {}
    for name, _, count in (text.partition("=") for text in options.contenders or ()):
        if name not in REPEATS or not (count or "0").isdecimal():
            parser.error(f"--contenders takes NAME or NAME=REPEATS, with a name from: {', '.join(REPEATS)}")
        chosen[name] = int(count or REPEATS[name])
    for work in options.works:
        usual = {name: REPEATS[name] for name in ("skitter", "wget2")} if work == "tls" else REPEATS
        with tempfile.TemporaryDirectory() as folder:
            if work == "start-up":
                start_up(Path(folder), options.starts)
            else:
                compare(work, Path(folder), chosen or usual, options)


if __name__ == "__main__":
    main()

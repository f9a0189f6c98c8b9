"""The `rank` field: its agreement with networkx, and the memory that it takes on a large crawl.

The states are written directly, since fetching a million pages would measure something else. What is measured is
the real command, `skitter export pages --fields url,rank`. Exits 1 if it misses either target.
"""

from __future__ import annotations

import argparse
import json
import random
import tempfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import networkx
from measure import COST, SKITTER, Run, cost, count_lines, note, require, row, run, table

from skitter._model.packing import pack
from skitter._model.records import LinkSet
from skitter._model.urls import fingerprint
from skitter._store.connect import connect
from skitter._store.database import Access

MOST_ERROR = 1e-6
MOST_MEMORY = 1e9
_URL = """id INTEGER, host INTEGER, key BLOB, url TEXT, depth INTEGER, purpose TEXT, outcome TEXT, page INTEGER"""
_PAGE = """seq INTEGER, url_id INTEGER, host INTEGER, url TEXT, status INTEGER, fetched_at REAL, elapsed REAL,
    depth INTEGER, rendered INTEGER, content_type TEXT, head BLOB"""


def url_of(page: int) -> str:
    return f"https://site.example/section-{page % 1000}/page-{page}.html"


def links(pages: int, mean: int) -> Iterator[tuple[int, set[int]]]:
    """Each page with its targets. Low numbers draw most links, and some pages are dead ends."""
    rng = random.Random(1)
    for page in range(1, pages + 1):
        # Neighbours add up to twice the mean, so that the total is exact.
        wanted = (page - 1) // 2 % (2 * mean + 1) if page % 2 else 2 * mean - (page - 1) // 2 % (2 * mean + 1)
        targets: set[int] = set()
        while len(targets) < wanted:
            targets |= {1 + int(pages * rng.random() ** 3)} - {page}
        yield page, targets


def write_state(file: Path, pages: int, mean: int) -> int:
    """Returns the number of links."""
    graph, total = links(pages, mean), 0
    with closing(connect(str(file), "default", Access.CREATE)) as db:
        while chunk := [(page, url_of(page), targets) for page, targets in islice(graph, 20_000)]:
            with db.transaction():
                urls = [(at, 1, fingerprint(url), url, 1, "page", "fetched", at) for at, url, _ in chunk]
                db.insert("urls", _URL, urls)
                rows = [(at, at, 1, url, 200, 0.0, 0.0, 1, 0, "text/html", b"") for at, url, _ in chunk]
                db.insert("pages", _PAGE, rows)
                packed = [(at, pack(LinkSet(list(map(url_of, targets)), []))) for at, _, targets in chunk]
                db.insert("links", "url_id INTEGER, links BLOB", packed)
            total += sum(len(targets) for _, _, targets in chunk)
    return total


def export(folder: Path, pages: int, mean: int) -> tuple[Run, Path, int]:
    note(f"ranking {pages:,} pages")
    folder.mkdir()
    total, output = write_state(folder / "graph.skitter", pages, mean), folder / "ranks.jsonl"
    command = [SKITTER, "export", "pages", "--fields", "url,rank", "-o", output]
    done = run(command, folder=folder, limit=3600).checked()
    require(count_lines(output) == pages, "some pages were not exported")
    return done, output, total


def largest_error(output: Path, pages: int, mean: int) -> float:
    graph = networkx.DiGraph(dict(links(pages, mean)))
    expected = networkx.pagerank(graph, tol=1e-15, max_iter=1000)
    ranks = {record["url"]: record["rank"] for record in map(json.loads, output.read_text().splitlines())}
    return float(max(abs(ranks[url_of(page)] - rank) for page, rank in expected.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=1_000_000)
    parser.add_argument("--links", type=int, default=10, help="from each page, on average")
    parser.add_argument("--compared", type=int, default=20_000, help="pages in the graph that networkx ranks")
    options = parser.parse_args()
    if min(options.pages, options.compared) <= 4 * options.links:
        parser.error("too few pages for that many links")
    with tempfile.TemporaryDirectory() as folder:
        _, output, total = export(Path(folder, "small"), options.compared, options.links)
        error = largest_error(output, options.compared, options.links)
        table("Agreement with networkx", "Pages", "Links", "Largest difference")
        row(options.compared, total, f"{error:.1e}")
        done, _, total = export(Path(folder, "large"), options.pages, options.links)
        table("Exporting every page's rank", "Pages", "Links", *COST)
        row(options.pages, total, *cost([done]))
    require(error <= MOST_ERROR, "the ranks differ from networkx's")
    require(done.memory < MOST_MEMORY, "ranking took a gigabyte or more")


if __name__ == "__main__":
    main()

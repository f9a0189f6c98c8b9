"""Search: whether it finds the right page in real manuals, and what it costs on a million synthetic pages.

python benchmarks/search.py [--part quality|scale] [--pages N] [--seed N] [--keep FOLDER]
"""

from __future__ import annotations

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, product
from pathlib import Path
from statistics import median, quantiles

import numpy as np
from measure import SKITTER, Tree, await_port, free_port, note, require, row, run, table

import skitter
from skitter._model.packing import pack
from skitter._model.records import Content
from skitter._store.connect import connect
from skitter._store.database import Access
from skitter._store.ledger import read_counts, write_counts

SITES = Path(__file__).resolve().parents[1] / ".cache" / "sites"
MANUALS = ("openjdk-17-doc", "python3.11-doc")
QUERIES = 200
PHRASE = 5
VOCABULARY = 200_000
WORDS_A_PAGE = 200
_STEP = 5000
_PAGE = """seq INTEGER, url_id INTEGER, host INTEGER, url TEXT, status INTEGER, fetched_at REAL, elapsed REAL,
    depth INTEGER, rendered INTEGER, content_type TEXT, title TEXT, head BLOB, content BLOB"""
_CHANGE = "seq INTEGER, url_id INTEGER, change TEXT, at REAL, page INTEGER, previous INTEGER"


def crawl_manual(name: str, folder: Path) -> Path:
    state = folder / f"{name}.skitter"
    if not state.exists():
        require((SITES / name).is_dir(), f"{name} is missing: run scripts/fetch-sites")
        port = free_port()
        serve = [sys.executable, "-m", "http.server", str(port), "-b", "127.0.0.1", "-d", str(SITES / name)]
        with subprocess.Popen(serve, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
            try:
                await_port(port, server)
                flags = ["--delay", 0, "--include", r"(\.html|/)$", "--fields", "url,markdown"]
                command = [SKITTER, "crawl", f"http://127.0.0.1:{port}/", "--state", state, *flags]
                run(command, folder=folder, limit=900).checked()
            finally:
                server.terminate()
    return state


def phrases_in(text: str) -> set[str]:
    """Every five words in a row that have only spaces between them."""
    runs = (found.split() for found in re.findall(r"(?<!\S)[a-z]+(?: [a-z]+)+(?!\S)", text.lower()))
    return {" ".join(words[at : at + PHRASE]) for words in runs for at in range(len(words) - PHRASE + 1)}


def queries_for(state: Path, seed: int) -> tuple[dict[str, list[tuple[str, str]]], dict[str, str]]:
    """Queries with their source pages, by kind; and each page's digest. Nothing here looks at a ranking."""
    with skitter.open(state) as stored:
        pages = [(p.url, p.title, p.text, p.digest or p.url) for p in stored.pages(fields=["text"])]
    distinct = sorted({digest: (url, title, text) for url, title, text, digest in pages}.values())
    chance = random.Random(seed)
    titles = Counter(title for _, title, _ in distinct)
    titled = chance.sample(
        [(title, url) for url, title, _ in distinct if title and titles[title] == 1], QUERIES
    )
    # Titles end with the site's name, which nobody types.
    headlines = [(re.sub(r" \(Java SE.*| — Python [\d.]+ documentation", "", t), url) for t, url in titled]
    uses = Counter(phrase for _, _, text in distinct for phrase in map(hash, phrases_in(text)))
    phrases = []
    for url, _, text in chance.sample(distinct, len(distinct)):
        if rare := sorted(phrase for phrase in phrases_in(text) if uses[hash(phrase)] == 1):
            phrases.append((chance.choice(rare), url))
            if len(phrases) == QUERIES:
                break
    kinds = {
        "Titles": titled,
        "Titles without the site's name": headlines,
        "Rare phrases": phrases,
        "Rare phrases, quoted": [(f'"{phrase}"', url) for phrase, url in phrases],
    }
    return kinds, {url: digest for url, *_, digest in pages}


def quality(folder: Path, seed: int) -> None:
    table(f"The source page's place (seed {seed})", "Manual", "Queries", "Number", "First", "In the first 10")
    for name in MANUALS:
        state = crawl_manual(name, folder)
        kinds, digests = queries_for(state, seed)
        with skitter.open(state) as stored:
            for kind, queries in kinds.items():
                first = listed = 0
                for query, url in queries:
                    found = [digests[hit["url"]] for hit in stored.search(query)]
                    first += found[:1] == [digests[url]]
                    listed += digests[url] in found
                row(name, kind, len(queries), f"{first / len(queries):.1%}", f"{listed / len(queries):.1%}")


class Writer:
    """Pages whose words follow Zipf's law, as a language's do: the commonest is in every page."""

    def __init__(self, seed: int) -> None:
        syllables = ["".join(pair) for pair in product("bdfgklmnprtvz", "aiou")]
        words = [
            "".join(parts)
            for size in (2, 3, 4)
            for parts in product(syllables[: 52 // max(1, size - 2)], repeat=size)
        ]
        weights = 1 / np.arange(1, VOCABULARY + 1)
        self._words = np.array(words[:VOCABULARY], dtype=object)
        self._shares = np.cumsum(weights / weights.sum())
        self._chance = np.random.default_rng(seed)

    def pages(self, count: int) -> Iterator[tuple[str, str]]:
        """Titles and Markdown."""
        ranks = np.searchsorted(self._shares[:-1], self._chance.random((count, WORDS_A_PAGE)))
        for words in self._words[ranks].tolist():
            title, heading = " ".join(words[:5]), " ".join(words[100:103])
            yield title, f"# {title}\n\n{' '.join(words[5:100])}\n\n## {heading}\n\n{' '.join(words[103:])}"


def store(state: Path, writer: Writer, url_ids: list[int], are_changes: bool) -> None:
    """Write the rows that a crawl or a refresh would, without the hours of fetching."""
    with closing(connect(str(state), "default", Access.CREATE)) as db:
        for start in range(0, len(url_ids), _STEP):
            ids, now = url_ids[start : start + _STEP], time.time()
            with db.transaction():
                counts, pages, changes = read_counts(db), [], []
                for i, (title, markdown) in zip(ids, writer.pages(len(ids)), strict=True):
                    seq, url = counts.next_id("last_page"), f"https://example.com/{i}"
                    content = pack(Content(markdown))
                    pages.append(
                        (seq, i, 1, url, 200, now, 0.1, len(str(i)), 0, "text/html", title, b"", content)
                    )
                    if are_changes:
                        changes.append((counts.next_id("last_change"), i, "changed", now, seq, i))
                        db.execute("UPDATE pages SET superseded = 1 WHERE seq = ?", i)
                counts["superseded" if are_changes else "pages"] += len(ids)
                db.insert("pages", _PAGE, pages)
                db.insert("changes", _CHANGE, changes)
                write_counts(db, counts)


def synthetic_queries(state: Path, pages: int, seed: int) -> dict[str, list[str]]:
    """From random places of random pages, so common words are as frequent in queries as in the text."""
    chance, queries = random.Random(seed), defaultdict(list)
    with skitter.open(state) as stored:
        for _ in range(QUERIES):
            page = next(stored.pages(after=chance.randrange(pages)))
            words = re.findall("[a-z]+", page.markdown)
            at = chance.randrange(5, 90)
            for size in (1, 2, 3):
                queries[f"{size} of a page's words"].append(" ".join(chance.sample(words, size)))
            queries["A title"].append(page.title)
            queries["Three words in a row, quoted"].append(f'"{" ".join(words[at : at + 3])}"')
    return queries


def scale(folder: Path, pages: int, seed: int) -> None:
    state, writer = folder / "synthetic.skitter", Writer(seed)
    note(f"writing {pages:,} pages")
    store(state, writer, [*range(1, pages + 1)], are_changes=False)
    note("indexing")
    sizes: list[int] = []

    def watch(tree: Tree) -> None:
        sizes.append(tree.memory())

    command = [SKITTER, "search", "baba", "--state", state]
    build = run(command, folder=folder, limit=3600, watch=watch).checked()
    quarters = [max(part, default=0) for part in np.array_split(sizes, 4)]
    table(f"Indexing {pages:,} pages", "Seconds", "CPU seconds", "Peak MB in each quarter", "Index MB")
    megabytes = ", ".join(f"{size / 1e6:.0f}" for size in quarters)
    row(f"{build.seconds:.1f}", f"{build.cpu:.1f}", megabytes, os.path.getsize(f"{state}-search") // 10**6)

    table("A query, with its snippets", "Query", "Median ms", "95th percentile ms")
    times = defaultdict(list)
    with skitter.open(state) as stored:
        for kind, queries in synthetic_queries(state, pages, seed).items():
            for query in queries:
                started = time.perf_counter()
                require(stored.search(query), f"nothing was found for {query}")
                times[kind].append(1000 * (time.perf_counter() - started))
        times["All"] = [*chain.from_iterable(times.values())]
        for kind, each in times.items():
            row(kind, f"{median(each):.1f}", f"{quantiles(each, n=20)[-1]:.1f}")

    # The build's own command, less what it takes with nothing to index.
    idle = min(run(command, folder=folder, limit=60).checked().seconds for _ in range(3))
    changed = random.Random(seed).sample(range(1, pages + 1), pages // 100)
    store(state, writer, changed, are_changes=True)
    seconds = run(command, folder=folder, limit=3600).checked().seconds - idle
    table("Catching up", "Changed pages", "Seconds", "Share of the build")
    row(len(changed), f"{seconds:.2f}", f"{seconds / (build.seconds - idle):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--part", choices=("quality", "scale"), help="Only this part")
    parser.add_argument("--pages", type=int, default=1_000_000, help="How many synthetic pages")
    parser.add_argument("--seed", type=int, default=2, help="The ranking was tuned on seed 1")
    parser.add_argument("--keep", type=Path, help="A folder that keeps the manuals' crawls for the next run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.part != "scale":
            kept = (arguments.keep or Path(folder)).resolve()
            kept.mkdir(parents=True, exist_ok=True)
            quality(kept, arguments.seed)
        if arguments.part != "quality":
            scale(Path(folder), arguments.pages, arguments.seed)


if __name__ == "__main__":
    main()

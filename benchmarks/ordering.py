"""How much of a site's PageRank each --order has fetched when a budget stops it.

A whole crawl gives every page its rank. Each order then crawls the site afresh with --max-pages, from a local
nginx. Exits 1 unless `best` beats `bfs` in every row. Run scripts/fetch-sites first.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path
from statistics import median

from measure import free_port, note, require, row, span, table
from speed import nginx
from synthetic_web import address_of

import skitter

FOLDER = Path(__file__).resolve().parents[1] / ".cache" / "sites"


def all_ranks(seed: str, state: Path) -> dict[str, float]:
    skitter.crawl(seed, state=state, delay=0, host_concurrency=16, fields="url").run()
    with skitter.open(state) as stored:
        return {page.url: page.rank or 0.0 for page in stored.pages(fields=["rank"])}


def percent_fetched(seed: str, order: str, budget: int, ranks: dict[str, float]) -> float:
    pages = skitter.crawl(seed, order=order, max_pages=budget, delay=0, fields="url")
    return 100 * sum(ranks[page.url] for page in pages)


def compare(site: str, percents: list[float], runs: int, folder: Path) -> bool:
    """Prints a row for each budget. Returns whether `best` won them all."""
    require((FOLDER / site).is_dir(), f"{site} is missing; run scripts/fetch-sites")
    port, won = free_port(), True
    with nginx(folder, (FOLDER / site).resolve(), 1, port, free_port()):
        seed = f"http://{address_of(0)}:{port}/index.html"
        note(f"ranking all of {site}")
        ranks = all_ranks(seed, folder / "whole.skitter")
        for percent in percents:
            budget = max(1, round(len(ranks) * percent / 100))
            bfs, best = (
                [percent_fetched(seed, order, budget, ranks) for _ in range(runs)]
                for order in ("bfs", "best")
            )
            ideal = 100 * sum(sorted(ranks.values())[-budget:])
            row(site, len(ranks), budget, span(bfs, 1), span(best, 1), f"{ideal:.1f}")
            won &= median(best) > median(bfs)
    return won


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="*", default=["openjdk-17-doc"])
    parser.add_argument(
        "--percent", type=float, nargs="+", default=[10], help="budgets, as shares of the pages"
    )
    parser.add_argument("--runs", type=int, default=3, help="requests overlap, so the order varies a little")
    options = parser.parse_args()
    table("Percent of all PageRank fetched", "Site", "Pages", "Budget", "bfs", "best", "Ideal")
    wins = []
    for site in options.sites:
        with tempfile.TemporaryDirectory() as folder:
            wins.append(compare(site, options.percent, options.runs, Path(folder)))
    require(all(wins), "best did not beat bfs")


if __name__ == "__main__":
    main()

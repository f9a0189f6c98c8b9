"""The programs in examples/, run as a reader would run them."""

import csv
import subprocess
import sys
from pathlib import Path

import pytest

from support.needs import ROOT

EXAMPLES = ROOT / "examples"
TYPES = {".html": "text/html", ".txt": "text/plain", ".csv": "text/csv"}
PRICES = {"Sencha": 9.5, "Longjing": 14.0, "Assam": 6.2, "Dong Ding": 12.8}


@pytest.fixture
def shop(web):
    for file in (EXAMPLES / "site").rglob("*.*"):
        path = f"/{file.relative_to(EXAMPLES / 'site').as_posix()}".removesuffix("index.html")
        web.file(path, file.read_bytes(), TYPES.get(file.suffix, "application/octet-stream"))
    return web


def run(name, *words):
    done = subprocess.run(
        [sys.executable, EXAMPLES / name, *words], capture_output=True, text=True, timeout=150
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_pages(shop):
    titles = dict(line.split("\t")[:2] for line in run("pages.py", shop.url).splitlines())
    assert len(titles) == 8
    assert titles[f"{shop.url}teas/sencha.html"] == "Sencha | Sample Tea Shop"


def test_products(shop):
    assert run("products.py", f"{shop.url}teas/") == "4 products from 2 pages are in products.csv\n"
    with Path("products.csv").open(newline="") as file:
        assert {row["name"]: float(row["price"]) for row in csv.DictReader(file)} == PRICES


def test_broken_links(shop):
    guide = f"{shop.url}guide/"
    assert run("broken_links.py", shop.url) == f"{guide} links to {guide}kettles.html (404)\n"


def test_extractor_plugin(shop):
    url = f"{shop.url}prices.csv"
    assert run("extractor_plugin.py", url).startswith(
        f"{url} has 4 rows\n\nTea | Price\n--- | ---\nSencha | 9.50\n"
    )


def test_demo():
    _, _crawl, pages, hits, items, broken, _refresh = run("demo.py").split("\n$ skitter ")
    assert "Green teas | Sample Tea Shop" in hits
    assert pages.count("| Sample Tea Shop") == 8
    assert all(f'"{name}"' in items for name in PRICES)
    assert "/guide/kettles.html" in broken

"""Kill it at any moment, run the same command, and every result is there once."""

import csv
import gzip
import json
import os
import signal
import sqlite3
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
import zstandard

from support.command import descendants, is_alive, rows, skitter, start, wait_until
from support.killing import kill_repeatedly
from support.needs import need_program, need_site
from support.nginx import nginx
from support.services import need_module

KILLS = int(os.environ.get("TEST_KILLS", 4))


def test_the_postgresql_manual_is_whole_after_kills():
    site = need_site("postgresql-doc-15")
    with nginx(site) as server:
        skitter("crawl", server.url, "--delay", 0, "-o", "unbroken.jsonl", "--state", "unbroken")
        requested = Counter(path for path, _, _ in server.requests())
        # The front page is linked as /index.html too.
        pages = {"/", *(f"/{file.name}" for file in site.glob("*.html"))}
        assert requested == Counter(
            [*pages, "/robots.txt", "/sitemap.xml", "/sitemap_index.xml", "/wp-sitemap.xml"]
        )

        words = ("crawl", server.url, "--delay", 0, "-o", "killed.jsonl")
        kill_repeatedly(words, lambda: len(server.requests()) - len(requested), len(pages), KILLS, seed=1)
        skitter(*words)

    def records(name):
        return sorted((row["url"], row["title"], row["markdown"], row["digest"]) for row in rows(name))

    assert len(records("unbroken.jsonl")) == len(pages)
    assert records("killed.jsonl") == records("unbroken.jsonl")
    assert [row["seq"] for row in rows("killed.jsonl")] == list(range(1, len(pages) + 1))


def test_every_file_format_is_whole_after_kills(web):
    parquet, warcio = need_module("pyarrow.parquet").parquet, need_module("warcio")
    urls = web.tree(400, wait=0.005)
    names = [
        "p.jsonl",
        "p.jsonl.gz",
        "p.jsonl.zst",
        "p.json",
        "p.csv",
        "p.parquet",
        "p.warc.gz",
        "p.sqlite",
        "p/",
    ]
    words = ("crawl", web.url, "--delay", 0, *(word for name in names for word in ("-o", name)))
    kill_repeatedly(words, lambda: len(web.log), len(urls), 4, seed=2)
    printed = skitter(*words, "-o", "-")

    def lines(data):
        return [json.loads(line)["url"] for line in data.splitlines()]

    with (
        open("p.warc.gz", "rb") as warc,
        open("p.csv", newline="") as table,
        open("p.jsonl.zst", "rb") as packed,
    ):
        archive = warcio.ArchiveIterator(warc, check_digests="raise")
        found = {
            "warc": [r.rec_headers["WARC-Target-URI"] for r in archive if r.rec_type == "response"],
            "csv": [row["url"] for row in csv.DictReader(table)],
            "zst": lines(zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True).read()),
        }
    with closing(sqlite3.connect("p.sqlite")) as db:
        found["sqlite"] = [url for (url,) in db.execute("SELECT url FROM pages")]
    found["stdout"] = lines(printed.stdout)
    found["jsonl"] = lines(Path("p.jsonl").read_text())
    found["gz"] = lines(gzip.decompress(Path("p.jsonl.gz").read_bytes()))
    found["json"] = [row["url"] for row in json.loads(Path("p.json").read_text())]
    found["parquet"] = parquet.read_table("p.parquet")["url"].to_pylist()
    assert {name: sorted(each) for name, each in found.items()} == dict.fromkeys(found, sorted(urls))
    assert sum(path.is_file() for path in Path("p").rglob("*")) == len(urls)


def test_a_budget_is_exact_across_kills(web, state):
    web.tree(400, wait=0.005)
    words = (
        "crawl",
        web.url,
        "--delay",
        0,
        "--max-pages",
        200,
        "--state",
        state,
        "--lease",
        "1s",
        "-o",
        "p.jsonl",
    )
    kill_repeatedly(words, lambda: len(web.log), 200, 2, seed=3)
    skitter(*words)
    assert len({row["url"] for row in rows("p.jsonl")}) == len(rows("p.jsonl")) == 200


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_with_everything_saved(web, number):
    web.page("/", links=["/quick", "/stuck"])
    web.page("/quick")
    web.page("/stuck", wait=100)
    process = start("crawl", web.url, "--delay", 0, "-o", "p.jsonl")
    wait_until(lambda: web.seen("/stuck") and web.seen("/quick"))
    process.send_signal(number)
    assert "run the same command" in process.communicate(timeout=30)[1]
    assert process.returncode == 128 + number
    assert len(rows("p.jsonl")) == 2

    web.page("/stuck")
    skitter("crawl", web.url, "-o", "p.jsonl")
    assert len(rows("p.jsonl")) == 3
    assert web.hits == {"/": 1, "/quick": 1, "/stuck": 2}


def test_a_second_signal_exits_without_a_summary(web):
    web.page("/", wait=100)
    process = start("crawl", web.url)
    wait_until(lambda: web.seen("/"))
    process.send_signal(signal.SIGINT)
    time.sleep(0.3)
    process.send_signal(signal.SIGTERM)
    assert process.communicate(timeout=30)[1] == ""
    assert process.returncode == 143


def test_a_busy_parser_dies_with_the_engine(web):
    # A skip further on would leave the parser spinning.
    need_program("ps")
    web.page("/")
    Path("spin.py").write_text("def parse(page):\n    open('spinning', 'w').close()\n    while True: pass")
    process = start("crawl", web.url, "--parse", "spin:parse", "--parse-timeout", "1h")
    wait_until(Path("spinning").exists)
    parsers = descendants(process.pid)
    process.kill()
    process.communicate()
    assert parsers
    wait_until(lambda: not any(map(is_alive, parsers)), 10)


def test_a_postgresql_table_is_whole_after_kills_and_an_outage(web, postgres):
    urls, table = web.tree(400, wait=0.005), postgres.new_database()
    words = ("crawl", web.url, "--delay", 0, "-o", table)
    kill_repeatedly(words, lambda: len(web.log), 300, 3, seed=5)
    postgres.stop()
    try:
        process = start(*words)
        wait_until(lambda: len(web.hits) == len(urls))
    finally:
        postgres.start()
    process.communicate()
    assert process.returncode == 0
    with need_module("psycopg").connect(table) as db:
        assert sorted(url for (url,) in db.execute("SELECT url FROM pages")) == sorted(urls)

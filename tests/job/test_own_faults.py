"""Faults on our side end in a clear error or a recovery, with nothing lost."""

import os
import resource
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

import skitter as library
from skitter._store import schema
from support.command import descendants, fates, rows, skitter, start, wait_until


def limited(kind, amount):
    return lambda: resource.setrlimit(kind, (amount, amount))


def test_a_full_disk_under_the_state(web):
    urls = web.tree(600)
    words = ("crawl", web.url, "--delay", 0, "-o", "p.jsonl", "--fields", "url")
    failed = skitter(*words, code=1, preexec_fn=limited(resource.RLIMIT_FSIZE, 600_000))
    assert "the disk may be full" in failed.stderr
    skitter(*words)
    assert sorted(row["url"] for row in rows("p.jsonl")) == sorted(urls)


def test_a_full_disk_under_an_output(web):
    urls = web.tree(20)
    assert "No space left" in skitter("crawl", web.url, "--delay", 0, "-o", "/dev/full", code=1).stderr
    assert {row["url"] for row in rows(skitter("crawl", web.url))} == urls


def test_a_closed_pipe_ends_the_crawl_quietly(web):
    urls = web.tree(300, wait=0.01)
    process = start("crawl", web.url, "--delay", 0, stdout=subprocess.PIPE)
    process.stdout.readline()
    process.stdout.close()
    assert process.stderr.read() == ""
    assert process.wait() == 141
    assert sorted(row["url"] for row in rows(skitter("crawl", web.url))) == sorted(urls)


def test_too_few_descriptors_lower_the_concurrency(web):
    urls = web.tree(300, fanout=300, wait=0.05)
    words = ("crawl", web.url, "--delay", 0, "--host-concurrency", 200)
    done = skitter(*words, preexec_fn=limited(resource.RLIMIT_NOFILE, 80))
    assert "--concurrency lowered" in done.stderr
    assert {row["url"] for row in rows(done)} == urls


def test_a_killed_parser_is_replaced(web):
    urls = web.tree(300, wait=0.01)
    process = start("crawl", web.url, "--delay", 0, "-o", "p.jsonl")
    wait_until(lambda: len(web.log) > 50)
    for parser in descendants(process.pid):
        os.kill(parser, signal.SIGKILL)
    process.communicate()
    assert process.returncode == 0
    assert sorted(row["url"] for row in rows("p.jsonl")) == sorted(urls)


def test_a_page_that_crashes_hangs_or_bloats_a_parser_fails_alone(web):
    def parse(page):
        if page.url.endswith("/p1"):
            os.abort()
        while page.url.endswith("/p2"):
            pass
        yield {"size": len(bytearray(2**31 if page.url.endswith("/p3") else 1))}

    urls = web.tree(12, fanout=12)
    items = list(
        library.crawl(web.url, parse=parse, delay=0, state="s", parse_timeout=3, parse_memory="500MB")
    )
    failed = {url: row["reason"] for url, row in fates("s").items() if row["outcome"] == "failed"}
    assert failed == {
        f"{web.url}p1": "parse_crash",
        f"{web.url}p2": "parse_timeout",
        f"{web.url}p3": "parse_crash",
    }
    assert {item["url"] for item in items} == urls - set(failed)


def test_a_second_crawl_on_one_state_is_refused(web):
    web.page("/", wait=100)
    first = start("crawl", web.url)
    try:
        wait_until(lambda: web.seen("/"))
        assert "another crawl is running" in skitter("crawl", web.url, "--fresh", code=1).stderr
        assert '"complete": false' in skitter("status", "--json").stdout
    finally:
        first.kill()
        first.communicate()


def _foreign_database(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE recipes (name)")


@pytest.mark.parametrize("make", [_foreign_database, lambda path: path.write_text("my notes\n" * 100)])
@pytest.mark.parametrize("flags", [(), ("--fresh",)])
def test_a_foreign_file_is_refused_untouched(web, make, flags):
    make(path := Path("mine"))
    before = path.read_bytes()
    assert "not a Skitter state" in skitter("crawl", web.url, "--state", path, *flags, code=1).stderr
    assert (path.read_bytes(), os.listdir(), web.log) == (before, ["mine"], [])


def test_a_newer_state_is_refused_untouched(web):
    web.page("/")
    library.crawl(web.url, state="s", delay=0).run()
    with closing(sqlite3.connect("s")) as db:
        db.execute(f"PRAGMA user_version = {schema.FORMAT + 1}")
    before = Path("s").read_bytes()
    assert "newer Skitter" in skitter("crawl", web.url, "--state", "s", code=1).stderr
    assert Path("s").read_bytes() == before


def test_an_older_state_is_migrated(web, state, monkeypatch):
    web.page("/")
    library.crawl(web.url, state=state, delay=0).run()
    monkeypatch.setattr(
        schema, "MIGRATIONS", {schema.FORMAT: lambda db: db.execute("UPDATE pages SET title = title || '!'")}
    )
    monkeypatch.setattr(schema, "FORMAT", schema.FORMAT + 1)
    for _ in range(2):
        with library.open(state) as stored:
            assert [page.title for page in stored.pages()] == ["Page /!"]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:9000], lambda data: data[:4096] + b"\xff" * (len(data) - 4096)]
)
def test_a_damaged_state_gets_a_clear_error(web, damage):
    web.tree(30)
    library.crawl(web.url, state="s", delay=0, max_pages=10).run()
    Path("s").write_bytes(damage(Path("s").read_bytes()))
    assert "damaged" in skitter("crawl", web.url, "--state", "s", code=1).stderr
    assert len(rows(skitter("crawl", web.url, "--state", "s", "--fresh", "--delay", 0))) == 30


def test_an_unwritable_state_or_output_is_refused_before_any_request(web):
    assert "cannot write" in skitter("crawl", web.url, "--state", "no/folder/s", code=1).stderr
    assert "no/folder" in skitter("crawl", web.url, "-o", "no/folder/p.jsonl", code=2).stderr
    assert (web.log, os.listdir()) == ([], [])

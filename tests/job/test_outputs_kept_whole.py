"""An output is whole or the command fails, whatever else happens to its file."""

import os
import resource
import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

import skitter as library
from skitter._io.outputs.json import JsonLines
from support.command import rows, skitter, start_forked, wait_until
from support.web import Reply, html


def urls_in(output):
    if output.endswith("/"):
        return [file.read_text().split("url: ")[1].split()[0] for file in Path(output).rglob("*.md")]
    if output.endswith(".jsonl"):
        return [row["url"] for row in rows(output)]
    with closing(sqlite3.connect(output)) as db:
        return [url for (url,) in db.execute("SELECT url FROM pages")]


@pytest.mark.parametrize("last", [200, 404])
@pytest.mark.parametrize(
    ("output", "harm"),
    [
        ("a.jsonl", os.remove),
        ("a.jsonl", lambda path: os.rename(path, "moved")),
        ("a.sqlite", os.remove),
        ("a/", shutil.rmtree),
        ("a/", lambda path: next(Path(path).rglob("2.md")).unlink()),
    ],
)
def test_an_output_that_is_deleted_midway_is_rebuilt(web, output, harm, last):
    gate = threading.Event()
    for path, link in (("/", "/2"), ("/2", "/3"), ("/3", "/last")):
        web.page(path, [link])
    web.handlers["/last"] = lambda seen: gate.wait(60) and Reply(last, {}, html("Last"))
    with start_forked("crawl", web.url, "--delay", 0, "-o", output) as crawl:
        wait_until(lambda: web.seen("/last") and len(urls_in(output)) == 3)
        harm(output)
        gate.set()
        assert crawl.wait() == 0
    assert sorted(urls_in(output)) == [
        web.url + path for path in ["", "2", "3", "last"][: 4 if last == 200 else 3]
    ]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.warc", "a.parquet", "a.html"])
def test_a_full_disk_leaves_the_old_file_whole(web, name):
    web.fallback = lambda seen: Reply(
        body=html(seen.path, [f"/{n}" for n in range(30)], os.urandom(2000).hex(" "))
    )
    skitter("crawl", web.url, "--delay", 0, "--no-sitemaps", "--state", "a.skitter")
    Path(name).write_text("good")
    Path(name).chmod(0o600)
    words = ("report",) if name == "a.html" else ("export", "pages")
    # An open connection keeps the state's own small files in place, so only the output meets the limit.
    with library.open() as stored:
        stored.status()
        limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))  # noqa: E731
        failed = skitter(*words, "-o", name, code=1, preexec_fn=limit)
    assert f"{name}: " in failed.stderr and "free some space" in failed.stderr
    assert Path(name).read_text() == "good" and not [*Path().glob(".skitter*")]
    skitter(*words, "-o", name)
    assert Path(name).stat().st_size > 5000 and Path(name).stat().st_mode & 0o777 == 0o600


def test_export_does_not_overwrite_the_crawl_s_own_output_unless_told_to(web, state):
    web.tree(3)
    Path("skitter.toml").write_text(f'output = "pages.jsonl"\nstate = "{state}"\ndelay = 0\n')
    skitter("crawl", web.url, "--config", "skitter.toml")
    before = rows("pages.jsonl")
    assert "the crawl's own output" in skitter("export", "links", "--config", "skitter.toml", code=2).stderr
    assert rows("pages.jsonl") == before
    skitter("export", "links", "--config", "skitter.toml", "-o", "pages.jsonl")
    assert "target" in rows("pages.jsonl")[0]


def test_large_pages_are_read_and_written_a_few_at_a_time(web, monkeypatch):
    web.fallback = lambda seen: Reply(200, {"Content-Type": "text/plain"}, os.urandom(500_000).hex(" ", 8))
    library.crawl(
        [f"{web.url}{n}" for n in range(14)], state="a.skitter", delay=0, ignore_robots=True, sitemaps=False
    ).run()
    batches, write = [], JsonLines.write
    monkeypatch.setattr(
        JsonLines, "write", lambda self, records: batches.append(len(records)) or write(self, records)
    )
    library.crawl(state="a.skitter", output="a.jsonl", fields="url,markdown,text").run()
    with library.open() as stored:
        steps, query = [], stored._reader.db.query
        stored._reader.db.query = lambda *asked: steps.append(found := query(*asked)) or found
        stored.export("pages", "b.jsonl", fields="url,markdown,text")
    assert batches == [2] * 14
    assert max(len(found) for found in steps if found and len(found[0]) > 1) < 7


def test_nor_under_another_name_or_after_a_move(web, monkeypatch):
    web.tree(2)
    Path("project").mkdir()
    skitter(
        "crawl",
        web.url,
        "--delay",
        0,
        "--state",
        "project/a.skitter",
        "-o",
        "project/a.jsonl",
        "-o",
        "project/md/",
    )
    Path("link.jsonl").symlink_to("project/a.jsonl")
    for folder, output in (("project", "link.jsonl"), ("project", "project/md/"), ("moved", "moved/a.jsonl")):
        Path("project").rename(folder)
        monkeypatch.setenv("SKITTER_OUTPUT", output)
        assert "own output" in skitter("export", "pages", "--state", f"{folder}/a.skitter", code=2).stderr

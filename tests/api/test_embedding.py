"""The library embedded in somebody's program."""

import asyncio
import logging
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import skitter
from support.command import descendants, rows, wait_until


def holdings():
    threads = {thread.name for thread in threading.enumerate() if thread.name.startswith("skitter")}
    return threads, set(descendants(os.getpid())), len(os.listdir("/dev/fd"))


def test_pages_outlive_the_temporary_state(web, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    web.page(
        "/",
        links=["/a"],
        title="Tea",
        text="Green and black.",
        head='<meta name="description" content="Leaves">',
    )
    web.page("/a")
    home, child = skitter.crawl(web.url, delay=0)
    assert os.listdir() == []
    assert (home.seq, home.title, home.description, home.depth, home.parent) == (1, "Tea", "Leaves", 0, None)
    assert home.markdown == "# Tea\n\nGreen and black."
    assert home.css("h1::text").get() == "Tea"
    assert home.headers["content-type"] == "text/html"
    assert [link.url for link in home.links] == [child.url]
    assert (child.depth, child.parent) == (1, web.url)


@pytest.mark.parametrize("asynchronous", [False, True])
def test_leaving_the_loop_frees_everything(web, asynchronous):
    web.tree(500, wait=0.01)

    async def leave():
        async for _ in skitter.crawl(web.url, delay=0):
            break

    threads, processes, descriptors = holdings()
    if asynchronous:
        asyncio.run(leave())
    else:
        for _ in skitter.crawl(web.url, delay=0):
            break
    assert holdings()[:2] == (threads, processes)
    # The server shares this process, and closes its own ends a moment later.
    wait_until(lambda: holdings()[2] <= descriptors, 10)
    assert len(web.log) < 500


def test_a_slow_consumer_slows_the_crawl(web):
    web.tree(3000, fanout=50)
    pages = iter(skitter.crawl(web.url, delay=0, host_concurrency=8, processes=1, fields="url"))
    next(pages)
    seen = -1
    while seen != (seen := len(web.log)):
        time.sleep(1)
    assert seen < 1500
    assert len(list(pages)) == 2999


def test_it_runs_inside_a_loop_in_threads_and_twice(web):
    urls = web.tree(10)

    async def notebook():
        ticks = asyncio.create_task(asyncio.sleep(0))
        awaited = {page.url async for page in skitter.crawl(web.url, delay=0)}
        return ticks.done(), awaited, {page.url for page in skitter.crawl(web.url, delay=0)}

    assert asyncio.run(notebook()) == (True, urls, urls)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda _: skitter.crawl(web.url, delay=0).run().pages, range(2))) == [10, 10]


def test_it_installs_nothing_global(web):
    web.page("/")
    before = signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM), list(logging.root.handlers)
    skitter.crawl(web.url, delay=0).run()
    assert (
        signal.getsignal(signal.SIGINT),
        signal.getsignal(signal.SIGTERM),
        logging.root.handlers,
    ) == before
    assert logging.getLogger("skitter").handlers == []


def test_a_script_needs_no_main_guard_and_parse_may_be_a_closure(web):
    web.tree(3)
    Path("script.py").write_text(
        f"""
import dataclasses, skitter
print("started")

@dataclasses.dataclass
class Heading:
    text: str

def make(prefix):
    return lambda page: Heading(prefix + page.css("h1::text").get()[:4])

print(skitter.crawl({web.url!r}, parse=make("> "), delay=0, output="items.jsonl").run().items)
"""
    )
    assert (
        subprocess.run([sys.executable, "script.py"], capture_output=True, text=True).stdout == "started\n3\n"
    )
    assert {row["text"] for row in rows("items.jsonl")} == {"> Page"}


def test_seeds_may_be_a_generator(web):
    urls = web.tree(30, fanout=0)
    assert {page.url for page in skitter.crawl(iter(urls), delay=0)} == urls


def test_stop_ends_a_run_from_another_thread(web):
    web.tree(500, wait=0.05)
    crawl = skitter.crawl(web.url, delay=0, state="s")
    summary = crawl.run(lambda progress: progress.pages and crawl.stop())
    assert (summary.stopped_by, summary.complete) == ("stop", False)
    assert summary.pages == len(web.paths)


def test_max_time_ends_a_run(web):
    web.tree(500, wait=0.05)
    assert skitter.crawl(web.url, delay=0, max_time="500ms").run().stopped_by == "max_time"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_page": 3}, "unknown setting 'max_page'"),
        ({"delay": "soon"}, "not a duration"),
        ({"fields": ["titel"]}, "no field 'titel'"),
        ({"select": {"a": "h1["}}, "bad CSS selector"),
        ({"parse": lambda page, lock=threading.Lock(): None}, "cannot be sent"),  # noqa: B008
        ({"header": {"X": "a\r\nEvil: b"}}, "line break"),
        ({"header": {"X": None}}, "value of X must be text"),
        ({"settings": {"delay": 0}}, "must be a skitter.Settings"),
        ({"extractor": print}, "name the media type"),
        ({"extractor": {"csv": print}}, "--extractor: 'csv' is not a media type"),
        ({"parse": "absent.py:parse"}, "there is no file"),
        ({"output": "pages.xyz"}, "cannot tell the format"),
    ],
)
def test_bad_arguments_are_refused_before_any_request(web, options, message):
    with pytest.raises(skitter.UsageError, match=message):
        skitter.crawl(web.url, **options).run()
    assert web.log == []


def test_an_empty_list_of_seeds_leaves_a_crawl_in_the_folder_alone(web):
    web.tree(3)
    skitter.crawl(web.url, state="other.skitter", delay=0, max_pages=1).run()
    with pytest.raises(skitter.UsageError, match="no seeds"):
        list(skitter.crawl([], max_pages=3))
    assert web.paths == ["/"]


def test_a_loop_that_gets_no_page_says_why(web, caplog):
    web.file("/robots.txt", "User-agent: *\nDisallow: /", "text/plain")
    crawl = skitter.crawl(web.url, delay=0)
    assert list(crawl) == []
    assert f"no page fetched: {crawl.summary.problem}" in caplog.text
    assert "disallows" in caplog.text


def test_a_compiled_pattern_keeps_its_flags(web):
    web.page("/", links=["/LogOut", "/tea"])
    web.page("/tea")
    skitter.crawl(web.url, delay=0, exclude=re.compile("logout", re.IGNORECASE)).run()
    assert web.paths == ["/", "/tea"]

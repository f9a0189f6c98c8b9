"""A fast crawl moves its store to a process of its own, and keeps every promise there."""

import logging
import os
import pickle
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import skitter
from skitter._model.machine import usable_cores
from skitter._store.connect import connect
from skitter._store.database import Access
from support import command
from support.command import is_alive, rows, start, wait_until
from support.web import Reply, html

pytestmark = pytest.mark.skipif(usable_cores() < 2, reason="with one core the store stays a thread")

PAGES = 700
MOVED = re.compile(r"the store moved to process (\d+)")
FLAGS = "--delay", 0, "--host-concurrency", 8, "--processes", 1, "--fields", "url,title", "-o", "pages.jsonl"


class BusySite:
    """Refusals need no request, so they make large batches on any machine. The pages wait for `is_open`."""

    def __init__(self, web, padding=lambda: ""):
        self.is_open = False
        paths = [f"/p{number}" for number in range(PAGES)]
        self.urls = sorted([web.url, *(web.origin + path for path in paths)])
        web.file("/robots.txt", "User-agent: *\nDisallow: /private", "text/plain")
        web.page("/", [*(f"/private{number}" for number in range(1000)), *paths])

        def page(seen):
            wait_until(lambda: self.is_open)
            return Reply(200, {}, html(seen.path, ["/"], seen.path + padding()))

        web.handlers |= dict.fromkeys(paths, page)


def started(web, site, state, *flags, **options):
    """A crawl whose store has moved and has committed some pages, and the id of the store's process."""
    with open("log", "w") as log:
        process = start("crawl", web.url, "--state", state, "-v", *FLAGS, *flags, stderr=log, **options)
    store = int(wait_until(lambda: MOVED.search(Path("log").read_text()))[1])
    site.is_open = True
    wait_until(lambda: Path("pages.jsonl").read_text().count("\n") > 20)
    return process, store


def written():
    return sorted(row["url"] for row in rows("pages.jsonl"))


def test_the_crawl_goes_on_when_the_process_is_killed(web, state):
    site = BusySite(web)
    process, store = started(web, site, state)
    os.kill(store, signal.SIGKILL)
    assert process.wait(120) == 0
    log = Path("log").read_text()
    assert "the store's process ended with signal 9" in log
    assert len(MOVED.findall(log)) == 1
    assert written() == site.urls


def test_it_dies_with_the_crawl_and_nothing_is_lost(web, state):
    site = BusySite(web)
    process, store = started(web, site, state, "--lease", 3)
    process.kill()
    process.wait()
    wait_until(lambda: not is_alive(store))
    command.skitter("crawl", web.url, "--state", state, *FLAGS)
    assert written() == site.urls


def test_a_clean_stop_ends_it(web):
    site = BusySite(web)
    process, store = started(web, site, "crawl.skitter")
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    assert not is_alive(store)
    assert not os.path.exists("crawl.skitter-wal")
    command.skitter("crawl", web.url, "--state", "crawl.skitter", *FLAGS)
    assert written() == site.urls


def test_its_errors_reach_the_user_with_their_hint(web):
    site = BusySite(web, padding=lambda: os.urandom(20_000).hex())
    process, _ = started(
        web,
        site,
        "crawl.skitter",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9_000_000,) * 2),
    )
    assert process.wait(120) == 1
    log = Path("log").read_text()
    assert "cannot write crawl.skitter" in log and "hint: free some space" in log
    command.skitter("crawl", web.url, "--state", "crawl.skitter", *FLAGS)
    assert written() == site.urls


def test_bodies_and_links_are_stored_and_a_closure_is_no_obstacle(web, caplog):
    site, label = BusySite(web), "seen"

    def watch(_):
        site.is_open = site.is_open or bool(MOVED.search(caplog.text))

    options = {"delay": 0, "host_concurrency": 8, "processes": 1, "fields": "url", "state": "crawl.skitter"}
    with caplog.at_level(logging.DEBUG, "skitter"):
        skitter.crawl(web.url, extractor={"text/plain": lambda _: skitter.Extracted(label)}, **options).run(
            watch
        )
    with skitter.open("crawl.skitter") as stored:
        pages = {page.url: page for page in stored.pages()}
    assert sorted(pages) == site.urls
    last = pages[f"{web.origin}/p{PAGES - 1}"]
    assert last.html == html(f"/p{PAGES - 1}", ["/"], f"/p{PAGES - 1}")
    assert [link.url for link in last.links] == [web.url]


def test_many_hosts_move_it_before_any_has_answered(web):
    def robots(_):
        wait_until(lambda: MOVED.search(Path("log").read_text()))
        return Reply(404)

    web.handlers["/robots.txt"] = robots
    paths = [f"/p{number}" for number in range(8)]
    for path in paths:
        web.page(path)
    origins = [web.origin.replace("127.0.0.1", f"h{number}.localhost") for number in range(64)]
    urls = sorted(origin + path for origin in origins for path in paths)
    with open("log", "w") as log:
        process = start(
            "crawl", *urls, "--state", "crawl.skitter", "-v", "--no-merge-mirrors", *FLAGS, stderr=log
        )
    wait_until(lambda: MOVED.search(Path("log").read_text()))
    assert process.wait(120) == 0
    assert written() == urls


def test_a_slow_crawl_starts_no_such_process(web):
    web.tree(30)
    assert not MOVED.search(command.skitter("crawl", web.url, "-v", *FLAGS).stderr)


@pytest.mark.parametrize("outlives", [False, True])
def test_a_delegate_cannot_write_once_its_parent_is_gone(outlives):
    db = connect("crawl.skitter", "default", Access.CREATE)
    Path("delegate").write_bytes(pickle.dumps(db.delegate()))
    db.close()
    child = f"""
import os, pickle, time
parent, (ready, tell) = os.getpid(), os.pipe()
if os.fork():
    os.read(ready, 1)
    os._exit(0) if {outlives} else os.wait()
else:
    db = pickle.load(open("delegate", "rb"))()
    os.write(tell, b".")
    while {outlives} and os.getppid() == parent:
        time.sleep(0.01)
    with db.transaction():
        print("wrote")
"""
    done = subprocess.run([sys.executable, "-c", child], capture_output=True, text=True)
    assert ("wrote" in done.stdout, "has ended" in done.stderr) == (not outlives, outlives)

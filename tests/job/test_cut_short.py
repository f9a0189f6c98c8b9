"""A run that is killed at an awkward moment, and the same command after it."""

import os
import threading
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE

import pytest

import skitter
from support import command
from support.command import fates, rows, start, start_forked, wait_until
from support.packs import QUICK, Site
from support.web import Reply, html

FLAGS = "--delay", 0, "--processes", 1, "--no-sitemaps"


def status(state):
    with suppress(skitter.UsageError), skitter.open(state) as stored:
        return stored.status()


def test_a_killed_worker_s_file_gets_the_pass_that_another_worker_finished(web, postgres):
    state, site, gate = postgres.new_database(), Site(web, 12), threading.Event()
    skitter.crawl(web.url, state=state, **QUICK).run()
    site.change()
    answer, web.log = web.fallback, []
    web.fallback = lambda seen: gate.wait(60) and answer(seen)
    words = "refresh", "--state", state, "--lease", "1s", "-o"
    with start_forked(*words, "killed.jsonl") as killed:
        wait_until(lambda: web.log)
        killed.kill()
    gate.set()
    command.skitter(*words, "other.jsonl")
    web.log.clear()
    assert "12 changed" in command.skitter(*words, "killed.jsonl").stderr
    assert rows("killed.jsonl") == rows("other.jsonl") and len(rows("killed.jsonl")) == 12
    assert not web.log
    site.change(["/3"])
    command.skitter(*words, "killed.jsonl")
    assert [row["url"] for row in rows("killed.jsonl")] == [web.url + "3"]


@pytest.mark.parametrize("output", ["changes.jsonl", "-"])
def test_a_refresh_that_is_killed_in_its_last_moment_keeps_its_changes(web, state, output):
    site = Site(web, 5)
    skitter.crawl(web.url, state=state, **QUICK).run()
    site.change()
    # A full pipe holds it at its summary, with the pass closed.
    unread, full = os.pipe()
    os.set_blocking(full, False)
    with suppress(BlockingIOError):
        while os.write(full, bytes(1024)):
            pass
    os.set_blocking(full, True)
    words = "refresh", "--state", state, "-o", output
    with start(*words, stderr=full) as killed, skitter.open(state) as stored:
        wait_until(lambda: stored._reader.facts().reported)
        killed.kill()
    os.close(unread)
    os.close(full)
    for changes in (5, 0):
        done = command.skitter(*words)
        assert len(rows(done if output == "-" else output)) == changes


def test_a_crawl_that_is_killed_while_seeds_load_is_incomplete_until_they_come_again(web, state):
    urls = sorted(web.tree(3, fanout=0))
    words = "crawl", "-i", "-", "--state", state, "--lease", "1s", *FLAGS
    with start(*words, stdin=PIPE) as killed:
        print(urls[0], file=killed.stdin, flush=True)
        wait_until(lambda: (now := status(state)) and now.pages and not now.queued)
        killed.kill()
    shown = command.skitter("status", "--state", state).stdout
    assert "incomplete" in shown and "not all of those in standard input" in shown
    assert "not all the seeds" in command.skitter("crawl", "--state", state, code=4).stderr
    command.skitter(*words, input="\n".join(urls))
    assert (status(state).complete, status(state).pages, status(state).unread_seeds) == (True, 3, ())


ORDERS = """import skitter

def parse(page):
    if page.url.endswith("/"):
        for number in range(12):
            yield skitter.Request("/order", method="POST", data={"n": number})
"""


def test_a_post_whose_fate_is_unknown_is_sent_again_only_if_the_user_says_so(web, state):
    Path("orders.py").write_text(ORDERS)
    gate = threading.Event()
    web.page("/")
    web.handlers["/order"] = lambda seen: (
        (len(web.seen("/order")) <= 3 or gate.wait(60)) and Reply(body=html("Done"))
    )
    words = (
        "crawl",
        web.url,
        "--parse",
        "orders.py:parse",
        "--state",
        state,
        "--key-file",
        "key",
        "--lease",
        "1s",
    )
    words += (*FLAGS, "--host-concurrency", 1)
    with start_forked(*words) as killed:
        wait_until(lambda: len(web.seen("/order")) == 4 and status(state).pages == 4)
        killed.kill()
    gate.set()
    assert "1 POST was not sent again" in command.skitter(*words).stderr
    command.skitter(*words, "--retry-failed")
    assert sorted(seen.body for seen in web.seen("/order")) == sorted(b"n=%d" % n for n in range(12))
    assert status(state).reasons == {"unconfirmed_post": 1} and web.url in fates(state)
    command.skitter(*words, "--resend-posts")
    assert [seen.body for seen in web.seen("/order")][12:] == [web.seen("/order")[3].body]
    assert (status(state).pages, status(state).failed) == (13, 0)

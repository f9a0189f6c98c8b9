"""The wall clock is set back an hour. No wait is longer than the one that was asked for."""

import subprocess
import sys
from pathlib import Path

import skitter as library
from support.command import rows, skitter, wait_until
from support.web import Reply, html

# The command, with a wall clock that is ahead by the seconds in the file "ahead".
AHEAD = """import time, pathlib, runpy
true_time = time.time
time.time = lambda: true_time() + int(pathlib.Path("ahead").read_text() or 0)
runpy.run_module("skitter", run_name="__main__")"""


def start_ahead(*words):
    Path("ahead").write_text("3600")
    return subprocess.Popen([sys.executable, "-c", AHEAD, *map(str, words)], stdout=subprocess.DEVNULL)


def serve_waits(web):
    web.page("/", ["/flaky", "/busy", "/last"])
    web.page("/last")
    web.replies("/flaky", Reply(500), Reply(200, {}, html("Flaky")))
    web.replies("/busy", Reply(429, {"Retry-After": "3"}), Reply(200, {}, html("Busy")))


def kill_once_paused(process, web, state):
    def is_paused():
        with library.open(state) as stored:
            return any(host["throttled"] for host in stored.hosts())

    wait_until(lambda: web.seen("/busy"))
    wait_until(is_paused)
    process.kill()
    process.wait()


def test_between_runs(web):
    serve_waits(web)
    words = ("crawl", web.url, "--state", "s", "--retry-delay", 2, "--max-time", 30, "-o", "p.jsonl")
    kill_once_paused(start_ahead(*words), web, "s")
    skitter(*words)
    assert len(rows("p.jsonl")) == 4
    assert web.silence_after("/busy") >= 3


def test_between_runs_on_postgres(web, postgres):
    import psycopg

    serve_waits(web)
    state = postgres.new_database()
    words = ("crawl", web.url, "--state", state, "--lease", 2, "--max-time", 30, "-o", "p.jsonl")
    kill_once_paused(start_ahead(*words), web, state)
    # The server's clock cannot be set, so every time that it gave is moved instead.
    with psycopg.connect(state) as connection:
        connection.execute("""SET search_path = skitter_default;
            UPDATE hosts SET ready_at = ready_at + 3600; UPDATE urls SET due = due + 3600 WHERE due > 0;
            UPDATE workers SET expires_at = expires_at + 3600;
            UPDATE crawl SET counts = counts::jsonb
                || jsonb_build_object('clock_us', (counts::jsonb->>'clock_us')::int8 + 3600000000)""")
    skitter(*words)
    assert len(rows("p.jsonl")) == 4


def test_during_a_crawl(web):
    serve_waits(web)
    process = start_ahead("crawl", web.url, "--max-time", 30, "-o", "p.jsonl")
    wait_until(lambda: web.seen("/busy"))
    Path("ahead").write_text("0")
    assert process.wait() == 0
    assert len(rows("p.jsonl")) == 4


def test_during_a_watch(web):
    web.page("/")
    skitter("crawl", web.url)
    process = start_ahead("refresh", "--watch", "--min-revisit", 1, "--max-revisit", 1, "--delay", 0)
    try:
        wait_until(lambda: web.hits["/"] >= 3)
        Path("ahead").write_text("0")
        wait_until(lambda: web.hits["/"] >= 6)
    finally:
        process.kill()
        process.wait()
    starts = [seen.started for seen in web.seen("/")]
    assert starts[5] - starts[3] >= 1.5

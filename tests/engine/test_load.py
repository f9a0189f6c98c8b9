import socket
import sqlite3
import threading
import time
from contextlib import closing
from email.utils import formatdate

import pytest

from support.command import skitter, start, wait_until
from support.crawls import STATE, crawl, sends
from support.proxies import closed_port
from support.tls import authority, serving
from support.web import Reply, html

HERE = "*:*:127.0.0.1"
PAGE = Reply(200, {}, html("At last"))


def span(web):
    return web.log[-1].started - web.log[0].started


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("dated", [False, True])
def test_retry_after_pauses_the_host_and_burns_no_retries(web, status, dated):
    web.page("/", ["/busy", "/next"])
    web.page("/next")
    # The server's clock is years off.
    headers = {
        "Date": formatdate(1e9, usegmt=True),
        "Retry-After": formatdate(1e9 + 1, usegmt=True) if dated else 1,
    }
    web.replies("/busy", Reply(status, headers), PAGE)
    assert len(crawl(web.url, host_concurrency=1, retries=0).pages) == 3
    assert web.silence_after("/busy") >= 1


def test_a_paused_host_holds_no_slot(web, new_web):
    other = new_web()
    other.tree(20)
    web.replies("/", Reply(429, {"Retry-After": 200}))
    assert len(crawl([web.url, other.url], concurrency=1, max_pages=20).pages) == 20
    assert web.hits["/"] == 1


@pytest.mark.parametrize("path", ["/", "/robots.txt"])
def test_a_pause_outlives_a_kill(web, path):
    def is_stored():
        with closing(sqlite3.connect(STATE)) as db:
            return db.execute("SELECT max(ready_at) FROM hosts").fetchone()[0] > asked_at + 2

    web.page("/")
    web.replies(path, Reply(429, {"Retry-After": 3}), PAGE)
    with start("crawl", web.url, "--state", STATE, "--delay", 0, "--no-sitemaps") as process:
        asked_at = wait_until(lambda: web.seen(path) and time.time())
        wait_until(is_stored)
        process.kill()
    assert len(crawl(web.url).pages) == 1
    assert web.silence_after(path) >= 3


@pytest.mark.parametrize("junk", ["soon", "-5", "", "1e9", "Thu, 99 Foo 99999"])
def test_a_junk_retry_after_backs_off(web, junk):
    web.replies("/", *[Reply(429, {"Retry-After": junk})] * 2, PAGE)
    assert len(crawl(web.url, retry_delay="100ms", sitemaps=False).pages) == 1
    assert web.gaps()[-1] >= 0.15


@pytest.mark.parametrize("year", ["31536000", "9" * 400])
def test_a_year_of_retry_after_postpones(web, year):
    web.page("/", ["/busy"])
    web.replies("/busy", Reply(429, {"Retry-After": year}))
    for _ in range(2):
        assert "postponed" in skitter("crawl", web.url, "--delay", 0, code=4).stderr
    assert web.hits["/busy"] == 1


def test_the_default_pace(web):
    web.tree(4)
    crawl(web.url, delay="200ms")
    assert span(web) >= 0.2 * (len(web.log) - 1) - 0.1


def test_the_delay_follows_latency_and_recovers(web):
    paths = [f"/{n}" for n in range(16)]
    web.page("/", paths)
    for n, path in enumerate(paths):
        web.page(path, wait=0.6 if n < 3 else 0)
    crawl(web.url, delay="10ms", sitemaps=False)
    gaps = web.gaps()
    assert gaps[5] > 0.1
    assert min(gaps[-4:]) < gaps[5] / 2


def test_jitter_only_lengthens(web):
    web.tree(15, fanout=14)
    crawl(web.url, delay="30ms", jitter=4)
    assert span(web) > 1.4 * 0.03 * 16


@pytest.mark.parametrize("death", [sends(b""), Reply(502)])
def test_a_dead_host_is_probed_and_its_urls_kept(web, death):
    paths = [f"/{n}" for n in range(2000)]
    web.page("/", paths)
    web.replies("/robots.txt", Reply(404))
    web.fallback = death if callable(death) else lambda seen: death
    summary = crawl(web.url, sitemaps=False).summary
    assert (len(summary.postponed), summary.failed, summary.queued) == (1, 0, 2000)
    assert len(web.log) < 40


@pytest.mark.parametrize("ignore_robots", [False, True])
def test_a_host_that_refuses_connections_is_postponed(web, ignore_robots):
    web.tree(5)
    with closed_port() as dead:
        seeds = [web.url, *(f"http://{dead}/{n}" for n in range(1000))]
        summary = crawl(seeds, ignore_robots=ignore_robots, sitemaps=False).summary
    assert (summary.pages, summary.failed, summary.queued) == (5, 0, 1000)
    assert [(host.host, host.reason) for host in summary.postponed] == [(dead, "connect")]


@pytest.mark.parametrize("ignore_robots", [False, True])
def test_a_silent_scheme_does_not_postpone_the_other(new_web, ignore_robots):
    web = new_web(tls=serving(authority().issue_cert("127.0.0.1")))
    web.page("/", [*(f"http://{web.host}/{n}" for n in range(30)), "/a"])
    web.page("/a")
    summary = crawl(web.url, cacert="ca.pem", ignore_robots=ignore_robots).summary
    assert (summary.pages, summary.failed, summary.complete) == (2, 30, True)


def test_passing_faults_are_retried_and_lasting_ones_are_not(web):
    web.page("/", ["/flaky", "/broken", "/gone"])
    web.replies("/flaky", Reply(500), Reply(503), PAGE)
    web.replies("/broken", Reply(500))
    assert crawl(web.url).summary.failed == 2
    assert web.hits == {"/": 1, "/flaky": 3, "/broken": 4, "/gone": 1}
    web.page("/broken")
    assert crawl(web.url, retry_failed=True).summary.failed == 1


def test_a_page_that_comes_right_after_its_fault_is_fetched_no_further(web):
    """The fault and the page then share a commit."""
    paths = [f"/{n}" for n in range(40)]
    web.page("/", paths)
    for path in paths:
        web.replies(path, Reply(500), PAGE)
    summary = crawl(web.url, retry_delay=0).summary
    assert (summary.pages, summary.queued, summary.complete) == (41, 0, True)
    assert web.hits == {"/": 1} | dict.fromkeys(paths, 2)


def test_stalled_and_unknown_names_delay_no_healthy_host(web, monkeypatch):
    asked, released = [], threading.Event()

    def look_up(name, *_, **__):
        asked.append(name)
        if name == b"well.test":
            return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", 0))]
        if name.startswith(b"stalled"):
            released.wait(60)
        raise socket.gaierror(socket.EAI_NONAME, "no such name")

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    web.tree(10)
    web.replies("/p9", lambda seen: released.set() or PAGE)
    seeds = [f"http://{kind}{n}.test/" for kind in ("stalled", "unknown") for n in range(40)]
    summary = crawl([*seeds, f"http://well.test:{web.port}/"], connect_timeout=50).summary
    assert (summary.pages, summary.reasons, summary.complete) == (10, {"dns": 80}, True)
    assert asked.count(b"well.test") == 1


def test_more_hosts_than_the_scheduler_has_places(web, monkeypatch):
    monkeypatch.setattr("skitter._policy.active_hosts.LEAST_CAPACITY", 300)
    web.replies("/", lambda seen: Reply(200, {"Connection": "close"}, html(seen.host)))
    seeds = [f"http://h{n}.test:{web.port}/" for n in range(700)]
    done = crawl(seeds, resolve=HERE, concurrency=16, ignore_robots=True, sitemaps=False)
    assert len(done.pages) == len(web.log) == 700


@pytest.mark.parametrize(("limit", "most"), [({"ip_concurrency": 3}, 3), ({"concurrency": 4}, 4)])
def test_hosts_that_share_a_server(web, limit, most):
    web.tree(4, wait=0.05)
    seeds = [f"http://h{n}.test:{web.port}/" for n in range(6)]
    assert len(crawl(seeds, resolve=HERE, merge_mirrors=False, **limit).pages) == 24
    assert 2 < web.most_at_once() <= most
    assert max(web.most_at_once(seen.host) for seen in web.log) <= 2


def test_rate_and_burst(web):
    web.tree(25, fanout=24)
    crawl(web.url, rate=20, burst=5, host_concurrency=16)
    assert span(web) >= (27 - 5) / 20 - 0.1


def test_max_host_pages_is_exact_and_can_be_raised(web, new_web):
    other = new_web()
    web.tree(30)
    other.tree(3)
    done = crawl([web.url, other.url], max_host_pages=5)
    assert (len(done.pages), len(web.paths), done.summary.complete) == (8, 5, True)
    assert done.summary.reasons["host_budget"]
    assert len(crawl([web.url, other.url], max_host_pages=30).pages) == 33
    assert len(web.paths) == 30

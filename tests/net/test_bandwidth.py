"""--max-bandwidth: bodies keep to it, and the wait is not held against their hosts."""

import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.command import rows, skitter, start, wait_until
from support.crawls import STATE, crawl, drips, sends
from support.nginx import nginx_with_http2
from support.web import Reply, html

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


@contextmanager
def killed_afterwards(*words):
    with start("crawl", *words) as process:
        try:
            yield process
        finally:
            process.kill()


def site(web, pages, size):
    web.page("/", [f"/{n}" for n in range(pages)])
    for n in range(pages):
        web.page(f"/{n}", text="word " * (size // 5))


@pytest.mark.parametrize(("pages", "at_once"), [(6, 2), (30, 30)])
def test_the_limit_holds_to_the_last_body_however_many_arrive_at_once(web, pages, at_once):
    site(web, pages, 1_200_000 // pages)
    done = crawl(web.url, max_bandwidth="600KB", host_concurrency=at_once, sitemaps=False)
    assert len(done.pages) == pages + 1
    # Two seconds' worth, less the burst of a tenth and the last read.
    assert time.monotonic() - web.log[0].started >= 1.85


def test_waiting_for_bandwidth_is_no_timeout_and_no_latency(web):
    site(web, 8, 500_000)
    limits = {"timeout": 3, "low_speed": "1MB:3s", "retries": 0}
    done = crawl(web.url, max_bandwidth="800KB", host_concurrency=8, **limits)
    assert (len(done.pages), done.summary.reasons, len(web.paths)) == (9, {}, 9)
    assert rows(skitter("export", "hosts", "--state", STATE))[0]["latency"] < 3


@pytest.mark.parametrize(
    "slow", [Reply(200, {}, "", 60), drips(HEAD + b"\r\n<html>")], ids=["silent", "drips"]
)
def test_a_slow_host_still_times_out(web, slow):
    site(web, 2, 200_000)
    web.replies("/0", slow)
    done = crawl(web.url, max_bandwidth="400KB", timeout=3, retries=0)
    assert (len(done.pages), done.fates[web.url + "0"]["reason"]) == (2, "timeout")


def test_a_host_that_drips_times_out_while_others_fill_the_limit(web, new_web):
    other = new_web()
    site(web, 20, 2_000_000)
    other.replies("/", drips(HEAD + b"\r\n<html>", every=0.01))
    limits = ["--max-bandwidth", "20KB", "--timeout", 3, "--host-concurrency", 20, "--delay", 0]
    with killed_afterwards(*(f"{web.url}{n}" for n in range(20)), other.url, *limits):
        wait_until(lambda: other.paths and other.seen("/")[0].ended)
        assert web.hits == {f"/{n}": 1 for n in range(20)}


def test_requests_leave_while_a_body_waits(web, new_web):
    """Were they held, those for one host would leave together."""
    other = new_web()
    web.page("/", text="word " * 200_000)
    other.fallback = lambda seen: wait_until(lambda: web.paths) and Reply(404)
    seeds = [web.url, *(f"{other.url}{n}" for n in range(8))]
    with killed_afterwards(*seeds, "--max-bandwidth", 100, "--delay", "50ms") as process:
        wait_until(lambda: len(other.paths) == 8)
        assert process.poll() is None


def test_a_body_that_waited_ends_as_any_other(web):
    body = html("Long", text="word " * 20_000 + "end").encode()
    paths = ["/closed", "/chunked", "/cut", "/endless", "/image"]
    web.page("/", paths)
    web.replies("/closed", sends(HEAD + b"\r\n" + body))
    chunked = b"Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n%x\r\n%b\r\n0\r\n\r\n"
    web.replies("/chunked", sends(HEAD + chunked % (len(body), body)))
    web.replies("/cut", sends(HEAD + b"Content-Length: 140000\r\n\r\n" + body))
    web.replies("/endless", drips(HEAD + b"\r\n<html>", b"word " * 10_000, 0.01))
    web.replies(
        "/image", Reply(200, {"Content-Type": "image/png"}, b"\x89PNG\r\n\x1a\n" + bytes(99_000), 0.1)
    )
    done = crawl(web.url, max_bandwidth="500KB", max_size="150KB", host_concurrency=5, retries=0)
    reasons = [done.fates[web.origin + path]["reason"] for path in paths]
    assert reasons == [None, None, "truncated", "too_large", "media"]
    assert [done.pages[web.origin + path].body for path in paths[:2]] == [body, body]


def test_large_bodies_arrive_whole_over_http2_each_on_its_own_connection(tmp_path):
    bodies = {f"{n}.html": html(f"Page {n}", text=f"word{n} " * 150_000).encode() for n in range(6)}
    Path("index.html").write_text(html("Home", bodies))
    for name, body in bodies.items():
        Path(name).write_bytes(body)
    with nginx_with_http2(tmp_path, "add_header X-Connection $connection;") as server:
        done = crawl(server.url, cacert="ca.pem", max_bandwidth="4MB", host_concurrency=6, retries=0)
        assert {protocol for _, _, protocol in server.requests()} == {"HTTP/2.0"}
    assert {name: done.pages[server.url + name].body for name in bodies} == bodies
    assert len({done.pages[server.url + name].headers["x-connection"] for name in bodies}) == 6

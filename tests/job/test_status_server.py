import fcntl
import http.client
import json
import os
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, contextmanager

import pytest
from playwright.sync_api import sync_playwright
from prometheus_client.parser import text_string_to_metric_families

import skitter as library
from skitter._job import status_server
from support.command import skitter, start, wait_until
from support.needs import need_program
from support.web import Reply


def ask(address, path, method="GET", **headers):
    with closing(http.client.HTTPConnection(address, timeout=20)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def metrics(address):
    families = text_string_to_metric_families(ask(address, "/metrics")[1])
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def stalling_site(web):
    web.page("/", ["/a", "/gone", "/slow"], title="Home")
    web.page("/a", ["/"], title="&lt;img src=x&gt;", text="A walrus &lt;script&gt;" + "x" * 99)
    web.replies("/slow", Reply(200, wait=120))


@contextmanager
def crawling(web, *flags):
    """A crawl that has two pages and waits for a third. Yields the address that it listens on."""
    stalling_site(web)
    with start("crawl", web.url, "--delay", 0, "--listen", 0, "--log-format", "json", *flags) as process:
        try:
            address = json.loads(process.stderr.readline())["listen"].split("/")[2]
            wait_until(
                lambda: [metrics(address)[f"skitter_{n}",] for n in ("pages", "queued_urls")] == [2, 1]
            )
            yield address
        finally:
            process.terminate()


def test_metrics_follow_the_crawl_and_pass_promtool(web):
    promtool = need_program("promtool")
    with crawling(web, "-o", "pages.jsonl") as address:
        wait_until(lambda: metrics(address)["skitter_received_bytes_total",] > 0)
        wait_until(
            lambda: metrics(address)["skitter_output_lag_records", os.path.abspath("pages.jsonl")] == 0
        )
        text, now = ask(address, "/metrics")[1], metrics(address)
    assert address.startswith("127.0.0.1:")
    assert now["skitter_requests_total", "answered"] == 2
    assert now["skitter_request_duration_seconds_bucket", "+Inf"] >= 3
    assert now["skitter_commit_duration_seconds_count",] >= 1
    assert web.host not in text
    checked = subprocess.run([promtool, "check", "metrics"], input=text, capture_output=True, text=True)
    assert (checked.returncode, checked.stderr) == (0, "")


def test_the_live_page_shows_the_crawl(web, state):
    with crawling(web, "--state", state) as address:
        status, page = ask(address, "/")
    assert status == 200
    assert all(words in page for words in ("Running", "Pace set by", ">Home<", f"{web.origin}/gone"))


def test_it_only_reads_and_only_under_its_own_name(web):
    with crawling(web) as address:
        assert ask(address, "/healthz?x=1") == (200, "ok\n")
        assert ask(address, "/", "HEAD") == (200, "")
        assert ask(address, "/elsewhere")[0] == 404
        assert {ask(address, "/", method)[0] for method in ("POST", "PUT", "DELETE", "OPTIONS")} == {405}
        for name in ("site.example", "127.0.0.1.site.example:80", "localhost.site.example", "[::1"):
            assert {ask(address, path, Host=name)[0] for path in ("/", "/metrics")} == {403}
        assert {ask(address, "/", Host=name)[0] for name in ("localhost:8000", "[::1]:80")} == {200}


def test_the_search_box_in_chromium(web):
    chromium = need_program("chromium")
    with (
        crawling(web) as address,
        sync_playwright() as driver,
        closing(driver.chromium.launch(executable_path=chromium)) as browser,
    ):
        tab, faults = browser.new_page(viewport={"width": 360, "height": 800}), []
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("console", lambda message: "Policy" in message.text and faults.append(message.text))
        tab.clock.install()
        tab.goto(f"http://{address}/")
        box, hit = tab.get_by_role("searchbox"), tab.locator(".search li")
        box.fill("walrus")
        box.press("Enter")
        assert hit.locator("a").inner_text() == "<img src=x>"
        assert hit.locator("a").get_attribute("href") == f"{web.origin}/a"
        assert "A walrus <script>" in hit.locator("p").inner_text()
        assert tab.locator("body img, body script").count() == 0
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360

        tab.evaluate("document.querySelector('main').id = 'old'")
        tab.clock.fast_forward(6000)
        tab.locator("#old").wait_for(state="detached")
        assert (box.input_value(), hit.count()) == ("walrus", 1)

        box.fill("unicorn")
        box.press("Enter")
        tab.get_by_text("No page matches.").wait_for()
        assert faults == []


def test_a_search_that_must_wait_holds_up_nothing(web):
    with crawling(web, "--state", "a.skitter") as address:
        with open("a.skitter-search", "w") as index:
            fcntl.flock(index, fcntl.LOCK_EX)
            assert ask(address, "/search?q=home")[0] == 202
            assert ask(address, "/healthz")[0] == 200
        wait_until(lambda: '"title": "Home"' in ask(address, "/search?q=home")[1])
        wait_until(lambda: ask(address, "/search?q=") == (400, '{"error": "the query is empty"}'))
        assert ask(address, "/search?q=home", **{"Sec-Fetch-Site": "cross-site"})[0] == 403


def test_on_an_open_address_only_search_checks_its_name(web, monkeypatch, caplog):
    # Loopback stands in for an address on the network.
    monkeypatch.setattr(status_server, "_is_loopback", lambda name: False)
    caplog.set_level("INFO", "skitter")
    stalling_site(web)
    crawl = library.crawl(web.url, state="a.skitter", listen=0, delay=0)
    thread = threading.Thread(target=crawl.run)
    thread.start()
    try:
        [url] = wait_until(lambda: [r.listen for r in caplog.records if hasattr(r, "listen")])
        address = url.split("/")[2]
        statuses = [
            ask(address, path, Host="site.example")[0] for path in ("/metrics", "/healthz", "/search?q=a")
        ]
        assert statuses == [200, 200, 403]
        wait_until(lambda: ask(address, "/search?q=a")[0] == 200)
    finally:
        web.closing.set()
        crawl.stop()
        thread.join()


def test_idle_clients_keep_nobody_waiting(web):
    with crawling(web) as address, ExitStack() as stack:
        place = "127.0.0.1", int(address.split(":")[1])
        idle = [
            stack.enter_context(socket.create_connection(place, 5))
            for _ in range(3 * status_server.MOST_CLIENTS)
        ]
        idle[-1].sendall(b"GET / HT")
        assert ask(address, "/healthz")[0] == 200
        assert idle[0].recv(1) == b""


def test_health_fails_while_the_state_is_locked_and_the_port_is_freed(web, monkeypatch, caplog):
    monkeypatch.setattr(status_server, "STUCK_AFTER", 2.0)
    caplog.set_level("INFO", "skitter")
    web.tree(500)
    crawl = library.crawl(web.url, state="a.skitter", listen=0, delay="50ms")
    thread = threading.Thread(target=crawl.run)
    thread.start()
    try:
        address = wait_until(lambda: [r.listen for r in caplog.records if hasattr(r, "listen")])[0].split(
            "/"
        )[2]
        wait_until(lambda: metrics(address)["skitter_pages",])
        with closing(sqlite3.connect("a.skitter", timeout=30)) as other:
            other.execute("BEGIN IMMEDIATE")
            wait_until(lambda: ask(address, "/healthz")[0] == 503)
        wait_until(lambda: ask(address, "/healthz")[0] == 200)
    finally:
        crawl.stop()
        thread.join()
    with pytest.raises(ConnectionRefusedError):
        ask(address, "/healthz")


def test_a_port_in_use_is_refused_before_the_first_request(web):
    done = skitter("crawl", web.url, "--listen", web.port, code=2)
    assert f"cannot listen on {web.host}" in done.stderr
    assert web.log == []


def test_without_the_extra_the_error_gives_the_install_line(web, monkeypatch):
    monkeypatch.setitem(sys.modules, "prometheus_client.core", None)
    with pytest.raises(library.SkitterError) as raised:
        library.crawl(web.url, listen=0).run()
    assert "prometheus-client" in raised.value.hint
    assert web.log == []

"""The service's parts together, through HTTP: jobs, the browser, the guard, and the pace that a site sees."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from support.command import wait_until
from support.needs import need_program
from support.service import running, urls_of
from support.service_calls import sitemap
from support.tls import authority, serving
from support.web import Reply, html, redirect


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """It reaches only `site.example`, and bounds what a request may ask for."""
    flags = ("--delay", 0, "--retries", 0, "--processes", 1, "--resolve", "site.example:*:127.0.0.1")
    with running(
        tmp_path_factory.mktemp("guarded"), *flags, "--max-pages", 5, "--depth", 4, "--sitemaps"
    ) as server:
        yield server


def public(web):
    return f"http://site.example:{web.port}/"


def test_a_crawl_with_actions_outlives_a_kill_and_its_browser_is_guarded(guarded, web, new_web):
    need_program("chromium")
    private, url = new_web(), public(web)
    reaching = f'<b id=name>Tea</b><img src="{private.url}i"><script>fetch("{private.url}f")</script>'
    web.page("/", ["/late", "/bare"], text=reaching)
    web.page("/late", text=reaching, wait=60)
    web.page("/bare")
    web.replies("/hook", Reply())
    selectors = [{"selector": "b", "attribute": "id"}]
    pages = {
        "formats": [
            *("markdown", "html", "rawHtml", "links", "images", "screenshot", "changeTracking"),
            {"type": "attributes", "selectors": selectors},
        ],
        "headers": {"X-Token": "hush"},
        "actions": [{"type": "executeJavascript", "script": "document.querySelector('b').innerText // hush"}],
    }
    job_id = guarded.crawl(url, scrapeOptions=pages, webhook={"url": url + "hook", "events": ["page"]})
    wait_until(lambda: web.seen("/late"))
    guarded.kill()
    web.page("/late", text=reaching)
    guarded.start()
    documents = guarded.ended(job_id)["data"]
    assert urls_of(documents) == [url, url + "late"]
    for page in guarded.client.get_crawl_status(job_id).data:
        assert page.actions["javascriptReturns"] == [{"type": "string", "value": "Tea"}]
        assert "Tea" in page.markdown and "Tea" in page.html and "<script>" in page.raw_html
        assert (page.images, page.change_tracking["changeStatus"]) == ([private.url + "i"], "new")
        assert httpx.get(page.screenshot, trust_env=False).content.startswith(b"\x89PNG")
    assert [page["attributes"][0]["values"] for page in documents] == [["name"]] * 2
    [error] = guarded.client.get_crawl_errors(job_id).errors
    assert (error.url, error.code) == (url + "bare", "SCRAPE_ACTION_ERROR")
    wait_until(
        lambda: all(d in [json.loads(s.body)["data"][0] for s in web.seen("/hook")] for d in documents)
    )
    assert {seen.headers["X-Token"] for seen in web.seen("/late")} == {"hush"}
    assert not any(seen.headers["X-Token"] for seen in web.seen("/hook")) and not private.log
    assert not [path for path in guarded.folder.rglob("*") if path.is_file() and b"hush" in path.read_bytes()]


def test_no_link_redirect_or_sitemap_leads_to_a_private_address(guarded, web, new_web):
    private, url = new_web(), public(web)
    web.file("/robots.txt", f"Sitemap: {private.url}map.xml\nSitemap: {url}map.xml", "text/plain")
    web.file("/map.xml", sitemap(private.url + "listed"), "text/xml")
    web.page("/", [private.url + "linked", "/moved"])
    web.replies("/moved", redirect(private.url))
    job_id = guarded.crawl(url, allowExternalLinks=True)
    assert urls_of(guarded.ended(job_id)["data"]) == [url]
    assert {error["reason"] for error in guarded.get(f"/v2/crawl/{job_id}/errors")["errors"]} == {
        "private_address"
    }
    for route in ("scrape", "map"):
        guarded.post(f"/v2/{route}", {"url": url + "moved"}, 403)
    assert [link.url for link in guarded.client.map(url).links] == [url]
    assert not private.log


def test_a_crawl_says_when_the_servers_bounds_cut_it_short(guarded, web):
    web.tree(12)

    def warning(**fields):
        return guarded.ended(guarded.crawl(public(web), **fields)).get("warning", "")

    assert warning(limit=5) == warning(limit=2, maxDiscoveryDepth=4) == ""
    assert "limit of 5 pages" in warning(limit=100) and "limit of 5 pages" in warning()
    assert warning(limit=2, maxDiscoveryDepth=9) == "maxDiscoveryDepth is overruled by the server's --depth 4"


def test_a_map_says_when_the_servers_page_limit_cuts_it_short(guarded, web):
    def mapped(**fields):
        return guarded.post("/v2/map", {"url": public(web), **fields})

    web.tree(5)
    assert set(mapped()) == {"success", "links"}
    web.tree(40)
    assert "page limit of 5 was reached" in mapped()["warning"]
    assert "warning" not in mapped(limit=3)


def test_a_map_says_when_its_time_ran_out(server, web):
    web.page("/", ["/slow"])
    web.page("/slow", wait=60)
    body = {"url": web.url, "sitemap": "skip", "timeout": 500}
    # On a busy machine, not even the first page may come in time.
    reply = wait_until(
        lambda: (answer := server.http.post("/v2/map", json=body)).is_success and answer.json()
    )
    assert [link["url"] for link in reply["links"]] == [web.url, web.url + "slow"]
    assert reply["warning"].startswith("Time ran out")


def test_a_long_pause_is_named_to_those_who_did_not_cause_it(server, web):
    web.page("/")
    web.replies("/busy", Reply(429, {"Retry-After": "7200"}))
    server.post("/v2/scrape", {"url": web.url + "busy"}, 500)
    for route in ("scrape", "map"):
        reply = server.post(f"/v2/{route}", {"url": web.url, "timeout": 300_000}, 500)
        assert reply["details"] == {"reason": "rate_limited"} and "s more" in reply["error"]
    job_id = server.crawl(web.url)
    assert "has asked for a pause" in server.get(f"/v2/crawl/{job_id}")["warning"]
    server.call("DELETE", f"/v2/crawl/{job_id}")
    assert web.paths == ["/busy"]


def test_jobs_scrapes_and_maps_keep_one_crawl_delay(server, web):
    web.file("/robots.txt", "User-agent: *\nCrawl-delay: 0.05", "text/plain")
    web.tree(2)
    body, began = {"url": web.url, "sitemap": "skip"}, time.monotonic()
    with ThreadPoolExecutor(8) as threads:
        replies = [
            *threads.map(lambda r: server.post(f"/v2/{r}", body), ["crawl", "crawl", "scrape", "map"] * 2)
        ]
    assert [server.ended(reply["id"])["completed"] for reply in replies if "id" in reply] == [2] * 4
    assert len(web.paths) == 14 and web.log[-1].started - began > 14 * 0.05


def test_a_callers_cookie_joins_the_sites_and_reaches_no_other_job(server, web):
    web.page("/", ["/a"], headers={"Set-Cookie": "theme=dark"})
    web.page("/a")
    server.ended(server.crawl(web.url, scrapeOptions={"headers": {"cookie": "session=hush"}}))
    server.client.scrape(web.url + "a")
    assert [seen.headers.get_all("Cookie") for seen in web.seen("/a")] == [["theme=dark; session=hush"], None]


def test_only_the_request_that_asks_for_it_skips_the_certificate_check(server, new_web):
    site = new_web(tls=serving(authority().issue_cert("127.0.0.1")))
    site.replies("/", Reply(body=html("Secure")))
    assert "Secure" in server.client.scrape(site.url, skip_tls_verification=True).markdown
    # The client adds its defaults to any page field.
    with pytest.raises(Exception, match="certificate"):
        server.client.scrape(site.url, formats=["markdown"])
    assert site.paths == ["/"]


def test_an_appended_url_cannot_ask_for_what_the_batch_will_not_do(server, web):
    web.page("/")
    web.replies("/hook", Reply())
    batch = {"urls": [web.url], "webhook": web.url + "hook"}
    batch["appendToId"] = server.post("/v2/batch/scrape", batch)["id"]
    server.post("/v2/batch/scrape", batch)
    others = {"location": {"languages": ["de"]}, "removeBase64Images": False, "skipTlsVerification": True}
    for name, value in (others | {"webhook": web.url + "other"}).items():
        assert f"{name} differs" in server.post("/v2/batch/scrape", batch | {name: value}, 400)["error"]


def test_a_bad_webhook_or_action_of_a_crawl_is_named(server, web):
    for fields, words in (
        ({"webhook": {"url": web.url, "metadata": {"note": "x" * 64_000}}}, "64,000 bytes"),
        ({"webhook": {"url": web.url, "headers": {"a:b": "c"}}}, "bad name"),
        ({"scrapeOptions": {"actions": [{"type": "fly"}]}}, "scrapeOptions.actions[0]"),
    ):
        assert words in server.post("/v2/crawl", {"url": web.url, **fields}, 400)["error"]


def test_idle_connections_leave_room_for_callers_and_jobs(tmp_path, web):
    urls, flags = web.tree(3), ("--allow-private", "--delay", 0, "--processes", 1)
    with running(tmp_path, *flags, key="key", descriptors=200) as server, ExitStack() as idle:
        for number in range(250):
            connection = idle.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            connection.sendall(b"GET / HTTP/1.1\r\n" * (number % 2))
            if number % 25 == 0:
                server.get("/skitter/jobs")
        assert urls_of(server.ended(server.crawl(web.url))["data"]) == sorted(urls)

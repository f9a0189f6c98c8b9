"""Firecrawl's routes, through its own unchanged client."""

import hmac
import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from support.command import wait_until
from support.service import KEY, urls_of
from support.web import Reply, html


def held(web, path, links=()):
    """A page that answers once the event is set."""
    release = threading.Event()
    web.replies(path, lambda seen: release.wait(60) and Reply(body=html(path, links)))
    return release


def frames(server, job_id, **options):
    options = options or {"subprotocols": [KEY]}
    return connect(f"ws://127.0.0.1:{server.port}/v2/crawl/{job_id}", max_size=None, proxy=None, **options)


def test_scrape_crawl_and_batch(server, web):
    urls, client = web.tree(7), server.client
    assert "All about Page /p1" in client.scrape(web.url + "p1").markdown
    job = client.crawl(web.url, poll_interval=0.05)
    assert (job.status, job.total, job.completed, job.credits_used) == ("completed", 7, 7, 7)
    assert sorted(page.metadata.url for page in job.data) == sorted(urls)
    job = client.crawl(web.url, limit=3, poll_interval=0.05)
    assert (job.status, job.total, len(job.data), job.warning) == ("completed", 3, 3, None)
    started = client.start_batch_scrape([web.url + "p1", "http://[bad", web.url + "p2"])
    assert started.invalid_urls == ["http://[bad"]
    assert started.url == f"{server.url}/v2/batch/scrape/{uuid.UUID(started.id)}"
    assert "url" not in server.ended(started.id)["data"][0]
    assert len(client.get_batch_scrape_status(started.id).data) == 2


def test_the_routes_that_clients_test_a_key_on(server, web):
    web.page("/")
    client = server.client
    assert client.get_credit_usage().remaining_credits > 10**6 < client.get_token_usage().remaining_tokens
    assert server.get("/v2/team/credit-usage/historical")["periods"] == []
    assert client.get_concurrency().max_concurrency == client.get_queue_status().max_concurrency > 0
    assert server.ended(server.post("/v1/crawl", {"url": web.url, "limit": 1})["id"])["completed"] == 1


def test_what_gives_no_document_is_listed_under_errors(server, web):
    web.file("/robots.txt", "User-agent: *\nDisallow: /closed", "text/plain")
    web.page("/", ["/hidden", "/a", "/gone", "/broken", "/closed", "/members", "/b"])
    web.page("/hidden", head='<meta name="robots" content="noindex">')
    web.page("/a")
    web.page("/b")
    web.replies("/broken", Reply(500))
    web.replies("/members", Reply(302, {"Location": "/login?next=/members"}))
    job_id = server.crawl(web.url)
    documents = server.ended(job_id)["data"]
    assert urls_of(documents) == [web.url, web.url + "a", web.url + "b"]
    for skip in range(5):
        assert server.get(f"/v2/crawl/{job_id}", skip=skip)["data"] == documents[skip:]
    found = server.client.get_crawl_errors(job_id)
    assert found.robots_blocked == [web.url + "closed"]
    errors = {error.url.removeprefix(web.url): error.error for error in found.errors}
    assert errors.keys() == {"hidden", "gone", "broken", "members"}
    assert "404" in errors["gone"] and "noindex" in errors["hidden"] and "sign-in" in errors["members"]


def test_a_job_with_no_page_has_failed_and_says_why(server, web):
    job = server.ended(server.crawl(web.url))
    assert (job["status"], job["total"], job["next"]) == ("failed", 1, None)
    assert "answers 404" in job["error"]


def test_documents_come_in_pages_of_ten_megabytes(server, web):
    paths = [f"/{number}.txt" for number in range(5)]
    for path in paths:
        web.file(path, f"{path} " + "é word " * 300_000, "text/plain; charset=utf-8")
    job_id = server.post("/v2/batch/scrape", {"urls": [web.origin + path for path in paths]})["id"]
    server.ended(job_id)
    first = server.http.get(f"/v2/batch/scrape/{job_id}", headers={"Host": "crawler.example:8080"})
    assert len(first.content) <= 10**7
    assert first.json()["next"] == f"http://crawler.example:8080/v2/batch/scrape/{job_id}?skip=4"
    assert len({page.metadata.url for page in server.client.get_batch_scrape_status(job_id).data}) == 5


def test_a_running_job_repeats_its_url_and_can_be_cancelled(server, web):
    web.page("/", ["/slow"])
    release, client = held(web, "/slow", ["/never"]), server.client
    job_id = server.crawl(web.url, limit=9, scrapeOptions={"headers": {"X-Token": "hush"}})
    first = wait_until(lambda: (reply := server.get(f"/v2/crawl/{job_id}"))["data"] and reply)
    assert (first["status"], first["completed"], first["total"]) == ("scraping", 1, 2)
    for url in (first["next"], first["next"] + "&x=%7e"):
        assert server.get(url)["next"] == url
    assert len(client.get_crawl_status(job_id).data) == 1
    [active] = [crawl for crawl in client.get_active_crawls().crawls if crawl.id == job_id]
    assert (active.url, active.options) == (web.url, {"limit": 9})
    assert client.cancel_crawl(job_id) and not client.cancel_crawl(job_id)
    release.set()
    last = server.get(f"/v2/crawl/{job_id}")
    assert (last["status"], len(last["data"]), last["next"]) == ("cancelled", 1, None)
    assert "/never" not in web.paths


def test_a_repeated_key_gives_the_first_job_and_a_batch_grows(server, web):
    web.tree(4)
    release, client = held(web, "/slow"), server.client

    def start(_):
        return client.start_batch_scrape([web.url + "slow", "http://[bad"], idempotency_key=web.url)

    first, *others = ThreadPoolExecutor(4).map(start, range(4))
    assert others == [first] * 3
    assert client.start_batch_scrape([web.url + "p1"], append_to_id=first.id).id == first.id
    wait_until(lambda: server.job(first.id)["completed"])
    release.set()
    assert server.ended(first.id)["completed"] == 2
    assert not client.cancel_batch_scrape(first.id)
    client.start_batch_scrape([web.url + "p2", web.url + "p1"], append_to_id=first.id, formats=["markdown"])
    job = server.ended(first.id)
    assert (job["status"], job["total"], len(job["data"])) == ("completed", 3, 3)
    assert web.hits == {"/slow": 1, "/p1": 1, "/p2": 1}
    other = {"urls": [web.url], "appendToId": first.id, "formats": ["links"]}
    assert "formats differs" in server.post("/v2/batch/scrape", other, 400)["error"]


def test_the_watcher_gets_each_document_once(server, web):
    web.page("/", ["/slow"])
    web.page("/last")
    release = held(web, "/slow", ["/last"])
    watcher, done = server.client.watcher(server.crawl(web.url), kind="crawl", poll_interval=60), []
    watcher.add_event_listener("document", lambda _: release.set())
    watcher.add_event_listener("done", done.append)
    watcher.start()
    assert urls_of(wait_until(lambda: done)[0]["data"]) == [web.url, web.url + "last", web.url + "slow"]


def test_a_socket_takes_the_key_as_its_subprotocol_and_tells_how_the_job_ended(server, web):
    release = held(web, "/")
    job_id = server.crawl(web.url)
    with frames(server, job_id) as socket:
        assert socket.subprotocol == KEY
        assert json.loads(socket.recv())["data"]["status"] == "scraping"
        server.call("DELETE", f"/v2/crawl/{job_id}")
        assert [json.loads(frame)["data"]["status"] for frame in socket] == ["cancelled"]
    release.set()
    for ended, words in ((uuid.uuid4(), "no such job"), (server.crawl(web.url + "gone"), "404")):
        with frames(server, ended) as socket:
            assert words in [*map(json.loads, socket)][-1]["error"]
    with pytest.raises(InvalidStatus, match="401"), frames(server, job_id, subprotocols=["wrong"]):
        pass


def test_a_webhook_gets_signed_events_in_order(server, web, new_web):
    urls, hook = web.tree(3), new_web()
    hook.fallback = lambda seen: Reply(204)
    webhook = {"url": hook.url + "in", "headers": {"X-Own": "1"}, "metadata": {"user": "ada"}}
    job_id = server.crawl(web.url, webhook=webhook)
    wait_until(lambda: len(hook.log) == 5)
    events = [json.loads(seen.body) for seen in hook.log]
    assert [e["type"] for e in events] == ["crawl.started", *["crawl.page"] * 3, "crawl.completed"]
    assert urls_of(page for event in events for page in event["data"]) == sorted(urls)
    assert len({event["webhookId"] for event in events}) == 5
    for seen, event in zip(hook.log, events, strict=True):
        signature = hmac.new(b"signing", seen.body, "sha256").hexdigest()
        assert (seen.headers["X-Firecrawl-Signature"], seen.headers["X-Own"]) == (f"sha256={signature}", "1")
        assert (event["success"], event["id"], event["metadata"]) == (True, job_id, {"user": "ada"})
    web.replies("/x", Reply(302, {"Location": "ftp://x/"}))
    server.post(
        "/v2/batch/scrape", {"urls": [web.url + "x"], "webhook": {"url": hook.url, "events": ["failed"]}}
    )
    event = json.loads(wait_until(lambda: hook.seen("/"))[0].body)
    assert (event["type"], event["success"], "redirects" in event["error"]) == (
        "batch_scrape.failed",
        False,
        True,
    )


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("POST", "/v2/extract", b"{}", 400, "/extract needs a language model"),
        ("GET", "/v2/agent/1/trace", b"", 400, "/agent needs a language model"),
        ("POST", "/v2/crawl/params-preview", b"{}", 400, "language model"),
        ("POST", "/v2/search/research", b"{}", 400, "search engine"),
        ("DELETE", "/v2/scrape/1/interact", b"", 400, "/scrape/ID/interact is not offered"),
        ("PATCH", "/v2/monitor/1", b"{}", 400, "not offered"),
        ("GET", "/v2/nothing", b"", 404, "/openapi.json"),
        ("GET", "/v2/scrape", b"", 405, "does not take GET"),
        ("GET", "/v2/crawl/unknown", b"", 404, "no such job"),
        ("GET", "/v2/crawl/unknown?skip=-1", b"", 400, "skip must be"),
        ("POST", "/v2/scrape", b"{", 400, "not valid JSON"),
        ("POST", "/v2/scrape", b'{"url": "\xff"}', 400, "not valid JSON"),
        pytest.param("POST", "/v2/scrape", b"[" * 100_000, 400, "not valid JSON", id="deep"),
        ("POST", "/v2/crawl", b"[]", 400, "JSON object"),
        ("POST", "/v2/crawl", b'\xef\xbb\xbf{"url": "ftp://x/"}', 400, "ftp"),
        ("POST", "/v2/crawl", b'{"url": "http://127.0.0.1/", "webhook": 5}', 400, "webhook must be"),
        ("POST", "/v2/batch/scrape", b'{"urls": ["ftp://x/"]}', 400, "valid"),
        pytest.param(
            "POST", "/v2/batch/scrape", json.dumps({"urls": [""] * 10_001}), 400, "10,000", id="many"
        ),
        pytest.param("POST", "/v2/scrape", b" " * 4_000_001, 413, "4,000,000", id="large"),
        pytest.param("POST", "/v2/scrape", b"[" + b"{}," * 500_000, 413, "too many values", id="dense"),
        pytest.param("POST", "/v2/scrape", [b" " * 100_000] * 41, 413, "4,000,000", id="chunked"),
    ],
)
def test_a_refusal_is_json_that_names_its_cause(server, method, path, body, status, words):
    reply = server.http.request(method, path, content=body)
    assert (reply.status_code, reply.json()["success"]) == (status, False)
    assert words in reply.json()["error"]


def test_only_health_the_page_and_files_are_served_without_the_key(server):
    folder = server.data / "files" / "scrape-abc"
    folder.mkdir()
    (folder / "1.png").write_bytes(b"picture")
    with httpx.Client(base_url=server.url, trust_env=False) as anyone:
        assert anyone.get("/files/scrape-abc/1.png").content == b"picture"
        assert anyone.get("/healthz").status_code == anyone.get("/").status_code == 200
        for path in ("/files/", "/files/scrape-abc", "/files/%2e%2e/jobs.sqlite"):
            assert anyone.get(path).status_code == 404
        for path in (
            "/metrics",
            "/openapi.json",
            "/skitter/jobs",
            "/v2/crawl/active",
            "/v2/extract",
            "/other",
        ):
            assert anyone.get(path).status_code == 401
            assert anyone.get(path, headers={"Authorization": f"Bearer {KEY}x"}).status_code == 401


def test_a_scrape_whose_caller_has_gone_is_cancelled(server, web):
    release = held(web, "/")
    with pytest.raises(httpx.ReadTimeout):
        server.http.post("/v2/scrape", json={"url": web.url, "timeout": 300_000}, timeout=0.3)
    wait_until(lambda: "skitter_scrapes 0.0" in server.http.get("/metrics").text, 30)
    release.set()

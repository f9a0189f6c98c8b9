"""The routes under /skitter/, and the description of all routes."""

import asyncio
import csv
import io
import json
import zipfile

import jsonschema
import pytest
from starlette.routing import Route

from skitter._io.outputs.registry import FORMATS
from skitter._model.fields import KINDS
from skitter._service.http import firecrawl, web_page
from skitter._service.http.access import Access
from skitter._service.http.app import application
from skitter._service.service import open_service
from skitter._settings.settings import Settings
from support.command import wait_until
from support.service import urls_of
from support.web import Reply, Web, html, redirect


@pytest.fixture(scope="module")
def crawled(server):
    web = Web()
    web.page("/", ["/tea", "/old", "http://elsewhere.invalid/"])
    web.page("/tea", title="Tea", text="Sencha is steamed.")
    web.page("/new", title="New")
    web.replies("/old", redirect("/new"))
    job_id = server.crawl(web.url)
    server.ended(job_id)
    yield web, f"/skitter/jobs/{job_id}"
    web.close()


def test_jobs_are_listed_newest_first(server, web):
    web.page("/")
    ids = [server.crawl(web.url) for _ in range(3)]
    server.ended(ids[0])
    first = server.get("/skitter/jobs", limit=2)
    jobs = first["jobs"] + server.get(first["next"])["jobs"]
    assert [job["id"] for job in jobs[:3]] == ids[::-1]
    assert (jobs[2]["state"], jobs[2]["completed"], jobs[2]["url"]) == ("completed", 1, web.url)


def test_pages_are_listed_read_searched_and_explained(server, crawled):
    web, job = crawled
    first = server.get(f"{job}/pages", limit=2)
    rest = server.get(first["next"])
    assert [page["url"] for page in first["pages"] + rest["pages"]] == [
        web.url + p for p in ("", "tea", "new")
    ]
    assert rest["next"] is None
    assert "Sencha is steamed." in server.get(f"{job}/page", url=web.url + "tea")["page"]["markdown"]
    assert server.get(f"{job}/page", url=web.url + "old")["page"]["title"] == "New"
    server.get(f"{job}/page", 404, url=web.url + "coffee")
    server.get(f"{job}/page", 400)
    [hit] = wait_until(lambda: server.http.get(f"{job}/search?q=sencha").json().get("hits"))
    assert (hit["url"], hit["title"], "Sencha" in hit["snippet"]) == (web.url + "tea", "Tea", True)
    assert server.get(f"{job}/explain", url="http://elsewhere.invalid/")["explanation"]["reason"] == "scope"


def test_a_job_is_downloaded_in_every_format(server, crawled):
    _, job = crawled

    def export(**params):
        reply = server.http.get(f"{job}/export", params=params)
        assert reply.status_code == 200, reply.text
        return reply

    for format in FORMATS:
        assert export(format=format, kind="broken" if format == "junit" else "pages").content
    table = export(format="csv", fields="title")
    assert table.headers["Content-Disposition"] == 'attachment; filename="pages.csv"'
    assert [row["title"] for row in csv.DictReader(io.StringIO(table.text))] == ["Page /", "Tea", "New"]
    archive = zipfile.ZipFile(io.BytesIO(export(format="folder").content))
    assert sum(name.endswith(".md") for name in archive.namelist()) == 3
    assert all(json.loads(line) for kind in KINDS for line in export(kind=kind).text.splitlines())
    for wrong in ({"format": "../x"}, {"kind": "../x"}, {"fields": "colour"}, {"format": "junit"}):
        server.get(f"{job}/export", 400, **wrong)
    assert server.get(f"{job}/export", 400, since="soon")["error"].startswith("since: ")
    assert not list((server.data / "exports").iterdir())


def test_a_refresh_reports_changes_and_renews_the_documents(server, web):
    web.page("/", ["/a", "/b"])
    web.page("/a", text="One.")
    web.page("/b")
    job_id = server.crawl(web.url)
    job = f"/skitter/jobs/{job_id}"
    server.ended(job_id)
    web.replies("/b", Reply(410))
    for text in ("Two.", "Three."):
        web.page("/a", text=text)
        assert server.post(f"{job}/refresh")["job"]["refreshing"]
        documents = server.ended(job_id)["data"]
        assert urls_of(documents) == [web.url, web.url + "a"] and text in documents[1]["markdown"]
    first = server.get(f"{job}/changes", limit=2)
    assert {(c["change"], c["url"]) for c in first["changes"]} == {
        ("changed", web.url + "a"),
        ("gone", web.url + "b"),
    }
    [last] = server.get(first["next"])["changes"]
    assert "+Three." in last["diff"]
    web.replies("/a", Reply(500))
    server.post(f"{job}/refresh")
    assert server.ended(job_id)["data"] == documents
    assert web.url + "a" in [error["url"] for error in server.get(f"/v2/crawl/{job_id}/errors")["errors"]]


def test_each_refresh_gives_change_tracking_its_true_status(server, web):
    def unless_cached(seen):
        return Reply(304) if seen.headers["If-None-Match"] else Reply(200, {"ETag": '"1"'}, html("Cached"))

    def statuses():
        documents = sorted(server.ended(job_id)["data"], key=lambda each: each["metadata"]["url"])
        return [document["changeTracking"]["changeStatus"] for document in documents]

    web.page("/", ["/a", "/cached"])
    web.page("/a", text="One.")
    web.replies("/cached", unless_cached)
    job_id = server.crawl(web.url, scrapeOptions={"formats": ["markdown", "changeTracking"]})
    assert statuses() == ["new"] * 3
    for text, status in (("Two.", "changed"), ("Two.", "same"), ("Three.", "changed")):
        web.page("/a", text=text)
        server.post(f"/skitter/jobs/{job_id}/refresh")
        assert statuses() == ["same", status, "same"]
    changes = server.get(f"/skitter/jobs/{job_id}/changes")["changes"]
    assert [change["url"] for change in changes] == [web.url + "a"] * 2


def test_seeds_are_added_to_a_running_job(server, web, new_web):
    other = new_web()
    web.page("/", wait=60)
    urls = other.tree(3)
    job_id = server.crawl(web.url)
    job = f"/skitter/jobs/{job_id}"
    server.post(f"{job}/refresh", status=409)
    server.post(f"{job}/seeds", {"urls": [other.url, "ftp://x/"]}, 400)
    server.post(f"{job}/seeds", {"urls": [other.url]})
    wait_until(lambda: server.job(job_id)["completed"] == 3)
    server.call("DELETE", f"/v2/crawl/{job_id}")
    assert urls_of(server.ended(job_id)["data"]) == sorted(urls)
    for step in ("pause", "resume", "refresh", "seeds"):
        assert "cancelled" in server.post(f"{job}/{step}", {"urls": [other.url]}, 409)["error"]


def test_metrics_sum_over_all_jobs(server, crawled):
    lines = dict(
        line.rsplit(" ", 1) for line in server.http.get("/metrics").text.splitlines() if line[0] != "#"
    )
    assert float(lines["skitter_committed_pages_total"]) >= 3
    assert lines['skitter_jobs{state="paused"}'] == "0.0"


def test_the_description_has_exactly_the_real_routes(server):
    async def real_routes():
        async with open_service(Settings(data="data", processes=1)) as service:
            return application(service, Access(None, ""), "", asyncio.Future()).routes

    document = server.http.get("/openapi.json").json()
    others = {route.path for route in firecrawl.refusals() + web_page.routes()}
    real = {
        (route.path, method.lower())
        for route in asyncio.run(real_routes())
        if isinstance(route, Route) and route.path not in others
        for method in route.methods - {"HEAD"}
    }
    described = {
        (path, key) for path, item in document["paths"].items() for key in item if key != "parameters"
    }
    assert described == real | {("/files/{folder}/{name}", "get")}
    assert all(path in document["info"]["description"] for path in firecrawl.REFUSED)
    kinds, formats, *_ = document["paths"]["/skitter/jobs/{id}/export"]["get"]["parameters"]
    assert (kinds["schema"]["enum"], formats["schema"]["enum"]) == (list(KINDS), list(FORMATS))


def test_real_replies_fit_the_description(server, crawled):
    web, job = crawled
    document, checked = server.http.get("/openapi.json").json(), 0
    for path, item in document["paths"].items():
        if "get" in item and "application/json" in item["get"]["responses"]["200"]["content"]:
            reply = server.http.get(
                path.format(id=job.rpartition("/")[2]), params={"url": web.url, "q": "tea"}
            )
            schema = item["get"]["responses"][str(reply.status_code)]["content"]["application/json"]["schema"]
            jsonschema.validate(reply.json(), schema | {"components": document["components"]})
            checked += 1
    assert checked > 15

"""What a request's fields become, and which are refused before any fetch."""

import pytest
from firecrawl.v2.methods.crawl import _prepare_crawl_request
from firecrawl.v2.types import CrawlRequest, ScrapeOptions

from skitter._service.errors import ApiError
from skitter._service.options import batch_work, crawl_work, scrape_work
from skitter._service.work import Workspace
from skitter._settings.settings import SETTINGS, Settings, memory_of

URL = "https://example.com/"
WORKSPACE = Workspace("id", "data", "files", "http://localhost/files")


def crawl(flags=None, **fields):
    return crawl_work({"url": URL, **fields}, Settings(**flags or {}), WORKSPACE).settings


def refused(make, body, **flags):
    with pytest.raises(ApiError) as caught:
        make(body, Settings(**flags), WORKSPACE)
    return caught.value.status, str(caught.value)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        *(
            ({"formats": [name]}, name)
            for name in (
                "json",
                "summary",
                "question",
                "query",
                "highlights",
                "branding",
                "product",
                "menu",
                "audio",
                "video",
            )
        ),
        ({"formats": ["markdown", {"type": "json", "schema": {}}]}, "language model"),
        ({"formats": [{"type": "changeTracking", "modes": ["json"]}]}, "json mode"),
        *(
            ({name: True}, name)
            for name in ("onlyCleanContent", "zeroDataRetention", "lockdown", "checkPromptInjection")
        ),
        ({"minAge": 1}, "minAge"),
        ({"redactPII": {}}, "redactPII"),
        ({"threatProtection": {"mode": "normal"}}, "threatProtection"),
        ({"profile": {"name": "mine"}}, "profile"),
        ({"formats": ["mardown"]}, "mardown"),
        ({"formats": "markdown"}, "formats"),
        ({"formats": [{}]}, "formats[0].type"),
        ({"formats": ["attributes"]}, "selectors"),
        ({"formats": [{"type": "attributes", "selectors": [{"selector": "a[", "attribute": "x"}]}]}, "a["),
        ({"includeTags": ["p::"]}, "includeTags"),
        ({"excludeTags": ["a"] * 101}, "excludeTags"),
        ({"onlyMainContent": "yes"}, "onlyMainContent"),
        ({"timeout": 999}, "timeout"),
        ({"timeout": 300_001}, "timeout"),
        ({"timeout": float("nan")}, "timeout"),
        ({"location": {"languages": ["en\n"]}}, "location.languages"),
        ({"headers": {"Host": "other"}}, "Host"),
    ],
)
def test_a_page_field_is_refused_by_name_on_every_route(fields, named):
    for make, body in (
        (scrape_work, {"url": URL, **fields}),
        (batch_work, {"urls": [URL], **fields}),
        (crawl_work, {"url": URL, "scrapeOptions": fields}),
    ):
        status, message = refused(make, body)
        assert status == 400 and named in message


@pytest.mark.parametrize(
    "fields",
    [
        {"url": None},
        {"url": "file:///etc/hosts"},
        {"url": URL + "a" * 3000},
        {"prompt": "only the blog"},
        {"zeroDataRetention": True},
        {"limit": 0},
        {"limit": 10**30},
        {"delay": -1},
        {"maxDiscoveryDepth": "2"},
        {"sitemap": "never"},
        {"includePaths": ["("]},
        {"includePaths": ["(?!a)"]},
        {"excludePaths": ["[a-z]{1000}"] * 20},
        {"ignoreRobotsTxt": True},
        {"robotsUserAgent": "googlebot"},
        {"scrapeOptions": []},
    ],
)
def test_a_crawl_field_is_refused_by_name(fields):
    status, message = refused(crawl_work, {"url": URL, **fields})
    assert status == 400 and next(iter(fields)) in message


def test_what_clients_send_unasked_changes_nothing():
    sent = _prepare_crawl_request(CrawlRequest(url=URL, scrape_options=ScrapeOptions(formats=["markdown"])))
    off = {
        "lockdown": False,
        "minAge": 0,
        "redactPII": False,
        "threatProtection": {"mode": "off"},
        "profile": None,
    }
    sent["scrapeOptions"] |= off | {"proxy": "http://127.0.0.1:1", "timeout": None}
    sent |= {
        "limit": None,
        "prompt": "",
        "parse": "os:system",
        "output": "x.jsonl",
        "state": "x",
        "includePaths": [],
    }
    asked, plain = crawl(**sent), crawl()
    assert {name for name in SETTINGS if getattr(asked, name) != getattr(plain, name)} <= {"_review"}


@pytest.mark.parametrize(
    "fields",
    [
        {"headers": {"Cookie": "hunter2\r\nX: y"}},
        {"headers": {"Bearer hunter2": "x"}},
        {"headers": {"X:hunter2": "x"}},
        {"headers": {"X": ["hunter2"]}},
        {"headers": "hunter2"},
        {"url": "https://ada:hunter2@example.com/"},
        {"url": "https://ada:hunter2@exa mple.com/"},
    ],
)
def test_no_error_repeats_a_secret(fields):
    status, message = refused(scrape_work, {"url": URL, **fields})
    assert status == 400 and "hunter2" not in message


def test_a_state_remembers_no_header():
    settings = crawl(scrapeOptions={"headers": {"X-Key": "hunter2"}, "formats": ["changeTracking"]})
    assert settings.header == ("X-Key: hunter2",)
    assert "hunter2" not in repr(settings) + repr(memory_of(settings))


def test_a_request_may_be_gentler_than_the_server_but_never_faster_or_wider():
    flags = {"delay": 1, "host_concurrency": 2, "max_pages": 50, "depth": 2, "scope": "host", "timeout": 10}

    def seen(**fields):
        s = crawl(flags, **fields)
        return (
            s.delay,
            s.host_concurrency,
            s.max_pages,
            s.depth,
            s.scope,
            s._external_hop,
            s.timeout,
            s.sitemaps,
        )

    more = {
        "delay": 0,
        "maxConcurrency": 9,
        "limit": 99,
        "maxDiscoveryDepth": 9,
        "scrapeOptions": {"timeout": 99_000},
    }
    less = {
        "delay": 2,
        "maxConcurrency": 1,
        "limit": 5.0,
        "maxDiscoveryDepth": 0,
        "scrapeOptions": {"timeout": 2000},
    }
    assert (
        seen()
        == seen(**more, allowSubdomains=True, allowExternalLinks=True)
        == (1, 2, 50, 2, "host", False, 10, False)
    )
    assert seen(**less, crawlEntireDomain=False) == (2, 1, 5, 0, "path", False, 2, False)
    assert refused(batch_work, {"urls": [URL, URL + "a"]}, max_pages=1)[0] == 400
    free = crawl(limit=20_000, allowSubdomains=True, scrapeOptions={"timeout": 99_000})
    assert (free.max_pages, free.scope, free.timeout, crawl().max_pages) == (20_000, "domain", 99, 10_000)


def test_robots_txt_is_ignored_only_on_a_server_that_ignores_it():
    flags = {"ignore_robots": True}
    assert crawl(flags).ignore_robots and crawl(flags, ignoreRobotsTxt=True).ignore_robots
    assert not crawl(flags, ignoreRobotsTxt=False).ignore_robots
    named = crawl(flags, robotsUserAgent="none")
    assert (named.ignore_robots, named.robots_agent) == (False, "none")


def test_the_servers_patterns_bound_what_a_caller_may_ask_for():
    assert refused(scrape_work, {"url": URL + "admin"}, exclude="admin")[0] == 403
    assert refused(crawl_work, {"url": URL + "admin"}, exclude="admin")[0] == 403
    assert refused(scrape_work, {"url": URL}, include="/docs")[0] == 403
    assert crawl({"include": "/docs"}).include == ("/docs",)


def test_a_batch_sets_its_bad_urls_apart_or_fails():
    urls = [URL, "ftp://example.com/", "", "https://ada:hunter2@example.com/", URL]
    work = batch_work({"urls": urls}, Settings(), WORKSPACE)
    assert work.seeds == [URL] and work.invalid[:2] == urls[1:3] and "hunter2" not in work.invalid[2]
    assert refused(batch_work, {"urls": urls, "ignoreInvalidURLs": False})[0] == 400
    assert refused(batch_work, {"urls": []})[0] == 400

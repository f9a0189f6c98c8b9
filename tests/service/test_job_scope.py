"""Which URLs a crawl, a batch and a map come to."""

import time
from contextlib import closing

import pytest

from skitter._service import options
from skitter._service.errors import ApiError
from skitter._service.site_map import PAGES_BESIDE_SITEMAPS
from support.service_calls import Calls, sitemap
from support.web import Reply, html, redirect


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    with closing(Calls(tmp_path_factory.mktemp("data"), resolve="*:*:127.0.0.1")) as calls:
        yield calls


def paths(documents, web):
    return sorted(document["metadata"]["url"].removeprefix(web.origin) for document in documents)


def pairs(documents, web):
    urls = (
        [each["metadata"][name].removeprefix(web.origin) for name in ("sourceURL", "url")]
        for each in documents
    )
    return sorted(map(tuple, urls))


def any_page(web, links=()):
    web.fallback = lambda seen: Reply(404) if "." in seen.path else Reply(body=html(seen.path, links))


def test_the_seed_docs_means_under_docs(calls, web):
    any_page(web, ["/docs/a", "/docs-old", "/blog", "/manual/b", "/en/docs/c", "/en/shop"])
    assert paths(calls.crawl(web.url + "docs"), web) == ["/docs", "/docs/a"]
    assert len(calls.crawl(web.url + "docs", crawlEntireDomain=True)) == 7
    web.replies("/docs", redirect("/manual"))
    assert paths(calls.crawl(web.url + "docs"), web) == ["/docs/a", "/manual", "/manual/b"]
    web.replies("/docs", redirect("/en/docs"))
    assert paths(calls.crawl(web.url + "docs"), web) == ["/docs/a", "/en/docs", "/en/docs/c"]


def test_patterns_match_the_path_or_the_whole_url_and_within_the_servers(calls, web):
    any_page(web, ["/blog/a", "/blog/café", "/blog/b?draft=1", "/shop?from=/blog/", "/" + "a" * 60 + "!"])

    def found(**fields):
        return paths(calls.crawl(web.url, **fields), web)[1:]

    assert found(includePaths=["^/blog/", "^/(a+)+$"], excludePaths=["draft", "é"]) == [
        "/blog/a",
        "/blog/b?draft=1",
    ]
    assert found(includePaths=["^http.*draft"], regexOnFullURL=True) == ["/blog/b?draft=1"]
    assert found(includePaths=["^/blog/"], flags={"include": "/a$|shop"}) == ["/blog/a"]


def test_subdomains_and_one_hop_off_the_site(calls, web):
    home, sub, far, farther = (
        f"http://{name}:{web.port}/" for name in ("tea.test", "a.tea.test", "far.test", "end.test")
    )
    links = {home: [sub, far], sub: [sub + "more"], far: [far + "more", farther, home + "hidden"]}

    def answer(seen):
        url = f"http://{seen.host}{seen.path}"
        if seen.path == "/sitemap.xml":
            return Reply(headers={"Content-Type": "text/xml"}, body=sitemap(farther + "listed"))
        return Reply(404) if "." in seen.path else Reply(body=html(url, links.get(url, ())))

    web.fallback = answer

    def found(**fields):
        return {
            each["metadata"]["url"]
            for each in calls.crawl(home, scrapeOptions={"headers": {"X-Key": "k"}}, **fields)
        }

    assert found() == {home}
    assert found(allowSubdomains=True) == {home, sub, sub + "more"}
    assert found(allowExternalLinks=True) == {home, sub, far}
    assert found(allowExternalLinks=True, allowSubdomains=True) == {home, sub, sub + "more", far}
    assert {seen.path for seen in web.log if "far" in seen.host} == {"/", "/robots.txt"}
    assert {seen.host for seen in web.log if seen.headers["X-Key"]} == {f"tea.test:{web.port}"}


def test_sitemaps_and_depth(calls, web):
    web.file("/sitemap.xml", sitemap(web.url + "listed"), "application/xml")
    for path, links in {
        "/": ["/one"],
        "/one": ["/two"],
        "/two": [],
        "/listed": ["/below"],
        "/below": [],
    }.items():
        web.page(path, links)
    assert paths(calls.crawl(web.url, sitemap="skip"), web) == ["/", "/one", "/two"]
    assert paths(calls.crawl(web.url, sitemap="only"), web) == ["/", "/listed"]
    assert paths(calls.crawl(web.url, maxDiscoveryDepth=0), web) == ["/", "/listed"]
    assert paths(calls.crawl(web.url, maxDiscoveryDepth=1), web) == ["/", "/below", "/listed", "/one"]


def test_urls_that_differ_in_their_query_are_one_and_none_is_lost(calls, web):
    any_page(web)
    web.file("/robots.txt", "User-agent: *\nDisallow: /*?ref", "text/plain")
    web.page(
        "/",
        ["/list?p=1", "/list?p=2", "/a?ref=1", "/a", "/b?ref=1", "/lang", "/bare?x=1", "/c?action=delete"],
    )
    web.page("/list?p=1", ["/list?p=3", "/b", "/c"])
    web.replies("/lang", redirect("/lang?in=en"))
    web.replies("/bare?x=1", redirect("/bare"))
    found = paths(calls.crawl(web.url, ignoreQueryParameters=True), web)
    assert found == ["/", "/a", "/b", "/bare", "/c", "/lang?in=en", "/list?p=1"]


def test_a_crawl_stops_at_its_limit_and_keeps_only_real_pages(calls, web):
    web.tree(30)
    assert len(calls.crawl(web.url, limit=7)) == 7
    web.page("/", ["/old", "/missing", "/hidden", "/account"])
    web.replies("/old", redirect("/older"))
    web.replies("/older", redirect("/new"))
    web.page("/new")
    web.page("/hidden", head='<meta name="robots" content="noindex">')
    web.page("/account", text='<form><input name="user"><input type="password" name="pass"></form>')
    assert pairs(calls.crawl(web.origin), web) == [("", "/"), ("/old", "/new")]
    assert sorted(calls.reasons.values()) == ["http_status", "login_required", "noindex"]


def test_a_batch_gives_each_url_its_own_document(calls, web, new_web, state):
    other = new_web()
    other.page("/", ["/linked"])
    any_page(web, ["/linked"])
    web.replies("/away", redirect(other.url))
    web.replies("/first", redirect("/same"))
    web.replies("/second", redirect("/first"))
    web.replies("/loop", redirect("/loop2"))
    web.replies("/loop2", redirect("/loop"))
    web.page("/hidden", head='<meta name="robots" content="noindex">')
    web.file("/sitemap.xml", sitemap(web.url + "listed"), "application/xml")
    direct = [
        "/same",
        "/same?utm_source=x",
        "/logout",
        "/a/b" * 9,
        "/missing.html",
        "/hidden",
        "/sitemap.xml",
    ]
    moved = [
        ("", "/"),
        ("/away", other.url),
        ("/first", "/same"),
        ("/second#x", "/same"),
        ("/same#top", "/same"),
    ]
    expected = sorted([*moved, *((path, path) for path in direct)])
    urls = [web.origin + path for path, _ in expected] + [web.url + "loop"]
    work = options.batch_work({"urls": urls}, calls.engine.settings, calls.workspace())
    documents = calls.run(work, state)
    assert pairs(documents, web) == expected and list(calls.reasons.values()) == ["too_many_redirects"]
    asked = len(web.log)
    assert calls.run(work, state) == documents and len(web.log) == asked
    assert not web.seen("/linked") and not web.seen("/listed") and other.paths == ["/"]


def test_a_batch_keeps_a_soft_404_with_a_warning(calls, web):
    web.fallback = lambda seen: Reply(body=html("Page not found", text="Sorry, this page was not found."))
    (document,) = calls.batch([web.url + "gone"])
    assert "soft 404" in document["warning"] and not calls.reasons


def test_a_batch_tells_which_tracked_pages_are_removed(web, tmp_path):
    urls = [web.url + name for name in ("hard", "kept", "soft")]
    web.fallback = lambda seen: Reply(body=html("Page not found", text="Sorry, this page was not found."))
    for path in ("/hard", "/kept", "/soft"):
        web.page(path)
    with closing(Calls(tmp_path)) as calls:
        calls.batch(urls, formats=["changeTracking"])
        web.replies("/hard", Reply(404))
        del web.handlers["/soft"]
        documents = calls.batch(urls, formats=["changeTracking"])
    found = {each["metadata"]["sourceURL"]: each["changeTracking"]["changeStatus"] for each in documents}
    assert [found[url] for url in urls] == ["removed", "same", "removed"]


def test_a_map_answers_from_sitemaps_and_reads_few_pages(calls, web, tmp_path):
    any_page(web)
    listed = [f"{web.url}p/{number}" for number in range(3000)]
    web.file("/sitemap_index.xml", sitemap(web.url + "a.xml", web.url + "b.xml", index=True), "text/xml")
    web.file("/a.xml", sitemap(*listed[:2000], "http://elsewhere.test/"), "text/xml")
    web.file("/b.xml", sitemap(*listed[2000:]), "text/xml")
    web.page(
        "/",
        ["/unlisted"],
        "Home",
        head='<meta name="description" content="All teas">',
        headers={"Set-Cookie": "a=1"},
    )
    links = calls.map(web.url)
    assert links[0] == {"url": web.url, "title": "Home", "description": "All teas"}
    assert sorted(link["url"] for link in links) == sorted([web.url, web.url + "unlisted", *listed])
    assert len([path for path in web.paths if "." not in path]) == PAGES_BESIDE_SITEMAPS
    assert len(calls.map(web.url, limit=7)) == 7
    assert len(calls.map(web.url, sitemap="only")) == 3001 and len(calls.map(web.url, sitemap="skip")) == 2
    assert [link["url"] for link in calls.map(web.url, search="2999", limit=2)] == [listed[2999]]
    assert not list(tmp_path.iterdir()) and not list(calls.data.iterdir())


def test_a_map_follows_links_where_there_is_no_sitemap(calls, web):
    home, sub = f"http://tea.test:{web.port}/", f"http://shop.tea.test:{web.port}/"
    web.page(
        "/",
        [
            "/docs/green",
            "/missing",
            "/old",
            "/logo.png",
            "/logout",
            "/q?a=1",
            "/q?a=2",
            sub,
            "http://far.test/",
        ],
    )
    web.page("/docs", ["/", "/docs/green"])
    web.page("/docs/green", ["/docs/evergreen"], "Green tea")
    web.page("/docs/evergreen", title="Trees")
    web.replies("/old", redirect("/docs/green"))
    web.page("/q?a=1")
    web.page("/q?a=2")

    def found(url=home, **fields):
        return [link["url"].removeprefix(home) for link in calls.map(url, **fields)]

    assert sorted(found(includeSubdomains=False)) == ["", "docs/evergreen", "docs/green", "q?a=1"]
    assert {sub, sub + "docs/green", "q?a=2"} <= set(found(ignoreQueryParameters=False))
    assert found(home + "docs") == ["docs", "docs/green", "docs/evergreen"]
    assert found(search="GREEN", includeSubdomains=False) == ["docs/green", "docs/evergreen"]
    with pytest.raises(ApiError, match="answers 404"):
        found(home + "missing")


def test_a_map_gives_what_is_known_when_time_runs_out_and_can_be_cancelled(calls, web):
    web.page("/", ["/slow"])
    web.page("/slow", wait=30)
    mapping = calls.begin(calls.mapping(web.url))
    while not web.seen("/slow"):
        time.sleep(0.01)
    mapping.cancel()
    while calls.engine.transfers.owners or calls.engine.parsers.shares:
        time.sleep(0.01)
    assert [link["url"] for link in calls.map(web.url, timeout=2500)] == [web.url, web.url + "slow"]
    with pytest.raises(ApiError) as caught:
        calls.map(web.url + "slow", timeout=50)
    assert caught.value.status == 408

"""What a crawl does on either store."""

import pytest

import skitter
from support.command import fates
from support.web import Reply, redirect


def crawl(web, state, **options):
    return [
        page.url.removeprefix(web.origin) for page in skitter.crawl(web.url, state=state, delay=0, **options)
    ]


def test_every_url_met_has_a_fate_and_the_counts_agree(web, state):
    web.page(
        "/", links=["/a", "/a#top", "/old", "/missing", "/secret", "http://elsewhere.invalid/", "mailto:x@y"]
    )
    web.page("/a")
    web.replies("/old", redirect("/a", 301))
    web.file("/robots.txt", "User-agent: *\nDisallow: /secret", "text/plain")
    assert crawl(web, state) == ["/", "/a"]
    assert {
        url.removeprefix(web.origin): (row["outcome"], row["reason"]) for url, row in fates(state).items()
    } == {
        "/": ("fetched", None),
        "/a": ("fetched", None),
        "/old": ("redirected", None),
        "/missing": ("failed", "http_status"),
        "/secret": ("skipped", "robots"),
        "http://elsewhere.invalid/": ("skipped", "scope"),
    }
    with skitter.open(state) as stored:
        status = stored.status()
    assert (status.complete, status.pages, status.queued, status.failed, status.skipped) == (True, 2, 0, 1, 2)


def test_a_finished_crawl_fetches_nothing_and_yields_everything(web, state):
    web.tree(20)
    first = crawl(web, state)
    web.log.clear()
    assert crawl(web, state) == first
    assert crawl(web, state, after=15) == first[15:]
    assert web.log == []


def test_a_larger_budget_goes_on_and_refetches_nothing(web, state):
    web.tree(100)
    assert len(crawl(web, state, max_pages=17, host_concurrency=8)) == len(web.paths) == 17
    assert len(crawl(web, state)) == 17
    assert len(crawl(web, state, max_pages=None)) == 100
    assert set(web.hits.values()) == {1}


def test_a_larger_depth_or_scope_goes_on_from_the_stored_links(web, state):
    web.page("/docs/", links=["a", "/blog"])
    web.page("/docs/a", links=["b"])
    web.page("/docs/b")
    web.page("/blog")
    for options, pages in (({"depth": 0}, 1), ({"depth": 1}, 2), ({"depth": 5}, 3), ({"scope": "host"}, 4)):
        assert skitter.crawl(web.url + "docs/", state=state, delay=0, **options).run().pages == pages
    assert set(web.hits.values()) == {1}


def test_a_narrower_scope_applies_to_what_is_queued(web, state):
    web.tree(4)
    crawl(web, state, max_pages=1)
    assert sorted(crawl(web, state, max_pages=None, exclude="p2")) == ["/", "/p1", "/p3"]


def test_depth_is_the_shortest_way_whatever_the_order_of_fetching(web, state):
    web.page("/", links=["/quick", "/slow"])
    web.page("/quick", links=["/detour"])
    web.page("/detour", links=["/target"])
    web.page("/slow", links=["/target"], wait=1)
    web.page("/target", links=["/child"])
    web.page("/child", links=["/too-deep"])
    assert sorted(crawl(web, state, depth=3)) == ["/", "/child", "/detour", "/quick", "/slow", "/target"]


@pytest.mark.parametrize(
    ("order", "expected"), [("bfs", "/ /p1 /p2 /p3 /p4 /p5 /p6"), ("dfs", "/ /p1 /p3 /p4 /p2 /p5 /p6")]
)
def test_order(web, state, order, expected):
    web.tree(7, fanout=2)
    crawl(web, state, order=order, host_concurrency=1, sitemaps=False, processes=1)
    assert web.paths == expected.split()


def test_failed_urls_are_tried_again_on_request(web, state):
    web.page("/", links=["/flaky"])
    web.replies("/flaky", Reply(500), Reply(200, body="<title>back</title>"))
    assert crawl(web, state, retries=0) == crawl(web, state) == ["/"]
    assert crawl(web, state, retry_failed=True) == ["/", "/flaky"]


def test_fresh_starts_over(web, state):
    web.tree(5)
    crawl(web, state, max_pages=2)
    assert len(crawl(web, state, fresh=True)) == 5
    assert web.hits["/"] == 2


def test_text_that_sql_cannot_hold_is_stored(web, state):
    web.replies(
        "/",
        Reply(
            body=b"<title>a\x00b &#xD800; '); DROP TABLE urls;-- %s ?</title><a href='/%00?x=%s\x00'>x</a>"
        ),
    )
    [page] = skitter.crawl(web.url, state=state, delay=0, fields="url,links")
    assert page.title == "a\ufffdb \ufffd '); DROP TABLE urls;-- %s ?"


def test_fields_that_the_crawl_did_not_compute_come_from_the_bodies(web, state):
    web.page("/", text="Steep for two minutes.")
    skitter.crawl(web.url, state=state, delay=0, fields="url,title").run()
    with skitter.open(state) as stored:
        assert "Steep for two minutes." in next(stored.pages()).markdown


def test_a_crawl_continues_after_a_copy_there_and_back(web, postgres):
    urls, shared = web.tree(60), postgres.new_database()
    crawl(web, "first", max_pages=20)
    assert skitter.copy("first", shared, name="docs").pages == 20
    skitter.crawl(state=shared, name="docs", max_pages=40).run()
    skitter.copy(shared, "second", name="docs")
    pages = list(skitter.crawl(state="second", max_pages=None))
    assert sorted(page.url for page in pages) == sorted(urls)
    assert all(page.title in page.markdown for page in pages)
    assert set(web.hits.values()) == {1}
    with pytest.raises(skitter.StateError, match="already holds a crawl"):
        skitter.copy("first", "second")
    with pytest.raises(skitter.UsageError, match="this same crawl"):
        skitter.copy(shared, shared + "?application_name=twin", name="docs", fresh=True)


def test_names_keep_crawls_apart_in_one_database(web, postgres):
    web.tree(6)
    shared = postgres.new_database()
    assert len(crawl(web, shared, name="a", max_pages=2)) == 2
    assert len(crawl(web, shared, name="b")) == 6
    with pytest.raises(skitter.UsageError, match="no crawl at"):
        skitter.open(shared, name="c")

import random

import pytest

import skitter as library
from support.command import fates, rows, skitter
from support.web import Reply, html


def prose(seed, edited=0):
    rng = random.Random(seed)
    words = [f"word{rng.randrange(5000)}" for _ in range(300)]
    words[: edited * 50 : 50] = ["edited"] * edited
    return " ".join(words)


def crawl(seeds, state, **options):
    return library.crawl(seeds, state=state, delay=0, host_concurrency=1, processes=1, **options).run()


@pytest.fixture
def site(web):
    names = ["a", "copy", "reprint", "print", "b", "empty", "blank", "careless"]
    web.page("/", names)
    web.page("/a", title="A", text=prose(1))
    web.page("/copy", ["/"], title="A", text=prose(1), head="<!-- other bytes -->")
    web.page("/reprint", title="A", text=prose(1, edited=6))
    web.page("/print", text=prose(2), head='<link rel="canonical" href="/b">')
    web.page("/b", text=prose(3))
    web.page("/careless", text=prose(4), head='<link rel="canonical" href="/">')
    for path in ("/empty", "/blank"):
        web.replies(path, Reply(body="<html><body></body></html>"))
    return web


@pytest.mark.parametrize("fields", [(), "url,title"])
def test_exact_near_and_canonical_duplicates_whatever_the_crawl_computed(site, state, fields):
    crawl(site.url, state, fields=fields)

    def short(url):
        return url and url.removeprefix(site.url)

    with library.open(state) as stored:
        found = {short(r["url"]): (short(r["duplicate_of"]), r["kind"]) for r in stored.duplicates()}
        pages = {short(page.url): page for page in stored.pages()}
        unique = {short(page.url): page.reprints for page in stored.pages(unique=True, fields=["reprints"])}
        later = [short(page.duplicate_of) for page in stored.pages(after=pages["a"].seq) if page.duplicate_of]
    assert found == {"copy": ("a", "exact"), "reprint": ("a", "near"), "print": ("b", "canonical")}
    assert {name: short(page.duplicate_of) for name, page in pages.items() if page.duplicate_of} == {
        "copy": "a"
    }
    assert later == ["a"]
    assert pages["a"].digest == pages["copy"].digest != pages["reprint"].digest
    assert unique == {"": 0, "a": 2, "b": 1, "empty": 0, "blank": 0, "careless": 0}


def test_a_refresh_keeps_duplicates_right_where_the_crawl_computed_no_content(site, state):
    crawl(site.url, state, fields="url")
    assert list(library.refresh(state)) == []
    exported = rows(skitter("export", "pages", "--state", state))
    assert [row["url"] for row in exported if row["duplicate_of"]] == [site.url + "copy"]


def test_canonicals_in_a_ring_leave_one_page(web):
    web.page("/a", ["/b"], head='<link rel="canonical" href="/b">')
    web.page("/b", head='<link rel="canonical" href="/a">')
    crawl(web.url + "a", "crawl.skitter")
    assert [row["url"] for row in rows(skitter("export", "pages", "--unique"))] == [web.url + "a"]


def test_when_an_original_goes_its_eldest_duplicate_takes_over(web, state):
    web.page("/", ["/a", "/b", "/c"])
    for path in ("/a", "/b", "/c"):
        web.page(path, title="Same")
    crawl(web.url, state)
    web.replies("/a", Reply(404))
    library.refresh(state).run()
    with library.open(state) as stored:
        assert [page.duplicate_of for page in stored.pages()] == [None, None, web.url + "b"]


def serve_hosts(web, words_of, names=("one.test", "two.test")):
    def page(seen):
        if seen.path != "/" and not seen.path.startswith("/p"):
            return Reply(404)
        links = [f"/p{number}" for number in range(80)] if seen.path == "/" else []
        return Reply(body=html(seen.path, links, words_of(seen)), wait=0.005)

    web.fallback = page
    return [f"http://{name}:{web.port}/" for name in ("127.0.0.1", *names)]


@pytest.mark.parametrize("names", [("one.test", "two.test"), ("two.test", "one.test")])
def test_a_site_under_three_names_is_crawled_once_under_the_first(web, state, names):
    seeds = serve_hosts(web, lambda seen: f"All about {seen.path}.", names)
    options = {"resolve": "*:*:127.0.0.1"}
    assert crawl(seeds, state, **options).pages < 2 * 81
    with library.open(state) as stored:
        mirrors = {row["host"]: row["mirror_of"] for row in stored.hosts()}
        assert len(list(stored.pages(unique=True))) == 81
    main, twin = (f"{name}:{web.port}" for name in names)
    assert mirrors == {web.host: main, main: None, twin: main}
    assert "mirror" in {row["reason"] for row in fates(state).values()}
    assert crawl(seeds, state, merge_mirrors=False, **options).pages == 3 * 81


def test_virtual_hosts_that_share_an_address_and_most_pages_stay_apart(web):
    seeds = serve_hosts(web, lambda seen: seen.host if seen.path == "/" else f"All about {seen.path}.")
    assert crawl(seeds, "crawl.skitter", resolve="*:*:127.0.0.1").pages == 3 * 81
    assert [row["mirror_of"] for row in rows(skitter("export", "hosts"))] == [None] * 3

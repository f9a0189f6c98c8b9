import os
import re
from itertools import count

import pytest

from support.command import rows, skitter
from support.crawls import catch_all, crawl
from support.web import Reply, html


@pytest.mark.parametrize(
    ("head", "target"),
    [
        ('<base href="sub/">', "/sub/x"),
        ('<base target="_top"><base href="/one/"><base href="/two/">', "/one/x"),
        ('<base href="http://[bad/">', "/x"),
        ('<base href="javascript:void(0)">', "/x"),
    ],
)
def test_base(web, head, target):
    web.page("/", ["x"], head=head)
    crawl(web.url)
    assert web.paths == ["/", target]


def test_a_refresh_header_is_followed(web):
    web.replies("/", Reply(200, {"Refresh": "0; url=/next"}, html("Moved")))
    crawl(web.url)
    assert web.paths == ["/", "/next"]


def test_nofollow_holds_in_any_case(web):
    web.file("/", '<a href="/a" rel="NoFollow">a</a><a href="/b">b</a>', "text/html")
    crawl(web.url)
    assert web.paths == ["/", "/b"]


def test_the_text_of_a_nofollow_link_is_read_from_the_stored_body(web):
    web.file("/", '<a href="/a" rel="nofollow">Advert</a>', "text/html")
    skitter("crawl", web.url, "--delay", 0, "--fields", "url,title", "-o", "pages.jsonl")
    assert [(row["text"], row["rel"]) for row in rows(skitter("export", "links"))] == [("Advert", "nofollow")]


def test_copies_of_an_unclosed_link_count_only_as_far_as_the_page_has_room_for_links(web):
    web.file("/", "<p><a href=#>" + "<p>x" * 100, "text/html")
    assert len(crawl(web.url, max_links=60).pages) == 1


def test_a_robots_tag_names_the_agent_without_its_version(web):
    web.page("/", ["/a"], head='<meta name="mybot" content="nofollow">')
    crawl(web.url, robots_agent="MyBot/1.0")
    assert web.paths == ["/"]


def test_patterns_may_be_written_decoded(web):
    web.page("/", ["/café", "/文档/a", "/go?to=%2Flogin"])
    crawl(web.url, exclude=["café", "文档", "/login"])
    assert web.paths == ["/", "/go?to=%2Flogin"]


def test_hrefs_are_read_as_a_browser_reads_them(web):
    web.page("/", ["  /a b ", "/li\nn\te", "/q?a=1&amp;b=2&copy=3", "\\back\\slash", "/docs/", "/{x}|[y]"])
    crawl(web.url)
    assert set(web.paths) == {
        "/",
        "/a%20b",
        "/line",
        "/q?a=1&b=2&copy=3",
        "/back/slash",
        "/docs/",
        "/%7Bx%7D|[y]",
    }


def test_the_query_is_in_the_charset_of_the_page(web):
    web.file("/", html("", ["/é?q=é"]).encode("cp1252"), "text/html; charset=windows-1252")
    crawl(web.url)
    assert web.paths == ["/", "/%C3%A9?q=%E9"]


def test_odd_hosts_are_fetched_and_bad_ones_fail_alone(web):
    good = {"💩.test": "xn--ls8h.test", "a_b.test": "a_b.test", "r3---x.test": "r3---x.test"}
    bad = ["a..test", "x" * 70 + ".test"]
    web.page("/", [f"http://{name}:{web.port}/p" for name in [*good, *bad]])
    web.page("/p")
    done = crawl(
        web.url, scope="any", merge_mirrors=False, resolve=[f"{n}:*:127.0.0.1" for n in good.values()]
    )
    assert {seen.host for seen in web.seen("/p")} == {f"{name}:{web.port}" for name in good.values()}
    assert [done.fates[f"http://{name}:{web.port}/p"]["reason"] for name in bad] == ["bad_url"] * 2
    assert done.summary.complete


@pytest.mark.parametrize("noise", [";jsessionid={}", "?PHPSESSID={}", "?utm_source={}&utm_medium=x"])
def test_fresh_session_ids_make_no_new_pages(web, noise):
    serial = count()
    web.fallback = catch_all(lambda path: [page + noise.format(next(serial)) for page in ("/", "/a", "/b")])
    assert len(crawl(web.url).pages) == len(web.paths) == 3


def test_links_outside_anchors(web):
    head = """<link rel=next href=/next><meta http-equiv=Refresh content="50; URL='/later'">
        <link rel=alternate type=application/rss+xml href=/feed><link rel=stylesheet href=/style.css>"""
    web.page("/", head=head, text="<map><area href=/area></map><iframe src=/inner></iframe>")
    web.file("/inner", "<frameset><frame src=/frame></frameset>", "text/html")
    item = f"<item><title>Post</title><link>{web.origin}/post</link></item>"
    web.file("/feed", f"<rss version='2.0'><channel>{item}</channel></rss>", "application/rss+xml")
    crawl(web.url)
    assert set(web.paths) == {"/", "/next", "/later", "/feed", "/area", "/inner", "/frame", "/post"}


def test_credentials_are_stripped_and_other_schemes_left(web, tmp_path):
    (tmp_path / "local.html").write_text(html("Local"))
    others = [(tmp_path / "local.html").as_uri(), f"ftp://{web.host}/f", "javascript:go()", "mailto:a@b.test"]
    web.page("/", [f"http://ann:secret@{web.host}/in", *others])
    web.page("/in")
    done = crawl(web.url, scope="any", sitemaps=False)
    assert set(done.fates) == {web.url, web.origin + "/in"}
    assert "Authorization" not in web.seen("/in")[0].headers


def number_in(path):
    return int((re.findall(r"-?\d+", path) or [0])[-1])


def months_around(path):
    year, month = map(int, re.findall(r"\d+", path) or (2020, 1))
    return [f"/events/{n // 12}/{n % 12 + 1:02}" for n in (year * 12 + month, year * 12 + month - 2)]


TRAPS = {
    "path": (lambda path: ["x/y/"], 5),
    "menu": (lambda path: ["news/", "shop/", "help/", "jobs/", "team/index.html"], 200),
    "calendar": (months_around, 260),
    "counted calendar": (lambda path: [f"/calendar?month={number_in(path) + 1}"], 130),
    "repeated query": (lambda path: [path + ("&" if "?" in path else "?") + "a=1"], 5),
    "longer query": (lambda path: [path + (f",{len(path)}" if "?" in path else "?seen=0")], 20),
}


@pytest.mark.parametrize("order", ["bfs", "best"])
@pytest.mark.parametrize("kind", TRAPS)
def test_a_trap_is_cut_and_reported(web, kind, order):
    links_of, most = TRAPS[kind]
    web.fallback = catch_all(links_of)
    summary = crawl(web.url, order=order, max_pages=most + 1).summary
    assert summary.complete
    assert summary.reasons["trap"]
    assert any("--no-traps" in note for note in summary.notes)


def test_a_cut_can_be_lifted(web):
    web.fallback = catch_all(lambda path: ["x/"] if len(path) < 12 else [])
    assert len(crawl(web.url).pages) == 3
    assert len(crawl(web.url, traps=False).pages) == len(web.paths) == 7


def test_a_long_pager_is_crawled_whole(web):
    """Longer than a calendar may be. `tests/policy/test_traps.py` walks one to the pagers' own limit."""
    last = 2000 if os.environ.get("TEST_WHOLE") else 500
    web.fallback = catch_all(lambda path: [f"/list?page={min(number_in(path) + 1, last)}"])
    assert len(crawl(web.url).pages) == last + 1


@pytest.mark.parametrize(
    ("body", "told"),
    [
        (html("Alone"), "links to no other"),
        (html("Docs", ["/elsewhere"]), "--scope"),
        (html("Docs", ["/docs/secret"]), "robots.txt"),
        ("<!DOCTYPE html><title>App</title><div id=app></div><script src=/app.js></script>", "--render"),
    ],
)
def test_a_crawl_of_one_page_says_why(web, body, told):
    web.file("/robots.txt", "User-agent: *\nDisallow: /docs/secret", "text/plain")
    web.replies("/docs/", Reply(200, {}, body))
    [note] = crawl(web.origin + "/docs/").summary.notes
    assert note.startswith("only one page")
    assert told in note

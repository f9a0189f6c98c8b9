import gzip
import sqlite3
import threading
from contextlib import closing

import pytest

import skitter as library
from skitter._model.packing import pack, unpack
from support.command import skitter, start, wait_until
from support.crawls import QUICK, STATE, crawl, drips
from support.web import Reply, html, redirect

RULES = "User-agent: *\nDisallow: /p1\n"


def urlset(web, *paths, tag="url", root="urlset"):
    entries = "".join(f"<{tag}><loc>{web.origin}{path}</loc></{tag}>" for path in paths)
    namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
    return f'<?xml version="1.0"?><{root} xmlns="{namespace}">{entries}</{root}>'.encode()


def index(web, *paths):
    return urlset(web, *paths, tag="sitemap", root="sitemapindex")


@pytest.mark.parametrize("fault", [Reply(500), Reply(503), Reply(429), drips(b"HTTP/1.1 200 OK\r\n\r\n")])
def test_an_unavailable_robots_txt_postpones_the_host(web, fault):
    web.tree(3)
    web.replies("/robots.txt", fault)
    summary = crawl(web.url, retries=1, timeout="0.5s").summary
    assert ([host.reason for host in summary.postponed], summary.queued) == (["robots_unavailable"], 1)
    assert [seen.path for seen in web.log] == ["/robots.txt"] * 2
    web.file("/robots.txt", RULES, "text/plain")
    assert len(crawl(web.url, timeout="30s").pages) == 2


@pytest.mark.parametrize("reply", [Reply(401, {}, RULES), Reply(403), Reply(410), redirect("/robots.txt")])
def test_a_missing_robots_txt_allows_everything(web, reply):
    web.tree(3)
    web.replies("/robots.txt", reply)
    assert len(crawl(web.url).pages) == 3


def test_five_redirects_across_hosts_give_the_rules_of_the_first(web, new_web):
    other = new_web()
    web.tree(3)
    web.replies("/robots.txt", redirect(other.origin + "/1"))
    for hop in range(1, 5):
        other.replies(f"/{hop}", redirect(f"/{hop + 1}"))
    other.file("/5", RULES, "text/plain")
    assert crawl(web.url).fates[web.origin + "/p1"]["reason"] == "robots"


@pytest.mark.parametrize(
    "reply",
    [
        Reply(200, {}, "\ufeff" + RULES),
        Reply(200, {}, RULES.encode("utf-16")),
        Reply(200, {}, "# filler\n" * 55_000 + RULES + "# filler\n" * 300_000),
        Reply(200, {}, f"<html><body><pre>\n{RULES}</pre></body></html>"),
        Reply(200, {"Content-Encoding": "gzip"}, gzip.compress(RULES.encode())),
    ],
)
def test_the_lines_that_parse_are_obeyed(web, reply):
    web.tree(3)
    web.replies("/robots.txt", reply)
    crawl(web.url)
    assert web.paths == ["/", "/p2"]


def test_patterns_groups_and_redirect_hops(web):
    rules = """User-agent: *\nDisallow: /\n\nUser-agent: Skitter\nDisallow:\nDisallow: /*sort=\n
        User-agent: other\nUser-agent: skitter\nDisallow: /*.php$\nDisallow: /%7Eann\nDisallow: /é"""
    web.file("/robots.txt", rules, "text/plain")
    web.page("/", ["/l?a=1&sort=up", "/x.php", "/x.php?a", "/~ann", "/%C3%A9", "/hop"])
    web.replies("/hop", redirect("/y.php"))
    crawl(web.url, user_agent="Mozilla/5.0")
    assert set(web.paths) == {"/", "/x.php?a", "/hop"}


@pytest.mark.parametrize(("hours", "asked"), [(1, 1), (24, 2)])
def test_rules_are_kept_across_runs_but_not_for_a_day(web, hours, asked):
    web.tree(3)
    web.file("/robots.txt", "User-agent: *\nDisallow:", "text/plain")
    crawl(web.url, depth=0)
    with closing(sqlite3.connect(STATE)) as db, db:
        [[stored]] = db.execute("SELECT files FROM robots")
        fetched_at, text = unpack(stored, dict[str, tuple[float, str]])["http"]
        db.execute("UPDATE robots SET files = ?", [pack({"http": (fetched_at - hours * 3600, text)})])
    web.file("/robots.txt", "User-agent: *\nDisallow: /p", "text/plain")
    pages = crawl(web.url, depth=1).pages
    assert (len(web.seen("/robots.txt")), len(pages)) == (asked, 3 if asked == 1 else 1)


def test_ignore_robots(web):
    web.file("/robots.txt", "User-agent: *\nDisallow: /", "text/plain")
    web.page("/", ["/a"], head="<meta name=robots content=none>")
    web.page("/a")
    assert "disallows" in crawl(web.url).summary.problem
    assert len(crawl(web.url, ignore_robots=True).pages) == 2


def test_crawl_delay_holds_without_any_delay_of_ours(web):
    web.tree(3)
    web.file("/robots.txt", "User-agent: *\nCrawl-delay: 0.3", "text/plain")
    crawl(web.url, host_concurrency=8)
    assert len(web.log) == 7
    assert min(web.gaps()) > 0.2


def test_a_long_crawl_delay_is_shown_and_holds_up_no_other_host(web, new_web):
    other, limits = new_web(), []
    web.tree(3)
    other.tree(10)
    web.file("/robots.txt", "User-agent: *\nCrawl-delay: 600", "text/plain")
    run = library.crawl([web.url, other.url], **QUICK, max_time=30)

    def watch(progress):
        limits.append(progress.limit or "")
        if progress.pages >= 10 and "Crawl-delay" in limits[-1]:
            run.stop()

    run.run(watch)
    assert f"Crawl-delay of 600 s on {web.host}" in limits
    assert len(web.log) <= 2


def test_robots_tags(web):
    # Whether the page is kept, and whether its link is followed.
    metas = {
        "name=robots content=noindex": (False, True),
        "name=ROBOTS content='index, NOFOLLOW'": (True, False),
        "name=skitter content=none": (False, False),
        "name=googlebot content=none": (True, True),
        "name=robots content='max-image-preview: none'": (True, True),
    }
    headers = {
        "noindex": (False, True),
        "skitter: nofollow": (True, False),
        "none": (False, False),
        "googlebot: noindex, nofollow": (True, True),
        "max-image-preview:none": (True, True),
        "unavailable_after: 25 Jun 2099 15:00:00 PST, noindex": (False, True),
    }
    cases = metas | headers
    web.page("/", [f"/{n}" for n in range(len(cases))], text="<a rel='ugc nofollow' href=/paid>paid</a>")
    for n, tag in enumerate(cases):
        where = {"head": f"<meta {tag}>"} if tag in metas else {"headers": {"X-Robots-Tag": tag}}
        web.page(f"/{n}", [f"/{n}-next"], **where)
    done = crawl(web.url)
    found = {
        tag: (f"{web.origin}/{n}" in done.pages, f"/{n}-next" in web.paths) for n, tag in enumerate(cases)
    }
    assert found == cases
    assert done.fates[web.origin + "/paid"]["reason"] == "nofollow"


def test_sitemaps_are_read_by_their_content(web):
    atom = f'<feed xmlns="http://www.w3.org/2005/Atom"><entry><link href="{web.origin}/atom"/></entry></feed>'
    maps = {
        "/once.xml.gz": gzip.compress(urlset(web, "/once")),
        "/twice.xml.gz": gzip.compress(gzip.compress(urlset(web, "/twice"))),
        "/blank.php": b"\n\n " + urlset(web, "/blank"),
        "/text.txt": f"{web.origin}/text\r\n",
        "/rss.xml": f"<rss><channel><item><link>{web.origin}/rss</link></item></channel></rss>",
        "/atom.xml": atom,
    }
    web.file("/robots.txt", "".join(f"Sitemap: {web.origin}{path}\n" for path in maps), "text/plain")
    listed = ["/", *(path.partition(".")[0] for path in maps)]
    for path, body in maps.items():
        web.file(path, body, "text/html")
    for path in listed:
        web.page(path)
    assert set(crawl(web.url).pages) == {web.origin + path for path in listed}
    assert not web.seen("/sitemap.xml")


def test_a_full_sitemap_is_read_and_no_entity_expanded(web):
    web.page("/docs/")
    web.file("/sitemap.xml", index(web, "/sitemap.xml", "/full.xml", "/entity.xml"), "text/xml")
    web.file("/full.xml", urlset(web, *(f"/out/{n}" for n in range(50_000))), "text/xml")
    doctype = f'?><!DOCTYPE urlset [<!ENTITY a "expanded"><!ENTITY b SYSTEM "{web.origin}/outside">]>'
    web.file(
        "/entity.xml", urlset(web, "/docs/&a;", "/docs/&b;").replace(b"?>", doctype.encode()), "text/xml"
    )
    assert crawl(web.origin + "/docs/").summary.reasons["scope"] == 50_000
    assert len(web.seen("/sitemap.xml")) == 1
    assert not [path for path in web.paths if "expanded" in path or "outside" in path]


def test_a_sitemap_as_the_seed(web):
    web.file("/maps/all.xml", urlset(web, "/a"), "text/xml")
    web.page("/a")
    assert list(crawl(web.origin + "/maps/all.xml").pages) == [web.origin + "/a"]


@pytest.mark.parametrize("reply", [Reply(404), Reply(500), Reply(429), Reply(200, {}, html("Not found"))])
def test_a_wrong_guess_at_the_sitemap_leaves_no_mark(web, reply):
    web.tree(2)
    web.replies("/sitemap.xml", reply)
    summary = crawl(web.url).summary
    assert (summary.pages, summary.failed, summary.complete) == (2, 0, True)


@pytest.mark.parametrize(
    ("rules", "before", "after"),
    [
        ("", {"max_size": 2000}, {"max_size": "1MB"}),
        ("User-agent: *\nDisallow: /sitemap.xml", {}, {"ignore_robots": True}),
    ],
)
def test_a_guessed_sitemap_is_read_once_what_refused_it_is_lifted(web, rules, before, after):
    web.file("/robots.txt", rules, "text/plain")
    web.page("/")
    web.page("/listed")
    web.file("/sitemap.xml", urlset(web, "/listed") + b" " * 4000, "text/xml")
    assert list(crawl(web.url, **before).pages) == [web.url]
    assert set(crawl(web.url, **after).pages) == {web.url, web.origin + "/listed"}


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(("home_wait", "page_wait"), [(0, 0), (0.3, 0), (0.2, 0.5)])
def test_a_page_that_a_sitemap_redirects_to_is_not_lost(web, named, home_wait, page_wait):
    if named:
        web.file("/robots.txt", f"Sitemap: {web.origin}/sitemap.xml", "text/plain")
    web.replies("/sitemap.xml", redirect("/overview"))
    web.page("/", ["/overview"], wait=home_wait)
    web.page("/overview", wait=page_wait)
    done = crawl(web.url)
    assert set(done.pages) == {web.url, web.origin + "/overview"}
    assert (done.summary.failed, done.summary.queued) == (0, 0)


def test_a_kill_between_an_index_and_its_children(web):
    killed = threading.Event()
    web.page("/")
    web.page("/a")
    web.file("/sitemap.xml", index(web, "/child.xml"), "text/xml")
    web.replies("/child.xml", lambda seen: killed.wait(60) and Reply(200, {}, urlset(web, "/a")))
    with start("crawl", web.url, "--state", STATE, "--delay", 0) as process:
        wait_until(lambda: web.seen("/child.xml"))
        process.kill()
    killed.set()
    assert web.origin + "/a" in crawl(web.url).pages
    assert len(web.seen("/sitemap.xml")) == 1


def test_a_robots_txt_that_does_not_unpack_allows_nothing(web):
    packed = gzip.compress(b"User-agent: *\nDisallow: /\n")
    web.file("/robots.txt", packed[:-8] + bytes(8), "text/plain", Content_Encoding="gzip")
    web.page("/")
    done = skitter("crawl", web.url, "--retries", 1, "--retry-delay", "10ms", code=4)
    assert "robots.txt: the compressed body is damaged" in done.stderr
    assert web.paths == []


@pytest.mark.parametrize(
    ("sites", "sitemaps", "guesses"), [(100, None, 100), (101, None, 0), (101, True, 101)]
)
def test_a_broad_crawl_guesses_further_only_if_asked(web, sites, sitemaps, guesses):
    web.page("/")
    seeds = [f"http://site{number}.test:{web.port}/" for number in range(sites)]
    crawl(seeds, resolve="*:*:127.0.0.1", sitemaps=sitemaps, merge_mirrors=False)
    assert (len(web.seen("/sitemap.xml")), len(web.seen("/wp-sitemap.xml"))) == (sites, guesses)

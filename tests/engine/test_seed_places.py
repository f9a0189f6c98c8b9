"""What a seed brings into scope once it has answered, and where its site's sitemaps are looked for."""

import pytest

from support.crawls import catch_all, crawl
from support.web import Reply, redirect


def sitemap(web, *paths, root="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc>{web.origin}{path}</loc></{entry}>" for path in paths)
    return f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'


@pytest.mark.parametrize(
    ("seed", "landing"),
    [("/docs", "/docs/"), ("/docs", "/docs/intro"), ("/3.11", "/3.11/"), ("/a", "/en/a/")],
)
def test_a_folder_without_its_slash_stays_a_folder(web, seed, landing):
    web.fallback = catch_all(lambda path: ["next", "/", "/blog"])
    web.file("/sitemap.xml", sitemap(web, "/listed"), "text/xml")
    web.replies(seed, Reply(301, {"Location": landing}, wait=0.2))
    for _ in range(2):
        crawl(web.origin + seed)
        assert web.paths == [seed, landing, landing.rpartition("/")[0] + "/next"]


@pytest.mark.parametrize("reply", [None, redirect("/start/here"), Reply(404)])
def test_a_seed_that_is_no_folder_has_the_directory_that_it_is_in(web, reply):
    web.fallback = catch_all(lambda path: ["/blog"])
    web.file("/sitemap.xml", sitemap(web, "/listed"), "text/xml")
    if reply:
        web.replies("/docs", reply)
    assert {web.origin + "/blog", web.origin + "/listed"} <= set(crawl(web.origin + "/docs").pages)


def test_a_page_that_is_a_seed_later_has_its_directory_too(web):
    web.fallback = catch_all(lambda path: ["/docs", "/blog"])
    crawl(web.origin + "/docs/")
    assert web.origin + "/blog" in crawl(web.origin + "/docs").pages


@pytest.mark.parametrize("scope", ["path", "host"])
@pytest.mark.parametrize("profile", ["/@me", "/ada", "/users/ada"])
def test_a_profile_does_not_bring_in_its_site(web, new_web, profile, scope):
    other = new_web("127.0.0.2")
    other.fallback = catch_all(lambda path: ["/", "/users/bo", profile + "/posts"])
    web.replies("/", redirect(other.origin + profile))
    crawl(web.url, scope=scope, allow_private=True)
    assert other.paths == [profile, profile + "/posts"]


@pytest.mark.parametrize(
    ("seed", "landing"), [("/", "/"), ("/about", "/about"), ("/", "/index.html"), ("/", "/home")]
)
def test_a_site_that_has_moved_is_crawled(web, new_web, seed, landing):
    other = new_web("127.0.0.2")
    other.fallback = catch_all(lambda path: ["/blog"])
    web.replies(seed, redirect(other.origin + landing))
    assert other.origin + "/blog" in crawl(web.origin + seed, allow_private=True).pages


@pytest.mark.parametrize(
    ("place", "asked"),
    [
        ("/sitemap.xml", 2),
        ("/sitemap_index.xml", 3),
        ("/wp-sitemap.xml", 4),
        ("/docs/sitemap.xml", 4),
    ],
)
def test_a_sitemap_is_found_where_generators_put_it(web, place, asked):
    web.replies("/docs", redirect("/docs/"))
    web.page("/docs/")
    web.page("/docs/unlinked")
    web.file(place, sitemap(web, "/docs/unlinked"), "text/xml")
    assert web.origin + "/docs/unlinked" in crawl(web.origin + "/docs").pages
    assert sum("sitemap" in seen.path for seen in web.log) == asked


def test_a_host_that_fails_or_is_no_seed_s_gets_one_guess(web, new_web):
    other = new_web()
    other.page("/")
    web.page("/", [other.url])
    web.replies("/sitemap.xml", Reply(500))
    crawl(web.url, scope="any")
    assert [seen.path for seen in web.log + other.log if "sitemap" in seen.path] == ["/sitemap.xml"] * 2


@pytest.mark.parametrize("seed", ["/pages.xml", "/index.xml"])
def test_a_sitemap_at_depth_0_gives_the_pages_that_it_lists(web, seed):
    web.file("/index.xml", sitemap(web, "/pages.xml", root="sitemapindex", entry="sitemap"), "text/xml")
    web.file("/pages.xml", sitemap(web, "/a"), "text/xml")
    web.page("/a", ["/b"])
    assert list(crawl(web.origin + seed, depth=0).pages) == [web.origin + "/a"]
    assert not web.seen("/b")

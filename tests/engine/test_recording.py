"""What is recorded of the pages that are followed."""

import base64
import io
import zipfile

import pytest

import skitter as library
from support.command import rows, skitter
from support.crawls import QUICK, STATE, crawl

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


@pytest.fixture
def blog(web):
    web.page("/", ["/feed", "/post/1", "/a.zip"], text="<img src=/a.png><video src=/a.mp4></video>")
    item = f"<item><title>Post</title><link>{web.origin}/post/2</link></item>"
    web.file("/feed", f"<rss version='2.0'><channel>{item}</channel></rss>", "application/rss+xml")
    web.page("/post/1", text="<article>One</article>")
    web.page("/post/2", text="<time>Two</time>")
    web.file("/a.png", PNG, "image/png")
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("inside.txt", "words")
    web.file("/a.zip", packed.getvalue(), "application/zip")
    return web


@pytest.mark.parametrize(
    ("settings", "paths", "why"),
    [
        ({"keep": ["/post/"], "fields": ["url"]}, "post/1 post/2", "no --keep matches: /post/"),
        ({"require": ["article", "//time"]}, "post/1 post/2", "no --require matches"),
        ({"require": ["count(//time) > 0"]}, "post/2", "no --require matches"),
        ({"keep": ["1$", "feed"], "require": ["article, time"]}, "post/1", "no --keep matches"),
        ({"type": ["Application/RSS+xml", "application/zip"]}, "feed a.zip", "it is text/html"),
        ({"type": ["IMAGE/*"]}, "a.png", "it is text/html"),
    ],
)
def test_only_matching_pages_are_recorded_and_all_are_followed(blog, settings, paths, why):
    done = crawl(blog.url, **settings)
    assert set(done.pages) == {blog.url + path for path in paths.split()}
    assert "/post/2" in blog.paths and "/a.mp4" not in blog.paths
    assert done.fates[blog.url]["reason"] == "filtered"
    with library.open(STATE) as stored:
        assert why in stored.explain(blog.url).rule


@pytest.mark.parametrize(("flag", "value"), [("--require", "p["), ("--type", "pdf"), ("--page-type", "blog")])
def test_a_bad_filter_is_refused_before_any_request(web, flag, value):
    assert flag in skitter("crawl", web.url, flag, value, code=2).stderr
    assert not web.log


def test_the_summary_counts_filtered_pages(web):
    web.page("/", ["/a", "/b"])
    web.page("/a")
    web.page("/b")
    summary = crawl(web.url, keep=["/a$"]).summary
    assert (summary.reasons, summary.notes) == ({"filtered": 2}, ())
    assert crawl(web.url, keep=["/"]).summary.reasons == {}


def test_a_filtered_page_gives_requests_and_no_items(web, tmp_path):
    (tmp_path / "lead.py").write_text(
        "import skitter\ndef on(page): return {'a': 1}, skitter.Request('/asked')"
    )
    web.page("/")
    web.page("/asked")
    items = list(library.crawl(web.url, parse=f"{tmp_path}/lead.py:on", keep=["asked"], **QUICK))
    assert [item["url"] for item in items] == [web.url + "asked"]


def test_a_parse_function_sees_a_file_that_no_extractor_reads(blog, tmp_path):
    (tmp_path / "sizes.py").write_text("def parse(page):\n    yield {'start': page.body[:2].decode()}\n")
    items = rows(skitter("crawl", blog.url, "--delay", 0, "--parse", f"{tmp_path}/sizes.py:parse"))
    assert {"url": blog.url + "a.zip", "start": "PK"} in items


@pytest.mark.parametrize("fields", [["url"], ["url", "links"]])
@pytest.mark.parametrize(
    ("setting", "paths"), [("ignore_nofollow", ["", "marked", "beyond"]), ("ignore_noindex", ["", "hidden"])]
)
def test_each_robots_tag_can_be_ignored_alone(web, setting, paths, fields):
    web.file("/robots.txt", "User-agent: *\nDisallow: /secret", "text/plain")
    web.page("/", ["/hidden", "/secret"], text="<a href=/marked rel=nofollow>Advert</a>")
    web.page("/hidden", ["/beyond"], headers={"X-Robots-Tag": "none"})
    web.page("/marked")
    web.page("/beyond")
    assert set(crawl(web.url, fields=fields, **{setting: True}).pages) == {web.url + path for path in paths}
    assert "/secret" not in web.paths

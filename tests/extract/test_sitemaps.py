import gzip

import pytest

from skitter._extract.sitemaps import MAX_BYTES, MAX_URLS, Sitemap, is_url_list, read_sitemap

URL = "https://example.com/sitemap.php"
XML = """<?xml version="1.0" encoding="UTF-8"?>
<?xml-stylesheet href="s.xsl"?><!-- generated -->
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<url><image:image><image:loc>https://example.com/i.png</image:loc></image:image>
<loc> https://example.com/é?a=1&amp;b=2&copy=3 </loc><lastmod>1970-01-02</lastmod></url>
<url><lastmod>soon</lastmod><loc><![CDATA[https://example.com/b?x&y]]></loc></url>
</urlset>"""
PAGES = [("https://example.com/é?a=1&b=2&copy=3", 86400.0), ("https://example.com/b?x&y", None)]


def read(body, expected=True):
    return read_sitemap(body, URL, expected=expected)


def urlset(count):
    return b"<urlset>" + b"".join(b"<url><loc>/%d</loc></url>" % n for n in range(count)) + b"</urlset>"


@pytest.mark.parametrize("expected", [True, False])
@pytest.mark.parametrize("layers", [0, 1, 2])
@pytest.mark.parametrize(
    "body",
    [
        XML.encode(),
        f"\r\n\n{XML}\ncached in 3 ms".encode("utf-8-sig"),
        XML.replace("UTF-8", "UTF-16").encode("utf-16"),
        XML.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        XML.replace("UTF-8", "hex").encode(),
    ],
    ids=["plain", "padded", "utf-16", "latin-1", "nonsense"],
)
def test_a_sitemap_is_known_by_content(body, layers, expected):
    for _ in range(layers):
        body = gzip.compress(body)
    assert read(body, expected) == Sitemap(PAGES)


def test_warnings_before_the_declaration():
    assert read(b"<br /><b>Warning</b>: oops\n" + XML.encode()) == Sitemap(PAGES)


def test_an_index_leaves_itself_out():
    entries = "".join(f"<s:sitemap><s:loc>{url}</s:loc></s:sitemap>" for url in (URL, "/a.xml"))
    assert read(f"<s:sitemapindex>{entries}</s:sitemapindex>".encode()) == Sitemap(sitemaps=["/a.xml"])


@pytest.mark.parametrize(
    ("body", "lastmod"),
    [
        (b"\xef\xbb\xbf# pages\r\n\r\n http://a.example/1", None),
        (
            b"<rss><channel><link>/</link><image><url>/i</url></image><item><link>http://a.example/1</link>"
            b"<pubDate>Thu, 01 Jan 1970 01:01:00 +0100</pubDate></item></channel></rss>",
            60,
        ),
        (
            b'<feed><link href="/"/><entry><link rel="edit" href="/e"/><link href="http://a.example/1"/>'
            b"<updated>1970-01-01T00:01:00Z</updated></entry></feed>",
            60,
        ),
    ],
    ids=["text", "rss", "atom"],
)
def test_lists_and_feeds_count_only_where_expected(body, lastmod):
    assert read(body) == Sitemap([("http://a.example/1", lastmod)])
    assert read(body, expected=False) is None


@pytest.mark.parametrize(
    "body", [b"", b"Not found", b"<html>\nhttp://a.example/\n</html>", b"\x1f\x8b\x08junk", b"\xff\xfe"]
)
def test_other_files_are_no_sitemap(body):
    assert read(body) is None
    assert not is_url_list(body)


def test_a_list_of_urls():
    assert is_url_list(gzip.compress(b"http://a.example/\nhttps://b.example/\n"))
    assert not is_url_list(b"http://a.example/ is my site.\nCome and see.")


def test_entities_are_not_expanded():
    sitemap = read(
        b'<!DOCTYPE urlset [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>'
        b"<urlset><url><loc>/&b;</loc></url><url><loc>/ok</loc></url></urlset>"
    )
    assert sitemap.pages == [("/ok", None)]
    assert "entities" in sitemap.note


def test_what_precedes_damage_is_kept():
    for body in (urlset(500)[:-200], gzip.compress(urlset(500))[:-200], urlset(500)[:-9] + b"<a>" * 999):
        sitemap = read(body)
        assert len(sitemap.pages) > 100
        assert "in part" in sitemap.note


def test_the_url_limit():
    assert read(urlset(MAX_URLS)).note is None
    sitemap = read(urlset(MAX_URLS + 1))
    assert len(sitemap.pages) == MAX_URLS
    assert "50,000 URLs" in sitemap.note


@pytest.mark.parametrize(("opening", "note"), [(b"", "50 MB"), (b"<!--", "1 MB")])
def test_the_size_limits(opening, note):
    padding = gzip.compress(b" " * (1 << 20)) * (1 + (MAX_BYTES >> 20))
    sitemap = read(gzip.compress(urlset(1)[:-9] + opening) + padding)
    assert sitemap.pages == [("/0", None)]
    assert note in sitemap.note

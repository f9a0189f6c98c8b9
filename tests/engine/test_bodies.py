import codecs
import gzip
import zlib

import pytest
import zstandard

from support.crawls import crawl, drips, sends
from support.web import Reply, html

CHINESE = "这是一个关于网络爬虫的中文页面，我们在这里介绍它的工作原理和使用方法。" * 4
FRENCH = "Le garçon a déjà mangé à côté de la forêt, où l'été est très agréable. " * 4
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


def serve(web, replies):
    web.page("/", list(replies))
    for path, reply in replies.items():
        web.replies(path, reply)


def test_charsets(web):
    def page(text, codec, label="", meta="", start=b"", padding=""):
        body = html("T", text=padding + text, head=meta and f"<meta charset={meta}>").encode(codec)
        return text, Reply(
            200, {"Content-Type": "text/html" + (label and f"; charset={label}")}, start + body
        )

    cases = {
        "/bom": page("café", "utf-8", "koi8-r", "big5", codecs.BOM_UTF8),
        "/header": page("привет", "koi8-r", "koi8-r", "utf-8"),
        "/meta": page("привет", "cp1251", "", "windows-1251"),
        "/gb2312": page("朱镕基", "gbk", "gb2312"),
        "/big5": page("裏面", "cp950", "big5"),
        "/shift_jis": page("①髙", "cp932", "shift_jis"),
        "/euc-kr": page("똠방", "cp949", "euc-kr"),
        "/latin": page("“€”", "cp1252", "iso-8859-1"),
        "/unknown": page(CHINESE, "gbk", "nonsense"),
        "/late": page(CHINESE, "gbk", padding="plain words " * 2000),
        "/wrong": page(FRENCH, "cp1252", "utf-8"),
    }
    serve(web, {path: reply for path, (_, reply) in cases.items()})
    pages = crawl(web.url).pages
    assert [
        path for path, (text, _) in cases.items() if text.strip() not in pages[web.origin + path].text
    ] == []


def test_codings_true_and_false(web):
    brotli = pytest.importorskip("brotli")
    body = html("Unpacked").encode()
    cases = [
        ("gzip", gzip.compress(body)),
        ("deflate", zlib.compress(body)),
        ("deflate", zlib.compress(body, wbits=-15)),
        ("br", brotli.compress(body)),
        ("zstd", zstandard.compress(body)),
        ("UTF-8", body),
        ("gzip, aws-chunked", gzip.compress(body)),
        ("gzip", body),
    ]
    serve(
        web, {f"/{n}": Reply(200, {"Content-Encoding": name}, data) for n, (name, data) in enumerate(cases)}
    )
    assert [page.title for page in crawl(web.url).pages.values()][1:] == ["Unpacked"] * len(cases)
    assert web.log[0].headers["Accept-Encoding"] == "gzip, deflate, br, zstd"


@pytest.mark.parametrize(
    "cut",
    [
        sends(HEAD + b"Content-Length: 999\r\n\r\n<title>Half"),
        sends(HEAD + b"Transfer-Encoding: chunked\r\n\r\nb\r\n<title>Half\r\n"),
        Reply(200, {"Content-Encoding": "gzip"}, gzip.compress(html("Half", range(300)).encode())[:400]),
    ],
)
def test_a_body_cut_short_is_retried_and_never_stored(web, cut):
    web.page("/", ["/once", "/always"])
    web.replies("/once", cut, Reply(200, {}, html("Whole")))
    web.replies("/always", cut)
    done = crawl(web.url, retries=2)
    assert [page.title for page in done.pages.values()] == ["Page /", "Whole"]
    assert (done.fates[web.origin + "/always"]["reason"], web.hits["/always"]) == ("truncated", 3)


def test_the_timeout_ends_a_drip(web):
    serve(web, {"/body": drips(HEAD + b"\r\n<html>"), "/head": drips(HEAD + b"X-Slow: ")})
    assert crawl(web.url, timeout="1s", retries=0).summary.reasons == {"timeout": 2}


def test_low_speed_ends_a_drip_before_the_timeout(web):
    serve(web, {"/body": drips(HEAD + b"\r\n<html>")})
    assert crawl(web.url, low_speed="10KB:1s", timeout="1h", retries=0).summary.reasons == {"timeout": 1}


@pytest.mark.parametrize("media", [False, True])
def test_endless_and_swelling_bodies_stop_at_max_size(web, media):
    megabyte = gzip.compress(b" " * 2**20)
    replies = {
        "/radio": drips(b"HTTP/1.1 200 OK\r\nContent-Type: audio/mpeg\r\n\r\nID3", b"\xff\xfb" * 30000, 0),
        "/endless": drips(HEAD + b"\r\n<html>", b"word " * 10000, 0),
        "/bomb": Reply(200, {"Content-Encoding": "gzip"}, megabyte * 3000),
    }
    serve(web, replies)
    reasons = crawl(web.url, max_size="4MB", media=media, parse_memory="1GB").summary.reasons
    assert reasons == ({"too_large": 3} if media else {"too_large": 2, "media": 1})
    assert set(web.hits.values()) == {1}


def test_the_bytes_decide_the_type(web):
    kinds = [None, "application/octet-stream", "image/png", "nonsense"]
    replies = {f"/{n}": Reply(200, {"Content-Type": kind}, html("Sniffed")) for n, kind in enumerate(kinds)}
    serve(web, replies | {"/picture": Reply(200, {}, b"\x89PNG\r\n\x1a\n" + bytes(99))})
    done = crawl(web.url)
    assert [page.title for page in done.pages.values()][1:] == ["Sniffed"] * len(kinds)
    assert done.summary.reasons == {"media": 1}


def test_deep_and_wide_pages(web):
    wide = html("Wide", [f"/out/{n}" for n in range(100_000)])
    serve(
        web,
        {"/deep": Reply(200, {}, "<title>Deep</title>" + "<div>" * 100_000), "/wide": Reply(200, {}, wide)},
    )
    done = crawl(web.url, max_links=50_000)
    assert done.pages[web.origin + "/deep"].title == "Deep"
    assert done.summary.reasons == {"too_many_links": 1}


def test_odd_answers_do_not_stop_the_crawl(web):
    body = html("Odd").encode()
    good = {
        "/latin": Reply(
            200, {"X-Name": "\xe9\xff", "Set-Cookie": "a=\xff", "Content-Type": "text/html; \xff"}, body
        ),
        "/hints": sends(b"HTTP/1.1 103 Early\r\nContent-Type: image/png\r\n\r\n" + HEAD + b"\r\n" + body),
        "/bare": sends(b"HTTP/1.0 200 OK\nContent-Type: text/html\n\n" + body),
    }
    bad = {"/garbage": sends(b"\xff\xfe not http\r\n\r\n"), "/status": sends(b"HTTP/1.1 \xff\xff\r\n\r\n")}
    serve(web, good | bad)
    done = crawl(web.url, cookie_jar="jar.txt", retries=1)
    assert {done.pages[web.origin + path].title for path in good} == {"Odd"}
    assert done.summary.reasons == {"network": 2}

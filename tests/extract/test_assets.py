"""What a check requests, of all that pages and style sheets name."""

import re

import skitter
from support.crawls import QUICK, STATE, crawl
from support.web import Reply, redirect

LOADS = """
<link rel="shortcut icon" href="/y1"><link rel="mask-icon" href="/y2"><link rel="manifest" href="/y3">
<link rel="sitemap" href="/y32">
<link rel="preload" as="image" imagesrcset="/y4 1x,/y5 2x"><link rel="prefetch" href="/y6">
<link rel="Canonical" href="/y7"><link rel="alternate" hreflang="de" href="/y8">
<meta property="og:image" content="/y9"><meta name="twitter:image" content="/y10">
<meta property="og:video:secure_url" content="/y11"><meta property="og:url" content="/y12">
<script type="application/ld+json">{"@context": {"image": "/n1"}, "url": "/n2", "image": ["/y13"],
 "publisher": {"logo": {"@id": "/n3", "url": "/y14"}}}</script><script type="application/ld+json">{</script>
<style>@import "/y15"; /* url(/n4) */ a { background: url(/y16); filter: url(#n5) }</style>
<link rel="preconnect" href="/n6"><link rel="dns-prefetch" href="/n7"><link rel="pingback" href="/n8">
<meta property="og:image:alt" content="/n9"><script>load("/n10")</script>
<body background="/y17"><picture><source srcset="/y18, /y19 2x"><img src="/y20" srcset="data:a,/n11 1x"></picture>
<video poster="/y21"><track src="/y22"></video><object data="/y23"></object><embed src="/y24">
<form action="/n12"><input type="IMAGE" src="/y25"><input src="/n13"></form>
<svg><image xlink:href="/y26"/><use href="/y27#a"/><use href="#n14"/><path fill="url(/y28#a)"/></svg>
<p style="background: image-set('/y29' 1x)">url(/n15)</p><iframe srcdoc="<img src=/y30>"></iframe>
<noscript><img src="/y31"></noscript><!-- <img src="/n16"> --><img src="">
"""


def broken(web, **settings):
    rows = skitter.check(web.url, **QUICK | {"retries": 0} | settings)
    return sorted(tuple(row[end].removeprefix(web.origin) for end in ("source", "target")) for row in rows)


def test_all_that_a_page_has_fetched_is_tested_and_nothing_else(web):
    web.file("/", LOADS, "text/html")
    fetched = sorted(re.findall(r"/y\d+", LOADS))
    assert broken(web, fragments=True) == [("/", path) for path in fetched]
    assert [path for path in web.paths if re.match(r"/n\d", path)] == []


def test_a_crawl_for_media_takes_only_pictures_and_recordings(web):
    web.file(
        "/",
        '<link rel=icon href=/y1><p style="b:url(/y2)"><input type=image src=/y3><img src=/y4>',
        "text/html",
    )
    crawl(web.url, media=True)
    assert [path for path in web.paths if path.startswith("/y")] == ["/y4"]


def test_style_sheets_are_read_to_the_end_and_are_the_source(web, new_web, state):
    other = new_web()
    sheets = ["/css/a.css?v=1", "/moved.css", "/theme", other.url + "moved"]
    web.page("/", head="".join(f'<link rel="stylesheet" href="{sheet}">' for sheet in sheets))
    web.file("/css/a.css?v=1", "@import 'in/b.css'; a{b:url(ok.png),url(a.png),url(htp://h/)}", "text/css")
    web.file("/css/in/b.css", "@import '../a.css?v=1'; @import 'lost.css'; a{b:url(b.png?#x)}", "text/css")
    web.file("/css/ok.png", b"\x89PNG\r\n\x1a\n", "image/png")
    web.replies("/moved.css", redirect("/new/c.css"))
    web.file("/new/c.css", "a{b:url(c.png)}", "text/css")
    web.file("/theme", "a{b:url(d.png)}", "text/css; charset=utf-8")
    other.replies("/moved", redirect("/fonts/css"))
    other.file("/fonts/css", "@font-face{src:url(e.woff)}", "text/css")
    expected = [
        ("/css/a.css?v=1", "/css/a.png"),
        ("/css/a.css?v=1", "htp://h/"),
        ("/css/in/b.css", "/css/in/b.png?"),
        ("/css/in/b.css", "/css/in/lost.css"),
        ("/new/c.css", "/new/c.png"),
        ("/theme", "/d.png"),
        (other.url + "fonts/css", other.url + "fonts/e.woff"),
    ]
    assert broken(web, state=state) == expected
    assert web.hits["/css/a.css?v=1"] == 1
    assert broken(web, state=state) == expected


def test_a_second_check_forgets_a_sheet_that_was_fixed_or_is_no_longer_loaded(web):
    web.page("/", head='<link rel="stylesheet" href="/a.css"><link rel="stylesheet" href="/b.css">')
    web.file("/a.css", "a{b:url(a.png)}", "text/css")
    web.file("/b.css", "a{b:url(b.png)}", "text/css")
    assert len(broken(web)) == 2
    web.page("/", head='<link rel="stylesheet" href="/a.css">')
    web.file("/a.css", "a{b:url(new.png)}", "text/css")
    assert broken(web) == [("/a.css", "/new.png")]


def test_html_at_a_css_url_is_not_read_as_css(web, new_web):
    other = new_web()
    other.page("/source.css", ["/no"], text="a{b:url(no.png)}")
    web.page("/", [other.url + "source.css"])
    assert broken(web) == []
    assert other.paths == ["/source.css"]


def test_imports_without_end_are_cut(web):
    web.page("/", head='<link rel="stylesheet" href="/1.css">')
    web.fallback = lambda seen: (
        Reply(200, {"Content-Type": "text/css"}, f"@import '{int(seen.path[1:-4]) + 1}.css';")
        if seen.path.endswith(".css")
        else Reply(404)
    )
    assert broken(web) == []
    assert "/10.css" in web.paths and "/20.css" not in web.paths


def test_nofollow_hides_nothing_from_a_check_but_holds_for_a_crawl(web):
    web.page("/", text='<a rel="nofollow" href="/meta">on</a>')
    web.page("/meta", ["/header"], head='<meta name="robots" content="noindex, nofollow">')
    web.page("/header", ["/last"], headers={"X-Robots-Tag": "nofollow"})
    web.page("/last", ["/lost"])
    assert list(crawl(web.url, state=STATE).pages) == [web.url]
    assert broken(web, state="check.skitter") == [("/last", "/lost")]


def test_a_typo_is_broken_as_written_and_never_requested(web):
    typos = [f"htp://{web.host}/x", f"http//{web.host}/x", f"http:/{web.host}/x", "https:/", "http://[x#a"]
    fine = ["mailto:a@example.com", "tel:1", "javascript:go()", "ftp://h/", "app://x", "/x/ok"]
    web.page("/", [*typos, *fine, "/cdn-cgi/l/email-protection#1f2e"], text='<img src="ttp://h/a.png">')
    web.page("/x/ok")
    rows = list(skitter.check(web.url, **QUICK))
    assert [(row["target"], row["reason"], row["status"]) for row in rows] == [
        (href, "bad_url", None) for href in (*typos, "ttp://h/a.png")
    ]
    assert rows[0]["text"] == f"to {typos[0]}"
    assert [path for path in web.paths if "sitemap" not in path] == ["/", "/x/ok"]
    with skitter.open(STATE) as stored:
        assert {row["url"] for row in stored.urls()} == {web.url, web.url + "x/ok"}
        assert [row["target"] for row in stored.links()] == [web.url + "x/ok"]
        assert [link.url for link in next(stored.pages()).links] == [web.url + "x/ok"]
        assert list(stored.unchecked()) == []
    assert "http://[x#a" in skitter.report(STATE)

"""A page that only sends the browser on is a redirect."""

import pytest

import skitter
from support.crawls import STATE, crawl
from support.web import Reply, html

PROSE = "<p>" + "Words that somebody came here to read. " * 20
NO_SCRIPT = "<noscript><meta http-equiv=refresh content='0; url=/manual/'></noscript>"
STUBS = [
    '<meta http-equiv="refresh" content="0; url=/manual/">',
    "<META HTTP-EQUIV=Refresh CONTENT=\"5;URL='../manual/'\"><p>Moved <a href=/manual/>here</a>",
    "<base href=/manual/x><meta http-equiv=refresh content='0.5,./'>",
    "<script>location = '/manual/'</script>",
    '<script>// Moved\nwindow.location.replace("\\/manual\\/" + location.hash);</script>',
    "<script>var to = '/manual/'\ndocument.location.href = to</script><noscript><a href=/manual/>Go</a>",
    "<script>setTimeout(function () {\n  top.location = '/manual/';\n}, 2000);</script>",
    "<script>window.onload = () => { location.assign(`/manual/`) }</script>",
    "<body onload=\"location.href='/manual/'\">",
    "<script>window.location.replace(\n  '/manual/' + location.search + location.hash\n);</script>",
    "<script>location.href = '/manual/' + (location.search || '') + (location.hash || '');</script>",
    "<script>location.href = location.origin + '/manual/'</script>",
    "<script>$(document).ready(function () { window.location = '/manual/'; });</script>",
    NO_SCRIPT
    + "<script>var to = '/manual/'; if (h) { location.replace(to + h) } else { location.replace(to) }</script>",
]
PAGES = [
    NO_SCRIPT + "<script>if (!window.fetch) location = '/manual/'</script><p>Short",
    NO_SCRIPT + "<script>if (!window.fetch) location = '/manual/'; else start()</script><p>Short",
    NO_SCRIPT + "<script>try { start() } catch (e) { location = '/manual/' }</script><p>Short",
    "<script>$(document).click(function () { location = '/manual/' })</script><p>Short",
    "<meta http-equiv=refresh content=180><p>Scores",
    "<meta http-equiv=refresh content='1; url=/old/#top'><p>Scores",
    "<meta http-equiv=refresh content='600; url=/manual/'><p>Short",
    "<meta http-equiv=refresh content='5; url=/manual/'>" + PROSE,
    "<meta http-equiv=refresh content='5; url=/manual/'><img src=slide.png>",
    "<noscript><meta http-equiv=refresh content='0; url=/manual/'></noscript><p>Short",
    "<script>if (innerWidth < 600)\n  location = '/manual/'</script><p>Short",
    "<script>if (a) {\n  b();\n  location = '/manual/';\n}</script><p>Short",
    "<script>old &&\n (location = '/manual/')</script><p>Short",
    "<script>function go() { location = '/manual/' }</script><p>Short",
    "<script>/* location = '/manual/' */ var s = \"; location = '/manual/'\"</script><p>Short",
    "<script>setTimeout(() => location = '/manual/', 900000)</script><p>Short",
    "<script>location = '/manual/' + language</script><p>Short",
    "<script>location = '/manual/'</script>" + PROSE,
]


@pytest.mark.parametrize("markup", STUBS)
def test_a_seed_that_forwards_brings_its_target_into_scope(web, markup):
    web.file("/old/", "<!doctype html><title>Moved</title>" + markup, "text/html")
    web.page("/manual/", ["one", "/other"])
    web.page("/manual/one")
    done = crawl(web.url + "old/", fields=["url"], sitemaps=False)
    assert set(done.pages) == {web.url + "manual/", web.url + "manual/one"}
    assert done.fates[web.url + "old/"]["location"] == web.url + "manual/"


@pytest.mark.parametrize("markup", PAGES)
def test_a_page_that_may_leave_is_still_a_page(web, markup):
    web.file("/old/", "<!doctype html><title>Page</title>" + markup, "text/html")
    assert set(crawl(web.url + "old/", sitemaps=False).pages) == {web.url + "old/"}
    assert web.paths == ["/old/"]


def test_a_refresh_header_is_a_redirect_that_keeps_to_the_scope(web):
    web.page("/in/", ["html", "empty"])
    web.replies("/in/html", Reply(200, {"Refresh": "0; url=/out"}, html("Moved")))
    web.file("/in/empty", "", "text/plain", Refresh="0;url=new")
    web.page("/in/new")
    done = crawl(web.url + "in/")
    assert set(done.pages) == {web.url + "in/", web.url + "in/new"}
    assert done.fates[web.url + "out"]["reason"] == "scope"
    with skitter.open(STATE) as stored:
        assert stored.explain(web.url + "in/html").rule == "by a Refresh header"

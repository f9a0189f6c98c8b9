from itertools import count

import pytest

from support.command import skitter
from support.crawls import crawl, sends
from support.tls import authority, serving
from support.web import Reply, html, redirect

HERE = "*:*:127.0.0.1"


@pytest.mark.parametrize("landing", ["http://www.a.test", "https://a.test", "http://b.test"])
def test_the_landing_place_of_a_seed_comes_into_scope(web, new_web, landing):
    other = new_web(tls=serving(authority().issue_cert("a.test")) if "https" in landing else None)
    web.replies("/", redirect(f"{landing}:{other.port}/en/", 301))
    other.page("/en/", ["a", "/fr/"])
    other.page("/en/a")
    trust = ["--cacert", "ca.pem"] if "https" in landing else []
    done = skitter("crawl", f"http://a.test:{web.port}/", "--resolve", HERE, "--delay", 0, *trust)
    assert other.paths == ["/en/", "/en/a"]
    assert "now in scope" in done.stderr


def test_an_inner_redirect_does_not_widen_the_scope(web, new_web):
    other = new_web()
    web.page("/", ["/out"])
    web.replies("/out", redirect(other.url))
    fates = crawl(web.url).fates
    assert (fates[web.origin + "/out"]["outcome"], fates[web.origin + "/out"]["location"]) == (
        "redirected",
        other.url,
    )
    assert fates[other.url]["reason"] == "scope"
    assert not other.log


@pytest.mark.parametrize("through", ["/", "/gate"])
def test_a_redirect_that_sets_cookies_ends_at_the_page(web, through):
    def step(seen):
        number = int(seen.headers.get("Cookie", "n=0")[2:])
        if seen.path == "/" and number >= 4:
            return Reply(200, {}, html("In"))
        return redirect(through if seen.path == "/" else "/", Set_Cookie=f"n={number + 1}")

    web.handlers["/"] = web.handlers["/gate"] = step
    done = crawl(web.url)
    assert (list(done.pages), done.summary.failed) == ([web.url], 0)
    assert len(web.paths) == (5 if through == "/" else 6)


def test_a_loop_and_an_endless_chain_each_fail_once(web):
    serial = count()
    web.page("/", ["/self", "/a", "/chain", "/nowhere", "/mail"])
    for path, target in {"/self": "/self", "/a": "/b", "/b": "/a", "/mail": "mailto:a@b.test"}.items():
        web.replies(path, redirect(target))
    web.replies("/nowhere", Reply(302))
    web.replies("/robots.txt", Reply(404))
    web.fallback = lambda seen: redirect(f"/chain{next(serial)}")
    summary = crawl(web.url, sitemaps=False).summary
    assert summary.reasons == {"redirect_loop": 2, "too_many_redirects": 1, "bad_redirect": 2}
    assert summary.complete


def test_several_redirects_to_one_page_give_one_record(web):
    web.page("/", [f"/{status}" for status in (301, 302, 303, 307, 308)])
    for status in (301, 302, 303, 307, 308):
        web.replies(f"/{status}", redirect("/one#top", status))
    web.page("/one")
    assert len(crawl(web.url).pages) == 2
    assert web.hits["/one"] == 1


@pytest.mark.parametrize(("charset", "path"), [("utf-8", "/%C5%BE?%C5%BE"), ("iso-8859-2", "/%BE?%BE")])
def test_raw_bytes_in_location(web, charset, path):
    web.replies("/", redirect("/ž?ž".encode(charset).decode("latin-1")))
    crawl(web.url)
    assert web.paths == ["/", path]


def test_a_redirect_with_a_broken_body_is_followed(web):
    web.replies("/", sends(b"HTTP/1.1 302 Found\r\nLocation: /in\r\nContent-Length: 99\r\n\r\nMoved"))
    web.page("/in")
    assert list(crawl(web.url).pages) == [web.origin + "/in"]


@pytest.mark.parametrize("name", ["127.0.0.1", "b.test"])
def test_another_origin_gets_no_secrets(web, new_web, name):
    other = new_web()
    web.replies("/", redirect(f"http://{name}:{other.port}/"))
    web.replies("/robots.txt", redirect(f"http://{name}:{other.port}/robots.txt"))
    other.tree(3)
    crawl(web.url, header="X-Key: k", user="ann:pw", cookie="c=1", resolve=HERE)
    secrets = {"X-Key", "Authorization", "Cookie"}
    assert all(secrets <= set(seen.headers) for seen in web.log)
    assert len(other.paths) == 3
    assert not any(secrets & set(seen.headers) for seen in other.log)


@pytest.mark.parametrize("way", ["link", "seed's redirect", "robots.txt", "sitemap"])
def test_a_private_address_is_refused(web, new_web, way):
    inner = new_web("127.0.0.2")
    spellings = [inner.url, f"http://2130706434:{inner.port}/a", f"http://[::ffff:127.0.0.2]:{inner.port}/"]
    web.page("/", spellings if way == "link" else [])
    if way == "seed's redirect":
        web.replies("/", redirect(inner.url))
    elif way == "robots.txt":
        web.replies("/robots.txt", redirect(inner.url))
    elif way == "sitemap":
        web.file("/robots.txt", f"Sitemap: {inner.url}", "text/plain")
    done = crawl(web.url, scope="any")
    assert not inner.log
    assert done.summary.complete
    assert way == "robots.txt" or done.fates[inner.url]["reason"] == "private_address"


def test_allow_private_lifts_the_refusal(web, new_web):
    inner = new_web("127.0.0.2")
    inner.page("/", title="Inner")
    web.page("/", [inner.url])
    assert len(crawl(web.url, scope="any").pages) == 1
    assert len(crawl(web.url, allow_private=True).pages) == 2


def test_a_crawl_of_one_page_names_the_redirect_that_led_there(web):
    web.replies("/", redirect("/login/"))
    web.page("/login/")
    [note] = crawl(web.url).summary.notes
    assert f"the seed redirects to {web.origin}/login/" in note

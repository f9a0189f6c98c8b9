import json
from urllib.parse import parse_qs, urlsplit

import pytest

import skitter
from support.command import fates, rows, start, wait_until
from support.command import skitter as command
from support.web import Reply, html, redirect

JSON = {"Content-Type": "application/json"}
TEAS = {
    "each": "json:teas[]",
    "select": {"n": "json:n"},
    "next": "json:join('', ['?c=', cursor])",
    "delay": 0,
}


class Api:
    """One tea on each page. A cursor is good only while `epoch` stays the same."""

    def __init__(self, web, size, padding=""):
        self.size, self.epoch, self.padding, self.broken = size, 0, padding, None
        self.url = web.origin + "/api/teas"
        web.fallback = self.answer

    def answer(self, seen):
        url = urlsplit(seen.path)
        if url.path != "/api/teas":
            return Reply(404)
        epoch, n, _ = parse_qs(url.query).get("c", [f"{self.epoch}+0+"])[0].split("+")
        if int(epoch) != self.epoch or int(n) == self.broken:
            return Reply(400)
        cursor = f"{epoch}+{int(n) + 1}+{self.padding}" if int(n) + 1 < self.size else None
        body = json.dumps({"teas": [{"n": int(n)}], "cursor": cursor})
        etag = f'"{hash(body)}"'
        return Reply(304 if seen.headers["If-None-Match"] == etag else 200, JSON | {"ETag": etag}, body)


def stored(state=None):
    with skitter.open(state) as crawl:
        return sorted(item["n"] for item in crawl.items())


def refresh(state):
    done = command("refresh", "--state", state, "--fields", "change,url", code=None)
    return sorted(row["change"] for row in rows(done)), done


def test_a_long_pager_with_long_cursors_is_followed_to_its_end(web):
    api = Api(web, 150, padding="A" * 3000)
    assert [item["n"] for item in skitter.crawl(api.url, state="s", depth=0, **TEAS)] == [*range(150)]


def test_a_killed_crawl_goes_on(web):
    api = Api(web, 30)
    words = ("crawl", api.url, "--each", TEAS["each"], "--select", "n=json:n", "--next", TEAS["next"])
    with start(*words, "--delay", "100ms") as process:
        wait_until(lambda: len(web.paths) >= 3)
        process.kill()
    command(*words, "--delay", "0")
    assert stored() == [*range(30)]


def test_a_refresh_walks_the_pager_again(web, state):
    api = Api(web, 4)
    list(skitter.crawl(api.url, state=state, **TEAS))

    api.size = 6
    assert refresh(state)[0] == ["changed", "new", "new"]
    assert web.seen("/api/teas")[-1].status == 304
    assert stored(state) == [*range(6)]

    api.epoch, api.size = 1, 5
    web.log.clear()
    assert refresh(state)[0] == ["changed", *["gone"] * 5, *["new"] * 4]
    assert [seen.status for seen in web.log if "teas" in seen.path] == [200] * 5
    assert stored(state) == [*range(5)]

    api.epoch, api.broken = 2, 2
    changes, done = refresh(state)
    assert "gone" not in changes and "--next stopped" in done.stderr

    api.epoch, api.broken = 0, None
    refresh(state)
    assert stored(state) == [*range(5)]
    assert refresh(state)[0] == []
    with skitter.open(state) as crawl:
        status = crawl.status()
    assert (status.complete, status.pages, status.failed, [*status.reasons]) == (True, 5, 0, ["left_pager"])


def test_a_pager_that_fails_for_a_while_loses_no_page(web):
    api = Api(web, 4)
    list(skitter.crawl(api.url, state="s", bodies_at="packs", **TEAS))
    api.broken, api.size = 1, 5
    assert refresh("s")[0] == ["changed", "new"]
    assert stored("s") == [*range(5)]


def test_a_watch_keeps_up_with_new_cursors(web):
    api = Api(web, 3)
    list(skitter.crawl(api.url, state="s", **TEAS))
    api.epoch, api.size = 1, 4
    with start("refresh", "--state", "s", "--watch", "--max-revisit", "300ms") as process:
        try:
            wait_until(lambda: stored("s") == [0, 1, 2, 3])
            api.size = 2
            wait_until(lambda: stored("s") == [0, 1])
        finally:
            process.kill()
    assert 400 not in [seen.status for seen in web.log]


def listing(web, size, numbered=False):
    for n in range(1, size + 1):
        head = f'<link rel="next" href="/all/{n + 1}">' if n < size else '<link rel="next" href="/all/2">'
        numbers = [f"/all/{other}" for other in range(n + 1, min(n + 4, size))] * numbered
        web.page("/shop/" if n == 1 else f"/all/{n}", [f"/shop/tea{n}", *numbers], head=head)
        web.page(f"/shop/tea{n}", [f"/shop/review{n}"])


@pytest.mark.parametrize(
    ("options", "teas"),
    [({"follow": False}, 0), ({"depth": 1}, 8), ({"depth": 1, "scope": "host"}, 8), ({"include": "tea"}, 8)],
)
def test_a_pager_among_other_links(web, options, teas):
    listing(web, 8, numbered=True)
    list(skitter.crawl(web.url + "shop/", next="link[rel=next]", delay=0, state="s", **options))
    expected = ["/shop/", *(f"/all/{n}" for n in range(2, 9)), *(f"/shop/tea{n + 1}" for n in range(teas))]
    assert sorted(web.paths) == sorted(expected)
    web.log.clear()
    assert refresh("s")[0] == []
    assert sorted(web.paths) == sorted(expected)


def test_the_rules_that_still_hold(web, new_web):
    listing(web, 8)
    words = ("crawl", web.url + "shop/", "--no-follow", "--delay", "0", "--fresh", "--next")
    assert "--next a.nope matched nothing" in command(*words, "a.nope").stderr
    assert f"--next stopped: {web.url}all/4" in command(*words, "link", "--exclude", "all/4").stderr
    web.file("/robots.txt", "User-agent: *\nDisallow: /all/5", "text/plain")
    command(*words, "link")
    assert fates()[web.url + "all/5"]["reason"] == "robots"
    other = new_web()
    web.page("/shop/", head=f'<link rel="next" href="{other.url}">')
    command(*words, "link")
    assert fates()[other.url]["reason"] == "scope" and not other.log


def test_a_pager_goes_through_redirects_and_pages_that_are_not_recorded(web):
    web.page("/a/", head='<link rel="next" href="/b/2"><meta name="robots" content="noindex, nofollow">')
    web.replies("/b/2", redirect("/c/2"))
    web.page("/c/2", head='<link rel="next" href="/c/3">')
    web.page("/c/3")
    pages = skitter.crawl(web.url + "a/", next="link", keep="3$", delay=0, state="s")
    assert [page.url for page in pages] == [web.url + "c/3"]
    assert refresh("s")[0] == [] and web.hits["/c/3"] == 2


def test_a_page_that_leaves_its_pager_but_is_linked_is_not_gone(web):
    web.page("/", head='<link rel="next" href="/2">', links=["/2"])
    web.page("/2")
    list(skitter.crawl(web.url, next="link", delay=0, state="s"))
    web.page("/", links=["/2"])
    assert refresh("s")[0] == [] and web.hits["/2"] == 2


@pytest.mark.parametrize("teas", [[], [{"n": 1}]])
def test_a_pager_that_never_ends_is_cut(web, teas):
    web.file("/", json.dumps({"teas": [{"n": 1}], "cursor": "x"}), "application/json")
    web.fallback = lambda seen: Reply(200, JSON, json.dumps({"teas": teas, "cursor": f"x{len(web.log)}"}))
    list(skitter.crawl(web.url, state="s", follow=False, **TEAS))
    assert len(web.paths) == 102
    assert [row["reason"] for row in fates("s").values() if row["reason"]] == ["trap"]


def test_next_can_be_added_to_a_stored_crawl(web):
    api = Api(web, 3)
    list(skitter.crawl(api.url, state="s", **TEAS | {"next": "json:wrong"}))
    list(skitter.crawl(api.url, state="s", **TEAS))
    assert stored("s") == [0, 1, 2] and web.hits["/api/teas"] == 1
    assert refresh("s")[0] == []


def test_a_bad_pager_is_refused_before_any_request(web):
    web.replies("/", Reply(body=html()))
    assert "in --next" in command("crawl", web.url, "--next", "json:a[", code=2).stderr
    assert not web.log

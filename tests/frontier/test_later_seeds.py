"""A seed overrides any earlier skip that a seed would not get."""

from contextlib import closing

import pytest

import skitter
from skitter._store.connect import connect
from skitter._store.database import Access
from skitter._store.ledger import Counts, read_counts
from support.command import fates, wait_until
from support.web import Reply, redirect


@pytest.fixture
def inner(new_web):
    return new_web("127.0.0.2")


def crawl(seeds, state, command=skitter.crawl, **options):
    """Each URL's reason, or else its outcome. The running counts must agree with the rows."""
    command(seeds, state=state, delay=0, processes=1, **options).run()
    with closing(connect(state, "default", Access.READ)) as db:
        stored, recounted = read_counts(db), Counts()
        for purpose, outcome, reason, due in db.query("SELECT purpose, outcome, reason, due FROM urls"):
            recounted.move(purpose, outcome, reason, 1)
            recounted["pending"] += due is not None
    kept = {name for name in stored if "/" in name or name.startswith(("guess", "pending", "recheck"))}
    assert Counts({name: stored[name] for name in kept}) == recounted
    return {url: row["reason"] or row["outcome"] for url, row in fates(state).items()}


def assert_settled(seeds, state, *webs, **options):
    """The same command once more asks for nothing."""
    before = [len(web.log) for web in webs]
    crawl(seeds, state, **options)
    assert [len(web.log) for web in webs] == before


def test_a_private_url_is_fetched_as_a_seed_and_so_is_the_rest_of_its_machine(web, inner, new_web, state):
    other_port, stranger = new_web("127.0.0.2"), new_web("127.0.0.3")
    web.page("/", [inner.url, inner.url + "a", inner.url + "a.zip", other_port.url, stranger.url])
    for server, path in ((inner, "/"), (inner, "/a"), (other_port, "/")):
        server.page(path)
    assert list(crawl(web.url, state, scope="any").values()).count("private_address") == 5
    assert crawl(inner.url, state, exclude="zip") == {
        **dict.fromkeys([web.url, inner.url, inner.url + "a", other_port.url], "fetched"),
        inner.url + "a.zip": "excluded",
        stranger.url: "private_address",
    }
    assert (fates(state)[inner.url]["depth"], inner.hits, stranger.log) == (0, {"/": 1, "/a": 1}, [])
    assert_settled(inner.url, state, web, inner, other_port)


def test_a_seed_s_redirect_lifts_nothing_until_its_target_is_named(web, inner, state):
    web.replies("/", redirect(inner.url + "landing"))
    web.replies("/again", redirect(inner.url + "landing"))
    web.page("/page")
    inner.page("/landing")
    inner.page("/other/")
    for seed in ("", "again"):
        assert crawl([web.url + "page", web.url + seed], state)[inner.url + "landing"] == "private_address"
    assert inner.log == []
    assert crawl(inner.url + "other/", state)[inner.url + "landing"] == "fetched"


def test_a_seed_that_comes_later_in_the_same_run(web, inner, state):
    web.page("/", [inner.url, inner.url + "a"])
    inner.page("/")
    inner.page("/a")

    def seeds():
        yield web.url
        wait_until(lambda: fates(state).get(inner.url, {}).get("reason"))
        yield inner.url

    assert set(crawl(seeds(), state, scope="any").values()) == {"fetched"}
    assert inner.hits == {"/": 1, "/a": 1}
    assert_settled([web.url, inner.url], state, web, inner)


def test_a_seed_that_comes_while_a_host_of_its_machine_is_being_refused(web, inner, new_web, state):
    other_port = new_web("127.0.0.2")
    paths = [f"/{number}" for number in range(150)]
    web.page("/", [inner.origin + path for path in paths])
    inner.fallback = lambda seen: Reply(200, body="Tea") if seen.path in paths else Reply(404)
    other_port.page("/")

    def seeds():
        yield web.url
        with skitter.open(state) as stored:
            wait_until(lambda: stored.status().skipped)
        yield other_port.url

    # Depth-first leases one URL at a time, so the refusals take many commits.
    assert set(crawl(seeds(), state, scope="any", order="dfs").values()) == {"fetched"}
    assert inner.hits == dict.fromkeys(paths, 1)


def test_a_sitemap_on_a_private_host_is_read_once_the_host_is_named(web, inner, state):
    web.page("/")
    web.page("/listed")
    web.file("/robots.txt", f"Sitemap: {inner.url}map.txt", "text/plain")
    inner.page("/")
    inner.file("/map.txt", f"{web.url}listed\n", "text/plain")
    assert crawl(web.url, state)[inner.url + "map.txt"] == "private_address"
    assert crawl(inner.url, state)[web.url + "listed"] == "fetched"


def test_a_link_check_tests_the_private_targets_once_their_host_is_named(web, inner, state):
    web.page("/", [inner.url + "docs/", inner.url + "lost"])
    inner.page("/docs/")
    assert crawl(web.url, state, skitter.check)[inner.url + "lost"] == "private_address"
    found = crawl([web.url, inner.url + "docs/"], state, skitter.check)
    assert (found[inner.url + "docs/"], found[inner.url + "lost"]) == ("fetched", "http_status")


@pytest.mark.parametrize("robots", ["", "Sitemap: /sitemap.xml"])
def test_what_proved_to_be_no_sitemap_is_a_page_as_a_seed(web, state, robots):
    web.file("/robots.txt", robots, "text/plain")
    web.page("/")
    web.page("/sitemap.xml")
    seed = web.url + "sitemap.xml"
    assert crawl(web.url, state).get(seed) != "fetched"
    assert crawl(seed, state)[seed] == "fetched"
    assert_settled(seed, state, web)


def test_a_known_redirect_given_as_a_seed_brings_its_target_into_scope(web, new_web, state):
    elsewhere = new_web()
    web.page("/", ["/out"])
    web.replies("/out", redirect("/further"))
    web.replies("/further", redirect(elsewhere.url))
    urls = elsewhere.tree(3)
    assert crawl(web.url, state)[elsewhere.url] == "scope"
    found = crawl(web.url + "out", state)
    assert {found[url] for url in urls} == {"fetched"}
    assert set(web.hits.values()) == {1}
    assert_settled(web.url + "out", state, web, elsewhere)


def test_a_skip_that_a_seed_gets_too_stays_and_costs_no_request(web, state):
    reasons = {"shut": "robots", "a.png": "media", "a.bin": "unsupported", "hidden": "noindex"}
    web.file("/robots.txt", "User-agent: *\nDisallow: /shut", "text/plain")
    web.page("/", reasons)
    web.file("/a.png", b"\x89PNG\r\n\x1a\n", "image/png")
    web.file("/a.bin", b"\0\1\2", "application/x-unknown")
    web.page("/hidden", headers={"X-Robots-Tag": "noindex"})
    found = crawl(web.url, state)
    assert {path: found[web.url + path] for path in reasons} == reasons
    assert_settled([web.url + path for path in reasons], state, web)

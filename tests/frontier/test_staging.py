"""A large crawl stages its links. The sizes are scaled down here, so that a small one does."""

import random
from collections import Counter
from contextlib import closing

import pytest

import skitter
from skitter._policy import merging
from skitter._store.connect import connect
from skitter._store.database import Access
from support.command import fates
from support.command import skitter as command
from support.web import Reply, html, redirect

HOSTS, PAGES = 6, 40
OPTIONS = {"resolve": "*:*:127.0.0.1", "delay": 0, "sitemaps": False, "fields": "url", "concurrency": 8}


@pytest.fixture
def scaled_down(monkeypatch):
    for name, value in {"SMALL_CRAWL": 5, "SHORT_QUEUE": 3, "SLICE": 4, "RUN": 30, "_SHARE": 1}.items():
        monkeypatch.setattr(merging, name, value)
    # A process for the store would have the true sizes.
    monkeypatch.setattr("skitter._engine.store_thread._FAST_BATCH", 10**6)


@pytest.fixture
def seeds(web):
    """Every page links others at random, in several spellings, and some that are refused or lead on."""

    def serve(seen):
        name = seen.path[1:].partition("?")[0]
        if name.startswith("old"):
            return redirect("/" + name[3:])
        if not name.isdecimal():
            return Reply(404)
        chance = random.Random(seen.host.partition(":")[0] + name)
        links = [f"/{(int(name) + 1) % PAGES}", f"/old{name}", "/logout", f"http://out{name}.invalid/"]
        for _ in range(4):
            query = chance.choice(["", "?utm_source=x"])
            links.append(
                f"http://site{chance.randrange(HOSTS)}.test:{web.port}/{chance.randrange(PAGES)}{query}"
            )
        return Reply(body=html(f"{seen.host} {name}", links))

    web.fallback = serve
    return [f"http://site{host}.test:{web.port}/0" for host in range(HOSTS)]


def fate_counts(state):
    rows = fates(state).values()
    return Counter((row["url"].partition("?")[0], row["outcome"], row["reason"]) for row in rows)


def test_every_url_has_the_fate_that_it_has_without_staging(seeds, state, web, request, monkeypatch):
    skitter.crawl(seeds, state="plain.skitter", **OPTIONS).run()
    web.log.clear()
    request.getfixturevalue("scaled_down")
    summary = skitter.crawl(seeds, state=state, **OPTIONS).run()
    assert (summary.complete, summary.pages, summary.queued, summary.staged) == (True, HOSTS * PAGES, 0, 0)
    assert fate_counts(state) == fate_counts("plain.skitter")
    assert set(Counter((seen.host, seen.path) for seen in web.log).values()) == {1}


def test_a_short_run_leaves_links_staged_and_they_are_told_of(seeds, state, web, scaled_down, monkeypatch):
    skitter.crawl(seeds, state=state, max_pages=30, **OPTIONS).run()
    monkeypatch.setattr("skitter._frontier.merge._SPARE_SHARE", 1e-9)
    summary = skitter.crawl(state=state, max_pages=45).run()
    assert 0 < summary.staged < summary.queued and not summary.complete
    assert f"staged      {summary.staged}" in command("status", "--state", state).stdout
    with skitter.open(state) as stored, closing(connect(state, "default", Access.READ)) as db:
        merged = {url for (url,) in db.query("SELECT url FROM urls")}
        listed, hosts = [*stored.urls()], {row["host"]: row for row in stored.hosts()}
        staged = [row for row in listed if row["url"] not in merged]
        assert {row["reason"] for row in staged} >= {None, "scope"}
        for row in staged[:12]:
            told = stored.explain(row["url"])
            assert (told.outcome, told.reason, told.parent) == (row["outcome"], row["reason"], row["parent"])
    skitter.copy(state, "copy.skitter")

    for place in (state, "copy.skitter"):
        # With no page to fetch, the same command merges them.
        assert skitter.crawl(state=place).run().staged == 0
        with skitter.open(place) as stored:
            assert {row["host"]: row for row in stored.hosts()} == hosts
            after = [*stored.urls()]
        assert sorted((r["url"].partition("?")[0], r["outcome"]) for r in after) == sorted(
            (r["url"].partition("?")[0], r["outcome"]) for r in listed
        )


def test_staged_links_meet_the_settings_of_the_run_that_merges_them(seeds, web, scaled_down, monkeypatch):
    skitter.crawl(seeds, state="s", max_pages=30, **OPTIONS).run()
    monkeypatch.setattr("skitter._frontier.merge._SPARE_SHARE", 1e-9)
    assert skitter.crawl(state="s", max_pages=45).run().staged
    web.log.clear()
    assert skitter.crawl(state="s", max_pages=None, exclude="old").run().complete
    assert web.log and not [seen for seen in web.log if "old" in seen.path]


def test_seeds_that_come_in_many_batches_have_a_host_read_again_once(web, monkeypatch):
    web.page("/docs/", [f"/{folder}/page" for folder in range(30)])
    web.fallback = lambda seen: Reply(body=html(seen.path))
    skitter.crawl(web.url + "docs/", state="s", **OPTIONS).run()
    statements, connect_to = [], skitter._store.sqlite.SQLite._connect

    def traced(*arguments):
        connection = connect_to(*arguments)
        connection.set_trace_callback(statements.append)
        return connection

    monkeypatch.setattr("skitter._store.sqlite.SQLite._connect", traced)
    monkeypatch.setattr("skitter._job.seeds.BATCH", 4)
    summary = skitter.crawl([f"{web.url}{folder}/" for folder in range(30)], state="s").run()
    assert (summary.pages, summary.skipped) == (61, 0)
    assert sum("reason = 'scope'" in sql for sql in statements) == 1
    statements.clear()
    skitter.crawl(state="s", scope="host", ignore_robots=True, media=True, max_pages=100).run()
    assert sum("FROM urls u JOIN hosts" in sql or "DISTINCT host" in sql for sql in statements) == 1


def test_a_nofollow_link_that_is_staged_is_followed_once_that_is_asked_for(web, scaled_down, monkeypatch):
    web.fallback = lambda seen: Reply(
        body=f'<title>{seen.path}</title><a rel="nofollow" href="/to{seen.path[-2:]}">x</a>'
    )
    monkeypatch.setattr("skitter._frontier.merge._SPARE_SHARE", 1e-9)
    seeds = [f"{web.url}{number}" for number in range(10, 70)]
    skitter.crawl(seeds, state="a.skitter", max_pages=2, **OPTIONS).run()
    assert skitter.crawl(state="a.skitter", max_pages=12).run().staged
    summary = skitter.crawl(state="a.skitter", max_pages=200, ignore_nofollow=True).run()
    assert (summary.pages, summary.reasons) == (120, {})

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import skitter as library
from skitter._analysis.selection import moment_of
from support.command import rows, skitter

NOTICE = "Every page of this site carries this same long notice about its licence."


def crawl(seeds, state="crawl.skitter", **options):
    return library.crawl(seeds, state=state, delay=0, processes=1, **options).run()


@pytest.fixture
def site(web):
    paths = ["/", "/a", "/b", "/c"]
    for path in paths:
        web.page(path, paths, text=f"Only on {path}, and nowhere else.</p><p>{NOTICE}")
    return web


def test_the_template_is_stripped_for_each_site_in_any_order(site, new_web, state):
    other = new_web()
    other.page("/", text=f"A quotation follows.</p><p>{NOTICE}")
    crawl([site.url, other.url], state)
    crawl([other.url, site.url + "c"], "other.skitter", order="dfs")
    words = ("export", "pages", "--strip-template", "--fields", "url,markdown,text", "--state")
    first, second = ({row["url"]: row for row in rows(skitter(*words, s))} for s in (state, "other.skitter"))
    assert first == second
    for field in ("markdown", "text"):
        assert [url for url, row in first.items() if NOTICE in row[field]] == [other.url]
        assert "Only on /a" in first[site.url + "a"][field]


def test_whole_page_extracts_again_and_finds_its_own_duplicates(web):
    web.page("/", ["/a"], title="Same")
    web.page("/a", ["/"], title="Same")
    crawl(web.url)
    with library.open() as stored:
        assert [("to /" in page.markdown, page.duplicate_of) for page in stored.pages()] == [
            (False, None),
            (False, web.url),
        ]
        assert [("to /" in page.markdown, page.duplicate_of) for page in stored.pages(whole_page=True)] == [
            (True, None)
        ] * 2


def test_new_selectors_run_with_no_request_and_name_what_never_matched(site, state):
    crawl(site.url, state)
    site.log.clear()
    selectors = ("--each", "main", "--select", "name=h1::text", "--select", "price=.price::text")
    done = skitter("export", "items", *selectors, "--state", state)
    assert {"url": site.url, "name": "Page /", "price": None} in rows(done)
    assert "price=.price::text matched nothing" in done.stderr
    with library.open(state) as stored:
        assert len(list(stored.items(select={"name": "h1::text"}))) == 4
        assert list(stored.items()) == site.log == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("page", "did you mean pages?"),
        ("urls --unique", "--unique does not apply to urls"),
        ("pages --select a=b", "--select does not apply to pages"),
        ("pages --fragments", "--fragments does not apply to pages"),
        ("changes --since yesterday", "is not a time"),
        ("changes --since 2030", "is not a time"),
        ("items --select a=[[", "[["),
        ("pages -o second.unknown", "cannot tell the format"),
        ("pages -o kept.jsonl", "named twice"),
        ("pages --fields url,html", "html cannot be worked out"),
        ("pages --fields metadata", "metadata cannot be worked out"),
        ("pages --whole-page", "--whole-page needs the bodies"),
        ("pages -o second.warc.gz", "WARC needs the bodies"),
        ("items --select a=b", "--select needs the bodies"),
        ("broken --fragments", "--fragments needs the bodies"),
    ],
)
def test_a_refusal_comes_before_any_output_is_touched(site, words, message):
    crawl(site.url, bodies=False)
    Path("kept.jsonl").write_text("as it was")
    assert message in skitter("export", "-o", "kept.jsonl", *words.split(), code=2).stderr
    assert Path("kept.jsonl").read_text() == "as it was"
    assert not any(name.startswith("second") for name in os.listdir())


def test_content_that_was_neither_computed_nor_kept_is_refused(site):
    crawl(site.url, bodies=False, fields="url,title")
    assert "markdown cannot be worked out" in skitter("export", "pages", code=2).stderr
    assert len(rows(skitter("export", "pages", "--fields", "title,in_degree"))) == 4


def test_a_config_file_may_hold_settings_for_other_kinds(site):
    crawl(site.url)
    Path("crawl.toml").write_text('whole_page = true\nselect = ["name=h1::text"]')
    assert len(rows(skitter("export", "urls", "--config", "crawl.toml"))) == 4


@pytest.mark.parametrize(("kind", "options"), [("pages", {}), ("items", {"select": {"name": "h1::text"}})])
def test_record_ids_are_those_that_the_crawl_gave(site, redis_server, kind, options):
    import redis

    live, again = (f"{kind}-{name}-{site.port}" for name in ("live", "again"))
    crawl(site.url, output=f"{redis_server.url}?stream={live}", **options)
    skitter("export", kind, "-o", f"{redis_server.url}?stream={again}")
    with redis.Redis.from_url(redis_server.url) as client:
        first, second = ([entry for _, entry in client.xrange(name)] for name in (live, again))
    assert first == second
    assert len(first) == 4


@pytest.mark.parametrize(
    "value",
    [
        "1970-01-02",
        "1970-01-02t01:00:00+01:00",
        "1970-01-02T00:00:00Z",
        "2d",
        "48h ago",
        timedelta(2),
        datetime(1970, 1, 2, tzinfo=UTC),
    ],
)
def test_ways_to_name_a_time(value):
    assert moment_of(value, now=3 * 86400) == 86400

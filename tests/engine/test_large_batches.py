"""Results beyond a commit's limit in bytes wait for the next one."""

import pytest

import skitter
from support.web import Reply, html


@pytest.mark.parametrize("max_pages", [25, None])
def test_no_page_is_lost_when_each_fills_a_commit(web, monkeypatch, max_pages):
    monkeypatch.setattr("skitter._engine.commits._MOST_BYTES", 1)
    links = [f"/{number}" for number in range(40)]
    web.fallback = lambda seen: Reply(body=html(seen.path, links))
    options = {"delay": 0, "host_concurrency": 16, "sitemaps": False, "fields": "url"}
    pages = [page.url for page in skitter.crawl(web.url + "0", max_pages=max_pages, **options)]
    assert len(pages) == len(set(pages)) == (max_pages or 40)

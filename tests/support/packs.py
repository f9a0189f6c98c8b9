"""A site whose pages a test can change, and ways to look at a crawl's packs."""

import random
from contextlib import closing
from pathlib import Path

import skitter
from skitter._store.connect import connect
from skitter._store.database import Access
from support.web import Reply, html

QUICK = {"delay": 0, "processes": 1, "sitemaps": False, "host_concurrency": 8}
FIELDS = ("url", "title", "markdown", "html", "headers", "links")


class Site:
    """`/` links to `/1`, `/2`... Each page has about 1 KB that does not compress."""

    def __init__(self, web, pages, etags=False):
        self.editions = dict.fromkeys(["/", *(f"/{number}" for number in range(1, pages))], 0)
        self.urls = sorted(web.origin + path for path in self.editions)
        self.etags = etags
        web.fallback = self._answer

    def body(self, path):
        edition = self.editions[path]
        words = random.Random(f"{path} {edition}").randbytes(600).hex(" ", 4)
        links = self.editions if path == "/" else ["/", "/1"]
        return html(f"Page {path}", links, f"Edition {edition}.</p><p>{words}")

    def change(self, paths=None):
        for path in paths or self.editions:
            self.editions[path] += 1

    def _answer(self, seen):
        if seen.path not in self.editions:
            return Reply(404)
        tag = f'"{self.editions[seen.path]}"' if self.etags else None
        if tag and seen.headers["If-None-Match"] == tag:
            return Reply(304)
        return Reply(200, {"ETag": tag, "X-Path": seen.path}, self.body(seen.path))

    def assert_stored_in(self, state, **options):
        with skitter.open(state, **options) as stored:
            pages = list(stored.pages())
        assert sorted(page.url for page in pages) == self.urls
        for page in pages:
            path = page.headers["x-path"]
            assert page.url.endswith(path) and page.html == self.body(path)
            assert f"Edition {self.editions[path]}." in page.markdown


def packs(folder="bodies"):
    return {path: path.stat().st_size for path in sorted(Path(folder).rglob("*.pack"))}


def query(state, sql):
    with closing(connect(str(state), "default", Access.READ)) as db:
        return db.query(sql)


def bytes_in_rows(state):
    """Of bodies, content and links."""
    pages = "SELECT coalesce(sum(coalesce(length(body), 0) + coalesce(length(content), 0)), 0) FROM pages"
    return query(state, pages)[0][0] + query(state, "SELECT coalesce(sum(length(links)), 0) FROM links")[0][0]

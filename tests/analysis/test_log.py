"""Outputs that need only plain columns are read in bulk, and must get what pages would give."""

import io

from PIL import Image

import skitter
from skitter._store import reader
from support.command import rows
from support.web import html

FIELDS = ("title", "url", "status", "content_type", "depth", "charset", "duplicate_of")


def test_plain_columns_equal_the_pages(web, state, monkeypatch):
    monkeypatch.setattr(reader, "STEP", 2)
    picture = io.BytesIO()
    Image.new("RGB", (4, 4)).save(picture, "PNG")
    web.page("/", ["/odd", "/copy", "/untitled", "/tea.png"])
    for path in ("/odd", "/copy"):
        web.file(path, html('["\\ \x01\x7f\u2028 茶 🍵"]').encode(), "text/html")
    web.file("/untitled", "<html><p>No title</p></html>", "text/html")
    web.file("/tea.png", picture.getvalue(), "image/png")
    skitter.crawl(web.url, delay=0, media=True, fields=FIELDS, state=state, output="pages.jsonl").run()
    with skitter.open(state) as stored:
        expected = [page.to_dict(*FIELDS) for page in stored.pages()]
    assert rows("pages.jsonl") == expected
    titles = {row["url"].removeprefix(web.origin): row["title"] for row in expected}
    assert (titles["/tea.png"], titles["/untitled"]) == ("to /tea.png", None)
    assert len(titles) == 5 and sum(bool(row["duplicate_of"]) for row in expected) == 1

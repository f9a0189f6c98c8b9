import csv
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import skitter
from support.command import fates, rows
from support.command import skitter as command
from support.web import Reply

TEA = {
    "id": 2**70 + 1,
    "long": 2**62 + 1,
    "price": -4.5,
    "sold": False,
    "size": {"g": [50, None]},
    "name": "=Thé",
}
SELECT = [word for name in TEA for word in ("--select", f"{name}=json:{name}")]


def next_js(teas, links=""):
    data = json.dumps({"props": {"pageProps": {"teas": teas}}, "page": "/", "buildId": "b1"})
    return (
        f'<!DOCTYPE html><html><head><title>Teas</title></head><body><div id="__next"></div>{links}'
        f'<script id="__NEXT_DATA__" type="application/json">{data}</script>'
        '<script src="/_next/main.js"></script></body></html>'
    )


def test_values_keep_their_types_in_every_output(web):
    web.file("/", b"\xef\xbb\xbf" + json.dumps({"teas": [TEA]}).encode(), "application/hal+json")
    each = ("--each", "json:teas[]", *SELECT)
    command("crawl", web.url, *each, "-o", "t.jsonl", "-o", "t.csv", "-o", "t.sqlite")
    expected = json.dumps([{"url": web.url, **TEA}])
    assert json.dumps(rows("t.jsonl")) == expected
    with open("t.csv", newline="", encoding="utf-8") as file:
        assert [*csv.reader(file)][1][1:] == [
            str(2**70 + 1),
            str(2**62 + 1),
            "-4.5",
            "false",
            '{"g":[50,null]}',
            "'=Thé",
        ]
    with closing(sqlite3.connect("t.sqlite")) as db:
        found = db.execute("SELECT id, long, price, sold, size ->> '$.g[0]' FROM items").fetchall()
    assert found == [(str(2**70 + 1), 2**62 + 1, -4.5, 0, 50)]
    assert json.dumps(rows(command("get", web.url, *each))) == expected
    web.log.clear()
    assert json.dumps(rows(command("export", "items", *each))) == expected
    with skitter.open() as stored:
        assert [item["n"] for item in stored.items(select={"n": "json:length(teas)"})] == [1]
        [page] = stored.pages()
    assert page.jmespath("teas[]") == [TEA] and page.jmespath("teas[0].sold").get() is False
    assert page.jmespath("nope").get(7) == 7
    with pytest.raises(skitter.UsageError, match="bad JSON path"):
        page.jmespath("teas[")
    assert not web.log


def test_a_type_error_is_named_and_the_crawl_goes_on(web):
    web.replies("/", Reply(body=next_js([{"n": 1, "p": ["x"]}], '<a href="/2">2</a><a href="/3">3</a>')))
    web.replies("/2", Reply(body=next_js([{"n": 2, "p": [1, 2]}])))
    web.file("/3", '{"props": {"pageProps": {"teas": [{"n": 3}]}}}\n{"other": 1}\n', "application/jsonl")
    select = ("--select", "n=json:n", "--select", "p=json:sum(p)", "--select", "x=json:nope")
    done = command("crawl", web.url, "--delay", "0", "--each", "json:props.pageProps.teas", *select)
    assert sorted((row["n"], row["p"]) for row in rows(done)) == [(1, None), (2, 3), (3, None)]
    assert f"on {web.url}, p failed: sum() takes array-number" in done.stderr
    assert "--select x=json:nope matched nothing" in done.stderr


def test_require(web):
    web.page("/", ["/in", "/out", "/api"])
    for path, in_stock in (("/in", "true"), ("/out", "false")):
        web.page(path, head=f'<script>window.tea = {{"in_stock": {in_stock}}}</script>')
    web.file("/api", '{"in_stock": 0}', "application/json")
    pages = skitter.crawl(web.url, require="json:in_stock", delay=0, state="s")
    assert sorted(page.url for page in pages) == [web.url + "api", web.url + "in"]
    assert fates("s")[web.url + "out"]["reason"] == "filtered"


def test_a_page_that_has_its_json_needs_no_browser(web):
    # This browser would fail the crawl, if it were started.
    Path("browser").write_text("#!/bin/sh\nexit 1\n")
    Path("browser").chmod(0o755)
    web.replies("/", Reply(body=next_js([{"n": 1}])))
    select = {"n": "json:n", "sale": "json:sale", "title": "title"}
    options = {
        "each": "json:props.pageProps.teas",
        "select": select,
        "render": "auto",
        "browser": "./browser",
    }
    assert list(skitter.crawl(web.url, **options)) == [
        {"url": web.url, "n": 1, "sale": None, "title": "Teas"}
    ]
    assert web.paths == ["/"]

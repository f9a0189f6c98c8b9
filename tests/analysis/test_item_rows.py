from pathlib import Path

import pytest

import skitter as library
from support.command import rows, skitter
from support.crawls import QUICK, STATE
from support.web import Reply

PAGE = """<title>Tea</title><h1>Green</h1><p class=price>3<sup>50</sup></p><ul><li>lo<b>ose</b></li><li>bags</li></ul>
<table><tr><td>a</td><td>b</td></tr><tr><td>c<br>d</td></tr></table>
<div><p>one <i>two</i></p>three<script>x</script></div>"""
SELECT = ("--select", "price=.price")


@pytest.fixture
def shop(web):
    web.replies("/", Reply(body=PAGE))
    return web.url


@pytest.mark.parametrize("more", [(), ("--no-bodies",)])
def test_page_fields_come_beside_selected_ones(shop, more):
    fields = ("--fields", "url,title,price,status,markdown")
    skitter("crawl", shop, *SELECT, *fields, *more, "-o", "items.jsonl", "-o", "items.csv")
    (row,) = rows("items.jsonl")
    assert list(row.values())[:4] == [shop, "Tea", "350", 200]
    assert "# Green" in row["markdown"]
    assert f"{shop},Tea,350,200," in Path("items.csv").read_text()
    assert rows(skitter("export", "items", *fields)) == [row]


@pytest.mark.parametrize(("field", "value"), [("depth", 0), ("in_degree", 0)])
def test_python_gets_them_and_a_selected_name_wins(shop, field, value):
    options = {"select": {"title": "h1", "language": ".none"}, "fields": ["title", "language", field]}
    expected = [{"title": "Green", "language": None, field: value}]
    assert list(library.crawl(shop, **QUICK | options)) == expected
    with library.open(STATE) as stored:
        assert list(stored.items(fields=options["fields"])) == expected
        assert list(stored.items(select={"h": "h1"}, fields="h,title")) == [{"h": "Green", "title": "Tea"}]


def test_a_name_that_is_neither_is_refused(shop, web):
    assert "did you mean price?" in skitter("crawl", shop, *SELECT, "--fields", "prise", code=2).stderr
    assert web.paths == []
    skitter("crawl", shop, *SELECT)
    assert "did you mean title?" in skitter("export", "items", "--fields", "titel", code=2).stderr


def test_a_parse_function_s_items_are_not_filled_in(shop):
    items = library.crawl(shop, parse=lambda page: {"a": 1}, fields="a,b,title", **QUICK)
    assert list(items) == [{"a": 1, "b": None, "title": None}]


def test_blocks_stay_apart_and_words_whole(shop):
    select = {"list": "ul", "own": "ul::text", "table": "//table", "div": "div"}
    (item,) = library.crawl(shop, select=select, fields=list(select), **QUICK)
    assert item == {
        "list": "loose\nbags",
        "own": "loose\nbags",
        "table": "a b\nc\nd",
        "div": "one two\nthree",
    }

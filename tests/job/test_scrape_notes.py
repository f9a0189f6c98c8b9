"""The summary names a selector that matched nothing, or far less than in the last pass."""

import json
import sqlite3
import threading
from contextlib import closing

import pytest

import skitter as library
from support.command import rows, skitter, wait_until
from support.crawls import QUICK, STATE
from support.shop import SELECTORS, Shop
from support.web import Reply

EACH = "--each .product matched"
PRICE = "--select price=.price::attr(data-amount) matched"


def crawl(shop, **settings):
    return library.crawl(shop.url, **QUICK | SELECTORS | {"retries": 0} | settings).run().notes


def refresh(**settings):
    return library.refresh(**QUICK | settings).run().notes


@pytest.fixture
def shop(web):
    return Shop(web, {f"/p{page}": {f"s{page}-{n}": n for n in range(5)} for page in range(4)})


def test_a_redesign_is_told_beside_the_gone_rows_and_again_in_the_next_pass(shop, state):
    assert crawl(shop, state=state, item_key="sku") == ()
    shop.classes["product"] = "card"
    done = skitter("refresh", "--state", state, "--log-format", "json")
    assert [row["change"] for row in rows(done)] == ["gone"] * 20
    entries = [json.loads(line) for line in done.stderr.splitlines()]
    [warning] = [entry["message"] for entry in entries if entry["level"] == "warning"]
    assert warning.startswith(f"{EACH} nothing in this pass: down from 20 to 0")
    assert [entry["summary"]["notes"] for entry in entries if "summary" in entry] == [[warning]]
    assert refresh(state=state) == crawl(shop, state=state) == (f"{EACH} nothing on any page",)
    shop.classes["product"] = "product"
    assert refresh(state=state) == ()


def test_one_broken_field_is_named_alone(shop):
    assert crawl(shop, max_pages=3) == crawl(shop, max_pages=None) == ()
    shop.classes["price"] = "cost"
    [note] = refresh()
    assert note.startswith(f"{PRICE} nothing in this pass: down from 20 to 0")
    assert refresh() == (f"{PRICE} nothing on any page",)


def test_far_fewer_items_are_told_with_both_counts(shop):
    crawl(shop)
    shop.pages = {path: dict([*page.items()][:1]) for path, page in shop.pages.items()}
    [note] = refresh()
    assert note.startswith(f"{EACH} 4 items in this pass: down from 20 to 4")
    assert refresh() == ()


@pytest.mark.parametrize("etags", [True, False])
def test_unchanged_and_unread_pages_raise_no_alarm(web, shop, etags):
    shop = Shop(web, shop.pages, etags)
    crawl(shop)
    shop.pages["/p0"] = {}
    assert refresh() == ()
    shop.faults = {"/p1": Reply(500), "/p2": Reply(500)}
    assert refresh() == refresh(due=True) == ()


def test_due_judges_by_the_pages_that_it_read(shop):
    crawl(shop)
    shop.classes["price"] = "cost"
    with closing(sqlite3.connect(STATE)) as db, db:
        db.execute("UPDATE urls SET visited_at = 0 WHERE url LIKE '%/p1'")
    [note] = refresh(due=True)
    assert note.startswith(f"{PRICE} nothing in this pass: down from 5 to 0")


def cards(page):
    return [{"sku": card.attrib["data-sku"]} for card in page.css(".product")]


def test_a_parse_function_that_stops_giving_items_is_named(shop):
    library.crawl(shop.url, **QUICK, parse=cards).run()
    shop.classes["product"] = "card"
    [note] = refresh(parse=cards)
    assert note.startswith("--parse gave nothing in this pass: down from 20 to 0")


def test_watch_warns_while_it_runs(shop, caplog):
    crawl(shop)
    watch = library.refresh(**QUICK, watch=True, min_revisit=0.1, max_revisit=0.2)
    thread = threading.Thread(target=watch.run)
    thread.start()
    try:
        wait_until(lambda: len(shop.web.seen("/p3")) > 3)
        assert "matched" not in caplog.text
        shop.classes["price"] = "cost"
        wait_until(lambda: PRICE in caplog.text)
    finally:
        watch.stop()
        thread.join()
    assert [note.startswith(PRICE) for note in watch.summary.notes] == [True]

"""`--item-key` and the warnings, together with JSON selectors and `--next`."""

import json
import threading
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from job.test_item_key import SYNCED, make_due, prices, stored_prices, table

import skitter as library
from support.command import rows, skitter, start, wait_until
from support.crawls import QUICK
from support.shop import SELECTORS, Shop, expected, told
from support.web import Reply

TEAS = {
    "each": "json:teas[]",
    "select": {"sku": "json:sku", "price": "json:price"},
    "next": "json:next",
    "item_key": "sku",
    "retries": 0,
}


class Api:
    """Two teas a page, and perhaps some on /offers. A cursor is good only while `epoch` stays the same."""

    def __init__(self, web, size=8):
        self.web, self.url, self.offers = web, web.origin + "/teas", {}
        self.teas = {f"t{n}": 5 for n in range(size)}
        self.epoch, self.broken, self.link, self.is_restless = 0, None, "next", False
        self.wait = 0
        web.fallback = self._answer

    def _answer(self, seen):
        url = urlsplit(seen.path)
        if url.path not in ("/teas", "/offers"):
            return Reply(404)
        self.epoch += self.is_restless and seen.path == "/teas"
        epoch, at = map(int, parse_qs(url.query).get("c", [f"{self.epoch}-0"])[0].split("-"))
        if epoch != self.epoch or at == self.broken:
            return Reply(400 if epoch != self.epoch else 500)
        teas = [
            {"sku": s, "price": p} for s, p in (self.teas if url.path == "/teas" else self.offers).items()
        ]
        link = f"?c={epoch}-{at + 2}" if at + 2 < len(teas) else None
        body = json.dumps({"teas": teas[at : at + 2], self.link: link})
        headers = {"Content-Type": "application/json", "ETag": f'"{hash(body)}"'}
        return Reply(
            304 if seen.headers["If-None-Match"] == headers["ETag"] else 200, headers, body, self.wait
        )


def crawl(seeds, **settings):
    return library.crawl(seeds, **QUICK | TEAS | settings).run()


def refresh(**settings):
    run = library.refresh(**QUICK | settings)
    return told(run), " ".join(run.summary.notes)


def test_a_price_that_changes_only_in_json_ld(web):
    def serve(price):
        product = {"@type": "Product", "sku": 7, "offers": {"price": price}}
        web.page("/", head=f'<script type="application/ld+json">{json.dumps({"@graph": [product]})}</script>')

    serve(5)
    fields = ["--select", "sku=json:sku", "--select", "price=json:offers.price"]
    skitter("crawl", web.url, "--delay", 0, "--each", "jsonld:Product", *fields, "--item-key", "sku")
    serve(6)
    assert told(rows(skitter("refresh"))) == [("changed", 7, 5, 6)]
    web.page("/")
    assert "--each jsonld:Product matched nothing in this pass" in skitter("refresh").stderr


def test_an_edit_wins_over_an_equally_full_copy(web, state):
    shop = Shop(web, {"/a": {"t": 1}, "/b": {"t": 1}})
    library.crawl(shop.url, **QUICK | SELECTORS | {"state": state}, item_key="sku", retries=0).run()
    shop.faults["/a"] = Reply(500)
    for before, after in [(1, 7), (7, 2), (2, 1), (1, 7)]:
        shop.pages["/b"]["t"] = after
        assert refresh(state=state)[0] == [("changed", "t", before, after)]
    shop.faults = {"/b": Reply(500)}
    assert refresh(state=state)[0] == []
    shop.pages["/a"]["t"] = 7
    assert refresh(state=state)[0] == [] and stored_prices(state) == {"t": 7}


@pytest.mark.parametrize("new_cursors", [False, True])
def test_a_pager_that_breaks_off_reports_edits_and_loses_no_item(web, state, new_cursors):
    api = Api(web)
    crawl(api.url, state=state, output=SYNCED)
    api.is_restless, api.broken = new_cursors, 4
    # This pushes t3 to the page that fails.
    api.teas = {"first": 1} | api.teas
    assert refresh(state=state, output=SYNCED)[0] == [("new", "first", None, 1)]
    for before, after in [(5, 7), (7, 5), (5, 6), (6, 8), (8, 9)]:
        api.teas["t0"] = after
        changes, notes = refresh(state=state, output=SYNCED)
        assert changes == [("changed", "t0", before, after)] and "--next stopped" in notes
    assert new_cursors or "1 item has left its page" in notes
    assert prices(table()) == stored_prices(state) == api.teas
    api.broken = None
    del api.teas["t5"]
    assert refresh(state=state, output=SYNCED) == ([("gone", "t5", 5, None)], "")
    assert prices(table()) == api.teas


@pytest.mark.parametrize("path", ["/teas", "/teas?c=0-2"])
def test_damaged_json_is_a_page_that_could_not_be_read(web, path):
    api = Api(web)
    crawl(api.url)
    web.file(path, '{"teas": [{"sku": "t2", "pri', "application/json")
    changes, notes = refresh()
    assert changes == [] and "the JSON is damaged" in notes and stored_prices() == api.teas


def test_two_workers_report_each_change_in_pagers_once_across_a_kill(new_web, postgres):
    state, one, other = postgres.new_database(), Api(new_web("127.0.0.1"), 30), Api(new_web("127.0.0.2"), 0)
    crawl([one.url, other.url], state=state)
    before, seen = one.teas.copy(), len(one.web.log)
    one.epoch, one.teas = 1, {"first": 1} | one.teas | {"t25": 9}
    other.teas["t20"] = one.teas.pop("t20")
    del one.teas["t3"]
    words = ["refresh", "--state", state, "--lease", "2s", "--processes", 1, "-o", "c.sqlite"]
    one.wait = 0.05
    workers = [start(*words) for _ in range(2)]
    wait_until(lambda: len(one.web.log) > seen + 4)
    for worker in workers:
        worker.kill()
        worker.communicate()
    one.wait = 0
    skitter(*words)
    assert told(table("changes", "c.sqlite")) == expected(before, one.teas | other.teas)


def test_due_looks_for_an_item_in_a_pager_from_its_first_page(web):
    api = Api(web, 5)
    api.offers = {"moves": 1, "goes": 2}
    crawl([api.url, web.origin + "/offers"])
    api.epoch, api.offers, api.teas["moves"] = 1, {}, 1
    make_due("/offers")
    assert refresh(due=True)[0] == [("gone", "goes", 2, None)]
    assert 400 not in [seen.status for seen in web.log]


def test_a_watch_of_ever_new_cursors_gives_only_what_changed(web, state, caplog):
    api = Api(web, 12)
    crawl(api.url, state=state)
    # The first page is due again before the last is read.
    api.is_restless, api.wait = True, 0.04
    options = {"state": state, "watch": True, "min_revisit": 0.1, "max_revisit": 0.2, "output": "c.jsonl"}
    api.teas = {"first": 1} | api.teas | {"t9": 7}
    del api.teas["t4"]
    watch = library.refresh(**QUICK | options)
    thread = threading.Thread(target=watch.run)
    thread.start()
    try:
        wait_until(lambda: api.epoch > 3 and Path("c.jsonl").read_text().count("\n") >= 3)
    finally:
        watch.stop()
        thread.join()
    assert told(rows("c.jsonl")) == [
        ("changed", "t9", 5, 7),
        ("gone", "t4", 5, None),
        ("new", "first", None, 1),
    ]
    assert "in this pass" not in caplog.text and 400 not in [seen.status for seen in web.log]


def test_a_pager_whose_selector_breaks_is_named(web):
    api = Api(web)
    crawl(api.url)
    api.link = "more"
    assert "--next json:next matched nothing in this pass" in refresh()[1]


def test_old_cursors_do_not_keep_their_pages(web, state, monkeypatch):
    monkeypatch.setattr("skitter._store.upkeep.FEWEST_LEFT_PAGES", 3)
    api = Api(web)
    crawl(api.url, state=state, keep_changes=1)
    api.is_restless, sizes = True, []
    for _ in range(4):
        assert refresh(state=state) == ([], "")
        with library.open(state) as stored:
            sizes.append([stored._reader.db.query(f"SELECT count(*) FROM {t}") for t in ("pages", "changes")])
    assert sizes[-1] == sizes[-2]
    assert rows(skitter("export", "changes", "--fields", "change,url,diff", "--state", state))


def test_a_crawl_that_is_stopped_writes_its_items_so_far(web):
    shop = Shop(web, {"/a": {"a1": 1}, "/b": {"b1": 2}})
    shop.waits["/b"] = 60
    options = QUICK | SELECTORS | {"item_key": "sku", "output": "out.jsonl"}
    run = library.crawl(shop.url, **options)
    run.run(lambda _: stored_prices() and run.stop())
    assert prices(rows("out.jsonl")) == {"a1": 1}
    shop.waits.clear()
    library.crawl(shop.url, **options).run()
    assert prices(rows("out.jsonl")) == {"a1": 1, "b1": 2}

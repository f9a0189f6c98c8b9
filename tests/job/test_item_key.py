"""`--item-key`: each item once, and a row for each that differs."""

import csv
import json
import os
import random
import shutil
import sqlite3
import threading
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import pytest

import skitter as library
from release import sample_crawl
from support.command import rows, skitter, start, wait_until
from support.crawls import QUICK, STATE
from support.services import need_module
from support.shop import FLAGS, SELECTORS, Shop, expected, told
from support.web import Reply, redirect

SYNCED = "out.sqlite?sync=true"
KILLS = int(os.environ.get("TEST_KILLS", "2"))


def crawl(shop, **settings):
    return library.crawl(shop.url, **QUICK | SELECTORS | {"item_key": "sku", "retries": 0} | settings)


def refresh(**settings):
    return library.refresh(**QUICK | settings)


def prices(items):
    items = list(items)
    found = {item["sku"]: int(item["price"]) for item in items}
    assert len(found) == len(items)
    return found


def table(name="items", path="out.sqlite"):
    with closing(sqlite3.connect(path, timeout=60)) as db:
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(f"SELECT * FROM {name}")]


def stored_prices(state=STATE):
    with library.open(state) as stored:
        return prices(stored.items())


def make_due(path):
    with closing(sqlite3.connect(STATE)) as db, db:
        db.execute("UPDATE urls SET visited_at = visited_at - 1e8 WHERE url LIKE ?", [f"%{path}"])


@pytest.fixture
def shop(web):
    return Shop(web, {"/a": {"a1": 1, "a2": 2}, "/b": {"b1": 3, "b2": 4}, "/c": {"c1": 5}})


def edit(shop):
    shop.pages["/a"] |= {"a1": 10, "n": 6}
    shop.move("a2", "/a", "/b")
    del shop.pages["/b"]["b1"]
    return [("changed", "a1", 1, 10), ("gone", "b1", 3, None), ("new", "n", None, 6)]


def test_refresh_gives_a_row_for_each_item_that_differs(shop, state):
    first = skitter("crawl", shop.url, "--state", state, "--delay", 0, *FLAGS, "--item-key", "sku")
    assert prices(rows(first)) == {"a1": 1, "a2": 2, "b1": 3, "b2": 4, "c1": 5}
    changes = edit(shop)
    done = skitter("refresh", "--state", state)
    assert told(rows(done)) == changes
    assert "1 new, 1 changed, 1 gone" in done.stderr and "warning" not in done.stderr
    item = {"url": shop.url + "a", "sku": "a1"}
    assert {
        "change": "changed",
        "key": "a1",
        "before": item | {"price": "1"},
        "after": item | {"price": "10"},
    } in rows(done)
    assert rows(skitter("refresh", "--state", state)) == []
    assert rows(skitter("export", "changes", "--state", state)) == rows(done)
    with library.open(state) as stored:
        assert list(stored.changes()) == rows(done)
        assert {page.url for page in stored.changes(fields=["diff"])} == {shop.url + "a", shop.url + "b"}
        assert {item["sku"]: item["url"] for item in stored.items()}["a2"] == shop.url + "b"


@pytest.mark.parametrize("slow", ["/a", "/b"])
def test_neither_a_move_nor_the_winner_depends_on_the_order_of_fetching(shop, slow):
    shop.waits[slow] = 0.1
    shop.pages["/b"]["a1"] = 7
    run = crawl(shop)
    # The tie goes by a hash of the values.
    assert prices(run)["a1"] == 1 and run.summary.items == 5
    shop.move("a2", "/a", "/b")
    shop.pages["/a"]["a1"], shop.pages["/b"]["a1"] = 7, 1
    assert list(refresh()) == []


def test_the_fullest_version_wins_also_after_a_stop_at_the_budget(web):
    web.file("/", '<p class=p id=tea><b>2</b><a href="/tea">more</a>', "text/html")
    web.file("/tea", "<p class=p id=tea><b>2</b><i>Smoky</i>", "text/html")
    scraping = {"each": ".p", "select": {"sku": "::attr(id)", "price": "b", "taste": "i"}, "item_key": "sku"}
    outputs = ["out.jsonl", "out.sqlite"]
    library.crawl(web.url, **QUICK | scraping, output=outputs, max_pages=1).run()
    assert [item["taste"] for item in rows("out.jsonl") + table()] == [None, None]
    library.crawl(web.url, **QUICK, output=outputs, max_pages=None).run()
    assert [item["taste"] for item in rows("out.jsonl") + table()] == ["Smoky", "Smoky"]
    assert list(refresh()) == []


def test_items_keep_the_order_of_their_page(web):
    shop = Shop(web, {"/a": {f"s{n}": n for n in range(30)}})
    assert list(prices(crawl(shop))) == list(shop.pages["/a"])


def test_an_item_is_gone_only_if_the_site_says_so(web):
    wall = "<title>Just a moment...</title><script src='/cdn-cgi/challenge-platform/x.js'></script>"
    unread = {
        "/500": Reply(500),
        "/403": Reply(403),
        "/cut": None,
        "/slow": Reply(200, {}, "", 30),
        "/wall": Reply(200, {}, wall),
    }
    lost = {"/404": Reply(404), "/410": Reply(410), "/moved": redirect("/")}
    shop = Shop(web, {path: {path: 1} for path in [*lost, "/empty", "/robots", *unread]})
    crawl(shop).run()
    shop.faults = unread | lost | {"/robots.txt": Reply(200, {}, "User-agent: *\nDisallow: /robots")}
    with closing(sqlite3.connect(STATE)) as db, db:
        db.execute("DELETE FROM robots")
    shop.pages |= {"/empty": {}, "/robots": {}}
    assert {(row["change"], row["key"]) for row in refresh(timeout=1)} == {
        ("gone", path) for path in [*lost, "/empty"]
    }
    assert stored_prices().keys() == {*unread, "/robots"}


def test_a_pass_that_is_cut_short_calls_nothing_gone(shop):
    crawl(shop).run()
    changes = edit(shop)
    shop.waits["/b"] = 60
    run = refresh(output="changes.jsonl")

    def stop_once_a_is_stored(_):
        with library.open(STATE) as stored:
            if any(page.url.endswith("/a") for page in stored.changes(fields=["title"])):
                run.stop()

    summary = run.run(stop_once_a_is_stored)
    assert {row["change"] for row in rows("changes.jsonl")} <= {"changed"}
    assert any("held back" in note for note in summary.notes)
    shop.waits.clear()
    refresh(output="changes.jsonl").run()
    assert told(rows("changes.jsonl")) == changes


def test_what_waits_for_a_postponed_host_is_reported_by_a_later_pass(shop):
    crawl(shop).run()
    shop.pages["/d"] = {"d1": 8}
    shop.move("a2", "/a", "/b")
    del shop.pages["/a"]["a1"]

    def later(seen):
        wait_until(lambda: shop.web.seen("/d") and len(shop.web.seen("/a")) > 1)
        return Reply(429, {"Retry-After": "3600"}, wait=0.2)

    shop.web.replies("/b", later)
    assert list(refresh()) == []
    del shop.web.handlers["/b"]
    with closing(sqlite3.connect(STATE)) as db, db:
        db.execute("UPDATE hosts SET ready_at = 0, delay = 0")
    assert told(refresh()) == [("gone", "a1", 1, None), ("new", "d1", None, 8)]


def test_a_key_can_be_given_to_a_crawl_of_the_first_release(state):
    shutil.copy(sample_crawl.FORMATS / "1" / "state.sqlite", "old.skitter")
    with library.open("old.skitter") as stored:
        items = list(stored.items())
    assert rows(skitter("export", "items", "--state", "old.skitter", "--item-key", "name")) == items
    library.copy("old.skitter", state)
    site, edited = Path(shutil.copytree(sample_crawl.SITE, "site")), items[0]
    page = next(path for path in site.rglob("*.html") if f">{edited['price']}<" in path.read_text())
    page.write_text(page.read_text().replace(f">{edited['price']}<", ">free<", 1))
    os.utime(page, (2e9, 2e9))
    with sample_crawl.serve(site) as (options, _):
        run = library.refresh(state, item_key="name", **options)
        [row] = [row for row in run if row["change"] != "new"]
    assert (row["before"], row["after"], run.summary.notes) == (edited, edited | {"price": "free"}, ())


def items_of_json(page):
    yield from page.json()


def test_keys_keep_their_type_and_items_without_one_are_kept(web):
    def serve(*items):
        web.file("/", json.dumps(items), "application/json")

    serve({"id": 1, "n": 1}, {"id": "1", "n": 1}, {"id": 2, "n": 1}, {"id": None}, {"id": None}, {"n": 5})
    options = QUICK | {"parse": items_of_json}
    run = library.crawl(web.url, **options, item_key="id")
    assert sorted(str(item.get("id")) for item in run) == ["1", "2", "None", "None", "None"]
    assert any(note.startswith("3 of 5 items have no id") for note in run.summary.notes)
    serve({"id": 1.0, "n": 1}, {"n": 2, "id": 2}, {"id": None}, {"id": None}, {"id": [3, "x"]})
    need_module("pyarrow")
    from pyarrow.parquet import read_table

    changes = library.refresh(**options, output="changes.parquet")
    assert sorted((row["change"], row["key"]) for row in changes) == [
        ("changed", 2),
        ("gone", None),
        ("new", [3, "x"]),
    ]
    parquet = read_table("changes.parquet")
    assert set(parquet["key"].to_pylist()) == {"2", None, '[3,"x"]'}


def test_a_url_of_the_items_own_is_a_difference(web):
    web.file("/", json.dumps([{"id": 1, "url": "https://shop.example/old"}]), "application/json")
    library.crawl(web.url, **QUICK, parse=items_of_json, item_key="id").run()
    web.file("/", json.dumps([{"id": 1, "url": "https://shop.example/new"}]), "application/json")
    assert [row["change"] for row in refresh(parse=items_of_json)] == ["changed"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [([*FLAGS, "--item-key", "skuu"], "did you mean sku?"), (["--item-key", "sku"], "scrapes no items")],
)
def test_a_key_that_is_not_selected_is_refused_before_any_request(shop, flags, message):
    assert message in skitter("crawl", shop.url, *flags, code=2).stderr
    assert not shop.web.log and not list(Path().glob("*.skitter"))


def test_a_key_can_be_added_changed_and_taken_away(shop):
    shop.pages["/c"]["a2"] = 2
    crawl(shop, item_key=None, output=SYNCED).run()
    assert len(table()) == 6
    assert len(rows(skitter("export", "items", "--item-key", "sku"))) == 5
    assert "only with --item-key" in skitter("refresh", "--fields", "key", code=2).stderr
    changes = edit(shop)
    assert told(refresh(item_key="sku", output=SYNCED)) == changes
    assert prices(table()) == stored_prices() == {"a1": 10, "a2": 2, "b2": 4, "c1": 5, "n": 6}
    assert "have no 'markdown'" in skitter("refresh", "-o", "site/", code=2).stderr
    shop.pages["/c"]["c1"] = 50
    assert told(refresh(item_key="price")) == [("gone", "5", 5, None), ("new", "50", None, 50)]
    shop.pages["/c"]["c1"] = 51
    assert [row["url"] for row in rows(skitter("refresh", "--item-key", "none"))] == [shop.url + "c"]


def test_every_kind_of_output_gets_the_changes(shop, new_web, postgres):
    hook, database = new_web(), postgres.new_database()
    hook.fallback = lambda seen: Reply(200)
    synced = [SYNCED, hook.url + "sync?sync=true"]
    crawl(shop, output=synced).run()
    sent_before, changes = len(hook.log), edit(shop)
    others = ["c.csv", "c.sqlite", database, hook.url + "changes", "items.jsonl?rows=items"]
    refresh(output=[*synced, *others]).run()

    def records(path, log=hook.log):
        return [r for seen in log if seen.path == path for r in json.loads(seen.body)["records"]]

    with open("c.csv", newline="") as file:
        assert told(csv.DictReader(file)) == changes
    assert told(table("changes", "c.sqlite")) == changes
    with closing(need_module("psycopg").connect(database)) as db:
        assert db.execute("SELECT after->>'price' FROM changes WHERE key = 'a1'").fetchall() == [("10",)]
    assert told(record["data"] for record in records("/changes")) == changes
    assert prices(rows("items.jsonl")) == {"a1": 10, "n": 6}
    ids = {record["data"]["sku"]: record["id"] for record in records("/sync", hook.log[:sent_before])}
    operations = {record["id"]: record["data"]["_op"] for record in records("/sync", hook.log[sent_before:])}
    assert [operations[ids[sku]] for sku in ("a1", "a2", "b1")] == ["upsert", "upsert", "delete"]
    sent = records("/changes")
    skitter("export", "changes", "-o", hook.url + "again")
    assert records("/again") == sent


def test_a_copy_goes_on_and_a_fresh_crawl_keeps_its_table_in_step(shop, postgres):
    crawl(shop, output=SYNCED).run()
    copy, ids = postgres.new_database(), {row["sku"]: row["_id"] for row in table()}
    library.copy(STATE, copy)
    changes = edit(shop)
    assert told(refresh(state=copy)) == changes
    crawl(shop, output=SYNCED, fresh=True).run()
    assert prices(table()) == stored_prices(copy)
    assert all(ids.get(row["sku"], row["_id"]) == row["_id"] for row in table())


def test_due_visits_the_other_pages_before_it_calls_an_item_gone(shop):
    crawl(shop).run()
    shop.pages["/a"]["a1"] = 10
    make_due("/a")
    assert told(refresh(due=True)) == [("changed", "a1", 1, 10)]
    assert len(shop.web.seen("/b")) == 1
    shop.move("a1", "/a", "/b")
    del shop.pages["/a"]["a2"]
    make_due("/a")
    run = refresh(due=True)
    assert told(run) == [("gone", "a2", 2, None)] and run.summary.complete
    assert len(shop.web.seen("/b")) == 2


def test_watch_tells_a_move_from_a_removal(shop, state):
    crawl(shop, state=state).run()
    changes = edit(shop)
    watch = refresh(state=state, watch=True, min_revisit=0.1, max_revisit=0.3, output=["c.jsonl", SYNCED])
    thread = threading.Thread(target=watch.run)
    thread.start()
    try:
        wait_until(lambda: Path("c.jsonl").exists() and Path("c.jsonl").read_text().count("\n") >= 3)
        shop.pages["/a"]["c1"] = 5
        shop.pages["/c"] = {}
        del shop.pages["/b"]["b2"]
        wait_until(lambda: Path("c.jsonl").read_text().count("\n") >= 4)
        wait_until(lambda: prices(table()) == {"a1": 10, "a2": 2, "c1": 5, "n": 6})
    finally:
        watch.stop()
        thread.join()
    assert told(rows("c.jsonl")) == sorted([*changes, ("gone", "b2", 4, None)], key=repr)


def shuffle(shops, chance, edits):
    """A SKU has one price on all the pages that are up. A page that is down keeps what it had."""
    up = [page for shop in shops for path, page in shop.pages.items() if path not in shop.faults]
    stale = {sku for shop in shops for path in shop.faults for sku in shop.pages[path]}
    for _ in range(edits):
        page, other = chance.choice(up), chance.choice(up)
        sku, action = chance.choice([*page, None]), chance.choice(["move", "copy", "price", "remove"])
        if sku is None or (action == "copy" and chance.random() < 0.5):
            page[f"s{chance.getrandbits(40)}"] = chance.randrange(1, 99)
        elif action == "price" and sku not in stale:
            price = chance.randrange(1, 99)
            for holder in up:
                holder |= {sku: price} if sku in holder else {}
        elif action == "remove":
            del page[sku]
        else:
            other[sku] = page.pop(sku) if action == "move" else page[sku]


def catalogue(*shops):
    return {sku: price for shop in shops for page in shop.pages.values() for sku, price in page.items()}


def test_random_passes_agree_with_a_model(web, state):
    chance = random.Random(int(os.environ.get("TEST_SEED", "1")))
    shop = Shop(web, {f"/p{n}": {f"s{n}-{i}": i + 1 for i in range(3)} for n in range(8)})
    crawl(shop, state=state, output=SYNCED).run()
    for _ in range(int(os.environ.get("TEST_ROUNDS", "6"))):
        before = catalogue(shop)
        shop.faults = dict.fromkeys(chance.sample(sorted(shop.pages), 2), Reply(500))
        if chance.random() < 0.5:
            del shop.pages[chance.choice(sorted(shop.pages.keys() - shop.faults.keys()))]
            shop.pages[f"/p{chance.getrandbits(40)}"] = {}
        shuffle([shop], chance, 12)
        assert told(refresh(state=state, output=SYNCED)) == expected(before, catalogue(shop))
        assert prices(table()) == stored_prices(state) == catalogue(shop)


def test_each_item_and_change_comes_once_across_kills(new_web, state):
    """On PostgreSQL two workers refresh. Kills land among the visits, and among the steps that follow them."""
    chance = random.Random(int(os.environ.get("TEST_SEED", "1")))
    shops = [
        Shop(new_web(f"127.0.0.{h}"), {f"/p{n}": {f"s{h}-{n}-{i}": 1 for i in range(250)} for n in range(10)})
        for h in (1, 2)
    ]
    shuffle(shops, chance, 200)
    common = ["--state", state, "--lease", "2s", "--delay", 0, "--processes", 1, "-o", SYNCED]

    def counts():
        with suppress(library.SkitterError), library.open(state) as stored:
            return stored._reader.counts()
        return Counter()

    def kill_at(words, is_time, workers=1):
        running = [start(*words) for _ in range(workers)]
        wait_until(lambda: is_time(counts()) or all(worker.poll() is not None for worker in running))
        for worker in running:
            worker.kill()
            worker.communicate()

    words = ["crawl", *(shop.url for shop in shops), *common, *FLAGS, "--item-key", "sku", "-o", "i.jsonl"]
    kill_at(words, lambda now: now["keyed"])
    skitter(*words)
    before = catalogue(*shops)
    assert prices(rows("i.jsonl")) == prices(table()) == before

    shuffle(shops, chance, 1500)
    changes = expected(before, catalogue(*shops))
    words, workers = ["refresh", *common, "-o", "c.sqlite"], 2 if "://" in state else 1
    # The changes to the 20 pages are numbered first.
    marks = [chance.randrange(1, 20), *chance.sample(range(21, len(changes)), KILLS - 1)]
    for mark in sorted(marks):
        kill_at(words, lambda now, mark=mark: now["last_change"] >= mark, workers)
    skitter(*words)
    assert told(table("changes", "c.sqlite")) == changes
    assert told(rows(skitter("export", "changes", "--state", state))) == changes
    assert prices(table()) == catalogue(*shops)


def test_a_crawl_that_takes_seeds_from_a_queue_writes_as_it_goes(shop, redis_server):
    need_module("redis").Redis.from_url(redis_server.url).xadd("keyed", {"url": shop.url})
    words = ["-i", f"{redis_server.url}?stream=keyed", "--state", STATE, "--delay", 0, "--item-key", "sku"]
    process = start("crawl", *words, *FLAGS, "-o", "i.jsonl")
    try:
        wait_until(lambda: Path("i.jsonl").exists() and Path("i.jsonl").read_text().count("\n") >= 5)
    finally:
        process.terminate()
        said = process.communicate()[1]
    assert prices(rows("i.jsonl")) == catalogue(shop) and "warning" not in said

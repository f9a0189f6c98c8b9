"""`?sync=true` and `?rows=`: whatever happens to a site or an output, it ends with today's rows."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import skitter as library
from support.command import rows, skitter, start, wait_until
from support.crawls import QUICK, STATE
from support.killing import kill_repeatedly
from support.services import Redis, need_module
from support.web import Reply, redirect

SYNCED = "out.sqlite?sync=true"


def sql(statement, place="out.sqlite"):
    if "://" in place:
        db = need_module("psycopg").connect(place, autocommit=True)
    else:
        db = sqlite3.connect(place, isolation_level=None, timeout=60)
    with closing(db):
        cursor = db.execute(statement)
        return sorted(cursor.fetchall(), key=repr) if cursor.description else None


def crawl(web, output=(), **settings):
    return library.crawl(web.url, output=output, **QUICK | settings).run()


def refresh(output=(), **settings):
    return library.refresh(output=output, **QUICK | settings).run()


def today(kind, *fields, state=STATE):
    with library.open(state) as stored:
        found = (row.to_dict() if kind == "pages" else row for row in getattr(stored, kind)())
        return sorted((tuple(row[name] for name in fields) for row in found), key=repr)


def paths(web, place="out.sqlite"):
    return {url.removeprefix(web.origin) for (url,) in sql("SELECT url FROM pages", place)}


@pytest.fixture
def site(web):
    web.page("/", ["/a", "/b", "/c"])
    for path in ("/a", "/b", "/c"):
        web.page(path)
    return web


@pytest.fixture(params=["sqlite", "postgres"])
def place(request):
    return "out.sqlite" if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()


def change(site):
    site.page("/a", ["/new"], text="Quite other words.")
    site.page("/new")
    site.replies("/b", Reply(404))


def test_the_table_holds_todays_pages_after_a_refresh(site):
    skitter("crawl", site.url, "--delay", 0, "-o", SYNCED)
    change(site)
    skitter("refresh", "-o", SYNCED, "-o", "changes.jsonl")
    assert paths(site) == {"/", "/a", "/c", "/new"}
    assert sql("SELECT url, markdown FROM pages") == today("pages", "url", "markdown", state=None)
    assert sorted(row["change"] for row in rows("changes.jsonl")) == ["changed", "gone", "new"]


@pytest.mark.parametrize("kept", [{}, {"bodies": False}, {"bodies_at": "packs"}], ids=str)
def test_refreshes_that_did_not_name_the_output_are_caught_up_with(site, place, kept):
    outputs = [f"{place}?sync=true", f"{place}?rows=chunks&sync=true&table=parts"]
    crawl(site, outputs, keep_changes=1, **kept)
    change(site)
    refresh()
    site.page("/b", text="Back again.")
    site.replies("/c", redirect("/"))
    site.page("/new", head='<meta name="robots" content="noindex">')
    refresh()
    refresh(outputs)
    assert paths(site, place) == {"/", "/a", "/b"}
    assert sql("SELECT url, markdown FROM pages", place) == today("pages", "url", "markdown")
    assert sql("SELECT id, text FROM parts", place) == today("chunks", "id", "text")


def test_rows_that_change_in_place_are_followed(site, state):
    for path in ("/a", "/b", "/c"):
        site.page(path, title="Twin", text="The same words on three pages.")
    site.file("/", '<h1 id="old">Home</h1><a href=/a>a</a> <a href=/b>b</a> <a href=/c>c</a>', "text/html")
    outputs = [SYNCED, SYNCED + "&rows=chunks"]
    crawl(site, outputs, state=state)
    [(original,)] = sql("SELECT DISTINCT duplicate_of FROM pages WHERE duplicate_of IS NOT NULL")
    site.replies(original.removeprefix(site.origin), Reply(410))
    site.file("/", '<h1 id="new">Home</h1><a href=/a>a</a> <a href=/b>b</a> <a href=/c>c</a>', "text/html")
    refresh(outputs, state=state)
    held = sql("SELECT url, duplicate_of FROM pages")
    assert held == today("pages", "url", "duplicate_of", state=state)
    assert original not in {url for row in held for url in row}
    assert (site.url + "#new",) in sql("SELECT link FROM chunks")


def test_a_late_sync_deletes_skitters_old_rows_and_not_the_users(site, place):
    crawl(site, [place, "site/"])
    sql(f"INSERT INTO pages (url) VALUES ('{site.origin}/mine')", place)
    Path("site/notes.md").write_text("Mine.")
    change(site)
    refresh()
    with library.open(STATE) as stored:
        assert stored.export("pages", [f"{place}?sync=true", "site/?sync=true"]) == 4
    assert paths(site, place) == {"/", "/a", "/c", "/new", "/mine"}
    assert {p.stem for p in Path("site").rglob("*.md")} == {"index", "a", "c", "new", "notes"}


def test_a_table_of_the_users_loses_no_row(site):
    sql("CREATE TABLE pages (url TEXT PRIMARY KEY, note TEXT)")
    sql(f"INSERT INTO pages VALUES ('{site.origin}/b', 'mine')")
    crawl(site)
    change(site)
    refresh()
    refresh(SYNCED)
    assert paths(site) == {"/", "/a", "/b", "/c", "/new"}


@pytest.mark.parametrize("damage", ["DROP TABLE pages", "DELETE FROM pages WHERE url LIKE '%/c'"])
def test_lost_rows_are_written_again(site, place, damage):
    crawl(site, f"{place}?sync=true")
    sql(damage, place)
    refresh(f"{place}?sync=true")
    assert paths(site, place) == {"/", "/a", "/b", "/c"}


def test_a_folder_is_kept_current_and_repaired(site):
    crawl(site, "site/?sync=true")
    [mine] = Path("site").rglob("c.md")
    mine.write_text("Now my own.")
    change(site)
    site.replies("/c", Reply(404))
    refresh("site/?sync=true")
    files = {path.stem: path.read_text() for path in Path("site").rglob("*.md")}
    assert set(files) == {"index", "a", "c", "new"}
    assert "Quite other words." in files["a"] and files["c"] == "Now my own."
    mine.with_name("a.md").unlink()
    refresh("site/?sync=true")
    assert mine.with_name("a.md").read_text() == files["a"]
    shutil.rmtree("site")
    refresh("site/?sync=true")
    assert {path.stem for path in Path("site").rglob("*.md")} == {"index", "a", "new"}


def test_unchanged_chunks_are_left_alone_even_by_a_fresh_crawl(site):
    output = SYNCED + "&rows=chunks"
    crawl(site, output)
    sql("CREATE TABLE touched (url)")
    for event, row in (("INSERT", "new"), ("UPDATE", "new"), ("DELETE", "old")):
        sql(
            f"CREATE TRIGGER on_{event} AFTER {event} ON chunks BEGIN INSERT INTO touched VALUES ({row}.url); END"
        )
    change(site)
    crawl(site, output, fresh=True)
    assert sql("SELECT id FROM chunks") == today("chunks", "id")
    assert {url for (url,) in sql("SELECT url FROM touched")} == {
        site.origin + p for p in ("/a", "/b", "/new")
    }
    refresh(output, chunk_size=15)
    assert sql("SELECT id FROM chunks") == today("chunks", "id")
    assert sql("SELECT max(length(text)) <= 15 FROM chunks") == [(1,)]


def test_items_follow_the_site_the_selectors_and_the_fields(site, place):
    output = f"{place}?sync=true"
    crawl(site, output, select={"words": "p::text"})
    change(site)
    refresh(output)
    assert sql("SELECT url, words FROM items", place) == today("items", "url", "words")
    assert len(today("items", "url")) == 4
    refresh(output, select={"heading": "h1::text"})
    assert sql("SELECT heading FROM items WHERE words IS NULL", place) == today("items", "heading")
    refresh(output, fields="url,title")
    assert sql("SELECT title FROM items WHERE heading IS NULL", place) == today("pages", "title")


def test_another_crawl_may_not_take_over_a_table(site, new_web):
    crawl(site, SYNCED)
    other = new_web()
    other.page("/")
    with pytest.raises(library.OutputError, match="another crawl"):
        crawl(other, SYNCED, state="other.skitter")
    assert len(paths(site)) == 4


def test_a_watch_keeps_the_table_current(site):
    crawl(site, SYNCED, min_revisit="100ms", max_revisit="200ms")
    change(site)
    watch = start("refresh", "--watch", "-o", SYNCED)
    try:
        wait_until(lambda: paths(site) == {"/", "/a", "/c", "/new"})
    finally:
        watch.kill()
        watch.communicate()


def test_several_workers_share_a_synced_table(web, new_web, postgres):
    state, other = postgres.new_database(), new_web("127.0.0.2")
    urls = web.tree(30, wait=0.02) | other.tree(30, wait=0.02)
    flags = ["--state", state, "--delay", 0, "--processes", 1, "-o", f"{state}?sync=true", "-o", SYNCED]
    for words in (["crawl", web.url, other.url], ["refresh"]):
        for worker in [start(*words, *flags) for _ in range(2)]:
            errors = worker.communicate(timeout=150)[1]
            assert worker.returncode == 0, errors
        assert {url for (url,) in sql("SELECT url FROM public.pages", state)} == urls
        assert {url for (url,) in sql("SELECT url FROM pages")} == urls
        for site in (web, other):
            site.replies("/p29", Reply(404))
            urls.discard(site.origin + "/p29")


def test_after_kills_the_outputs_equal_those_of_a_clean_run(web):
    web.tree(90, wait=0.02)

    def words(name):
        outputs = f"{name}.sqlite?sync=true", f"{name}.sqlite?sync=true&rows=chunks", f"{name}/?sync=true"
        return ["--state", f"{name}.skitter", "--delay", 0, "--processes", 1, *(f"-o{o}" for o in outputs)]

    def held(name):
        return (
            sql("SELECT url, title, markdown, digest FROM pages", f"{name}.sqlite"),
            sql("SELECT * FROM chunks", f"{name}.sqlite"),
            {p.name: p.read_text().partition("\n---\n")[2] for p in Path(name).rglob("*.md")},
        )

    for command in (["crawl", web.url], ["refresh"]):
        skitter(*command, *words("clean"))
        web.log.clear()
        kill_repeatedly([*command, *words("killed")], lambda: len(web.hits), 80, kills=3, seed=1)
        skitter(*command, *words("killed"))
        assert held("killed") == held("clean")
        for number in range(30, 90, 3):
            web.replies(f"/p{number}", Reply(404, wait=0.02))
            web.page(f"/p{number + 1}", text="Rewritten since.", wait=0.02)
    assert [len(part) for part in held("killed")] == [70, 70, 70]


@pytest.fixture
def redis():
    with closing(Redis()) as server:
        server.start()
        yield server


def test_a_queue_gets_upserts_and_deletes_of_chunks(site, redis, state):
    output = f"{redis.url}?stream=synced-chunks&rows=chunks"
    crawl(site, output, state=state)
    change(site)
    refresh(output, state=state)
    site.replies("/c", Reply(404))
    crawl(site, output, state=state, fresh=True)
    with closing(need_module("redis").Redis.from_url(redis.url)) as client:
        messages = [json.loads(entry[b"data"]) for _, entry in client.xrange("synced-chunks")]
    held = {}
    for message in messages:
        if message["_op"] == "delete":
            del held[message["id"]]
        else:
            held[message["id"]] = message["text"]
    assert sorted(held.items()) == today("chunks", "id", "text", state=state)
    assert len(messages) == 4 + 4 + 1


def test_a_page_that_becomes_filtered_leaves_the_table_and_may_return(site):
    outputs = [SYNCED, SYNCED + "&rows=chunks"]
    for path in ("/a", "/b"):
        site.page(path, head='<meta name="stock">')
    crawl(site, outputs, require="meta[name=stock]")
    assert paths(site) == {"/a", "/b"}
    for head, kept in (("", {"/b"}), ('<meta name="stock">', {"/a", "/b"})):
        site.page("/a", head=head)
        refresh(outputs)
        assert paths(site) == kept
        assert sql("SELECT DISTINCT url FROM chunks") == sql("SELECT url FROM pages")


def test_each_output_gets_its_own_rows_and_a_refresh_those_that_changed(site):
    outputs = ["items.jsonl", "pages.jsonl?rows=pages", "chunks.jsonl?rows=chunks"]
    crawl(site, outputs, select={"words": "p::text"}, fields="url,words")
    assert [list(rows(name.partition("?")[0])[0])[-1] for name in outputs] == [
        "words",
        "duplicate_of",
        "text",
    ]
    change(site)
    refresh(["items.jsonl?rows=items", *outputs[1:]])
    for name in ("items.jsonl", "pages.jsonl", "chunks.jsonl"):
        assert sorted(row["url"] for row in rows(name)) == [site.origin + "/a", site.origin + "/new"]


def test_fields_of_chunks_do_not_trouble_a_later_run(site):
    crawl(site, "chunks.jsonl?rows=chunks", fields="id,text")
    assert list(rows("chunks.jsonl")[0]) == ["id", "text"]
    crawl(site, "pages.jsonl")
    assert "markdown" in rows("pages.jsonl")[0]


@pytest.mark.parametrize(
    ("command", "output", "message"),
    [
        ("crawl", "out.jsonl?sync=true", "cannot keep"),
        ("crawl", "out.sqlite?sync=maybe", "unknown value"),
        ("crawl", "out.sqlite?rows=links", "unknown value"),
        ("crawl", "out.sqlite?rows=items", "scrapes no items"),
        ("crawl", "site/?rows=chunks", "not chunks"),
        ("check", SYNCED, "not apply"),
        ("stream", SYNCED, "not apply"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_request(site, command, output, message):
    assert message in skitter(command, site.url, "-o", output, code=2).stderr
    assert not site.log

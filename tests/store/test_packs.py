"""`--bodies-at FOLDER`. Buckets are in test_bucket.py."""

import pkgutil
import shutil
import threading
from contextlib import closing
from pathlib import Path

import pytest
from warcio.archiveiterator import ArchiveIterator

import skitter
from skitter._store.connect import connect
from skitter._store.database import Access
from skitter._store.packs.compaction import Compaction, CompactionStoppedError
from skitter._store.packs.location import store_of
from support import command
from support.command import wait_until
from support.needs import ROOT
from support.packs import FIELDS, QUICK, Site, bytes_in_rows, packs, query
from support.web import Reply, html

STATE = "crawl.skitter"


def crawl(seeds=(), state=STATE, **settings):
    return skitter.crawl(seeds, state=state, **QUICK | settings).run()


def refresh(state=STATE, **settings):
    run = skitter.refresh(state, fields="url,diff", **QUICK | settings)
    return {page.url: page for page in run}


def all_that_is_read(state):
    def in_order(rows):
        return sorted(rows, key=repr)

    with skitter.open(state) as stored:
        stored.export("pages", "pages.warc")
        with open("pages.warc", "rb") as file:
            archive = [r.content_stream().read() for r in ArchiveIterator(file) if r.rec_type == "response"]
        return {
            "pages": [page.to_dict(*FIELDS, "in_degree") for page in stored.pages(fields=["in_degree"])],
            "changes": [(page.url, page.change, page.diff) for page in stored.changes(fields=["diff"])],
            "links": in_order(stored.links()),
            "broken": in_order(stored.broken()),
            "duplicates": in_order(stored.duplicates()),
            "items": list(stored.items(select={"heading": "h1::text"})),
            "warc": archive,
        }


def test_everything_reads_the_same_from_packs_as_from_the_state(web, state):
    site = Site(web, 8)
    web.page("/2", ["/missing", "/1", "/hidden"])
    web.page("/hidden", ["/1"], head='<meta name="robots" content="noindex">')
    web.replies("/3", Reply(body=site.body("/4")))
    crawl(web.url, state, bodies_at="bodies")
    site.change(["/5"])
    web.replies("/6", Reply(410))
    changes = refresh(state)
    assert "-Edition 0.\n+Edition 1." in changes[web.url + "5"].diff
    assert "-Edition 0." in changes[web.url + "6"].diff
    assert query(state, "SELECT count(*) FROM links") == [(1,)], "only those of the page that is not recorded"
    assert query(state, "SELECT count(*) FROM pages WHERE length(body) > 0") == [(0,)]
    packed = all_that_is_read(state)
    assert all(packed.values()) and site.body("/5").encode() in packed["warc"]
    assert "Page /1" in skitter.report(state)

    skitter.copy(state, "plain.skitter", bodies_at="none")
    skitter.copy("plain.skitter", "packed.skitter", bodies_at="elsewhere")
    shutil.rmtree("bodies")
    assert all_that_is_read("plain.skitter") == packed == all_that_is_read("packed.skitter")


def test_unchanged_pages_write_nothing_and_a_304_reads_nothing(web):
    site = Site(web, 6)
    crawl(web.url, bodies_at="bodies")
    # The first revisit also stores each page's controls.
    skitter.refresh(STATE, **QUICK).run()
    before = packs()
    site.etags = True
    assert not refresh()
    assert packs() == before
    site.assert_stored_in(STATE)
    for pack in before:
        pack.write_bytes(b"")
    assert not refresh()
    assert [seen.status for seen in web.log if seen.path in site.editions][-6:] == [304] * 6


def test_replaced_versions_are_compacted(web, state):
    site = Site(web, 12)
    crawl(web.url, state, bodies_at="bodies", keep_changes=1)
    sizes = []
    for _ in range(3):
        site.change()
        skitter.refresh(state, **QUICK).run()
        sizes.append(sum(packs().values()))
    assert sizes[-1] < 1.1 * sizes[0]
    assert bytes_in_rows(state) == 0
    site.assert_stored_in(state)
    with skitter.open(state) as stored:
        assert ["-Edition 2.\n+Edition 3." in page.diff for page in stored.changes(fields=["diff"])] == [
            True
        ] * 12


def test_a_watch_compacts_as_it_goes(web, monkeypatch):
    monkeypatch.setattr("skitter._job.pack_upkeep._EVERY", 0.1)
    site = Site(web, 5)
    crawl(web.url, bodies_at="bodies")
    [first] = packs()
    site.change()
    watch = skitter.refresh(STATE, watch=True, min_revisit="200ms", max_revisit="200ms", **QUICK)
    thread = threading.Thread(target=watch.run)
    thread.start()
    try:
        wait_until(lambda: not first.exists())
        site.change()
        wait_until(lambda: query(STATE, "SELECT count(*) FROM changes") == [(10,)])
    finally:
        watch.stop()
        thread.join()
    site.assert_stored_in(STATE)


def compact(state, is_cancelled=lambda: False):
    with closing(connect(state, "default", Access.SHARE)) as db:
        Compaction(db, store_of(db), is_cancelled).run(0)


def waste(pack):
    """As a worker does that is killed between its append and its commit."""
    with open(pack, "ab") as file:
        file.write(bytes(pack.stat().st_size))


def before_first_call(monkeypatch, target, action):
    """Let something happen at the worst moment. The method then runs as it is."""
    module, _, name = target.rpartition(".")
    owner = pkgutil.resolve_name(module)
    original, pending = getattr(owner, name), [action]

    def interleaved(*arguments):
        if pending:
            pending.pop()()
        return original(*arguments)

    monkeypatch.setattr(owner, name, interleaved)


def test_readers_follow_records_that_compaction_moves_under_them(web, monkeypatch):
    site = Site(web, 5)
    crawl(web.url, bodies_at="bodies")
    for read in (
        lambda: site.assert_stored_in(STATE),
        lambda: skitter.copy(STATE, "copy.skitter", bodies_at="b"),
    ):
        [pack] = packs()
        waste(pack)
        before_first_call(monkeypatch, "skitter._store.packs.reading:PackReader.read", lambda: compact(STATE))
        read()
        assert not pack.exists()
    site.assert_stored_in("copy.skitter")


def test_compaction_yields_to_a_worker_and_to_a_later_compaction(web, monkeypatch):
    site = Site(web, 5)
    crawl(web.url, bodies_at="bodies")
    waste(*packs())
    before_first_call(monkeypatch, "skitter._store.packs.folder:Folder.put", lambda: compact(STATE))
    with pytest.raises(CompactionStoppedError):
        compact(STATE)
    site.assert_stored_in(STATE)

    compact(STATE)
    waste(*packs())
    site.change(["/2"])
    monkeypatch.setattr("skitter._job.pack_upkeep.PackUpkeep.finish", lambda *_: None)
    before_first_call(monkeypatch, "skitter._store.packs.folder:Folder.put", refresh)
    compact(STATE)
    site.assert_stored_in(STATE)
    with skitter.open(STATE) as stored:
        assert ["-Edition 0." in page.diff for page in stored.changes(fields=["diff"])] == [True]


def test_an_orphan_is_cleared_only_once_its_worker_can_no_longer_commit(web, postgres):
    state, site = postgres.new_database(), Site(web, 3)
    crawl(web.url, state, bodies_at="bodies")
    [pack] = packs()
    earlier, latest = (pack.with_name(f"{'a' * 16}-00000{number}.pack") for number in (0, 1))
    notes = pack.with_name("notes.txt")
    for file in (earlier, latest, notes):
        file.write_bytes(b"not committed")
    with closing(connect(state, "default", Access.SHARE)) as db:
        columns = "id, name, started_at, expires_at, pressure"
        db.execute(f"INSERT INTO workers ({columns}) VALUES (?, 'frozen', 0, 0, 0)", "a" * 16)
        compact(state)
        assert latest.exists() and not earlier.exists()
        db.execute("DELETE FROM workers")
    compact(state)
    assert list(packs()) == [pack] and notes.exists()
    site.assert_stored_in(state)


def test_a_damaged_pack_is_an_error_that_names_it(web):
    site = Site(web, 4)
    crawl(web.url, bodies_at="bodies")
    [pack] = packs()
    whole = pack.read_bytes()
    flipped = whole[:-100] + bytes([whole[-100] ^ 1]) + whole[-99:]
    for data, fault in ((whole[:-1], "is cut short"), (flipped, "is corrupt"), (None, "is missing")):
        pack.write_bytes(data) if data else pack.unlink()
        with pytest.raises(skitter.StateError, match=f"{pack.name} {fault}"):
            site.assert_stored_in(STATE)
    with pytest.raises(skitter.StateError, match="is missing"):
        refresh()
    with pytest.raises(skitter.StateError, match="is missing"):
        skitter.copy(STATE, "copy.skitter")
    assert len(list(Path("bodies").iterdir())) == 1, "the copy left nothing"
    assert "is missing" in command.skitter("export", "pages", "--state", STATE, code=1).stderr
    pack.write_bytes(whole)
    assert not refresh()


def test_fresh_deletes_only_its_own_packs_and_not_those_of_a_copy(web, state):
    site = Site(web, 3)
    crawl(web.url, state, bodies_at="bodies")
    own = packs()
    skitter.copy(state, "copy.skitter")
    assert bytes_in_rows("copy.skitter") == 0
    copied = packs().keys() - own
    crawl(web.url, state, fresh=True)
    assert packs().keys() == copied and len(list(Path("bodies").iterdir())) == 1
    site.assert_stored_in("copy.skitter")
    site.assert_stored_in(state)
    skitter.copy(state, "copy.skitter", fresh=True)
    assert not list(Path("bodies").iterdir())


def test_a_state_that_was_copied_as_a_file_cannot_harm_the_original(web):
    site = Site(web, 3)
    crawl(web.url, bodies_at="bodies")
    shutil.copy(STATE, "backup.skitter")
    site.assert_stored_in("backup.skitter")
    with pytest.raises(skitter.StateError, match="is a copy of"):
        refresh("backup.skitter")
    crawl(web.url, "backup.skitter", fresh=True)
    site.assert_stored_in(STATE)


def test_nor_can_it_once_the_original_has_moved(web):
    site = Site(web, 3)
    Path("project").mkdir()
    crawl(web.url, "project/a.skitter", bodies_at="project/bodies")
    Path("project").rename("moved")
    Path("link").symlink_to("moved/bodies")
    for options in ({}, {"bodies_at": "link"}):
        shutil.copy("moved/a.skitter", "moved/try.skitter")
        crawl(web.url, "moved/try.skitter", fresh=True, **options)
        site.assert_stored_in("moved/a.skitter")
    shutil.copy("moved/a.skitter", "moved/backup.skitter")
    Path("moved/a.skitter").rename("moved/main.skitter")
    assert not refresh("moved/main.skitter")
    with pytest.raises(skitter.StateError, match=r"is a copy of .*main"):
        refresh("moved/backup.skitter")


def test_a_damaged_crawl_does_not_replace_its_backup(web):
    site = Site(web, 3)
    crawl(web.url, bodies_at="bodies")
    skitter.copy(STATE, "backup.skitter", bodies_at="safe")
    next(iter(packs())).write_bytes(b"")
    with pytest.raises(skitter.StateError, match="cut short"):
        skitter.copy(STATE, "backup.skitter", fresh=True)
    site.assert_stored_in("backup.skitter")


@pytest.mark.parametrize("bodies_at", [None, "bodies"])
@pytest.mark.parametrize("step", [2, 1000])
def test_a_refresh_in_the_middle_of_a_read_loses_and_repeats_no_link(web, monkeypatch, bodies_at, step):
    site = Site(web, 8)
    crawl(web.url, bodies_at=bodies_at)
    monkeypatch.setattr("skitter._model.batches.batches.__defaults__", (1, 1))
    monkeypatch.setattr("skitter._store.reader.Reader._scan_pages.__defaults__", (0, step))
    with skitter.open(STATE) as stored:
        before, links = [*stored.links()], stored.links()
        first = next(links)
        site.change()
        assert len(refresh()) == 8
        assert sorted([first, *links], key=repr) == sorted(before, key=repr)


def test_packs_are_found_from_another_folder_and_after_a_move(web, monkeypatch):
    site = Site(web, 6)
    Path("project").mkdir()
    crawl(web.url, "project/a.skitter", bodies_at="project/bodies", max_pages=3)
    Path("project").rename("renamed")
    monkeypatch.chdir("renamed")
    crawl(state="a.skitter", max_pages=6)
    assert sorted(path.name for path in Path().iterdir()) == ["a.skitter", "bodies"]
    assert bytes_in_rows("a.skitter") == 0

    with pytest.raises(skitter.StateError, match=r"not under .*moved"):
        crawl(state="a.skitter", bodies_at="moved")
    Path("bodies").rename("moved")
    for use in (site.assert_stored_in, refresh):
        with pytest.raises(skitter.StateError, match="packs are not at") as error:
            use("a.skitter")
        assert "--bodies-at" in error.value.hint
    site.assert_stored_in("a.skitter", bodies_at="moved")
    crawl(state="a.skitter", bodies_at="moved")
    site.assert_stored_in("a.skitter")


def test_packs_can_be_turned_on_and_off_in_a_crawl(web):
    site = Site(web, 9)
    crawl(web.url, max_pages=3)
    crawl(max_pages=6, bodies_at="bodies")
    crawl(max_pages=9, bodies_at="none")
    assert query(STATE, "SELECT seq FROM pages WHERE place IS NOT NULL") == [(4,), (5,), (6,)]
    site.assert_stored_in(STATE)
    assert not refresh(bodies_at="bodies")
    assert bytes_in_rows(STATE) == 0
    crawl(select={"heading": "h1::text"})
    assert query(STATE, "SELECT count(*) FROM items") == [(9,)]
    skitter.refresh(STATE, bodies=False, **QUICK).run()
    assert not packs()
    with skitter.open(STATE) as stored:
        assert ["Edition 0." in page.markdown for page in stored.pages()] == [True] * 9


def test_a_state_of_format_1_is_copied_into_packs():
    shutil.copy(ROOT / "tests/release/formats/1/state.sqlite", "old.skitter")
    skitter.copy("old.skitter", STATE, bodies_at="bodies")
    assert query(STATE, "SELECT count(*) FROM pages WHERE place IS NULL") == [(0,)]
    with skitter.open("old.skitter") as old, skitter.open(STATE) as new:
        assert [p.to_dict(*FIELDS) for p in new.pages()] == [p.to_dict(*FIELDS) for p in old.pages()] != []
    assert query("old.skitter", "SELECT format FROM crawl") == [(1,)]


def test_links_in_packs_are_followed_when_a_page_proves_shallower(web):
    for path, link in (("/", "/a"), ("/a", "/b"), ("/b", "/c"), ("/c", "/")):
        web.page(path, [link])
    assert crawl(web.url, bodies_at="bodies", depth=1).pages == 2
    assert crawl(web.url + "a").pages == 3
    assert web.hits == {"/": 1, "/a": 1, "/b": 1}


@pytest.mark.parametrize("bodies_at", [None, "bodies"])
def test_a_page_that_turns_into_a_sitemap_keeps_its_body_and_loses_its_links(web, bodies_at):
    empty = '<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"></urlset>'
    web.replies("/", Reply(body=html("Home", ["/gone"])), Reply(200, {"Content-Type": "text/xml"}, empty))
    crawl(web.url, bodies_at=bodies_at)
    assert not refresh()
    with skitter.open(STATE) as stored:
        assert [page.html for page in stored.pages()] == [html("Home", ["/gone"])]
        assert not list(stored.links())


def test_a_temporary_state_takes_its_packs_with_it(web):
    site = Site(web, 3)
    pages = list(skitter.crawl(web.url, bodies_at="bodies", **QUICK))
    assert pages[0].html == site.body("/")
    assert not list(Path("bodies").iterdir())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bodies_at": "file"}, "cannot write .*file"),
        ({"bodies_at": "bodies", "bodies": False}, "no bodies to keep"),
        ({"bodies_at": ""}, "must not be empty"),
        ({"bodies_at": "gs://bucket"}, "expected a folder, or s3://"),
        ({"bodies_at": "s3://"}, "expected a folder, or s3://"),
        ({"bodies_at": "s3://bucket/a/../b"}, "expected a folder, or s3://"),
        ({"bodies_at": "s3://id:hunter2@bucket"}, "set AWS_ACCESS_KEY_ID"),
    ],
)
def test_a_bad_place_is_refused_before_anything_is_made(web, settings, message):
    Path("file").touch()
    with pytest.raises(skitter.SkitterError, match=message) as error:
        crawl(web.url, **settings)
    assert "hunter2" not in str(error.value)
    assert not web.log and not Path(STATE).exists()

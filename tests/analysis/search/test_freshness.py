import os
import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from extract.test_documents import pdf

import skitter as library
from release.sample_crawl import FORMATS
from skitter._analysis.search import extraction
from support.command import skitter
from support.web import Reply, redirect

STATE, INDEX = "a.skitter", "a.skitter-search"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def site(web, **texts):
    web.page("/", [f"/{name}" for name in texts], title="Home")
    for name, text in texts.items():
        web.page(f"/{name}", title="Page", text=text)


def crawl(web, state=STATE, **settings):
    library.crawl(web.url, state=state, delay=0, **settings).run()


def found(query, state=STATE, **options):
    with library.open(state) as stored:
        return sorted(hit["url"].rpartition("/")[2] for hit in stored.search(query, **options))


def test_a_refresh_leaves_no_old_text_and_no_gone_page(web, state):
    site(web, **{name: f"Old {name}" for name in ("same", "edited", "gone", "moved", "hidden")})
    crawl(web, state)
    assert len(found("old", state)) == 5
    web.page("/", ["/same", "/edited", "/added"], title="Home")
    web.page("/edited", text="Fresh words")
    web.page("/added", text="Fresh page")
    web.replies("/gone", Reply(404))
    web.replies("/moved", redirect("/same", 301))
    web.page("/hidden", text="Old hidden", head='<meta name="robots" content="noindex">')
    library.refresh(state=state).run()
    steps = []
    assert found("old", state, progress=lambda *step: steps.append(step)) == ["same"]
    assert found("fresh", state) == ["added", "edited"]
    assert steps[-1] in ((2, 2), (3, 3)), "only what changed is indexed"
    if state.startswith("postgresql:"):
        [index] = Path("cache/skitter").iterdir()
        assert stat.S_IMODE(index.stat().st_mode) == 0o600


def test_a_twin_surfaces_when_the_shown_page_changes(web):
    site(web, a="Narwhal", b="Narwhal")
    crawl(web)
    assert found("narwhal") == ["a"]
    web.page("/a", text="Walrus")
    library.refresh(state=STATE).run()
    assert (found("narwhal"), found("walrus")) == (["b"], ["a"])


def test_changes_that_were_pruned_between_two_searches(web):
    site(web, a="Version zero", b="Version nil")
    crawl(web)
    assert found("version") == ["a", "b"]
    for text in ("Version one", "Version two", "Version three"):
        site(web, a=text, b=text + " too")
        if "three" in text:
            web.replies("/b", Reply(410))
        library.refresh(state=STATE, keep_changes=1).run()
    assert [found(word) for word in ("version", "zero", "nil", "three")] == [["a"], [], [], ["a"]]


def test_a_new_time_stamp_is_no_change_but_shows_in_the_snippet(web):
    site(web, a="Walrus. Generated at 2024-03-01 10:15:07 UTC")
    crawl(web, fields=["markdown"])
    assert found("walrus") == ["a"]
    site(web, a="Walrus. Generated at 2024-03-01 11:45:09 UTC")
    library.refresh(state=STATE).run()
    with library.open(STATE) as stored:
        assert list(stored.changes()) == []
        assert "11:45:09" in stored.search("walrus")[0]["snippet"]


@pytest.mark.parametrize("goes_on", [False, True])
def test_a_state_that_is_replaced_by_its_backup(web, goes_on):
    site(web, a="First", b="Other")
    crawl(web)
    shutil.copy(STATE, "backup")
    web.page("/a", text="Second")
    library.refresh(state=STATE).run()
    assert found("second") == ["a"]
    shutil.copy("backup", STATE)
    if goes_on:
        site(web, a="First", b="Third")
        library.refresh(state=STATE).run()
    assert [found(word) for word in ("first", "second", "third")] == [["a"], [], ["b"] * goes_on]


def test_a_fresh_crawl_gets_a_fresh_index(web, state):
    site(web, a="First")
    crawl(web, state)
    assert found("first", state) == ["a"]
    site(web, a="Second")
    crawl(web, state, fresh=True)
    assert (found("second", state), found("first", state)) == (["a"], [])


def test_an_index_that_is_deleted_or_damaged_is_built_again(web):
    site(web, a="Walrus")
    crawl(web)
    assert not os.path.exists(INDEX)
    before = Path(STATE).read_bytes()
    assert found("walrus") == ["a"]
    whole = Path(INDEX).read_bytes()
    for damaged in (b"junk" * 999, whole[:9000], whole[:8192] + b"\xff" * (len(whole) - 8192)):
        Path(INDEX).write_bytes(damaged)
        assert found("walrus") == ["a"]
    os.remove(INDEX)
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(found, ["walrus"] * 4)) == [["a"]] * 4
    assert Path(STATE).read_bytes() == before


def test_another_database_in_the_place_of_the_index_is_left_alone(web):
    site(web, a="Walrus")
    crawl(web)
    with closing(sqlite3.connect(INDEX)) as db:
        db.execute("CREATE TABLE mine (a)")
    before = Path(INDEX).read_bytes()
    assert "is not a search index" in skitter("search", "walrus", code=1).stderr
    assert Path(INDEX).read_bytes() == before


def test_with_no_room_beside_the_state_the_index_is_in_the_cache(web):
    site(web, a="Walrus")
    crawl(web)
    os.mkdir(INDEX)
    assert found("walrus") == ["a"]
    assert len(os.listdir("cache/skitter")) == 1


@pytest.mark.parametrize(
    "settings",
    [{"bodies": False, "fields": ["markdown"]}, {"bodies_at": "packs"}, {"select": {"name": "h1"}}],
    ids=str,
)
def test_any_crawl_that_kept_text_or_bodies(web, settings):
    site(web, a="Walrus", b="Narwhal")
    crawl(web, **settings)
    assert found("walrus") == ["a"]
    web.page("/b", text="Another walrus")
    library.refresh(state=STATE).run()
    assert (found("walrus"), found("narwhal")) == (["a", "b"], [])


def test_a_crawl_that_kept_no_text_says_so(web):
    site(web, a="Walrus")
    skitter("crawl", web.url, "--delay", 0, "--no-bodies", "--fields", "url", "-o", "urls.csv")
    done = skitter("search", "home")
    assert "only titles are searched" in done.stderr
    assert web.url in done.stdout


def test_a_state_of_the_first_format():
    shutil.copy(FORMATS / "1" / "state.sqlite", STATE)
    with library.open(STATE) as stored:
        page = next(page for page in stored.pages() if page.title)
        assert stored.search(page.title)[0]["url"] == page.url


def test_a_page_that_cannot_be_read_fails_alone_and_keeps_its_title(web):
    site(web, a="Walrus", b="Narwhal")
    crawl(web)
    with closing(sqlite3.connect(STATE)) as db, db:
        db.execute("UPDATE pages SET content = x'00', title = 'Torn' WHERE url LIKE '%/b'")
    done = skitter("search", "torn")
    assert f"the text of {web.url}b cannot be read" in done.stderr
    assert f"{web.url}b" in done.stdout
    assert found("walrus") == ["a"]


def test_a_pdf_is_found_by_its_text_and_title(web):
    web.page("/", ["/tea.pdf"], title="Home")
    web.file("/tea.pdf", pdf(), "application/pdf")
    crawl(web)
    assert found('brew "see the shop"') == found("tea shop") == ["tea.pdf"]


def test_pages_past_those_read_in_this_process_go_to_workers(web, monkeypatch):
    monkeypatch.setattr(extraction, "_JOB_BYTES", 1)
    monkeypatch.setattr(extraction, "_BYTES_HERE", 600)
    site(web, **{name: f"Walrus {name}" for name in "abcde"})
    crawl(web)
    assert found("walrus") == [*"abcde"]

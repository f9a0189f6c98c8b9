import os
from pathlib import Path

import pytest

import skitter
from support.command import rows
from support.command import skitter as command

FUNCTIONS = """
import os, time, skitter
print("imported")

def titles(page):
    print("parsing")
    yield {"title": page.css("h1::text").get(), "seq": page.seq}
    yield skitter.Request("/never")

def faulty(page):
    yield {"title": page.title}
    if page.url.endswith("/p1"):
        raise KeyError("price")
    if page.url.endswith("/p2"):
        os._exit(3)
    if page.url.endswith("/p3"):
        time.sleep(600)
"""


@pytest.fixture(autouse=True)
def functions():
    Path("shop.py").write_text(FUNCTIONS)


@pytest.mark.parametrize("bodies_at", [None, "packs"])
def test_a_new_function_runs_over_the_stored_pages(web, state, bodies_at):
    web.tree(40)
    before = list(skitter.crawl(web.url, state=state, bodies_at=bodies_at, select={"old": "h1"}, delay=0))
    web.log.clear()
    done = command("export", "items", "--state", state, "--parse", "shop.py:titles")
    with skitter.open(state) as stored:
        assert rows(done) == [{"url": p.url, "title": p.title, "seq": p.seq} for p in stored.pages()]
        assert list(stored.items()) == before
    assert done.stderr.count("yields requests") == 1 and not web.log


def test_a_page_that_fails_is_named_and_the_others_are_written(web):
    urls = web.tree(6)
    list(skitter.crawl(web.url, state="s.skitter", delay=0))
    words = ("--parse", "shop.py:faulty", "--parse-timeout", "2s", "-o", "a.jsonl")
    done = command("export", "items", *words, code=1)
    assert {row["url"] for row in rows("a.jsonl")} == urls - {f"{web.url}p{n}" for n in (1, 2, 3)}
    assert f"{web.url}p1: KeyError: 'price' (in faulty" in done.stderr
    assert f"{web.url}p2: its process ended with code 3" in done.stderr
    assert f"{web.url}p3: it took longer than --parse-timeout" in done.stderr
    assert "failed on 3 pages" in done.stderr


def test_a_closure_gets_documents_with_their_context(web):
    web.page("/")
    web.file("/api", '{"n": 2}', "application/json")
    list(
        skitter.crawl(web.url, state="s", parse=lambda page: skitter.Request("/api", context="tea"), delay=0)
    )
    factor = 10

    def parse(page):
        return [{"n": n * factor, "context": page.context} for n in page.jmespath("n")]

    with skitter.open("s") as stored:
        assert list(stored.items(parse=parse, fields=["n", "context"])) == [{"n": 20, "context": "tea"}]
        Path("kept.jsonl").write_text("kept")
        with pytest.raises(skitter.SkitterError, match="failed on 2 pages"):
            stored.export("items", "kept.jsonl", parse=lambda page: 1 / 0)
    assert Path("kept.jsonl").read_text() == "kept"


def test_only_the_flag_runs_a_function(web):
    web.page("/")
    items = list(skitter.crawl(web.url, state="s.skitter", select={"old": "h1"}, bodies=False))
    Path("c.toml").write_text('parse = "shop.py:titles"')
    assert rows(command("export", "items", "--config", "c.toml")) == items
    assert rows(command("export", "items", env=os.environ | {"SKITTER_PARSE": "shop.py:titles"})) == items
    for words, message in [
        (("items", "--parse", "shop.py:titles"), "--parse needs the bodies"),
        (("items", "--parse", "shop.py:nope"), "cannot load shop.py:nope"),
        (("pages", "--parse", "shop.py:titles"), "--parse does not apply to pages"),
    ]:
        assert message in command("export", *words, code=2).stderr

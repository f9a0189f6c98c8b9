import json
import os
import pty
import subprocess

import pytest

import skitter as library
from skitter._analysis.search import ranking
from skitter._analysis.search.plain_text import plain_text
from support.command import COMMAND, read_terminal, rows, skitter
from support.web import Web, html

FILLER = "Nothing much is said in this sentence, which only takes up room. " * 12
PAGES = {
    "/title": ("Kettles", "How water is boiled."),
    "/heading": ("Kitchen", "Pots.</p><h2>Kettle</h2><p>Water is boiled."),
    "/text": ("Shopping", "Buy one kettle, and water."),
    "/forms": ("Forms", f"{FILLER} The crawler retried its connections. {FILLER}"),
    "/order": ("Order", "Every record arrives exactly once, cats AND dogs."),
    "/disorder": ("Disorder", "Once upon a time, exactly at noon, records arrived for cats."),
    "/code": ("Code", "Call <code>os.path.join</code> or <code>Map.Entry</code> in C++ with max_pages."),
    "/prose": ("Prose", 'The path to join the os is C. Its <a href="/hidden-target">entry</a> is on a map.'),
    "/sharp": ("Sharp", "Written in C#, for Java™ users."),
    "/chinese": ("软件", "这是一段很长的介绍。" * 30 + "使用apt命令安装软件包。我住在北京，养了一只猫。"),
    "/apart": ("分开", "他去了东北。京剧很好听。"),
    "/japanese": ("日本語", "東京でラーメンを食べました。ﾃﾞｰﾀベース"),
    "/accents": ("Accents", "Café Straße ΟΔΌΣ Москва हिन्दी 서울에서 Łódź"),
    "/controls": ("Bell \x1b[31m\u202e", "An alarm \x1b]0;x\x07 rings."),
    "/z-shallow": ("Tie", "A walrus, number one."),
    "/irregular": ("Odd", f"{FILLER} Children tried adding statuses, and wrote indices. {FILLER}"),
    "/sections": ("Sections", "Start.</p><h2>Install</h2><p>Unpack it.</p><h2>Windows</h2><p>Click."),
    "/otter": ("Otter | The Big Book of All Animals", "It swims."),
    "/otters": ("Feeding an otter", "Give the otter fish."),
    "/twin": ("Twin", "A narwhal."),
}


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    web, state = Web(), tmp_path_factory.mktemp("search") / "site.skitter"
    web.page("/", [*PAGES, "/notes.txt"], title="Home")
    for path, (title, text) in PAGES.items():
        web.file(path, html(title, ["/a-deep", "/a-twin"], text).encode(), "text/html; charset=utf-8")
    web.page("/a-deep", title="Tie", text="A walrus, number two.")
    web.page("/a-twin", title="Twin", text="A narwhal.")
    web.file("/notes.txt", "Plain notes on penguins", "text/plain")
    library.crawl(web.url, state=state, delay=0).run()
    web.close()
    return state


def hits(state, query, **options):
    with library.open(state) as stored:
        return stored.search(query, **options)


def paths(state, query, **options):
    return " ".join(hit["url"].rpartition("/")[2] for hit in hits(state, query, **options))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("kettle", "title heading text"),
        ("retry connection", "forms"),
        ("how do I retry a connection?", "forms"),
        ("retry unicorn", ""),
        ("exactly once", "order disorder"),
        ('"exactly once"', "order"),
        ("“exactly once” cats", "order"),
        ('"exactly once', "order disorder"),
        ("cats OR dogs", "order"),
        ("cats -dogs", "order"),
        ("cats NEAR dogs", ""),
        ("kett*", ""),
        ("title:kettle", ""),
        ("(cats\0dogs) ^\ud800", "order"),
        ('* "" -', ""),
        ("os.path.join", "code"),
        ("map.entry", "code"),
        ("python.os.path.join", ""),
        ("code.os.join", "code"),
        ("child try add status write index", "irregular"),
        ('"added status" written', "irregular"),
        ("install windows", "sections"),
        ('"install windows"', ""),
        ("otter", "otter otters"),
        ("._. a..b _x_._.y", ""),
        ("c++", "code"),
        ("C#", "sharp"),
        ("java", "sharp"),
        ("max_pages", "code"),
        ("hidden", ""),
        ("猫", "chinese"),
        ("北京", "chinese"),
        ("apt命令", "chinese"),
        ("如何安装软件包", "chinese"),
        ('"如何安装软件包"', ""),
        ("北京烤鸭", ""),
        ("ラーメン 東京", "japanese"),
        ("データ", "japanese"),
        ("CAFE strasse οδος МОСКВА हिन्दी 서울 lodz", "accents"),
        ("cafe\u0301", "accents"),
        ("walrus", "z-shallow a-deep"),
        ("narwhal", "twin"),
        ("".join(map(chr, range(0x4E00, 0x4E00 + 1000))), ""),
        (" ".join(map(str, range(270))), ""),
        ("penguin", "notes.txt"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_what_a_query_finds(crawled, query, expected):
    assert paths(crawled, query) == expected


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("child", "Children"),
        ("added", "adding"),
        ("retry connection", "retried its connections"),
        ("北京", "我住在北京"),
        ("strasse", "Straße"),
    ],
)
def test_the_snippet_shows_the_match(crawled, query, shown):
    [hit] = hits(crawled, query)
    assert shown in hit["snippet"]
    assert len(hit["snippet"]) <= 202


def test_words_too_common_to_score_still_find_titles_and_headings_first(crawled, monkeypatch):
    monkeypatch.setattr(ranking, "COMMON", 2)
    monkeypatch.setattr(ranking, "MOST_SCORED", 2)
    assert paths(crawled, "kettle") == "title heading text"
    assert paths(crawled, "kettle buy") == "text"
    assert paths(crawled, "kettle", limit=1) == "title"
    assert paths(crawled, "narwhal", limit=2) == "twin"


def test_words_in_a_row_are_found_past_the_matches_that_are_scored(web, monkeypatch):
    monkeypatch.setattr(ranking, "MOST_SCORED", 1)
    web.page("/", ["/deep"], title="One", text="Pepper, then salt.")
    web.page("/deep", title="Two", text="Some salt and pepper.")
    library.crawl(web.url, state="site.skitter", delay=0).run()
    assert paths("site.skitter", "salt and pepper", limit=1) == "deep"


@pytest.mark.parametrize(("query", "limit"), [(" ", 1), ("word " * 1000, 1), ("word", 0), ("word", 1001)])
def test_a_query_past_a_limit_is_refused(crawled, query, limit):
    with pytest.raises(library.UsageError, match=r"empty|limit"):
        hits(crawled, query, limit=limit)


def test_the_command_prints_text_or_json(crawled, monkeypatch):
    monkeypatch.chdir(crawled.parent)
    done = skitter("search", "kettle", "water", "-n", 2, "--json")
    assert [list(hit) for hit in rows(done)] == [["url", "title", "snippet", "score"]] * 2
    assert done.stderr == ""
    shown = skitter("search", "alarm").stdout
    assert "Bell" in shown and "rings" in shown
    assert not {"\x1b", "\x07", "\u202e"} & set(shown)
    done = skitter("search", "unicorn")
    assert (done.stdout, done.stderr) == ("", "no page matches\n")


def test_a_query_after_two_dashes_may_look_like_a_flag(crawled):
    done = skitter("search", "--state", crawled, "--json", "--", "--max-pages")
    assert [hit["title"] for hit in rows(done)] == ["Code"]


def test_a_terminal_sees_the_index_being_built(web):
    web.tree(3)
    library.crawl(web.url, state="a.skitter", delay=0).run()
    ours, theirs = pty.openpty()
    options = {"stdout": subprocess.PIPE, "stderr": theirs, "env": os.environ | {"TERM": "xterm"}}
    done = subprocess.run([*COMMAND, "search", "p2", "--json"], check=True, **options)
    os.close(theirs)
    assert "#] 3 of 3 pages" in read_terminal(ours)
    assert json.loads(done.stdout)["url"] == web.url + "p2"


def test_markup_is_left_out_but_code_is_kept():
    markdown = (
        "## A **bold** [link](http://a/b_(c))\n\n- `a[i](x)` 2 * 3 \\[1]\n\n```py\n# not *a* [b](c)\n```\nEnd"
    )
    assert plain_text(markdown) == ("A bold link", "A bold link\na[i](x) 2 * 3 [1]\n# not *a* [b](c)\nEnd")


def test_a_query_of_punctuation_says_why_nothing_is_found(crawled):
    done = skitter("search", ":=", "--state", crawled)
    assert done.stdout == ""
    assert "punctuation is not indexed" in done.stderr

import sqlite3
from contextlib import closing

import pytest

import skitter
from skitter._model.packing import pack, unpack
from support.crawls import QUICK, STATE
from support.web import Reply

PROSE = (
    "<p>This tea is picked by hand in the spring, and dried slowly over a low fire for three days.</p>" * 4
)
FORM = '<form><input type="text" name="quantity" value="1">{}</form>'
CARDS = "<ul><li><h3>{}</h3><button>{}</button></li><li><h3>{}</h3><button>{}</button></li></ul>"
LONG = "<li><p>Green</p><p>From Japan</p><ul><li>{}</li><li>{}</li></ul></li>"
# Each has a version before, a version after, and what the diff must show.
EDITS = [
    ('<p>See <a href="/x?t=101">the topic</a> too.</p>', '<p>See <a href="/x?t=202">the topic</a> too.</p>', "t=202"),
    ("<button>Add to basket</button>", "<button>Sold out</button>", "+Sold out"),
    ('<input type="submit" value="In den Korb">', '<input type="submit" value="Ausverkauft">', "+Ausverkauft"),
    ("<button>Buy</button>", "<button disabled>Buy</button>", "+Buy (disabled)"),
    (FORM.format("<span>在庫あり</span>"), FORM.format("<span>売り切れ</span>"), "+売り切れ"),
    ('<aside><b class="badge">New</b></aside>', '<aside><b class="badge">Épuisé</b></aside>', "+Épuisé"),
    ('<a class="btn" href="/x">Buy</a>', '<span class="btn">Sold out</span>', "+Sold out"),
    ("<select><option>S<option>M</select>", "<select><option>S<option disabled>M</select>", "+M (disabled)"),
    (CARDS.format("A", "Buy", "B", "Gone"), CARDS.format("A", "Gone", "B", "Buy"), "+A: Gone"),
    ("<ol><li>Boil<li>Pour</ol>", "<ol><li>Pour<li>Boil</ol>", "+1. Pour"),
    ("<ol><li><a href=/x>X</a><li><a href=/y>Y</a></ol>", "<ol><li><a href=/y>Y</a><li><a href=/x>X</a></ol>", "Y"),
    ("<ul><li>A<ol><li>x<li>y</ol><li>B</ul>", "<ul><li>B<li>A<ol><li>y<li>x</ol></ul>", "1. y"),
    ("<ul><li>A<ul><li>x</ul><li>B<ul><li>y</ul></ul>", "<ul><li>A<ul><li>y</ul><li>B<ul><li>x</ul></ul>", "- y"),
    ("<ul><li>a<li>b</ul><ul><li>c<li>d</ul>", "<ul><li>a<li>c</ul><ul><li>b<li>d</ul>", "+- c"),
    ("<pre>- a\n- b</pre>", "<pre>- b\n- a</pre>", "- b"),
]  # fmt: skip
NOISE = [
    ("<ul><li>a<li>b<li>c</ul>", "<ul><li>c<li>a<li>b</ul>"),
    (f"<ul>{LONG.format('x', 'y')}<li>Black<br>tea</ul>", f"<ul><li>Black<br>tea</li>{LONG.format('y', 'x')}</ul>"),
    ("<blockquote><ul><li>a<li>b</ul></blockquote>", "<blockquote><ul><li>b<li>a</ul></blockquote>"),
    [f"<table><tr><th>h<th>i<tr><td>1<td><ul>{items}</ul></table>" for items in ("<li>a<li>b", "<li>b<li>a")],
    (CARDS.format("A", "Buy", "B", "Gone"), CARDS.format("B", "Gone", "A", "Buy")),
    [FORM.format(f'<input type="hidden" value="{token}"><button>Buy</button>') for token in ("abc", "xyz")],
    [FORM.format(f"<label>What is {n} + 4?</label>") for n in (3, 5)],
    [f'<a class="btn" href="/x?_wpnonce={token}">Buy</a>' for token in ("a1", "b2")],
    [f'<nav><button>Basket: {n} teas</button></nav><button><b class="badge">{n}</b></button>' for n in (1, 2)],
    [f'<img alt="Tea" src="/tea.{digest}.png?ver={digest[0]}">' for digest in ("3f2a9c1b", "77d0e4aa")],
]  # fmt: skip


def serve(web, parts):
    for number, part in enumerate(parts):
        web.replies(
            f"/{number}", Reply(body=f"<title>Tea</title><article><h1>Tea</h1>{PROSE}{part}{PROSE}</article>")
        )
    return [f"{web.url}{number}" for number in range(len(parts))]


def crawl(urls, **options):
    skitter.crawl(urls, depth=0, **QUICK | options).run()


def diffs():
    return {page.url: page.diff for page in skitter.refresh(STATE, fields="url,diff")}


@pytest.mark.parametrize("options", [{}, {"fields": "url"}, {"bodies": False}])
def test_edits_are_changes_that_the_diff_shows_and_noise_is_none(web, options):
    crawl(serve(web, [case[0] for case in EDITS + NOISE]), **options)
    urls = serve(web, [case[1] for case in EDITS + NOISE])
    found = diffs()
    assert set(found) == set(urls[: len(EDITS)])
    for url, (_, _, shown) in zip(urls, EDITS, strict=False):
        assert shown in found[url]
    assert diffs() == {}


def test_a_new_title_is_in_the_diff(web):
    web.replies("/", Reply(body="<title>Old</title><p>Tea"), Reply(body="<title>New</title><p>Tea"))
    crawl(web.url)
    assert "-Title: Old\n+Title: New" in diffs()[web.url]


def test_a_text_file_keeps_the_order_of_its_lines(web):
    web.file("/steps.txt", "- a\n- b\n", "text/plain")
    crawl(web.url + "steps.txt")
    web.file("/steps.txt", "- b\n- a\n", "text/plain")
    assert len(diffs()) == 1


def test_items_follow_a_shuffled_list_but_an_edit_to_one_is_a_change(web):
    crawl(
        serve(web, ["<ul><li>a<li>b</ul><meta name=sku content=1>"]),
        select=["all=ul", "each[]=li", "sku=meta::attr(content)"],
    )
    serve(web, ["<ul><li>b<li>a</ul><meta name=sku content=1>"])
    assert diffs() == {}
    serve(web, ["<ul><li>a<li>b</ul><meta name=sku content=2>"])
    assert len(diffs()) == 1


@pytest.mark.parametrize("bodies", [True, False])
def test_what_an_older_release_stored_is_no_change(web, bodies):
    page = "<ul><li>a</li><li>b</li></ul><input type=hidden value={}><button>{}</button>"
    crawl(serve(web, [page.format(1, "Buy")]), bodies=bodies, select="all=ul", fields="all,markdown")
    with closing(sqlite3.connect(STATE)) as db, db:
        content = unpack(db.execute("SELECT content FROM pages").fetchone()[0], list)[:6]
        if bodies:
            content[0] = "What another extractor made of it"
        db.execute("UPDATE pages SET content = ?", [pack(content)])
        db.execute(r"UPDATE items SET item = replace(item, '\n', '')")
    page = page.replace("a</li><li>b", "b</li><li>a")
    serve(web, [page.format(2, "Buy")])
    assert diffs() == {}
    with skitter.open(STATE) as stored:
        assert [item["all"] for item in stored.items()] == ["b\na"]
    serve(web, [page.format(3, "Sold out")])
    assert len(diffs()) == 1

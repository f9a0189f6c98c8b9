"""Which rows a click took off a page. No browser is needed."""

import pytest
from turbohtml import parse

from skitter._browser.replaced_rows import Change, ReplacedRows
from skitter._extract.json_documents import Readable
from skitter._extract.scripted import buttons_in


def cards(*names, note=""):
    return "".join(
        f'<div class="post-{len(n)} card"><h2>Tea {n}</h2><p>Add to cart</p>{note}</div>' for n in names
    )


def columns(count, rows):
    top, bottom = f"<p>Showing {count} teas</p>", f"<a href='?after={count}'>Go on</a>"
    return f"<div class=row>{top}</div><div class=row><section>{rows}</section>{bottom}</div>"


def shelf(letter, *names):
    return f"<section id={letter}><p>{letter * 200}</p>{cards(*names)}</section>"


def shown(*states):
    rows = ReplacedRows([".more"])
    changes = [rows.compare(state, "https://shop.example/") for state in states]
    return [
        title.text.removeprefix("Tea ") for title in parse(rows.restored(states[-1])).select("h2")
    ], changes[-1]


@pytest.mark.parametrize(
    ("states", "names"),
    [
        ([cards(*"ab"), cards(*"cd"), cards("e")], "abcde"),
        ([cards(*"ab"), cards(*"cde")], "abcde"),
        ([cards(*"abcd"), cards(*"cdef"), cards(*"efgh")], "abcdefgh"),
        ([f"<ul>{cards(*'ab')}</ul>", f"<ul>{cards(*'cd')}</ul>", "<p>No more</p>"], "abcd"),
        ([shelf("x", "a") + shelf("y", *"bc"), shelf("x", "d") + shelf("y", "e")], "adbce"),
        ([f"<main class=p1>{cards(*'abc')}</main>", f"<main class=p2>{cards(*'def')}</main>"], "abcdef"),
        ([columns(2, cards(*"ab")), columns(4, cards(*"cd"))], "abcd"),
        ([cards(*"ab"), cards(*"cd"), cards(*"ab")], "cdab"),
    ],
    ids=["pager", "longer page", "window", "empty end", "lone row", "other parent", "columns", "round"],
)
def test_replaced_rows_come_back_once(states, names):
    assert shown(*states)[0] == list(names)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (columns(4, cards(*"abcd")), columns(6, cards(*"abcdef"))),
        (cards("green", "black", note="<i>1 s</i>"), cards("green", "black", "white", note="<i>2 s</i>")),
        (cards(*"ab", note="<p>It tastes of…</p>"), cards(*"ab", note="<p>It tastes of smoke.</p>")),
        (cards(*"ab"), cards(*"ba")),
        (cards("a") + "<aside><p>We use cookies</p><p>Many of them</p></aside>", cards("a")),
        (cards("a") + "<a class=more>Show more</a>", cards("a") + "<a class=more>That is all</a>"),
    ],
    ids=["counters", "ages", "expanded", "sorted", "banner", "label"],
)
def test_other_changes_add_nothing(before, after):
    assert shown(before, after) == (shown(after)[0], Change.NO_LOSS)


def restored(states, each=None):
    rows = ReplacedRows([".more"], each)
    for state in states:
        rows.compare(state, "https://shop.example/")
    return parse(rows.restored(states[-1]))


@pytest.mark.parametrize(
    ("layout", "entry"),
    [
        (
            "<div class=col><h3>Filter</h3><ul>{side}</ul></div><div class=col>{rows}</div>",
            "Kind {n} ({page})",
        ),
        ("<div><ul>{side}</ul></div><div>{rows}</div>", "Kind {n} ({page})"),
        ("<aside><ul>{side}</ul></aside><main>{rows}</main>", "A long advertisement, {word} {n}. " * 2),
        (
            "<div class='col sidebar'><ul>{side}</ul></div><div class='col has-sidebar'>{rows}</div>",
            "{word} {n}",
        ),
        ("<main>{rows}<ul class=pagination>{side}</ul></main>", "<a href='?{word}{n}'>{n}</a>"),
    ],
    ids=["grid", "bare", "aside", "named", "page numbers"],
)
def test_a_list_beside_the_rows_comes_back_only_if_it_is_selected(layout, entry):
    def side(page, word):
        return "".join(f"<li>{entry.format(n=n, page=page, word=word)}" for n in "xyz")

    pages = enumerate(["ab", "cd", "ef"])
    states = [layout.format(side=side(page, names), rows=cards(*names)) for page, names in pages]
    whole = restored(states)
    assert [title.text[-1] for title in whole.select("h2")] == list("abcdef")
    assert [each.html for each in whole.select("li")] == [
        each.html for each in parse(states[-1]).select("li")
    ]
    assert len(restored(states, each="li").select("li")) == 9


def test_a_sidebar_that_changes_as_the_list_grows_is_not_repeated():
    states = [
        f"<aside><p>{n} green<p>{n} black</aside><main>{cards(*'abcdef'[:n])}</main>" for n in (2, 4, 6)
    ]
    assert [each.text for each in restored(states).select("aside p")] == ["6 green", "6 black"]


def test_rows_are_kept_where_they_only_look_like_a_sidebar():
    def tables(page):
        return "".join(f"<table><tr><td>{page}{n}1<tr><td>{page}{n}2</table>" for n in "12")

    assert len(restored([*map(tables, "123")]).select("td")) == 12
    form = "<form id=filters>{0}</form><ol><li>{1}a<li>{1}b</ol>"
    whole = restored([form.format(cards(*names), names[0]) for names in ("abcd", "efgh")])
    assert len(whole.select("h2")) == 8


def test_the_json_of_replaced_documents_comes_back_in_order():
    def document(names):
        own = f'<script type="application/ld+json">{{"on": "{names}"}}</script>'
        return f'<head>{own}</head>{cards(*names)}<script>shop = {{"on": "all"}}</script>'

    whole = restored([*map(document, ["ab", "cd", "ef"])])
    assert [each.value["on"] for each in Readable(whole, "").documents] == ["ab", "cd", "ef", "all"]


@pytest.mark.parametrize(
    "selector", [":contains(load more)", "div :has-text('Load')", '[id]:contains("MORE")']
)
def test_a_button_is_found_by_its_words(selector):
    tree = parse("<div id=all><a id=buy>Buy</a><a id=more>Load\n more</a></div>")
    assert [each.attr("id") for each in buttons_in(tree, selector)] == ["more"]


def test_replaced_text_that_is_no_list_is_told_of():
    assert shown(cards("green"), cards("black"))[1] is Change.TEXT
    assert shown("<p>The first chapter</p>", "<p>The second, <b>and last</b></p>")[1] is Change.TEXT

"""Which rows a click took off a page. No browser is needed."""

import pytest
from turbohtml import parse

from skitter._browser.replaced_rows import Change, ReplacedRows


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


def test_replaced_text_that_is_no_list_is_told_of():
    assert shown(cards("green"), cards("black"))[1] is Change.TEXT
    assert shown("<p>The first chapter</p>", "<p>The second, <b>and last</b></p>")[1] is Change.TEXT

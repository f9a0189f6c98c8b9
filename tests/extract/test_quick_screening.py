"""The compiled first tests of screening agree with those that they stand for."""

import random

import pytest

from skitter._policy import markup, walls
from skitter._policy.not_found import PHRASES, STEMS, says_not_found
from support.markup import broken_page
from support.needs import need_compiled

PIECES = [
    *b"< > </ <!-- --> -- <a <A> </a> </a </ab> <nav/ </NAV\n <script> </script> <textarea <textareas> <p>".split(
        b" "
    ),
    *(b" ", b"\n", b"\0", b"tea", "é".encode(), b"x" * 1200),
]


@pytest.fixture
def quick():
    need_compiled()
    from skitter._extract import quick_screening

    return quick_screening


def test_the_short_text_is_the_same(quick):
    chance = random.Random(1)
    for _ in range(3000):
        for page in broken_page(chance).encode(errors="replace"), b"".join(chance.choices(PIECES, k=24)):
            assert quick.short_text(page) == markup.short_text(page), page


@pytest.mark.parametrize("text", ["404", "Not Found", "WE CAN'T FIND IT", "Oops", "niet gevonden", "未找到"])
def test_no_notice_is_missed_wherever_it_stands(quick, text):
    assert says_not_found(text, "http://host/")
    assert quick.may_say_not_found(b"", text, None) and quick.may_say_not_found(b"", None, text.encode())
    for page in f"<h1>{text}", f"1 2<h1>Shop</h1><h2 id=a><b>{text}</b></h2>", f"<h2>{text}</h2>":
        assert quick.may_say_not_found(page.encode(), "Shop", None)


def test_an_ordinary_page_goes_no_further(quick):
    page = b"<title>Tea</title><h1>Green tea</h1><p>It grows on hills.</p><h3>Not found here</h3>"
    assert not quick.may_say_not_found(page, "Tea", None) and not quick.may_be_wall(page, 0)
    assert not quick.may_be_wall(page + b"<script></script>", 20)


def test_every_hint_of_a_wall_is_found_at_any_offset(quick):
    for hints, links in (walls.HINTS, 0), (walls.HINTS_IN_TEMPLATE, 20):
        for hint in hints:
            for before in range(9):
                assert quick.may_be_wall(b"." * before + hint.upper().encode(), links), hint
        assert not quick.may_be_wall(b"captch", links)


def test_every_notice_is_found_however_it_is_written(quick):
    for notice in map(str.strip, [*PHRASES, *STEMS]):
        escaped = notice.encode("ascii", "xmlcharrefreplace").decode()
        for written in notice, notice.title(), escaped, notice.replace(" ", "&nbsp;<b>\n"):
            assert quick.may_say_so(f"«{written}».".encode()), written
            assert quick.may_say_so(written.encode()), written
        assert (
            quick.may_say_so(f"So...  {notice.upper().replace(' ', ' -- ')}!!".encode())
            or not notice.isascii()
        )
    assert not quick.may_say_so(b"knot found, 1404 hoops") and not quick.may_say_so(b"")
    assert quick.may_say_so(b"non trouv&eacute;e") and quick.may_say_so(b"non trouv&eacutee")


@pytest.mark.parametrize(
    "text",
    [
        "Map (Java SE 17 & JDK 17)",
        "Map&lt;K,&#8203;V&gt; — found, available",
        "Grüner Tee",
        "Зелёный чай",
        "绿茶",
    ],
)
def test_signs_and_other_scripts_are_no_reason_to_go_further(quick, text):
    assert not quick.may_say_not_found(f"<h1>{text}</h1>".encode(), text, text.encode())

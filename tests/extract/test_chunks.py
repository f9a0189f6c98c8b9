"""Chunks: where they are cut, what they are called, and where they link."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from turbohtml import parse

import skitter
from skitter._extract.chunks import sections_of
from skitter._extract.section_anchors import fragments_for
from support.crawls import STATE, crawl


def texts(markdown, size):
    return [text for section in sections_of(markdown, size) for text in section.texts]


def test_headings_come_first_and_give_the_path():
    markdown = "Intro.\n\n# A\n\n## [`b_c`](http://x/) *d*\n\n```\n# no\n```\n\n## E\n\nF\n===\nG."
    assert [(section.headings, section.texts) for section in sections_of(markdown, 99) if section.texts] == [
        ((), ["Intro."]),
        (("A", "b_c d"), ["## [`b_c`](http://x/) *d*\n\n```\n# no\n```"]),
        (("A", "E"), ["## E"]),
        (("F",), ["F\n===\nG."]),
    ]


@pytest.mark.parametrize(
    "sentence",
    [
        "One two three four. ",
        "今天天气很好，我们去公园。",
        "यह एक वाक्य है। ",
        "一个很长的句子里的分句，",
        "هل هذه جملة؟ ",
        "วันนี้อากาศดีมาก ",
        "**It is bold.** ",
        "A line that\nis wrapped. ",
    ],
)
def test_a_long_paragraph_is_cut_between_sentences(sentence):
    pieces = texts("# T\n\n" + sentence * 200, 90)
    assert all(piece.endswith(sentence.strip()) and len(piece) <= 90 for piece in pieces)
    assert "".join(pieces).count(sentence.strip()) == 200


def test_a_list_is_cut_between_items_and_a_number_stays_with_its_text():
    assert texts("1. One. Two\n2. Three. Four and five\n3. Six", 20) == [
        "1. One. Two",
        "2. Three.",
        "Four and five\n3. Six",
    ]


@pytest.mark.parametrize("character", ["น้ำ", "👨‍👩‍👧", "e\u0301", "\ud800"], ids=ascii)
def test_text_with_no_break_is_cut_between_whole_characters(character):
    pieces = texts(character * 100, 23)
    assert "".join(pieces) == character * 100
    assert not any(piece.replace(character, "") for piece in pieces)


def test_a_formula_is_not_cut():
    assert all(piece.count("$") % 2 == 0 for piece in texts("so $a + b. C + d$ and " * 50, 50))


@pytest.mark.parametrize(
    ("head", "line", "foot"),
    [
        ("```py\n", "    x = 1", "\n```"),
        ("| a | b |\n| --- | --- |\n", "| 1 | 2 |", ""),
        ("$$\n", "a \\\\", "\n$$"),
    ],
)
def test_only_a_block_that_is_too_large_is_cut_and_it_keeps_its_frame(head, line, foot):
    block = head + "\n".join([line] * 40) + foot
    assert block in texts(f"Before.\n\n{block}\n\nAfter.", len(block))
    pieces = texts(block, 80)
    assert all(piece.startswith(head) and piece.endswith(foot) and len(piece) <= 80 for piece in pieces)
    assert [row for p in pieces for row in p.removeprefix(head).removesuffix(foot).split("\n")] == [line] * 40


def test_a_header_that_fits_beside_no_row_is_not_lost():
    head, row = "| Name | Use |\n| --- | --- |", f"| a | {'b' * 40} |"
    assert texts(f"# T\n\n{head}\n{row}\n{row}", 50) == [f"# T\n\n{head}", row, row]


PARTS = [
    "\n",
    "\n\n",
    "# ",
    "```",
    "$$",
    "$",
    "| ",
    "|---|\n",
    "> ",
    "- ",
    " ",
    "x",
    "xxxxxxxxx",
    ". ",
    "[",
    "](",
    ")",
]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PARTS), max_size=60).map("".join), st.integers(1, 60))
def test_no_chunk_is_empty_or_too_long_and_no_text_is_lost(markdown, size):
    markdown = markdown.replace("# ", "# h\nbody")
    pieces = texts(markdown, size)
    assert all(piece.strip() and len(piece) <= size for piece in pieces)
    assert "".join(pieces).count("x") >= markdown.count("x")


@pytest.mark.parametrize(
    ("html", "fragment"),
    [
        ('<h2 id="a b">Tea</h2>', "a%20b"),
        ('<section id=s><span id=x></span><h2>Tea<a href="#s">¶</a></h2></section>', "s"),
        ("<div id=d><div><h2>Tea</h2></div></div>", "d"),
        ("<p>Text</p><a name=n></a><h2>Tea</h2>", "n"),
        ("<h2><span id=w>Tea</span><span>[<a>edit</a>]</span></h2>", "w"),
        ("<nav><h2 id=menu>Tea</h2></nav><h2 id=real>Tea</h2>", "real"),
        ("<div id=d><p>Text</p><h2>Tea</h2></div>", None),
        ('<p id=toc>Text</p><h2><a href="#toc">Tea</a></h2>', None),
        ("<p id=twice>Text</p><h2 id=twice>Tea</h2>", None),
    ],
)
def test_a_link_goes_only_to_an_anchor_of_that_section(html, fragment):
    assert fragments_for(parse(html), ["Tea"]) == [fragment]


def test_a_heading_with_no_anchor_links_to_the_section_around_it():
    flat = "<h2 id=a>A</h2><p>x</p><h3 id=b>B</h3><p>x</p><h3>C</h3><p>x</p><h2>D</h2><p>x</p><h3>E</h3>"
    assert fragments_for(parse(flat), "ABCDE") == ["a", "b", "a", None, None]
    nested = "<h2 id=a>A</h2><p>x</p><div id=b><h4>B</h4><p>x</p><div><h3>Note</h3></div></div>"
    assert fragments_for(parse(nested), ["A", "B", "Note"]) == ["a", "b", "b"]


def test_ids_are_unique_and_outlast_an_edit_elsewhere(web):
    def chunks(title, words):
        same = "".join(f"<h2 id=n{n}>Note</h2><p>The same note.</p>" for n in (1, 2))
        web.file("/", f"<main><h1>{title}</h1><p>{words}</p>{same}</main>", "text/html")
        crawl(web.url, fresh=True, whole_page=True)
        with skitter.open(STATE) as stored:
            return list(stored.chunks())

    before, after = chunks("Tea", "First words."), chunks("Teas", "Other words.")
    assert [chunk["link"] for chunk in after] == [web.url, web.url + "#n1", web.url + "#n2"]
    assert len({chunk["id"] for chunk in before}) == 3
    assert [old["id"] == new["id"] for old, new in zip(before, after, strict=True)] == [False, True, True]

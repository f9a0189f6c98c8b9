import json

import pytest
import turbohtml

from skitter._extract.head import Head, read_head
from skitter._extract.metadata import read_metadata

URL = "https://example.com/news/flood"


def head(html):
    return read_head(turbohtml.parse(html), URL)


def metadata(html):
    return read_metadata(turbohtml.parse(html), URL)


def json_ld(text):
    return f'<script type="application/ld+json">{text}</script>'


def test_head():
    assert head(
        '<html lang=zh_hans_cn><meta name=Description content=" A\n flood. "><link rel=Canonical href=../f>'
    ) == Head("A flood.", "zh-Hans-CN", "https://example.com/f", URL)


def test_head_falls_back_and_ignores_junk():
    assert head(
        '<html lang="{{lang}}"><meta name=description content=" "><meta property=og:description content=Wet>'
        '<meta http-equiv=Content-Language content="de, en"><link rel=canonical href="javascript:a()">'
    ) == Head("Wet", "de", None, URL)


def test_the_first_base_with_an_address_counts():
    found = head("<link rel=canonical href=f><base target=_top><base href=../old/><base href=/new/>")
    assert (found.base, found.canonical) == ("https://example.com/old/", "https://example.com/old/f")


def test_a_bare_page_has_nothing():
    assert head("") == Head(None, None, None, URL)
    assert metadata("") == {
        "author": None,
        "published": None,
        "modified": None,
        "opengraph": {},
        "json_ld": [],
    }


def test_meta_tags():
    found = metadata(
        '<meta name=author content="News desk"><meta property=og:image content="//u:p@example.com/a.png">'
        "<meta property=og:title content=Flood><meta name=last-modified content=2024-05-02T08:00Z>"
    )
    assert found["author"] == "News desk"
    assert found["modified"] == "2024-05-02T08:00:00+00:00"
    assert found["opengraph"] == {"image": "https://example.com/a.png", "title": "Flood"}


def test_json_ld_names_the_author_by_reference():
    graph = [
        {"@type": "Comment", "author": "Reader", "datePublished": "2025-01-01"},
        {"@type": "Article", "author": [{"@id": "#desk"}, "Wire"], "datePublished": "2024-05-01"},
        {"@id": "#desk", "name": "News desk"},
    ]
    found = metadata(json_ld("{broken") + json_ld(f"//<![CDATA[\n{json.dumps({'@graph': graph})};\n//]]>"))
    assert (found["author"], found["published"]) == ("News desk, Wire", "2024-05-01")
    assert found["json_ld"] == [{"@graph": graph}]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("2024/5/1", "2024-05-01"),
        ("2024年5月1日", "2024-05-01"),
        ("May 1, 2024", "2024-05-01"),
        ("Wed, 01 May 2024 10:00:00 GMT", "2024-05-01T10:00:00+00:00"),
        ("Sept. 3rd, 2024", "2024-09-03"),
        ("May 1, 2024 9:30 PM", "2024-05-01"),
        ("1er août 2024", "2024-08-01"),
        ("3 de marzo de 2024", "2024-03-03"),
        ("3 марта 2024", "2024-03-03"),
        ("2024년 5월 1일", "2024-05-01"),
        ("03.04.2024", "2024-04-03"),
        ("13/04/2024", "2024-04-13"),
        ("1 May 2099", "2099-05-01"),
        ("0001-01-01T00:00:00Z", None),
        ("1970-01-01T00:00:00Z", None),
        ("9999-12-31T23:59:59Z", None),
        ("２０２４年５月１日", "2024-05-01"),
        ("1º de maio de 2024", "2024-05-01"),
        ("3 days ago", None),
        ("May 1", None),
        ("2024-13-45", None),
        ("yesterday", None),
        ("", None),
    ],
)
def test_dates(written, read):
    assert metadata(f'<article><time datetime="{written}"></time></article>')["published"] == read


@pytest.mark.parametrize(
    ("language", "read"), [("en-US", "2024-03-04"), ("en-GB", "2024-04-03"), ("fr", "2024-04-03")]
)
def test_the_language_says_whether_the_month_comes_first(language, read):
    assert metadata(f"<html lang={language}><h1>Flood</h1><p>03/04/2024")["published"] == read


PROSE = "<p>The river rose by two metres in the night, and the council has closed the lower bridge.</p>" * 8
DECLARED = "<meta property=article:published_time content=2024-05-09T01:00:00Z>"


@pytest.mark.parametrize(
    ("html", "read"),
    [
        ("<h1>Flood</h1><p>By Ada | 1 May 2024</p>", "2024-05-01"),
        (f"<p>May 1, 2024</p><h1>Flood</h1>{PROSE}", "2024-05-01"),
        ("<title>洪水</title><div>洪水</div><span>2024年5月1日 08:00</span>", "2024-05-01"),
        ("<h1>Flood</h1><dl><dt>Joined<dd>2 Jan 2011</dl><time datetime=2024-05-01>Wed</time>", "2024-05-01"),
        (f"<h1>Flood</h1>{PROSE}<p>Posted on <b>May 1, 2024</b>", "2024-05-01"),
        (f"{DECLARED}<h1>Flood</h1><p>1 May 2024", "2024-05-01"),
        (f"{DECLARED}<h1>Flood</h1><p>8 May 2024", "2024-05-09T01:00:00+00:00"),
        (f"{DECLARED}<h1>Flood</h1><p>Updated 1 June 2024", "2024-05-09T01:00:00+00:00"),
        (f"{DECLARED}<h1>Flood</h1><p>01/12/2024", "2024-05-09T01:00:00+00:00"),
        (f"<h1>Flood</h1>{PROSE}<p>1 May 2024</p><footer>© 2024</footer>", None),
        ("<h1>Flood</h1><p>On 1 May 1953 " + "the water rose and rose, " * 5, None),
        ("<h1>News</h1><h2><a href=/a>The council closes the lower bridge</a></h2><p>1 May 2024", None),
        (f"<h1>News</h1>{PROSE}<p>Posted 1 May 2024<p>Posted 2 May 2024", None),
    ],
)
def test_the_date_that_a_reader_sees(html, read):
    assert metadata(html)["published"] == read


def test_a_date_in_the_url():
    assert (
        read_metadata(turbohtml.parse(""), "https://example.com/2024/05/01/flood/")["published"]
        == "2024-05-01"
    )


def test_odd_json_ld_comes_out_as_strict_json():
    found = metadata(
        json_ld('{"a": NaN, "b": "\\ud800\\u0000", "c": 1e999, "d": 99999999999999999999, "author": [[1]]}')
        + json_ld('{"a":' * 100 + "1" + "}" * 100)
        + json_ld("[" * 100_000)
    )
    written = json.dumps(found, allow_nan=False, ensure_ascii=False).encode()
    assert b"\\u0000" not in written
    assert len(found["json_ld"]) == 2

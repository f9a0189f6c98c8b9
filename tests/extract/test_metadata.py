import json

import pytest
import turbohtml

from skitter._extract.metadata import Head, read_head, read_metadata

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
    ) == Head("A flood.", "zh-Hans-CN", "https://example.com/f")


def test_head_falls_back_and_ignores_junk():
    assert head(
        '<html lang="{{lang}}"><meta name=description content=" "><meta property=og:description content=Wet>'
        '<meta http-equiv=Content-Language content="de, en"><link rel=canonical href="javascript:a()">'
    ) == Head("Wet", "de", None)


def test_a_bare_page_has_nothing():
    assert head("") == Head(None, None, None)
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
        ("2024-13-45", None),
        ("yesterday", None),
        ("", None),
    ],
)
def test_dates(written, read):
    assert metadata(f'<article><time datetime="{written}"></time></article>')["published"] == read


def test_odd_json_ld_comes_out_as_strict_json():
    found = metadata(
        json_ld('{"a": NaN, "b": "\\ud800\\u0000", "c": 1e999, "d": 99999999999999999999, "author": [[1]]}')
        + json_ld('{"a":' * 100 + "1" + "}" * 100)
        + json_ld("[" * 100_000)
    )
    written = json.dumps(found, allow_nan=False, ensure_ascii=False).encode()
    assert b"\\u0000" not in written
    assert len(found["json_ld"]) == 2

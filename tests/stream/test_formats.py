import json
import random

import pytest

from skitter._model.errors import StreamError
from skitter._stream.formats.choice import parser_for, protocol_of


def parse(protocol, pieces, path=None, limit=100_000):
    """The records, and the fault that ended them."""
    parser, records = parser_for(protocol, path, limit, ""), []
    try:
        for piece in pieces:
            records.extend(parser.feed(piece))
        records.extend(parser.feed(b"", True))
    except StreamError as error:
        return records, str(error)
    return records, None


def splits(data):
    rng = random.Random(7)
    yield [data]
    yield [data[i : i + 1] for i in range(len(data))]
    for _ in range(40):
        cuts = sorted(rng.choices(range(len(data)), k=rng.randint(1, 12)))
        yield [data[a:b] for a, b in zip([0, *cuts], [*cuts, len(data)], strict=True)]


def value(rng, depth=0):
    kinds = [
        None,
        True,
        rng.randint(-(10**30), 10**30),
        rng.random() * 10 ** rng.randint(-20, 20),
        'é"\\\n😀茶',
    ]
    if depth < 3:
        kinds += [[value(rng, depth + 1) for _ in range(rng.randrange(3))]]
        kinds += [{key: value(rng, depth + 1) for key in rng.sample(["item", "a.b", "", "é"], 2)}] * 3
    return rng.choice(kinds)


@pytest.mark.parametrize("seed", range(8))
def test_json_gives_the_same_records_however_it_is_split(seed):
    rng = random.Random(seed)
    values = [value(rng) for _ in range(8)]
    expected = [v if isinstance(v, dict) else {"value": v} for v in values]
    for protocol, path, text in (
        ("json", None, json.dumps(values)),
        ("json", "results.item", json.dumps({"a": {"results": [1]}, "results": values, "z": [2]})),
        ("jsonl", None, "\r\n\n".join(json.dumps(v, ensure_ascii=False) for v in values)),
    ):
        for pieces in splits(b"\xef\xbb\xbf" + text.encode()):
            assert parse(protocol, pieces, path) == (expected, None)


def test_events_follow_the_standard_however_they_are_split():
    body = (
        "\ufeffdata: 茶\r\ndata:  two\r\n\r\n: note\nevent: tick\rid: 7\rdata\r\r"
        "id: a\0b\nData: no\ndata:x:y\n\nevent: lost\n\nid\ndata: z\n\ndata: unfinished\n"
    )
    expected = [
        ("message", None, "茶\n two"),
        ("tick", "7", ""),
        ("message", "7", "x:y"),
        ("message", None, "z"),
    ]
    for pieces in splits(body.encode()):
        assert [tuple(event.values()) for event in parse("sse", pieces)[0]] == expected


def test_xml_gives_the_same_records_however_it_is_split():
    body = """\n<?xml version="1.0"?><!DOCTYPE r SYSTEM "r.dtd"><r xmlns:n="urn:n"><head>no</head><list>no
        <n:item id="1"><t>茶 &amp; &uuml;</t><t><![CDATA[<b>]]></t><p c="€">2</p></n:item>
        <item>plain</item><item>a<item/>b</item>no</list></r>"""
    expected = [
        {"@id": "1", "t": ["茶 & ü", "<b>"], "p": {"@c": "€", "#text": "2"}},
        {"#text": "plain"},
        {"item": "", "#text": "ab"},
    ]
    for pieces in splits(body.encode()):
        assert parse("xml", pieces, "list/item") == (expected, None)


@pytest.mark.parametrize(
    ("protocol", "body", "fault"),
    [
        ("json", '[{"a": 1}, {"a": oops}]', "malformed JSON"),
        ("json", '[{"a": 1}, {"a": 2', "at byte 18"),
        ("json", '[{"a": 1}, 12', "at byte 13"),
        ("json", '[{"a": 1}, 1e99999999999999999999]', "malformed JSON"),
        ("json", '[{"a": 1}, ' + "[" * 300, "nested"),
        ("json", '[{"a": 1}, "' + "x" * 3000 + '"]', "larger than"),
        ("json", '[{"a": 1}, [' + "1," * 3000 + "1]]", "larger than"),
        ("jsonl", '{"a": 1}\n{"a": \n{"a": 3}\n', "line 2"),
        ("jsonl", '{"a": 1}\n' + "[" * 300 + "]" * 300, "nested"),
        ("jsonl", '{"a": 1}\n' + "1" * 3000, "larger than"),
        ("sse", "data: 1\n\n" + "data: more\n" * 300, "larger than"),
        ("xml", "<r><i/>\n<i></b></r>", "line 2"),
        ("xml", "<r><i/><i>" + "x" * 3000 + "</i></r>", "larger than"),
        ("xml", "<r><i/><!--" + "x" * 3000, "larger than"),
        ("xml", "<r><i/>" + "<i>" * 300, "nested"),
    ],
    ids=range(15),
)
def test_a_fault_comes_after_the_records_before_it(protocol, body, fault):
    for pieces in splits(body.encode()):
        records, message = parse(protocol, pieces, limit=1000)
        assert len(records) == 1
        assert fault in message


@pytest.mark.parametrize("protocol", ["json", "jsonl"])
def test_extreme_numbers(protocol):
    records, fault = parse(protocol, [b'{"n": [1e999, 1e-999, 0.0, 2.5]}\n' + b"9" * 5000 + b"\n"])
    assert records == [{"n": ["1E+999", "1E-999", 0.0, 2.5]}]
    assert "malformed JSON" in fault


@pytest.mark.parametrize("entity", ['SYSTEM "secret.txt"', '"ha ha ha"'])
def test_declared_entities_are_refused(entity, tmp_path):
    (tmp_path / "secret.txt").write_text("secret")
    records, fault = parse("xml", [f"<!DOCTYPE r [<!ENTITY e {entity}>]><r><i>&e;</i></r>".encode()])
    assert not records
    assert "entity" in fault


def test_the_first_bytes_tell_the_protocol():
    starts = [b" [", b"<?xml", b"data: ", b"da", b"\xef"]
    found = [protocol_of("http://a/", "text/plain", start, False) for start in starts]
    assert found == ["json", "xml", "sse", None, None]
    with pytest.raises(StreamError, match="does not look like"):
        protocol_of("http://a/", "text/html", b"<!DOCTYPE html>", False)


def test_text_around_children_keeps_their_words_in_order():
    body = b"<r><a> <p>CO<sub>2</sub> in <i><b>E.</b> <b>coli</b></i>.</p> </a><a>x <p>y</p></a></r>"
    first = {"p": {"sub": "2", "i": {"b": ["E.", "coli"]}, "#text": "CO2 in E. coli."}}
    for pieces in splits(body):
        assert parse("xml", pieces) == ([first, {"p": "y", "#text": "x y"}], None)
    nested = b"<r>" + b"<a>x" * 50 + b"y" * 5000 + b"</a>" * 50 + b"</r>"
    assert parse("xml", [nested], limit=10_000) == ([], "a record is larger than 10,000 bytes")


@pytest.mark.parametrize(("start", "name"), [(b"BZh9", "bzip2"), (b"\xfd7zXZ\0", "xz"), (b"PK\3\4", "zip")])
def test_an_archive_that_is_not_unpacked_is_named(start, name):
    assert protocol_of("http://127.0.0.1/d", "", start[:2], False) is None
    with pytest.raises(StreamError, match=f"packed with {name}"):
        protocol_of("http://127.0.0.1/d", "", start, False)

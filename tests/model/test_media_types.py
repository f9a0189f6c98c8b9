import pytest

from skitter._model.media_types import is_media, parse_content_type

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("text/html", ("text/html", None)),
        (' Text/HTML ;Charset="Shift_JIS"', ("text/html", "shift_jis")),
        ("text/html; charset=utf-8, text/html", ("text/html", "utf-8")),
        ("text/html charset = gbk;", ("text/html", "gbk")),
        ("charset=utf-8", ("", "utf-8")),
        ("text/html; charset=", ("text/html", None)),
        ("", ("", None)),
    ],
)
def test_content_type(header, expected):
    assert parse_content_type(header) == expected


@pytest.mark.parametrize(
    ("header", "start", "expected"),
    [
        ("image/png", PNG, True),
        ("text/html", PNG, True),
        ("", b"\0\0\0\x18ftypmp42", True),
        ("audio/mpeg", b"\x12\x34 the middle of a broadcast", True),
        ("Video/MP4; codecs=avc1", b"", True),
        ("image/svg+xml", b'<?xml version="1.0"?>\n<svg xmlns="x">', True),
        ("image/svg+xml", b"<!doctype html><html>", False),
        ("image/png", b"\n<!DOCTYPE html>", False),
        ("image/png", b"<p>Not found</p>", False),
        ("image/jpeg", b"%PDF-1.7", False),
        ("text/plain", b"BMW and ID3 tags", False),
        ("text/plain", "text".encode("utf-16"), False),
        ("application/octet-stream", b"", False),
    ],
)
def test_media(header, start, expected):
    assert is_media(header, start) is expected

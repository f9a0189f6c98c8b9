import json
import random

import pytest

from skitter._extract.sniff import sniff
from skitter._model.media_types import OFFICE_TYPES
from support.needs import need_data

PAGE = b"<!DOCTYPE html><title>x</title>"
XHTML = b'<?xml version="1.0"?>\n<html xmlns="http://www.w3.org/1999/xhtml"><body/></html>'
NOISE = random.Random(1).randbytes(2000)


@pytest.mark.parametrize("declared", ["", "text/plain", "image/png", "application/pdf", "application/x-mine"])
@pytest.mark.parametrize(
    "body",
    [PAGE, XHTML, b"\xef\xbb\xbf\n<!-- a -->" + PAGE, b"<HTML>hi</HTML>", PAGE.decode().encode("utf-16")],
)
def test_html_under_any_label(body, declared):
    assert sniff(body, declared) == "text/html"


@pytest.mark.parametrize(
    ("body", "declared", "expected"),
    [
        (b"<p>hello", "", "text/html"),
        (b"hello", "text/html", "text/html"),
        (b"<my-app></my-app>", "text/html", "text/html"),
        (b"[menu] <a href=x>x</a>", "text/html", "text/html"),
        (b"Warning: oops\n<html><body></body></html>", "", "text/html"),
        (XHTML, "application/xhtml+xml", "text/html"),
        (b"Write <html> and then </html>", "text/plain", "text/plain"),
        (b"<html> is the root element.", "text/plain", "text/plain"),
        (b'<p align="center">logo</p>\n# Readme', "text/plain", "text/plain"),
        (b"Files start with %PDF-1.4", "text/plain", "text/plain"),
        (b"%PDF-1.4", "text/html", "application/pdf"),
        (b"\n\n%PDF-1.4\nendobj\n%%EOF", "", "application/pdf"),
        (b'<?xml version="1.0"?><rss version="2.0">', "text/html", "application/rss+xml"),
        (b"<feed xmlns='x'>", "text/xml", "application/atom+xml"),
        (b'<?xml version="1.0"?><note/>', "text/plain", "application/xml"),
        (b"<article><p>x</p></article>", "text/xml", "application/xml"),
        (b'{"a": "<b>"}', "text/html", "application/json"),
        (b"[section]\na=1", "", "text/plain"),
        (b"<svg xmlns='x'/>", "", "image/svg+xml"),
        (b"a,b\n1,2", "text/csv", "text/csv"),
        (b'{"a": 1}', "application/x-mine", "application/x-mine"),
        (b"<mine/>", "application/x-mine", "application/x-mine"),
        (b"PK\x03\x04" + NOISE, "application/x-mine", "application/x-mine"),
        (NOISE, "application/x-mine", "application/x-mine"),
        (NOISE, "application/pdf", "application/pdf"),
        (NOISE, "text/html", "application/octet-stream"),
        (b"", "", "text/plain"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_content_then_header(body, declared, expected):
    assert sniff(body, declared) == expected


@pytest.mark.parametrize("declared", ["", "text/html", "application/msword"])
def test_real_files_are_known_by_content(declared):
    folder = need_data("documents")
    types = OFFICE_TYPES | {"pdf": "application/pdf", "jpg": "image/jpeg", "mp3": "audio/mpeg"}
    types |= {"m4a": "audio/mp4", "mp4": "video/mp4"}
    for name, case in json.loads((folder / "expected.json").read_text()).items():
        assert sniff((folder / name).read_bytes(), declared) == types[case["format"]], name

"""The encoding of a page or a document, and of the queries in its links.

turbohtml finds and decodes it as a browser does. The rules here cover what a browser would show garbled.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING
from urllib.parse import quote_from_bytes

from skitter._extract.charset_labels import PYTHON_CODECS, encoding_named, is_standard

# turbohtml is imported where it is used, since a page in UTF-8 can be scanned without it.
if TYPE_CHECKING:
    from turbohtml import Document

UTF8 = "UTF-8"
_WINDOWS_1252 = "windows-1252"
_UTF16 = ("UTF-16LE", "UTF-16BE")
# How far into a page a browser looks for <meta> before it parses.
_PRESCAN = 1024

_XML_DECLARATION = re.compile(rb"""\s*<\?xml[^>]{0,100}?encoding\s*=\s*["']([\w.:-]{1,40})""")
_CONTENT_CHARSET = re.compile(r"[\w/+ ]*[;, ] *charset=([\w-]+)[; ]*", re.IGNORECASE | re.ASCII)
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_ASCII = bytes(range(128))
_QUERY_SAFE = bytes(byte for byte in range(0x21, 0x7F) if byte not in b"\"#<>'")

# In these, a byte below 128 need not be ASCII.
_NOT_ASCII_BASED = (*_UTF16, "ISO-2022-JP", "ISO-2022-KR", "HZ-GB-2312", "x-user-defined")
# The Python codecs nearest to the standard's multi-byte encoders.
_ENCODERS = {
    "gbk": "gbk",
    "gb18030": "gb18030",
    "big5": "cp950",
    "shift_jis": "cp932",
    "euc-jp": "euc_jp",
    "iso-2022-jp": "iso2022_jp",
    "euc-kr": "cp949",
    **{name.lower(): codec for name, codec in PYTHON_CODECS.items()},
}


def parse_html(body: bytes, header_charset: str | None) -> tuple[Document, str]:
    """The tree, and the name of the encoding that the bytes were read in."""
    from turbohtml import parse

    name = _believed(header_charset, body)
    if name in _UTF16 and b"\0" not in body[:_PRESCAN]:
        name = None  # Markup in UTF-16 is full of zero bytes, so this label is false.
    if name not in PYTHON_CODECS:
        tree = parse(body, encoding=name, detect_encoding=True, positions=False)
        name = name or _corrected(tree, body)
    if name in PYTHON_CODECS:
        return parse(decode_text(body, name), positions=False), name
    if name != tree.encoding:
        tree = parse(body, encoding=name, positions=False)
    return tree, tree.encoding or UTF8


def charset_by_header(body: bytes, header_charset: str | None) -> str | None:
    """The encoding that `parse_html` would find, if a byte order mark of UTF-8 or the header settles it."""
    if body.startswith(codecs.BOM_UTF8):
        return UTF8
    return _believed(header_charset, body) if header_charset else None


def charset_by_markup(body: bytes, meta: Mapping[str, str] | None) -> str | None:
    """The encoding that `parse_html` would find otherwise, or None if that takes a tree or a guess.

    `meta` holds the attributes of the first <meta> that speaks of a charset.
    """
    if 0 in body[:2]:
        return None
    if meta is not None:
        label = meta.get("charset")
        if label is None and (match := _CONTENT_CHARSET.fullmatch(meta.get("content", "")[:200])):
            label = match[1]
        if label in ("utf-8", UTF8) and body.isascii():
            return UTF8
        return _believed(label, body) if label and len(label) < 40 and is_standard(label) else None
    # The detector takes an escape for a sign of ISO-2022-JP.
    if 0x1B in body:
        return None
    return _xml_encoding(body) or (_WINDOWS_1252 if body.isascii() else UTF8 if _is_utf8(body) else None)


def as_utf8(body: bytes, charset: str) -> bytes | None:
    """None for an encoding in which markup is not ASCII."""
    if charset in _NOT_ASCII_BASED:
        return None
    return body if body.isascii() else _decode(body, charset).encode()


def decode_text(body: bytes, header_charset: str | None) -> str:
    """The text of a document that is not HTML, or of a page whose charset `parse_html` has found."""
    from turbohtml import parse

    # Given no more than a byte order mark, the parser names its encoding.
    marked = parse(body[:3])
    if marked.encoding_confidence == "certain":
        return body.decode(str(marked.encoding), "replace").removeprefix("\ufeff")
    return _decode(body, _believed(header_charset, body) or _xml_encoding(body) or _detected(body))


def encode_query(query: str, charset: str) -> str:
    """Percent-encode the non-ASCII characters of a link's query, as a browser does on a page in `charset`."""
    if query.isascii():
        return query
    encode = _encoder(charset.lower())

    def escape(run: str) -> str:
        try:
            return quote_from_bytes(encode(run), _QUERY_SAFE)
        except UnicodeEncodeError:
            if len(run) > 1:
                return "".join(map(escape, run))
            return escape("\ufffd") if "\ud800" <= run <= "\udfff" else f"%26%23{ord(run)}%3B"

    return _NON_ASCII.sub(lambda match: escape(match[0]), query)


def _corrected(tree: Document, body: bytes) -> str | None:
    """The encoding of a page that no header describes: turbohtml's choice, unless that is plainly wrong."""
    name = tree.encoding
    if name == "replacement":
        return _meta_encoding(body) or _xml_encoding(body) or _detected(body)
    if tree.encoding_confidence == "certain":
        return _believed(name, body) or _xml_encoding(body) or _detected(body)
    if declared := _xml_encoding(body) or (None if body.isascii() else _meta_encoding(body)):
        return declared
    return UTF8 if name != UTF8 and not body.isascii() and _is_utf8(body) else name


def _believed(label: str | None, body: bytes) -> str | None:
    """The encoding that a label names. Servers and templates often say UTF-8 of text that is not."""
    name = encoding_named(label) if label else None
    return None if name == UTF8 and not (_starts_as_utf8(body) or _is_utf8(body)) else name


def _meta_encoding(body: bytes) -> str | None:
    """What the first <meta> declares by a label that browsers do not know, or refuse."""
    from turbohtml import parse

    start = parse(body[:_PRESCAN], encoding=_WINDOWS_1252)
    meta = start.select_one("meta[charset], meta[http-equiv=content-type i][content*=charset i]")
    if meta is None:
        return None
    label = meta.attr("charset") or (meta.attr("content") or "").rpartition("=")[2]
    return None if is_standard(label) else _declared(label, body)


def _xml_encoding(body: bytes) -> str | None:
    """The encoding by XML's rules, which feeds and XHTML rely on and turbohtml does not apply."""
    if body.startswith((b"<\0", b"\0<")):
        return "UTF-16LE" if body[0] else "UTF-16BE"
    match = _XML_DECLARATION.match(body)
    return _declared(match[1].decode(), body) if match else None


def _declared(label: str, body: bytes) -> str | None:
    """A declaration that could be read as ASCII is not in UTF-16."""
    return _believed(UTF8 if encoding_named(label) in _UTF16 else label, body)


def _detected(body: bytes) -> str:
    """The encoding by the bytes alone."""
    if not body.isascii() and _is_utf8(body):
        return UTF8
    from turbohtml.detect import detect

    # The padding keeps a false <meta> out of the detector's sight.
    return detect(b" " * _PRESCAN + body).encoding or UTF8


def _starts_as_utf8(body: bytes) -> bool:
    """A quick yes, since decoding all of a page to test its label would add a fifth to the parse."""
    if body.isascii():
        return True
    start = continuations = 0
    # Other encodings do not give this many valid sequences by chance.
    while continuations < 8:
        try:
            text, used = codecs.utf_8_decode(body[start : start + 4096], "strict", False)
        except UnicodeDecodeError:
            return False
        if not used:
            return start == len(body)
        start += used
        continuations += used - len(text)
    return True


def _is_utf8(body: bytes) -> bool:
    """Allows for stray bytes and a cut last character, for which turbohtml would garble the whole page."""
    text, used = codecs.utf_8_decode(body, "replace", False)
    bad = text.count("\ufffd") - body.count("\ufffd".encode())
    good = len(text) - bad - (len(body) - len(body.translate(None, _ASCII)))
    # One last byte alone is as likely to be a Latin letter as the start of a character.
    return bad <= good and (good > 0 or len(body) - used != 1)


def _decode(body: bytes, name: str) -> str:
    import turbohtml.detect  # noqa: F401  (registers the whatwg-* codecs)

    return body.decode(PYTHON_CODECS.get(name, f"whatwg-{name}"), "replace")


@lru_cache(maxsize=64)
def _encoder(name: str) -> Callable[[str], bytes]:
    if name.startswith("utf-"):
        return str.encode
    if name == "gbk":
        return lambda text: b"\x80" if text == "€" else text.encode("gbk")
    if codec := _ENCODERS.get(name):
        return lambda text: text.encode(codec)
    characters = _decode(bytes(range(256)), name)
    table = {ord(character): byte for byte, character in enumerate(characters) if character != "\ufffd"}
    return lambda text: codecs.charmap_encode(text, "strict", table)[0]

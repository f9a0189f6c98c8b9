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

_USUAL_LABELS = {"utf-8": UTF8, **dict.fromkeys(("iso-8859-1", "us-ascii", _WINDOWS_1252), _WINDOWS_1252)}
# In these, a byte below 128 need not be ASCII.
_NOT_ASCII_BASED = (*_UTF16, "ISO-2022-JP", "x-user-defined")
# Names that servers send and the Encoding Standard does not list.
_EXTRA_LABELS = {"cp932": "sjis", "cp936": "gbk", "cp949": "euc-kr", "cp950": "big5", "latin-1": "latin1"}
# The Python codecs nearest to the standard's multi-byte encoders.
_ENCODERS = {
    "gbk": "gbk",
    "gb18030": "gb18030",
    "big5": "cp950",
    "shift_jis": "cp932",
    "euc-jp": "euc_jp",
    "iso-2022-jp": "iso2022_jp",
    "euc-kr": "cp949",
}


def parse_html(body: bytes, header_charset: str | None) -> Document:
    """The tree. Its `encoding` is the WHATWG name of what the bytes were read as."""
    from turbohtml import parse

    name = _believed(header_charset, body)
    if name in _UTF16 and b"\0" not in body[:_PRESCAN]:
        name = None  # Markup in UTF-16 is full of zero bytes, so this label is false.
    tree = parse(body, encoding=name, detect_encoding=True, positions=False)
    name = name or _corrected(tree, body)
    return tree if name == tree.encoding else parse(body, encoding=name, positions=False)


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
        return _believed(label, body) if label and len(label) < 40 and _is_standard(label) else None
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
    if tree.encoding_confidence == "certain" or name == "replacement":
        return _believed(name, body) or _xml_encoding(body) or _detected(body)
    if declared := _xml_encoding(body):
        return declared
    return UTF8 if name != UTF8 and not body.isascii() and _is_utf8(body) else name


def _believed(label: str | None, body: bytes) -> str | None:
    """The encoding that a label names. Servers and templates often say UTF-8 of text that is not."""
    name = _standard_name(label) if label else None
    return None if name == UTF8 and not (_starts_as_utf8(body) or _is_utf8(body)) else name


@lru_cache(maxsize=256)
def _standard_name(label: str) -> str | None:
    label = label.strip().lower()
    if label in _USUAL_LABELS:
        return _USUAL_LABELS[label]
    from turbohtml import parse

    for spelling in (_EXTRA_LABELS.get(label, label), label.replace("_", "-")):
        try:
            name = parse(b"", encoding=spelling).encoding
        except (LookupError, ValueError):
            continue
        # A browser blanks a page with such a label. Detection keeps what it can.
        return None if name == "replacement" else name
    return None


def _is_standard(label: str) -> bool:
    """Whether a browser knows a label as it is written. It would go on to the next <meta> otherwise."""
    if (label := label.lower()) in _USUAL_LABELS:
        return True
    from turbohtml import parse

    try:
        return label.isascii() and bool(parse(b"", encoding=label).encoding)
    except (LookupError, ValueError):
        return False


def _xml_encoding(body: bytes) -> str | None:
    """The encoding by XML's rules, which feeds and XHTML rely on and turbohtml does not apply."""
    if body.startswith((b"<\0", b"\0<")):
        return "UTF-16LE" if body[0] else "UTF-16BE"
    match = _XML_DECLARATION.match(body)
    name = _standard_name(match[1].decode()) if match else None
    # A declaration that could be read as ASCII is not in UTF-16.
    return _believed(UTF8 if name in _UTF16 else name, body)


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

    return body.decode(f"whatwg-{name}")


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

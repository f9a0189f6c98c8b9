"""Bytes to text in a browser's order (byte order mark, header, declaration, detection), and queries back."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable
from functools import cache, lru_cache
from urllib.parse import quote_from_bytes

UTF8 = "UTF-8"
_DEFAULT = "windows-1252"
_BOMS = {codecs.BOM_UTF8: UTF8, codecs.BOM_UTF16_LE: "UTF-16LE", codecs.BOM_UTF16_BE: "UTF-16BE"}
_ANY_BOM = tuple(_BOMS)
_PRESCAN = 1024
_LATE_META = 256 * 1024

_META = re.compile(rb"<meta[\s/][^<>]{0,512}?charset[^<>]{0,512}>", re.IGNORECASE)
_XML_DECLARATION = re.compile(rb"""\s*<\?xml[^>]{0,100}?encoding\s*=\s*["']([\w.:-]{1,40})""")
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_ASCII = bytes(range(128))
_BLANK_NON_ASCII = bytes(byte if byte < 128 and byte != 0x1B else ord("?") for byte in range(256))
_QUERY_SAFE = bytes(byte for byte in range(0x21, 0x7F) if byte not in b"\"#<>'")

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


def decode_text(body: bytes, header_charset: str | None, *, html: bool) -> tuple[str, str]:
    """The text, and the WHATWG name of the encoding that it was in."""
    if body.startswith(_ANY_BOM):
        bom = next(filter(body.startswith, _BOMS))
        return body[len(bom) :].decode(_BOMS[bom], "replace"), _BOMS[bom]
    name = _standard_name(header_charset) if header_charset else None
    if html and name in ("UTF-16LE", "UTF-16BE") and b"\0" not in body[:_PRESCAN]:
        name = None  # Markup in UTF-16 is full of zero bytes.
    name = name or _declared(body, html)
    if name not in (None, UTF8):
        return _decode(body, name), name
    text = _as_utf8(body)
    if text is not None and (name or not text.isascii()):
        return text, UTF8
    if text is not None and "\x1b$" not in text:
        return text, _DEFAULT if html else UTF8
    name = _declared(body, html)
    if name in (None, UTF8):
        name = _detected(body)
    return _decode(body, name), name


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


@lru_cache(maxsize=256)
def _standard_name(label: str) -> str | None:
    from turbohtml import parse

    label = label.strip().lower()
    for spelling in (_EXTRA_LABELS.get(label, label), label.replace("_", "-")):
        try:
            name = parse(b"", encoding=spelling).encoding
        except (LookupError, ValueError):
            continue
        return _usable(name)
    return None


def _usable(name: str | None) -> str | None:
    """Browsers blank a page labelled with a "replacement" encoding; detection keeps what it can."""
    return None if name == "replacement" else name


def _declared(body: bytes, html: bool) -> str | None:
    """The encoding that the document itself names."""
    if body.startswith((b"<\0", b"\0<")):
        return "UTF-16LE" if body[0] else "UTF-16BE"
    if html and (name := _meta_charset(body)):
        return name
    match = _XML_DECLARATION.match(body)
    name = _standard_name(match[1].decode()) if match else None
    return UTF8 if name in ("UTF-16LE", "UTF-16BE") else name


def _meta_charset(body: bytes) -> str | None:
    first = _META.search(body, 0, _PRESCAN)
    name = (first and _named_at_end(body[: first.end()])) or _named_in(body[:_PRESCAN], _prescan())
    if name is None and (ends := [match.end() for match in _META.finditer(body, 0, _LATE_META)]):
        from turbohtml import parse

        # Only a real parse knows whether a late <meta> is a tag, or text inside a script or comment.
        name = _named_in(body[: ends[-1]], lambda markup: parse(markup, positions=False).encoding)
    return _usable(name)


@lru_cache(maxsize=64)
def _named_at_end(start: bytes) -> str | None:
    """The pages of a site mostly begin alike, up to their <meta>."""
    return _named_in(start, _prescan())


def _named_in(markup: bytes, sniff: Callable[[bytes], str | None]) -> str | None:
    """turbohtml does not say whether it read a name or guessed one. A guess changes with the text."""
    markup = markup.translate(_BLANK_NON_ASCII)
    name = sniff(markup or b" ")
    return name if name != _DEFAULT or sniff(markup + "é".encode()) == _DEFAULT else None


@cache
def _prescan() -> Callable[[bytes], str | None]:
    from turbohtml.detect import detect

    return lambda markup: detect(markup).encoding


def _detected(body: bytes) -> str:
    # The padding keeps a wrong <meta> out of the detector's sight.
    return _prescan()(b" " * _PRESCAN + body) or _DEFAULT


def _as_utf8(body: bytes) -> str | None:
    """The text, unless it is plainly not UTF-8. A few stray bytes or a cut last character are forgiven."""
    try:
        return body.decode()
    except UnicodeDecodeError:
        text, used = codecs.utf_8_decode(body, "replace", False)
    bad = text.count("\ufffd") - body.count("\ufffd".encode())
    good = len(text) - bad - (len(body) - len(body.translate(None, _ASCII)))
    cut = len(body) - used
    # One last byte alone is as likely to be a Latin letter as the start of a character.
    if bad > good or (cut == 1 and not good):
        return None
    return text + "\ufffd" if cut else text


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

"""Which parser a body needs."""

from __future__ import annotations

import re
from codecs import BOM_UTF8

from skitter._model.errors import StreamError
from skitter._stream.formats.json import JsonLines, JsonValues
from skitter._stream.formats.sse import Events
from skitter._stream.formats.xml import Elements

Parser = Events | JsonLines | JsonValues | Elements

_LINES_TYPE = re.compile(r"nd-?json|jsonl|json-?lines|ldjson")
_LINES_NAME = re.compile(r"\.(?:jsonl|ndjson)(?:\.gz|\.zst)?$")
_STARTS = {
    "xml": (b"<", b"\xff\xfe", b"\xfe\xff"),
    "json": (b"{", b"["),
    "sse": (b":", b"data:", b"event:", b"id:", b"retry:"),
}
_PAGE = (b"<!doctype html", b"<html")
_ARCHIVES = {b"BZh": "bzip2", b"\xfd7zXZ": "xz", b"PK\x03\x04": "zip"}
_MOST_BLANK = 65536


def protocol_of(url: str, content_type: str, start: bytes, last: bool) -> str | None:
    """What a body holds, or None if it is too early to tell."""
    kind = content_type.partition(";")[0].strip().lower()
    if kind == "text/event-stream":
        return "sse"
    if _LINES_TYPE.search(kind):
        return "jsonl"
    for mark, name in _ARCHIVES.items():
        if start.startswith(mark):
            raise StreamError(f"the body is packed with {name}", "only gzip and zstd files are unpacked")
        if not last and mark.startswith(start):
            return None
    text = start.lstrip(BOM_UTF8).lstrip()[:16].lower()
    marks = (*_PAGE, *(mark for marks in _STARTS.values() for mark in marks))
    if not last and len(start) < _MOST_BLANK and any(m.startswith(text) and m != text for m in marks):
        return None
    if not text.startswith(_PAGE):
        if not text or _LINES_NAME.search(url.partition("?")[0]):
            return "jsonl"
        for protocol, starts in _STARTS.items():
            if text.startswith(starts):
                return protocol
        if kind.endswith("json"):
            return "json"
    raise StreamError(
        f"the body ({kind[:100] or 'of no type'}) does not look like SSE, JSON or XML",
        "say what it is with --protocol; for web pages, use skitter crawl",
    )


def parser_for(protocol: str, path: str | None, limit: int, last_id: str) -> Parser:
    if protocol == "sse":
        return Events(limit, last_id)
    if protocol == "xml":
        return Elements(limit, path)
    return JsonLines(limit) if protocol == "jsonl" and not path else JsonValues(limit, path)

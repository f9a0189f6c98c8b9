"""The media type of a body: by its content first, and by its header where the content allows."""

from __future__ import annotations

import re

from skitter._model.media_types import (
    MEDIA_FAMILIES,
    OFFICE_TYPES,
    OLE,
    PDF,
    SVG,
    ZIP,
    root_element,
    type_by_signature,
)

HTML = "text/html"
TEXT = "text/plain"
JSON = "application/json"
XML = "application/xml"
BINARY = "application/octet-stream"

_ALIASES = {
    "application/xhtml+xml": HTML,
    "text/xml": XML,
    "text/json": JSON,
    "text/rtf": OFFICE_TYPES["rtf"],
    "application/x-pdf": PDF,
    **dict.fromkeys(
        (
            BINARY,
            "binary/octet-stream",
            "application/binary",
            "application/download",
            "application/force-download",
            "application/x-download",
            "application/unknown",
            "unknown/unknown",
            "application/x-httpd-php",
        ),
        "",
    ),
}
_FEEDS = {"rss": "application/rss+xml", "feed": "application/atom+xml"}
_DOCUMENTS = frozenset({PDF, *OFFICE_TYPES.values()})
# Types whose files we would recognise. Any other is somebody's own, and is believed unless disproved.
_CHECKABLE = frozenset({"", HTML, TEXT, JSON, XML, ZIP, "application/gzip", *_FEEDS.values(), *_DOCUMENTS})
_PACKAGE_FOLDERS = {"docx": b"word/_rels/", "pptx": b"ppt/_rels/", "xlsx": b"xl/_rels/"}

_HTML_PAGE = re.compile(
    rb"(?:\xef\xbb\xbf|\s++|<\?[^>]*+>|<!--.*?-->|(?!))*+<(?:!doctype\s+html|(?:html|head|body)(?:\s[^>]*+)?>\s*<)",
    re.DOTALL | re.IGNORECASE,
)
_HTML_TAG = re.compile(
    "html|head|body|title|meta|link|base|script|style|i?frame|frameset|h[1-6r]|div|span|p|a|b|i|br|img|pre"
    "|table|font|center|form|[uod]l|main|nav|header|section|article"
)
_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*[\[{]")
_NOT_CONTROL = bytes(range(32, 256)) + b"\t\n\f\r\x1b"


def sniff(body: bytes, declared: str) -> str:
    """`declared` is the type from `parse_content_type`."""
    if declared == HTML and body.startswith((b"<!DOCTYPE html", b"<!doctype html", b"<html")):
        return HTML
    declared = _ALIASES.get(declared, declared)
    if signed := type_by_signature(body):
        return _signed_type(body, signed, declared)
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        body = body.decode("utf-16", "replace").encode()
    if _HTML_PAGE.match(body, 0, 64 * 1024):
        return HTML
    head = body[:1024]
    if b"%PDF-" in head and (declared == PDF or (b"%%EOF" in body[-1024:] and b"endobj" in body)):
        return PDF
    if root := root_element(body)[0]:
        return _markup_type(body, root, declared)
    if declared not in _CHECKABLE or not body:
        return declared or TEXT
    if len(head.translate(None, _NOT_CONTROL)) > len(head) // 32:
        if declared in (HTML, TEXT) and b"\0\0" not in head and head.count(0) > len(head) // 4:
            return declared  # UTF-16 with no byte order mark
        if declared == HTML and b"</" in head and b"<html" in head.lower():
            return HTML
        return declared if declared in _DOCUMENTS or declared in (ZIP, "application/gzip") else BINARY
    if _JSON_START.match(head) and (declared == JSON or _is_json(body)):
        return JSON
    if declared == HTML or (declared != TEXT and _closes_html(body)):
        return HTML
    return TEXT


def _signed_type(body: bytes, signed: str, declared: str) -> str:
    if signed in (ZIP, OLE):
        return _container_type(body, signed, declared)
    if signed == "application/gzip" and declared not in _CHECKABLE:
        return declared
    # These containers hold sound, pictures or both, and only the header says which.
    if signed in ("video/mp4", "video/webm", "audio/ogg") and declared.startswith(MEDIA_FAMILIES[1:]):
        return declared
    return signed


def _container_type(body: bytes, container: str, declared: str) -> str:
    import anydoc

    kind: str | None = anydoc.format_from_bytes(body)
    if kind == "xlsx" and container == OLE:
        kind = "xls"
    if kind in OFFICE_TYPES:
        return OFFICE_TYPES[kind]
    if declared not in _CHECKABLE or declared in OFFICE_TYPES.values():
        return declared
    # A cut file has lost its directory, and should be reported as damaged, not as an unknown archive.
    for name, media_type in OFFICE_TYPES.items():
        folder = _PACKAGE_FOLDERS.get(name)
        if body.startswith(b"mimetype" + media_type.encode(), 30) or (
            folder and b"[Content_Types].xml" in body[:4096] and folder in body
        ):
            return media_type
    return container


def _markup_type(body: bytes, root: str, declared: str) -> str:
    if root == "svg":
        return HTML if declared == HTML and b"<?xml" not in body[:64] else SVG
    if declared not in _CHECKABLE and not declared.startswith(MEDIA_FAMILIES) and root not in _FEEDS:
        return HTML if root == "html" and _closes_html(body) else declared
    if root in _FEEDS:
        return _FEEDS[root]
    if root == "rdf" and b"purl.org/rss/1.0" in body[:4096]:
        return _FEEDS["rss"]
    if root in ("urlset", "sitemapindex"):
        return XML
    says_xml = b"<?xml" in body[:256]
    if _HTML_TAG.fullmatch(root):
        if _closes_html(body) or declared == HTML:
            return HTML
        return XML if says_xml or declared == XML else TEXT if declared == TEXT else HTML
    if declared == HTML and (not says_xml or _closes_html(body)):
        return HTML
    return XML if says_xml or declared != TEXT else TEXT


def _closes_html(body: bytes) -> bool:
    return body[-256:].rstrip().lower().endswith((b"</html>", b"</body>"))


def _is_json(body: bytes) -> bool:
    import msgspec

    try:
        msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf"), type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True

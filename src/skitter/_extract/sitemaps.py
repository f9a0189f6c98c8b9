"""Sitemaps in every form, known by their content and read as a stream."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain

from skitter._model.codings import CHUNK, GZIP_MAGIC, Decoder
from skitter._model.media_types import root_element
from skitter._model.reasons import PageError, Reason

MAX_URLS = 50_000
MAX_BYTES = 50 * 1024 * 1024
_MAX_DEPTH = 100
_MAX_TOKEN = 1024 * 1024

# For each root element: its entries, and their children that hold an address or a date, the best first.
_SITEMAP = (("url", "sitemap"), ("loc",), ("lastmod",))
_RSS = (("item",), ("link", "guid"), ("updated", "pubdate", "date"))
_ATOM = (("entry",), ("link",), ("updated", "published"))
_LAYOUTS = {"urlset": _SITEMAP, "sitemapindex": _SITEMAP, "rss": _RSS, "rdf": _RSS, "feed": _ATOM}

_URL_LINE = re.compile(r"https?://[^\s<>]+", re.IGNORECASE)
_ENCODING = re.compile(rb"""<\?xml[^>]{0,100}?encoding\s*=\s*["']([\w-]{1,40})""")
# The parser never sees an ampersand: so it can expand no entity, and a bare one in a URL is no error.
_AMPERSAND = "\ufdd0"
_REFERENCE = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_OTHER_REFERENCE = re.compile(r"&([\w.-]+);")


@dataclass(slots=True)
class Sitemap:
    """URLs as written, each page with its last change in epoch seconds. `note` says why it is incomplete."""

    pages: list[tuple[str, float | None]] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    note: str | None = None

    def check_room(self) -> None:
        if len(self.pages) + len(self.sitemaps) >= MAX_URLS:
            raise PageError(Reason.TOO_LARGE, f"more than {MAX_URLS:,} URLs, a fixed limit")


def read_sitemap(body: bytes, url: str, *, expected: bool) -> Sitemap | None:
    """None if this is no sitemap. Text lists and feeds count only where a sitemap is `expected`."""
    head, rest = _open(body)
    root, start = root_element(head)
    if expected and root not in _LAYOUTS and (skip := head.find(b"<?xml", 1, 4096)) > 0:
        root, start = root_element(head[skip:])  # A script printed warnings first.
        start += skip
    layout = _LAYOUTS.get(root)
    if layout is not _SITEMAP and not (expected and (layout or _lists_urls(head))):
        return None
    sitemap = Sitemap()
    try:
        if layout:
            entities = {name.decode() for name in re.findall(rb"<!ENTITY\s+([\w.-]+)", head[:start])}
            _Entries(sitemap, layout, entities).read(_texts(chain([head[start:]], rest), _codec(head)))
        else:
            _read_lines(sitemap, _texts(chain([head], rest), "utf-8-sig"))
    except PageError as error:
        sitemap.note = f"read only in part: {error}"
    sitemap.sitemaps = [child for child in sitemap.sitemaps if child != url]
    return sitemap


def is_url_list(body: bytes) -> bool:
    """Whether this is a text sitemap: a URL on each line."""
    return _lists_urls(_open(body)[0])


def _lists_urls(head: bytes) -> bool:
    lines = [line.strip() for line in head[:16384].decode("utf-8-sig", "replace").splitlines()]
    lines = [line for line in lines if line and not line.startswith("#")]
    return sum(_URL_LINE.fullmatch(line) is not None for line in lines) * 2 > len(lines)


def _open(body: bytes) -> tuple[bytes, Iterator[bytes]]:
    """The start of the content, enough to tell what it is, and the chunks after it. UTF-16 becomes UTF-8."""
    chunks = _unpacked(body)
    head = b""
    try:
        while len(head) < 64 * 1024 and (chunk := next(chunks, None)):
            head += chunk
    except PageError as error:
        chunks = _failing(error)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        chunks = (text.encode() for text in _texts(chain([head], chunks), "utf-16"))
        head = next(chunks)
    return head, chunks


def _failing(error: PageError) -> Iterator[bytes]:
    yield b""
    raise error


def _unpacked(body: bytes) -> Iterator[bytes]:
    if body.startswith(GZIP_MAGIC):
        # A layer that is not gzip passes through. The cap on layers is above ours, so that ours cuts first.
        chunks = Decoder("gzip, identity, identity", 2 * MAX_BYTES).feed(body, last=True)
    else:
        chunks = (body[start : start + CHUNK] for start in range(0, len(body), CHUNK))
    room = MAX_BYTES
    for chunk in chunks:
        yield chunk[:room]
        room -= len(chunk)
        if room < 0:
            raise PageError(Reason.TOO_LARGE, f"more than {MAX_BYTES >> 20} MB, a fixed limit")


def _codec(head: bytes) -> str:
    """The declared encoding, if Python has it and it agrees with the ASCII that it was declared in."""
    match = _ENCODING.search(head, 0, 4096)
    try:
        name = match[1].decode() if match else "utf-8"
        return name if b"<?xml".decode(name, "replace") == "<?xml" else "utf-8"
    except (LookupError, ValueError):
        return "utf-8"


def _texts(chunks: Iterable[bytes], codec: str) -> Iterator[str]:
    return map(codecs.getincrementaldecoder(codec)("replace").decode, chunks)


def _read_lines(sitemap: Sitemap, texts: Iterable[str]) -> None:
    unfinished = ""
    for text in chain(texts, ["\n"]):
        *lines, unfinished = (unfinished + text).replace("\r", "\n").split("\n")
        for line in map(str.strip, filter(None, lines)):
            if _URL_LINE.match(line):
                sitemap.check_room()
                sitemap.pages.append((line, None))
        if len(unfinished) > _MAX_TOKEN:
            raise PageError(Reason.DAMAGED, "a line of more than 1 MB")


class _Entries:
    """Adds the entries of an XML sitemap or feed to `sitemap`."""

    def __init__(self, sitemap: Sitemap, layout: tuple[tuple[str, ...], ...], entities: set[str]) -> None:
        self.sitemap = sitemap
        self.entries, self.addresses, self.dates = layout
        self.entities = entities
        self.path: list[str] = []
        self.values: dict[str, str] = {}
        self.text = ""

    def read(self, texts: Iterable[str]) -> None:
        # Imported here, since most bodies that are tested for a sitemap are none.
        from skitter._extract.xml_reader import Handlers, read_xml, without_forbidden

        read_xml(
            (without_forbidden(text).replace("&", _AMPERSAND).encode(errors="replace") for text in texts),
            Handlers(self.start, self.end, self.characters),
            max_depth=_MAX_DEPTH,
            too_deep=f"elements nested more than {_MAX_DEPTH} deep",
            max_token=_MAX_TOKEN,
        )

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        name = tag.rpartition(":")[2].lower()
        if name in self.entries:
            self.values = {}
        elif name == "link" and "href" in attributes and attributes.get("rel", "alternate") == "alternate":
            self.keep(name, attributes["href"])
        self.path.append(name)
        self.text = ""

    def characters(self, text: str) -> None:
        if len(self.text) < 64 * 1024:
            self.text += text

    def end(self, tag: str) -> None:
        name = self.path.pop()
        if name in self.entries:
            self.add_entry(name)
        elif name in self.addresses or name in self.dates:
            self.keep(name, self.text)
        self.text = ""

    def keep(self, name: str, value: str) -> None:
        value = value.strip()
        in_entry = self.path and self.path[-1] in self.entries
        if in_entry and value and (name != "guid" or _URL_LINE.fullmatch(value)):
            self.values.setdefault(name, value)

    def add_entry(self, entry: str) -> None:
        values, self.values = self.values, {}
        url = next((values[name] for name in self.addresses if name in values), None)
        if url is None:
            return
        if _AMPERSAND in url:
            from html import unescape

            url = url.replace(_AMPERSAND, "&")
            if self.entities.intersection(_OTHER_REFERENCE.findall(url)):
                self.sitemap.note = "URLs that use XML entities were left out"
                return
            url = _REFERENCE.sub(lambda match: unescape(match[0]), url)
        self.sitemap.check_room()
        if entry == "sitemap":
            self.sitemap.sitemaps.append(url)
        else:
            date = next((values[name] for name in self.dates if name in values), None)
            self.sitemap.pages.append((url, _epoch(date) if date else None))


def _epoch(date: str) -> float | None:
    """A W3C date (which may stop at the year or month) or an RSS one. With no zone, it is UTC."""
    try:
        try:
            moment = datetime.fromisoformat(date.upper() + {4: "-01-01", 7: "-01"}.get(len(date), ""))
        except ValueError:
            from email.utils import parsedate_to_datetime

            moment = parsedate_to_datetime(date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None

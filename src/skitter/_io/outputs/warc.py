"""WARC 1.1: one response record a page, whose HTTP headers describe the stored body."""

from __future__ import annotations

import hashlib
import re
import uuid
from base64 import b32encode
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from http.client import responses
from urllib.parse import quote

from skitter._io.outputs.sinks import compressor, sink_for
from skitter._model.delivery import Bookmark, Destination, Exchange, Record
from skitter._model.errors import OutputError
from skitter._model.text import printable, storable
from skitter._model.version import VERSION

_STATUS = re.compile(rb"^HTTP/([\d.]+) +(\d{3})([^\n]*)$", re.MULTILINE)
_HEADER = re.compile(rb"([!#-'*+\-.0-9A-Z^-z|~]+)[ \t]*:(.*)")
_LEFT_OUT = {
    b"content-encoding",
    b"content-length",
    b"transfer-encoding",
    b"trailer",
    b"set-cookie",
    b"set-cookie2",
}
_OF_THE_CODED_BODY = {b"content-md5", b"digest", b"content-digest", b"repr-digest"}
_ASCII_MARKS = "".join(map(chr, range(0x21, 0x7F)))


class Warc:
    def __init__(self, destination: Destination, coding: str | None) -> None:
        self._sink = sink_for(destination, f"warc {coding}")
        self._compress = compressor(coding)

    def open(self, bookmark: Bookmark | None) -> bool:
        resumed = self._sink.open(bookmark)
        if not resumed:
            self._sink.append(self._compress(_warcinfo()))
        return resumed

    def write(self, records: Sequence[Record]) -> Bookmark:
        # A gzip member for each record lets a reader seek to any of them.
        self._sink.append(b"".join(self._compress(part) for record in records for part in _records(record)))
        return self._sink.mark()

    def close(self) -> None:
        self._sink.close()


def _warcinfo() -> bytes:
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    block = f"software: skitter/{VERSION}\r\nformat: WARC File Format 1.1\r\n".encode()
    return _record("warcinfo", uuid.uuid4(), now, {"Content-Type": "application/warc-fields"}, block)


def _records(record: Record) -> Iterator[bytes]:
    exchange = record.exchange
    if exchange is None:
        raise OutputError(
            f"WARC needs the body of {printable(str(record.row.get('url')))}, and the crawl did not keep it",
            "crawl again with --fresh and without --no-bodies",
        )
    url = quote(storable(exchange.url), safe=_ASCII_MARKS)
    headers = {
        "WARC-Target-URI": url,
        "WARC-Payload-Digest": _digest(exchange.body),
        "Content-Type": "application/http; msgtype=response",
    }
    identity = uuid.uuid5(uuid.NAMESPACE_URL, f"{url} {exchange.fetched_at} {record.id}")
    date = exchange.fetched_at.replace("+00:00", "Z")
    has_response = exchange.dom is None or bool(exchange.head)
    if has_response:
        yield _record("response", identity, date, headers, _http_head(exchange) + exchange.body)
    if exchange.dom is not None:
        headers = {"WARC-Target-URI": url, "Content-Type": "text/html; charset=utf-8"}
        if has_response:
            headers["WARC-Refers-To"] = f"<{identity.urn}>"
        yield _record("conversion", uuid.uuid5(identity, "dom"), date, headers, exchange.dom)


def _http_head(exchange: Exchange) -> bytes:
    """The final response's headers as HTTP/1, for a body that is neither chunked nor compressed."""
    head = exchange.head.replace(b"\r\n", b"\n").replace(b"\r", b" ")
    version, code, reason = b"1.1", b"200", b""
    if statuses := list(_STATUS.finditer(head)):
        version, code, reason = statuses[-1].groups()
        head = head[statuses[-1].end() :]
    unfolded = re.sub(rb"\n[ \t]+", b" ", head.partition(b"\n\n")[0])
    headers = [match for line in unfolded.split(b"\n") if (match := _HEADER.match(line))]
    coded = any(header[1].lower() == b"content-encoding" for header in headers)
    left_out = _LEFT_OUT | _OF_THE_CODED_BODY if coded else _LEFT_OUT
    reason = reason.strip() or responses.get(int(code), "").encode()
    lines = [
        b"HTTP/%s %s %s" % (version if version == b"1.0" else b"1.1", code, reason),
        *(header[1] + b": " + header[2].strip() for header in headers if header[1].lower() not in left_out),
        b"Content-Length: %d" % len(exchange.body),
    ]
    return b"\r\n".join(lines) + b"\r\n\r\n"


def _record(kind: str, identity: uuid.UUID, date: str, extra: dict[str, str], block: bytes) -> bytes:
    headers = {
        "WARC-Type": kind,
        "WARC-Record-ID": f"<{identity.urn}>",
        "WARC-Date": date,
        **extra,
        "WARC-Block-Digest": _digest(block),
        "Content-Length": str(len(block)),
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return b"".join([f"WARC/1.1\r\n{head}\r\n".encode(), block, b"\r\n\r\n"])


def _digest(data: bytes) -> str:
    # Base32 SHA-1 is what archive indexes match on.
    return "sha1:" + b32encode(hashlib.sha1(data, usedforsecurity=False).digest()).decode()

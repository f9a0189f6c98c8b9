import subprocess
import sys

import pytest
from warcio.archiveiterator import ArchiveIterator

from skitter._model.delivery import Exchange, Record
from skitter._model.errors import OutputError

BODY = b"<p>\xff\r\n\r\nWARC/1.1\r\n"
HEADS = [
    b"HTTP/2 200 \r\ncontent-type: text/html\r\ncontent-encoding: gzip\r\ncontent-length: 3\r\n\r\n",
    b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n\r\nExpires: secret\r\n",
    b"HTTP/1.1 103 Early\r\nLink: x\r\n\r\nHTTP/1.0 200\n"
    b"Content-Type: text/html\nSet-Cookie: a;\n secret\nX: \xe9\n\n",
]
RECORDS = [
    Record(str(n), {}, Exchange(f"https://a.test/{n} é", "2025-01-02T03:04:05.678Z", head, BODY))
    for n, head in enumerate(HEADS)
]


def responses(path):
    with open(path, "rb") as file:
        return [
            (record.rec_headers, record.http_headers, record.content_stream().read())
            for record in ArchiveIterator(file, check_digests="raise")
            if record.rec_type == "response"
        ]


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz"])
def test_headers_describe_the_stored_bytes_even_after_a_torn_write(feed, tmp_path, name):
    path = tmp_path / name
    _, (bookmark, _) = feed.send(feed.output(path, "pages"), RECORDS[:1], RECORDS[1:])
    path.write_bytes(path.read_bytes()[:-30])
    assert feed.send(feed.output(path, "pages"), RECORDS[1:], after=bookmark)[0]
    assert len(responses(path)) == 3
    for n, (warc, http, body) in enumerate(responses(path)):
        assert (warc.protocol, warc["WARC-Target-URI"]) == ("WARC/1.1", f"https://a.test/{n}%20%C3%A9")
        assert (http.statusline, http["Content-Type"], body) == ("200 OK", "text/html", BODY)
        assert http["Content-Length"] == str(len(BODY))
        assert not any(word in str(http).lower() for word in ("encoding", "cookie", "secret", "link"))
    check = [sys.executable, "-m", "warcio.cli", "check", "-v", path]
    assert subprocess.check_output(check, text=True).count("digest pass") == 4


def test_no_records_make_a_valid_file(feed, tmp_path):
    feed.send(feed.output(tmp_path / "a.warc.gz", "pages"))
    assert responses(tmp_path / "a.warc.gz") == []


def test_a_page_with_no_stored_body_is_not_dropped_in_silence(feed, tmp_path):
    with pytest.raises(OutputError, match="did not keep"):
        feed.send(feed.output(tmp_path / "a.warc.gz", "pages"), feed.pages(1))

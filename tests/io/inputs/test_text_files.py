import gzip
import os
import random

import pytest

from skitter._io.inputs.text_files import MAX_LINE, check_text, read_batches, read_text, tidy
from skitter._model.errors import UsageError

TEXT = "café – one\n\ntwo\n"
WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "file").write_bytes(data)
        return str(tmp_path / "file")

    return save


def lines(path):
    return [line for batch in read_batches(path, "list") for line in batch]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32", *WIDE])
def test_every_encoding_and_line_ending_reads_the_same(saved, encoding, ending):
    path = saved(TEXT.replace("\n", ending).encode(encoding))
    assert read_text(path, "list") == TEXT
    assert lines(path) == TEXT.splitlines()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_character_or_a_crlf_may_straddle_two_reads(saved, pack):
    assert lines(saved(pack("中\r\n".encode() * 100_000))) == ["中"] * 100_000


@pytest.mark.parametrize("encoding", WIDE)
@pytest.mark.parametrize(
    "text",
    ["a.example\n", "名称,网址\n首页,https://a.example/新闻\n", "😀 a.example\n" * 9000],
    ids=len,
)
def test_a_wide_file_needs_no_byte_order_mark(saved, encoding, text):
    assert read_text(saved(text.encode(encoding)), "list") == text


@pytest.mark.parametrize("encoding", WIDE)
@pytest.mark.parametrize("text", ["", "网址"], ids=len)
def test_a_byte_order_mark_is_enough_to_tell_a_wide_file(saved, encoding, text):
    assert read_text(saved(f"\ufeff{text}".encode(encoding)), "list") == text


def test_an_accent_far_into_a_file_is_still_read(saved):
    assert lines(saved(b"plain\n" * 100_000 + "naïve\n".encode("cp1252")))[-1] == "naïve"


def test_joined_files_keep_their_own_encodings(saved):
    parts = ["é\n".encode(), "é\n".encode("cp1252"), "é".encode("utf-8-sig")]
    assert lines(saved(b"".join(map(gzip.compress, parts)))) == ["é"] * 3


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"PK\x03\x04workbook", "not a text file"),
        (random.Random(1).randbytes(5000), "not a text file"),
        (bytes(5000), "not a text file"),
        (gzip.compress(b"line\n" * 100)[:-5], "damaged gzip"),
    ],
    ids=["xlsx", "noise", "zeros", "cut"],
)
def test_what_is_not_text_is_refused(saved, data, cause):
    with pytest.raises(UsageError, match=cause):
        read_text(saved(data), "list")


@pytest.mark.parametrize(("name", "cause"), [("absent", "No such file"), (".", "Is a directory")])
def test_an_unreadable_file_fails_early(tmp_path, name, cause):
    with pytest.raises(UsageError, match=cause):
        check_text(str(tmp_path / name), "list")


def test_checking_a_pipe_takes_nothing_from_it():
    reader, writer = os.pipe()
    os.write(writer, b"one\n")
    os.close(writer)
    check_text(f"/dev/fd/{reader}", "list")
    assert lines(f"/dev/fd/{reader}") == ["one"]
    os.close(reader)


def test_an_endless_line_is_cut_and_the_next_is_read(saved):
    long, last = lines(saved(b"x" * (3 * MAX_LINE) + b"\nlast"))
    assert (len(long), last) == (MAX_LINE, "last")


def test_tidy_removes_only_quotes_that_enclose_the_whole():
    assert [tidy(text) for text in ['"""a"""', '"a","b"', '"' * MAX_LINE]] == ["a", '"a","b"', ""]

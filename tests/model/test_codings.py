import gzip
import random
import tracemalloc
import zlib

import brotli
import pytest
import zstandard

from skitter._model.codings import CHUNK, Decoder, decode_body
from skitter._model.reasons import PageError, Reason

PAGE = b"<html>" + b"".join(b"<p>paragraph %d</p>" % n for n in range(3000))
LIMIT = 1 << 20
PACKERS = {
    "gzip": ("gzip", gzip.compress),
    "zlib": ("deflate", zlib.compress),
    "raw": ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    "br": ("br", lambda data: brotli.compress(data, quality=4)),
    "zstd": ("zstd", zstandard.compress),
}
LABELS = ["gzip", "deflate", "br", "zstd"]
each_coding = pytest.mark.parametrize(("label", "pack"), PACKERS.values(), ids=PACKERS)


def reason(body, label, limit=LIMIT):
    with pytest.raises(PageError) as caught:
        decode_body(body, label, limit)
    return caught.value.reason


@each_coding
def test_any_content_comes_back_however_it_is_split(label, pack):
    rng = random.Random(1)
    for size in [*range(40), 300, 5000, CHUNK, 3 * CHUNK + 1]:
        for content in (rng.randbytes(size), (PAGE * 20)[:size]):
            packed = pack(content)
            assert decode_body(packed, label, LIMIT) == content
            step = rng.choice([1, 7, 1000]) if size < CHUNK else 5000
            decoder = Decoder(label)
            chunks = [c for at in range(0, len(packed), step) for c in decoder.feed(packed[at : at + step])]
            chunks += decoder.feed(b"", last=True)
            assert b"".join(chunks) == content
            assert all(0 < len(chunk) <= CHUNK for chunk in chunks)


@each_coding
@pytest.mark.parametrize("wrong", LABELS)
def test_one_coding_labelled_as_another(label, pack, wrong):
    assert decode_body(pack(PAGE), wrong, LIMIT) == PAGE


@pytest.mark.parametrize("label", [*LABELS, "UTF-8", "identity", "none", "gzip, br"])
def test_a_plain_body_is_delivered_whatever_the_label(label):
    chinese = "<p>这是一个网页</p>"
    binary = b"%PDF-1.4\n" + random.Random(2).randbytes(5000)
    for body in (
        b"",
        b"ok",
        b"caf\xe9",
        PAGE,
        binary,
        *(chinese.encode(codec) for codec in ("utf-8", "gbk", "utf-16")),
    ):
        assert decode_body(body, label, LIMIT) == body


def test_stacked_codings_members_and_padding():
    assert decode_body(brotli.compress(gzip.compress(PAGE)), "GZIP, br", LIMIT) == PAGE
    assert decode_body(gzip.compress(PAGE), "gzip, aws-chunked", LIMIT) == PAGE
    assert decode_body(gzip.compress(PAGE), "gzip, gzip", LIMIT) == PAGE
    assert decode_body(gzip.compress(PAGE) * 2 + b"\0\0\n", "gzip", LIMIT) == PAGE * 2
    assert decode_body(zstandard.compress(PAGE) * 2, "zstd", LIMIT) == PAGE * 2
    assert reason(PAGE, "gzip," * 100) is Reason.DAMAGED


@each_coding
def test_a_cut_body_is_never_complete(label, pack):
    packed = pack(PAGE)
    for size in (20, len(packed) // 2, len(packed) - 1):
        assert reason(packed[:size], label) is Reason.TRUNCATED


def test_a_corrupt_body_is_damaged():
    packed = gzip.compress(PAGE)
    assert reason(packed[:200] + bytes(50) + packed[250:], "gzip") is Reason.DAMAGED


@each_coding
def test_a_bomb_stops_at_the_limit_in_flat_memory(label, pack):
    bomb = pack(bytes(48 << 20))
    tracemalloc.start()
    try:
        assert reason(bomb, label) is Reason.TOO_LARGE
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()


def test_the_limit_is_exact():
    for body, label in ((PAGE, ""), (gzip.compress(PAGE), "gzip")):
        assert decode_body(body, label, len(PAGE)) == PAGE
        assert reason(body, label, len(PAGE) - 1) is Reason.TOO_LARGE


def test_a_flushed_event_is_delivered_at_once():
    packer = zlib.compressobj(wbits=31)
    event = packer.compress(b"data: 1\n\n") + packer.flush(zlib.Z_SYNC_FLUSH)
    assert b"".join(Decoder("gzip").feed(event)) == b"data: 1\n\n"

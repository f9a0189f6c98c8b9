"""How alike two texts are: one-permutation MinHash over runs of three words."""

from __future__ import annotations

import re
import struct
import unicodedata
from functools import cache
from itertools import islice

from xxhash import xxh3_64_intdigest

THRESHOLD = 0.75

_BINS = 256
_BANDS = 20
_BAND_SIZE = 5
_SKETCH = struct.Struct(f"<{_BINS}H")
_MAX_TEXT = 2_000_000

# Thai, Lao, Burmese, Khmer, kana and Han are written without spaces, so each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U000323af"
# \w leaves out the vowel signs of Indic scripts, which would break their words apart.
_WORD = re.compile(f"[{_UNSPACED}]|(?:[^\\W{_UNSPACED}]++|[\u0900-\u0963\u0970-\u0dff])++")


def sketch(text: str) -> bytes | None:
    """512 bytes that stand for the text, whatever its case and punctuation; None if it has no words."""
    if len(text) > _MAX_TEXT:
        text = text[: _MAX_TEXT // 2] + text[-_MAX_TEXT // 2 :]
    words = " ".join(_WORD.findall(unicodedata.normalize("NFKC", text).casefold())).encode().split()
    if not words:
        return None
    runs = zip(words, words[1:], words[2:], strict=False) if len(words) > 2 else [words]
    hashes = sorted(set(map(xxh3_64_intdigest, map(b" ".join, runs))), reverse=True)
    least = {value % _BINS: value for value in hashes}
    # A bin keeps 16 bits of its least hash; 0 marks an empty bin.
    return _SKETCH.pack(*((least[at] >> 8) % 0xFFFF + 1 if at in least else 0 for at in range(_BINS)))


def similarity(a: bytes, b: bytes) -> float:
    """An estimate of the share of word runs that two texts have in common (their Jaccard index)."""
    left, right = int.from_bytes(a), int.from_bytes(b)
    empty = _zero_bins(left | right)
    return (_zero_bins(left ^ right) - empty) / (_BINS - empty)


def bands(sketch: bytes) -> list[int]:
    """Signed 64-bit keys. Texts at THRESHOLD share one 99 times in 100; unrelated texts hardly ever do."""
    bins = _SKETCH.unpack(sketch)
    keys = []
    for band, order in enumerate(_bin_orders()):
        # Empty bins are passed over, or all short texts would meet in the same few buckets.
        filled = [at << 16 | bins[at] for at in islice(filter(bins.__getitem__, order), _BAND_SIZE)]
        keys.append(xxh3_64_intdigest(struct.pack(f"<{len(filled)}I", *filled), band) - (1 << 63))
    return keys


def _zero_bins(bits: int) -> int:
    return _SKETCH.unpack(bits.to_bytes(_SKETCH.size)).count(0)


@cache
def _bin_orders() -> list[list[int]]:
    """For each band, every bin in a scattered order that begins with bins that are the band's own."""
    return [
        sorted(range(_BINS), key=lambda at: (at % _BANDS != band, xxh3_64_intdigest(bytes([band, at]))))
        for band in range(_BANDS)
    ]

"""How alike two texts are: one-permutation MinHash over runs of three words."""

from __future__ import annotations

import re
import struct
import unicodedata
from functools import cache
from itertools import islice

from xxhash import xxh3_64_intdigest

THRESHOLD = 0.55

_BINS = 256
_BANDS = 24
_BAND_SIZE = 4
_SKETCH = struct.Struct(f"<{_BINS}H")
_MAX_TEXT = 2_000_000

_COMMON = 3
_COMMON_WEIGHT = 0.1
# Counts are halved this often, or chance alone would make every 16-bit value common.
_HALF_LIFE = 8192

# Thai, Lao, Burmese, Khmer, kana and Han are written without spaces, so each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U000323af"
# \w leaves out the vowel signs of Indic scripts, which would break their words apart.
_WORD = re.compile(f"[{_UNSPACED}]|(?:[^\\W{_UNSPACED}]++|[\u0900-\u0963\u0970-\u0dff]|(?!))++")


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
    """Signed 64-bit keys. Texts 0.65 alike share one 99 times in 100; unrelated texts hardly ever do."""
    bins = _SKETCH.unpack(sketch)
    keys = []
    for band, order in enumerate(_bin_orders()):
        # Empty bins are passed over, or all short texts would meet in the same few buckets.
        filled = [at << 16 | bins[at] for at in islice(filter(bins.__getitem__, order), _BAND_SIZE)]
        keys.append(xxh3_64_intdigest(struct.pack(f"<{len(filled)}I", *filled), band) - (1 << 63))
    return keys


class Boilerplate:
    """Learns which word runs many pages share, so that a template does not sway their similarity."""

    def __init__(self) -> None:
        self._counts = [bytearray(1 << 16) for _ in range(_BINS)]
        self._pages = 0

    def learn(self, sketch: bytes, original: bytes | None = None) -> None:
        """A copy counts only where it differs from its original: being reprinted makes no text common."""
        known = _SKETCH.unpack(original or bytes(_SKETCH.size))
        for counts, value, old in zip(self._counts, _SKETCH.unpack(sketch), known, strict=True):
            if value != old and counts[value] < 255:
                counts[value] += 1
        self._pages += 1
        if self._pages % _HALF_LIFE == 0:
            halves = bytes(count // 2 for count in range(256))
            self._counts = [counts.translate(halves) for counts in self._counts]

    def similarity(self, a: bytes, b: bytes) -> float:
        """As `similarity`, with common runs counting for little."""
        shared = total = 0.0
        for counts, left, right in zip(self._counts, _SKETCH.unpack(a), _SKETCH.unpack(b), strict=True):
            if left or right:
                rare = (left and counts[left] < _COMMON) or (right and counts[right] < _COMMON)
                weight = 1 if rare else _COMMON_WEIGHT
                total += weight
                shared += weight * (left == right)
        return shared / total


def _zero_bins(bits: int) -> int:
    return _SKETCH.unpack(bits.to_bytes(_SKETCH.size)).count(0)


@cache
def _bin_orders() -> list[list[int]]:
    """For each band, every bin in a scattered order that begins with bins that are the band's own."""
    return [
        sorted(range(_BINS), key=lambda at: (at % _BANDS != band, xxh3_64_intdigest(bytes([band, at]))))
        for band in range(_BANDS)
    ]

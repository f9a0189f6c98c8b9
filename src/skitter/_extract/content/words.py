# cython: annotation_typing=False, infer_types=True
"""A page's words as small hashes, so that blocks can be compared in any language. Compiled with words.pxd."""

from __future__ import annotations

from array import array

# Hashes are below this. Those of long words, which say what a text is about, are odd.
HASHES = 1 << 15
_LONG = 5
_MASK = HASHES - 1


class Words:
    """In scripts that have no spaces, each pair of neighbouring characters is a word."""

    def __init__(self) -> None:
        self.hashes = array("H", bytes(4096))
        self.count = 0

    def add(self, text: str) -> None:
        if self.count + len(text) >= len(self.hashes):
            longer = array("H", bytes(4 * (self.count + len(text))))
            longer[: self.count] = self.hashes[: self.count]
            self.hashes = longer
        digest = length = 0
        for character in text:
            code = ord(character)
            if code < 128:
                code |= 32
                is_letter = 97 <= code <= 122
            else:
                is_letter = character.isalpha()
            if is_letter and code >= 0x2E80:
                if length:
                    self._put(digest * 31 + code, _LONG)
                digest, length = code, 1
            elif is_letter:
                digest = (digest * 31 + code) & 0xFFFFFFF
                length += 1
            elif length:
                self._put(digest, length)
                digest = length = 0
        if length:
            self._put(digest, length)

    def _put(self, digest: int, length: int) -> None:
        self.hashes[self.count] = (digest * 40503 >> 12 << 1 | (length >= _LONG)) & _MASK
        self.count += 1

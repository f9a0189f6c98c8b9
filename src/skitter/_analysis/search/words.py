"""Text as the words that are indexed and searched for. Pages and queries go through the same steps."""

from __future__ import annotations

import re
import sqlite3
import unicodedata
from collections.abc import Iterable

# FTS5 only splits at ASCII punctuation and stems. All other characters are dealt with here.
TOKENIZER = "porter ascii"
LETTER = "[^\x00-/:-`{-\x7f]"
WORD = re.compile(f"{LETTER}+")
# Scripts with no spaces between words, and Korean, whose particles are attached. Each character is a word.
UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff\u3400-\u9fff"
    "\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003ffff]"
)
# Stands for those scripts' punctuation, so that the characters on its two sides make no word.
BREAK = "\ue000"

_NOT_ASCII = re.compile("[^\x00-\x7f]+")
_PLUS_PLUS = re.compile(r"\+\+(?<=[a-z]\+\+)")
_SHARP = re.compile(r"#(?<=\b[a-z]#)(?![a-z0-9])")
# Accents, the optional vowels of Hebrew and Arabic, variation selectors, and invisible marks inside a word.
_IGNORED = re.compile(
    "[\u00ad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670\u200c-\u200f\u2060"
    "\ufe00-\ufe0f\U000e0100-\U000e01ef]"
)
_BEFORE_NFKC = str.maketrans({"™": " ", BREAK: " "} | dict.fromkeys("。、，！？；", BREAK))
# Letters that Unicode does not take apart.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


class _Folded(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        if character.isascii():
            folded = character.lower()
        elif unicodedata.category(character)[0] not in "LNM" and not _IGNORED.match(character):
            folded = f" {BREAK} " if character == BREAK else " "
        elif UNSPACED.match(character):
            folded = f" {character} "
        else:
            folded = _IGNORED.sub("", unicodedata.normalize("NFD", character.casefold())).translate(_PLAIN)
        self[code] = folded
        return folded


_folded = _Folded()


def fold(text: str) -> str:
    """Without case and accents, and with ASCII between all words. Lines stay lines."""
    if not text.isascii():
        text = _NOT_ASCII.sub(_fold_run, text)
    return _SHARP.sub("_sharp", _PLUS_PLUS.sub("_plusplus ", text.lower()))


def _fold_run(run: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", run[0].translate(_BEFORE_NFKC)).translate(_folded)


class Stemmer:
    """Asks FTS5 what it makes of words, since Python has no way to its stemmer but a table."""

    def __init__(self) -> None:
        self.stems: dict[str, str] = {}
        self._db = sqlite3.connect(":memory:")
        # FTS5 cuts a very long word, perhaps inside a character.
        self._db.text_factory = lambda stem: stem.decode(errors="ignore")
        self._db.execute(f"CREATE VIRTUAL TABLE words USING fts5(word, tokenize = '{TOKENIZER}')")
        self._db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)")

    def learn(self, words: Iterable[str]) -> None:
        """Add these folded words to `stems`."""
        if unknown := {word for word in words if word not in self.stems}:
            self._db.execute("INSERT INTO words VALUES (?)", [" ".join(unknown)])
            stems = self._db.execute("SELECT term FROM stems ORDER BY offset")
            self.stems.update((word, stem) for word, (stem,) in zip(unknown, stems, strict=True))
            self._db.rollback()

    def close(self) -> None:
        self._db.close()

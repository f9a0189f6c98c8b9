"""A PDF page with Hebrew or Arabic, in reading order.

A PDF holds glyphs in any order, and PDFium and anydoc each guess wrong for some writers. Only the positions are
sure: a line is read from left to right as it is drawn, and the bidirectional algorithm turns that back.
"""

from __future__ import annotations

import ctypes
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median
from typing import Any, NamedTuple

from bidi import get_display
from pypdfium2 import raw

_LETTERS = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
RIGHT_TO_LEFT = re.compile(f"[{_LETTERS}]")
_PHRASE = re.compile(f"[{_LETTERS}]+(?: [{_LETTERS}]+)*")
_NOT_LETTERS = re.compile(r"[\W_]+")
# As shares of the font's size.
_WORD_GAP = 0.17
_LINE_GAP = 0.8
# PDFium reverses the letters of a ligature, unless the font names it by one code point. These are the usual ones.
_LIGATURE = re.compile("\u0644[\u0622\u0623\u0625\u0627]|\u0627\u0644\u0644\u0647").fullmatch
# Writers differ on whether a mirrored bracket is stored by its look or by its meaning, so the spaces decide.
_FACES_AWAY = re.compile(r"(?<!\S)[)\]}](?=\w)|(?<=\S)[(\[{](?=[.,:;!?\u060c\u061b\u061f]*(?!\S))")
# After an Arabic word, the sign of 50% is drawn to the left of its number.
_PERCENT_FIRST = re.compile(r"(?<=[\u0621-\u06d3] )([%\u066a])(\d+(?:[.,]\d+)?)")
_MIRRORED = dict(zip("()[]{}", ")(][}{", strict=True))


class Line(NamedTuple):
    text: str
    font_size: float


@dataclass(slots=True)
class _Glyph:
    text: str
    x: float
    y: float
    right: float
    size: float
    is_upright: bool
    marks: str = ""


def lines_in_reading_order(words: Any, is_right_to_left: bool) -> list[Line]:
    """`words` is PDFium's text page. `is_right_to_left` is the direction of most of it."""
    return [
        Line(_read(glyphs, is_right_to_left), median(g.size for g in glyphs if not g.text.isspace()))
        for glyphs in _lines(_glyphs(words))
    ]


def right_to_left_share(text: str) -> float:
    return 0.0 if text.isascii() else len(RIGHT_TO_LEFT.findall(text)) / max(1, sum(map(str.isalpha, text)))


def with_phrases_of(text: str, markdown: str) -> str:
    """Turns round each phrase of `markdown` that is the reverse of one in `text`."""
    phrases = set(_PHRASE.findall(text))
    backwards = {phrase[::-1] for phrase in phrases} - phrases
    return _PHRASE.sub(lambda match: match[0][::-1] if match[0] in backwards else match[0], markdown)


def keeps_lines_of(text: str, markdown: str) -> bool:
    """Whether each line of `text` with Hebrew or Arabic has its letters and digits in the same order there."""
    letters = _NOT_LETTERS.sub("", markdown)
    return all(
        _NOT_LETTERS.sub("", line) in letters for line in text.splitlines() if RIGHT_TO_LEFT.search(line)
    )


def _glyphs(words: Any) -> Iterator[_Glyph]:
    x, y, box, matrix = ctypes.c_double(), ctypes.c_double(), raw.FS_RECTF(), raw.FS_MATRIX()
    for index in range(words.count_chars()):
        text = chr(min(raw.FPDFText_GetUnicode(words, index), 0x10FFFF))
        raw.FPDFText_GetCharOrigin(words, index, x, y)
        raw.FPDFText_GetLooseCharBox(words, index, box)
        raw.FPDFText_GetMatrix(words, index, matrix)
        size = abs(raw.FPDFText_GetFontSize(words, index) * matrix.d)
        yield _Glyph(text, x.value, y.value, box.right, size, matrix.a > abs(matrix.b))


def _lines(glyphs: Iterator[_Glyph]) -> Iterator[list[_Glyph]]:
    """By baseline, since PDFium also breaks a line at each vowel sign that is raised above it."""
    line: list[_Glyph] = []
    for glyph in glyphs:
        if line and not glyph.text.isspace():
            first = line[0]
            if glyph.is_upright and first.is_upright:
                is_new = abs(glyph.y - first.y) > _LINE_GAP * max(glyph.size, first.size)
            else:
                is_new = line[-1].text == "\n"
            if is_new:
                yield line
                line = []
        if line or not glyph.text.isspace():
            line.append(glyph)
    if line:
        yield line


def _read(glyphs: list[_Glyph], page_is_right_to_left: bool) -> str:
    given = _joined([glyph.text for glyph in glyphs])
    if not RIGHT_TO_LEFT.search(given) or not glyphs[0].is_upright:
        return " ".join(given.split())
    drawn = _joined(list(_left_to_right(glyphs)))
    sides = [bool(RIGHT_TO_LEFT.match(letter)) for letter in drawn if letter.isalpha()]
    is_right_to_left = sides[0] if sides and sides[0] == sides[-1] else page_is_right_to_left
    text = str(get_display(" ".join(drawn.split()), base_dir="R" if is_right_to_left else "L"))
    return _FACES_AWAY.sub(lambda match: _MIRRORED[match[0]], _PERCENT_FIRST.sub(r"\2\1", text))


def _left_to_right(glyphs: list[_Glyph]) -> Iterator[str]:
    """The characters as they are drawn, with a space for each gap."""
    letters: dict[float, _Glyph] = {}
    marks, others = [], []
    for glyph in glyphs:
        if unicodedata.category(glyph.text) == "Mn":
            marks.append(glyph)
        elif glyph.text.isalpha():
            # The letters of a ligature start at one point.
            if (first := letters.setdefault(glyph.x, glyph)) is not glyph:
                first.text, first.right = first.text + glyph.text, max(first.right, glyph.right)
        # A space that PDFium made up has no width, and no place of its own.
        elif glyph.right > glyph.x or not glyph.text.isspace():
            others.append(glyph)
    for mark in marks if letters else ():
        middle = (mark.x + mark.right) / 2
        min(letters.values(), key=lambda base: max(base.x - middle, middle - base.right)).marks += mark.text
    before = None
    for base in sorted([*letters.values(), *others], key=lambda base: base.x):
        # A letter with a vowel sign may be given the narrower box of the sign.
        if before and base.x - before.right > _WORD_GAP * base.size * (
            1.5 if before.marks or base.marks else 1
        ):
            yield " "
        before = base
        if RIGHT_TO_LEFT.match(base.text):
            yield base.marks + (base.text[::-1] if _LIGATURE(base.text) else base.text)
        else:
            yield base.text + base.marks


def _joined(pieces: list[str]) -> str:
    """PDFium gives a character beyond U+FFFF as two surrogates."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

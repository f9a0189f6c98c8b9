# cython: boundscheck=True, wraparound=False, auto_pickle=False
"""The first tests of `screening`, compiled, so that an ordinary page never gets to the others.

Indexing is bounds-checked. The C calls and fixed arrays are not, so what goes to them is tested or masked.
"""

from collections.abc import Iterable
from functools import lru_cache
from html import unescape

import cython
from cython import Py_ssize_t, bint, uchar, ulonglong
from cython.cimports.cpython.bytes import PyBytes_FromStringAndSize
from cython.cimports.libc.string import memchr, memcpy

from skitter._policy import markup, not_found, walls

MOST_TEXT = cython.declare(Py_ssize_t, markup.MOST_TEXT)
MOST_LINKS = cython.declare(Py_ssize_t, walls.MOST_LINKS)
LONGEST_HEADING = cython.declare(Py_ssize_t, not_found.LONGEST_HEADING)
NEAR = cython.declare(Py_ssize_t, not_found.NEAR)
LONGEST_NAME = cython.declare(Py_ssize_t, 8)
LONGEST_ENTITY = cython.declare(Py_ssize_t, 32)

_unescaped = lru_cache(512)(unescape)
_FOLDED = cython.declare(uchar[128])  # type: ignore[misc, valid-type]
_FOLDED[:] = [ord(each.lower() if each.isalnum() else " ") for each in map(chr, range(128))]

# Each name in PASSED_OVER, as `_name_at` gives it.
_PASSED_OVER = cython.declare(ulonglong[16])  # type: ignore[misc, valid-type]
_PASSED_OVER[:] = ([int.from_bytes(name, "big") for name in markup.PASSED_OVER] * 2)[:16]


@cython.final
@cython.cclass
class _Words:
    """Finds any of some words, ASCII in either case, by a hash of a few bytes near the end of each.

    The longer the shortest word, the fewer places in a text need a look.
    """

    # Each word once for each of the `_stride` places where its hashed bytes may end. Entry 0 is none.
    _words: list[bytes]
    _width: Py_ssize_t
    _stride: Py_ssize_t
    # For each hash its last entry, and for each entry the one before it with that hash.
    _last = cython.declare(cython.ushort[16384])  # type: ignore[misc, valid-type]
    _before = cython.declare(cython.ushort[1024])  # type: ignore[misc, valid-type]

    def __init__(self, words: Iterable[bytes]) -> None:
        listed = list(words)
        shortest = min(map(len, listed))
        self._width = min(4, shortest)
        self._stride = shortest - self._width + 1
        self._words = [b""] * self._stride + [word for word in listed for _ in range(self._stride)]
        if len(self._words) > 1024 or shortest < 3:
            raise ValueError("too many words, or one is too short")
        entry: Py_ssize_t
        for entry in range(self._stride, len(self._words)):
            word: bytes = self._words[entry]
            slot: cython.int = self._slot(word, len(word) - entry % self._stride)
            self._before[entry], self._last[slot] = self._last[slot], entry

    @cython.cfunc
    @cython.exceptval(-1)
    def occur_in(self, text: bytes) -> bint:
        end: Py_ssize_t = self._width
        while end <= len(text):
            entry: cython.ushort = self._last[self._slot(text, end)]
            while entry:
                if _ends_at(text, end + entry % self._stride, self._words[entry]):
                    return True
                entry = self._before[entry]
            end += self._stride
        return False

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _slot(self, text: cython.p_uchar, end: Py_ssize_t) -> cython.int:
        """Reads unchecked the `_width` bytes before `end`."""
        key: ulonglong = (text[end - 3] << 16) | (text[end - 2] << 8) | text[end - 1]
        if self._width == 4:
            key = key << 8 | text[end - 4]
        return _slot_of(key & 0x1F1F1F1F)


@cython.cfunc
@cython.boundscheck(False)
def _folded(text: str) -> bytes | None:
    """Its words in lower case, with one space round each, or None if an entity is not one character.

    A letter beyond ASCII becomes two bytes beyond it.
    """
    size: Py_ssize_t = len(text)
    # Written to unchecked. No character gives more than two bytes, and an entity gives one character.
    room = bytearray(2 * size + 2)
    folded: cython.p_uchar = room
    folded[0] = ord(" ")
    length: Py_ssize_t = 1
    at: Py_ssize_t = 0
    while at < size:
        character: cython.Py_UCS4 = text[at]
        at += 1
        if character == "<":
            while at < size and text[at] != ">":
                at += 1
        elif character == "&":
            end: Py_ssize_t = _entity_end(text, at)
            written: str = text[at - 1 : end]
            meant: str = _unescaped(written)
            if len(meant) == 1:
                character, at = meant[0], end
            elif meant != written:
                return None
        code: cython.int = ord(character)
        if code < 128:
            byte: uchar = _FOLDED[code]
            folded[length] = byte
            length += (byte != ord(" ")) | (folded[length - 1] != ord(" "))
        elif character.isalnum():
            code = ord(character.lower())
            folded[length], folded[length + 1] = 128 | (code >> 7) & 127, 128 | code & 127
            length += 2
        elif folded[length - 1] != ord(" "):
            folded[length] = ord(" ")
            length += 1
    folded[length] = ord(" ")
    return bytes(folded[: length + (folded[length - 1] != ord(" "))])


@cython.cfunc
@cython.inline
@cython.exceptval(-1)
def _entity_end(text: str, at: Py_ssize_t) -> Py_ssize_t:
    last: Py_ssize_t = min(len(text), at + LONGEST_ENTITY)
    while at < last and (text[at] == "#" or text[at].isalnum()):
        at += 1
    return at + 1 if at < len(text) and text[at] == ";" else at


_PHRASES = filter(None, [_folded(phrase) for phrase in (*not_found.PHRASES, "404")])
_STEMS = filter(None, [_folded(stem) for stem in not_found.STEMS])
_NOTICES = cython.declare(_Words, _Words([*_PHRASES, *map(bytes.strip, _STEMS)]))
_WALL_HINTS = cython.declare(_Words, _Words(map(str.encode, walls.HINTS)))
_TEMPLATE_HINTS = cython.declare(_Words, _Words(map(str.encode, walls.HINTS_IN_TEMPLATE)))


def may_be_wall(page: bytes, links: Py_ssize_t) -> bint:
    """As `walls.may_be_wall`."""
    return _WALL_HINTS.occur_in(page) if links <= MOST_LINKS else _TEMPLATE_HINTS.occur_in(page)


def may_say_not_found(page: bytes, title: str | None, text: bytes | None) -> bint:
    """False only if neither the headline of a page in UTF-8 says so, nor its `short_text`."""
    first: Py_ssize_t = _heading_at(page, ord("1"), 0, len(page))
    headline = [b"" if title is None else title.replace("<", " ").encode()]
    if first >= 0:
        headline.append(_heading(page, first))
    level: uchar
    for level in b"12":
        second: Py_ssize_t = _heading_at(page, level, first + 1, first + NEAR)
        if second >= 0:
            headline.append(_heading(page, second))
    return may_say_so(b" ".join(headline)) or (text is not None and may_say_so(text))


def may_say_so(markup: bytes) -> bint:
    """As `not_found.may_say_so`, but by whole phrases and in any script, so that far fewer pages pass."""
    words: bytes | None = _folded(markup.decode("utf-8", "replace"))
    return words is None or _NOTICES.occur_in(words)


def short_text(page: bytes) -> bytes | None:
    """As `markup.short_text`."""
    size: Py_ssize_t = len(page)
    source: cython.p_char = page
    # Written to unchecked. The pieces do not overlap, and the space after each takes the place of a bracket.
    room: bytes = PyBytes_FromStringAndSize(cython.NULL, size + 1)
    text: cython.p_char = room
    length: Py_ssize_t = 0
    count: Py_ssize_t = 0
    at: Py_ssize_t = 0
    while at < size:
        if page[at] <= ord(" "):
            at += 1
        elif page[at] == ord("<"):
            at = _after_markup(page, at)
        else:
            end: Py_ssize_t = _find(page, ord("<"), at, size)
            count += _characters(page, at, end, MOST_TEXT - count)
            if count > MOST_TEXT:
                return None
            memcpy(text + length, source + at, end - at)
            length += end - at + 1
            text[length - 1] = ord(" ")
            at = end
    return room[: max(0, length - 1)]


@cython.cfunc
@cython.boundscheck(False)
@cython.exceptval(check=False)
def _characters(page: bytes, at: Py_ssize_t, end: Py_ssize_t, enough: Py_ssize_t) -> Py_ssize_t:
    """Without spaces. Unchecked and in blocks, so that the compiler vectorises it."""
    count: Py_ssize_t = 0
    while 0 <= at < end <= len(page) and count <= enough:
        stop: Py_ssize_t = min(end, at + 240)
        in_block: uchar = 0
        place: Py_ssize_t
        for place in range(at, stop):
            byte: uchar = page[place]
            in_block += (byte > 32) & (byte & 0xC0 != 0x80)
        count, at = count + in_block, stop
    return count


@cython.cfunc
@cython.exceptval(-1)
def _after_markup(page: bytes, at: Py_ssize_t) -> Py_ssize_t:
    """After a comment or a tag, or at the end tag of an element that is passed over."""
    size: Py_ssize_t = len(page)
    if _ends_at(page, at + 4, b"<!--"):
        at = _find(page, ord(">"), at + 6, size)
        while at < size and not _ends_at(page, at, b"--"):
            at = _find(page, ord(">"), at + 1, size)
        return at + 1
    name: ulonglong = _name_at(page, at + 1)
    if not name or not _is_passed_over(name):
        return _find(page, ord(">"), at, size) + 1
    at = _find(page, ord("<"), at + 1, size)
    while at < size and not (at + 1 < size and page[at + 1] == ord("/") and _name_at(page, at + 2) == name):
        at = _find(page, ord("<"), at + 1, size)
    return at


@cython.cfunc
@cython.inline
def _name_at(page: bytes, at: Py_ssize_t) -> ulonglong:
    """A short name's bytes in lower case, or 0."""
    name: ulonglong = 0
    place: Py_ssize_t
    for place in range(at, min(len(page), at + LONGEST_NAME + 1)):
        byte: uchar = page[place]
        if byte <= ord(" ") or byte == ord("/") or byte == ord(">"):
            return name
        name = name << 8 | _lower(byte)
    return 0


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_passed_over(name: ulonglong) -> bint:
    place: cython.int = 0
    while place < 16 and _PASSED_OVER[place] != name:
        place += 1
    return place < 16


@cython.cfunc
@cython.exceptval(-2)
def _heading_at(page: bytes, level: uchar, at: Py_ssize_t, end: Py_ssize_t) -> Py_ssize_t:
    """As `page.find(b"<h1", at, end)`. The digit is rarer than the bracket."""
    end = min(end, len(page))
    at = _find(page, level, at + 2, end)
    while at < end and not (page[at - 1] == ord("h") and page[at - 2] == ord("<")):
        at = _find(page, level, at + 1, end)
    return at - 2 if at < end else -1


@cython.cfunc
def _heading(page: bytes, start: Py_ssize_t) -> bytes:
    end: Py_ssize_t = min(len(page), start + LONGEST_HEADING)
    at: Py_ssize_t = _find(page, ord("<"), start + 1, end)
    while at + 2 < end and not (page[at + 1] == ord("/") and page[at + 2] == ord("h")):
        at = _find(page, ord("<"), at + 1, end)
    return page[start : at if at + 2 < end else end]


@cython.cfunc
@cython.inline
@cython.exceptval(-1)
def _ends_at(page: bytes, end: Py_ssize_t, word: bytes) -> bint:
    if not len(word) <= end <= len(page):
        return False
    start: Py_ssize_t = end - len(word)
    offset: Py_ssize_t = 0
    while offset < len(word) and _lower(page[start + offset]) == word[offset]:
        offset += 1
    return offset == len(word)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _find(page: bytes, byte: uchar, at: Py_ssize_t, end: Py_ssize_t) -> Py_ssize_t:
    """The next place of `byte`, or `end`."""
    if not 0 <= at < end <= len(page):
        return end
    first: cython.p_char = page
    found = cython.cast(cython.p_char, memchr(first + at, byte, end - at))
    return found - first if found else end


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _lower(byte: uchar) -> uchar:
    return byte + 32 if ord("A") <= byte <= ord("Z") else byte


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _slot_of(key: ulonglong) -> cython.int:
    spread: ulonglong = 0x9E3779B97F4A7C15
    return (key * spread) >> 50

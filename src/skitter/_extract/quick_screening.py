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
from cython.cimports.libc.string import memchr, memcpy, memmove

from skitter._policy import markup, not_found, walls

MOST_TEXT = cython.declare(Py_ssize_t, markup.MOST_TEXT)
MOST_LINKS = cython.declare(Py_ssize_t, walls.MOST_LINKS)
LONGEST_HEADING = cython.declare(Py_ssize_t, not_found.LONGEST_HEADING)
NEAR = cython.declare(Py_ssize_t, not_found.NEAR)
HASHED = cython.declare(Py_ssize_t, 4)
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
    _stride: Py_ssize_t
    # A bit for each hash that is in use. Unlike `_last`, this stays in the processor's first cache.
    _used = cython.declare(ulonglong[256])  # type: ignore[misc, valid-type]
    # For each hash its last entry. For each entry, its hashed bytes and the entry before it with that hash.
    _last = cython.declare(cython.ushort[16384])  # type: ignore[misc, valid-type]
    _keys = cython.declare(cython.uint[1024])  # type: ignore[misc, valid-type]
    _before = cython.declare(cython.ushort[1024])  # type: ignore[misc, valid-type]

    def __init__(self, words: Iterable[bytes]) -> None:
        listed = list(words)
        self._stride = min(map(len, listed)) - HASHED + 1
        self._words = [b""] * self._stride + [word for word in listed for _ in range(self._stride)]
        if len(self._words) > 1024 or self._stride < 1:
            raise ValueError("too many words, or one is too short")
        entry: Py_ssize_t
        for entry in range(self._stride, len(self._words)):
            word: bytes = self._words[entry]
            self._keys[entry] = _key_before(word, len(word) - entry % self._stride)
            slot: cython.int = _slot_of(self._keys[entry])
            self._before[entry], self._last[slot] = self._last[slot], entry
            self._used[slot >> 6] |= cython.cast(ulonglong, 1) << (slot & 63)

    @cython.cfunc
    @cython.exceptval(-1)
    def occur_in(self, text: bytes) -> bint:
        letters: cython.p_uchar = text
        size: Py_ssize_t = len(text)
        stride: Py_ssize_t = self._stride
        end: Py_ssize_t = HASHED
        while end <= size:
            key: cython.uint = _key_before(letters, end)
            slot: cython.int = _slot_of(key)
            entry: cython.ushort = self._last[slot] if self._used[slot >> 6] >> (slot & 63) & 1 else 0
            while entry:
                if self._keys[entry] == key and _ends_at(text, end + entry % stride, self._words[entry]):
                    return True
                entry = self._before[entry]
            end += stride
        return False


@cython.cfunc
@cython.boundscheck(False)
def _folded(text: str) -> bytes:
    """Its words outside tags, in lower case, with one space round each.

    A letter beyond ASCII becomes two bytes beyond it.
    """
    # Written to unchecked. No character gives more than two bytes.
    room: bytes = PyBytes_FromStringAndSize(cython.NULL, 2 * len(text) + 2)
    folded: cython.p_uchar = room
    folded[0] = ord(" ")
    length: Py_ssize_t = 1
    in_word: bint = False
    in_tag: bint = False
    character: cython.Py_UCS4
    for character in text:
        code: cython.uint = ord(character)
        if in_tag:
            in_tag = code != ord(">")
        elif code < 128:
            # Spaces come at random, so no branch depends on them.
            byte: uchar = _FOLDED[code]
            is_letter: bint = byte != ord(" ")
            folded[length] = byte
            length += cython.cast(cython.int, is_letter) | cython.cast(cython.int, in_word)
            in_word, in_tag = is_letter, code == ord("<")
        elif character.isalnum():
            code = ord(character.lower())
            folded[length], folded[length + 1] = 128 | (code >> 7) & 127, 128 | code & 127
            length, in_word = length + 2, True
        elif in_word:
            folded[length] = ord(" ")
            length, in_word = length + 1, False
    folded[length] = ord(" ")
    return room[: length + (1 if in_word else 0)]


@cython.cfunc
def _folded_plain(text: bytes) -> bytes:
    """As `_folded`, for ASCII with no tag, in a loop that the compiler vectorises. Reads and writes unchecked."""
    spaced: bytes = b"  " + text + b" "
    size: Py_ssize_t = len(spaced) - 1
    source: cython.p_uchar = spaced
    room: bytes = PyBytes_FromStringAndSize(cython.NULL, size)
    folded: cython.p_uchar = room
    at: Py_ssize_t
    for at in range(size):
        # What follows a space becomes 0, unless it starts a word.
        byte: uchar = source[at + 1]
        is_letter: uchar = _is_alphanumeric(byte)
        folded[at] = (is_letter & byte) | ((is_letter | _is_alphanumeric(source[at])) & 32)
    length: Py_ssize_t = 1
    folded[0], at = ord(" "), 1
    while at < size:
        end: Py_ssize_t = _find(room, 0, at, size)
        memmove(folded + length, folded + at, end - at)
        length, at = length + end - at, end + 1
    return room[:length]


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_alphanumeric(byte: uchar) -> uchar:
    """All bits, or none."""
    letter: uchar = (byte | 32) - 97
    digit: uchar = byte - 48
    return 255 if (letter < 26) | (digit < 10) else 0


@cython.cfunc
def _without_entities(text: str) -> str | None:
    """Each as its letter or digit, or else a space. None if one is not one character."""
    pieces: list[str] = []
    start: Py_ssize_t = 0
    at: Py_ssize_t = text.find("&")
    while at >= 0:
        end: Py_ssize_t = _entity_end(text, at + 1)
        written: str = text[at:end]
        meant: str = _unescaped(written)
        if len(meant) == 1:
            pieces += text[start:at], meant if meant.isalnum() else " "
            start = end
        elif meant != written:
            return None
        at = text.find("&", end)
    return "".join(pieces) + text[start:]


@cython.cfunc
@cython.inline
@cython.exceptval(-1)
def _entity_end(text: str, at: Py_ssize_t) -> Py_ssize_t:
    last: Py_ssize_t = min(len(text), at + LONGEST_ENTITY)
    while at < last and (text[at] == "#" or text[at].isalnum()):
        at += 1
    return at + 1 if at < len(text) and text[at] == ";" else at


_PHRASES = [_folded(phrase) for phrase in (*not_found.PHRASES, "404")]
_STEMS = [_folded(stem) for stem in not_found.STEMS]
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
    size: Py_ssize_t = len(markup)
    if markup.isascii() and min(_find(markup, ord("<"), 0, size), _find(markup, ord("&"), 0, size)) == size:
        return _NOTICES.occur_in(_folded_plain(markup))
    text: str | None = _without_entities(markup.decode("utf-8", "replace"))
    return text is None or _NOTICES.occur_in(_folded(text))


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
def _key_before(text: cython.p_uchar, end: Py_ssize_t) -> cython.uint:
    """Reads unchecked the HASHED bytes before `end`, without the bit that gives a letter's case."""
    key: cython.uint = 0
    memcpy(cython.address(key), text + end - 4, 4)
    without_case: cython.uint = 0x5F5F5F5F
    return key & without_case


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _slot_of(key: ulonglong) -> cython.int:
    spread: ulonglong = 0x9E3779B97F4A7C15
    return (key * spread) >> 50

# cython: boundscheck=True, wraparound=False, auto_pickle=False
"""The first tests of `screening`, compiled, so that an ordinary page never gets to the others.

Indexing is bounds-checked. The C calls and fixed arrays are not, so what goes to them is tested or masked.
"""

from collections.abc import Iterable

import cython
from cython import Py_ssize_t, bint, uchar, ulonglong
from cython.cimports.libc.string import memchr

from skitter._policy import markup, not_found, walls

MOST_TEXT = cython.declare(Py_ssize_t, markup.MOST_TEXT)
MOST_LINKS = cython.declare(Py_ssize_t, walls.MOST_LINKS)
LONGEST_HEADING = cython.declare(Py_ssize_t, not_found.LONGEST_HEADING)
NEAR = cython.declare(Py_ssize_t, not_found.NEAR)
LONGEST_NAME = cython.declare(Py_ssize_t, 8)

# Each name in PASSED_OVER, as `_name_at` gives it.
_PASSED_OVER = cython.declare(ulonglong[16])  # type: ignore[misc, valid-type]
_PASSED_OVER[:] = ([int.from_bytes(name, "big") for name in markup.PASSED_OVER] * 2)[:16]


@cython.final
@cython.cclass
class _Words:
    """Finds any of some ASCII words in one pass, in either case, by a hash of the bytes that end each."""

    _words: list[bytes]
    _mask: ulonglong
    # For each hash its last word, and for each word the one before it with that hash. Word 0 is none.
    _last = cython.declare(uchar[16384])  # type: ignore[misc, valid-type]
    _before = cython.declare(uchar[256])  # type: ignore[misc, valid-type]

    def __init__(self, words: Iterable[str]) -> None:
        self._words = [b"", *[word.encode() for word in words if word.isascii()]]
        if len(self._words) > 256:
            raise ValueError("too many words")
        width = min(8, *map(len, self._words[1:]))
        self._mask = int.from_bytes(b"\x1f" * width, "big")
        for number in range(1, len(self._words)):
            slot: cython.int = _slot_of(self._mask & int.from_bytes(self._words[number][-width:], "big"))
            self._before[number], self._last[slot] = self._last[slot], number

    @cython.cfunc
    @cython.exceptval(-1)
    def occur_in(self, text: bytes) -> bint:
        key: ulonglong = 0
        end: Py_ssize_t = 0
        byte: uchar
        for byte in text:
            key, end = key << 8 | byte, end + 1
            number: uchar = self._last[_slot_of(key & self._mask)]
            while number:
                if _ends_at(text, end, self._words[number]):
                    return True
                number = self._before[number]
        return False


_KEY_WORDS = cython.declare(_Words, _Words(not_found.KEY_WORDS))
_WALL_HINTS = cython.declare(_Words, _Words(walls.HINTS))
_TEMPLATE_HINTS = cython.declare(_Words, _Words(walls.HINTS_IN_TEMPLATE))


def may_be_wall(page: bytes, links: Py_ssize_t) -> bint:
    """False only if `wall_in` would find none."""
    return _WALL_HINTS.occur_in(page) if links <= MOST_LINKS else _TEMPLATE_HINTS.occur_in(page)


def may_say_not_found(page: bytes, title: str | None, text: bytes | None) -> bint:
    """False only if neither the headline of a page in UTF-8 says so, nor its `short_text`."""
    if (title is not None and _may_say_so(title.encode())) or (text is not None and _may_say_so(text)):
        return True
    first: Py_ssize_t = _heading_at(page, ord("1"), 0, len(page))
    second: Py_ssize_t = _heading_at(page, ord("2"), first + 1, first + NEAR)
    return (first >= 0 and _may_say_so(_heading(page, first))) or (
        second >= 0 and _may_say_so(_heading(page, second))
    )


def short_text(page: bytes) -> bytes | None:
    """As `markup.short_text`."""
    # Most pages have too much, and for those nothing is copied.
    if not _read_text(page, None):
        return None
    pieces: list[bytes] = []
    _read_text(page, pieces)
    return b" ".join(pieces)


@cython.cfunc
@cython.exceptval(-1)
def _read_text(page: bytes, pieces: list[bytes] | None) -> bint:
    size: Py_ssize_t = len(page)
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
                return False
            if pieces is not None:
                pieces.append(page[at:end])
            at = end
    return True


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
@cython.exceptval(-1)
def _may_say_so(text: bytes) -> bint:
    byte: uchar
    for byte in text:
        if byte > 127 or byte == ord("&"):
            return True
    return _KEY_WORDS.occur_in(text)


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

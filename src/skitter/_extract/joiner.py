# cython: boundscheck=True, wraparound=False
"""Joining a page's links to its URL. A plain link is one whose text the URL parser would leave as it is."""

from collections.abc import Callable, Iterable
from string import ascii_letters, digits
from typing import Any

import cython
from cython import Py_ssize_t, Py_UCS4, bint
from cython.cimports.cpython.unicode import PyUnicode_1BYTE_DATA, PyUnicode_KIND

from skitter._model.urls import resolve

IN_PATH = cython.declare(cython.int, 1)
IN_QUERY = cython.declare(cython.int, 2)
IN_HOST = cython.declare(cython.int, 4)
IN_SCHEME = cython.declare(cython.int, 8)
# After a slash, these may start a segment that is taken out, such as ".." or "%2e".
MAY_BE_DOT = cython.declare(cython.int, 16)

_ALLOWED = {
    IN_PATH: ascii_letters + digits + "-._~!$&'()*+,;=:@/%",
    IN_QUERY: ascii_letters + digits + "-._~!$&()*+,;=:@/%?[]\\^`{|}",
    IN_HOST: ascii_letters.lower() + digits + "-_",
    IN_SCHEME: ascii_letters + digits + "+-.",
    MAY_BE_DOT: ".%",
}


def _places() -> list[int]:
    """Outside a function, Cython 3.3 would drop a reference to None for each inner loop."""
    return [sum([place for place in _ALLOWED if chr(code) in _ALLOWED[place]]) for code in range(256)]


_PLACES = cython.declare(cython.uchar[256])  # type: ignore[misc, valid-type]
_PLACES[:] = _places()


def join_all(
    base: str, hrefs: Iterable[str], charset: str, resolve_other: Callable[[str, str, str], str | None]
) -> dict[str, Any]:
    """The distinct http(s) URLs, in order, without fragments.

    A link that is not plain goes to `resolve_other(base, href, charset)`.
    """
    folders: list[str] = _folders_of(base)
    urls: dict[str, Any] = {}
    href: str
    for href in hrefs:
        url = base.partition("#")[0] if href == "#" else _join(folders, href) if folders else None
        if url is None:
            url = resolve_other(base, href, charset)
        if url:
            urls[url] = None
    return urls


@cython.final
@cython.cclass
class Joiner:
    """Joins one link at a time to a page's URL, which is in normal form and has no fragment."""

    page: str
    folders: list[str]

    def __init__(self, page: str) -> None:
        self.page = page
        self.folders = _folders_of(page)

    def join(self, href: str) -> str | None:
        """The http(s) URL with its fragment, if the link is plain."""
        mark: Py_ssize_t = -1
        character: Py_UCS4
        at: Py_ssize_t
        for at, character in enumerate(href):
            if mark >= 0:
                if not " " < character <= "~" or character in '"<>`':
                    return None
            elif character == "#":
                mark = at
        if not self.folders:
            return None
        url = self.page if mark == 0 else _join(self.folders, href)
        return (url if mark < 0 else url + href[mark:]) if url else None


@cython.cfunc
def _folders_of(base: str) -> list[str]:
    """The origin, and then the page's folder. `_folder_above` adds those above it as they are needed."""
    path: Py_ssize_t = _after_origin(base)
    if path < 0 or not _is(base, path, "/") or _plain_end(base, path) < 0:
        base = resolve(base, "./") or ""
        if not base:
            return []
        path = base.index("/", 8)
    last: Py_ssize_t = path
    character: Py_UCS4
    at: Py_ssize_t
    for at, character in enumerate(base):
        if character in "?#":
            break
        if character == "/":
            last = at
    return [base[:path], base[: last + 1]]


@cython.cfunc
def _folder_above(folders: list[str], steps: Py_ssize_t) -> str:
    while len(folders) < steps + 2:
        folder: str = folders[len(folders) - 1]
        at: Py_ssize_t = len(folder) - 2
        if at < len(folders[0]):
            return folder
        while folder[at] != "/":
            at -= 1
        folders.append(folder[: at + 1])
    return folders[steps + 1]


@cython.cfunc
def _join(folders: list[str], href: str) -> str | None:
    """None if the link is not plain, and "" if it is not for the web."""
    if not href or href[0] in "?#":
        return None
    if href[0] == "/":
        if _is(href, 1, "/"):
            return _absolute(("https:" if folders[0][4] == "s" else "http:") + href)
        return _appended(folders[0], href, 0)
    at: Py_ssize_t = 0
    character: Py_UCS4
    for character in href:
        if not _may_be(character, IN_SCHEME):
            break
        at += 1
    if _is(href, at, ":"):
        if href[0] in "hH" or not href[0].isalpha():
            return _absolute(href)
        return ""
    at = 2 if _is(href, 0, ".") and _is(href, 1, "/") else 0
    steps: Py_ssize_t = 0
    while _is(href, at, ".") and _is(href, at + 1, ".") and _is(href, at + 2, "/"):
        at += 3
        steps += 1
    # Each folder above costs a copy of the URL.
    return _appended(_folder_above(folders, steps), href, at) if steps < 32 else None


@cython.cfunc
def _appended(start: str, href: str, at: Py_ssize_t) -> str | None:
    end: Py_ssize_t = _plain_end(href, at)
    return None if end < 0 else start + href[at:end]


@cython.cfunc
def _absolute(href: str) -> str | None:
    path: Py_ssize_t = _after_origin(href)
    end: Py_ssize_t = -1 if path < 0 else _plain_end(href, path)
    if end < 0:
        return None
    return href[:end] if _is(href, path, "/") else href[:path] + "/" + href[path:end]


@cython.cfunc
@cython.exceptval(-2)
def _plain_end(href: str, start: Py_ssize_t) -> Py_ssize_t:
    """Where the path and query that begin at `start` end, or -1 if they are not plain."""
    if PyUnicode_KIND(href) != 1:
        return _plain_end(href[: href.index("#") + 1], start) if 0 <= href.find("#") < len(href) - 1 else -1
    # Read unchecked. A string's own indexing asks for its kind at every character.
    letters: cython.p_uchar = PyUnicode_1BYTE_DATA(href)
    size: Py_ssize_t = len(href)
    place: cython.int = IN_PATH
    suspect: cython.int = MAY_BE_DOT
    at: Py_ssize_t
    for at in range(start, size):
        letter: cython.uchar = letters[at]
        # One test for all that is usual: a branch for each kind of character would often be guessed wrong.
        if _PLACES[letter] & (place | suspect) != place:
            if not _PLACES[letter] & place:
                if letter != ord("?"):
                    return at if letter == ord("#") else -1
                place = IN_QUERY
            elif letter == ord(".") or _is(href, at + 1, "2"):
                return -1
        suspect = MAY_BE_DOT * cython.cast(cython.int, letter == ord("/"))
    return len(href)


@cython.cfunc
@cython.exceptval(-2)
def _after_origin(url: str) -> Py_ssize_t:
    """Where a plain scheme, host and port end, or -1."""
    is_secure: bint = url.startswith("https://")
    if not is_secure and not url.startswith("http://"):
        return -1
    at: Py_ssize_t = _after_host(url, 8 if is_secure else 7)
    if at >= 0 and _is(url, at, ":"):
        start: Py_ssize_t = at + 1
        at = start
        while at < len(url) and "0" <= url[at] <= "9":
            at += 1
        port: cython.int = _number(url, start, at)
        if not 0 < port < 65536 or port == (443 if is_secure else 80):
            return -1
    return at if at < 0 or at == len(url) or url[at] in "/?#" else -1


@cython.cfunc
@cython.exceptval(-2)
def _after_host(url: str, at: Py_ssize_t) -> Py_ssize_t:
    """Where a name in lower-case ASCII or an IPv4 address in its usual form ends, or -1."""
    labels: Py_ssize_t = 0
    octets: Py_ssize_t = 0
    while True:
        start: Py_ssize_t = at
        while at < len(url) and _may_be(url[at], IN_HOST):
            at += 1
        # Punycode, which starts with "xn--", has to be checked.
        if at == start or (url[start] == "x" and _is(url, start + 2, "-")):
            return -1
        labels += 1
        octets += 0 <= _number(url, start, at) < 256
        if not _is(url, at, "."):
            return at if url[start] >= "a" or labels == octets == 4 else -1
        at += 1


@cython.cfunc
@cython.exceptval(-2)
def _number(text: str, start: Py_ssize_t, end: Py_ssize_t) -> cython.int:
    """The value of up to five digits with no leading zero, or -1."""
    if not 0 < end - start <= 5 or (text[start] == "0" and end - start > 1):
        return -1
    value: cython.int = 0
    for at in range(start, end):
        if not "0" <= text[at] <= "9":
            return -1
        value = value * 10 + cython.cast(cython.int, ord(text[at])) - ord("0")
    return value


@cython.cfunc
@cython.inline
def _is(text: str, at: Py_ssize_t, character: Py_UCS4) -> bint:
    return at < len(text) and text[at] == character


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _may_be(character: Py_UCS4, place: cython.int) -> bint:
    code: Py_ssize_t = ord(character)
    return code < 128 and _PLACES[code] & place != 0

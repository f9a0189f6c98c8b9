"""Reading a text file however it was saved: any usual encoding, any line ending, gzipped or not."""

from __future__ import annotations

import codecs
import errno
import os
import re
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

from skitter._model.errors import UsageError
from skitter._model.text import printable, redact

MAX_LINE = 1 << 20
MAX_TEXT = 32 << 20
_CHUNK = 1 << 16

_WIDE = ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_NOT_TEXT = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF-", b"{\\rtf", b"SQLite format 3", b"\x28\xb5\x2f\xfd")
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
# What a block copied from Markdown brings with it.
_FENCES = re.compile(r"(?m)^```\w*[ \t]*$")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_INVISIBLE = re.compile("[\x1a\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’", "„": "“", "«": "»", "<": ">"}


def read_batches(path: str, what: str) -> Iterator[list[str]]:
    """The file's lines, in the groups in which they arrive. A line is cut at MAX_LINE characters."""
    unfinished = ""
    for text in _texts(path, what):
        *lines, unfinished = (unfinished + text).split("\n")
        unfinished = unfinished[:MAX_LINE]
        if lines:
            yield lines if text.isascii() and lines[0].isascii() else [_repair(line) for line in lines]
    if unfinished:
        yield [_repair(unfinished)]


def read_text(path: str, what: str) -> str:
    """A whole file, with LF line endings. `what` names it in errors, as in "cookie file"."""
    parts, size = [], 0
    for text in _texts(path, what):
        parts.append(text)
        size += len(text)
        if size > MAX_TEXT:
            raise UsageError(f"{describe(path, what)} is over {MAX_TEXT >> 20} MB", "is it the right file?")
    text = "\n".join(map(_repair, "".join(parts).split("\n"))).rstrip("\x1a")
    return _FENCES.sub("", text) if text.lstrip().startswith("```") else text


def check_text(path: str, what: str) -> None:
    """Fail now if reading would. Nothing is taken from a pipe, which can be read only once."""
    if path == "-":
        return
    with _explained(path, what):
        mode = os.stat(os.path.expanduser(path)).st_mode
    if not (stat.S_ISFIFO(mode) or stat.S_ISCHR(mode)):
        next(_texts(path, what), None)


def describe(path: str, what: str, line: int | None = None) -> str:
    name = "on standard input" if path == "-" else printable(redact(path))
    return f"{what} {name}" + (f", line {line}" if line else "")


def tidy(text: str) -> str:
    """A value without the spaces, quotes and invisible characters that copying and pasting add."""
    if not (text.isascii() and text.isprintable()):
        text = _INVISIBLE.sub("", text)
    text = text.strip()
    if len(text) > 1 and _QUOTES.get(text[0]) == text[-1]:
        inner = text.lstrip(text[0]).rstrip(text[-1])
        # A quote inside means several quoted values, not one.
        return text if text[-1] in inner else inner.strip()
    return text


@contextmanager
def _explained(path: str, what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        hint = "check the path" if error.errno != errno.EACCES else "check the file's permissions"
        raise UsageError(f"cannot read {describe(path, what)}: {error.strerror or error}", hint) from None
    except (zlib.error, EOFError):
        raise UsageError(f"{describe(path, what)} is a damaged gzip file", "compress it again") from None


def _texts(path: str, what: str) -> Iterator[str]:
    """Decoded pieces with LF endings. Bytes that are not UTF-8 are left as surrogates for `_repair`."""
    with _explained(path, what):
        head, chunks = _peek(_chunks(path))
        if head.startswith(b"\x1f\x8b"):
            head, chunks = _peek(_gunzip(chunks))
        encoding = _encoding(head)
        errors = "surrogateescape" if encoding == "utf-8" else "replace"
        start = head[:4096].decode(encoding, "replace")
        controls = len(_CONTROL.findall(start))
        if head.startswith(_NOT_TEXT) or controls > max(2, len(start) // 20):
            raise UsageError(f"{describe(path, what)} is not a text file", "save it as plain text or CSV")
        decoder = codecs.getincrementaldecoder(encoding)(errors)
        after_cr = False
        for chunk in chain(chunks, [b""]):
            if text := decoder.decode(chunk, final=not chunk):
                # A CR ends its line at once, so that a pipe is not waited on for the LF.
                text, after_cr = text.removeprefix("\n" if after_cr else ""), text.endswith("\r")
                # Files that were joined with cat have a byte-order mark in the middle too.
                yield text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "")


def _chunks(path: str) -> Iterator[bytes]:
    if path == "-" and sys.stdin is None:
        raise OSError("it is closed")
    source = sys.stdin.fileno() if path == "-" else os.path.expanduser(path)
    # Unbuffered: a read returns what has arrived, and holds no lock that would block the interpreter's exit.
    with open(source, "rb", buffering=0, closefd=path != "-") as file:
        while chunk := file.read(_CHUNK):
            yield chunk


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= 4:
            break
    return head, chain([head] if head else [], chunks)


def _gunzip(chunks: Iterator[bytes]) -> Iterator[bytes]:
    member = zlib.decompressobj(31)
    for chunk in chunks:
        while chunk := chunk.lstrip(b"\0") if member.eof else chunk:
            if member.eof:
                member = zlib.decompressobj(31)
            if data := member.decompress(chunk, _CHUNK):
                yield data
            chunk = member.unused_data if member.eof else member.unconsumed_tail
    if not member.eof:
        raise EOFError


def _encoding(head: bytes) -> str:
    """UTF-16 or UTF-32, with or without a byte order mark; else UTF-8, which `_repair` checks by the line."""
    # A wide file has a mark, or a zero byte in each line break. Others are spared the time that chardet takes to load.
    if b"\0" not in head and not head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-8"
    import chardet

    return chardet.detect(head, include_encodings=_WIDE, no_match_encoding=None)["encoding"] or "utf-8"


def _repair(line: str) -> str:
    """A line that is not UTF-8 is taken as windows-1252, which is how Excel and old Notepad save.

    No detector serves here. A list of URLs has too few accents to tell code pages apart, the first may come
    long after the start of a pipe, and a file that was appended to has two encodings.
    """
    if line.isascii() or not _NOT_UTF8.search(line):
        return line
    return line.encode("utf-8", "surrogateescape").decode("cp1252", "replace")

"""Plain text and JSON."""

from __future__ import annotations

import re
from contextlib import suppress

import msgspec

from skitter._extract.charsets import decode_text
from skitter._extract.documents.markup import fenced
from skitter._model.extraction import Extracted, Source

_HEADING = re.compile(r"\s*# +(\S.{0,200})")


def extract_text(source: Source) -> Extracted:
    """The text as it is: a text file is often Markdown already, and escaping would spoil it."""
    text = _decode(source)
    heading = _HEADING.match(text) if source.media_type in ("text/plain", "text/markdown") else None
    return Extracted(text, title=heading[1].strip() if heading else None)


def extract_json(source: Source) -> Extracted:
    """A fenced block, with \\u escapes spelled out so that the words can be found."""
    text = _decode(source)
    if "\\u" in text:
        text = re.sub(r'"(?:[^"\\]++|\\.|(?!))*+"?', _spelled_out, text)
    return Extracted(fenced(text, "json"), text)


def _spelled_out(string: re.Match[str]) -> str:
    if "\\u" in string[0]:
        with suppress(msgspec.DecodeError):
            return msgspec.json.encode(msgspec.json.decode(string[0])).decode()
    return string[0]


def _decode(source: Source) -> str:
    text = decode_text(source.body, source.charset)
    return text.replace("\r\n", "\n").replace("\r", "\n").strip("\n")

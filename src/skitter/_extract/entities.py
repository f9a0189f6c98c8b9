"""Text as the HTML tokenizer reads it. `html.unescape` drops control codes and has no rule for attributes."""

from __future__ import annotations

import re
from functools import cache

_REFERENCE = re.compile(r"&(?:#([0-9]+);?|#[xX]([0-9a-fA-F]+);?|([a-zA-Z][a-zA-Z0-9]{1,31})([;=]?))")
# Of the names that need no semicolon.
_LONGEST_BARE = 6


def unescape(text: str, in_attribute: bool) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")
    if text.count("&") == text.count("&amp;"):
        return text.replace("&amp;", "&")
    return _REFERENCE.sub(_in_attribute if in_attribute else _in_text, text)


def _in_attribute(match: re.Match[str]) -> str:
    """A name counts only whole and with no "=" after it, so that "?a=1&copy=2" stays a query."""
    if match[3] is None:
        return _numbered(match)
    return _names().get(match[0][1:], match[0])


def _in_text(match: re.Match[str]) -> str:
    if match[3] is None:
        return _numbered(match)
    written, names = match[0][1:], _names()
    for length in (len(written), *range(_LONGEST_BARE, 1, -1)):
        if character := names.get(written[:length]):
            return character + written[length:]
    return match[0]


def _numbered(match: re.Match[str]) -> str:
    # Eight digits are out of range already.
    code = int((match[1] or match[2]).lstrip("0")[:8] or "0", 10 if match[1] else 16)
    if not 0 < code <= 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        return "\ufffd"
    return (0x80 <= code <= 0x9F and bytes([code]).decode("cp1252", "ignore")) or chr(code)


@cache
def _names() -> dict[str, str]:
    from html.entities import html5

    return html5

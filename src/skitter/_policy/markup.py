"""A rough split of HTML into its markup and its text, in linear time and with no tree."""

from __future__ import annotations

import re
from contextlib import suppress
from html import unescape
from typing import NamedTuple

from skitter._model.codings import decode_body
from skitter._model.http import Response, header_values
from skitter._model.reasons import PageError

# Of a page that is screened. What stands in for a page is smaller.
LARGEST = 512 * 1024
_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)|(<script\b.*?(?:</script\s*>|\Z)|<style\b.*?(?:</style\s*>|\Z)|<[a-z/!?][^>]*+>?)",
    re.DOTALL,
)


class Split(NamedTuple):
    """Both in lower case. `code` is the tags, scripts and styles."""

    code: str
    text: str


def split(body: bytes) -> Split:
    parts = _MARKUP.split(body[:LARGEST].decode(errors="replace").lower())
    text = " ".join(parts[::2])
    # A number of thousands of digits is an error to `unescape`.
    with suppress(ValueError):
        text = unescape(text)
    return Split("".join(filter(None, parts[1::2])), " ".join(text.split()))


def title_in(body: bytes) -> str:
    """Roughly, for a page that no parser has seen."""
    return split(
        body[:LARGEST].lower().partition(b"<title")[2].partition(b">")[2].partition(b"</title")[0]
    ).text


def body_of(response: Response) -> bytes:
    """With its codings undone, or nothing if it is damaged or too large to matter."""
    try:
        return decode_body(response.body, ",".join(header_values(response.head, "content-encoding")), LARGEST)
    except PageError:
        return b""

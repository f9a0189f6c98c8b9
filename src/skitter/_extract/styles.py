"""The URLs that CSS makes a browser fetch."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

# Tokenizing is slow, and most style attributes name no URL. An escape can spell any of these words.
_MAY_NAME_URL = re.compile(r"(?:url|src|image-set)\(|@import|\\", re.IGNORECASE).search
_TAKE_STRINGS = frozenset({"url", "src", "image-set", "-webkit-image-set"})
_BLOCKS = ("{} block", "() block", "[] block")


def decode_css(body: bytes, header_charset: str | None) -> str:
    """By its byte order mark, the header or `@charset`, and otherwise as UTF-8."""
    from tinycss2.bytes import decode_stylesheet_bytes

    return str(decode_stylesheet_bytes(body, header_charset)[0])


def urls_in_css(css: str) -> Iterator[str]:
    """As they are written, from a sheet or a list of declarations."""
    if not _MAY_NAME_URL(css):
        return
    from tinycss2 import parse_component_value_list

    # A stack, since a sheet can nest deeper than Python recurses.
    stack = [(_outside_preludes(parse_component_value_list(css, skip_comments=True)), False)]
    while stack:
        tokens, takes_strings = stack[-1]
        token = next(tokens, None)
        if token is None:
            stack.pop()
        elif token.type == "url" or (token.type == "string" and takes_strings):
            yield token.value
        elif token.type == "function":
            stack.append((iter(token.arguments), token.lower_name in _TAKE_STRINGS))
        elif token.type in _BLOCKS:
            stack.append((_outside_preludes(token.content), False))


def _outside_preludes(tokens: list[Any]) -> Iterator[Any]:
    """A URL in the prelude of `@namespace`, `@supports` or `@document` is not fetched. Only `@import`'s first is."""
    from tinycss2.ast import URLToken

    in_prelude = imports = False
    for token in tokens:
        if token.type == "at-keyword":
            in_prelude, imports = True, token.lower_value == "import"
        elif token.type == "{} block" or token == ";":
            in_prelude = imports = False
            yield token
        elif imports and token.type != "whitespace":
            imports = False
            yield URLToken(0, 0, token.value, "") if token.type == "string" else token
        elif not in_prelude:
            yield token

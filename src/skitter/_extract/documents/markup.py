"""Putting a document's text into Markdown so that it stays text."""

from __future__ import annotations

import re

_SPECIAL = re.compile(r"[\\`*\[\]<]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|^[#>~=+-]", re.MULTILINE)
_UNSAFE_IN_TARGET = re.compile(r"[\x00-\x20<>()\\]")


def escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def one_line(text: str | None) -> str:
    return " ".join(text.split()) if text else ""


def fenced(text: str, language: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"


def linked(text: str, url: str) -> str:
    return f"[{escape(text)}]({_UNSAFE_IN_TARGET.sub(lambda match: f'%{ord(match[0]):02X}', url)})"

"""Putting the unordered lists of a Markdown text in one order, so that a shuffle compares as equal."""

from __future__ import annotations

import re
from collections.abc import Callable

_MARKER = re.compile(r"(?:([-*+])|\d{1,9}[.)])(?: |$)")
_FENCE = re.compile(r"`{3,}(?!.*`)|~{3,}")
# Each level reads its lines again. Deeper lists keep their order.
_DEEPEST = 16


def sort_bullets(lines: list[str], key: Callable[[str], str], depth: int = 0) -> list[str]:
    """An item moves with all that is indented under it. Numbered lists and code keep their order."""
    if depth > _DEEPEST:
        return lines
    done: list[str] = []
    items: list[list[str]] = []
    bullet = None
    at = 0
    while at < len(lines):
        marker = _MARKER.match(lines[at])
        block, at = _block(lines, at, key, depth)
        own = marker[1] if marker else None
        if own is None or own != bullet:
            done += _sorted(items, key)
            items, bullet = [], own
        if own:
            items.append(block)
        else:
            done += block
    return done + _sorted(items, key)


def _sorted(items: list[list[str]], key: Callable[[str], str]) -> list[str]:
    if len(items) > 1:
        items = sorted(items, key=lambda item: [key(line) for line in item])
    return [line for item in items for line in item]


def _block(lines: list[str], at: int, key: Callable[[str], str], depth: int) -> tuple[list[str], int]:
    """The item, quotation, code or line that starts at `at`, and where the next starts."""
    first = lines[at]

    def end_of(belongs: Callable[[str], bool]) -> int:
        return next((end for end in range(at + 1, len(lines)) if not belongs(lines[end])), len(lines))

    if fence := _FENCE.match(first):
        end = end_of(lambda line: not line.startswith(fence[0])) + 1
        return lines[at:end], end
    if marker := _MARKER.match(first):
        indent = " " * len(marker[0])
        end = end_of(lambda line: line.startswith(indent))
        inner = sort_bullets([line[len(indent) :] for line in lines[at:end]], key, depth + 1)
        return [marker[0] + inner[0], *(indent + line for line in inner[1:])], end
    if first.startswith(">"):
        end = end_of(lambda line: line.startswith(">"))
        quoted = [line[1:].removeprefix(" ") for line in lines[at:end] if line[1:].strip()]
        return [f"> {line}" for line in sort_bullets(quoted, key, depth + 1)] or [">"], end
    if first.startswith("| ") and "| * " in first:
        first = " | ".join(_sorted_cell(cell, key) for cell in f" {first} ".split(" | "))[1:-1]
    return [first], at + 1


def _sorted_cell(cell: str, key: Callable[[str], str]) -> str:
    """A table's cell has its list on one line."""
    return "* " + " * ".join(sorted(cell[2:].split(" * "), key=key)) if cell.startswith("* ") else cell

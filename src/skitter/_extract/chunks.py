"""Splitting Markdown into chunks: at headings, then between blocks, then between sentences or lines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import accumulate
from typing import NamedTuple

from unicode_segmentation_rs import graphemes, line_break_units, unicode_sentences

# Every chunk repeats its headings.
LONGEST_HEADING = 300

_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]|$)")
_UNDERLINE = re.compile(r"(?:={3,}|-{3,})\s*$")
# What quotes and lists put before a block.
_MARGIN = r"(?:[ \t>]|[-*+] |\d{1,9}[.)] |(?!))*+"
_FENCE = re.compile(rf"({_MARGIN})(`{{3,}}+(?=[^`]*+$)|~{{3,}}+|\$\$(?=\s*+$))")
_ROW = re.compile(rf"{_MARGIN}\|")
_DELIMITER_ROW = re.compile(r"[ \t>]*+\|?[ \t:]*+-[-:| \t]*+$")
_LINK = r"!?\[((?:[^][\\\n]|\\.|(?!))*+)]\((?:[^()\\\n]|\\.|\([^()\n]*+\)|(?!))*+\)"
# Escapes, formulas, code and links. No branch reads past the next place where it could start again.
_UNBREAKABLE = re.compile(
    rf"\\.|\$\$(?:[^\\$]|\\.|(?!))++\$\$|\$(?:[^\\$\n]|\\.|(?!))++\$|(?<!`)`++[^`\n]++`++|{_LINK}", re.DOTALL
)
_MARKER = r"[ \t>]*+(?:[-*+]|\d{1,9}[.)]) "
_ITEM = re.compile(rf"\n(?={_MARKER}|[ \t>]*+\n)")
# Neither a list's number, nor a hyphen or a slash, is a place to cut. The library refuses a lone surrogate.
_JOINED = re.compile(rf"^{_MARKER}|[-/\ud800-\udfff]", re.MULTILINE)
_CLAUSE_END = re.compile("[\N{FULLWIDTH COMMA}\N{IDEOGRAPHIC COMMA}\N{FULLWIDTH SEMICOLON}]")
_NOT_SPACE = re.compile(r"\S")
# How much of what follows a place is read to tell whether a sentence ends there.
_LOOKAHEAD = 40
_INLINE = re.compile(rf"\\([^\w\s]|_)|(`++)(?:([^`]++)`++)?|{_LINK}|\*+|~~|\s#+$")


class Section(NamedTuple):
    # From the outermost to its own, as plain text. Empty before the first heading.
    headings: tuple[str, ...]
    texts: list[str]


class _Kind(Enum):
    HEADING = auto()
    PROSE = auto()
    FENCED = auto()
    TABLE = auto()


class _Block(NamedTuple):
    kind: _Kind
    # The line breaks between it and the block before.
    gap: str
    lines: list[str]


def sections_of(markdown: str, size: int) -> Iterator[Section]:
    """No text is longer than `size`. A heading with only subsections under it has no text of its own."""
    path: dict[int, str] = {}
    blocks: list[_Block] = []
    for block in _blocks(markdown.replace("\r\n", "\n").split("\n")):
        if block.kind is _Kind.HEADING:
            level, title = _heading(block.lines)
            is_bare = len(blocks) == 1 and level > max(path, default=level)
            is_in_path = is_bare and len(blocks[0].lines[0]) <= LONGEST_HEADING
            if blocks:
                yield Section(tuple(path.values()), [] if is_in_path else [*_packed(blocks, size)])
            path, blocks = {depth: text for depth, text in path.items() if depth < level} | {level: title}, []
        blocks.append(block)
    if blocks:
        yield Section(tuple(path.values()), [*_packed(blocks, size)])


def _heading(lines: list[str]) -> tuple[int, str]:
    marks = _HEADING.match(lines[0])
    level = len(marks[1]) if marks else 1 if lines[1][0] == "=" else 2
    text = lines[0][marks.end() if marks else 0 :][: 4 * LONGEST_HEADING].strip()
    return level, " ".join(_plain(text).split())[:LONGEST_HEADING]


def _plain(text: str) -> str:
    return _INLINE.sub(lambda found: found[1] or found[3] or _plain(found[4] or ""), text) if text else ""


def _blocks(lines: list[str]) -> Iterator[_Block]:
    start, gap = 0, "\n"
    while start < len(lines):
        if lines[start].strip():
            kind, end = _block_at(lines, start)
            yield _Block(kind, gap, lines[start:end])
            start, gap = end, "\n"
        else:
            start, gap = start + 1, "\n\n"


def _block_at(lines: list[str], start: int) -> tuple[_Kind, int]:
    rest, total = range(start + 1, len(lines)), len(lines)
    if _HEADING.match(lines[start]):
        return _Kind.HEADING, start + 1
    if fence := _FENCE.match(lines[start]):
        return _Kind.FENCED, next((n + 1 for n in rest if _closes(lines[n], fence)), total)
    if _starts_table(lines, start):
        return _Kind.TABLE, next((n for n in rest if not _ROW.match(lines[n])), total)
    if rest and lines[start][0].isalnum() and _UNDERLINE.match(lines[start + 1]):
        return _Kind.HEADING, start + 2
    return _Kind.PROSE, next((n for n in rest if _ends_prose(lines, n)), total)


def _closes(line: str, fence: re.Match[str]) -> bool:
    marks = line.lstrip(" \t>" if ">" in fence[1] else " \t")
    is_in_line = len(line) - len(marks) < len(fence[1]) + 4
    return is_in_line and marks.startswith(fence[2]) and not marks.rstrip().strip(fence[2][0])


def _starts_table(lines: list[str], at: int) -> bool:
    return bool(_ROW.match(lines[at]) and at + 1 < len(lines) and _DELIMITER_ROW.match(lines[at + 1]))


def _ends_prose(lines: list[str], at: int) -> bool:
    line = lines[at]
    return bool(not line.strip() or _HEADING.match(line) or _FENCE.match(line) or _starts_table(lines, at))


def _packed(blocks: list[_Block], size: int) -> Iterator[str]:
    """As many whole blocks as fit. A heading stays with the start of its text where it can."""
    held: list[str] = []
    length = 0
    for place, block in enumerate(blocks):
        text = "\n".join(block.lines)
        if held and length + len(block.gap) + len(text) <= size:
            held += block.gap, text
            length += len(block.gap) + len(text)
            continue
        is_divisible = block.kind is _Kind.PROSE or len(text) > size
        lead = ""
        if held and place == 1 and blocks[0].kind is _Kind.HEADING and is_divisible:
            lead = "".join(held) + block.gap
        elif held:
            yield "".join(held)
        pieces = [text] if len(lead) + len(text) <= size else filter(str.strip, _pieces(block, lead, size))
        *whole, last = [*pieces] or [""]
        yield from whole
        held, length = [last] if last else [], len(last)
    if held:
        yield "".join(held)


def _pieces(block: _Block, lead: str, size: int) -> Iterator[str]:
    lines = block.lines
    if block.kind is _Kind.TABLE:
        return _framed(lead, "\n".join(lines[:2]) + "\n", lines[2:], "", size)
    if block.kind is _Kind.FENCED and (fence := _FENCE.match(lines[0])):
        end = "\n" + re.sub("[^>\t]", " ", fence[1]) + fence[2]
        inner = lines[1:-1] if len(lines) > 1 and _closes(lines[-1], fence) else lines[1:]
        return _framed(lead, lines[0] + "\n", inner, end, size)
    return _sentences(lead, "\n".join(lines), size)


def _framed(lead: str, head: str, lines: list[str], foot: str, size: int) -> Iterator[str]:
    """Whole lines, each piece between `head` and `foot`. Those are not repeated if they would fill it."""
    if not lines or len(head) + len(foot) > size * 0.8:
        lines, head, foot = [*head.split("\n")[:-1], *lines, *foot.split("\n")[1:]], "", ""
    room = size - len(head) - len(foot)
    if not foot and room < len(lines[0]) <= size:
        # The first row leaves no room for the header, and perhaps no other does.
        yield from [lead + head[:-1]] if len(lead) < room else [lead.rstrip(), head[:-1]]
        lead = ""
    held: list[str] = []
    length = len(lead) - 1
    for line in _no_longer(lines, room, size if not foot else room):
        if length + 1 + len(line) > room and (held or lead):
            yield lead + head + "\n".join(held) + foot if held else lead.rstrip()
            lead, held, length = "", [], -1
        if len(line) > room:
            # A row that fits only without its header.
            yield line
        else:
            held.append(line)
            length += 1 + len(line)
    if held:
        yield lead + head + "\n".join(held) + foot


def _no_longer(lines: Iterable[str], room: int, limit: int) -> Iterator[str]:
    for line in lines:
        yield from [line] if len(line) <= limit else [*_sentences("", line, room)] or [""]


def _sentences(lead: str, text: str, size: int) -> Iterator[str]:
    """Cuts are sought in a copy where what must stay whole is one word, and `lead` starts the first sentence."""
    masked = _UNBREAKABLE.sub(lambda found: "X" * len(found[0]) if len(found[0]) <= size else found[0], text)
    masked = ("X" * len(lead.rstrip())).ljust(len(lead)) + masked
    text, start = lead + text, 0
    while first := _NOT_SPACE.search(text, start):
        start = first.start()
        window = masked[start : start + size + _LOOKAHEAD]
        length = size if len(window) <= size else _cut(window, size)
        yield text[start : start + length].rstrip()
        start += length


def _cut(window: str, size: int) -> int:
    """The last place that leaves at most `size` characters, of the best kind that has one."""
    room = size + len(window[size:]) - len(window[size:].lstrip())
    for places in _boundaries(window):
        if place := max((place for place in places if place <= room), default=0):
            return place
    return size


def _boundaries(window: str) -> Iterator[Iterable[int]]:
    """Between the items of a list, then sentences, lines, clauses, words and characters."""
    yield (found.start() for found in _ITEM.finditer(window))
    window = _JOINED.sub(lambda found: "X" * len(found[0]), window)
    # A wrapped line ends no sentence, and the stars of emphasis stay with theirs, as a bracket does.
    yield _sentence_ends(window.replace("\n", " ").replace("*", ")"))
    yield (found.start() for found in re.finditer("\n", window))
    # Chinese and Japanese may break a line inside a word, so the end of a clause is better.
    yield (found.end() for found in _CLAUSE_END.finditer(window))
    yield accumulate(map(len, line_break_units(window)[:-1]))
    yield accumulate(map(len, graphemes(window, True)))


def _sentence_ends(text: str) -> Iterator[int]:
    end = 0
    # The library leaves out a sentence that has no letter or digit.
    for sentence in unicode_sentences(text)[:-1]:
        end = text.index(sentence, end) + len(sentence)
        yield end

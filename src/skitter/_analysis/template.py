"""Finding and removing the blocks of Markdown that a site repeats on its pages."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from itertools import accumulate

from xxhash import xxh3_64_intdigest

SAMPLE_PAGES = 256
# Templates stand at the two ends of a page, so a long one is represented by those.
BLOCKS_FROM_EACH_END = 128
FEWEST_PAGES = 3
SHORT_LABEL = 24

_FENCE = re.compile(r"(?:[ >]|[-*+] |\d{1,9}[.)] |(?!))*+(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r"(#{1,6}) ")
_TARGET = re.compile(
    r"""(?<!\\)\]\((?:<[^<>\n]*+>|(?:\\.|[^\s()\\]|\([^\s()]*+\)|(?!))*+)(?: "[^"\n]*+")?\)"""
)
_NOT_IN_TEXT = re.compile(r"!\[(?:\\.|[^\[\]\\]|(?!))*+\]|^[ >]*+\d+[.)] ", re.MULTILINE)
_NOT_LETTERS = re.compile(r"[\W_]+")


def split_blocks(markdown: str) -> list[str]:
    """Split at blank lines, but never inside a fence."""
    blocks: list[list[str]] = [[]]
    fence = ""
    for line in markdown.split("\n"):
        if fence:
            closer = line.strip(" >\r")
            if closer.startswith(fence) and not closer.strip(fence[0]):
                fence = ""
        elif not line.strip():
            blocks.append([])
            continue
        elif opener := _FENCE.match(line):
            fence = opener[1]
        blocks[-1].append(line)
    return ["\n".join(lines) for lines in blocks if lines]


class TemplateCounter:
    """Learns one site's template from the pages with the lowest hashes: a sample that no order changes."""

    def __init__(self) -> None:
        self._sample: dict[int, frozenset[int]] = {}
        self._highest = 0

    def add(self, markdown: str) -> None:
        """Copies of one page count once."""
        rank = _hash(markdown)
        if not markdown or (len(self._sample) == SAMPLE_PAGES and rank >= self._highest):
            return
        blocks = split_blocks(markdown)
        ends = blocks[:BLOCKS_FROM_EACH_END] + blocks[-BLOCKS_FROM_EACH_END:]
        self._sample[rank] = frozenset(map(_key, ends))
        if len(self._sample) > SAMPLE_PAGES:
            del self._sample[self._highest]
        self._highest = max(self._sample)

    def template(self) -> frozenset[int]:
        """The keys of the blocks that at least half of the pages hold."""
        counts = Counter(key for page in self._sample.values() for key in page)
        enough = max(FEWEST_PAGES, len(self._sample) / 2)
        return frozenset(key for key, count in counts.items() if count >= enough)


def strip_template(markdown: str, template: Set[int]) -> str:
    """`markdown` without the blocks of `template`."""
    blocks = split_blocks(markdown)
    dropped = _dropped(blocks, template)
    if not any(dropped):
        return markdown
    return "\n\n".join(block for block, drop in zip(blocks, dropped, strict=True) if not drop)


def strip_template_text(text: str, markdown: str, template: Set[int]) -> str:
    """`text` without the lines that `strip_template` takes from the same page's `markdown`."""
    blocks = split_blocks(markdown)
    dropped = _dropped(blocks, template)
    if not any(dropped):
        return text
    lines = text.split("\n")
    letters = [_NOT_LETTERS.sub("", line) for line in lines]
    stream = "".join(letters)
    gone = bytearray(len(stream))
    for (start, end), drop in zip(_spans(blocks, stream), dropped, strict=True):
        gone[start:end] = bytes([drop]) * (end - start)
    kept: list[str] = []
    after_cut = False
    for line, own, end in zip(lines, letters, accumulate(map(len, letters)), strict=True):
        if own and all(gone[end - len(own) : end]):
            after_cut = True
        elif line.strip() or not (after_cut and (not kept or not kept[-1].strip())):
            kept.append(line)
            after_cut = False
    return "\n".join(kept).strip("\n")


def _spans(blocks: Iterable[str], stream: str) -> Iterator[tuple[int, int]]:
    """Where each block's letters lie among the letters of the text; empty for one that is not found."""
    at = slack = 0
    for block in blocks:
        letters = _NOT_LETTERS.sub("", "".join(_visible_lines(block)))
        start = stream.find(letters, at, at + slack + len(letters))
        if start < 0:
            slack = min(slack + len(block), 100_000)
            yield at, at
        else:
            at, slack = start + len(letters), (0 if len(letters) > SHORT_LABEL else slack)
            yield start, at


def _visible_lines(block: str) -> Iterator[str]:
    in_code = False
    for line in block.split("\n"):
        if _FENCE.match(line):
            in_code = not in_code
        else:
            yield line if in_code else _NOT_IN_TEXT.sub("", _TARGET.sub("]", line))


def _dropped(blocks: list[str], template: Set[int]) -> list[bool]:
    repeated = [_key(block) in template for block in blocks]
    if all(repeated):
        return [False] * len(blocks)
    levels = [len(heading[1]) if (heading := _HEADING.match(block)) else 0 for block in blocks]
    own = [at for at, again in enumerate(repeated) if not again]
    dropped = repeated.copy()
    # The level of the heading that would own the next kept block, walking backwards; 0 for none.
    owed = 0
    for at in reversed(range(len(blocks))):
        if levels[at]:
            # "Parameters" stays while it heads something of the page's own.
            dropped[at] &= levels[at] >= owed
            owed = min(owed, levels[at]) if dropped[at] else levels[at]
        else:
            if own[0] < at < own[-1] and _is_part_of_section(blocks[at]):
                dropped[at] = False
            if not dropped[at]:
                owed = 7
    headings = [at for at, level in enumerate(levels) if level]
    # A site's name above the page's own title is not its first heading.
    if headings and not any(levels[at] == 1 and not repeated[at] for at in headings):
        dropped[headings[0]] = False
    return dropped


def _is_part_of_section(block: str) -> bool:
    """Code, or a label such as "Returns:", means something wherever it stands amid a page's own content."""
    return bool(_FENCE.match(block.partition("\n")[0])) or (len(block) <= SHORT_LABEL and "](" not in block)


def _key(block: str) -> int:
    # "Next" and "Edit this page" lead somewhere else from each page. A picture is known by its address.
    return _hash(block if "![" in block else _TARGET.sub("]", block))


def _hash(text: str) -> int:
    return xxh3_64_intdigest(text.encode(errors="replace"))

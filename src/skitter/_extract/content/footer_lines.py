"""The lines at the end of a page that change though its content has not."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice, pairwise

from turbohtml import Element, Node, Text

from skitter._extract.content.nodes import HEADINGS

# A last paragraph may well start "Served with" or hold a "©", so each pattern asks for the rest of the formula too.
_ANYWHERE = re.compile(
    r"© ?\d{4}|\d{4} ?©|\(c\) ?\d{4}|all rights reserved|privacy(?: policy)? ?[|·•/-] ?terms|"
    r"terms(?: of \w+| (?:and|&) conditions)? ?[|·•/-]? ?privacy|版权所有|版權所有|icp[备证]|無断転載"
)
_AT_START = re.compile(
    r"[^\w©ⓒ]*(?:(?:copyright ?)?[©ⓒ]|copyright\b.*\d{4}|(?:proudly )?powered by (?!an? |the ).{1,50}$|"
    r"(?:(?:this )?(?:page|site|document|report|file) (?:was )?)?(?:auto(?:matically)?\W?)?"
    r"(?:generated|rendered|cached|last (?:updated|modified|edited|built)|server time|current time)"
    r"(?:\W*\d| ?:.*\d| (?:at|on|in)\b.*\d| (?:by|with|from) (?!an? |the ).*\d)|"
    r"(?:page )?served (?:in [\d.]+ ?m?s|by \S*\d)|"
    r"(?:本?页面?|本?文档)?(?:生成(?:时间|于|日時?)|最(?:后更新|后修改|終更新)(?:时间|于|日時?)?)\W*\d)"
)
_LONGEST_FOOTER_LINE = 250
_CONTAINERS = frozenset({"div", "section", "article", "main", "center", "form", "footer", "address", "p"})
_STRUCTURE = frozenset({"ul", "ol", "dl", "table", "pre", "blockquote", *HEADINGS})


def drop_footer_lines(root: Element) -> None:
    """Remove a closing copyright notice, or a time stamp that would make every visit look like a change."""
    # The earliest line stays, so a page is never emptied.
    for line, _ in pairwise(islice(_lines_backwards(root), 6)):
        text = " ".join("".join(node.text for node in line).split())
        if len(text) <= _LONGEST_FOOTER_LINE and _is_footer_line(text.lower()):
            for node in line:
                node.extract()
        elif len(text) > 80:
            break


def _is_footer_line(text: str) -> bool:
    return bool(_ANYWHERE.search(text) or _AT_START.match(text))


def _lines_backwards(root: Element) -> Iterator[list[Node]]:
    """The nodes of each line from the end. An empty list stands for a heading, list or table."""
    line: list[Node] = []
    pending = [reversed(root.children)]
    while pending:
        node = next(pending[-1], None)
        tag = node.tag if isinstance(node, Element) else ""
        if node is not None and tag not in _CONTAINERS and tag not in _STRUCTURE and tag not in ("br", "hr"):
            if tag or isinstance(node, Text):
                line.append(node)
            continue
        if any(part.text.strip() for part in line):
            yield line[::-1]
        line = []
        if node is None:
            pending.pop()
        elif tag in _CONTAINERS:
            pending.append(reversed(node.children))
        elif tag in _STRUCTURE:
            yield []
            return

"""The lines at the end of a page that change though its content has not."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice, pairwise

from turbohtml import Element, Node, Text

from skitter._extract.content.nodes import HEADINGS

_ANYWHERE = re.compile(
    r"©|ⓒ|\(c\) ?\d{4}|all rights reserved|privacy(?: policy)?\W+terms|terms\b.{0,20}\bprivacy|"
    r"版权所有|版權所有|icp[备证]|無断転載|生成(?:时间|于|日時?)?\W*\d|最(?:后更新|后修改|終更新)(?:时间|于|日時?)?\W*\d"
)
_AT_START = re.compile(
    r"\W*(?:copyright\b.*\d{4}|(?:proudly )?powered by\b|"
    r"(?:(?:this )?(?:page|site|document|report|file) (?:was )?)?(?:auto(?:matically)?\W?)?"
    r"(?:generated|rendered|served|cached|last (?:updated|modified|edited|built)|server time|current time)"
    r"(?:\W*\d| ?:.*\d| (?:at|on|in|by|with|from)\b.*\d))"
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

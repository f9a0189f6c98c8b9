# cython: annotation_typing=False, infer_types=True
"""Taking the blocks that are not kept out of the tree. Compiled with pruning.pxd."""

from __future__ import annotations

from array import array
from typing import Any

from turbohtml import Element, Text

from skitter._extract.content import blocks, parts
from skitter._extract.content.media import EMBEDDED

_DIVISION, _SECTION, _CELL, _HEADER_CELL = parts.DIVISION, parts.SECTION, parts.CELL, parts.HEADER_CELL


def prune(layout: blocks.Layout, title: int) -> Element:
    """Returns the least container of the kept blocks. The title is always one of them."""
    count = len(layout.blocks)
    kept_before = array("l", [0]) * (count + 1)
    for at, block in enumerate(layout.blocks):
        block.is_kept = block.is_kept or at == title
        kept_before[at + 1] = kept_before[at] + block.is_kept
    root = blocks.box_of_kept(layout)
    while root.parent is not None and (
        not _DIVISION <= root.part <= _SECTION
        or root.in_data_table
        or root.element.tag in ("tbody", "thead", "tfoot")
    ):
        root = root.parent
    for element in layout.unspoken:
        element.extract()
    for box in layout.boxes:
        parent = box.parent
        if parent is None or box.depth <= root.depth or not root.first <= box.first < box.end <= root.end:
            continue
        if parent.is_removed:
            box.is_removed = True
        elif box.part >= _DIVISION and kept_before[box.end] == kept_before[box.first]:
            box.is_removed = True
            _remove(box)
    for at in range(root.first, root.end):
        block = layout.blocks[at]
        if not block.is_kept and not block.holder.is_removed:
            _blank(layout.nodes[block.start : block.end])
    return root.element


def _remove(box: blocks.Box) -> None:
    if box.part in (_CELL, _HEADER_CELL):  # Its column stays in line.
        box.element.text = ""
    elif box.parent is not None and box.parent.has_own_text:  # Text on either side stays apart.
        box.element.replace_with(Element("div"))
    else:
        box.element.extract()


def _blank(nodes: list[Any]) -> None:
    """For a block that shares its holder with one that is kept."""
    for node in nodes:
        if type(node) is Text or (
            type(node) is Element and (node.tag in ("img", "br", "hr", "math") or node.has_class(EMBEDDED))
        ):
            node.extract()

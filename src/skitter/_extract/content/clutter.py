# cython: annotation_typing=False, infer_types=True
"""Boxes whose names say that they are not content, and when to believe a name. Compiled with clutter.pxd."""

from __future__ import annotations

from typing import TYPE_CHECKING

from skitter._extract.content import blocks, names, parts

if TYPE_CHECKING:
    from turbohtml import Element

_PLAIN, _AMBIGUOUS, _SUSPECT = names.CLUTTER, names.AMBIGUOUS, names.SUSPECT
_NOTE = names.bits("note")
_CONTAINERS = 1 << parts.DIVISION | 1 << parts.SECTION | 1 << parts.LIST | 1 << parts.TABLE
_DIVISION, _PRE, _TABLE = parts.DIVISION, parts.PRE, parts.TABLE
_TABLE_PARTS = 1 << parts.ROW | 1 << parts.CELL | 1 << parts.HEADER_CELL


def has_suspects(root: Element, named: list[Element]) -> bool:
    """False only if `mark` would find nothing. `named` are the page's suspects, but for those named by an id."""
    for element in named:
        if root in element.ancestors:
            return True
    for element in root.select("div[id],ul[id]"):  # noqa: SIM110  A generator is not compiled as well.
        if names.kinds_of(element.attr("id") or "") & _SUSPECT:
            return True
    return False


def mark(layout: blocks.Layout, title: int) -> None:
    """Set `is_clutter` on each box that is named as clutter, and on all that it holds."""
    root = layout.root
    for box in layout.boxes:
        parent = box.parent
        if parent is None:
            continue
        box.in_data_table = box.header_cells > 0 if box.part == _TABLE else parent.in_data_table
        if parent.is_clutter:
            box.is_clutter = True
        elif (box.kinds | box.id_kinds) & _SUSPECT and box.part >= _DIVISION:
            box.is_clutter = not box.first <= title < box.end and _is_believed(box, root)
    for block in layout.blocks:
        # An inline element counts only where it is the whole block, and not a part of a sentence.
        box = block.box
        block.is_clutter = box.is_clutter or (
            box is not block.holder and box.kinds & _PLAIN != 0 and not box.in_data_table
        )


def _is_believed(box: blocks.Box, root: blocks.Box) -> bool:
    if box.kinds & _NOTE or box.within & 1 << _PRE or (box.in_data_table and 1 << box.part & _TABLE_PARTS):
        return False
    is_links = box.linked * 3 > box.ink
    kinds = box.kinds
    # In a manual, an id is the name of a section or of a function.
    if 1 << box.part & _CONTAINERS and (not box.headings or box.linked * 2 > box.ink):
        kinds |= box.id_kinds
    if kinds & _PLAIN:
        # An unclosed <nav> takes in the rest of the page.
        return is_links or box.prose * 2 <= root.prose or box.ink < 500
    return kinds & _AMBIGUOUS != 0 and not box.structures and (is_links or not box.prose)

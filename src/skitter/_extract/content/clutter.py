# cython: annotation_typing=False, infer_types=True
"""Boxes whose names say that they are not content, and when to believe a name. Compiled with clutter.pxd."""

from __future__ import annotations

from typing import TYPE_CHECKING

from skitter._extract.content import blocks, names, parts

if TYPE_CHECKING:
    from turbohtml import Element

_PLAIN, _AMBIGUOUS, _SUSPECT = names.CLUTTER, names.AMBIGUOUS, names.SUSPECT
_NOTE, _HIDDEN, _ADVERT, _SHARING, _MENU, _FOOTER = map(
    names.bits, ("note", "hidden", "advert", "sharing", "menu", "footer")
)
_UNWANTED = _HIDDEN | _ADVERT
_MARKED_AS_CONTENT = names.bits("main article")
_QUOTED = 1 << parts.PRE | 1 << parts.QUOTATION
_CONTAINERS = 1 << parts.DIVISION | 1 << parts.SECTION | 1 << parts.LIST | 1 << parts.TABLE
_DIVISION, _PARAGRAPH, _TABLE = parts.DIVISION, parts.PARAGRAPH, parts.TABLE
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
    root, own = layout.root, titled_part(layout, title)
    _find_bodies(layout)
    for box in layout.boxes:
        parent = box.parent
        if parent is None:
            continue
        box.in_data_table = box.header_cells > 0 if box.part == _TABLE else parent.in_data_table
        box.is_amid_text = parent.is_amid_text or parent.first_text < box.first < parent.last_text
        if parent.is_clutter:
            box.is_clutter = True
        elif (box.kinds | box.id_kinds) & _SUSPECT and box.part >= _DIVISION:
            is_own = own is not None and own.first <= box.first and box.end <= own.end
            box.is_clutter = not box.first <= title < box.end and _is_believed(box, root, is_own)
    for block in layout.blocks:
        # An inline element counts only where it is the whole block, and not a part of a sentence.
        box = block.box
        block.is_clutter = box.is_clutter or (
            box is not block.holder
            and box.kinds & (_PLAIN if block.ink else _UNWANTED) != 0
            and not box.in_data_table
        )


def titled_part(layout: blocks.Layout, title: int) -> blocks.Box | None:
    """The least <main> or <article> that holds the title."""
    box: blocks.Box | None = layout.blocks[title].holder if title >= 0 else None
    while box is not None and not box.kinds & _MARKED_AS_CONTENT:
        box = box.parent
    return box


def _find_bodies(layout: blocks.Layout) -> None:
    """Note in each box where its own paragraphs start and end."""
    for at, block in enumerate(layout.blocks):
        parent = block.holder.parent
        if block.prose and block.holder.part == _PARAGRAPH and parent is not None:
            parent.first_text = parent.first_text if parent.last_text else at
            parent.last_text = at


def _is_believed(box: blocks.Box, root: blocks.Box, is_own: bool) -> bool:
    """Authors name things "cookie-table" or "side-effects" too, so within the content a name needs more to it."""
    if box.kinds & _NOTE or box.within & _QUOTED or (box.in_data_table and 1 << box.part & _TABLE_PARTS):
        return False
    is_links = box.linked * 3 > box.ink
    kinds = box.kinds
    # In a manual, an id is the name of a section or of a function.
    is_section = box.headings > 0 and (box.is_amid_text or box.linked * 2 <= box.ink)
    if 1 << box.part & _CONTAINERS and not is_section:
        kinds |= box.id_kinds
    if (is_own or box.is_amid_text) and not is_links and not kinds & _HIDDEN:
        if box.structures or (box.images and not box.ink and not kinds & (_ADVERT | _SHARING)):
            return False
        if box.is_amid_text:
            return kinds & (_ADVERT | _SHARING) != 0 and not box.prose and not box.headings
        if not kinds & _PLAIN and (box.headings or (kinds & _AMBIGUOUS == _MENU and not box.linked)):
            return False
    if kinds & _PLAIN:
        # An unclosed <nav> takes in the rest of the page.
        return is_links or box.prose * 2 <= root.prose or box.ink < (1500 if kinds & _FOOTER else 500)
    return kinds & _AMBIGUOUS != 0 and not box.structures and (is_links or not box.prose)

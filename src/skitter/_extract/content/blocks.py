# cython: annotation_typing=False, infer_types=True
"""One walk over a tree, which cuts its text into blocks and measures them. Compiled with blocks.pxd.

A block is a run of text that a browser would set as one paragraph. A box is an element with its sums. Text is
measured in ink: characters other than spaces, with a Chinese, Japanese or Korean one worth three letters.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from turbohtml import Element, Text

from skitter._extract.content import names, words
from skitter._extract.content.media import EMBEDDED
from skitter._extract.content.parts import (
    BREAK,
    DIVISION,
    FORMULA,
    H1,
    H3,
    HEADER_CELL,
    IMAGE,
    INLINE,
    ITALIC,
    LINK,
    PRE,
    RULE,
    SECTION,
    SUBHEADING,
    TABLE,
    TAGS,
)

if TYPE_CHECKING:
    from turbohtml import Node

_PARTS = {tag: (part, names.BY_TAG.get(tag, 0)) for part, tags in TAGS.items() for tag in tags.split()}
_PARTS.update({tag: (INLINE, kinds) for tag, kinds in names.BY_TAG.items() if tag not in _PARTS})
_MARKED = "[role],[hidden],[aria-hidden=true],[style*=none],[style*=hidden],[itemprop]"
_INVISIBLE_STYLE = re.compile(r"(?i)(?:^|[\s;])(?:display\s*:\s*none|visibility\s*:\s*hidden)")
_HIDDEN = names.bits("hidden")
_UNSPOKEN = names.bits("unspoken")
_PANEL = names.bits("panel")
_TITLE, _GALLERY = names.bits("title"), names.bits("gallery")
_attr = Element.attr  # Quicker to call than the bound method.
_HASH = (1 << 40) - 1
# Unlinked text of this much ink reads as a sentence or more.
_SENTENCE = 60


class Box:
    def __init__(self, element: Element, parent: Box | None) -> None:
        self.element = element
        self.parent = parent
        self.part = INLINE
        self.kinds = 0  # What its class, tag and role say.
        self.id_kinds = 0
        self.depth = 0
        self.signature = 0  # A hash of its tag and first class.
        self.unread = 0  # Children that the walk has not reached.
        # The parts, as bits, that it and its ancestors play.
        self.within = 0
        # Its blocks are those from `first` up to `end`.
        self.first = self.end = 0
        self.ink = self.linked = self.prose = self.images = self.headings = self.header_cells = 0
        self.structures = 0  # Code blocks, data tables and formulas.
        self.first_text = self.last_text = (
            0  # The blocks of the first and the last <p> of prose right inside it.
        )
        self.is_amid_text = False  # It stands between two such paragraphs, or its ancestor does.
        self.has_own_text = self.in_data_table = self.is_clutter = self.is_removed = False
        # These are for the model's features.
        self.named: Box | None = None  # The nearest ancestor that has a kind.
        self.wider: Box | None = None  # The nearest ancestor that holds more blocks.
        self.pictured: Box | None = None  # The nearest ancestor that holds a picture.
        self.is_apart = False  # It is in a box whose name sets it apart from the content.
        self.path = self.twins = self.density = 0


class Block:
    def __init__(self, holder: Box, start: int) -> None:
        self.holder = holder  # The nearest element that is not inline.
        self.box = holder  # The innermost element that holds all of it.
        # Its nodes are among those from `start` up to `end`.
        self.start = self.end = start
        self.ink = self.linked = self.prose = self.italic = 0
        self.links = self.images = self.formulas = self.breaks = 0
        self.stops = self.digits = self.signs = 0
        self.last = 0  # Code points.
        self.opening = 0
        self.digest = 0
        self.first_word = self.end_word = 0
        self.prices = 0
        # These are for the model's features.
        self.topical = self.familiar = 0
        self.chance = 0  # In thousandths, that it is content.
        self.is_clutter = self.is_kept = False


class Layout:
    """The nodes, boxes and blocks under `root`, each in document order."""

    def __init__(self, root: Element) -> None:
        self.nodes: list[Node] = list(root.descendants)
        self.root = Box(root, None)
        self.root.part = SECTION
        self.root.kinds = names.BY_TAG.get(root.tag, 0) | names.BY_ROLE.get(root.attr("role") or "", 0)
        self.root.unread = len(root)
        self.boxes = [self.root]
        self.blocks: list[Block] = []
        self.words = words.Words()
        self.unspoken: list[Element] = []  # Inline labels that no reader sees.
        self._marked = {element: _kinds_of_marks(element) for element in root.select(_MARKED)}
        self._holders = [self.root]
        self._block: Block | None = None
        self._link_opened = False
        self._walk()

    def _walk(self) -> None:
        box = self.root
        at = 0
        while at < len(self.nodes):
            node: Any = self.nodes[at]
            box.unread -= 1
            if type(node) is Text:
                self._add_text(node.data, box, at)
            elif type(node) is Element:
                child = self._open(node, box, at)
                if child is None or (child.part == IMAGE and child.unread):
                    at += len(list(node.descendants))
                if child is not None:
                    child.unread *= child.part != IMAGE
                    box = child
            at += 1
            while box.unread == 0 and box.parent is not None:
                self._close(box)
                box = box.parent
        self._end_block()
        self.root.end = len(self.blocks)

    def _open(self, element: Element, parent: Box, at: int) -> Box | None:
        """None for an element that is left out with all that it holds."""
        box = Box(element, parent)
        box.depth = parent.depth + 1
        box.within = parent.within
        tag = element.tag
        known = _PARTS.get(tag)
        if known is not None:
            box.part, box.kinds = known
        elif "-" in tag:
            box.kinds = names.kinds_of(tag)
        box.signature = box.part * 1_000_003 + _hash_of_first(tag)
        attributes = element.attrs
        classes = _attr(element, "class") if "class" in attributes else None
        if classes:
            box.kinds |= names.kinds_of(classes)
            if box.kinds & _GALLERY and EMBEDDED in classes:  # Its link stands for a picture.
                box.part = IMAGE
            box.signature ^= _hash_of_first(classes) * 31
        if self._marked:
            box.kinds |= self._marked.get(element, 0)
        box.unread = len(element)
        if box.part >= DIVISION:
            self._end_block()
            self._holders.append(box)
            name = _attr(element, "id") if "id" in attributes else None
            if name and len(name) < 40:
                box.id_kinds = names.kinds_of(name)
        elif box.kinds & (_HIDDEN | _UNSPOKEN) and _is_label(box):
            self.unspoken.append(element)
            return None
        elif box.part == LINK:
            if "href" not in attributes:
                box.part = INLINE
            else:
                self._link_opened = True
        box.within |= 1 << box.part
        box.first = len(self.blocks)
        self.boxes.append(box)
        if box.part in (IMAGE, FORMULA, RULE):
            block = self._extend(box, at)
            block.images += box.part == IMAGE
            block.formulas += box.part == FORMULA
        elif box.part == BREAK and self._block is not None:
            self._block.breaks += 1
        return box

    def _close(self, box: Box) -> None:
        if box.part >= DIVISION:
            self._end_block()
            self._holders.pop()
        box.end = len(self.blocks)
        box.headings += box.part >= SUBHEADING
        box.header_cells += box.part == HEADER_CELL
        box.structures += box.part in (PRE, FORMULA) or (box.part == TABLE and box.header_cells > 0)
        parent = box.parent
        assert parent is not None
        parent.ink += box.ink
        parent.linked += box.linked
        parent.prose += box.prose
        parent.images += box.images
        parent.headings += box.headings
        parent.structures += box.structures
        if box.part != TABLE:
            parent.header_cells += box.header_cells

    def _extend(self, box: Box, at: int) -> Block:
        """The open block, which now takes in the node `at` in `box`."""
        block = self._block
        if block is None:
            block = self._block = Block(self._holders[-1], at)
            block.box = box
            block.first_word = self.words.count
        elif block.box is not box:
            block.box = common_box(block.box, box)
        block.end = at + 1
        return block

    def _add_text(self, text: str, box: Box, at: int) -> None:
        if _is_blank(text):
            return
        block = self._extend(box, at)
        ink = _measure(text, block)
        self.words.add(text)
        within = box.within
        if within & 1 << LINK:
            block.linked += ink
            block.links += self._link_opened
            self._link_opened = False
        if within & 1 << ITALIC:
            block.italic += ink

    def _end_block(self) -> None:
        block = self._block
        if block is None:
            return
        self._block = None
        block.end_word = self.words.count
        unlinked = block.ink - block.linked
        if unlinked >= _SENTENCE and unlinked > block.linked:
            block.prose = unlinked
        holder = block.holder
        holder.has_own_text = True
        holder.ink += block.ink
        holder.linked += block.linked
        holder.prose += block.prose
        holder.images += block.images
        self.blocks.append(block)

    def title_candidates(self, opening: int, least_ink: int, most_ink: int) -> list[int]:
        """Each <h1>. If their length fits, other headings too, and lines that are named or start as the title."""
        found = []
        for at, block in enumerate(self.blocks):
            part = block.holder.part
            may_head = part >= H3 or (
                not block.linked and (block.opening == opening or block.box.kinds & _TITLE != 0)
            )
            if block.ink and (part == H1 or (may_head and least_ink <= block.ink <= most_ink)):
                found.append(at)
        return found

    def text_of(self, block: Block) -> str:
        return "".join([node.data for node in self.nodes[block.start : block.end] if isinstance(node, Text)])


def box_of_kept(layout: Layout) -> Box:
    """The least box that holds every kept block, or the root if there is none."""
    first = last = None
    for block in layout.blocks:
        if block.is_kept:
            first, last = first or block, block
    return layout.root if first is None or last is None else common_box(first.holder, last.holder)


def common_box(one: Box, other: Box) -> Box:
    while one is not other:
        if one.depth < other.depth:
            one, other = other, one
        assert one.parent is not None
        one = one.parent
    return one


def _is_blank(text: str) -> bool:
    for character in text:  # noqa: SIM110  Compiled, this is quicker than a call.
        if character > " " and not character.isspace():
            return False
    return True


def _measure(text: str, block: Block) -> int:
    """Add the text to the block's counts, and return its ink."""
    ink = 0
    digest = block.digest
    for character in text:
        code = ord(character)
        if code <= 32 or code == 0xA0 or code == 0x3000:
            continue
        ink += 1
        digest = (digest * 131 + code) & _HASH
        block.last = code
        if not block.opening:
            block.opening = code
        if 97 <= code | 32 <= 122:
            continue
        if character.isdigit():
            block.digits += 1
        elif character.isalpha():
            if code >= 0x2E80:
                ink += 2
        elif character in ".!?。！？؟।":
            block.stops += 1
        elif character not in ",;，、；،":
            block.signs += 1
            block.prices += character in "$€£¥₹￥₽₩"
    block.digest = digest
    block.ink += ink
    return ink


def _hash_of_first(classes: str) -> int:
    """Digits are left out, since they number the copies of one template."""
    digest = 0
    for character in classes:
        if character == " " and digest:
            break
        if character > "9":
            digest = (digest * 131 + ord(character)) & _HASH
    return digest


def _kinds_of_marks(element: Element) -> int:
    kinds = names.BY_ROLE.get(element.attr("role") or "", 0)
    hidden = element.attr("hidden")
    if hidden == "until-found":
        kinds |= _PANEL
    elif hidden is not None or ((style := element.attr("style")) and _INVISIBLE_STYLE.search(style)):
        kinds |= _HIDDEN
    if element.attr("aria-hidden") == "true":
        kinds |= _UNSPOKEN
    item = element.attr("itemprop")
    return kinds | names.kinds_of(item) if item else kinds


def _is_label(box: Box) -> bool:
    """A picture that is hidden from screen readers is still seen, and a long text is opened by a click."""
    if box.part == IMAGE or box.part == FORMULA:
        return False
    return box.unread < 4 and not box.within & 1 << PRE and _is_short(box.element)


def _is_short(element: Element) -> bool:
    for at, node in enumerate(element.descendants):
        if at > 8 or (
            len(node.data) > 2 * _SENTENCE if isinstance(node, Text) else getattr(node, "tag", "") == "img"
        ):
            return False
    return True

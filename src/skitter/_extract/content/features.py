# cython: annotation_typing=False, infer_types=True, cdivision=True
"""What the model is told about a block. Compiled with features.pxd.

Every feature is a whole number, and a share is in thousandths. None reads a word of the text, so they hold in
any language. A change here needs `benchmarks/train_extractor.py`.
"""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING

from skitter._extract.content import blocks, names, parts, words

if TYPE_CHECKING:
    from skitter._extract.content.declared import Declared

WIDTH = 182
_KINDS = len(names.KINDS)
_ABSENT = 2000
_MAIN = names.bits("main")
_ARTICLE = names.bits("article")
_COMMENTS = names.bits("comments")
_APART = names.bits("navigation footer overlay sidebar related comments hidden")
_HEADING = parts.SUBHEADING
_MASK = (1 << 40) - 1


class Group:
    """Blocks that have the same tags and classes above them."""

    def __init__(self) -> None:
        self.count = self.ink = self.linked = self.prose = self.topical = self.familiar = self.words = (
            self.stops
        ) = self.digits = 0


class Features:
    def __init__(self, layout: blocks.Layout, declared: Declared, title: int) -> None:
        """`title` is the index of the title's block, or -1."""
        self.row = array("i", bytes(4 * WIDTH))
        self.width = 0
        self._blocks = layout.blocks
        self._root = layout.root
        self._title = title
        self._link_boxes(layout.boxes)
        self._core = self._densest(layout.boxes)
        self._compare_words(layout.words, declared)
        self._group_blocks()
        self._find_running_text()
        self._describe_page(layout.boxes, declared)
        self._page_width = self.width

    def _link_boxes(self, boxes: list[blocks.Box]) -> None:
        twins: dict[int, int] = {}
        for box in boxes:
            parent = box.parent
            if parent is not None:
                box.named = parent if parent.kinds | parent.id_kinds else parent.named
                box.wider = parent if parent.end - parent.first > box.end - box.first else parent.wider
                box.is_apart = parent.is_apart or (
                    (box.kinds | box.id_kinds) & _APART != 0
                    and box.ink * 10 < self._root.ink * 8
                    and not box.first <= self._title < box.end
                )
                box.pictured = parent if parent.images else parent.pictured
                box.path = (parent.path * 1009 + box.signature) & _MASK
                if box.end > box.first:
                    key = (box.path + parent.first * 7919) & _MASK
                    twins[key] = twins.get(key, 0) + 1
        for box in boxes:
            if box.parent is not None and box.end > box.first:
                box.twins = twins[(box.path + box.parent.first * 7919) & _MASK]

    def _compare_words(self, page: words.Words, declared: Declared) -> None:
        """Count each block's words that the head has too, and those that the core has elsewhere."""
        head = words.Words()
        head.add(f"{declared.title[:300]} {declared.description[:500]}")
        in_head, in_core = bytearray(words.HASHES), bytearray(words.HASHES)
        for word in range(head.count):
            in_head[head.hashes[word]] = head.hashes[word] & 1
        core = self._core
        if core.end > core.first:
            for word in range(self._block(core.first).first_word, self._block(core.end - 1).end_word):
                in_core[page.hashes[word]] = min(in_core[page.hashes[word]] + 1, 2)
        self._lead, best = 0, 0
        for at in range(len(self._blocks)):
            block = self._block(at)
            own = core.first <= at < core.end
            for word in range(block.first_word, block.end_word):
                block.topical += in_head[page.hashes[word]]
                block.familiar += in_core[page.hashes[word]] > own
            likeness = block.topical * block.topical * 1000 // (block.end_word - block.first_word + 10)
            if likeness > best:
                self._lead, best = at, likeness

    def _group_blocks(self) -> None:
        count = len(self._blocks)
        self._ink_before = array("l", [0]) * (count + 1)
        self._linked_before = array("l", [0]) * (count + 1)
        self._prose_before = array("l", [0]) * (count + 1)
        self._topical_before = array("l", [0]) * (count + 1)
        self._familiar_before = array("l", [0]) * (count + 1)
        self._prices_before = array("l", [0]) * (count + 1)
        self._peers_before = array("l", [0]) * count
        self._copies_before = array("l", [0]) * count
        self._heading_before = array("l", [0]) * count
        self._copies: dict[int, int] = {}
        self._groups: list[Group] = []
        groups: dict[int, Group] = {}
        heading = -1
        for at in range(count):
            block = self._block(at)
            self._ink_before[at + 1] = self._ink_before[at] + block.ink
            self._linked_before[at + 1] = self._linked_before[at] + block.linked
            self._prose_before[at + 1] = self._prose_before[at] + block.prose
            self._topical_before[at + 1] = self._topical_before[at] + block.topical
            self._familiar_before[at + 1] = self._familiar_before[at] + block.familiar
            self._prices_before[at + 1] = self._prices_before[at] + block.prices
            self._copies_before[at] = self._copies.get(block.digest, 0)
            self._copies[block.digest] = self._copies_before[at] + 1
            self._heading_before[at] = heading
            if block.holder.part >= _HEADING:
                heading = at
            group = groups.get(block.holder.path)
            if group is None:
                group = groups[block.holder.path] = Group()
            self._peers_before[at] = group.count
            group.count += 1
            group.topical += block.topical
            group.familiar += block.familiar
            group.words += block.end_word - block.first_word
            group.stops += _ending(block.last) < 2
            group.digits += block.digits
            group.ink += block.ink
            group.linked += block.linked
            group.prose += block.prose
            self._groups.append(group)

    def _find_running_text(self) -> None:
        """The running text is the paragraphs in the style that has the most prose, wherever they stand."""
        count = len(self._blocks)
        self._trusted_before = array("l", [0]) * (count + 1)
        self._prose_by_style: dict[int, int] = {}
        self._running_style = self._running_parent = self._running_prose = 0
        for at in range(count):
            block = self._block(at)
            is_trusted = not (block.is_clutter or block.holder.is_apart)
            self._trusted_before[at + 1] = self._trusted_before[at] + block.prose * is_trusted
            if block.prose:
                style = _style_of(block.holder)
                prose = self._prose_by_style.get(style, 0) + block.prose // (1 if is_trusted else 6)
                self._prose_by_style[style] = prose
                if prose > self._running_prose:
                    self._running_style, self._running_prose = style, prose
                    self._running_parent = (block.holder.parent or block.holder).signature
        self._running_before = array("l", [-1]) * (count + 1)
        self._running_after = array("l", [-1]) * (count + 1)
        for at in range(count):
            self._running_before[at + 1] = at if self._is_running(at) else self._running_before[at]
        for at in range(count - 1, -1, -1):
            self._running_after[at] = at if self._is_running(at) else self._running_after[at + 1]

    def _is_running(self, at: int) -> bool:
        block = self._block(at)
        return (
            block.prose > 0 and not block.holder.is_apart and _style_of(block.holder) == self._running_style
        )

    def _densest(self, boxes: list[blocks.Box]) -> blocks.Box:
        """The box with the most prose right inside it: most often the article's."""
        for block in self._blocks:
            if block.prose:
                weight = block.prose if not block.holder.is_apart else block.prose // 4
                box: blocks.Box | None = block.holder
                if block.holder.end - block.holder.first == 1 and block.breaks < 3:
                    box = block.holder.wider
                for _ in range(3):
                    if box is not None:
                        box.density += weight
                        box, weight = box.wider, weight // 2
        best = self._root
        for box in boxes:
            if box.density > best.density:
                best = box
        return best

    def _describe_page(self, boxes: list[blocks.Box], declared: Declared) -> None:
        root = self._root
        main = article = comments = 0
        for box in boxes:
            if box.kinds & _MAIN:
                main = max(main, box.prose)
            if box.kinds & _ARTICLE:
                article = max(article, box.prose)
            if (box.kinds | box.id_kinds) & _COMMENTS:
                comments = max(comments, box.prose)
        self._put(declared.is_article)
        self._put(declared.is_thread)
        self._put(declared.opengraph_type == "article")
        self._put("Product" in declared.types or "product" in declared.opengraph_type)
        self._put(_rough(root.prose))
        self._put(_share(root.prose, root.ink) // 100)
        self._put(_share(main, root.prose) // 200)
        self._put(_share(article, root.prose) // 200)
        self._put(_share(comments, root.prose) // 200)
        self._put(_share(self._core.prose, root.prose) // 100)
        self._put(_share(self._core.density, root.prose) // 100)

    def describe(self, at: int) -> None:
        """Fill `row` for the block with this index."""
        self.width = self._page_width
        block = self._block(at)
        self._describe_text(block, at)
        self._describe_names(block)
        self._describe_boxes(block, at)
        self._describe_place(block, at)
        self._describe_neighbours(at)
        self._describe_words(block, at)
        self._describe_run(block, at)

    def _describe_run(self, block: blocks.Block, at: int) -> None:
        """Where the block stands to the running text."""
        before, after, count = self._running_before[at], self._running_after[at], len(self._blocks)
        holder, trusted = block.holder, self._trusted_before[count]
        parent = holder.parent or holder
        self._put(block.is_clutter)
        self._put(holder.is_apart)
        self._put(_style_of(holder) == self._running_style)
        self._put(parent.signature == self._running_parent)
        self._put(at - before if before >= 0 else -1)
        self._put(after - at if after >= 0 else -1)
        self._put(after - before if before >= 0 and after >= 0 else 10_000)
        self._put(self._linked_before[at] - self._linked_before[before] if before >= 0 else -1)
        self._put(_share(self._prose_by_style.get(_style_of(holder), 0), self._running_prose))
        self._put(_share(self._trusted_before[at], trusted))
        self._put(_share(self._running_prose, trusted) // 100)
        self._put(_share(parent.prose, trusted))
        pictured = holder if holder.images else holder.pictured or self._root
        self._put(pictured.ink)
        self._put(pictured.end - pictured.first)

    def _describe_words(self, block: blocks.Block, at: int) -> None:
        count, group = block.end_word - block.first_word, self._group(at)
        self._put(_share(count, block.ink))
        self._put(_share(block.topical, count))
        self._put(_share(block.familiar, count))
        self._put(block.prices)
        self._put(_share(group.topical, group.words))
        self._put(_share(group.familiar, group.words))
        self._put(_share(group.topical, self._topical_before[len(self._blocks)]))
        self._put(_share(group.stops, group.count))
        self._put(_share(group.digits, group.ink))
        self._put(self._peers_before[at])
        self._put(group.count - self._peers_before[at])
        box = _first_around(block)
        for _ in range(3):
            count = self._block(box.end - 1).end_word - self._block(box.first).first_word
            topical = self._topical_before[box.end] - self._topical_before[box.first]
            self._put(_share(topical, count))
            self._put(_share(topical, self._topical_before[len(self._blocks)]))
            self._put(_share(self._familiar_before[box.end] - self._familiar_before[box.first], count))
            self._put(
                _share(self._prices_before[box.end] - self._prices_before[box.first], box.end - box.first)
            )
            box = box.wider or box
        lead = self._lead
        self._put(at - lead)
        self._put(self._prose_before[at] - self._prose_before[lead])
        self._put(_share(_around_both(block.holder, lead, lead + 1).ink, self._root.ink))
        self._put(_share(self._topical_before[at], self._topical_before[len(self._blocks)]))
        self._put(self._prices_before[min(at + 4, len(self._blocks))] - self._prices_before[max(at - 3, 0)])

    def _describe_text(self, block: blocks.Block, at: int) -> None:
        ink = block.ink
        self._put(ink)
        self._put(_share(block.linked, ink))
        self._put(_share(block.italic, ink))
        self._put(_share(block.digits, ink))
        self._put(_share(block.signs, ink))
        self._put(block.stops)
        self._put(block.links)
        self._put(_ending(block.last))
        self._put(_opening(block.opening))
        self._put(self._copies_before[at])
        self._put(self._copies[block.digest])
        self._put(block.holder.part)
        self._put(block.box.part if block.box is not block.holder else -1)
        group = self._group(at)
        self._put(group.count)
        self._put(group.ink // group.count)
        self._put(_share(group.linked, group.ink))
        self._put(_share(group.prose, self._root.prose))
        self._put(_share(group.ink, self._root.ink))

    def _describe_names(self, block: blocks.Block) -> None:
        """For each kind, how much of the page's unlinked text the nearest box of that kind holds."""
        for kind in range(_KINDS):
            self.row[self.width + kind] = _ABSENT
        box: blocks.Box | None = block.box
        seen = 0
        for _ in range(30):
            if box is None:
                break
            new = (box.kinds | box.id_kinds) & ~seen
            if new:
                seen |= new
                share = _share(box.ink - box.linked, self._root.ink - self._root.linked)
                kind = 0
                while new:
                    if new & 1:
                        self.row[self.width + kind] = share
                    new >>= 1
                    kind += 1
            box = box.named
        self.width += _KINDS

    def _describe_boxes(self, block: blocks.Block, at: int) -> None:
        """The boxes that widen around the block."""
        box = _first_around(block)
        self._put(block.holder.twins)
        for _ in range(4):
            self._put(box.part)
            self._put(box.end - box.first)
            self._put(box.ink // (box.end - box.first or 1))
            self._put(_share(box.linked, box.ink))
            self._put(_share(box.prose, self._root.prose))
            self._put(_share(box.images, box.end - box.first))
            self._put(_twins_around(box))
            self._put(_share(self._ink_before[at] - self._ink_before[box.first], box.ink))
            box = box.wider or box

    def _describe_place(self, block: blocks.Block, at: int) -> None:
        root, core = self._root, self._core
        self._put(_share(self._ink_before[at], root.ink))
        self._put(_share(self._prose_before[at], root.prose))
        self._put(root.prose - self._prose_before[at + 1])
        self._put(at - core.first if at < core.first else max(0, at + 1 - core.end))
        self._put(min(at - core.first, 20) if core.first <= at < core.end else -1)
        self._put(min(core.end - at, 20) if core.first <= at < core.end else -1)
        shared = _around_both(block.holder, core.first, core.end)
        self._put(block.holder.depth - core.depth)
        self._put(core.depth - shared.depth)
        self._put(block.holder.depth - shared.depth)
        self._put(_share(core.prose, shared.prose))
        self._put(_share(shared.ink, root.ink))
        title = self._title
        if title < 0:
            for _ in range(5):
                self._put(-_ABSENT)
        else:
            shared = _around_both(block.holder, title, title + 1)
            self._put(at - title)
            self._put(self._prose_before[at] - self._prose_before[title])
            self._put(self._linked_before[at] - self._linked_before[title])
            self._put(_share(shared.ink, root.ink))
            self._put(shared.first <= core.first and core.end <= shared.end)
        heading = self._heading_before[at]
        self._put(at - heading if heading >= 0 else -1)
        self._put(self._block(heading).ink if heading >= 0 else -1)
        self._put(self._block(heading).holder.part if heading >= 0 else -1)
        self._put(_share(self._block(heading).linked, self._block(heading).ink) if heading >= 0 else -1)

    def _describe_neighbours(self, at: int) -> None:
        count = len(self._blocks)
        for step in range(-1, 2, 2):
            other = self._block(min(max(at + step, 0), count - 1))
            self._put(other.ink)
            self._put(_share(other.linked, other.ink))
            self._put(other.holder.part)
            self._put(other.holder.depth - self._block(at).holder.depth)
        for reach in range(3, 11, 7):
            start, end = max(0, at - reach), min(count, at + 1 + reach)
            self._put(self._prose_before[at] - self._prose_before[start])
            self._put(self._prose_before[end] - self._prose_before[at + 1])
            linked = self._linked_before[end] - self._linked_before[start]
            self._put(_share(linked, self._ink_before[end] - self._ink_before[start]))

    def _block(self, at: int) -> blocks.Block:
        return self._blocks[at]

    def _group(self, at: int) -> Group:
        return self._groups[at]

    def _put(self, value: int) -> None:
        self.row[self.width] = value
        self.width += 1


def _share(part: int, whole: int) -> int:
    return part * 1000 // whole if whole > 0 else 0


def _rough(amount: int) -> int:
    """The number of binary digits. An exact figure for a whole page would let the trees learn the page by heart."""
    digits = 0
    while amount > 0:
        amount >>= 1
        digits += 1
    return digits


def _style_of(box: blocks.Box) -> int:
    return (box.signature * 1009 + (box.parent or box).signature) & _MASK


def _first_around(block: blocks.Block) -> blocks.Box:
    holder = block.holder
    return holder if holder.end - holder.first > 1 else holder.wider or holder


def _twins_around(box: blocks.Box) -> int:
    """How often the template repeats the box, or a wrapper that holds nothing else."""
    twins = box.twins
    for _ in range(8):
        if box.parent is None or box.parent is box.wider:
            break
        box = box.parent
        twins = max(twins, box.twins)
    return twins


def _around_both(box: blocks.Box, first: int, end: int) -> blocks.Box:
    while (box.first > first or box.end < end) and box.wider is not None:
        box = box.wider
    return box


def _opening(code: int) -> int:
    """In a script without capitals, any letter may start a sentence."""
    character = chr(code)
    return 5 if character.isalpha() and not character.islower() else _ending(code)


def _ending(code: int) -> int:
    character = chr(code)
    if character in ".。।":
        return 0
    if character in "!?！？؟":
        return 1
    if character in "\"”’'」』)）":
        return 2
    if character in ":：":
        return 3
    if character.isalpha():
        return 5 if character.isupper() else 4
    if character.isdigit():
        return 6
    return 8 if character in "…]»›→>" else 9 if character == "©" else 7

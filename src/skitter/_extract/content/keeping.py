# cython: annotation_typing=False, infer_types=True
"""From each block's chance to whether it is kept. Compiled with keeping.pxd."""

from __future__ import annotations

from array import array

from skitter._extract.content import blocks, clutter, names, parts

_DIVISION, _CELL, _TABLE, _LIST, _PRE, _HEADING = (
    parts.DIVISION,
    parts.CELL,
    parts.TABLE,
    parts.LIST,
    parts.PRE,
    parts.SUBHEADING,
)
_PARAGRAPH = parts.PARAGRAPH
_MAIN = names.bits("main")
_HIDDEN = names.bits("hidden")
_OPENED = names.bits("note panel")
_FRAME = (
    names.bits("user sharing control related card byline offer legal form widget menu sidebar gallery")
    | names.CLUTTER
)
_SITES_OWN = names.bits("user sharing control related byline offer legal form")
_SURE = 600
_NOT_POSTED = _SITES_OWN | names.bits("quote")
_NO_ILLUSTRATION = names.bits("user sharing control related card byline")
# Recall counts for this much beside precision, in hundredths. Cross-validation chose it.
_RECALL = 70
_LEAST_FOR_HEADING = 100
_COMMENTS, _CAPTION, _QUOTE = names.bits("comments"), names.bits("caption"), names.bits("quote")
_SHORTEST_ARTICLE = 300  # In ink.


def doubt_clutter(layout: blocks.Layout) -> None:
    """In an article, a line that is only a link or is named as clutter is seldom the author's."""
    for block in layout.blocks:
        if block.is_clutter:
            block.chance //= 2
        if block.linked * 10 > block.ink * 7 and block.holder.part < _HEADING:
            block.chance //= 2


def rule_out_comments(layout: blocks.Layout, title: int) -> None:
    """Comments read like the article. They stay if none stands above them, as when a thread calls itself one."""
    done = above = 0
    for box in layout.boxes:
        # An id may name one of a tutorial's sections.
        kinds = box.kinds if box.part == parts.SECTION and box.structures else box.kinds | box.id_kinds
        is_comments = kinds & _COMMENTS != 0 and box.part >= _DIVISION
        if is_comments and box.first >= done and box.first > title:
            above += _likely_ink(layout, done, box.first)
            done = box.end
            if above > _SHORTEST_ARTICLE:
                _rule_out(layout, box)


def rule_out_captions(layout: blocks.Layout, title: int) -> None:
    """Pictures stay. So do their captions where they tell the story, as in a gallery."""
    captions = []
    done = ink = 0
    for box in layout.boxes:
        is_caption = box.kinds & _CAPTION != 0 and box.part >= _DIVISION and not box.structures
        if is_caption and box.first >= done and not box.first <= title < box.end:
            captions.append(box)
            ink += _likely_ink(layout, box.first, box.end)
            done = box.end
    if captions and ink * 3 < _likely_ink(layout, 0, len(layout.blocks)):
        for box in captions:
            _rule_out(layout, box, True)


def _likely_ink(layout: blocks.Layout, first: int, end: int) -> int:
    ink = 0
    for at in range(first, end):
        block = _block(layout, at)
        ink += block.ink * (block.chance >= 400)
    return ink


def _rule_out(layout: blocks.Layout, box: blocks.Box, text_only: bool = False) -> None:
    for at in range(box.first, box.end):
        block = _block(layout, at)
        if block.ink or not text_only:
            block.chance, block.is_clutter = 0, True


def keep_likeliest(layout: blocks.Layout) -> None:
    """Keep the blocks above the chance that gives this page the best expected precision plus recall."""
    ink_at = array("l", [0]) * 1001
    total = 0
    for block in layout.blocks:
        ink_at[block.chance] += block.ink
        total += block.ink * block.chance
    cut, best, ink, expected = 0, 0, 0, 0
    for chance in range(1000, 0, -1):
        if ink_at[chance]:
            ink += ink_at[chance]
            expected += ink_at[chance] * chance
            merit = expected * 100 // ink + expected * 1000 * _RECALL // total
            if merit > best:
                cut, best = chance, merit
    for block in layout.blocks:
        block.is_kept = block.ink > 0 and block.chance >= cut
        # Hidden prose is most often behind "Read more". Anything shorter is a label or data for a script.
        if block.is_kept and block.is_clutter and not block.prose:
            block.is_kept = not _has_kind(block.box, _HIDDEN, layout.root)


def container(layout: blocks.Layout, title: int) -> blocks.Box:
    """The <main> around the kept blocks and the title, or else the least box that holds more than one of them."""
    box = blocks.box_of_kept(layout)
    if title >= 0:
        box = blocks.common_box(box, _block(layout, title).holder)
    around: blocks.Box | None = box
    while around is not None and not around.kinds & _MAIN:
        around = around.parent
    if around is not None:
        return around
    # Tables and short lists are not what the model looks for, so all text outside links has a say.
    root = layout.root
    while box.parent is not None and (
        (box.part > parts.SECTION and box.part != _CELL)
        or (box.ink - box.linked) * 10 < (root.ink - root.linked) * 7
    ):
        box = box.parent
    return box


def keep_whole(layout: blocks.Layout, box: blocks.Box) -> None:
    """Keep all in the box but its clutter, and that too if there is nothing else."""
    others = 0
    for at in range(box.first, box.end):
        block = _block(layout, at)
        block.is_kept = not block.is_clutter
        others += (
            block.is_kept and block.holder.part != parts.H1 and block.ink + block.images + block.formulas > 0
        )
    if not others:
        for at in range(box.first, box.end):
            block = _block(layout, at)
            block.is_kept = block.is_kept or block.linked > 0
            others += block.is_kept
    if not others:
        for at in range(box.first, box.end):
            _block(layout, at).is_kept = True


def drop_outer_links(layout: blocks.Layout, title: int) -> None:
    """Drop the divisions of links that stand before the text or after it."""
    first, end = len(layout.blocks), 0
    for at, block in enumerate(layout.blocks):
        if at == title or (block.is_kept and block.chance >= 500):
            first, end = min(first, at), at + 1
    for at in range(max(first - 3, 0), first if title < 0 else 0):
        if _block(layout, at).holder.part >= _HEADING:  # A title may be a link.
            first = at
    if layout.root.prose * 2 < layout.root.linked:
        return
    done = 0
    for box in layout.boxes:
        is_outer = box.end <= first or (box.first >= end and box.part in (_DIVISION, _CELL))
        if (
            is_outer
            and box.first >= done
            and box.linked * 2 > box.ink
            and not box.structures
            and box.part >= _DIVISION
        ):
            done = box.end
            for at in range(box.first, box.end):
                _block(layout, at).is_kept = False


def keep_replies(layout: blocks.Layout) -> None:
    """In a thread, a sentence in a box that is named as a reply is one."""
    for block in layout.blocks:
        if block.prose and not block.is_kept and not block.is_clutter:
            box: blocks.Box | None = block.box
            while (
                box is not None and not box.kinds & (_COMMENTS | _FRAME) and box.depth > block.box.depth - 20
            ):
                box = box.named
            block.is_kept = (
                box is not None and box.kinds & (_COMMENTS | _FRAME) == _COMMENTS and box.twins > 1
            )


def keep_posts_whole(layout: blocks.Layout) -> None:
    """A thread's posts share a template. Where one has kept text, all keep their code, lists and short answers."""
    templates = set()
    for block in layout.blocks:
        body = block.holder.parent if block.holder.part == _PARAGRAPH else block.holder
        if block.is_kept and block.prose and body is not None and block.chance >= _SURE:
            templates.add(body.path)
    done = 0
    for box in layout.boxes:
        if box.first >= done and box.path in templates and box.ink * 2 < layout.root.ink:
            done = box.end
            for at in range(box.first, box.end):
                block = _block(layout, at)
                block.is_kept = block.is_kept or not (
                    block.is_clutter or _has_kind(block.box, _NOT_POSTED, box)
                )


def fill_gaps(layout: blocks.Layout) -> None:
    """What stands between two kept paragraphs of one box is the author's, unless it is named or is links."""
    last = -1
    for at, block in enumerate(layout.blocks):
        if block.is_kept and block.prose and block.holder.part == _PARAGRAPH:
            parent = block.holder.parent
            if last >= 0 and parent is not None and _block(layout, last).holder.parent is parent:
                for between in range(last + 1, at):
                    other = _block(layout, between)
                    if not (other.is_kept or other.is_clutter or other.linked * 2 > other.ink):
                        other.is_kept = not _has_kind(other.box, _FRAME, parent)
            last = at


def keep_unnamed(layout: blocks.Layout, box: blocks.Box, title: int) -> None:
    """Keep all from the title on, but for what is named as the site's, and links that are not amid the text."""
    for at in range(max(box.first, title), box.end):
        block = _block(layout, at)
        is_links = block.linked * 2 > block.ink and not (
            block.holder.is_amid_text or block.holder.in_data_table
        )
        if not (block.is_kept or block.is_clutter or is_links or _has_kind(block.box, _SITES_OWN, box)):
            block.is_kept = not (block.holder.part >= _HEADING and _heads_links(layout, at))


def _heads_links(layout: blocks.Layout, heading: int) -> bool:
    below = _block(layout, min(heading + 1, len(layout.blocks) - 1))
    return not below.is_kept and (below.is_clutter or below.linked * 2 > below.ink)


def keep_structure(layout: blocks.Layout, title: int, is_thread: bool) -> None:
    """Keep what belongs with the kept text, though it looks like none: code, tables, headings and pictures.

    In a thread, lists, panels and headings are mostly the frame around each post, so the model judges them.
    """
    count = len(layout.blocks)
    kept_before = array("l", [0]) * (count + 1)
    for at in range(count):
        block = _block(layout, at)
        kept_before[at + 1] = kept_before[at] + block.is_kept * block.ink
    content = blocks.box_of_kept(layout)
    if title >= 0:
        titled = blocks.common_box(content, _block(layout, title).holder)
        content = titled if titled.ink * 2 < content.ink * 3 else content
    own = None if is_thread else clutter.titled_part(layout, title)
    done = 0
    for box in layout.boxes:
        if box.first < done or box.first == box.end or box.is_clutter:
            continue
        is_inside = content.first <= box.first and box.end <= content.end
        is_own = own is not None and title < box.first and box.end <= own.end
        is_data = box.part == _PRE or (box.part == _TABLE and box.in_data_table and box.linked * 2 < box.ink)
        if (is_own and is_data) or (is_inside and _stays_whole(box, kept_before, is_thread)):
            done = box.end
            is_headed = is_data and box.first > 0 and _block(layout, box.first - 1).holder.part >= _HEADING
            for at in range(box.first - is_headed, box.end):
                block = _block(layout, at)
                block.is_kept = block.is_kept or not block.is_clutter
    heads_content = False
    for at in range(content.end - 1, content.first - 1, -1):
        block = _block(layout, at)
        if not block.is_kept and not block.is_clutter:
            if block.holder.part >= _HEADING and block.ink:
                block.is_kept = heads_content and not is_thread and block.chance > _LEAST_FOR_HEADING
            elif block.formulas or (not block.ink and not _has_kind(block.box, _NO_ILLUSTRATION, content)):
                block.is_kept = _is_amid_content(block.holder, kept_before)
        if block.ink:
            heads_content = block.is_kept


def _stays_whole(box: blocks.Box, kept_before: array[int], is_thread: bool) -> bool:
    is_data = box.part == _TABLE and box.in_data_table
    is_mostly_kept = (kept_before[box.end] - kept_before[box.first]) * 2 > box.ink
    if is_mostly_kept and (is_data or ((box.part == _LIST or box.kinds & _QUOTE) and not is_thread)):
        return True
    is_protected = is_data or box.part == _PRE or (box.kinds & _OPENED != 0 and not is_thread)
    return is_protected and _is_amid_content(box, kept_before)


def _is_amid_content(box: blocks.Box, kept_before: array[int]) -> bool:
    """Whether most of the text around the box is kept. A caption or a label is too little to go by."""
    around = box
    while around.wider is not None and around.ink - box.ink < 300:
        around = around.wider
    kept = kept_before[around.end] - kept_before[around.first] - kept_before[box.end] + kept_before[box.first]
    return kept * 2 > around.ink - box.ink or (box.ink > 0 and around.ink == box.ink)


def _has_kind(start: blocks.Box, kinds: int, within: blocks.Box) -> bool:
    box: blocks.Box | None = start
    for _ in range(4):
        if box is None or box.depth <= within.depth or box.prose > 500:
            break
        if box.kinds & kinds:
            return True
        box = box.named
    return False


def _block(layout: blocks.Layout, at: int) -> blocks.Block:
    return layout.blocks[at]

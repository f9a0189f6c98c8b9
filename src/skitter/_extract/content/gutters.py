"""Taking away what stands around code: line numbers, copy buttons and toolbars."""

from __future__ import annotations

import re
from itertools import islice

from turbohtml import Element, Node

from skitter._extract.content.languages import is_language
from skitter._extract.content.marks import Found, Mark
from skitter._extract.content.nodes import elements_in, has_more_children, neighbour

_NUMBERS = re.compile(r"[\d\s.:|]*")
_UNMARKED_GUTTER = (
    "ul,ol,[aria-hidden=true],[data-nosnippet],[class*=linenum i],[class*=line-num i],"
    "[style*=user-select],[style*=padding]"
)
_LONGEST_TOOLBAR = 120

# For each element, the first code blocks that lie a few levels below it.
Wrappers = dict[Node, list[Element]]


def drop_furniture(found: Found, blocks: list[Element]) -> None:
    inside = set(blocks)
    wrappers: Wrappers = {}
    for block in blocks:
        for wrapper in islice(block.ancestors, 6):
            if not isinstance(wrapper, Element) or wrapper.tag in ("body", "main", "article"):
                break
            if len(below := wrappers.setdefault(wrapper, [])) < 3:
                below.append(block)
            if wrapper.tag == "td" and len(below) == 1:
                _drop_counting_cell(wrapper, block)
    for gutter in found[Mark.GUTTER]:
        parent = gutter.parent
        if parent and _NUMBERS.fullmatch(text := gutter.text):
            # The gutter may be a <pre> itself, so there has to be another.
            near = wrappers.get(parent, ())
            is_beside = any(block != gutter and gutter not in block.ancestors for block in near)
            if is_beside or not inside.isdisjoint(gutter.ancestors) or not (text or gutter.find("img")):
                gutter.extract()
    buttons = [control for control in found[Mark.CONTROL] if control.tag == "button"]
    for tool in (*found[Mark.TOOLBAR], *buttons):
        if tool.parent and tool not in wrappers and tool not in inside:
            _drop_tool(tool, inside, wrappers)


def _drop_tool(tool: Element, inside: set[Element], wrappers: Wrappers) -> None:
    """With the bar that holds it, if all else that the bar says is the code's language."""
    if tool.tag == "p" or len(tool.text.strip()) > _LONGEST_TOOLBAR:
        return
    if not inside.isdisjoint(tool.ancestors):
        if tool.tag != "span" or "copy" in (tool.attr("class") or ""):
            tool.extract()
        return
    bar = tool
    for _ in range(3):
        parent = bar.parent
        if not isinstance(parent, Element) or parent in wrappers:
            break
        bar = parent
    sides = neighbour(bar.next_siblings), neighbour(bar.previous_siblings)
    side = next((side for side in sides if side in inside or side in wrappers), None)
    if (
        side is None
        or bar in wrappers
        or (bar != tool and (bar.tag not in ("div", "span") or has_more_children(bar, 8)))
    ):
        return
    label = tool.text.strip()
    tool.extract()
    if bar != tool and is_language(bar.text.strip()):
        label = bar.extract().text.strip()
    if is_language(label):
        side.attrs.setdefault("data-lang", label)


def _drop_counting_cell(cell: Element, block: Element) -> None:
    """A row of two cells, of which the first numbers the lines of the second."""
    first = neighbour(cell.previous_siblings)
    if first is None or neighbour(first.previous_siblings) or neighbour(cell.next_siblings):
        return
    numbers = " ".join(first.strings).split()
    if _count_up(numbers) and (len(numbers) > 1 or (first.find("pre") and "\n" not in block.text.strip())):
        first.extract()


def _count_up(numbers: list[str]) -> bool:
    if not numbers or not all(number.isdecimal() and len(number) < 8 for number in numbers):
        return False
    return all(int(number) == expected for expected, number in enumerate(numbers, int(numbers[0])))


def numbered_tables(blocks: list[Element]) -> list[Element]:
    """Tables with a row for each line of code, less their column of numbers."""
    tables = []
    holders = [block.closest("table") for block in blocks if block.matches("td + td > *")]
    for table in filter(None, dict.fromkeys(holders)):
        rows = [] if table.select_one("th,table") else [elements_in(row) for row in table.iter_elements("tr")]
        if (
            len(rows) > 1
            and all(len(row) == 2 and "\n" not in row[1].text.strip() for row in rows)
            and _count_up([row[0].text.strip() for row in rows])
        ):
            for number, line in rows:
                number.extract()
                line.text = (line.find("pre") or line).text.strip("\n")
            tables.append(table)
    return tables


def drop_inner_numbers(block: Element) -> None:
    """Those that bear no generator's mark, but that a reader could not select or that stand apart."""
    for part in block.select(_UNMARKED_GUTTER):
        if _NUMBERS.fullmatch(text := part.text) and (part.tag in ("ul", "ol") or text.strip()):
            part.extract()


def drop_leading_numbers(lines: list[Element]) -> None:
    """Each line starts with an element that counts, and the code follows it with nothing between."""
    numbers = []
    for line in lines:
        first = next(iter(line), None)
        if not isinstance(first, Element) or not first.text.strip().isdecimal():
            return
        numbers.append(first)
    if len(numbers) > 1 and _count_up([number.text.strip() for number in numbers]):
        starts = [line.text[len(number.text) :][:1] for line, number in zip(lines, numbers, strict=True)]
        if any(start.strip(" \t\n.,:;)|") for start in starts):
            for number in numbers:
                number.extract()

"""Making every table a plain grid or plain blocks. The renderer would copy any other as raw HTML."""

from __future__ import annotations

from turbohtml import Element

from skitter._extract.content.nodes import HEADINGS

_CELLS = ("td", "th")
_PARTS = frozenset({"caption", "thead", "tbody", "tfoot", "tr", *_CELLS})
_NOT_TABULAR = ("pre", "table", *HEADINGS)
_WIDEST_SPAN = 1000
# Empty cells that may be added for each real one.
_PADDING = 4


def regularise_tables(root: Element) -> None:
    for table in list(root.iter_elements("table", include_self=True)):
        if _is_layout(table) or not _fill_grid(table):
            _unfold(table)


def _is_layout(table: Element) -> bool:
    """A Markdown cell is one line, which cannot hold code, headings or a column of paragraphs."""
    if next(table.iter_elements(_NOT_TABULAR), None) or table.attr("role") == "presentation":
        return True
    return table.find("th") is None and table.select_one("td > p + p, td > br + br, td > ul") is not None


def _fill_grid(table: Element) -> bool:
    """Put empty cells where spans reach and where rows fall short. False if there is no grid to speak of."""
    rows = [(row, list(row.iter_elements(_CELLS))) for row in table.iter_elements("tr")]
    real = sum(len(cells) for _, cells in rows)
    budget = _PADDING * real
    widths = [len(cells) for _, cells in rows]
    if table.select_one("[colspan],[rowspan]"):
        covered: set[tuple[int, int]] = set()
        for y, (_, cells) in enumerate(rows):
            x = 0
            for cell in cells:
                while (y, x) in covered:
                    cell.insert_before(Element(cell.tag))
                    x += 1
                across, down = _take_span(cell, "colspan"), min(_take_span(cell, "rowspan"), len(rows) - y)
                if len(covered) + across * down - 1 > budget:
                    return False
                spanned = {(y + dy, x + dx) for dy in range(down) for dx in range(across)}
                covered |= spanned - {(y, x)}
                x += 1
            widths[y] = x
        # A picture that spans the rows beside one column of text is a note with an icon.
        if real == len(rows) + 1 and (len(rows) - 1, 0) in covered and rows[0][0].find("img"):
            return False
    width = max(widths, default=0)
    if real < 2 or width * len(rows) > real + budget:
        return False
    for (row, cells), own in zip(rows, widths, strict=True):
        if not cells:
            row.extract()
        elif own < width:
            row.extend(Element(cells[-1].tag) for _ in range(width - own))
    return True


def _take_span(cell: Element, name: str) -> int:
    value = cell.attr(name)
    if value is None:
        return 1
    del cell.attrs[name]
    digits = value.strip()[:4]
    return min(max(int(digits), 1), _WIDEST_SPAN) if digits.isdecimal() else 1


def _unfold(table: Element) -> None:
    parts = [table]
    while parts:
        part = parts.pop()
        if part.tag not in (*_CELLS, "caption"):
            parts += [child for child in part.children if isinstance(child, Element) and child.tag in _PARTS]
        part.tag = "div"

"""Making a <table> of other elements that are laid out as one."""

from __future__ import annotations

from itertools import takewhile

from turbohtml import Element

from skitter._extract.content.marks import Found, Mark, has_mark
from skitter._extract.content.nodes import elements_in, has_own_text

_ROWS = "[role=row]"
_CELLS = "[role=cell],[role=gridcell],[role=columnheader],[role=rowheader]"
_WIDEST_GAP = 8
_TABLE_TAGS = frozenset({"table", "thead", "tbody", "tfoot", "tr", "td", "th"})
_BOXES = frozenset({"div", "span", "li", "p", "a", "section", "ul"})


def build_tables(found: Found) -> None:
    headers = set(found[Mark.HEADER_CELL])
    for grid in dict.fromkeys(found[Mark.GRID]):
        _build_table(grid, headers)


def _build_table(grid: Element, headers: set[Element]) -> None:
    if grid.tag in _TABLE_TAGS or grid.tag in ("dl", "pre", "body"):
        return
    children = elements_in(grid)
    width = len(list(takewhile(headers.__contains__, children)))
    if width > 1 and len(children) % width == 0:
        _from_cells(grid, children, width)
    elif rows := _declared_rows(grid) or _implied_rows(grid, children):
        _from_rows(grid, rows, headers)


def _from_cells(grid: Element, cells: list[Element], width: int) -> None:
    """A CSS grid has no rows: its headers give their length."""
    for cell in cells[:width]:
        cell.tag = "th"
    for cell in cells[width:]:
        cell.tag = "td"
    grid.tag = "table"
    grid.insert_adjacent_html("beforeend", "<tr>" * (len(cells) // width))
    for start, row in zip(range(0, len(cells), width), elements_in(elements_in(grid)[-1]), strict=False):
        row.extend(cells[start : start + width])


def _declared_rows(grid: Element) -> list[tuple[Element, list[Element]]]:
    if grid.select_one(f"table,{_ROWS} {_ROWS}"):
        return []
    return [(row, cells) for row in grid.select(_ROWS) if (cells := row.select(_CELLS))]


def _implied_rows(grid: Element, children: list[Element]) -> list[tuple[Element, list[Element]]]:
    """Children that each hold a few boxes and nothing else."""
    rows = [
        (row, elements_in(row))
        for child in children
        for row in (elements_in(child) if has_mark(child, Mark.ROW_GROUP) else [child])
    ]
    widths = [len(cells) for _, cells in rows]
    if not rows or max(widths) < 2 or min(widths) < max(widths) - 1 or has_own_text(grid):
        return []
    if len(rows) < 2 and not grid.has_class("item-table"):
        return []
    for row, cells in rows:
        if row.tag not in _BOXES or has_own_text(row) or any(cell.tag not in _BOXES for cell in cells):
            return []
    return rows


def _from_rows(grid: Element, rows: list[tuple[Element, list[Element]]], headers: set[Element]) -> None:
    table = Element("table")
    for row, cells in rows:
        column = 0
        for cell in cells:
            # A row may leave out its empty cells, and number the others.
            number = (cell.attr("aria-colindex") or "")[:3]
            if number.isdecimal() and not cell.attr("aria-colspan") and column >= 0:
                row.extend([Element("td") for _ in range(min(int(number) - column - 1, _WIDEST_GAP))])
                column = int(number)
            else:
                column = -1
            tag = "th" if cell in headers else "td"
            if cell.tag == "a":
                cell = cell.wrap(Element(tag))
            cell.tag = tag
            for span in ("colspan", "rowspan"):
                if value := cell.attr(f"aria-{span}"):
                    cell.attrs[span] = value
            row.append(cell)
        for rest in [
            child for child in row if not isinstance(child, Element) or child.tag not in ("td", "th")
        ]:
            rest.extract()
        row.tag = "tr"
        table.append(row)
    # What is left, such as a caption, stays before the table.
    grid.tag = "div"
    grid.append(table)

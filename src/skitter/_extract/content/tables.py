"""Making every table a plain grid or plain blocks. The renderer would copy any other as raw HTML."""

from __future__ import annotations

from turbohtml import Element, Text

from skitter._extract.content.formulas import FORMULA
from skitter._extract.content.nodes import HEADINGS, elements_in

_CELLS = ("td", "th")
_SECTIONS = ("thead", "tbody", "tfoot")
_PARTS = frozenset({"caption", *_SECTIONS, "tr", *_CELLS})
_BLOCKS = ("pre", "table", *HEADINGS)
_OUTLINE = ("tr", *_CELLS, *_BLOCKS)
_WIDEST_SPAN = 1000
# Empty cells that may be added for each real one.
_PADDING = 4
# In characters. A longer cell is a part of the page.
_LONGEST_CELL = 1500
_LONGEST_LABEL = 80

Rows = list[tuple[Element, list[Element]]]


def regularise(table: Element) -> list[Element]:
    """Outer tables come first. Returns the copies that it made of column headers."""
    if table.attr("role") == "presentation":
        _unfold(table)
    elif not _is_plain_grid(table):
        rows = _rows_of(table)
        _lift_title(table, rows)
        if _is_layout(table, rows):
            copies = _label_cells(rows) if table.find("pre") else []
            _unfold(table)
            return copies
        if _fill_grid(rows):
            for inner in list(table.iter_elements("table")):
                _run_in(inner)
        else:
            _unfold(table)
    return []


def _is_plain_grid(table: Element) -> bool:
    """The usual case, told in one pass: headers, rows of one length, and no blocks or spans."""
    width = cells = 0
    has_header = in_row = False
    for part in table.iter_elements(_OUTLINE):
        tag: str = part.tag
        if tag == "tr":
            if in_row and (not cells or (width and cells != width)):
                return False
            width, cells, in_row = cells, 0, True
        elif tag == "td" or tag == "th":
            cells += 1
            has_header = has_header or tag == "th"
        else:
            return False
    return has_header and cells == width and table.select_one("[colspan],[rowspan]") is None


def _rows_of(table: Element) -> Rows:
    return [
        (row, [cell for cell in elements_in(row) if cell.tag in _CELLS])
        for child in elements_in(table)
        for row in (elements_in(child) if child.tag in _SECTIONS else [child])
        if row.tag == "tr"
    ]


def _lift_title(table: Element, rows: Rows) -> None:
    """A first row that is only a heading goes before the table."""
    if len(rows) > 1 and len(cells := rows[0][1]) == 1 and table.parent:
        heading = next(cells[0].iter_elements(HEADINGS), None)
        if heading and heading.text.strip() == cells[0].text.strip():
            table.insert_before(heading)
            rows.pop(0)[0].extract()


def _is_layout(table: Element, rows: Rows) -> bool:
    """A Markdown cell is one line. It cannot hold code, and other blocks only if they are short."""
    cells = [cell for _, cells in rows for cell in cells]
    has_header = any(cell.tag == "th" for cell in cells)
    if len(rows) == 1 and table.select_one(f"{FORMULA}[display]"):
        # An equation and its number.
        return True
    if next(table.iter_elements(_BLOCKS), None):
        if not has_header or table.find("pre"):
            return True
    elif has_header or not table.select_one("td > p + p, td > br + br, td > ul"):
        return False
    elif len(rows) < 3:
        return True
    return any(len(cell.text) > _LONGEST_CELL for cell in cells)


def _label_cells(rows: Rows) -> list[Element]:
    """Put each column's header before its cells, which are about to lose their columns."""
    if len(rows) < 2 or any(cell.tag != "th" for cell in rows[0][1]):
        return []
    labels = [" ".join(cell.text.split()) for cell in rows[0][1]]
    full_rows = [cells for _, cells in rows[1:] if len(cells) == len(labels)]
    if len(labels) < 2 or not full_rows or max(map(len, labels)) > _LONGEST_LABEL:
        return []
    rows[0][0].extract()
    copies = []
    for number, cells in enumerate(full_rows):
        for label, cell in zip(labels, cells, strict=True):
            if label and (number == 0 or cell.text.strip()):
                line = Element("p", None, [Element("b", None, [Text(label)])])
                cell.insert(0, line)
                if number:
                    copies.append(line)
    return copies


def _fill_grid(rows: Rows) -> bool:
    """Put empty cells where spans reach and where rows fall short. False if there is no grid to speak of."""
    real = sum([len(cells) for _, cells in rows])
    budget = _PADDING * real
    widths = []
    covered: set[tuple[int, int]] = set()
    for y, (_, cells) in enumerate(rows):
        x = 0
        for cell in cells:
            while covered and (y, x) in covered:
                cell.insert_before(Element(cell.tag))
                x += 1
            across, down = _take_span(cell, "colspan"), min(_take_span(cell, "rowspan"), len(rows) - y)
            if across * down > 1:
                if len(covered) + across * down - 1 > budget:
                    return False
                covered.update([(y + dy, x + dx) for dy in range(down) for dx in range(across) if dy or dx])
            x += 1
        widths.append(x)
    # A picture that spans the rows beside one column of text is a note with an icon.
    if real == len(rows) + 1 and (len(rows) - 1, 0) in covered and rows[0][0].find("img"):
        return False
    width = max(widths, default=0)
    if real < 2 or width * len(rows) > real + budget:
        return False
    for (row, cells), own in zip(rows, widths, strict=True):
        if not cells or (len(cells) == 1 and _is_spacer(cells[0])):
            row.extract()
        elif own < width:
            row.extend([Element(cells[-1].tag) for _ in range(width - own)])
    return True


def _is_spacer(cell: Element) -> bool:
    return not cell.text.strip() and cell.find("img") is None


def _take_span(cell: Element, name: str) -> int:
    value = cell.attr(name)
    if value is None:
        return 1
    del cell.attrs[name]
    digits = value.strip()[:4]
    return min(max(int(digits), 1), _WIDEST_SPAN) if digits.isdecimal() else 1


def _run_in(table: Element) -> None:
    """A table in a cell, as one line: commas between its cells and semicolons between its rows."""
    rows = [[cell for cell in cells if cell.text.strip()] for _, cells in _rows_of(table)]
    filled = [cells for cells in rows if cells]
    for number, cells in enumerate(filled, 1):
        for cell in cells[:-1]:
            cell.append(Text(","))
        if number < len(filled):
            cells[-1].append(Text(";"))
    _unfold(table)


def _unfold(table: Element) -> None:
    parts = [table]
    while parts:
        part = parts.pop()
        if part.tag not in (*_CELLS, "caption"):
            parts += [child for child in elements_in(part) if child.tag in _PARTS]
        part.tag = "div"

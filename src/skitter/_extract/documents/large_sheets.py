"""Workbooks for which the converter's tree of XML would take gigabytes. Their cells are read as values."""

from __future__ import annotations

import io
from datetime import datetime

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from skitter._extract.documents.markup import escape, one_line
from skitter._model.reasons import PageError, Reason

# Blank ones count too: two far corners make a table of billions.
MOST_CELLS = 10_000_000
_TOO_MANY = f"more than {MOST_CELLS:,} cells, a fixed limit"


def markdown_and_text(body: bytes) -> tuple[str, str]:
    """A table for each visible sheet, under its name if there are several."""
    markdown, text, cells_left = io.StringIO(), io.StringIO(), MOST_CELLS
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(body))
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        for name in names:
            sheet = book.get_sheet_by_name(name)
            cells_left -= sheet.height * sheet.width
            if cells_left < 0:
                raise PageError(Reason.TOO_LARGE, _TOO_MANY)
            if not sheet.height:
                continue
            if len(names) > 1:
                markdown.write(f"## {escape(one_line(name))}\n\n")
                text.write(f"{one_line(name)}\n")
            rule = "|" + " --- |" * sheet.width + "\n"
            for row in sheet.iter_rows():
                values = row[-sheet.width :]
                cells = [*map(_spelled, values)]
                if any(cells):
                    marked = (
                        _marked(cell) if type(v) is str else cell
                        for cell, v in zip(cells, values, strict=True)
                    )
                    markdown.write(f"| {' | '.join(marked)} |\n{rule}")
                    text.write("\t".join(cells).rstrip() + "\n")
                    rule = ""
            markdown.write("\n")
    except CalamineError as error:
        if "Cell limit exceeded" in str(error):
            raise PageError(Reason.TOO_LARGE, _TOO_MANY) from None
        raise PageError(Reason.DAMAGED, f"the document cannot be read: {error}") from None
    return markdown.getvalue().strip(), text.getvalue().rstrip("\n")


def _spelled(value: object) -> str:
    if isinstance(value, float):
        # A spreadsheet shows no more digits than these.
        return f"{value:.15g}"
    if isinstance(value, bool):
        return str(value).upper()
    return value.isoformat(" ") if isinstance(value, datetime) else one_line(str(value))


def _marked(cell: str) -> str:
    return escape(cell).replace("|", "\\|")

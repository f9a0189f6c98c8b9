"""`--links none`: pages and rows whose Markdown has no links."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from skitter._extract.markdown_links import without_links
from skitter._extract.page import Page
from skitter._model.fields import UnlinkedFields


def unlinked(page: Page) -> Page:
    page.markdown = without_links(page.markdown, page.url)
    return page


def markdown_of(page: Page, fields: Sequence[str] | None) -> str:
    return without_links(page.markdown, page.url) if isinstance(fields, UnlinkedFields) else page.markdown


def row_of(page: Page, fields: Sequence[str] | None) -> dict[str, Any]:
    row = page.to_dict(*fields or ())
    if "markdown" in row:
        row["markdown"] = markdown_of(page, fields)
    return row

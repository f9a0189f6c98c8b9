"""`--links none`: pages and rows whose Markdown has no links."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from skitter._extract.page import Page
from skitter._model.fields import UnlinkedFields


def unlinked(page: Page) -> Page:
    page.markdown = _without_links(page)
    return page


def markdown_of(page: Page, fields: Sequence[str] | None) -> str:
    return _without_links(page) if isinstance(fields, UnlinkedFields) else page.markdown


def row_of(page: Page, fields: Sequence[str] | None) -> dict[str, Any]:
    row = page.to_dict(*fields or ())
    if "markdown" in row:
        row["markdown"] = markdown_of(page, fields)
    return row


def _without_links(page: Page) -> str:
    from skitter._extract.markdown_links import without_links

    return without_links(page.markdown, page.url)

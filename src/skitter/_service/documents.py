"""A page as the protocol's document. This runs in a parser process."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from skitter._extract.page import Page


def document_of(page: Page) -> Iterator[dict[str, Any]]:
    metadata = {"sourceURL": page.url, "url": page.url, "statusCode": page.status, "title": page.title}
    yield {"markdown": page.markdown, "metadata": metadata}

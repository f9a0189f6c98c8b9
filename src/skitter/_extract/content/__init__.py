"""The main content of an HTML page, as Markdown and as text. docs/extraction.md explains the steps."""

from __future__ import annotations

from typing import TYPE_CHECKING

from skitter._extract.content.choice import choose_content
from skitter._extract.content.genre import declared_genre
from skitter._extract.content.normalise import normalise
from skitter._extract.content.render import Content, render

if TYPE_CHECKING:
    from turbohtml import Document

__all__ = ["Content", "read_content"]


def read_content(tree: Document, base_url: str, *, whole_page: bool = False, text: bool = True) -> Content:
    """Consumes `tree`: read links and metadata from it first."""
    body = tree.find("body")
    if body is None:
        return Content("", "")
    genre = declared_genre(tree, base_url)
    title = tree.find("title")
    page_title = title.text if title else ""
    normalise(body, whole_page=whole_page)
    return render(body if whole_page else choose_content(body, genre, page_title), base_url, text=text)

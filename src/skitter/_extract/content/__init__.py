"""The main content of an HTML page, as Markdown and as text. docs/extraction.md explains the steps."""

from __future__ import annotations

from typing import TYPE_CHECKING

from skitter._extract.content.render import Content, render

if TYPE_CHECKING:
    from turbohtml import Document

__all__ = ["Content", "read_content"]


def read_content(tree: Document, base_url: str, *, whole_page: bool = False) -> Content:
    """Consumes `tree`: read links and metadata from it first."""
    body = tree.find("body")
    if body is None:
        return Content("", "")
    body.remove("script,style,template,svg,iframe")
    if not whole_page:
        body.remove("nav,footer,aside")
    return render(body, base_url)

"""The main content of an HTML page, as Markdown and as text. docs/extraction.md explains the steps."""

from __future__ import annotations

from typing import TYPE_CHECKING

from skitter._extract.content.choice import choose_content
from skitter._extract.content.declared import read_declared
from skitter._extract.content.normalise import normalise
from skitter._extract.content.render import Content, render

if TYPE_CHECKING:
    from turbohtml import Document

    from skitter._extract.content.model import Model

__all__ = ["Content", "read_content"]


def read_content(
    tree: Document, base_url: str, *, whole_page: bool = False, text: bool = True, model: Model | None = None
) -> Content:
    """Consumes `tree`: read links and metadata from it first. `model` takes the shipped one's place."""
    body = tree.find("body")
    if body is None:
        return Content("", "")
    declared = None if whole_page else read_declared(tree, base_url)
    normalise(body, whole_page=whole_page)
    return render(choose_content(body, declared, model) if declared else body, base_url, text=text)

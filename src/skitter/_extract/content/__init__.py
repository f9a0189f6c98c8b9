"""The main content of an HTML page, as Markdown and as text. docs/extraction.md explains the steps."""

from __future__ import annotations

from typing import TYPE_CHECKING

from skitter._extract.content.choice import choose_content
from skitter._extract.content.declared import read_declared
from skitter._extract.content.marks import Mark
from skitter._extract.content.menus import drop_menus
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
    if whole_page:
        normalise(body, whole_page=True)
        return render(body, base_url, text=text)
    declared = read_declared(tree, base_url)
    drop_menus(body)
    found = normalise(body, whole_page=False)
    root = choose_content(body, found, declared, model)
    return render(root, base_url, text=text, has_embeds=bool(found[Mark.EMBED] or found[Mark.PLAYER]))

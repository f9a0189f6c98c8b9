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
    from turbohtml import Document, Element

    from skitter._extract.content.model import Model

__all__ = ["Content", "find_content", "read_content"]


def read_content(
    tree: Document, base_url: str, *, whole_page: bool = False, text: bool = True, model: Model | None = None
) -> Content:
    """Consumes `tree`: read links and metadata from it first. `model` takes the shipped one's place."""
    body = tree.find("body")
    if body is None:
        return Content("", "")
    root, has_embeds = find_content(tree, body, base_url, whole_page, model)
    return render(root, base_url, text=text, has_embeds=has_embeds)


def find_content(
    tree: Document, body: Element, base_url: str, whole_page: bool, model: Model | None = None
) -> tuple[Element, bool]:
    """The cleared element that is to be rendered, and whether it may hold embedded media."""
    if whole_page:
        normalise(body, whole_page=True)
        return body, True
    declared = read_declared(tree, base_url)
    drop_menus(body)
    found = normalise(body, whole_page=False)
    root = choose_content(body, found, declared, model)
    return root, bool(found[Mark.EMBED] or found[Mark.PLAYER])

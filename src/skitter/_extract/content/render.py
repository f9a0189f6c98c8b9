"""A subtree as Markdown and as text."""

from __future__ import annotations

from typing import NamedTuple

from turbohtml import Element, Markdown, PlainText

from skitter._extract.content.addresses import Addresses

_MARKDOWN = Markdown(tables=Markdown.Tables(cell_blocks="text"))
_TEXT = PlainText(layout="strict", bullet="", table_cell_separator="\t")


class Content(NamedTuple):
    markdown: str
    text: str


def render(root: Element, base_url: str) -> Content:
    addresses = Addresses(base_url)
    for element in root.select("a[href],img[src]"):
        name = "href" if element.tag == "a" else "src"
        if url := addresses[element.attr(name) or ""]:
            element.attrs[name] = url
        else:
            del element.attrs[name]
    return Content(root.to_markdown(_MARKDOWN), root.to_text(_TEXT))

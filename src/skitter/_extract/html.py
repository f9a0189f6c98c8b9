"""From the bytes of an HTML page to its tree and its content."""

from __future__ import annotations

from turbohtml import Document

from skitter._extract.charsets import parse_html
from skitter._extract.head import read_head
from skitter._model.editions import edition_for
from skitter._model.records import Content
from skitter._model.text import storable

HTML = "text/html"


def tree_of(body: bytes, charset: str | None) -> tuple[Document, str]:
    """The tree, and the charset that the bytes proved to be in."""
    return parse_html(body, charset)


def content_of(
    tree: Document, url: str, *, whole_page: bool, metadata: bool, controls: bool, text: bool
) -> Content:
    """Consumes the tree. Without `text`, that field is fit only for a digest."""
    from skitter._extract.content import read_content

    description, language, canonical, base = read_head(tree, url)
    content = Content("", description, language, canonical, edition=edition_for(HTML))
    # Their patterns are slow to compile, and most crawls need neither.
    if metadata:
        from skitter._extract.metadata import read_metadata

        content.metadata = read_metadata(tree, base)
    if controls:
        from skitter._extract.controls import read_controls

        content.controls = [storable(label) for label in read_controls(tree)]
    main = read_content(tree, base, whole_page=whole_page, text=text)
    content.markdown, content.text = storable(main.markdown), storable(main.text) if text else main.text
    return content

"""From the bytes of an HTML page to its tree and its content."""

from __future__ import annotations

from turbohtml import Document

from skitter._extract.charsets import parse_html
from skitter._model.editions import edition_for
from skitter._model.records import Content
from skitter._model.text import storable

HTML = "text/html"


def tree_of(body: bytes, charset: str | None) -> tuple[Document, str]:
    """The tree, and the charset that the bytes proved to be in."""
    return parse_html(body, charset)


def content_of(
    tree: Document, base: str, *, whole_page: bool, metadata: bool, controls: bool, text: bool
) -> Content:
    """Consumes the tree. Without `text`, that field has the words for a digest, but not their layout."""
    from skitter._extract.content import read_content
    from skitter._extract.controls import read_controls
    from skitter._extract.head import read_head
    from skitter._extract.metadata import read_metadata

    head = read_head(tree, base)
    details = read_metadata(tree, base) if metadata else None
    labels = [storable(label) for label in read_controls(tree)] if controls else None
    main = read_content(tree, base, whole_page=whole_page, text=text)
    markdown, words = storable(main.markdown), storable(main.text)
    return Content(markdown, *head, words, details, labels, edition=edition_for(HTML))

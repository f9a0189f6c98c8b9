"""An element's text as a reader sees it: blocks are apart, and inline markup splits no word."""

from __future__ import annotations

from turbohtml import Element, Node, Text

_BLOCK_NAMES = """address article aside blockquote br caption center dd details dialog div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav ol optgroup option p
    pre section summary table tr ul"""
BLOCKS = frozenset(_BLOCK_NAMES.split())
_CELLS = ("td", "th")
_NOT_TEXT = ("script", "style")
_SPECIAL = ",".join([*sorted(BLOCKS), *_CELLS, *_NOT_TEXT])


def visible_text(root: Node) -> str:
    """A block or a list's item gets a line, and a table's cells a space between them."""
    if root.select_one(_SPECIAL) is None:
        text: str = getattr(root, "data", root.text)
        return text.strip()
    pieces: list[str] = []
    # The white space since the last words, and what the elements in it ask for instead.
    space = gap = ""
    pending: list[Node | str] = [*reversed(list(root.children))]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            gap = gap if "\n" in gap else node
        elif isinstance(node, Text):
            data = node.data
            if words := data.strip():
                pieces += (gap or space + data[: len(data) - len(data.lstrip())], words)
                space, gap = data[len(data.rstrip()) :], ""
            else:
                space += data
        elif isinstance(node, Element) and node.tag == "br":
            gap = gap.strip(" ") + "\n"
        elif isinstance(node, Element) and node.tag not in _NOT_TEXT:
            edge = ["\n"] if node.tag in BLOCKS else [" "] if node.tag in _CELLS else []
            pending += [*edge, *list(node.children)[::-1], *edge]
    return "".join(pieces[1:])

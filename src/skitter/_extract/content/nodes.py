"""Questions about elements that several rules ask."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from turbohtml import Axis, Element, Node, Text

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
HIDING_STYLE = re.compile(r"(?i)(?:display\s*:\s*none|visibility\s*:\s*hidden)[^;]*;?")
_CHILDREN = Axis.CHILDREN


def elements_in(parent: Element) -> list[Element]:
    return parent.find_all(axis=_CHILDREN)


def has_own_text(element: Element) -> bool:
    return any(isinstance(child, Text) and child.data.strip() for child in element)


def neighbour(siblings: Iterator[Node]) -> Element | None:
    """The first element, unless words come before it."""
    for sibling in siblings:
        if isinstance(sibling, Element):
            return sibling
        if isinstance(sibling, Text) and sibling.data.strip():
            break
    return None


def outermost(elements: Iterable[Element]) -> list[Element]:
    """Each element once, unless another holds it or it has been taken out of its parent."""
    distinct: dict[Element, None] = dict.fromkeys(elements)
    if len(distinct) > 1:
        return [e for e in distinct if e.parent and distinct.keys().isdisjoint(e.ancestors)]
    return [e for e in distinct if e.parent]


def is_hidden(element: Element) -> bool:
    return element.attr("hidden") is not None or bool(HIDING_STYLE.search(element.attr("style") or ""))

"""What several rules ask of an element, or do to it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from turbohtml import Axis, Element, Node, Text

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
HIDING_STYLE = re.compile(r"(?i)(?:display\s*:\s*none|visibility\s*:\s*hidden)[^;]*;?")
# A number or a one-letter variable. The letters a, e and o end ordinals, as in French and Spanish.
_EXPONENT = re.compile(r"[-+\u2212(]?\d|[-+\u2212(]?(?![aeo])[a-zA-Z]\b")
_CHILDREN = Axis.CHILDREN


def elements_in(parent: Element) -> list[Element]:
    return parent.find_all(axis=_CHILDREN)


def has_more_children(parent: Node, count: int) -> bool:
    """In constant time, where `len` and `iter` go through them all."""
    try:
        parent[count]
    except IndexError:
        return False
    return True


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


def spell_exponent(raised: Element) -> None:
    """With a caret, for where text cannot be raised. A footnote's mark is left as it is."""
    if _EXPONENT.match(exponent := raised.text.strip()):
        is_sum = not exponent.startswith("(") and re.search(r".[-+\u2212*/ ]", exponent)
        raised.insert_before(Text("^(" if is_sum else "^"))
        if is_sum:
            raised.append(Text(")"))
        raised.tag = "span"

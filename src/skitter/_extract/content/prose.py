"""How much running text each element holds."""

from __future__ import annotations

from typing import Any

from turbohtml import Element, Node, Text

# Shorter runs are labels, dates and menu entries. Skipping them leaves a few dozen nodes to add up.
_SHORTEST_RUN = 30
_PARAGRAPH_PARTS = frozenset(
    {"p", "li", "ul", "ol", "dl", "dt", "dd", "pre", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"}
    | {"span", "b", "i", "em", "strong", "u", "font", "code", "small", "sub", "sup", "mark", "q", "cite"}
)


class Prose:
    """Long runs of text outside links. `within` counts a whole subtree, `direct` an element's paragraphs."""

    def __init__(self, root: Element) -> None:
        self.root = root
        self.within: dict[Node, int] = {root: 0}
        self.direct: dict[Element, int] = {}
        self.parents: dict[Element, Element] = {}
        runs: dict[Any, int] = {}
        for node in root.descendants:
            if type(node) is Text and len(text := node.data) > _SHORTEST_RUN // 3:
                length = len(text) if text.isascii() else len(text.encode(errors="replace"))
                if length >= _SHORTEST_RUN:
                    parent = node.parent
                    runs[parent] = runs.get(parent, 0) + length
        self._add_up(runs)

    def _add_up(self, runs: dict[Any, int]) -> None:
        within, parents, direct = self.within, self.parents, self.direct
        # The element that each one's paragraphs belong to; None inside a link.
        holders: dict[Element, Element | None] = {self.root: self.root}
        for start, length in runs.items():
            path, element = [], start
            while element not in holders:
                path.append(element)
                element = element.parent
            holder = holders[element]
            for child in reversed(path):
                tag = child.tag
                if tag == "a" and child.attr("href") is not None:
                    holder = None
                elif holder is not None and tag not in _PARAGRAPH_PARTS:
                    holder = child
                holders[child], parents[child], within[child] = holder, element, 0
                element = child
            if holder is not None:
                within[start] += length
                direct[holder] = direct.get(holder, 0) + length
        for child, parent in reversed(parents.items()):
            within[parent] += within[child]

    def of(self, element: Node) -> int:
        return self.within.get(element, 0)

    def lineage(self, element: Element) -> list[Element]:
        """`element` and its ancestors, up to the root."""
        line = [element]
        while line[-1] in self.parents:
            line.append(self.parents[line[-1]])
        return line

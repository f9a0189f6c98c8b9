"""The nodes of a page's JSON-LD, by type and by `@id`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from skitter._extract.json_ld import listed

_PREFIX = re.compile(r".*[/#:]", re.DOTALL)
_Node = dict[str, Any]


def type_name(written: str) -> str:
    """The same for `Product`, `schema:Product` and `https://schema.org/Product`."""
    return _PREFIX.sub("", written.strip()).lower()


class Graph:
    def __init__(self, values: Iterable[Any]) -> None:
        self._by_id: dict[str, _Node] = {}
        self._nodes: list[_Node] = []
        for node in _nodes_in(values):
            name = node.get("@id")
            if not isinstance(name, str) or not name:
                self._nodes.append(node)
            elif (known := self._by_id.get(name)) is None:
                self._nodes.append(self._by_id.setdefault(name, dict(node)))
            elif _agree(known, node):
                kinds = [*listed(known.get("@type", [])), *listed(node.get("@type", []))]
                known |= node
                if len(distinct := [*dict.fromkeys(map(str, kinds))]) > 1:
                    known["@type"] = distinct
            else:
                # Shops give one id to all of a product's variants.
                self._nodes.append(node)

    def of_type(self, name: str) -> list[_Node]:
        """`name` is as `type_name` gives it."""
        return [
            node for node in self._nodes if name in map(type_name, map(str, listed(node.get("@type", []))))
        ]

    def resolved(self, value: Any) -> Any:
        """The node that a reference names. Any other value is returned as it is."""
        if isinstance(value, dict) and isinstance(name := value.get("@id"), str):
            known = self._by_id.get(name, value)
            return known if _agree(known, value) else value
        return value


def _agree(one: _Node, other: _Node) -> bool:
    return all(one.get(key, value) == value for key, value in other.items() if not key.startswith("@"))


def _nodes_in(values: Iterable[Any]) -> Iterator[_Node]:
    """In the order of the text. A value may stand in several places, and is given once."""
    waiting, seen = [*values][::-1], set()
    while waiting:
        value = waiting.pop()
        if not isinstance(value, dict | list) or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, list):
            waiting += reversed(value)
            continue
        if "@type" in value or "@id" in value:
            yield value
        waiting += [part for key, part in reversed(value.items()) if key != "@context"]

"""Selectors for user code, as Scrapy's users know them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeVar, overload

from skitter._model.errors import UsageError

if TYPE_CHECKING:
    from turbohtml import Node

    from skitter._extract.json_documents import Readable
    from skitter._extract.queries import Query

_Default = TypeVar("_Default")
_Pattern = str | re.Pattern[str]


class Selector:
    """One match: a node of the page, or a value such as a text or an attribute."""

    __slots__ = ("_node",)

    def __init__(self, node: Node | str | float) -> None:
        self._node = node

    def __repr__(self) -> str:
        return f"<Selector {self.get()[:60]!r}>"

    def __str__(self) -> str:
        return self.get()

    def css(self, query: str) -> Selection:
        """Matches in and below this node. `::text` and `::attr(name)` select values."""
        from skitter._extract.queries import from_css

        with naming_errors(f"CSS selector {query!r}"):
            return self._select(from_css(query), {})

    def xpath(self, query: str, **variables: str | float) -> Selection:
        """Matches of an XPath 1.0 expression, in which `$name` is a keyword argument."""
        from skitter._extract.queries import from_xpath

        with naming_errors(f"XPath {query!r}"):
            return self._select(from_xpath(query), variables)

    def get(self) -> str:
        """A node's HTML, or a value as text."""
        node = self._node
        if isinstance(node, bool):
            return str(int(node))
        return str(node) if isinstance(node, str | float | int) else node.html

    def getall(self) -> list[str]:
        return [self.get()]

    def re(self, pattern: _Pattern) -> list[str]:
        """Each match of a regular expression, or each group if it has groups."""
        matches = re.finditer(pattern, self.get())
        return [part for match in matches for part in match.groups("") or (match[0],)]

    def re_first(self, pattern: _Pattern, default: _Default | None = None) -> str | _Default | None:
        return next(iter(self.re(pattern)), default)

    @property
    def attrib(self) -> dict[str, str]:
        element: Any = self._node
        return {name: element.attr(name) or "" for name in getattr(element, "attrs", ())}

    def _select(self, query: Query, variables: Mapping[str, str | float]) -> Selection:
        if isinstance(self._node, str | float | int):
            return Selection()
        return Selection(map(Selector, query.run(self._node, **variables)))


class Selection(list[Selector]):
    """Matches in document order. A query on it is a query on each."""

    @overload
    def __getitem__(self, index: SupportsIndex) -> Selector: ...
    @overload
    def __getitem__(self, index: slice) -> Selection: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Selector | Selection:
        found = super().__getitem__(index)
        return Selection(found) if isinstance(found, list) else found

    def css(self, query: str) -> Selection:
        return Selection(match for selector in self for match in selector.css(query))

    def xpath(self, query: str, **variables: str | float) -> Selection:
        return Selection(match for selector in self for match in selector.xpath(query, **variables))

    def get(self, default: _Default | None = None) -> str | _Default | None:
        return self[0].get() if self else default

    def getall(self) -> list[str]:
        return [selector.get() for selector in self]

    def re(self, pattern: _Pattern) -> list[str]:
        return [part for selector in self for part in selector.re(pattern)]

    def re_first(self, pattern: _Pattern, default: _Default | None = None) -> str | _Default | None:
        return next((part for selector in self for part in selector.re(pattern)), default)

    @property
    def attrib(self) -> dict[str, str]:
        return self[0].attrib if self else {}


class JsonSelection(list[Any]):
    """The values that a JMESPath found, with their JSON types."""

    def get(self, default: Any = None) -> Any:
        return self[0] if self else default

    def getall(self) -> list[Any]:
        return list(self)


def select_json(page: Readable, path: str) -> JsonSelection:
    from skitter._extract.json_queries import PATH_HINT, JsonScope, PathQuery

    with naming_errors(f"JSON path {path!r}", PATH_HINT):
        return JsonSelection(match.value for match in PathQuery(path).all(JsonScope(page.documents)))


@contextmanager
def naming_errors(what: str, hint: str | None = None) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, RecursionError) as error:
        raise UsageError(f"bad {what}: {error}", hint) from None

"""Scraping: selectors as Scrapy's users know them, and the items of --each and --select."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeVar, overload

from skitter._model.errors import UsageError
from skitter._model.reasons import PageError, Reason

if TYPE_CHECKING:
    from turbohtml import Node

    from skitter._extract.queries import Query

EACH = "--each"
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

        with _naming(f"CSS selector {query!r}"):
            return self._select(from_css(query), {})

    def xpath(self, query: str, **variables: str | float) -> Selection:
        """Matches of an XPath 1.0 expression, in which `$name` is a keyword argument."""
        from skitter._extract.queries import from_xpath

        with _naming(f"XPath {query!r}"):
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


class Scraper:
    """Items from a page: one for the page, or one for each element that `each` matches."""

    def __init__(self, each: str | None, select: Mapping[str, str]) -> None:
        if each is not None and not select:
            raise UsageError("--each has no fields to fill", "add --select NAME=SELECTOR")
        self._each = None if each is None else _compile(each, EACH, within=False)
        if each is not None and _gives_values(each):
            raise UsageError(f"--each {each!r} selects values, not elements", "move that part to --select")
        self._fields: dict[str, tuple[str, Query]] = {}
        for name, selector in select.items():
            field = name.removesuffix("[]")
            if not field or field in self._fields:
                raise UsageError(f"--select {name}={selector} needs a name of its own", "write NAME=SELECTOR")
            self._fields[field] = name, _compile(selector, f"--select {name}", within=each is not None)

    def scrape(self, tree: Node, base_url: str) -> tuple[list[dict[str, Any]], set[str]]:
        """The items, and the names (as given, and "--each") whose selectors matched."""
        items = []
        matched = set()
        scopes = [tree]
        if self._each:
            scopes = [
                node for node in _run(self._each, tree, EACH) if not isinstance(node, str | float | int)
            ]
            if scopes:
                matched.add(EACH)
        for scope in scopes:
            item: dict[str, Any] = {}
            for field, (name, query) in self._fields.items():
                values = _values(_run(query, scope, name), base_url)
                item[field] = next(values, None) if name == field else list(values)
            if found := {self._fields[field][0] for field, value in item.items() if value not in (None, [])}:
                items.append(item)
                matched |= found
        return items, matched


@contextmanager
def _naming(what: str, hint: str | None = None) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, RecursionError) as error:
        raise UsageError(f"bad {what}: {error}", hint) from None


def _compile(selector: str, setting: str, *, within: bool) -> Query:
    from skitter._extract import queries

    kind, text = re.findall(r"(?s)^\s*(?:(css|xpath):)?\s*(.*)", selector.rstrip())[0]
    if kind == "xpath" or (not kind and queries.is_xpath(text)):
        with _naming(f"XPath {selector!r} in {setting}", "if it is CSS, start it with css:"):
            queries.check_xpath(text)
            return queries.from_xpath(queries.relative(text) if within else text)
    with _naming(f"CSS selector {selector!r} in {setting}", "if it is XPath, start it with xpath:"):
        return queries.from_css(text, inner_text=True)


def _gives_values(selector: str) -> bool:
    return re.search(r"(?:::text|::attr\(.*\)|/text\(\)|/@[\w:-]+)\s*$", selector) is not None


def _run(query: Query, node: Node, name: str) -> list[Any]:
    try:
        return query.run(node)
    except (ValueError, TypeError) as error:
        raise PageError(Reason.USER_CODE, f"the selector for {name} failed: {error}") from None


def _values(matches: list[Any], base_url: str) -> Iterator[str | float]:
    from skitter._extract.visible_text import visible_text

    for match in matches:
        if isinstance(match, bool):
            yield match
        elif isinstance(match, float):
            if abs(match) < float("inf"):  # JSON has no NaN
                yield int(match) if match.is_integer() else match
        elif not isinstance(match, str):
            yield visible_text(match)
        elif (attribute := getattr(match, "attrname", None)) in ("href", "src"):
            yield _absolute(match.strip(), base_url)
        elif match.strip() or attribute:
            yield match.strip()


def _absolute(url: str, base_url: str) -> str:
    from ada_url import join_url

    try:
        return join_url(base_url, url)
    except ValueError:
        return url

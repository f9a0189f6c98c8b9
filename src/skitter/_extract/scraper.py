"""The items of --each and --select, from HTML and from JSON."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from skitter._extract.selectors import naming_errors
from skitter._model.errors import UsageError
from skitter._model.reasons import PageError, Reason

if TYPE_CHECKING:
    from turbohtml import Node

    from skitter._extract.json_documents import Readable
    from skitter._extract.json_queries import JsonQuery, JsonScope
    from skitter._extract.queries import Query

EACH = "--each"
_PREFIXED = re.compile(r"\s*(?:(css|xpath|json|jsonld):)?\s*(.*)", re.DOTALL)


class Scraper:
    """Items from a page: one for the page, or one for each element or JSON value that `each` matches."""

    def __init__(self, each: str | None, select: Mapping[str, str]) -> None:
        from skitter._extract.queries import Query

        if each is not None and not select:
            raise UsageError("--each has no fields to fill", "add --select NAME=SELECTOR")
        query = None if each is None else compile_selector(each, EACH, within=False)
        self._each_element: Query | None = query if isinstance(query, Query) else None
        self._each_value: JsonQuery | None = None if isinstance(query, Query) else query
        if self._each_element and _gives_values(each or ""):
            raise UsageError(f"--each {each!r} selects values, not elements", "move that part to --select")
        # Each field, with its name as it was given.
        self._names: dict[str, str] = {}
        self._in_html: dict[str, Query] = {}
        self._in_json: dict[str, JsonQuery] = {}
        for name, selector in select.items():
            field = name.removesuffix("[]")
            if not field or field in self._names:
                raise UsageError(f"--select {name}={selector} needs a name of its own", "write NAME=SELECTOR")
            self._names[field] = name
            query = compile_selector(selector, f"--select {name}", within=self._each_element is not None)
            if isinstance(query, Query):
                self._in_html[name] = query
            else:
                self._in_json[name] = query
        self.reads_json = bool(self._each_value or self._in_json)

    def items_of(self, page: Readable) -> tuple[list[dict[str, Any]], set[str]]:
        """The items, and the names (as given, and "--each") whose selectors matched."""
        items = []
        matched = set()
        node: Node | None = None
        in_html: dict[str, Any] = {}
        for place, (scope, json_scope) in enumerate(self._scopes(page)):
            if self._each_element or self._each_value:
                matched.add(EACH)
            if not place or scope is not node:
                node, in_html = scope, self._from_html(scope, page.base)
            values = dict(in_html)
            found = {name for name, value in values.items() if value not in (None, [])}
            if json_scope:
                found |= self._add_json(values, json_scope, page)
            if found:
                items.append({field: values[name] for field, name in self._names.items()})
                matched |= found
        if page.script_damage and not items:
            page.faults[page.script_damage] = None
        return items, matched

    def has_found_its_json(self, matched: Sequence[str]) -> bool:
        """Whether a page gave all that is wanted of it, from JSON. The values of a list may lack some fields."""
        optional = self._in_json if self._each_value else {}
        needed = {name for name in self._names.values() if name not in optional}
        is_from_json = self.reads_json and not self._each_element
        return is_from_json and bool({*matched} - {EACH}) and needed.issubset(matched)

    def _scopes(self, page: Readable) -> list[tuple[Node | None, JsonScope | None]]:
        """For each item, where its HTML selectors look and where its JSON selectors do."""
        nodes = [page.tree]
        if self._each_element:
            found = [] if page.tree is None else run_query(self._each_element, page.tree, EACH)
            nodes = [node for node in found if not isinstance(node, str | float | int)]
        if not self.reads_json:
            return [(node, None) for node in nodes]
        from skitter._extract.json_queries import JsonScope, path_of_missed_rows

        if self._each_element:
            return [*zip(nodes, map(JsonScope, page.documents_in(nodes)), strict=True)]
        if not self._each_value:
            return [(page.tree, JsonScope(page.documents))]
        with noting_faults(page, EACH):
            matches = self._each_value.all(JsonScope(page.documents))
            if path := path_of_missed_rows(page.documents, matches):
                page.faults[f"--each leaves out more rows of its kind; add || {path} to its path"] = None
            return [(page.tree, JsonScope([m.document._replace(value=m.value)], m.graph)) for m in matches]
        return []

    def _from_html(self, node: Node | None, base_url: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, query in self._in_html.items():
            values = _values([] if node is None else run_query(query, node, name), base_url)
            found[name] = list(values) if name.endswith("[]") else next(values, None)
        return found

    def _add_json(self, values: dict[str, Any], scope: JsonScope, page: Readable) -> set[str]:
        """Returns the names that matched."""
        from skitter._extract.json_queries import writable

        found = set()
        for name, query in self._in_json.items():
            values[name] = [] if name.endswith("[]") else None
            with noting_faults(page, name):
                if name.endswith("[]"):
                    values[name] = writable([each.value for each in query.all(scope)])
                    is_found = bool(values[name])
                else:
                    match = query.first(scope)
                    values[name] = writable(match.value) if match else None
                    is_found = match is not None and match.is_found
                if is_found:
                    found.add(name)
        return found


@contextmanager
def noting_faults(page: Readable, name: str) -> Iterator[None]:
    """A JSON value of the wrong type costs its field, and not the page with its links and its other items."""
    try:
        yield
    except ValueError as error:
        page.faults[f"{name} failed: {error}"] = None


def compile_selector(
    selector: str, setting: str, *, within: bool, builds_url: bool = False
) -> Query | JsonQuery:
    from skitter._extract import queries

    kind, text = _PREFIXED.findall(selector.rstrip())[0]
    if kind in ("json", "jsonld"):
        try:
            return _compile_json(kind, text, f"{selector!r} in {setting}", builds_url)
        except UsageError:
            # An element may be named json, as in json:first-child.
            with suppress(UsageError):
                return compile_selector(f"css:{selector}", setting, within=within)
            raise
    if kind == "xpath" or (not kind and queries.is_xpath(text)):
        with naming_errors(f"XPath {selector!r} in {setting}", "if it is CSS, start it with css:"):
            queries.check_xpath(text)
            return queries.from_xpath(queries.relative(text) if within else text)
    with naming_errors(
        f"CSS selector {selector!r} in {setting}",
        "if it is XPath or a JSON path, start it with xpath: or json:",
    ):
        return queries.from_css(text, inner_text=True)


def _compile_json(kind: str, text: str, place: str, builds_url: bool) -> JsonQuery:
    from skitter._extract.json_queries import PATH_HINT, PathQuery, TypeQuery

    if kind == "json":
        with naming_errors(f"JSON path {place}", PATH_HINT):
            return PathQuery(text, builds_url)
    with naming_errors(
        f"JSON-LD type {place}", "write --each jsonld:Product --select price=json:offers.price"
    ):
        return TypeQuery(text)


def _gives_values(selector: str) -> bool:
    return re.search(r"(?:::text|::attr\(.*\)|/text\(\)|/@[\w:-]+)\s*$", selector) is not None


def run_query(query: Query, node: Node, name: str) -> list[Any]:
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

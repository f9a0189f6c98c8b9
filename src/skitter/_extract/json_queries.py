"""The selectors `json:PATH` and `jsonld:TYPE`, run on each of a page's JSON documents."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import quote

import jmespath
from jmespath.exceptions import ArityError, EmptyExpressionError, JMESPathTypeError, ParseError
from jmespath.functions import Functions
from jmespath.visitor import TreeInterpreter

from skitter._extract.json_documents import JsonDocument
from skitter._extract.json_ld import listed
from skitter._extract.linked_data import Graph, type_name

PATH_HINT = (
    """write JMESPath, such as data.teas[].name, with no $; an odd key is "unit-price", and a number `10`"""
)
# Writers of JSON recurse, and Nuxt's data can name one value any number of times.
_DEEPEST, _MOST_PARTS = 100, 5_000_000
_DEEPEST_LIST = 10
_KEYWORD = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`|(@[A-Za-z]\w*)""", re.DOTALL)
_TYPE = re.compile(r"(?:https?://\S+[/#]|[\w-]+:)?\w+")
_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
# A node of the library's syntax tree.
_Syntax: TypeAlias = Any


class Match(NamedTuple):
    value: Any
    document: JsonDocument
    # The JSON-LD that it is part of.
    graph: Graph | None = None
    # The path found none of its keys, and gave a value all the same, as `!sold` and `price || 'free'` do.
    is_default: bool = False

    @property
    def is_found(self) -> bool:
        return not self.is_default and self.value != []


class JsonScope(NamedTuple):
    """Where a JSON selector looks."""

    documents: Sequence[JsonDocument]
    graph: Graph | None = None


class JsonQuery:
    """Raises ValueError for a selector that is bad, or that does not fit the values that it finds."""

    def first(self, scope: JsonScope) -> Match | None:
        """An empty list or a default counts only if no document gives more."""
        weaker = None
        for match in self._matches(scope, collects=False):
            if match.is_found:
                return match
            if weaker is None or (weaker.is_default and not match.is_default):
                weaker = match
        return weaker

    def all(self, scope: JsonScope) -> list[Match]:
        """A list gives each of its values."""
        found = (match for match in self._matches(scope, collects=True) if match.is_found)
        return [m._replace(value=value) for m in found for value in listed(m.value) if value is not None]

    def _matches(self, scope: JsonScope, collects: bool) -> Iterator[Match]:
        raise NotImplementedError


class TypeQuery(JsonQuery):
    def __init__(self, written: str) -> None:
        if not _TYPE.fullmatch(written):
            raise ValueError("expected the name of one type")
        self._name = type_name(written)

    def _matches(self, scope: JsonScope, collects: bool) -> Iterator[Match]:
        # An app's own data often holds a copy of the page's JSON-LD.
        for is_json_ld in (True, False):
            graph = Graph(d.value for d in scope.documents if d.is_json_ld == is_json_ld)
            if nodes := graph.of_type(self._name):
                yield from (Match(node, JsonDocument(node), scope.graph or graph) for node in nodes)
                return


class PathQuery(JsonQuery):
    def __init__(self, path: str, builds_url: bool = False) -> None:
        self._syntax = _parsed(path)
        self._has_keys = _names_keys(self._syntax)
        self._options = jmespath.Options(custom_functions=_UrlFunctions() if builds_url else Functions())
        self._interpreter = _Interpreter(self._options)

    def _matches(self, scope: JsonScope, collects: bool) -> Iterator[Match]:
        run, fault, is_found = self._interpreter, None, False
        if scope.graph:
            run = _LinkedInterpreter(self._options, scope.graph, collects)
        for document in scope.documents:
            run.keys_found = 0
            try:
                value = run.visit(self._syntax, document.value)
            except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
                if run.keys_found and not _is_for_missing_value(error):
                    fault = fault or _told(error)
                continue
            is_default = self._has_keys and not run.keys_found
            if value is not None and not (is_default and isinstance(value, dict | list)):
                is_found = is_found or not is_default
                yield Match(value, document, scope.graph, is_default)
        if fault and not is_found:
            raise ValueError(fault)


def path_of_missed_rows(documents: Sequence[JsonDocument], matches: list[Match]) -> str | None:
    """A shop sends its first rows with the page and fetches the rest, so a path may find only one of the two."""
    sources = {bool(match.document.url) for match in matches}
    rows = [match.value for match in matches]
    if len(sources) != 1 or matches[0].graph or not (isinstance(rows[0], dict) and len(rows[0]) > 1):
        return None
    others = [((), document.value) for document in documents if bool(document.url) not in sources]
    for keys, (first, *_) in _lists_in(others):
        if isinstance(first, dict) and first.keys() == rows[0].keys() and first not in rows:
            return (
                ".".join(key if key.isascii() and key.isidentifier() else json.dumps(key) for key in keys)
                + "[]"
            )
    return None


def _lists_in(level: Sequence[tuple[tuple[str, ...], Any]]) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    """Each list that keys alone lead to, the nearest first."""
    # Nuxt's data can name one object any number of times.
    seen: set[int] = set()
    for _ in range(_DEEPEST_LIST):
        yield from ((keys, value) for keys, value in level if isinstance(value, list) and value)
        objects = {
            id(value): (keys, value)
            for keys, value in level
            if isinstance(value, dict) and id(value) not in seen
        }
        seen.update(objects)
        level = [((*keys, key), part) for keys, value in objects.values() for key, part in value.items()]


def _is_for_missing_value(error: Exception) -> bool:
    """`length(tags)` without tags is null, as `tags[0]` is. A list that cannot be sorted is a fault."""
    is_null = isinstance(error, JMESPathTypeError) and error.current_value is None
    return is_null and not str(vars(error)["function_name"]).endswith("_by")


def writable(value: Any) -> Any:
    """`value`, unless an output could not take it."""
    level, parts = [value], 0
    for _ in range(_DEEPEST):
        containers = [c.values() if isinstance(c, dict) else c for c in level if isinstance(c, dict | list)]
        if not containers:
            return value
        if (parts := parts + sum(map(len, containers))) > _MOST_PARTS:
            raise ValueError(f"its value has more than {_MOST_PARTS:,} parts")
        level = [part for container in containers for part in container]
    raise ValueError(f"its value is nested more than {_DEEPEST} deep")


class _Interpreter(TreeInterpreter):
    """Counts the keys that it finds, which tells the document that a path was meant for from the others."""

    keys_found = 0

    def visit_field(self, node: _Syntax, value: Any) -> Any:
        if not isinstance(value, dict) or node["value"] not in value:
            return None
        self.keys_found += 1
        return value[node["value"]]

    def visit_subexpression(self, node: _Syntax, value: Any) -> Any:
        """Only the last key of `data.teas` counts, since many documents have a `data`."""
        before = self.keys_found
        for child in node["children"]:
            self.keys_found = before
            value = self.visit(child, value)
        if value is not None and self.keys_found == before and not _names_keys(node["children"][-1]):
            self.keys_found += 1
        return value


class _LinkedInterpreter(_Interpreter):
    """In JSON-LD, a reference stands for its node, and one value means the same as a list of one."""

    def __init__(self, options: jmespath.Options, graph: Graph, collects: bool) -> None:
        super().__init__(options)
        self._graph = graph
        self._collects = collects

    def visit_field(self, node: _Syntax, value: Any) -> Any:
        if isinstance(value, list):
            found = [part for each in value if (part := self.visit_field(node, each)) is not None]
            if found and self._collects:
                return [part for each in found for part in listed(each)]
            return found[0] if found else None
        value = super().visit_field(node, value)
        return [*map(self._graph.resolved, value)] if isinstance(value, list) else self._graph.resolved(value)

    def visit_index(self, node: _Syntax, value: Any) -> Any:
        return super().visit_index(node, listed(value))

    def visit_flatten(self, node: _Syntax, value: Any) -> Any:
        return super().visit_flatten(*self._on_list(node, value))

    def visit_projection(self, node: _Syntax, value: Any) -> Any:
        return super().visit_projection(*self._on_list(node, value))

    def visit_filter_projection(self, node: _Syntax, value: Any) -> Any:
        return super().visit_filter_projection(*self._on_list(node, value))

    def _on_list(self, node: _Syntax, value: Any) -> tuple[_Syntax, Any]:
        left, *rest = node["children"]
        found = self.visit(left, value)
        return {"children": [{"type": "identity"}, *rest]}, found if found is None else listed(found)


class _UrlFunctions(Functions):
    def call_function(self, function_name: str, resolved_args: Any) -> Any:
        """`join` takes numbers and escapes a query's values. With a part that is missing, there is no URL."""
        separator, parts = resolved_args if function_name == "join" else (None, None)
        if not (isinstance(separator, str) and isinstance(parts, list)):
            return super().call_function(function_name, resolved_args)
        url = ""
        for place, part in enumerate(parts):
            if part == "" or type(part) not in (str, int, float):
                return None
            url += separator if place else ""
            is_value = url.endswith("=") and "?" in url
            url += (
                _STRAY_PERCENT.sub("%25", quote(str(part), "%", errors="replace")) if is_value else str(part)
            )
        return url


@lru_cache(maxsize=512)
def _parsed(path: str) -> _Syntax:
    """Raises now what the library would raise only on a page. `@type` needs no quotes."""
    try:
        syntax: _Syntax = jmespath.compile(_KEYWORD.sub(lambda m: f'"{m[1]}"' if m[1] else m[0], path)).parsed
    except EmptyExpressionError:
        raise ValueError("it is empty; @ is the whole document") from None
    except ParseError as error:
        raise ValueError(_told(error)) from None
    for part in _parts(syntax):
        if part["type"] == "slice" and part["children"][2] == 0:
            raise ValueError("a slice cannot have a step of 0")
        if part["type"] == "function_expression":
            try:
                Functions().call_function(part["value"], [None] * len(part["children"]))
            except JMESPathTypeError:
                continue
            except ArityError as error:
                raise ValueError(str(error)) from None
    return syntax


def _parts(syntax: _Syntax) -> Iterator[_Syntax]:
    yield syntax
    for child in syntax["children"]:
        if isinstance(child, dict):
            yield from _parts(child)


def _names_keys(syntax: _Syntax) -> bool:
    return any(part["type"] == "field" for part in _parts(syntax))


def _told(error: Exception) -> str:
    """On one line, and without the page's own values."""
    if isinstance(error, JMESPathTypeError):
        return f"{error.function_name}() takes {' or '.join(error.expected_types)}, not {error.actual_type}"
    return re.sub(r"(?::|, for expression:)$", "", str(error).partition("\n")[0])[:200]

"""Turning the selectors that people write into XPath: CSS with Scrapy's extensions, and checks on both."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import turbohtml
from turbohtml.convert import ExpressionError, css_to_xpath

_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\\.""", re.DOTALL)
_XPATH_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
_PSEUDO = re.compile(r"""::(?:text|attr\(\s*["']?([^\s"'()]+)["']?\s*\))$""", re.IGNORECASE)
_CONTAINS = re.compile(r""":contains\(\s*(?:"([^"]*)"|'([^']*)'|([^\s"'()]+))\s*\)""")
_XPATH_FORM = re.compile(
    r"\.\.|\.$|\(|[\w-]+\(|(?:self|child|parent|attribute|(?:ancestor|descendant|following|preceding)[a-z-]*)::"
    r"|[^\[]*[/@]|.*\[\s*(?:[@.\d]|[\w-]+\()|.*\]\s*/",
    re.DOTALL,
)
_ABSOLUTE_PATH = re.compile(r"(?:^|[(\[,|=<>+]|\s(?:and|or|div|mod|-)\s)\s*(?=/)")


class Query(NamedTuple):
    """An XPath expression, and the CSS selectors whose matches it needs as variables."""

    xpath: turbohtml.XPath
    selections: dict[str, str]
    for_document: Query | None = None

    def run(self, node: turbohtml.Node, **variables: Any) -> list[Any]:
        if self.for_document and isinstance(node, turbohtml.Document):
            return self.for_document.run(node)
        for name, selector in self.selections.items():
            variables[name] = node.select(selector)
            if isinstance(node, turbohtml.Element) and node.matches(selector):
                variables[name].insert(0, node)
        found = self.xpath(node, **variables)
        return found if isinstance(found, list) else [found]


@lru_cache(maxsize=512)
def from_xpath(expression: str) -> Query:
    return Query(_compile(expression), {})


@lru_cache(maxsize=512)
def from_css(selector: str, *, inner_text: bool = False) -> Query:
    """With `inner_text`, `::text` takes the whole element when it has no text of its own."""
    query = _translate(selector, inner_text, whole_document=False)
    return query._replace(for_document=_translate(selector, inner_text, whole_document=True))


def _translate(selector: str, inner_text: bool, whole_document: bool) -> Query:
    paths = []
    selections: dict[str, str] = {}
    for group in _groups(selector):
        pseudo = _PSEUDO.search(group)
        if pseudo is None:
            paths.append(_element_path(group, selections, whole_document))
            continue
        # As in Scrapy, "p ::text" and "p *::text" take the text of p itself too.
        elements = re.sub(r"(?<=\s)\*$", "", group[: pseudo.start()])
        if elements.rstrip().endswith((">", "+", "~")):
            elements += "*"
        deep = not elements[-1:].strip()
        path = "descendant-or-self::*"
        if elements:
            below = f"/{path}" if deep else ""
            path = f"({_element_path(elements.strip(), selections, whole_document)}){below}"
        if name := pseudo[1]:
            plain = re.fullmatch("[a-z][a-z0-9_-]*", name)
            paths.append(
                f"{path}/@{name}" if plain else f"{path}/@*[name()='{name}' or name()='{name.lower()}']"
            )
            continue
        paths.append(f"{path}/text()")
        if inner_text and not deep:
            paths.append(f"{path}[not(text()[normalize-space()])][normalize-space()]")
    return Query(_compile(" | ".join(paths)), selections)


def is_xpath(selector: str) -> bool:
    return _XPATH_FORM.match(_masked(selector, _QUOTED)) is not None


def relative(expression: str) -> str:
    """The same expression with each absolute path starting at the context element."""
    for match in reversed(list(_ABSOLUTE_PATH.finditer(_masked(expression, _XPATH_QUOTED)))):
        expression = f"{expression[: match.end()]}.{expression[match.end() :]}"
    return expression


def check_xpath(expression: str) -> None:
    """Raise now what would be raised on a page. A predicate only runs when a node reaches it, so try each."""
    sample = turbohtml.parse("<p>").select("p")[0]
    from_xpath(expression).run(sample)
    masked = re.sub(r"(?<=\s)(?:and|or)(?=[\s(])", "=", _XPATH_QUOTED.sub("'x'", expression))
    opened = []
    for bracket in re.finditer(r"[\[\]]", masked):
        if bracket[0] == "[":
            opened.append(bracket.start())
        else:
            _compile(f"self::*{masked[opened.pop() : bracket.end()]}")(sample)


def _compile(expression: str) -> turbohtml.XPath:
    return turbohtml.XPath(expression, smart_strings=True, extensions={(None, "has-class"): _has_class})


def _has_class(context: Any, *names: str) -> bool:
    node = context.context_node
    return isinstance(node, turbohtml.Element) and all(map(node.has_class, names))


def _masked(text: str, quoted: re.Pattern[str]) -> str:
    return quoted.sub(lambda match: "_" * len(match[0]), text)


def _groups(selector: str) -> Iterator[str]:
    depth = start = 0
    for position, character in enumerate(_masked(selector, _QUOTED)):
        depth += (character in "([") - (character in ")]")
        if character == "," and not depth:
            yield selector[start:position].strip()
            start = position + 1
    yield selector[start:].strip()


def _element_path(selector: str, selections: dict[str, str], whole_document: bool) -> str:
    if selector.startswith((">", "+", "~")):
        selector = f":scope {selector}"
    # turbohtml has no :contains(), so an attribute stands in for it during the translation.
    tests: list[str] = []

    def stand_in(match: re.Match[str]) -> str:
        text = match[1] or match[2] or match[3] or ""
        tests.append(f"contains(., '{text}')" if '"' in text else f'contains(., "{text}")')
        return f"[skitter-{len(tests) - 1}]"

    # The CSS engine is the faster, but from an element it would let a combinator match outside that element.
    combines = re.search(r"[\s>+~]|:scope", _masked(selector, _QUOTED))
    with suppress(ExpressionError):
        path = css_to_xpath(_CONTAINS.sub(stand_in, selector))
        if tests or (combines and not whole_document):
            return re.sub(r"@skitter-(\d+)", lambda match: tests[int(match[1])], path)
    if tests:
        raise ValueError(":contains() cannot be combined with the rest of this selector")
    name = f"css{len(selections)}"
    selections[name] = selector
    return f"${name}"

"""Keeping the rows that a pager takes off the page, and putting them back before those that it shows last."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from enum import Enum, auto
from typing import NamedTuple
from urllib.parse import urljoin

from turbohtml import Element, Text, parse

_UNSHOWN = "script, style, template"
_ELLIPSES = ("…", "...")
_DIGITS = re.compile(r"\d+")


class Change(Enum):
    ROWS = auto()
    # Text was replaced, and is lost.
    TEXT = auto()
    # The page is again as it was at some earlier time.
    BACK = auto()
    # It is the same, or has only grown.
    NO_LOSS = auto()


class _Ancestor(NamedTuple):
    tag: str
    id: str
    classes: str
    # Among the siblings that are alike in the rest.
    place: int = 0


_Path = tuple[_Ancestor, ...]


class ReplacedRows:
    """A row is one of several similar siblings. It is lost if words or links that only it had are gone."""

    def __init__(self, buttons: Sequence[str]) -> None:
        # Of the rows that are kept, in characters.
        self.size = 0
        self._buttons = ", ".join(["button", *buttons])
        self._html = self._url = ""
        self._body = Element("body")
        self._leaves: Counter[str] = Counter()
        self._states: set[int] = set()
        self._kept: list[tuple[_Path, list[tuple[int, Element]]]] = []
        self._paths: set[_Path] = set()
        self._kinds: set[_Path] = set()
        self._prints: set[int] = set()

    def compare(self, html: str, url: str) -> Change:
        """With the page as it was last given."""
        if html == self._html:
            return Change.NO_LOSS
        body = _body_of(html)
        leaves = Counter(_leaves_of(body))
        state, kept = hash(tuple(leaves.items())), len(self._kept)
        missing = self._missing(body, leaves)
        if missing:
            # On a page that grew, a row may only have had its age or its stock brought up to date.
            share = 0.5 if leaves.total() > self._leaves.total() else 0.1
            # Only the second search knows a lone row by a list of its kind that stands further down.
            for is_second in (False, True):
                for path, rows in self._lost(self._body, (), body, missing, share):
                    self._kinds.add(_kind_of(path))
                    if is_second:
                        self._keep(path, rows)
        if state in self._states:
            change = Change.NO_LOSS if leaves == self._leaves else Change.BACK
        elif len(self._kept) > kept:
            change = Change.ROWS
        elif _is_replacement(self._leaves, leaves, missing):
            change = Change.TEXT
        else:
            change = Change.NO_LOSS
        self._states.add(state)
        self._html, self._url, self._body, self._leaves = html, url, body, leaves
        return change

    def restored(self, html: str) -> str:
        document = parse(html)
        body = document.select_one("body")
        if body is None:
            return html
        shown = {_print_of(row) for path in self._paths for row in _children(_follow(body, path))}
        for path, rows in reversed(self._kept):
            parent = _follow(body, path, makes=True)
            assert parent is not None
            for fingerprint, row in reversed(rows):
                if fingerprint not in shown:
                    _put_first(parent, row)
        return document.html

    def _missing(self, body: Element, leaves: Counter[str]) -> set[str]:
        """Neither a button's label nor a text that was cut short, and is now whole, counts."""
        missing = set(self._leaves - leaves)
        if missing:
            missing -= {leaf for button in self._body.select(self._buttons) for leaf in _leaves_of(button)}
        cut = [leaf for leaf in missing if leaf.endswith(_ELLIPSES)]
        text = " ".join(body.text.split()) if cut else ""
        return missing - {leaf for leaf in cut if leaf.rstrip("…. ") in text}

    def _lost(
        self, parent: Element, path: _Path, body: Element, missing: set[str], share: float
    ) -> Iterator[tuple[_Path, list[Element]]]:
        """The outermost lists that lost rows. A row is lost with this `share` of what only it had."""
        touched = [(row, step) for row, step in _steps(parent) if not missing.isdisjoint(_leaves_of(row))]
        lost = [row for row, _ in touched if self._share_in(row, missing) >= share]
        # Two paragraphs that go with all that is around them are a banner rather than a list.
        least = 1 if _kind_of(path) in self._kinds else 3 if lost[1:] and _follow(body, path) is None else 2
        if lost and max(Counter(map(_shape_of, lost)).values()) >= least:
            yield path, lost
            return
        for child, step in touched:
            yield from self._lost(child, (*path, step), body, missing, share)

    def _share_in(self, row: Element, missing: set[str]) -> float:
        own = [leaf for leaf in _leaves_of(row) if self._leaves[leaf] == 1 or leaf in missing]
        return sum(len(leaf) for leaf in own if leaf in missing) / sum(map(len, own))

    def _keep(self, path: _Path, rows: list[Element]) -> None:
        prints = [_print_of(row) for row in rows]
        news = [
            (each, deepcopy(row)) for each, row in zip(prints, rows, strict=True) if each not in self._prints
        ]
        root = self._body.parent
        base = root.select_one("base[href]") if root is not None else None
        base_url = (base.attr("href") if base is not None else None) or self._url
        for _, row in news:
            self.size += len(row.html)
            _pin_links(row, base_url)
        self._prints.update(prints)
        self._paths.add(path)
        self._kept.append((path, news))


def _is_replacement(before: Counter[str], after: Counter[str], missing: set[str]) -> bool:
    """As opposed to growth, beside which a counter or a clock has moved on."""
    gained, lost = after - before, [leaf for leaf in missing if any(map(str.isalpha, leaf))]
    if after.total() > before.total():
        forms = {_DIGITS.sub("", leaf) for leaf in gained}
        lost = [leaf for leaf in lost if _DIGITS.sub("", leaf) not in forms]
    return bool(gained) and 2 * sum(map(len, lost)) >= sum(map(len, gained))


def _kind_of(path: _Path) -> _Path:
    return tuple(step._replace(id="", place=0) for step in path)


def _body_of(html: str) -> Element:
    document = parse(html)
    for element in document.select(_UNSHOWN):
        if element.tag != "script" or "json" not in (element.attr("type") or ""):
            element.extract()
    body = document.select_one("body")
    return Element("body") if body is None else body


def _leaves_of(element: Element) -> Iterator[str]:
    """Its texts, and the addresses in it."""
    for node in (element, *element.descendants):
        if isinstance(node, Text):
            leaf = " ".join(node.data.split())
        else:
            leaf = (node.attr("href") or node.attr("src") or "") if isinstance(node, Element) else ""
        if leaf:
            yield leaf


def _print_of(row: Element) -> int:
    return hash(tuple(_leaves_of(row)))


def _shape_of(row: Element) -> tuple[str, ...]:
    """What rows share, and the columns of a layout do not. Numbers and stripes differ from row to row."""
    classes = [name for name in (row.attr("class") or "").split() if name not in ("odd", "even")]
    kind = _DIGITS.sub("", classes[0]) if classes else ""
    return row.tag, kind, *(child.tag for child in _children(row)[-1:] if row.tag == "div" and not kind)


def _children(parent: Element | None) -> list[Element]:
    return [] if parent is None else [child for child in parent.children if isinstance(child, Element)]


def _steps(parent: Element) -> Iterator[tuple[Element, _Ancestor]]:
    places: Counter[_Ancestor] = Counter()
    for child in _children(parent):
        kind = _Ancestor(child.tag, child.attr("id") or "", child.attr("class") or "")
        yield child, kind._replace(place=places[kind])
        places[kind] += 1


def _follow(element: Element, path: _Path, makes: bool = False) -> Element | None:
    """`makes` adds the ancestors that are gone, so that a selector finds the rows as it would have."""
    for step in path:
        child = next((child for child, own in _steps(element) if own == step), None)
        if child is None:
            if not makes:
                return None
            child = Element(step.tag, {k: v for k, v in (("id", step.id), ("class", step.classes)) if v})
            _put_first(element, child)
        element = child
    return element


def _put_first(parent: Element, row: Element) -> None:
    """Before the first of its kind, but after a table's heading."""
    shape = _shape_of(row)
    for child in parent.children:
        is_alike = isinstance(child, Element) and _shape_of(child) == shape
        if is_alike and not child.matches("tr:not(:has(td))"):
            child.insert_before(row)
            return
    parent.append(row)


def _pin_links(row: Element, base_url: str) -> None:
    """A relative link goes by the address of the page that it stood on, which a pager may change."""
    for element in (row, *row.select("[href], [src]")):
        for name in ("href", "src"):
            value = element.attr(name)
            if value and not value.startswith(("/", "#")):
                try:
                    element.attrs[name] = urljoin(base_url, value)
                except ValueError:
                    continue
